"""The differential phase along a ray, where it is sound."""

import numpy as np
from numpy.typing import NDArray

from radar_qc.cleaned import CleanedSweep
from radar_qc.volume import Floats, Moment, Sweep
from radar_qc_models.jit import kernel

NO_PHASE = np.empty((0, 0), np.float32)
WEAKEST_DBZ = 10.0  # the phase of weaker echo is too noisy
_SEGMENT_M, _FEWEST_GATES = 2000, 4
_ROUGHEST = 10.0  # degrees: the mean step from gate to gate in rain
_FOLD = 180.0  # some processors fold at 180 degrees and some at 360; this undoes both
_LARGEST_FALL = 40.0  # degrees between segments; a larger one is a fold


def phase_of(sweep: Sweep, result: CleanedSweep) -> Floats:
    """PHIDP in degrees on the cleaned bins, or NO_PHASE."""
    field = sweep.field(Moment.PHIDP)
    return field.gates.resample(field.decode(), result.gates) if field and field.gates.count else NO_PHASE


def segment_gates(result: CleanedSweep) -> int:
    return max(round(_SEGMENT_M / result.gates.spacing_m), _FEWEST_GATES)


@kernel
def phase_profile(dbz: Floats, phase: Floats, length: int, centres: NDArray[np.int64], means: Floats) -> int:
    """Fill in the middle gate and the unfolded mean phase of each sound segment of one ray, and count them.

    A segment of `length` gates is sound if it is all rain and its phase is smooth.
    """
    count = gate = 0
    while gate + length <= len(dbz):
        run = 0
        while run < length and dbz[gate + run] >= WEAKEST_DBZ and phase[gate + run] == phase[gate + run]:
            run += 1
        if run < length:
            gate += run + 1
            continue
        value, total, roughness = phase[gate], phase[gate], np.float32(0)
        for index in range(gate + 1, gate + length):
            step = phase[index] - phase[index - 1]
            step -= np.float32(_FOLD) * np.rint(step / np.float32(_FOLD))
            value += step
            total += value
            roughness += abs(step)
        if 0 < roughness < _ROUGHEST * (length - 1):
            mean = total / length
            if count:
                mean -= _FOLD * np.floor((mean - means[count - 1] + _LARGEST_FALL) / _FOLD)
            if not count or mean - means[count - 1] < _LARGEST_FALL + 2 * (gate - centres[count - 1]) / length:
                centres[count], means[count] = gate + length // 2, mean
                count += 1
        gate += length
    return count


def specific_phase(sweep: Sweep, result: CleanedSweep) -> Floats | None:
    """KDP in degrees/km, one-way, on the cleaned bins. NaN where the phase is not sound; None if there is none.

    KDP = dPHIDP / 2 dr, over three neighbouring segments of 2 km. A sweep with no PHIDP gives its producer's KDP.
    """
    if (phase := phase_of(sweep, result)).size:
        return _slopes(result.reflectivity, phase, segment_gates(result), result.gates.spacing_m / 1000)
    names = (name for name in sweep.fields if name.lower() in ("kdp", "kdp2", "kd", "specific_differential_phase"))
    field = sweep.fields.get(next(names, ""))
    return field.gates.resample(field.decode(), result.gates) if field and field.gates.count else None


@kernel
def _slopes(dbz: Floats, phase: Floats, length: int, spacing_km: float) -> Floats:
    kdp = np.full(dbz.shape, np.nan, np.float32)
    centres, means = np.empty(dbz.shape[1], np.int64), np.empty(dbz.shape[1], np.float32)
    for ray in range(len(dbz)):
        for i in range(1, phase_profile(dbz[ray], phase[ray], length, centres, means) - 1):
            if centres[i + 1] - centres[i - 1] == 2 * length:
                first = centres[i] - length // 2
                kdp[ray, first : first + length] = (means[i + 1] - means[i - 1]) / (4 * length * spacing_km)
    return kdp
