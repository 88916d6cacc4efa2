"""Kriging of all times of a series with one variogram. Series are stations x times, with NaN for a missing value."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.sparse import csr_array

from radar_qc_models.spatial.base import Array, Indices, Mask, Places
from radar_qc_models.spatial.blend import Member
from radar_qc_models.spatial.kriging import DEFAULT_NEIGHBOURS, MOST_FOR_ONE_SYSTEM, Drift, KrigingMatrix
from radar_qc_models.spatial.likelihood import pooled_likelihood
from radar_qc_models.spatial.local import NO_NEIGHBOUR, kriging_weights
from radar_qc_models.spatial.neighbours import Neighbours, nearest_among, sparse_weights

_FILLING_NEIGHBOURS = 20


def shared_kriging(member: Member, places: Places, series: Array) -> "SharedKriging":
    return (OneMatrix if len(places) <= MOST_FOR_ONE_SYSTEM else NearestStations)(member, places, series)


class SharedKriging(ABC):
    errors: Array  # each value less its leave-one-out estimate
    error_variance: Array

    def __init__(self, member: Member, places: Places, series: Array) -> None:
        self._member, places = member, member.view(places)
        self._drift = Drift(places.covariates)
        drift = self._drift(places.covariates)
        likelihood = pooled_likelihood(places.points, series, drift)
        self.variogram = likelihood.best(member.model, anisotropic=member.anisotropic)
        self._solve(places.points, drift, series)

    def __str__(self) -> str:
        return f"{self._member.name}: {self.variogram}"

    @abstractmethod
    def estimate(self, places: Places, times: Indices) -> Array: ...

    @abstractmethod
    def variance(self, places: Places, times: Indices) -> Array: ...

    @abstractmethod
    def _solve(self, points: Array, drift: Array, series: Array) -> None: ...

    def _inputs(self, places: Places) -> tuple[Array, Array]:
        places = self._member.view(places)
        return self.variogram.isotropic(places.points), self._drift(places.covariates)


class OneMatrix(SharedKriging):
    """Every time from one inverse, A. Without the stations M it is A - A[:, M] inv(A[M, M]) A[M, :]."""

    def _solve(self, points: Array, drift: Array, series: Array) -> None:
        self._matrix = KrigingMatrix(points, drift, self.variogram)
        self._middles = np.nanmedian(series, axis=0)
        self._missing = [np.flatnonzero(column) for column in np.isnan(series).T]
        inverse, count = self._matrix.inverse, len(series)
        self._duals = inverse[:, :count] @ np.nan_to_num(series - self._middles)
        diagonals = np.repeat(np.diag(inverse)[:count, None], series.shape[1], axis=1)
        self._roots = []  # R R' = -inv(A[M, M])
        for time, missing in enumerate(self._missing):
            sizes, directions = np.linalg.eigh(-inverse[np.ix_(missing, missing)])
            useful = sizes > 1e-9  # not so where the missing stations alone fixed a slope
            root = directions[:, useful] / np.sqrt(sizes[useful])
            lost = inverse[:, missing] @ root
            self._duals[:, time] += lost @ (self._duals[missing, time] @ root)
            diagonals[:, time] += np.einsum("ij,ij->i", lost[:count], lost[:count])
            self._roots.append(root.astype(np.float32))
        errors, self.error_variance = self._matrix.left_out(self._duals, diagonals)
        self.errors = np.where(np.isnan(series), np.nan, errors)

    def estimate(self, places: Places, times: Indices) -> Array:
        return self._middles[times] + self._matrix.sides(*self._inputs(places)) @ self._duals[:, times]

    def variance(self, places: Places, times: Indices) -> Array:
        sides = self._matrix.sides(*self._inputs(places))
        weights = self._matrix.inverse @ sides.T
        variance = np.tile(np.einsum("ji,ij->i", weights, sides), (len(times), 1))
        coarse = weights.astype(np.float32)
        for row, time in zip(variance, times, strict=True):
            lost = self._roots[time].T @ coarse[self._missing[time]]
            row += np.einsum("ji,ji->i", lost, lost)
        return self._matrix.unit * variance.T


class NearestStations(SharedKriging):
    """For a large network. Missing values are kriged first, so that a place has the same weights at every time."""

    def _solve(self, points: Array, drift: Array, series: Array) -> None:
        points = self.variogram.isotropic(points)
        self._search = Neighbours(points)
        self._near = self._search.others(_FILLING_NEIGHBOURS)[1]
        self._complete = kriging_weights(points, points, self._near, self.variogram, exact=False)
        self._slopes = np.empty((drift.shape[1], series.shape[1]))
        self._residuals, self.errors, self.error_variance = np.empty((3, *series.shape))
        for time, values in enumerate(series.T):
            known = ~np.isnan(values)
            weights, near, variance = self._from_others(known)
            columns = np.column_stack([np.nan_to_num(values), drift])
            departures = columns - sparse_weights(weights, near, len(values)) @ columns
            scaled = departures[known] / np.sqrt(variance[known, None])
            self._slopes[:, time] = slopes = np.linalg.lstsq(scaled[:, 1:], scaled[:, 0])[0]
            errors = departures[:, 0] - departures[:, 1:] @ slopes
            self._residuals[:, time] = columns[:, 0] - drift @ slopes - np.where(known, 0, errors)
            self.errors[:, time], self.error_variance[:, time] = np.where(known, errors, np.nan), variance
        self._filling_sd = np.isnan(series) * np.sqrt(self.error_variance)

    def _from_others(self, known: Mask) -> tuple[Array, Indices, Array]:
        """Each station's weights on its neighbours that have a value, those neighbours, and the kriging variance."""
        points, near, present = self._search.points, self._near.copy(), known[self._near]
        lonely = np.flatnonzero(present.mean(axis=1) < 0.5)
        if lonely.size:
            near[lonely] = nearest_among(points, known, lonely, near.shape[1])
        weights, variance = (part.copy() for part in self._complete)
        rows = np.flatnonzero(~present.all(axis=1))
        own = np.where(known[near[rows]], near[rows], NO_NEIGHBOUR)
        weights[rows], variance[rows] = kriging_weights(points, points[rows], own, self.variogram, exact=False)
        return weights, near, variance

    def estimate(self, places: Places, times: Indices) -> Array:
        targets, drift = self._inputs(places)
        return self._weights(targets)[0] @ self._residuals[:, times] + drift @ self._slopes[:, times]

    def variance(self, places: Places, times: Indices) -> Array:
        """The errors of neighbouring filled values are taken to be alike."""
        weights, variance = self._weights(self._inputs(places)[0])
        return variance[:, None] + (weights @ self._filling_sd[:, times]) ** 2

    def _weights(self, targets: Array) -> tuple[csr_array, Array]:
        near = self._search.nearest(targets, DEFAULT_NEIGHBOURS)[1]
        weights, variance = kriging_weights(self._search.points, targets, near, self.variogram, exact=True)
        return sparse_weights(weights, near, len(self._near)), variance
