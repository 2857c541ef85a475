"""Train Semi-DGPose on LSP from ImageNet weights with `model.fit`, export it, and score the int8 file."""

import time
from pathlib import Path

import lsp_data

import dgpose_tf as dg

parser = lsp_data.parser(__doc__)
parser.add_argument("--epochs", type=int, default=6)
args = parser.parse_args()
out = Path(args.out)
out.mkdir(parents=True)
train, validation, test = lsp_data.load(args)

started = time.monotonic()
model = dg.SemiDGPose.from_preset("fast", data=train, init="imagenet")
batches = train.batches(model.batch_spec, batch_size=32)
model.compile(steps=args.epochs * len(batches))
held_out = validation.batches(model.batch_spec, training=False)
model.fit(batches, validation_data=held_out, epochs=args.epochs, verbose=2)
print(f"Trained in {time.monotonic() - started:.0f} s")

model.save(out / "model.keras")
for quantize in (None, "int8"):
    path = out / f"pose-{quantize or 'float32'}.tflite"
    dg.export_tflite(model, path, quantize)
    reports = [dg.evaluate(path, data, whole=False) for data in (validation, test)]
    print(f"{path}: validation {reports[0]['crops'].limb_pck:.1f}, LSP score {reports[1]['crops'].limb_pck:.1f}")
print(f"Always answering the mean pose: LSP score {reports[1]['mean pose'].limb_pck:.1f}")
