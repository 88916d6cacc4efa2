"""Place a network's rules by fuzzy c-means."""

from collections.abc import Sequence

import numpy as np

from radar_qc_models.fuzzy.kernels import Floats, Indices
from radar_qc_models.fuzzy.network import Consequent, Network, Premise, term_count

MAX_CLUSTERED = 20_000
_MAX_ROUNDS = 200
# Clustering stops when a round moves a sample's memberships by this much, as a root mean square.
_TOLERANCE = 1e-4


def place_rules(
    samples: Floats,
    rules: int,
    *,
    columns: Sequence[int] | None = None,
    fuzzifier: float = 2.0,
    consequent: Consequent = "linear",
    weights: Floats | None = None,
    seed: int = 0,
) -> Network:
    """A network whose standardisation and premise suit the (features, samples) array, with coefficients of zero.

    The premise looks at the features in `columns`, by default all, of at most `MAX_CLUSTERED` samples.
    """
    features, count = samples.shape
    chosen = np.arange(features) if columns is None else np.array(columns, np.int64)
    if not 1 <= rules <= count:
        raise ValueError(f"cannot place {rules} rules on {count} sample(s)")
    if not np.isin(chosen, np.arange(features)).all():
        raise ValueError(f"the premise's columns {chosen} are not all among {features} features")
    if weights is not None and (weights.shape != (count,) or not weights.min() >= 0 or not weights.any()):
        raise ValueError(f"the weights must be {count} numbers, none negative and not all zero")
    unplaced = Premise(chosen, np.zeros((rules, len(chosen))), float(fuzzifier))
    coefficients = np.zeros((rules, term_count(consequent, features)))
    offset, scale = np.array([_mean_and_spread(values, weights) for values in samples]).T.copy()
    random = np.random.default_rng(seed)
    drawn = samples[np.ix_(chosen, _draw(count, weights, random))]
    centres = _cluster((drawn.T - offset[chosen]) / scale[chosen], rules, unplaced.fuzzifier, random)
    return Network(offset, scale, Premise(chosen, centres, unplaced.fuzzifier), consequent, coefficients)


def _mean_and_spread(values: Floats, weights: Floats | None) -> tuple[float, float]:
    """A feature that is constant but for rounding gets a spread of 1."""
    values = values.astype(np.float64)
    if not np.isfinite(values).all():
        raise ValueError("the samples hold a value that is not finite")
    mean = np.average(values, weights=weights)
    values -= mean
    spread = np.sqrt(np.average(np.square(values, out=values), weights=weights))
    return mean, spread if spread > 1e-12 * abs(mean) else 1.0


def _draw(count: int, weights: Floats | None, random: np.random.Generator) -> Indices:
    """The samples to cluster. Scikit-fuzzy takes no weights, so uneven ones become chances of being drawn."""
    if weights is None or np.ptp(weights) == 0:
        return random.choice(count, min(count, MAX_CLUSTERED), replace=False)
    return random.choice(count, MAX_CLUSTERED, p=weights / weights.sum(dtype=np.float64))


def _cluster(points: Floats, rules: int, fuzzifier: float, random: np.random.Generator) -> Floats:
    from skfuzzy.cluster import cmeans

    start = np.eye(rules)[:, _first_cells(points, rules, random)]
    return cmeans(points.T, rules, fuzzifier, _TOLERANCE * np.sqrt(len(points)), _MAX_ROUNDS, init=start)[0]


def _first_cells(points: Floats, rules: int, random: np.random.Generator) -> Indices:
    """Each point's nearest k-means++ seed. From random memberships, all centres would begin at the mean."""
    distances = np.full((rules, len(points)), np.inf)
    chances = np.ones(len(points))
    for rule in range(rules):
        seed = points[random.choice(len(points), p=chances / chances.sum())]
        distances[rule] = ((points - seed) ** 2).sum(axis=1)
        chances = distances.min(axis=0) + 1e-30
    return distances.argmin(axis=0)
