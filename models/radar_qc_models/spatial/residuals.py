"""What each station's neighbours expect of it, by leave-one-out kriging that false values cannot sway."""

from dataclasses import dataclass

import numpy as np

from radar_qc_models.spatial.base import NORMAL_90, Array, Indices, Mask, Places, varies
from radar_qc_models.spatial.kriging import Drift
from radar_qc_models.spatial.likelihood import pooled_likelihood, sample_of_times
from radar_qc_models.spatial.local import kriging_weights
from radar_qc_models.spatial.neighbours import Neighbours, nearest_among
from radar_qc_models.spatial.variogram import Variogram

SUSPECT_Z = 4.0  # from here, a station is not used to check the others
_NEIGHBOURS = 16
_NETWORK_PULL = 8  # the network's error level counts as this many neighbours
_MOST_ROUNDS = 8
_SLOPE_DOUBT = 0.1  # the drift is not quite linear, which matters on a summit
_MEDIAN_OF = 7  # neighbours, for a first look that needs no variogram
_FAR_FROM_MEDIAN = 6  # standard deviations


@dataclass(frozen=True)
class Scale:
    """asinh(value / knee): linear well under the knee and logarithmic above it, yet defined for every value."""

    knee: float

    def __call__(self, values: Array) -> Array:
        return np.arcsinh(values / self.knee) if np.isfinite(self.knee) else values

    def undo(self, scaled: Array) -> Array:
        return self.knee * np.sinh(scaled.clip(-300, 300)) if np.isfinite(self.knee) else scaled


@dataclass(frozen=True, eq=False)
class Residuals:
    values: Array
    scale: Scale
    middle: Array  # the neighbours' estimate, on that scale
    spread: Array  # its standard deviation there
    near: Indices  # each station's nearest others, suspect or not

    @property
    def expected(self) -> Array:
        return self.scale.undo(self.middle)

    @property
    def z(self) -> Array:
        return self.z_of(self.values)

    def z_of(self, values: Array) -> Array:
        """How many standard deviations these values would be from the expected ones."""
        return (self.scale(values) - self.middle) / self.spread


class RobustKriging:
    """Takes a scale and a variogram from a series (stations x times), then checks any one time. Some time must vary."""

    def __init__(self, places: Places, series: Array) -> None:
        self._places = places
        sample = sample_of_times(series)
        near = Neighbours(places.points).others(_MEDIAN_OF)[1]
        self._scale = _best_scale(sample, near)
        scaled = self._scale(sample)
        offsets = _from_median(scaled, near)
        scaled = np.where(np.abs(offsets) > _FAR_FROM_MEDIAN * _deviation(offsets), np.nan, scaled)
        self._drift = Drift(places.covariates)(places.covariates)
        self._variogram = Variogram("power", 1, 1)
        if varies(scaled).any():
            self._variogram = pooled_likelihood(places.points, scaled, self._drift).best("exponential")

    def residuals(self, rows: Indices, values: Array) -> Residuals:
        """Of these stations. The worst in each neighbourhood is set aside, and the rest are checked without it."""
        points, columns = self._places.points[rows], np.column_stack([self._scale(values), self._drift[rows]])
        around = Neighbours(points).others(min(_NEIGHBOURS, 2 * len(rows) // 3 - 1))[1]
        resolution = np.min(np.diff(np.unique(columns[:, 0])), initial=np.ptp(columns[:, 0]) or 1.0)
        offsets = columns[:, 0] - np.median(columns[around[:, :_MEDIAN_OF], 0], axis=1)
        trusted = np.abs(offsets) <= _FAR_FROM_MEDIAN * _deviation(offsets)
        near = around.copy()
        weights, variance = np.empty(near.shape), np.empty(len(rows))
        stale = np.ones(len(rows), bool)
        for _ in range(_MOST_ROUNDS):
            if (changed := np.flatnonzero(~trusted[near].all(axis=1))).size:
                near[changed] = nearest_among(points, trusted, changed, near.shape[1])
            weights[stale], variance[stale] = kriging_weights(
                points, points[stale], near[stale], self._variogram, exact=False
            )
            departures = columns - np.einsum("ij,ijk->ik", weights, columns[near])
            errors, sd = _without_drift(departures, variance, trusted)
            spread = np.hypot(sd * _level(errors / sd, near, trusted), _SLOPE_DOUBT * (departures[:, 0] - errors))
            spread = np.maximum(spread, resolution / 2)
            size = np.abs(errors) / spread * trusted
            worst = (size > SUSPECT_Z) & (size >= size[around].max(axis=1))
            if not worst.any() or np.sum(trusted & ~worst) <= near.shape[1]:
                break
            trusted &= ~worst
            stale = worst[near].any(axis=1)
        return Residuals(values, self._scale, columns[:, 0] - errors, spread, around)


def _without_drift(errors: Array, variance: Array, trusted: Mask) -> tuple[Array, Array]:
    """The first column's kriging errors, less what those of the covariates explain, and their relative size."""
    own, drift = errors[:, 0], errors[:, 1:]
    if not drift.size:
        return own, np.sqrt(variance)
    weights = trusted / variance
    for _ in range(4):  # Cauchy weights
        covariance = np.linalg.pinv((drift.T * weights) @ drift)
        rest = own - drift @ (covariance @ (drift.T * weights) @ own)
        scaled = rest / np.sqrt(variance)
        weights = trusted / variance / (1 + (scaled / (3 * _deviation(scaled))) ** 2)
    return rest, np.sqrt(variance + np.einsum("ij,jk,ik->i", drift, covariance, drift))


def _level(scaled: Array, near: Indices, trusted: Mask) -> Array:
    """The size of the errors around each station, pulled towards the network's."""
    usual = _deviation(scaled[trusted])
    squares = np.minimum(scaled**2, (SUSPECT_Z * usual) ** 2)
    return np.sqrt(
        (squares[near].sum(axis=1) + _NETWORK_PULL * squares[trusted].mean()) / (near.shape[1] + _NETWORK_PULL)
    )


def _deviation(errors: Array) -> float:
    """A standard deviation that ignores the largest tenth, and always the very largest."""
    sizes = np.abs(errors[np.isfinite(errors)])
    return float(np.quantile(sizes, 0.9, method="lower") / NORMAL_90 if sizes.size else 0) or 1e-100


def _from_median(series: Array, near: Indices) -> Array:
    return series - np.ma.median(np.ma.masked_invalid(series[near]), axis=1).filled(np.nan)


def _best_scale(series: Array, near: Indices) -> Scale:
    """Logarithmic for a positive quantity whose errors grow with it, by the likelihood of the differences."""
    values = series[np.isfinite(series)]
    middle = np.median(values[values > 0]) if np.mean(values >= 0) > 0.95 and (values > 0).any() else np.inf

    def cost(scale: Scale) -> float:
        offsets = _from_median(scale(series), near)
        known = np.isfinite(offsets)
        usual = _deviation(offsets)
        stretch = np.log(np.hypot(series[known], scale.knee)) if np.isfinite(scale.knee) else 0
        return np.sum(np.log(usual) + stretch + 2.5 * np.log1p((offsets[known] / usual) ** 2 / 4))  # Student's t

    return min([Scale(np.inf), Scale(middle), Scale(middle / 5)], key=cost)
