import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from radar_qc_models.fuzzy import Learner, Network, Premise
from radar_qc_models.fuzzy.kernels import BLOCK
from support import fuzzy_reference as reference
from support.fuzzy_reference import CONSEQUENTS, random_network


def batch(random, count, features=3):
    return random.normal(size=(features, count)), random.normal(size=count), random.uniform(0, 2, count)


def to_bytes(learner):
    return msgspec.msgpack.encode(learner, enc_hook=np.ndarray.tobytes)


@pytest.mark.parametrize("joint", [False, True])
@pytest.mark.parametrize("consequent", CONSEQUENTS)
@given(rules=st.integers(1, 6), cuts=st.lists(st.integers(0, BLOCK + 50), max_size=4), single=st.booleans())
def test_updates_of_any_size_equal_the_batch_fit(joint, consequent, rules, cuts, single):
    random = np.random.default_rng(rules)
    network = random_network(random, rules=rules, consequent=consequent)
    samples, targets, weights = batch(random, BLOCK + 50)
    samples = samples.astype(np.float32) if single else samples
    learner = Learner.start(network, 0.01, joint=joint)
    for part in np.split(np.arange(len(targets)), sorted(cuts)):
        learner = learner.update(samples[:, part], targets[part], weights[part])
    expected = reference.batch_fit(network, samples, targets, weights, 0.01, joint)
    assert_allclose(learner.network.coefficients, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("forgetting", [0.0, 0.6])
def test_forgetting_fades_earlier_samples_but_not_the_ridge(random, forgetting):
    network, (samples, targets, weights) = random_network(random), batch(random, 60)
    learner = Learner.start(network, 2.0).update(samples[:, :40], targets[:40], weights[:40])
    learner = learner.update(samples[:, 40:], targets[40:], weights[40:], forgetting)
    weights[:40] *= forgetting
    assert_allclose(learner.network.coefficients, reference.batch_fit(network, samples, targets, weights, 2.0, False))


@pytest.mark.parametrize("joint", [False, True])
def test_a_whole_prior_stands_for_the_samples_that_made_it(random, joint):
    trained = Learner.start(random_network(random), joint=joint).update(*batch(random, 100))
    resumed, more = Learner.from_prior(trained.network, trained.information), batch(random, 100)
    assert_allclose(resumed.update(*more).network.coefficients, trained.update(*more).network.coefficients)


def test_a_starved_rule_returns_to_its_prior_while_the_other_learns(random):
    premise = Premise(np.array([0]), np.array([[0.0], [1e4]]), 1.25)
    prior = Network(np.zeros(1), np.ones(1), premise, "constant", np.array([[1.0], [2.0]]))
    learner = Learner.from_prior(prior, np.full((2, 1, 1), 1e-3)).update(np.array([[1e4]]), np.array([9.0]))
    assert learner.network.coefficients[1, 0] == pytest.approx(9, abs=0.01)
    # The covariance form would grow by 10 ** 400.
    for _ in range(400):
        learner = learner.update(random.normal(size=(1, 20)), np.full(20, 5.0), forgetting=0.1)
    assert_allclose(learner.network.coefficients, [[5], [2]], rtol=1e-4)
    assert learner.information[1, 0, 0] == pytest.approx(1e-3)


@pytest.mark.parametrize("joint", [False, True])
def test_redundant_features_still_fit_when_the_ridge_is_lost_in_rounding(random, joint):
    x = random.normal(size=500)
    samples = np.array([x, x, 3 * x, np.ones(500)])
    learner = Learner.start(random_network(random, 4), 1e-12, joint=joint).update(samples, 2 * x, np.full(500, 1e12))
    assert_allclose(learner.network.predict(samples), 2 * x, atol=1e-6)
    assert abs(learner.network.coefficients).max() < 100


def test_an_update_is_repeatable_and_changes_nothing_it_was_given(random):
    learner, more = Learner.start(random_network(random)).update(*batch(random, 50)), batch(random, 50)
    before, copies = to_bytes(learner), [array.copy() for array in more]
    assert to_bytes(learner.update(*more, 0.9)) == to_bytes(learner.update(*more, 0.9)) != before
    assert to_bytes(learner) == before
    assert_array_equal(np.vstack(more), np.vstack(copies))


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("spoiled", range(3))
def test_a_value_that_would_poison_the_learner_is_refused(random, spoiled, value):
    arrays = batch(random, 10)
    arrays[spoiled].flat[3] = value
    with pytest.raises(ValueError, match="not finite"):
        Learner.start(random_network(random)).update(*arrays)


def test_bad_arguments_are_refused(random):
    network, (samples, targets, weights) = random_network(random), batch(random, 10)
    learner = Learner.start(network)
    with pytest.raises(ValueError, match="negative"):
        learner.update(samples, targets, -weights)
    with pytest.raises(ValueError, match="10 samples came with"):
        learner.update(samples, targets[:5])
    with pytest.raises(ValueError, match="forgetting"):
        learner.update(samples, targets, forgetting=1.1)
    with pytest.raises(ValueError, match="does not fit 3 rules of 4 terms"):
        Learner.from_prior(network, np.ones((3, 5, 5)))
    with pytest.raises(ValueError, match="fewer rules or features"):
        Learner.start(random_network(random, 60, 12, "quadratic"), joint=True)
