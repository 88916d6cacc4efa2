"""The default method: a blend of kriging models, weighted and calibrated by leave-one-out."""

import numpy as np

from radar_qc_models.spatial.base import Array, Estimator, Places, Prediction
from radar_qc_models.spatial.blend import ErrorLevel, blend_weights, members_for
from radar_qc_models.spatial.kriging import Kriging
from radar_qc_models.spatial.rain import Ranks, WetArea, looks_like_rain, partly_dry, wetness

_LEAST_PATTERN = 0.05  # share of the variance explained


class Auto(Estimator):
    """Blends kriging models of different kinds, and sizes its intervals by the errors that it made nearby.

    `rain` is never estimated below 0, and is 0 where it is probably dry. By default a field is rain if its values pile
    up at 0.
    """

    gives_uncertainty = True

    def __init__(self, rain: bool | None = None) -> None:
        self.rain = rain

    def describe(self) -> str:
        if not self._blend:
            return f"the constant {self.values[0]:g}: every station has that value"
        lines = [f"  {weight:4.0%} {member.name}: {fit.fitted_variogram}" for weight, member, fit in self._blend]
        if self._wet:
            lines.append(f"  wet or dry: {self._wet.fitted_variogram}")
        if self.explained < _LEAST_PATTERN:
            lines.append("  no spatial pattern was found: away from the stations, estimates are close to the mean")
        return "\n".join([f"a blend of kriging{' with drift' if self.places.covariates.size else ''}", *lines])

    def _fit(self) -> None:
        self._blend = []
        if not np.ptp(self.values):
            return
        rain = looks_like_rain(self.values) if self.rain is None else self.rain and self.values.min() >= 0
        self._floor = 0.0 if rain else -np.inf
        members = members_for(self.places, self.values)
        fits = [Kriging(m.model, anisotropic=m.anisotropic).fit(m.view(self.places), self.values) for m in members]
        left_out = np.column_stack([fit.leave_one_out().estimate for fit in fits])
        weights = blend_weights(left_out - self.values[:, None])
        self._blend = [(weights[i], members[i], fits[i]) for i in np.argsort(-weights, kind="stable") if weights[i]]
        errors = np.maximum(left_out @ weights, self._floor) - self.values
        self.explained = 1 - np.mean(errors**2) / self.values.var()
        self._calibrate(errors, fits[0])
        self._wet = None
        if rain and partly_dry(self.values):
            self._ranks = Ranks(self.places)
            self._wet = Kriging(anisotropic=True).fit(self._ranks(self.places), wetness(self.values))
            amount = Prediction.of(self.values + errors, self._level.left_out_variance[:, 0])
            self._wet_area = WetArea(self.values, amount, self._wet.leave_one_out().estimate)

    def _calibrate(self, errors: Array, plain: Kriging) -> None:
        self._shape = Kriging(plain.fitted_variogram, neighbours=16).fit(self.places, self.values)
        variance = np.maximum(self._shape.leave_one_out().sd ** 2, 1e-24 * self.values.var())
        self._level = ErrorLevel(self.places.points, errors[:, None], variance[:, None])

    def _predict(self, places: Places) -> Prediction:
        if not self._blend:
            return Prediction.of(np.full(len(places), self.values[0]), 0.0)
        estimate = np.sum([weight * fit.estimate(member.view(places)) for weight, member, fit in self._blend], axis=0)
        variance = self._shape.predict(places).sd ** 2 * self._level.at(places.points)[:, 0]
        amount = Prediction.of(np.maximum(estimate, self._floor), variance, self._level.width).at_least(self._floor)
        return self._wet_area(amount, self._wet.estimate(self._ranks(places))) if self._wet else amount
