import doctest
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import estimator_checks_generator

from radar_qc_models.fuzzy import RBFNNClassifier, estimator
from support import fuzzy_reference as reference
from support.fuzzy_reference import CONSEQUENTS, random_network

# Weights equal repeats only once the rules are placed, since clustering draws at random. Input is NumPy only.
INAPPLICABLE = {"check_sample_weight_equivalence_on_dense_data", "check_array_api_input"}
CHECKS = [pair for pair in estimator_checks_generator(RBFNNClassifier()) if pair[1].func.__name__ not in INAPPLICABLE]


def ring(random, count):
    X = random.normal(size=(count, 3))
    return X, np.where(np.hypot(X[:, 0], X[:, 1]) > 1.2, 1, -1)


def coefficients(model):
    return model.learners_[0].network.coefficients


@pytest.mark.parametrize(("model", "check"), CHECKS, ids=[check.func.__name__ for _, check in CHECKS])
def test_scikit_learn_conventions(model, check):
    check(model)


def test_the_docstring_example():
    assert doctest.testmod(estimator) == (0, 2)


@pytest.mark.parametrize("learning", ["wlse", "lse"])
@pytest.mark.parametrize("consequent", CONSEQUENTS)
def test_partial_fit_equals_fit_and_both_textbook_forms(random, learning, consequent):
    (X, y), weights = ring(random, 300), random.uniform(0, 2, 300)
    recursive = RBFNNClassifier(3, consequent=consequent, learning=learning)
    for part in np.split(np.arange(300), [100, 101, 102, 170]):
        recursive.partial_fit(X[part], y[part], sample_weight=weights[part])
    network = recursive.learners_[0].network
    batch = RBFNNClassifier(structure=network, learning=learning).fit(X, y, weights)
    problem = network, X.T, y, weights, recursive.ridge, learning == "lse"
    for expected in coefficients(batch), reference.batch_fit(*problem), reference.recursive_fit(*problem):
        assert_allclose(coefficients(recursive), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("learning", ["wlse", "lse"])
def test_forgetting_follows_the_textbook_recursion_whose_ridge_has_faded_to_ours(random, learning):
    (X, y), network = ring(random, 600), random_network(random)
    model = RBFNNClassifier(structure=network, learning=learning, forgetting=0.99, ridge=0.99**600)
    model.partial_fit(X[:550], y[:550]).partial_fit(X[550:], y[550:])
    expected = reference.recursive_fit(network, X.T, y, np.ones(600), 1.0, learning == "lse", 0.99)
    assert_allclose(coefficients(model), expected, rtol=0, atol=1e-8)


def test_a_long_table_is_weighted_and_faded_as_one(random):
    (X, y), network, weights = ring(random, 40_000), random_network(random), random.uniform(size=40_000)
    model = RBFNNClassifier(structure=network, forgetting=0.9999).fit(X, y, weights)
    faded = weights * 0.9999 ** np.arange(40_000)[::-1]
    assert_allclose(coefficients(model), reference.batch_fit(network, X.T, y, faded, model.ridge, False), atol=1e-8)
    assert_allclose(model.decision_function(X), model.learners_[0].network.predict(X.T))


def test_memory_does_not_grow_with_the_samples(random):
    X, y = ring(random, 20_000)
    model = RBFNNClassifier(structure=random_network(random)).fit(X, y)
    tracemalloc.start()
    for _ in range(40):
        model.partial_fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * X.nbytes


def test_a_stream_may_begin_with_one_class_but_brings_no_new_one(random):
    X = random.normal(size=(50, 2))
    with pytest.raises(ValueError, match="only one class"):
        RBFNNClassifier().partial_fit(X, ["rain"] * 50)
    model = RBFNNClassifier().partial_fit(X, ["rain"] * 50, classes=["rain", "clutter"])
    model.partial_fit(X + 8, ["clutter"] * 50)
    with pytest.raises(ValueError, match="not all among the classes"):
        model.partial_fit(X, ["birds"] * 50)
    with pytest.raises(ValueError, match="differs from the first call"):
        model.partial_fit(X, ["rain"] * 50, classes=["rain", "birds"])
    assert model.predict([[0, 0], [8, 8]]).tolist() == ["rain", "clutter"]


@pytest.mark.parametrize("setting", [{"learning": "rls"}, {"forgetting": 0}, {"ridge": 0}, {"consequent": "cubic"}])
def test_a_bad_setting_is_named(random, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        RBFNNClassifier(**setting).fit(*ring(random, 30))


def test_rules_draw_a_boundary_that_one_plane_cannot(random):
    X, y = ring(random, 2000)
    assert RBFNNClassifier(1).fit(X, y).score(X, y) < 0.7
    assert RBFNNClassifier(8, premise_columns=[0, 1]).fit(X, y).score(X, y) > 0.9


def test_wdbc_scores_above_the_papers_recursive_fit():
    assert cross_val_score(RBFNNClassifier(8), *load_breast_cancer(return_X_y=True)).mean() > 0.9211
