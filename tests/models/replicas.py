"""Runs in a process of its own, where the CPU can still be split in two. Prints what `test_distribution` checks."""

import json
import sys
from functools import partial

import keras
import numpy as np
import tensorflow as tf

import dgpose_tf as dg
from dgpose_tf.models.backend import replica, tfp
from dgpose_tf.models.terms import Noise
from dgpose_tf.networks.layers import ConvUnit
from tests import tiny

tiny.use_two_cpus()
mirrored = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
if sys.argv[1] == "pairs":
    make, people = partial(tiny.pairs, epsilon=-5.0), tiny.appearances()  # so that the penalty and λ count too
    five = dg.Appearances.from_arrays([picture.source for picture in people.pictures[:5]], "aabbb")
else:
    make, people, five = tiny.MODELS[sys.argv[1]], dg.draw_figures(8), dg.draw_figures(5)
    people.joints[::2] = np.nan  # so that the noise on the pose counts too


def built(strategy, precision):
    with strategy.scope():
        model = make()
        for layer in model._flatten_layers():
            if isinstance(layer, ConvUnit | keras.layers.BatchNormalization):
                layer.trainable = False
        model.compile(**{name: keras.optimizers.SGD(0.1) for name in model.players}, precision=precision)
    return model


def update(model, batches):
    before = np.concatenate([v.numpy().ravel() for v in model.trainable_variables])
    model.fit(batches, verbose=0)
    return np.concatenate([v.numpy().ravel() for v in model.trainable_variables]) - before


one, two = built(tf.distribute.get_strategy(), "float32"), built(mirrored, "float32")
batch = next(iter(people.batches(one.batch_spec, 8)))
alone, shared = (update(model, tf.data.Dataset.from_tensors(batch).repeat(2)) for model in (one, two))
ragged = five.batches(one.batch_spec, 4, training=False)  # its last batch leaves a replica empty
losses = [model.evaluate(ragged, verbose=0, return_dict=True)["loss"] for model in (one, two)]
predicted = [len(tf.nest.flatten(model.predict(ragged, verbose=0))[0]) for model in (one, two)]

results = {
    "update": float(np.abs(alone).max()),
    "difference": float(np.abs(alone - shared).max()),
    "losses": losses,
    "predicted": predicted,
}

if sys.argv[1] == "pairs":  # every model shares this code, and this one is the quickest to trace
    half = built(mirrored, "mixed_float16")
    true_loss = half.loss_of
    half.loss_of = lambda *arguments: true_loss(*arguments) * tf.gather([1e-3, 1e30], replica()[0])
    results["overflowed"] = float(np.abs(update(half, tf.data.Dataset.from_tensors(batch))).max())
    scales = [mirrored.experimental_local_results(getattr(half, name).dynamic_scale.value) for name in half.players]
    results["scales"] = [float(value) for scale in scales for value in scale]

    normal = tfp.distributions.Normal(tf.zeros(3), 1.0)
    noise = mirrored.experimental_local_results(mirrored.run(lambda: Noise(0, 0).sample(normal)))
    results["noise"] = [values.numpy().tolist() for values in noise]
print(json.dumps(results))
