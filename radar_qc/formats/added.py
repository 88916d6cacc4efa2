"""The fields that cleaning adds to a sweep: their names, their meanings, and reading them back."""

from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radar_qc.cleaned import NO_PROBABILITY, CleanedSweep, Quality, Reason
from radar_qc.formats.quantities import BLOCKAGE, PART, added_names
from radar_qc.volume import Floats, Sweep

_FULL = 100  # percent


class Coding(Enum):
    DBZ = "dBZ"  # floats, with NaN for no value
    PERCENT = "percent"  # bytes, with NO_PROBABILITY for no value
    CODE = "code"  # bytes, with a value in every bin


class AddedField(NamedTuple):
    coding: Coding
    blank: float  # for the bins outside the sweep's reflectivity
    meaning: str


_FIELDS = {
    "ZE": AddedField(Coding.DBZ, np.nan, "reflectivity of precipitation alone"),
    "QP": AddedField(Coding.PERCENT, NO_PROBABILITY, "probability of precipitation"),
    "QR": AddedField(Coding.CODE, Reason.NO_ECHO, "why the bin was kept (1 to 9) or removed (10 and up)"),
    "QIND": AddedField(Coding.PERCENT, 0, "quality index"),
    "ZC": AddedField(Coding.DBZ, np.nan, "reflectivity of precipitation, corrected for blockage and attenuation"),
}


def about(name: str) -> AddedField:
    return _FIELDS.get(name) or AddedField(Coding.PERCENT, 0, f"quality index: {name.removeprefix(PART).lower()}")


def arrays(result: CleanedSweep) -> dict[str, NDArray]:
    """Every array of a result, by the name of its field."""
    found: dict[str, NDArray] = {"ZE": result.reflectivity, "QP": result.probability, "QR": result.reason}
    if quality := result.quality:
        found |= {"QIND": quality.index, "ZC": quality.corrected}
        found |= {PART + name.upper(): part for name, part in quality.parts.items()}
    return found


def main_arrays(results: list[CleanedSweep | None]) -> list[dict[str, NDArray]]:
    """The arrays of each sweep, less the factors of the index. Blockage stays if there is any, as rainfall needs it."""
    named = [arrays(result) if result else {} for result in results]
    is_blocked = any(_is_below_full(each[BLOCKAGE]) for each in named if BLOCKAGE in each)
    wanted = {*_FIELDS, BLOCKAGE} if is_blocked else set(_FIELDS)
    return [{name: array for name, array in each.items() if name in wanted} for each in named]


def stored_result(sweep: Sweep) -> CleanedSweep | None:
    """The result that a sweep carries in its fields, if it has been cleaned."""
    values = {name: sweep.fields[name].decode() for name in added_names(sweep.fields)}
    if not values:
        return None
    reason = np.nan_to_num(values["QR"]).astype(np.uint8)
    probability = _percent(values["QP"], NO_PROBABILITY)
    probability[is_unclassified(reason)] = NO_PROBABILITY
    quality = None
    if "QIND" in values:
        parts = {name.removeprefix(PART).lower(): _percent(values[name], 0) for name in values if name.startswith(PART)}
        quality = Quality(_percent(values["QIND"], 0), parts, values["ZC"])
    return CleanedSweep(sweep.fields["ZE"].gates, values["ZE"], probability, reason, quality)


def is_unclassified(reason: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return (reason == Reason.NO_ECHO.value) | (reason == Reason.UNJUDGED.value)


def _percent(share: Floats, blank: int) -> NDArray[np.uint8]:
    return np.where(np.isnan(share), np.float32(blank), np.rint(share * _FULL)).astype(np.uint8)


def _is_below_full(part: NDArray[np.uint8]) -> bool:
    return bool((part if any(part.strides) else part[:1, :1]).min(initial=_FULL) < _FULL)
