"""Fields such as rain, which are never negative and often exactly 0."""

from dataclasses import replace
from types import EllipsisType

import numpy as np

from radar_qc_models.spatial.base import Array, Indices, Mask, Places, Prediction

_FEWEST_ZEROS, _ZEROS_OVER_COMMONEST = 4, 3
_LEAST_DRY_SHARE = 0.1
_SURELY_DRY, _FADE = 0.3, 0.4  # the probability of rain under which there is none, and its rise to the full amount
_LOWERING, _LOWERINGS = 0.025, 44  # of that probability, which kriging can take below 0
_MOST_MOVED = 0.1  # of the total


def looks_like_rain(values: Array) -> bool:
    """Whether values pile up at 0 and go no lower. Whole degrees whose lowest happens to be 0 do not.

    >>> looks_like_rain(np.array([0, 0, 0, 0, 0.3, 2.1])), looks_like_rain(np.array([0, 0, 0, 0, 1, 1, 2, 2, 2]))
    (True, False)
    """
    zeros, commonest = np.sum(values == 0), np.unique(values[values > 0], return_counts=True)[1].max(initial=0)
    piled = zeros >= max(_FEWEST_ZEROS, _ZEROS_OVER_COMMONEST * commonest) or zeros > np.sum(values > 0)
    return bool(piled and not (values < 0).any())


def partly_dry(values: Array) -> Mask:
    """Whether a field, or each column of a series, has rain and enough dry stations to show where it ends."""
    return (values > 0).any(axis=0) & (np.sum(values == 0, axis=0) >= _LEAST_DRY_SHARE * np.sum(values >= 0, axis=0))


def wetness(values: Array) -> Array:
    """1 where wet, 0 where dry, NaN where missing. Kriging it gives the probability of rain."""
    return np.sign(values)


class Ranks:
    """A view with each covariate as its rank: a little radar echo says nearly as much of wetness as a lot."""

    def __init__(self, stations: Places) -> None:
        self._sorted = np.sort(stations.covariates, axis=0).T
        self._ranks = [(np.searchsorted(one, one) + np.searchsorted(one, one, "right") + 1) / 2 for one in self._sorted]

    def __call__(self, places: Places) -> Places:
        ranked = np.empty_like(places.covariates)
        for i, (known, ranks) in enumerate(zip(self._sorted, self._ranks, strict=True)):
            ranked[:, i] = np.interp(places.covariates[:, i], known, ranks)
        return replace(places, covariates=ranked)


class WetArea:
    """Moves rain from where it is probably dry to where it is probably wet, so that the total stays the same.

    It is fitted to the stations' leave-one-out estimates, of one field or of each column of a series. Among scattered
    showers, most of the rain falls where it is unlikely. The dry area then shrinks until it holds little of the total.
    """

    def __init__(self, stations: Array, left_out: Prediction, probability: Array) -> None:
        self._usual = np.nansum(stations, axis=0) / np.maximum(np.sum(stations > 0, axis=0), 1) + 1e-300
        total = np.nansum(left_out.estimate, axis=0)
        self._surely_dry = np.full(total.shape, _SURELY_DRY)
        for _ in range(_LOWERINGS):
            moved = total - np.nansum(self._faded(left_out.estimate, probability), axis=0)
            if not (too_much := moved > _MOST_MOVED * total).any():
                break
            self._surely_dry -= _LOWERING * too_much
        faded = self._faded(left_out.estimate, probability)
        room = np.nansum(np.minimum(faded, left_out.sd), axis=0)
        self._gain = (total - np.nansum(faded, axis=0)) / np.where(room > 0, room, np.inf)

    def __call__(self, amount: Prediction, probability: Array, times: Indices | EllipsisType = ...) -> Prediction:
        """The rain goes where the amount is uncertain, so a station keeps its own value."""
        faded = self._faded(amount.estimate, probability, times)
        estimate = faded + self._gain[times] * np.minimum(faded, amount.sd)
        return Prediction(estimate, amount.sd, np.minimum(amount.lower, estimate), np.maximum(amount.upper, estimate))

    def _faded(self, amount: Array, probability: Array, times: Indices | EllipsisType = ...) -> Array:
        """To 0 as rain becomes unlikely. An amount as large as the wet stations' mean always stays."""
        likely = (probability - self._surely_dry[times]) / _FADE
        return amount * np.clip(np.maximum(likely, 2 * amount / self._usual[times] - 1), 0, 1)
