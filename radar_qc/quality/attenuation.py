"""Attenuation by rain along each ray."""

import numpy as np
from numpy.typing import NDArray

from radar_qc.cleaned import CleanedSweep
from radar_qc.geometry import beam_height_km
from radar_qc.quality.bands import Band
from radar_qc.quality.phase import WEAKEST_DBZ, phase_of, phase_profile, segment_gates
from radar_qc.volume import Floats, Sweep
from radar_qc_models.jit import kernel, subkernel

STEP_DB = 0.1  # of the result
MOST_DB, MOST_DB_BY_PHASE = 20.0, 25.0
_EXPONENT = 0.7  # b in k = a Z^b
_MOST_DBZ = 59.0  # that a correction with no PHIDP may give
_LEAST_GAIN_DB = 4.0  # that it may give even so
_HAIL_DBZ = 52.0  # stronger echo attenuates no more than this
_CORE_DBZ = 45.0
_STORM_SHARE = (0.05, 0.2)  # of I that comes from cores: widespread rain below the one, storms above the other
_STORM_DEGREES = 15  # over which that share is taken
_RAIN_TOP_KM = 4.5  # above the sea; higher echo is ice, which hardly attenuates
_NEGLIGIBLE_DB = 0.2
_SAMPLES = 100  # gates of a ray that tell whether it has rain
_FEWEST_SEGMENTS = 4
_SPANNED = 0.5  # the share of a ray's attenuating rain that sound phase must span
_FALLING_PHASE = -5.0  # degrees over a ray; rain cannot do that
_MOST_FACTOR = 3.0  # times the band's a for storms, that the phase may ask for
_FEWEST_SOUND_RAYS = 20  # for the others to take their a

_PER_DBZ, _TABLE = 4, 8192
_POWER = (10 ** (_EXPONENT * np.arange(_PER_DBZ * _HAIL_DBZ + 1) / _PER_DBZ / 10)).astype(np.float32)  # Z^b
_LOSS_DB = -10 / _EXPONENT * np.log10(1 - np.arange(_TABLE) / _TABLE)
_LOSS_STEPS = np.rint(np.minimum(_LOSS_DB, MOST_DB_BY_PHASE) / STEP_DB).astype(np.uint8)


def path_attenuation(sweep: Sweep, result: CleanedSweep, band: Band, altitude_m: float) -> NDArray[np.uint8] | None:
    """The two-way path-integrated attenuation of each bin, in steps of STEP_DB. None if it is negligible everywhere.

    PIA(r) = -(10 / b) log10(1 - 0.2 ln(10) a b I(r)), where I is the integral of Z^b from the radar to r
    (Hitschfeld and Bordan 1954). Each ray has its own a. Where its PHIDP is sound, a makes the attenuation across the
    rain proportional to the rise in phase (ZPHI; Testud et al. 2000). Elsewhere a is that of the sound rays, or else
    the band's, lowered until neither PIA nor the corrected reflectivity passes its limit (after Jacobi and
    Heistermann 2016).
    """
    height = altitude_m / 1000 + beam_height_km(result.gates.range_km, sweep.fixed_angle)
    reach = int(np.searchsorted(np.maximum.accumulate(height), _RAIN_TOP_KM))
    # From here on, a factor is what I, summed over gates, is multiplied by: 0.2 ln(10) a b times the gates' length.
    widespread, storm = 0.2 * np.log(10) * _EXPONENT * result.gates.spacing_m / 1000 * np.array(band.attenuation)
    dbz, order = result.reflectivity, np.argsort(sweep.azimuth, kind="stable")
    totals, cores = _totals(dbz, order, reach)
    if not (is_wet := storm * totals > _depth(_NEGLIGIBLE_DB)).any():
        return None
    rays = order[is_wet]
    integrals = _integrals(dbz, rays, reach)
    by_phase = _factors_by_phase(
        dbz, phase_of(sweep, result), rays, integrals, segment_gates(result), band.db_per_degree
    )
    is_sound = by_phase >= 0
    if is_sound.sum() >= _FEWEST_SOUND_RAYS:
        usual = np.full(len(order), min(np.average(by_phase[is_sound], weights=totals[is_wet][is_sound]), storm))
    else:
        width = round(_STORM_DEGREES / 2 / max(np.median(np.diff(sweep.azimuth[order], append=360)), 0.1))
        share = _neighbours(cores, width).sum(axis=0) / (_neighbours(totals, width).sum(axis=0) + 1)
        usual = np.interp(share, _STORM_SHARE, (widespread, storm))
    usual[is_wet] = np.minimum(usual[is_wet], _limits(dbz, rays, integrals))
    # Near its limit PIA grows steeply, so a ray goes no further than its neighbours can.
    usual = _neighbours(_neighbours(usual, 1).min(axis=0), 1).mean(axis=0)
    most = np.minimum(_MOST_FACTOR * storm, _depth(MOST_DB_BY_PHASE) / integrals[:, -1])
    steps = np.zeros(dbz.shape, np.uint8)
    _attenuate(integrals, rays, np.where(is_sound, np.minimum(by_phase, most), usual[is_wet]), steps)
    held_back = ~is_sound & (usual[is_wet] < widespread)
    _raise_where_dry(dbz, integrals[held_back], rays[held_back], widespread, steps)
    return steps


