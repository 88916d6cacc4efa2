"""The same weather as other radars would have seen it. This is what carries a model over to a radar it never saw."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from radar_qc.geometry import Gates
from radar_qc.training.scans import LN_PER_DB, LabelledScan
from radar_qc.volume import Floats, Moment

Z, FILTERED, LABEL = Moment.REFLECTIVITY, Moment.FILTERED, Moment.LABEL


def rescanned(scans: list[LabelledScan], random: Generator, offset_db: float) -> list[LabelledScan]:
    """At another resolution, size, tilt, bearing and calibration."""
    gates = max(1, round(random.choice([250, 500, 1000, 1000, 2000]) / scans[0].gates.spacing_m))
    stretch, tilt, turn = random.uniform(0.8, 1.2), random.uniform(0.85, 1.2), random.integers(360)
    coarse = [_coarsened(scan, 2 if len(scan.azimuth) > 600 and gates > 1 else 1, gates) for scan in scans]
    return [
        LabelledScan(
            scan.elevation * tilt,
            (scan.azimuth + turn) % 360,
            Gates(scan.gates.first_m * stretch, scan.gates.spacing_m * stretch, scan.gates.count),
            scan.moments | {name: scan.moments[name] + np.float32(offset_db) for name in _reflectivities(scan)},
        )
        for scan in coarse
    ]


def rain_moved_in(scans: list[LabelledScan], random: Generator) -> list[LabelledScan]:
    """The rain alone, brought over the radar, where few labelled volumes have any."""
    shift_m, tilt, moved = random.uniform(15e3, 70e3), random.uniform(1, 1.6), []
    for scan in without(scans, label=0):
        spacing = scan.gates.spacing_m
        first = min(int(shift_m / spacing), scan.gates.count // 2)
        moments = {name: values[:, first:] for name, values in scan.moments.items()}
        moved.append(
            LabelledScan(
                scan.elevation * tilt, scan.azimuth, Gates(spacing / 2, spacing, scan.gates.count - first), moments
            )
        )
    return moved


def ducted(scans: list[LabelledScan], random: Generator) -> list[LabelledScan]:
    """Anomalous propagation: the lowest sweep's echo, met farther out by a beam bent down, and less by those above."""
    lowest, fading = scans[0], random.uniform(12, 40)
    shifted = replace(lowest.gates, first_m=lowest.gates.first_m + random.uniform(10e3, 110e3))
    moments = {name: shifted.resample(values, lowest.gates) for name, values in lowest.moments.items()}
    ducts = []
    for scan in scans:
        loss = np.float32(fading * (scan.elevation - lowest.elevation))
        faded = {name: moments[name] - loss for name in _reflectivities(lowest)}
        ducts.append(LabelledScan(scan.elevation, lowest.azimuth, lowest.gates, moments | faded))
    return ducts


def without(scans: list[LabelledScan], label: int) -> list[LabelledScan]:
    """With no echo where there was this label."""
    hidden = [np.where(scan.labels == label, np.float32(np.nan), np.float32(0)) for scan in scans]
    return [
        scan.changed({name: values + gap for name, values in scan.moments.items()})
        for scan, gap in zip(scans, hidden, strict=True)
    ]


def overlaid(scans: list[LabelledScan], others: list[LabelledScan]) -> list[LabelledScan]:
    """With the echo of another volume added in power. Each bin takes its label and moments from the stronger."""
    low = [scan for scan in scans if scan.elevation <= others[-1].elevation + 0.8] or scans[:1]
    return [_overlaid(scan, min(others, key=lambda other: abs(other.elevation - scan.elevation))) for scan in low]


def degraded(scans: list[LabelledScan], random: Generator) -> list[LabelledScan]:
    """By a radar with fewer sweeps, a deafer receiver, more noise, poorer moments and a filter that also cuts rain."""
    if random.random() < 0.3:
        scans = scans[:1] + [scan for scan in scans[1:] if random.random() < 0.55]
    noise_at_100km, floor = random.uniform(-8, 9), random.choice([-32, -32, -10, 0, 5])
    jitter, zdr_offset = random.choice([0, 0, 0.7, 1.5]), random.uniform(-1.2, 1.2)
    uncorrected, has_filter = random.random(2) < (0.4, 0.5)
    absent = {Moment.WIDTH} if random.random() < 0.3 else set()
    absent |= [set(), set(), {Moment.ZDR, Moment.PHIDP}, {Moment.RHOHV}][random.integers(4)]
    faults = random.random(3) < 0.4
    result = []
    for scan in scans:
        noise = (noise_at_100km + 20 * np.log10(np.maximum(scan.gates.range_km, 1) / 100)).astype(np.float32)
        error = np.float32(jitter) * random.standard_normal(scan.dbz.shape, np.float32) if jitter else np.float32(0)
        error = np.where(scan.dbz + error > np.maximum(noise, floor), error, np.float32(np.nan))
        moments = scan.moments | {name: scan.moments[name] + error for name in _reflectivities(scan)}
        if has_filter or FILTERED in moments:
            moments[FILTERED] = _faulty_filter(moments, noise, faults, random)
        if uncorrected and Moment.RHOHV in moments:
            moments[Moment.RHOHV] = moments[Moment.RHOHV] / (1 + _power(noise - 1 - scan.dbz))
        if Moment.ZDR in moments:
            moments[Moment.ZDR] = moments[Moment.ZDR] + np.float32(zdr_offset)
        result.append(replace(scan, moments={name: values for name, values in moments.items() if name not in absent}))
    return result


