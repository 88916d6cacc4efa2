"""Attenuation by rain along each ray."""

import numpy as np
from numpy.typing import NDArray

from radar_qc.cleaned import CleanedSweep
from radar_qc.geometry import beam_height_km
from radar_qc.quality.bands import Band
from radar_qc.quality.phase import WEAKEST_DBZ, phase_of, phase_profile, segment_gates
from radar_qc.volume import Floats, Sweep
from radar_qc_models.jit import kernel

STEP_DB = 0.1  # of the result
MOST_DB, MOST_DB_BY_PHASE = 10.0, 25.0
_EXPONENT = 0.7  # b in k = a Z^b
_MOST_DBZ = 59.0  # that a correction with no PHIDP may give
_HAIL_DBZ = 55.0  # stronger echo attenuates no more than this
_RAIN_TOP_KM = 4.5  # above the sea; higher echo is ice, which hardly attenuates
_NEGLIGIBLE_DB = 0.2
_FEWEST_SEGMENTS = 4
_SPANNED = 0.5  # the share of a ray's attenuating rain that sound phase must span
_FALLING_PHASE = -5.0  # degrees over a ray; rain cannot do that
_MOST_FACTOR = 6.0  # times the band's usual a, that the phase may ask for

_PER_DBZ, _TABLE = 4, 8192
_POWER = (10 ** (_EXPONENT * np.arange(_PER_DBZ * _HAIL_DBZ + 1) / _PER_DBZ / 10)).astype(np.float32)  # Z^b
_LOSS_DB = -10 / _EXPONENT * np.log10(1 - np.arange(_TABLE) / _TABLE)
_LOSS_STEPS = np.rint(np.minimum(_LOSS_DB, MOST_DB_BY_PHASE) / STEP_DB).astype(np.uint8)


def path_attenuation(sweep: Sweep, result: CleanedSweep, band: Band, altitude_m: float) -> NDArray[np.uint8] | None:
    """The two-way path-integrated attenuation of each bin, in steps of STEP_DB. None if it is negligible everywhere.

    PIA(r) = -(10 / b) log10(1 - 0.2 ln(10) a b I(r)), where I is the integral of Z^b from the radar to r
    (Hitschfeld and Bordan 1954). Each ray has its own a. Where its PHIDP is sound, a makes the attenuation across the
    rain proportional to the rise in phase (ZPHI; Testud et al. 2000). Elsewhere a is the band's, lowered until neither
    PIA nor the corrected reflectivity passes its limit (after Jacobi and Heistermann 2016).
    """
    height = altitude_m / 1000 + beam_height_km(result.gates.range_km, float(np.median(sweep.elevation)))
    reach = int(np.searchsorted(np.maximum.accumulate(height), _RAIN_TOP_KM))
    usual = 0.2 * np.log(10) * band.attenuation_factor * _EXPONENT * result.gates.spacing_m / 1000
    rays = np.flatnonzero(usual * _totals(result.reflectivity, reach) > _depth(_NEGLIGIBLE_DB))
    if not len(rays):
        return None
    steps = np.zeros(result.reflectivity.shape, np.uint8)
    phase = phase_of(sweep, result)
    _attenuate(result.reflectivity, phase, rays, reach, segment_gates(result), usual, band.db_per_degree, steps)
    return steps


@kernel
def _depth(loss_db: float) -> float:
    """The value of 0.2 ln(10) a b I that gives this attenuation."""
    return 1 - 10 ** (-_EXPONENT * loss_db / 10)


@kernel
def _power(dbz: float) -> float:
    return _POWER[np.uint32(min(dbz, _HAIL_DBZ) * _PER_DBZ + 0.5)]


@kernel
def _totals(dbz: Floats, reach: int) -> Floats:
    """Roughly each ray's I, from every fourth gate."""
    totals = np.zeros(len(dbz), np.float32)
    for ray in range(len(dbz)):
        for gate in range(0, reach, 4):
            if dbz[ray, gate] > WEAKEST_DBZ:
                totals[ray] += 4 * _power(dbz[ray, gate])
    return totals


@kernel
def _attenuate(
    dbz: Floats,
    phase: Floats,
    rays: NDArray[np.intp],
    reach: int,
    segment: int,
    usual: float,
    db_per_degree: float,
    steps: NDArray[np.uint8],
) -> None:
    integral = np.empty(reach, np.float32)
    centres, means = np.empty(reach, np.int64), np.empty(reach, np.float32)
    for ray in rays:
        total = 0.0
        for gate in range(reach):
            integral[gate] = total
            if dbz[ray, gate] > WEAKEST_DBZ:
                total += _power(dbz[ray, gate])
        count = phase_profile(dbz[ray, :reach], phase[ray], segment, centres, means) if len(phase) else 0
        factor = _factor_by_phase(integral, centres[:count], means[:count], db_per_degree)
        if factor >= 0:
            factor = min(factor, _MOST_FACTOR * usual, _depth(MOST_DB_BY_PHASE) / total)
        else:
            factor = _factor_within_limits(dbz[ray], integral, min(usual, _depth(MOST_DB) / total))
        scale = np.float32(factor * _TABLE)
        for gate in range(reach):
            steps[ray, gate] = _LOSS_STEPS[np.uint32(scale * integral[gate])]
        steps[ray, reach:] = _LOSS_STEPS[np.uint32(scale * total)]


@kernel
def _factor_by_phase(integral: Floats, centres: NDArray[np.int64], means: Floats, db_per_degree: float) -> float:
    """The factor on I that agrees with the rise in phase; negative if the phase cannot tell."""
    if len(means) < _FEWEST_SEGMENTS:
        return -1.0
    near, far = integral[centres[1]], integral[centres[-2]]
    rise = _median(means[-3], means[-2], means[-1]) - _median(means[0], means[1], means[2])
    if far - near <= _SPANNED * integral[-1] or rise < _FALLING_PHASE:
        return -1.0
    ratio = 10 ** (_EXPONENT * db_per_degree * max(rise, 0) / 10)
    return (ratio - 1) / (ratio * far - near)


@kernel
def _median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@kernel
def _factor_within_limits(dbz: Floats, integral: Floats, factor: float) -> float:
    """Lowered until no bin is corrected past _MOST_DBZ. Echo that is near it already may still gain a little."""
    for gate in range(len(integral)):
        if dbz[gate] > _MOST_DBZ - MOST_DB and integral[gate] > 0:
            factor = min(factor, _depth(max(_MOST_DBZ - dbz[gate], _MOST_DBZ - _HAIL_DBZ)) / integral[gate])
    return factor
