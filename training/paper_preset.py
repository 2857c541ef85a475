"""Train the `paper` preset of each model, and score it on held-out pictures beside the controls."""

from functools import partial

import experiment

import dgpose_tf as dg

MODELS = {"conditional": dg.ConditionalDGPose, "semi": dg.SemiDGPose}

parser = experiment.parser(__doc__, steps=2000)
parser.add_argument("--kinds", nargs="+", choices=MODELS, default=list(MODELS))
parser.add_argument("--generative-every", type=int, default=1, help="for `semi` on a CPU; see dg.Objective")
parser.set_defaults(preset="paper", batch_size=64)
args = parser.parse_args()
data = dg.load_dataset(args.data)
for kind in args.kinds:
    make = partial(MODELS[kind].from_preset, args.preset, generative_every=args.generative_every)
    model, held_out = experiment.run(args, data, kind, kind, make)
    print(f"\n{kind}, after {int(model.step.numpy())} steps\n{dg.evaluate_pictures(model, held_out)}", flush=True)
    if kind == "semi":
        print(dg.evaluate(model, held_out, whole=False))
