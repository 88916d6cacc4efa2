import msgspec
import numpy as np
import pytest

from radar_qc_models.fuzzy import place_rules
from radar_qc_models.fuzzy.encoder import EncoderDesign, fit_encoder
from radar_qc_models.fuzzy.kernels import product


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


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 7, 1030), (3, 8, 0)])
def test_product(shape):
    random = np.random.default_rng(0)
    matrix, samples = random.normal(size=shape[:2]), random.normal(size=shape[1:])
    np.testing.assert_allclose(product(matrix, samples), matrix @ samples, atol=1e-12)
