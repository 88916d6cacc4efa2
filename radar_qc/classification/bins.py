"""From the verdict to the cleaned value and the reason of each bin."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radar_qc.classification.filling import STANDS_OUT_DB
from radar_qc.classification.networks import probability
from radar_qc.cleaned import FIRST_REMOVED, NO_PROBABILITY, CleanedSweep, Reason
from radar_qc.features.gates import Bins
from radar_qc.features.grid import Indices
from radar_qc.features.layer import Layer
from radar_qc.volume import Floats, Moment, Sweep
from radar_qc_models.jit import kernel

CUT_DB = 2.95  # a filter that takes more has cut the bin; less is a correction, and is kept
SURE_PERCENT = 85  # the QP from which a bin that the producer cut may be put back, if it is like the rain around it
ALONE_PERCENT, ALONE_DBZ = 95, (8.0, 25.0)  # the QP and the dBZ, where there is no uncut rain to compare it with
NEAR_NOISE_DB = 6.0  # echo no farther above the noise stays removed if the producer removed it
WEAKEST_RESTORED_DBZ = 0.0
PAPER_LIMITS_DBZ = 0.0, 60.0

Codes = NDArray[np.uint8]
_NONE = np.empty((0, 0), np.float32)


@dataclass(frozen=True, eq=False)
class Verdict:
    """On each of a layer's cells with echo, and on the bins that do not simply take their cell's."""

    percent: Codes  # QP
    if_kept: Codes  # the reason of a bin that is kept
    if_removed: Codes
    level: Floats  # dBZ of the rain that the cell's clutter would hide; infinite where there is none
    bins: Bins
    bin_percent: Codes


def to_percent(log_odds: Floats) -> Codes:
    """Rounded down, so that QP reaches the threshold just where the echo is kept."""
    return (probability(log_odds) * 100 + 1e-3).astype(np.uint8)


def cleaned_bins(layer: Layer, verdict: Verdict, filtered: Floats | None, least_percent: int) -> CleanedSweep:
    shape = layer.values.shape
    cleaned = np.empty(shape, np.float32)
    percent, reason = np.full(shape, NO_PROBABILITY, np.uint8), np.empty(shape, np.uint8)
    percent[verdict.bins.ray, verdict.bins.gate] = verdict.bin_percent
    planes = (
        layer.plane(verdict.percent),
        layer.plane(verdict.if_kept, Reason.PRECIPITATION),
        layer.plane(verdict.if_removed, Reason.NOISE),
        layer.plane(verdict.level, np.inf),
    )
    inputs = layer.values, _NONE if filtered is None else filtered, layer.floor
    _clean(*inputs, layer.grid.ray_cell, layer.cell_of_gate, *planes, least_percent, cleaned, percent, reason)
    return CleanedSweep(layer.field.gates, cleaned, percent, reason)


def within_paper_limits(sweep: CleanedSweep, values: Floats) -> CleanedSweep:
    outside = (values < PAPER_LIMITS_DBZ[0]) | (values >= PAPER_LIMITS_DBZ[1])
    sweep.reflectivity[outside], sweep.probability[outside], sweep.reason[outside] = np.nan, 0, Reason.OUT_OF_LIMITS
    return sweep


def unjudged_bins(sweep: Sweep) -> CleanedSweep | None:
    if (field := sweep.field(Moment.REFLECTIVITY)) is None:
        return None
    values = field.decode()
    reason = ~np.isnan(values) * np.uint8(Reason.UNJUDGED)
    return CleanedSweep(field.gates, values, np.full(values.shape, NO_PROBABILITY, np.uint8), reason)


def count_reasons(sweeps: list[CleanedSweep | None]) -> dict[str, int]:
    """Bins with echo, by the lower-case name of their reason."""
    counts = np.zeros((4, 256), np.int64)
    for sweep in filter(None, sweeps):
        _count(sweep.reason.ravel(), counts)
    return {reason.name.lower(): total for reason in Reason if reason and (total := int(counts[:, reason].sum()))}


@kernel
def _count(codes: Codes, counts: NDArray[np.int64]) -> None:
    for i in range(len(codes)):
        if codes[i]:
            counts[i % 4, codes[i]] += 1  # four tables, so that a run of one code does not wait on itself


@kernel
def _clean(
    values: Floats,
    filtered: Floats,
    floor: Floats,
    cell_of_ray: Indices,
    cell_of_gate: Indices,
    cell_percent: Codes,
    if_kept: Codes,
    if_removed: Codes,
    cell_level: Floats,
    least_percent: int,
    cleaned: Floats,
    percent: Codes,
    reasons: Codes,
) -> None:
    """`percent` comes with the QP of the bins that have their own."""
    for ray in range(len(values)):
        for gate in range(values.shape[1]):
            z = values[ray, gate]
            by_producer = filtered[ray, gate] if len(filtered) else z
            if z != z and by_producer != by_producer:
                cleaned[ray, gate], reasons[ray, gate] = np.nan, Reason.NO_ECHO.value
                continue
            if z <= floor[gate] + (0 if by_producer == by_producer else NEAR_NOISE_DB):
                cleaned[ray, gate], percent[ray, gate], reasons[ray, gate] = np.nan, 0, Reason.NOISE.value
                continue
            cell = cell_of_gate[gate], cell_of_ray[ray]
            own = cell_percent[cell] if percent[ray, gate] == NO_PROBABILITY else percent[ray, gate]
            z = z if z == z else by_producer
            if own < least_percent:
                value, reason = _removed(z, by_producer, if_removed[cell], cell_level[cell])
            elif by_producer > z - CUT_DB:
                value, reason = by_producer, if_kept[cell]
            else:
                value, reason = _cut_by_producer(z, by_producer, own, if_removed[cell], cell_level[cell])
            cleaned[ray, gate], percent[ray, gate], reasons[ray, gate] = value, own, reason


@kernel
def _removed(z: float, filtered: float, reason: int, level: float) -> tuple[float, int]:
    """Other echo goes. Where there is rain under it, the best value for that rain takes its place."""
    if reason >= FIRST_REMOVED.value and reason != Reason.OBSCURED.value:
        return np.nan, reason
    if filtered <= z - CUT_DB and filtered < level + STANDS_OUT_DB:
        return filtered, Reason.FILLED_FROM_FILTERED.value
    if reason == Reason.OBSCURED.value:
        return np.nan, reason
    return (z if z < level + CUT_DB and filtered == filtered else min(z, level)), reason


@kernel
def _cut_by_producer(z: float, filtered: float, percent: int, if_removed: int, level: float) -> tuple[float, int]:
    """Precipitation to us, but not to the producer's filter, which is overruled only where we are sure."""
    is_sure = percent >= (SURE_PERCENT if level < np.inf else ALONE_PERCENT) and z >= WEAKEST_RESTORED_DBZ
    if is_sure and (abs(z - level) < STANDS_OUT_DB if level < np.inf else ALONE_DBZ[0] < z < ALONE_DBZ[1]):
        return z, Reason.RESTORED.value
    if filtered < level + STANDS_OUT_DB:
        return filtered, Reason.FILLED_FROM_FILTERED.value
    can_fill = 0 < if_removed < FIRST_REMOVED.value
    if level < z and (is_sure or filtered == filtered or (can_fill and z > level + STANDS_OUT_DB)):
        return level, if_removed if can_fill else Reason.FILLED_FROM_NEIGHBOURS.value
    return np.nan, Reason.REMOVED_BY_PRODUCER.value
