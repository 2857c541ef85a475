"""Does a raw video help or harm? A drawn gecko, seen from above in grey, is away in half of its frames.

Two runs learn from 30 labelled frames, one with the other frames too. Both are scored on frames that neither sees.
"""

import argparse
from dataclasses import replace

import experiment
import numpy as np

import dgpose_tf as dg
from dgpose_tf.evaluation.distances import estimated, pixel_errors

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--span", type=float, default=1 / 6, help="the subject's length over the frame's width")
experiment.add_run(parser, steps=1000, batch_size=16)
args = parser.parse_args()

clip = dg.draw_clip(None, 900, size=(640, 480), span=args.span, grey=True, absent=0.5)
clip = replace(clip, pictures=[picture._replace(subset="") for picture in clip.pictures])
video, test = clip[:700], clip[700:]
chosen = video.picture_index[np.linspace(0, len(video.joints) - 1, 30).astype(int)]
labelled = video.with_subjects(np.isin(video.picture_index, chosen))
empty = [test.pictures[index].source for index in np.setdiff1d(np.arange(len(test)), test.picture_index)]

for name, data in (("labels", video[chosen]), ("video", labelled)):
    model, _ = experiment.run(args, data, name, "semi", lambda train: dg.SemiDGPose.from_preset(data=train))
    estimator = dg.PoseEstimator(model)
    errors = pixel_errors(test, *estimated(estimator, test))
    print(
        f"{name}, {int(model.step.numpy())} steps: median error {np.median(errors):.2f} px, "
        f"{np.isinf(errors).mean():.1%} of joints missed; "
        f"a subject found in {sum(pose.present for pose in estimator.predict(empty))} of {len(empty)} empty frames",
        flush=True,
    )
print(f"The mean pose: {np.median(pixel_errors(test, labelled.joints.mean(0))):.2f} px")
