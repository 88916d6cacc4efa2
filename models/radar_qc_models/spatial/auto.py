"""The default method: a blend of kriging models, weighted and calibrated by leave-one-out."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import stdtrit

from radar_qc_models.spatial.base import Array, Estimator, Indices, Places, Prediction, Standardiser, extent
from radar_qc_models.spatial.kriging import Drift, Kriging
from radar_qc_models.spatial.neighbours import Neighbours

_EVEN_PULL = 50  # towards equal weights, worth this many stations: leave-one-out errors are too noisy to pick a winner
_FEWEST_TO_BLEND = 15
_NEARBY, _NETWORK_PULL = 20, 3  # the local error level weighs 20 stations, and 3 that stand for the network


@dataclass
class Member:
    name: str
    kriging: Kriging
    view: Callable[[Places], Places] = lambda places: places
    weight: float = 1.0


class Auto(Estimator):
    """Blends kriging models of different kinds, and sizes its intervals by the errors that it made nearby.

    A field whose lowest value is 0 at several stations, such as rain, is never estimated below 0.
    """

    def describe(self) -> str:
        if not self.members:
            return f"the constant {self.values[0]:g}: every station has that value"
        lines = [f"  {m.weight:4.0%} {m.name}: {m.kriging.fitted_variogram}" for m in self.members]
        if self.explained < 0.05:
            lines.append("  no spatial pattern was found: away from the stations, estimates are close to the mean")
        return "\n".join([f"a blend of kriging{' with drift' if self.places.covariates.size else ''}", *lines])

    def _fit(self) -> None:
        self.members: list[Member] = []
        if not np.ptp(self.values):
            return
        self._floor = 0.0 if self.values.min() == 0 and np.sum(self.values == 0) > 1 else -np.inf
        members = self._candidates()
        left_out = np.column_stack(
            [m.kriging.fit(m.view(self.places), self.values).leave_one_out().estimate for m in members]
        )
        weights = _blend(left_out - self.values[:, None])
        for member, weight in zip(members, weights, strict=True):
            member.weight = weight
        self.members = sorted((m for m in members if m.weight > 0), key=lambda m: -m.weight)
        errors = np.maximum(left_out @ weights, self._floor) - self.values
        self.explained = 1 - np.mean(errors**2) / self.values.var()
        self._calibrate(errors, members[0].kriging)

    def _candidates(self) -> list[Member]:
        members = [Member("isotropic", Kriging())]
        if len(self.places) >= _FEWEST_TO_BLEND:
            members += [
                Member("anisotropic", Kriging(anisotropic=True)),
                Member("with a linear trend", Kriging(), lambda places: Places(places.points, places.features)),
                Member("smooth", Kriging("matern")),
            ]
            if Drift(self.places.covariates).count and self.places.axes == 2:
                members[-1] = Member("smooth, covariates as a third axis", Kriging("matern"), self._lift())
        return members

    def _lift(self) -> Callable[[Places], Places]:
        """A view in which stations are nearer if their covariates are alike, so that the slope may vary."""
        drift = Drift(self.places.covariates)
        columns = drift(self.places.covariates)
        direction = np.linalg.lstsq(columns, Standardiser(self.values)(self.values))[0]
        direction *= extent(self.places.points) / 8 / ((columns @ direction).std() or 1.0)

        def view(places: Places) -> Places:
            height = np.einsum("ij,j->i", drift(places.covariates), direction)
            return Places(np.column_stack([places.points[:, :2], height]), places.covariates)

        return view

    def _calibrate(self, errors: Array, plain: Kriging) -> None:
        """Kriging gives the variance's shape, nearby errors its level, and all errors the interval's width."""
        count = len(errors)
        self._shape = Kriging(plain.fitted_variogram, neighbours=16).fit(self.places, self.values)
        self._search = Neighbours(self.places.points)
        variance = np.maximum(self._shape.leave_one_out().sd ** 2, 1e-24 * self.values.var())
        self._surprise = errors**2 / variance + 1e-24
        ratios = np.sqrt(self._surprise / self._level(*self._search.others(_NEARBY)))
        if count < _FEWEST_TO_BLEND:
            self._width = float(stdtrit(count - 1, 0.95))
        else:
            self._width = float(np.quantile(ratios, 0.9 * (count + 1) / count))

    def _level(self, distances: Array, near: Indices) -> Array:
        """The farthest neighbour has no weight, so that the level has no seams where the neighbours change."""
        weights = 1 - (distances / (distances[:, -1:] + 1e-300)) ** 2
        total = np.einsum("ij,ij->i", weights, self._surprise[near]) + _NETWORK_PULL * self._surprise.mean()
        return total / (weights.sum(axis=1) + _NETWORK_PULL)

    def _predict(self, places: Places) -> Prediction:
        if not self.members:
            return Prediction.of(np.full(len(places), self.values[0]), 0.0)
        estimate = np.sum([m.weight * m.kriging.estimate(m.view(places)) for m in self.members], axis=0)
        variance = self._shape.predict(places).sd ** 2 * self._level(*self._search.nearest(places.points, _NEARBY))
        return Prediction.of(np.maximum(estimate, self._floor), variance, self._width).at_least(self._floor)


def _blend(errors: Array) -> Array:
    """Weights of 0 or more that sum to 1 and make the blend's error small."""
    count = errors.shape[1]
    spread = np.sqrt(np.mean(errors**2, axis=0))
    scaled = errors / (max(spread.min(), 1e-6 * spread.max()) or 1.0)
    system = np.vstack([scaled, np.sqrt(_EVEN_PULL) * np.eye(count), np.ones(count)])
    weights = nnls(system, np.append(np.zeros(len(system) - 1), 1))[0]  # right up to a factor
    weights[weights < 0.02 * weights.sum()] = 0
    return weights / weights.sum()
