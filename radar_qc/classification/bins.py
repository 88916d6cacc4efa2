"""From the verdict on each cell to the cleaned value and the reason of each bin."""

import numpy as np
from numpy.typing import NDArray

from radar_qc.classification.filling import STANDS_OUT_DB
from radar_qc.classification.judgement import Verdict
from radar_qc.cleaned import FIRST_REMOVED, NO_PROBABILITY, CleanedSweep, Reason
from radar_qc.features.grid import Indices
from radar_qc.features.layer import Layer
from radar_qc.volume import Floats, Moment, Sweep
from radar_qc_models.jit import kernel

CUT_DB = 2.95  # a filter that takes more has cut the bin; less is a correction, and is kept
PAPER_LIMITS_DBZ = 0.0, 60.0

Codes = NDArray[np.uint8]
_NONE = np.empty((0, 0), np.float32)


def cleaned_bins(layer: Layer, verdict: Verdict, filtered: Floats | None) -> CleanedSweep:
    values, grid = layer.values, layer.grid
    cleaned = np.full(values.shape, np.nan, np.float32)
    percent, reason = np.full(values.shape, NO_PROBABILITY, np.uint8), np.zeros(values.shape, np.uint8)
    cell_of_gate = np.minimum(grid.gate_cell, np.uint32(layer.rows - 1))
    # Rounded down, so that QP reaches the threshold just where the echo is kept.
    cell_percent = layer.plane((verdict.chance * 100 + 1e-3).astype(np.uint8))
    planes = cell_percent, layer.plane(verdict.reason, Reason.NON_PRECIPITATION), layer.plane(verdict.level, np.inf)
    _clean(
        values, _NONE if filtered is None else filtered, grid.ray_cell, cell_of_gate, *planes, cleaned, percent, reason
    )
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
    cell_of_ray: Indices,
    cell_of_gate: Indices,
    cell_percent: Codes,
    cell_reason: Codes,
    cell_level: Floats,
    cleaned: Floats,
    percent: Codes,
    reasons: Codes,
) -> None:
    for ray in range(len(values)):
        for gate in range(values.shape[1]):
            z = values[ray, gate]
            by_producer = filtered[ray, gate] if len(filtered) else z
            if z != z and by_producer != by_producer:
                continue
            cell = cell_of_gate[gate], cell_of_ray[ray]
            reason, level = cell_reason[cell], cell_level[cell]
            value, reason = _clean_bin(z if z == z else by_producer, by_producer, reason, level)
            cleaned[ray, gate], percent[ray, gate], reasons[ray, gate] = value, cell_percent[cell], reason


@kernel
def _clean_bin(z: float, filtered: float, reason: int, level: float) -> tuple[float, int]:
    uncut = filtered > z - CUT_DB
    if reason < Reason.RESTORED.value or reason == Reason.OFF_MAP.value:
        if uncut:
            return filtered, reason
        if z < level + STANDS_OUT_DB:
            return z, Reason.RESTORED.value
        reason = Reason.FILLED_FROM_NEIGHBOURS.value
    if reason >= FIRST_REMOVED.value and reason != Reason.OBSCURED.value:
        return np.nan, reason
    if not uncut and filtered < level + STANDS_OUT_DB:
        return filtered, Reason.FILLED_FROM_FILTERED.value
    return (np.nan if reason == Reason.OBSCURED.value else min(z, level)), reason
