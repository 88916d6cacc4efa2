"""The parts of the default method: its kriging models, their weights, and the calibration of its intervals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import stdtrit

from radar_qc_models.spatial.base import Array, Indices, Places, Standardiser, extent
from radar_qc_models.spatial.kriging import Drift
from radar_qc_models.spatial.neighbours import Neighbours, sparse_weights

FEWEST_TO_BLEND = 15
_EVEN_PULL = 50  # towards equal weights, worth this many stations: leave-one-out errors are too noisy to pick a winner
_LEAST_WEIGHT = 0.02
_NEARBY, _NETWORK_PULL = 20, 3  # the local error level weighs 20 stations, and 3 that stand for the network

View = Callable[[Places], Places]


@dataclass(frozen=True)
class Member:
    name: str
    model: str = "exponential"
    anisotropic: bool = False
    view: View = lambda places: places


def members_for(places: Places, values: Array) -> list[Member]:
    """The first is plain, isotropic kriging."""
    if len(places) < FEWEST_TO_BLEND:
        return [Member("isotropic")]
    smooth = Member("smooth", "matern")
    if Drift(places.covariates).count and places.axes == 2:
        smooth = Member("smooth, covariates as a third axis", "matern", view=_lift(places, values))
    trend = Member("with a linear trend", view=lambda places: Places(places.points, places.features))
    return [Member("isotropic"), Member("anisotropic", anisotropic=True), trend, smooth]


def _lift(stations: Places, values: Array) -> View:
    """A view in which stations are nearer if their covariates are alike, so that the slope may vary."""
    drift = Drift(stations.covariates)
    columns = drift(stations.covariates)
    direction = np.linalg.lstsq(columns, Standardiser(values)(values))[0]
    direction *= extent(stations.points) / 8 / ((columns @ direction).std() or 1.0)

    def view(places: Places) -> Places:
        height = np.einsum("ij,j->i", drift(places.covariates), direction)
        return Places(np.column_stack([places.points[:, :2], height]), places.covariates)

    return view


def blend_weights(errors: Array) -> Array:
    """Weights of 0 or more that sum to 1 and make the blend's error small. `errors` is stations x members."""
    count = errors.shape[1]
    spread = np.sqrt(np.mean(errors**2, axis=0))
    scaled = errors / (max(spread.min(), 1e-6 * spread.max()) or 1.0)
    system = np.vstack([scaled, np.sqrt(_EVEN_PULL) * np.eye(count), np.ones(count)])
    weights = nnls(system, np.append(np.zeros(len(system) - 1), 1))[0]  # right up to a factor
    weights[weights < _LEAST_WEIGHT * weights.sum()] = 0
    return weights / weights.sum()


class ErrorLevel:
    """Kriging gives the variance's shape, nearby errors its level, and all errors the interval's width.

    The leave-one-out `errors` and their kriging `variance` are stations x times, with NaN where a value is missing.
    """

    def __init__(self, points: Array, errors: Array, variance: Array) -> None:
        self._search = Neighbours(points)
        self._known = 1.0 * np.isfinite(errors)
        self._squares = np.nan_to_num(errors**2 / variance + 1e-24)
        level = self._level(*self._search.others(_NEARBY), slice(None))
        self.left_out_variance = variance * level
        ratios = np.sqrt(self._squares / level)
        self.width = np.array([_width(row[known > 0]) for row, known in zip(ratios.T, self._known.T, strict=True)])

    def at(self, points: Array, times: slice | Indices = slice(None)) -> Array:
        """By how much to multiply the kriging variance: places x times."""
        return self._level(*self._search.nearest(points, _NEARBY), times)

    def _level(self, distances: Array, near: Indices, times: slice | Indices) -> Array:
        """The farthest neighbour has no weight, so that the level has no seams where the neighbours change."""
        closeness = 1 - (distances / (distances[:, -1:] + 1e-300)) ** 2
        weights = sparse_weights(closeness, near, len(self._known))
        squares, known = self._squares[:, times], self._known[:, times]
        overall = squares.sum(axis=0) / known.sum(axis=0)
        return (weights @ squares + _NETWORK_PULL * overall) / (weights @ known + _NETWORK_PULL)


def _width(ratios: Array) -> float:
    """Half the width of the 90% interval, in standard deviations."""
    count = len(ratios)
    return float(
        stdtrit(count - 1, 0.95) if count < FEWEST_TO_BLEND else np.quantile(ratios, 0.9 * (count + 1) / count)
    )
