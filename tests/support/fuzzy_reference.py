"""The network and its fits as the textbook states them, in plain NumPy."""

from itertools import combinations, combinations_with_replacement

import numpy as np

from radar_qc_models.fuzzy import Network, Premise
from radar_qc_models.fuzzy.network import term_count

CONSEQUENTS = ["constant", "linear", "quadratic", "modified_quadratic"]


def random_network(random, features=3, rules=3, consequent="linear", fuzzifier=2.0):
    columns = random.permutation(features)[: max(1, features - 1)]
    premise = Premise(columns, random.normal(size=(rules, len(columns))), fuzzifier)
    coefficients = random.normal(size=(rules, term_count(consequent, features)))
    return Network(random.normal(size=features), random.uniform(0.5, 2, features), premise, consequent, coefficients)


def standardised(network, samples):
    return (samples.T - network.offset) / network.scale


def memberships(network, samples):
    """(samples, rules)"""
    premise = network.premise
    distances = np.linalg.norm(standardised(network, samples)[:, None, premise.columns] - premise.centres, axis=2)
    return 1 / ((distances[:, :, None] / distances[:, None, :]) ** (2 / (premise.fuzzifier - 1))).sum(axis=2)


def terms(network, samples):
    """(samples, terms)"""
    z = list(standardised(network, samples).T)
    further = {
        "constant": [],
        "linear": z,
        "quadratic": z + [a * b for a, b in combinations_with_replacement(z, 2)],
        "modified_quadratic": z + [a * b for a, b in combinations(z, 2)],
    }
    return np.column_stack([np.ones(samples.shape[1]), *further[network.consequent]])


def regressions(network, samples, weights, joint):
    """The design matrix and weights of each regression."""
    u, x = memberships(network, samples), terms(network, samples)
    if joint:
        return [(np.hstack([share[:, None] * x for share in u.T]), weights)]
    return [(x, weights * share) for share in u.T]


def batch_fit(network, samples, targets, weights, ridge, joint):
    fits = []
    for design, weight in regressions(network, samples, weights, joint):
        root, unknowns = np.sqrt(weight), design.shape[1]
        rows = np.vstack([design * root[:, None], np.sqrt(ridge) * np.eye(unknowns)])
        fits.append(np.linalg.lstsq(rows, np.append(targets * root, np.zeros(unknowns)))[0])
    return np.reshape(fits, network.coefficients.shape)


def recursive_fit(network, samples, targets, weights, ridge, joint, forgetting=1.0):
    """The covariance form, one sample at a time."""
    fits = []
    for design, weight in regressions(network, samples, weights, joint):
        covariance, fit = np.eye(design.shape[1]) / ridge, np.zeros(design.shape[1])
        for x, y, w in zip(design, targets, weight, strict=True):
            gain = w * covariance @ x / (forgetting + w * x @ covariance @ x)
            fit = fit + gain * (y - x @ fit)
            covariance = (covariance - np.outer(gain, x @ covariance)) / forgetting
        fits.append(fit)
    return np.reshape(fits, network.coefficients.shape)
