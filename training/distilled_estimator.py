"""The shipped estimator's second stage: it learns from a large teacher, which first learns from the labels.

It needs a GPU and `KERAS_BACKEND=jax`. The teacher supplies the joints that LSP-extended leaves out, and evens out
its labels' noise. The student starts from the shipped weights. It trains in floating point: clipped to int8's
ranges, a third of its coarsest channels all but die, and then blow up in the float model.
"""

from pathlib import Path

import accelerated
import keras
import lsp_data
import numpy as np
import teacher
from keras import ops

import dgpose_tf as dg
from dgpose_tf.datasets.batches import PlainBatches, TrainingBatches
from dgpose_tf.models.adversarial import AdversarialModel
from dgpose_tf.models.backend import compiled, tfd
from dgpose_tf.models.dgpose import labelled_in_view
from dgpose_tf.models.optimizers import Annealed, Muon
from dgpose_tf.models.pose_posteriors import HeatmapPosterior
from dgpose_tf.models.storage import as_estimator, load_estimator, save_float16
from dgpose_tf.models.terms import Player, Term
from dgpose_tf.networks.estimator import Estimator
from dgpose_tf.networks.heatmap_net import with_absence
from dgpose_tf.networks.strips import PaintingMapper, resized, uncovered

AUGMENTATION = dg.Augmentation(
    rotation=50, zoom=1.3, colour=0.3, occlusion=0.7, whole=0.13, partial=0.1, empty=0.025, surround=0.5
)


def crowded(batch, noise):
    """In a third of the crops, stand another row's person beside the subject, and mostly behind."""
    images, seen = ops.cast(batch["images"], "float32"), labelled_in_view(batch)
    strips = PaintingMapper(dg.HUMAN, 8)([batch["joints"], seen])[-1]
    body, draws = 1 - uncovered(strips, side := images.shape[1]), noise.uniform(len(images), 1, 1, 3)
    other = ops.pad(ops.roll(ops.concatenate([images, body], -1), 1, 0), ((0, 0), (0, 0), (side // 3, 0), (0, 0)))
    other = ops.where(draws[..., :1] < 0.5, other[:, :, :side], ops.flip(other[:, :, :side], 2))
    is_crop = ops.mean(body, (1, 2), keepdims=True) > 0.15
    cover = other[..., 3:] * (1 - body * (draws[..., 1:2] < 0.7)) * (is_crop & (draws[..., 2:] < 0.33))
    return images + cover * (other[..., :3] - images)


def degraded(images, noise):
    """Everyday footage is softer, darker, greyer and noisier than sports photos."""
    draws, side = ops.split(noise.uniform(len(images), 1, 1, 6), 6, -1), images.shape[1]
    for small, chosen in ((side // 2, draws[0] < 0.15), (side // 4, draws[0] > 0.92)):
        images = ops.where(chosen, resized(resized(images, small), side), images)
    images = ops.where(draws[1] < 0.08, ops.mean(images, -1, keepdims=True), images)
    images = ops.where(draws[1] > 0.88, ops.flip(images, -1), images)
    gamma = ops.where(draws[2] < 0.3, 0.6 + 1.6 * draws[3], 1.0)
    images = 255 * (ops.clip(images, 0, 255) / 255) ** gamma
    grain = (noise.uniform(*images.shape[:3], 1) - 0.5) * (draws[4] < 0.2) * draws[5] * 30
    return ops.cast(ops.round(ops.clip(images + grain, 0, 255)), "uint8")


class Stage(AdversarialModel):
    """One network learns from the labels, and from a teacher if it has one."""

    loss_unit = 14.0

    def __init__(self, learner, optimizer, guide=None):
        super().__init__(())
        self.learner, self.guide, self.chosen = learner, guide, lambda: optimizer

    @property
    def players(self):
        return {"optimizer": Player([self.learner], ["regression", "teaching"][: 1 + bool(self.guide)])}

    def default_optimizers(self):
        return {"optimizer": self.chosen()}

    def terms(self, batch, noise, training):
        images = crowded(batch, noise)
        found = self.learner.network(degraded(images, noise), training=True)
        terms = {"regression": Term(HeatmapPosterior(self.learner, found).surprise(batch), 0.25 if self.guide else 1.0)}
        if self.guide:
            wanted = self.guide.network(ops.cast(ops.round(images), "uint8"), training=False)
            theirs, ours = (tfd.Categorical(logits=with_absence(x)) for x in (wanted, found))
            terms["teaching"] = Term(ops.sum(theirs.kl_divergence(ours), 1))
        return terms


def validation_score(estimator):
    batch = PlainBatches(validation, spec, len(validation)).make(0, range(len(validation)))
    errors = np.linalg.norm(compiled(estimator, estimator)(batch["images"])["joints"] - batch["joints"], axis=-1)
    return 100 * (errors <= 0.2 * batch["lengths"][:, None])[:, :12].mean()


parser = lsp_data.parser(__doc__)
parser.add_argument("--teacher-minutes", type=float, default=1.5)
parser.add_argument("--minutes", type=float, default=5)
parser.add_argument("--batch-size", type=int, default=256, help="the teacher's is half of it")
parser.add_argument("--rate", type=float, default=2.5e-3, help="the student's peak learning rate")
parser.add_argument("--pretrained", help=f"the weight file of {teacher.REPOSITORY} (default: fetched)")
args = parser.parse_args()
train, validation, _ = lsp_data.load(args)
(out := Path(args.out)).mkdir(parents=True, exist_ok=True)

student = load_estimator()
spec = dg.BatchSpec(dg.HUMAN, student.framing, AUGMENTATION, generative_every=args.batch_size)
large = Estimator(teacher.teacher_network(spec.framing.size, len(dg.HUMAN), args.pretrained), dg.HUMAN, spec.framing)
if (kept := out / "teacher.npz").exists():
    large.set_weights(list(np.load(kept).values()))
else:
    stage = Stage(large, keras.optimizers.AdamW(Annealed(1e-3, warm_up=200), 0.02, beta_2=0.99, global_clipnorm=1.0))
    accelerated.fit(stage, TrainingBatches(train, spec, args.batch_size // 2, 0), None, args.teacher_minutes)
    np.savez(kept, *large.get_weights())
print(f"The teacher's validation score is {validation_score(large):.1f}", flush=True)

student.trainable = True
stage = Stage(student, Muon(Annealed(args.rate, warm_up=200)), large)
accelerated.fit(stage, TrainingBatches(train, spec, args.batch_size, 1), None, args.minutes)
save_float16(as_estimator(student), out / "estimator.keras")
print(f"The student's is {validation_score(student):.1f}. `dgpose export` makes estimator.tflite from it.")