def _neighbours(values: NDArray, width: int) -> NDArray:
    """A row for each ray from `width` before to `width` after, round the circle."""
    return values.take(np.arange(-width, width + 1)[:, None] + np.arange(len(values)), mode="wrap")


@kernel
def _depth(loss_db: float) -> float:
    """The value of 0.2 ln(10) a b I that gives this attenuation."""
    return 1 - 10 ** (-_EXPONENT * loss_db / 10)


@subkernel
def _power(dbz: float) -> float:
    return _POWER[np.uint32(min(dbz, _HAIL_DBZ) * _PER_DBZ + 0.5)]


@kernel
def _totals(dbz: Floats, rays: NDArray[np.intp], reach: int) -> tuple[Floats, Floats]:
    """Roughly each ray's I, and the part of it that comes from cores."""
    totals, cores = np.zeros(len(rays), np.float32), np.zeros(len(rays), np.float32)
    stride = max(reach // _SAMPLES, 1)
    for i, ray in enumerate(rays):
        for gate in range(0, reach, stride):
            if dbz[ray, gate] > WEAKEST_DBZ:
                power = stride * _power(dbz[ray, gate])
                totals[i] += power
                cores[i] += power if dbz[ray, gate] > _CORE_DBZ else 0
    return totals, cores


@kernel
def _integrals(dbz: Floats, rays: NDArray[np.intp], reach: int) -> Floats:
    """I before each of the first `reach` gates of these rays, and after the last."""
    integrals = np.empty((len(rays), reach + 1), np.float32)
    for i, ray in enumerate(rays):
        total = 0.0
        for gate in range(reach):
            integrals[i, gate] = total
            if dbz[ray, gate] > WEAKEST_DBZ:
                total += _power(dbz[ray, gate])
        integrals[i, reach] = total
    return integrals


@kernel
def _attenuate(integrals: Floats, rays: NDArray[np.intp], factors: NDArray, steps: NDArray[np.uint8]) -> None:
    reach = integrals.shape[1] - 1
    for i, ray in enumerate(rays):
        scale = np.float32(factors[i] * _TABLE)
        for gate in range(reach):
            steps[ray, gate] = _LOSS_STEPS[np.uint32(scale * integrals[i, gate])]
        steps[ray, reach:] = _LOSS_STEPS[np.uint32(scale * integrals[i, reach])]


def _raise_where_dry(
    dbz: Floats, integrals: Floats, rays: NDArray[np.intp], factor: float, steps: NDArray[np.uint8]
) -> None:
    """The limits guard the correction of echo. A bin with none gets the loss that even widespread rain would give."""
    if len(rays):
        least = np.zeros((len(rays), dbz.shape[1]), np.uint8)
        depths = np.minimum(integrals * float(factor), np.float32(_depth(MOST_DB)))
        _attenuate(depths, np.arange(len(rays)), np.ones(len(rays)), least)
        steps[rays] = np.where(np.isnan(dbz[rays]), np.maximum(least, steps[rays]), steps[rays])


@kernel
def _factors_by_phase(
    dbz: Floats, phase: Floats, rays: NDArray[np.intp], integrals: Floats, segment: int, db_per_degree: float
) -> NDArray[np.float64]:
    reach, factors = integrals.shape[1] - 1, np.full(len(rays), -1.0)
    centres, means = np.empty(reach, np.int64), np.empty(reach, np.float32)
    for i in range(len(rays) if len(phase) else 0):
        count = phase_profile(dbz[rays[i], :reach], phase[rays[i]], segment, centres, means)
        factors[i] = _factor_by_phase(integrals[i], centres[:count], means[:count], db_per_degree)
    return factors


@subkernel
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


@subkernel
def _median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@kernel
def _limits(dbz: Floats, rays: NDArray[np.intp], integrals: Floats) -> NDArray[np.float64]:
    """The largest factor for each ray that keeps PIA within MOST_DB, and corrects no bin past _MOST_DBZ."""
    limits = _depth(MOST_DB) / integrals[:, -1].astype(np.float64)
    for i, ray in enumerate(rays):
        for gate in range(dbz.shape[1]):
            if dbz[ray, gate] > _MOST_DBZ - MOST_DB:
                integral = integrals[i, min(gate, integrals.shape[1] - 1)]
                limits[i] = min(limits[i], _depth(max(_MOST_DBZ - dbz[ray, gate], _LEAST_GAIN_DB)) / integral)
    return limits
