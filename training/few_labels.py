"""What unlabelled pictures add: hide most of LSP's labels, and train each way for the same time from ImageNet weights.

A picture whose labels are hidden keeps only its box. Settings are chosen on the validation column.
"""

import json
from dataclasses import replace

import experiment
import lsp_data

import dgpose_tf as dg
from dgpose_tf.models.optimizers import Annealed, Muon

WAYS = {
    "labels": {},
    "paper": {"consistency": 0.0, "unlabelled_bound": True},
    "consistency": {},
    "both": {"unlabelled_bound": True},
}

parser = lsp_data.parser(__doc__, out=False)
experiment.add_run(parser, steps=6000)
parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
parser.add_argument("--shares", type=float, nargs="+", default=[0.1], help="of the labels, that are kept")
parser.add_argument("--size", type=int, help="of a crop (default: chosen from the labels)")
parser.add_argument("--rate", type=float, default=3e-3, help="the peak learning rate")
parser.add_argument("--decay", type=float, default=0.05, help="of the weights")
parser.add_argument("--augmentation", type=json.loads, default={}, help="fields of dg.Augmentation, as JSON")
parser.add_argument("--objective", type=json.loads, default={}, help="fields of dg.Objective, as JSON")
parser.add_argument("--init", default="imagenet", help="or a folder of ImageNet weights")
args = parser.parse_args()
train, validation, test = lsp_data.load(args, repeats=1)

for share in args.shares:
    data = experiment.with_share_of_labels(train + validation, share)
    for way in args.ways:

        def make(train: dg.Dataset, way: str = way) -> dg.SemiDGPose:
            spec = dg.BatchSpec.from_labels(train, args.size)
            spec = replace(spec, augmentation=replace(spec.augmentation, **args.augmentation))
            return dg.SemiDGPose.from_preset(data=train, spec=spec, init=args.init, **WAYS[way] | args.objective)

        used = data[data.picture_index[data.labelled]] if way == "labels" else data
        optimizer = Muon(Annealed(args.rate), decay=args.decay)
        model, _ = experiment.run(args, used, f"{way}-{share:g}", "semi", make, optimizer=optimizer)
        estimator = dg.PoseEstimator(model)
        chosen_on, tested = (dg.evaluate(estimator, part, whole=False) for part in (validation, test))
        pictures = dg.evaluate_pictures(model, test)
        print(
            f"{way}, {share:.0%} of the labels, {int(model.step.numpy())} steps: "
            f"validation {chosen_on['crops'].limb_pck:.1f}, "
            f"LSP score {tested['crops'].limb_pck:.1f} (mean pose {tested['mean pose'].limb_pck:.1f}), "
            f"PCK@0.5 {tested['crops'].pck_at_half:.1f} ({tested['mean pose'].pck_at_half:.1f}), "
            f"PSNR {pictures['model']['psnr']:.2f} (thumbnail {pictures['thumbnail']['psnr']:.2f}), "
            f"SSIM {pictures['model']['ssim']:.3f} ({pictures['thumbnail']['ssim']:.3f})",
            flush=True,
        )
