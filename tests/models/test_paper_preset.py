import numpy as np
import pytest
import tensorflow as tf
from scipy.stats import norm

import dgpose_tf as dg
from dgpose_tf.models.optimizers import CoupledAdam
from dgpose_tf.models.terms import Noise
from dgpose_tf.networks import paper
from dgpose_tf.pose.heatmaps import pose_vector
from tests import tiny


def weights(network):
    return np.concatenate([variable.numpy().ravel()[:100] for variable in network.trainable_variables])


@pytest.fixture(scope="module")
def trained(people):
    """Two steps of the Mapper, then two of the model. Gives the Mapper's weights at each stage too."""
    with tiny.narrow_paper():
        model = dg.SemiDGPose.from_preset("paper", people)
    model.compile(steps=2)
    batches, stages = people.batches(model.batch_spec, 2), [weights(model.mapper)]
    model.fit(batches.take(1), verbose=0)
    stages.append(weights(model.mapper))
    history = model.fit(batches.take(1), verbose=0).history
    return model, [*stages, weights(model.mapper)], history


def test_the_mapper_trains_first_and_is_then_frozen(trained):
    model, (new, after_its_stage, later), history = trained
    assert (new != after_its_stage).any()
    assert (after_its_stage == later).all()
    assert model.mapper.steps_trained.numpy() == 2
    assert np.isfinite(list(history.values())).all()


def test_the_recipe_is_that_of_section_5_5(trained):
    model = trained[0]
    assert (model.objective.alpha, model.objective.gamma, len(model.batch_spec.skeleton.parts)) == (100, 1, 9)
    assert not model.batch_spec.augmentation.flip
    assert float(model.optimizer.learning_rate) == pytest.approx(1e-4)
    assert model.optimizer.l2 * model.loss_unit == pytest.approx(model.discriminator_optimizer.l2) == 5e-4


def test_weight_decay_goes_through_adams_normalisation():
    variable = tf.Variable([100.0, -0.5])
    CoupledAdam(0.1, l2=1e-3, epsilon=1e-12).apply([tf.zeros(2)], [variable])
    assert variable.numpy() == pytest.approx([99.9, -0.4], abs=1e-4)


def test_regression_and_the_pose_kl_are_the_gaussian_closed_forms(trained, people):
    model = trained[0]
    batch = next(iter(people.batches(model.batch_spec, 1, training=False)))
    terms, outputs = model.terms(batch, Noise(0, 0), False), model.get_estimator().network(batch["images"])
    mean, spread = tf.cast(outputs[0, 0, :48], tf.float32).numpy(), paper.to_spread(outputs[0, 1, :48]).numpy()
    labels = pose_vector(model.batch_spec.skeleton, batch["joints"], batch["mask"])
    assert terms["regression"].values.numpy() == pytest.approx(-norm.logpdf(labels, mean, spread).sum(), rel=1e-3)
    expected = ((mean**2 + spread**2 - 1) / 2 - np.log(spread)).sum()
    assert terms["kl_pose"].values.numpy() == pytest.approx(expected, rel=1e-3)


def test_it_saves_draws_and_exports(trained, people, tmp_path):
    trained[0].save(tmp_path / "model.keras")
    loaded = dg.load_model(tmp_path / "model.keras")
    assert not loaded.needs_mapper_stage
    assert dg.Generator(loaded).sample(1).shape == (1, 64, 64, 3)
    dg.export_tflite(loaded, tmp_path / "pose.tflite")
    served = tf.saved_model.load(str(dg.export_saved_model(loaded, tmp_path / "served"))).signatures["pixels"]
    picture = people.pictures[0].source
    expected = dg.PoseEstimator(tmp_path / "pose.tflite").estimate(picture).joints
    np.testing.assert_allclose(served(images=picture[None])["joints"][0], expected, atol=0.5)
