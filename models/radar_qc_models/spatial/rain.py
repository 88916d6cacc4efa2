"""Fields such as rain, which are never negative and often exactly 0."""

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from radar_qc_models.spatial.base import Array, Mask, Places, Prediction

_FEWEST_ZEROS, _ZEROS_OVER_COMMONEST = 4, 3
_LEAST_DRY_SHARE = 0.1
_SURELY_DRY, _SURELY_WET = 0.3, 0.7  # probabilities of rain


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
        self._ranks = [rankdata(column) for column in self._sorted]

    def __call__(self, places: Places) -> Places:
        ranked = np.empty_like(places.covariates)
        for i, (known, ranks) in enumerate(zip(self._sorted, self._ranks, strict=True)):
            ranked[:, i] = np.interp(places.covariates[:, i], known, ranks)
        return replace(places, covariates=ranked)


def only_where_wet(amount: Prediction, probability: Array, stations: Array) -> Prediction:
    """The amount, faded to 0 as rain becomes unlikely. An amount as large as the wet `stations`' mean always stays."""
    usual = np.nansum(stations, axis=0) / np.maximum(np.sum(stations > 0, axis=0), 1)
    likely = (probability - _SURELY_DRY) / (_SURELY_WET - _SURELY_DRY)
    large = 2 * amount.estimate / np.maximum(usual, 1e-300) - 1
    estimate = amount.estimate * np.clip(np.maximum(likely, large), 0, 1)
    return replace(amount, estimate=estimate, lower=np.minimum(amount.lower, estimate))
