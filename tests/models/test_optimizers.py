import keras
import numpy as np
import pytest
import tensorflow as tf

from dgpose_tf.models import hardware
from dgpose_tf.models.optimizers import Annealed, Muon, orthogonalise


@pytest.mark.parametrize("shape", [(288, 64), (32, 96)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_out_the_values(shape):
    u, s, v = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    result = u.T @ orthogonalise(tf.constant(u * np.geomspace(1, 0.05, len(s)) @ v, tf.float32)).numpy() @ v.T
    assert np.abs(result - np.diag(np.diag(result))).max() < 1e-3
    assert np.diag(result) == pytest.approx(1, abs=0.5)


def test_at_a_constant_rate_muon_moves_each_of_several_like_vectors_as_adam_does():
    starts, gradients = np.random.default_rng(0).normal(size=(2, 3, 5)).astype("f")
    ours, theirs = ([keras.Variable(start) for start in starts] for _ in range(2))
    muon, adam = Muon(0.1), keras.optimizers.Adam(0.1, beta_2=0.99, epsilon=1e-9)
    step = tf.function(lambda gradients: muon.apply(gradients, ours), autograph=False)
    for scale in (1.0, -3.0):
        step(tf.unstack(gradients * scale))
        adam.apply(tf.unstack(gradients * scale), theirs)
    np.testing.assert_allclose([v.numpy() for v in ours], [v.numpy() for v in theirs], atol=1e-5)


def test_the_schedule_warms_up_holds_and_falls_with_progress():
    schedule, rates = Annealed(1.0, warm_up=10), []
    for step, schedule.progress in ((0, 0.0), (100, 0.1), (600, 0.6), (2000, 2.0)):
        rates.append(float(schedule(step)))
    assert rates == pytest.approx([0.1, 1, 0.5, 0.01])


@pytest.mark.parametrize(
    ("gpu", "instructions", "cap", "expected"),
    [
        (True, False, "ALL", "mixed_float16"),
        (False, True, "ALL", "mixed_bfloat16"),
        (False, True, "AVX2", "float32"),
        (False, False, "ALL", "float32"),
    ],
)
def test_precision_follows_the_hardware(monkeypatch, gpu, instructions, cap, expected):
    monkeypatch.setattr(hardware, "has_gpu", lambda: gpu)
    monkeypatch.setattr(hardware, "__cpu_features__", {"AVX512BF16": instructions})
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", cap)
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS", raising=False)
    assert hardware.best_precision() == expected
