import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from radar_qc_models.fuzzy import place_rules
from radar_qc_models.fuzzy.clustering import MAX_CLUSTERED
from support import fuzzy_reference as reference


def blobs(random, places, each):
    """Feature 0 is noise, 1 is constant and 2 holds the blobs, in order."""
    count = len(places) * each
    return np.array([random.normal(size=count), np.full(count, 0.1), random.normal(np.repeat(places, each))])


def places_found(network):
    return np.sort(network.premise.centres[:, 0] * network.scale[2] + network.offset[2])


def test_centres_find_the_blobs_in_the_chosen_column_of_a_long_sorted_table(random):
    network = place_rules(blobs(random, [100, 150, 300], MAX_CLUSTERED), 3, columns=[2])
    assert_allclose(places_found(network), [100, 150, 300], atol=0.1)
    assert network.scale[1] == 1


def test_samples_without_weight_attract_no_rule(random):
    network = place_rules(blobs(random, [0, 50, 900], 200), 2, columns=[2], weights=np.repeat([1, 3, 0], 200))
    assert_allclose(places_found(network), [0, 50], atol=0.3)
    assert network.offset[2] == pytest.approx(37.5, abs=0.3)


def test_centres_are_a_fixed_point_of_fuzzy_c_means(random):
    samples = random.uniform(size=(2, 500))
    network = place_rules(samples, 4, fuzzifier=1.5)
    pull = network.explain(samples)[0] ** 1.5
    means = pull @ reference.standardised(network, samples) / pull.sum(axis=1, keepdims=True)
    assert_allclose(network.premise.centres, means, atol=1e-3)


def test_clustering_is_repeatable_and_leaves_the_global_generator_alone(random):
    samples, before = random.normal(size=(2, 100)), np.random.get_state()  # noqa: NPY002
    assert_array_equal(place_rules(samples, 3).premise.centres, place_rules(samples, 3).premise.centres)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def test_identical_samples_share_the_rules_evenly():
    assert_allclose(place_rules(np.ones((2, 9)), 3).explain(np.ones((2, 1)))[0], 1 / 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rules": 6}, "6 rules on 5 sample"),
        ({"columns": [2]}, "not all among 2 features"),
        ({"columns": []}, "do not fit columns"),
        ({"fuzzifier": 1}, "above 1"),
        ({"weights": np.zeros(5)}, "not all zero"),
        ({"samples": np.full((2, 5), np.nan)}, "not finite"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        place_rules(**{"samples": np.eye(2, 5), "rules": 2} | arguments)
