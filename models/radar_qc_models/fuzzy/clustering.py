"""Place a network's rules by fuzzy c-means."""

from collections.abc import Sequence

import numpy as np

from radar_qc_models.fuzzy.kernels import Floats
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
    unplaced = Premise(chosen, np.zeros((rules, len(chosen))), float(fuzzifier))
    coefficients = np.zeros((rules, term_count(consequent, features)))
    offset, scale = np.array([_mean_and_spread(values, weights) for values in samples]).T.copy()
    drawn = samples[np.ix_(chosen, _draw(count, weights, seed))]
    centres = _cluster((drawn.T - offset[chosen]) / scale[chosen], rules, unplaced.fuzzifier, seed)
    return Network(offset, scale, Premise(chosen, centres, unplaced.fuzzifier), consequent, coefficients)


def _mean_and_spread(values: Floats, weights: Floats | None) -> tuple[float, float]:
    """A feature that is constant but for rounding gets a spread of 1."""
    values = values.astype(np.float64)
    if not np.isfinite(values).all():
        raise ValueError("the samples hold a value that is not finite")
    mean = np.average(values, weights=weights)
    spread = np.sqrt(np.average((values - mean) ** 2, weights=weights))
    return mean, spread if spread > 1e-12 * abs(mean) else 1.0


def _draw(count: int, weights: Floats | None, seed: int) -> np.ndarray:
    """The samples to cluster. Scikit-fuzzy takes no weights, so uneven ones become chances of being drawn."""
    random = np.random.default_rng(seed)
    if weights is None or np.ptp(weights) == 0:
        return random.choice(count, min(count, MAX_CLUSTERED), replace=False)
    return random.choice(count, MAX_CLUSTERED, p=weights / weights.sum(dtype=np.float64))


def _cluster(points: Floats, rules: int, fuzzifier: float, seed: int) -> Floats:
    """Start from k-means++ cells: from random memberships, every centre begins at the mean and is slow to leave."""
    from scipy.cluster.vq import vq
    from skfuzzy.cluster import cmeans
    from sklearn.cluster import kmeans_plusplus

    cells, _ = vq(points, kmeans_plusplus(points, rules, random_state=seed)[0])
    start = np.eye(rules)[:, cells]
    return cmeans(points.T, rules, fuzzifier, _TOLERANCE * np.sqrt(len(points)), _MAX_ROUNDS, init=start)[0]
