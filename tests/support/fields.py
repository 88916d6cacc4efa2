"""Simulated station fields."""

import numpy as np

from radar_qc_models.spatial import Places


def random_field(count, seed=0, reach=30.0, nugget=0.05, ratio=1.0):
    """Places in a square of side 100, and values with an exponential variogram of sill 1, longest along x."""
    random = np.random.default_rng(seed)
    x, y = random.uniform(0, 100, (2, count))
    distances = np.hypot(x[:, None] - x, ratio * (y[:, None] - y))
    covariance = np.exp(-3 * distances / reach) + nugget * np.eye(count)
    return Places.of(x, y), np.linalg.cholesky(covariance) @ random.normal(size=count)


def hills(x, y):
    return np.sin(x / 20) + np.cos(y / 25)


def random_series(count, times, seed=0):
    """Places, and so many independent fields like `random_field`'s, one in each column."""
    random = np.random.default_rng(seed)
    x, y = random.uniform(0, 100, (2, count))
    covariance = np.exp(-np.hypot(x[:, None] - x, y[:, None] - y) / 30) + 0.02 * np.eye(count)
    return Places.of(x, y), np.linalg.cholesky(covariance) @ random.normal(size=(count, times))
