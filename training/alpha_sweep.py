"""Fig. 24: Semi-DGPose's held-out PCK for each weight α of the regression loss.

Some labels are hidden. With all of them, nothing else would pull on the `fast` pose network, and α would not matter.
"""

from functools import partial

import experiment

import dgpose_tf as dg

parser = experiment.parser(__doc__, steps=400)
parser.add_argument("--alphas", type=float, nargs="+", default=[1, 10, 100, 400])
parser.add_argument("--labels", type=float, default=0.5, help="the share of the labels that is kept")
parser.add_argument("--init", default="imagenet", help="for `fast`; the shipped weights have seen LSP's labels")
args = parser.parse_args()
data = experiment.with_share_of_labels(dg.load_dataset(args.data), args.labels)
for alpha in args.alphas:
    objective = {"alpha": alpha, "consistency": 0.0, "unlabelled_bound": True}
    make = partial(dg.SemiDGPose.from_preset, args.preset, init=args.init, **objective)
    model, held_out = experiment.run(args, data, f"alpha-{alpha:g}", "semi", make)
    poses, pictures = dg.evaluate(model, held_out, whole=False), dg.evaluate_pictures(model, held_out)
    print(
        f"α = {alpha:g}: PCK@0.2 {poses['crops'].pck:.1f} (mean pose {poses['mean pose'].pck:.1f}), "
        f"PCK@0.5 {poses['crops'].pck_at_half:.1f} ({poses['mean pose'].pck_at_half:.1f}), "
        f"PSNR {pictures['model']['psnr']:.2f} (thumbnail {pictures['thumbnail']['psnr']:.2f})",
        flush=True,
    )