def _faulty_filter(moments: dict[Moment, Floats], noise: Floats, faults: np.ndarray, random: Generator) -> Floats:
    """A filter may eat into rain that moves across the beam, blank weak signal, and blank what it has cut."""
    dbz, filtered = moments[Z], moments.get(FILTERED, moments[Z])
    eats_slow_rain, blanks_weak, blanks_cut = faults
    if eats_slow_rain and Moment.VELOCITY in moments:
        slowness = np.nan_to_num(np.maximum(1 - np.abs(moments[Moment.VELOCITY]) / 2, 0))
        filtered = filtered - slowness * np.float32(random.uniform(3, 9))
    if blanks_weak:
        filtered = np.where(dbz > noise + np.float32(random.uniform(1, 6)), filtered, np.float32(np.nan))
    return np.where(filtered > dbz - 6, filtered, np.float32(np.nan)) if blanks_cut else filtered


def _reflectivities(scan: LabelledScan) -> list[Moment]:
    return [name for name in (Z, FILTERED) if name in scan.moments]


def _power(dbz: Floats) -> Floats:
    return np.fmax(np.exp(dbz * LN_PER_DB), 0)


def _dbz(power: Floats, echo: np.ndarray) -> Floats:
    return np.where(echo, np.log(power + np.float32(1e-9)) / LN_PER_DB, np.float32(np.nan))


def _labels(rain: Floats, other: Floats, total: Floats, other_share: float) -> Floats:
    return np.select(
        [rain > 0.5 * total, other > other_share * total], [np.float32(1), np.float32(0)], np.float32(np.nan)
    )


def _coarsened(scan: LabelledScan, rays: int, gates: int) -> LabelledScan:
    """Reflectivity is averaged in power; the other moments are thinned."""
    rows, columns = len(scan.azimuth) // rays, scan.gates.count // gates
    if rays * gates == 1 or not columns:
        return scan

    def part(values: np.ndarray, ray: int, gate: int) -> np.ndarray:
        return values[ray : rows * rays : rays, gate : columns * gates : gates]

    def mean(values: np.ndarray) -> Floats:
        parts = (part(values, ray, gate) for ray in range(rays) for gate in range(gates))
        return sum(parts, np.zeros((rows, columns), np.float32)) / np.float32(rays * gates)

    moments = {name: part(values, 0, gates // 2) for name, values in scan.moments.items()}
    powers = {name: _power(scan.moments[name]) for name in _reflectivities(scan)}
    moments |= {name: _dbz(mean(power), mean(power > 0) >= 0.4) for name, power in powers.items()}
    rain, other = (mean(powers[Z] * (scan.labels == label)) for label in (1, 0))
    moments[LABEL] = _labels(rain, other, mean(powers[Z]), 0.6)
    spacing = scan.gates.spacing_m
    coarse = Gates(scan.gates.first_m + (gates - 1) / 2 * spacing, spacing * gates, columns)
    return LabelledScan(scan.elevation, scan.azimuth[: rows * rays].reshape(rows, rays).mean(axis=1), coarse, moments)


def _overlaid(scan: LabelledScan, other: LabelledScan) -> LabelledScan:
    order = np.argsort(other.azimuth)
    rays = order[np.searchsorted(other.azimuth[order], scan.azimuth) % len(order)]
    added = {name: other.gates.resample(values[rays], scan.gates) for name, values in other.moments.items()}
    own, power = _power(scan.dbz), _power(added[Z])
    total = own + power
    shared = scan.moments.keys() & added.keys() - {Z, FILTERED, LABEL}
    moments = {name: np.where(own >= power, scan.moments[name], added[name]) for name in sorted(shared)}
    if FILTERED in scan.moments.keys() | added.keys():
        filtered = _power(scan.moments.get(FILTERED, scan.dbz)) + _power(added.get(FILTERED, added[Z]))
        moments[FILTERED] = _dbz(filtered, filtered > 0)
    rain, rest = (own * (scan.labels == label) + power * (added[LABEL] == label) for label in (1, 0))
    return replace(scan, moments=moments | {Z: _dbz(total, total > 0), LABEL: _labels(rain, rest, total, 0.88)})
