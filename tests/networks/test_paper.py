import keras
import numpy as np
import pytest

from dgpose_tf.networks import paper
from dgpose_tf.networks.layers import Ranged


def millions(network):
    return sum(layer.count_params() for layer in network.layers if not isinstance(layer, Ranged)) / 1e6


def maps(network, kind):
    return [layer.output.shape[1::2] for layer in network.layers if type(layer) is kind]


def test_the_conditional_networks_are_those_of_table_a2():
    encoder, prior = paper.conditional_encoder(64, 24), paper.prior(64, 24)
    decoder, discriminator = paper.decoder(64, 24), paper.discriminator(64)
    sizes = [millions(network) for network in (encoder, prior, decoder, discriminator)]
    assert sizes == pytest.approx([25.35, 12.73, 10.17, 2.77], abs=0.005)
    conv, deconv = keras.layers.Conv2D, keras.layers.Conv2DTranspose
    assert maps(encoder, conv) == [(30, 64), (15, 128), (8, 256), (4, 512), (2, 512), *[(1, 512)] * 9]
    assert maps(prior, conv) == [(32, 128), (16, 256), (8, 512), (4, 1024), (1, 100)]
    assert maps(decoder, deconv) == [(4, 512), (8, 256), (16, 128), (32, 64), (64, 128)]
    assert maps(decoder, conv) == [(64, 512), (64, 256), (64, 128), (64, 128), (64, 3)]
    assert maps(discriminator, conv) == [(32, 64), (16, 128), (8, 256), (4, 512), (1, 1)]


def test_the_semi_networks_are_those_of_table_a3():
    encoder, mapper, decoder = paper.semi_encoder(64, 48), paper.mapper(64, 24), paper.decoder(64, 24, 48)
    # Against Table A2: no heatmaps go into the encoder, two heads of 48 come out, and the decoder takes the 48.
    assert millions(encoder) == pytest.approx(25.35 + (2 * 513 * 48 - 7 * 7 * 24 * 64) / 1e6, abs=0.005)
    assert millions(decoder) == pytest.approx(10.17 + 48 * 16 * 512 / 1e6, abs=0.005)
    assert encoder.output_shape == (None, 2, 148)
    assert maps(mapper, keras.layers.Conv2DTranspose) == [(4, 512), (8, 256), (16, 128), (32, 64), (64, 24)]


@pytest.mark.parametrize("side", [128, 256])
def test_larger_sides_end_at_the_same_codes(side):
    assert paper.conditional_encoder(side, 24).output_shape == paper.prior(side, 24).output_shape == [(None, 100)] * 2
    assert paper.decoder(side, 24, 48).output_shape == (None, side, side, 3)
    assert paper.mapper(side, 24).output_shape == (None, side, side, 24)
    assert paper.discriminator(side).output_shape == (None, 1, 1, 1)


def test_a_spread_is_a_softplus_with_a_floor_and_a_small_one_scores_high():
    raw = np.array([-200, -1, 0, 3, 200], "float32")
    np.testing.assert_allclose(paper.to_spread(raw), np.logaddexp(0, raw) + 1e-3, rtol=1e-5)
    joints, _, scores = paper.read_vector(np.array([[[-1, 0, 1, 0.5], [-9, -9, 2, 2]]], "float32"), 2)
    assert joints.numpy().tolist() == [[[0, 0.5], [1, 0.75]]]
    assert scores.numpy()[0] == pytest.approx([1, 0], abs=0.01)
