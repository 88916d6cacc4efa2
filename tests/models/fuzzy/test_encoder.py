from itertools import pairwise

import msgspec
import numpy as np
import pytest

from radar_qc_models.fuzzy import place_rules
from radar_qc_models.fuzzy.encoder import Encoder, EncoderDesign, fit_encoder
from radar_qc_models.fuzzy.kernels import BLOCK


@pytest.fixture(scope="module")
def problem():
    """The class is the sign of a product, which no linear rule on an unrelated premise can find."""
    samples = np.random.default_rng(0).normal(5, 3, (4, 4000)).astype(np.float32)
    labels = ((samples[0] - 5) * (samples[1] - 5) > 0).astype(np.float32)
    design, ones = EncoderDesign((12, 2), steps=1200, noise=0.05, members=2), np.ones(4000, np.float32)
    return (
        samples,
        labels,
        fit_encoder(design, samples[:3], place_rules(samples[3:], 2), samples[3:], labels, ones, 0 * ones),
    )


@pytest.mark.parametrize("member", [0, 1])
def test_each_member_makes_the_classes_linearly_separable(problem, member):
    samples, labels, encoder = problem
    features = np.vstack([encoder.encode(samples[:3])[2 * member : 2 * member + 2], np.ones(len(labels))]).T
    assert ((features @ np.linalg.lstsq(features, labels)[0] > 0.5) == labels).mean() > 0.95


def test_inputs_beyond_all_seen_in_training_say_no_more(problem):
    far, farther = problem[2].encode(np.array([[40, 4e6]] * 3, np.float32)).T
    np.testing.assert_array_equal(far, farther)


def test_layers_that_do_not_fit_are_refused(problem):
    with pytest.raises(ValueError, match="do not fit"):
        msgspec.structs.replace(problem[2], weights=problem[2].weights[::-1]).__post_init__()


@pytest.mark.parametrize("sizes", [(1, 1), (7, 5, 3), (8, 13, 6, 4)])
@pytest.mark.parametrize("count", [0, 1, BLOCK + 7])
def test_encoding_matches_plain_numpy(sizes, count):
    def normal(*shape):
        return random.normal(size=shape).astype(np.float32)

    random = np.random.default_rng(0)
    weights, biases = tuple(normal(b, a) for a, b in pairwise(sizes)), tuple(map(normal, sizes[1:]))
    encoder, samples = Encoder(normal(sizes[0]), np.exp(normal(sizes[0])), weights, biases), normal(sizes[0], count)
    samples[0, :1] = np.nan  # which must not reach the sample that takes its place in the next block
    values = encoder.standardised(samples)
    for matrix, bias in zip(weights, biases, strict=True):
        sums = matrix @ values + bias[:, None]
        values = np.maximum(sums, 0)
    np.testing.assert_allclose(encoder.encode(samples)[:, 1:], np.tanh(sums)[:, 1:], atol=1e-4)


def test_samples_of_another_size_are_refused(problem):
    with pytest.raises(ValueError, match="3 inputs"):
        problem[2].encode(problem[0])
