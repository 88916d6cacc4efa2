"""Fitting a variogram by restricted maximum likelihood, which needs no bins and no starting values from the user.

The likelihood is Vecchia's: stations are put in a random order, and each is kriged from its nearest predecessors
(Stein, Chi and Welty 2004). Its cost does not grow past a sample of the stations.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from radar_qc_models.spatial.base import Array, Indices, extent, varies
from radar_qc_models.spatial.local import NO_NEIGHBOUR, kriging_weights
from radar_qc_models.spatial.neighbours import Neighbours
from radar_qc_models.spatial.variogram import Variogram

_PREDECESSORS = 24
_SAMPLE = 2000
_POOLED_TIMES = 10
# Weak priors. A few stations say little of a range near their extent, and see anisotropy where there is none.
_LOG_RANGE, _LOG_RANGE_SD, _LOG_RATIO_SD = -1.0, 1.0, 0.5
# The search's variables: log(range / extent), log(nugget / rise over one station spacing), anisotropy as a vector.
_BOUNDS = [(-7.0, 2.5), (-9.0, 9.0), (-2.5, 2.5), (-2.5, 2.5)]


class Likelihood:
    """Of `values`, as a constant plus a multiple of each `drift` column plus a field with some variogram.

    `others` are fields that share the variogram's shape, each with a sill of its own: the same quantity at other times.
    """

    def __init__(self, points: Array, values: Array, drift: Array, others: Sequence["Likelihood"] = ()) -> None:
        self._points, self._extent = points, extent(points)
        self._fields = [self, *others]
        self._targets, self._neighbours = _predecessors(points)
        columns = np.column_stack([values - values.mean(), drift])
        self._at_targets, self._at_neighbours = columns[self._targets], columns[self._neighbours]
        self._least_variance = 1e-20 * (values.var() or 1.0)
        gaps = Neighbours(points).others(1, self._targets)[0]
        self._spacing = max(float(gaps.mean()), 1e-4 * self._extent)
        self._isotropic: dict[str, Array] = {}

    def best(self, model: str, *, anisotropic: bool = False) -> Variogram:
        if model not in self._isotropic:
            starts = [np.array([reach, nugget]) for reach in (-3.5, -2.5, -1.5, -0.5, 1) for nugget in (-2, 1)]
            self._isotropic[model] = self._search(model, min(starts, key=lambda start: self._cost(start, model)))
        found = self._isotropic[model]
        if anisotropic:
            found = self._search(model, np.append(found, [0, 0]))
        unit = self._variogram(found, model)
        scale = self._profile(unit)[1]
        return replace(unit, sill=unit.sill * scale, nugget=unit.nugget * scale)

    def slopes(self, variogram: Variogram) -> tuple[Array, Array]:
        """The drift's coefficients by generalised least squares, and their covariance."""
        errors = self._whitened(variogram)[0]
        covariance = np.linalg.pinv(errors[:, 1:].T @ errors[:, 1:]).astype(float)
        return covariance @ errors[:, 1:].T @ errors[:, 0], covariance

    def _search(self, model: str, start: Array) -> Array:
        simplex = np.vstack([start, start + np.diag([0.5, 1.0, 0.4, 0.4][: len(start)])])
        options = {"initial_simplex": simplex, "xatol": 0.1, "fatol": 0.03, "maxfev": 150}
        return minimize(self._cost, start, (model,), "Nelder-Mead", bounds=_BOUNDS[: len(start)], options=options).x

    def _variogram(self, variables: Array, model: str) -> Variogram:
        """Scaled to rise by 1 over one station spacing."""
        stretch = complex(*variables[2:])
        ratio, angle = float(np.exp(abs(stretch))), float(np.degrees(np.angle(stretch)) / 2 % 180)
        if model == "power":
            reach, exponent = self._spacing, 1.98 / (1 + np.exp(-variables[0] - 1))
        else:
            reach, exponent = self._extent * np.exp(variables[0]), 1.0
        rise = Variogram(model, 1.0, reach, 0.0, exponent)(np.array([self._spacing]))[0]
        return Variogram(model, 1 / rise, reach * ratio**0.5, np.exp(variables[1]), exponent, ratio, angle)

    def _cost(self, variables: Array, model: str) -> float:
        prior = (((variables[0] - _LOG_RANGE) / _LOG_RANGE_SD) ** 2 + np.sum((variables[2:] / _LOG_RATIO_SD) ** 2)) / 2
        variogram = self._variogram(variables, model)
        return sum(field._profile(variogram)[0] for field in self._fields) + prior

    def _profile(self, variogram: Variogram) -> tuple[float, float]:
        """Minus the log-likelihood at the best multiple of this variogram, and that multiple."""
        errors, variance = self._whitened(variogram)
        slopes, _, rank, singular = np.linalg.lstsq(errors[:, 1:], errors[:, 0])
        freedom = max(len(errors) - int(rank), 1)
        scale = max(np.sum((errors[:, 0] - errors[:, 1:] @ slopes) ** 2) / freedom, self._least_variance)
        return 0.5 * (freedom * np.log(scale) + np.log(variance).sum()) + np.log(singular[:rank]).sum(), scale

    def _whitened(self, variogram: Variogram) -> tuple[Array, Array]:
        """Every column's kriging errors in standard deviations, and the kriging variance."""
        points = variogram.isotropic(self._points)
        weights, variance = kriging_weights(points, points[self._targets], self._neighbours, variogram, exact=False)
        errors = self._at_targets - (weights[:, None, :] @ self._at_neighbours)[:, 0]
        return errors / np.sqrt(variance)[:, None], variance


def sample_of_times(series: Array) -> Array:
    """A few columns, evenly spread, of those that vary in a series (stations x times, NaN where missing)."""
    times = np.flatnonzero(varies(series))
    return series[:, times[np.unique(np.linspace(0, len(times) - 1, _POOLED_TIMES).round().astype(int))]]


def pooled_likelihood(points: Array, series: Array, drift: Array) -> Likelihood:
    """Of a sample of a series' times."""
    fields = []
    for values in sample_of_times(series).T:
        known = ~np.isnan(values)
        fields.append((points[known], values[known], drift[known]))
    return Likelihood(*fields[0], others=[Likelihood(*field) for field in fields[1:]])


def _predecessors(points: Array) -> tuple[Indices, Indices]:
    """A sample of the stations, and the nearest of those before each in an order that ignores the rows' order."""
    random = np.random.default_rng(0)
    order = np.lexsort(points.T)[random.permutation(len(points))]
    ranks = np.arange(1, len(points))
    if len(ranks) > _SAMPLE:  # the first are far apart, and alone tell of long distances
        ranks = np.append(ranks[:200], random.choice(ranks[200:], _SAMPLE - 200, replace=False))
    ordered = np.ascontiguousarray(((points[order] - points.mean(axis=0)) / extent(points)).round(9).T)
    neighbours = np.full((len(ranks), min(_PREDECESSORS, len(points) - 1)), NO_NEIGHBOUR)
    for row, rank in zip(neighbours, ranks, strict=True):
        squares = sum((axis[:rank] - axis[rank]) ** 2 for axis in ordered)
        count = min(len(row), int(rank))
        row[:count] = order[np.argpartition(squares, count - 1)[:count]]
    return order[ranks], neighbours
