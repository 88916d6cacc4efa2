"""The same echo as other radars would have seen it, and mixed with other echo."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.ndimage import uniform_filter, uniform_filter1d

from radar_qc.geometry import Gates, nearest_ray
from radar_qc.training.scans import FILTERED, LABEL, LabelledScan, Scans, Z, from_power, to_power
from radar_qc.volume import Floats, Moment

DUAL_POL = Moment.RHOHV, Moment.ZDR, Moment.PHIDP
_ROUGH_DB, _GROUND_DBZ = 5.0, 15.0  # other echo with such steps from km to km, and so strong, is taken for ground


def rescanned(scans: Scans, random: Generator, offset_db: float, size: float = 1.0, tilt: float = 1.0) -> Scans:
    """At another resolution, size, tilt, bearing and calibration."""
    gates = max(1, round(random.choice([250, 500, 500, 1000, 1000, 1000, 2000]) / scans[0].gates.spacing_m))
    stretch, tilt = size * random.uniform(0.8, 1.2), tilt * random.uniform(0.85, 1.2)
    turn, hand = random.integers(360), random.choice([-1, 1])
    coarse = [_coarsened(scan, 2 if len(scan.azimuth) > 600 and gates > 1 else 1, gates) for scan in scans]
    return [
        LabelledScan(
            scan.elevation * tilt,
            (hand * scan.azimuth + turn) % 360,
            Gates(scan.gates.first_m * stretch, scan.gates.spacing_m * stretch, scan.gates.count),
            scan.moments | {name: scan.moments[name] + np.float32(offset_db) for name in scan.reflectivities},
        )
        for scan in coarse
    ]


def averaged(scans: Scans, random: Generator) -> Scans:
    """By a processor that averages more pulses and gates."""
    size = [(1, 3), (3, 1), (3, 3)][random.integers(3)]

    def smooth(dbz: Floats) -> Floats:
        echo = np.isfinite(dbz).astype(np.float32)
        return uniform_filter(np.nan_to_num(dbz), size) / np.maximum(uniform_filter(echo, size), 0.1) + 0 * dbz

    def change(scan: LabelledScan) -> LabelledScan:
        shift = np.clip(smooth(scan.dbz) - scan.dbz, -4, 4)  # so that clutter stays where its label is
        return scan.changed({name: scan.moments[name] + shift for name in scan.reflectivities})

    return [change(scan) for scan in scans]


def rain_moved_in(scans: Scans, random: Generator) -> Scans:
    """The rain alone, brought over the radar, where few labelled volumes have any."""
    shift_m, tilt, moved = random.uniform(15e3, 70e3), random.uniform(1, 1.6), []
    for scan in without(scans, label=0):
        spacing = scan.gates.spacing_m
        first = min(int(shift_m / spacing), scan.gates.count // 2)
        moments = {name: values[:, first:] for name, values in scan.moments.items()}
        gates = Gates(spacing / 2, spacing, scan.gates.count - first)
        moved.append(LabelledScan(scan.elevation * tilt, scan.azimuth, gates, moments))
    return moved


def with_sidelobes(ground: Scans, scans: Scans, random: Generator) -> Scans:
    """The lowest sweep's ground echo on each of `scans`, as from mountains: fading with elevation to the sidelobes."""
    lowest, fading, sidelobe_db = ground[0], random.uniform(8, 30), random.uniform(35, 60)
    losses = [np.float32(min(fading * (scan.elevation - scans[0].elevation), sidelobe_db)) for scan in scans]
    return [
        replace(lowest, elevation=scan.elevation).changed(
            {name: lowest.moments[name] - loss for name in lowest.reflectivities}
        )
        for scan, loss in zip(scans, losses, strict=True)
    ]


def moved_out(ground: Scans, random: Generator) -> Scans:
    """Anomalous propagation, or far hills: the lowest sweep's echo at a greater range."""
    lowest, shift_m = ground[0], random.uniform(10e3, 110e3)
    shifted = replace(lowest.gates, first_m=lowest.gates.first_m + shift_m)
    gates = replace(lowest.gates, count=lowest.gates.count + int(shift_m / lowest.gates.spacing_m))
    moments = {name: shifted.resample(values, gates) for name, values in lowest.moments.items()}
    return [LabelledScan(lowest.elevation, lowest.azimuth, gates, moments)]


def without(scans: Scans, label: int) -> Scans:
    """With no echo where there was this label."""
    return [scan.blanked(scan.labels == label) for scan in scans]


def ground_of(scans: Scans) -> Scans:
    """Only the other echo that is rough and strong, with the weaker echo right beside it."""
    kept = []
    for scan in scans:
        dbz, lag = np.where(scan.labels == 0, scan.dbz, np.float32(np.nan)), max(round(1000 / scan.gates.spacing_m), 1)
        floored = np.fmax(dbz, 0)
        rough = (np.abs(floored - np.roll(floored, lag, axis=1)) > 2 * _ROUGH_DB) & (floored > _GROUND_DBZ)
        near = uniform_filter1d(uniform_filter1d(rough.astype(np.float32), 4 * lag + 1), 3, axis=0)
        kept.append(scan.blanked((near < 0.12) | np.isnan(dbz)))
    return kept


def with_ground_moments(scans: Scans, random: Generator) -> Scans:
    """Ground echo with the moments that it lacks. It stands still, unless the filter took its velocity away."""
    is_filtered, scatter, suppression = random.random() < 0.4, random.uniform(0.05, 0.4), random.uniform(20, 50)
    made = []
    for scan in scans:
        normal = random.standard_normal((3, *scan.dbz.shape), np.float32) + 0 * scan.dbz
        uniform = random.random((2, *scan.dbz.shape), np.float32) + 0 * scan.dbz
        usual = {Moment.RHOHV: 1 - 0.7 * uniform[0] ** 1.7, Moment.ZDR: 4 * normal[0], Moment.PHIDP: 360 * uniform[1]}
        usual[FILTERED] = scan.dbz - np.float32(suppression) + 5 * normal[2]
        still = {Moment.VELOCITY: scatter * normal[1], Moment.WIDTH: 0.6 * np.abs(normal[2])}
        doppler = {name: np.full_like(values, np.nan) for name, values in still.items()} if is_filtered else still
        made.append(replace(scan, moments=usual | scan.moments | doppler))
    return made


def overlaid(scans: Scans, others: Scans) -> Scans:
    """With the echo of another volume added in power. Sweeps well above all of the other's stay as they are."""
    nearest = (min(others, key=lambda other: abs(other.elevation - scan.elevation)) for scan in scans)
    return [
        _overlaid(scan, other) if scan is scans[0] or scan.elevation < other.elevation + 0.8 else scan
        for scan, other in zip(scans, nearest, strict=True)
    ]


def _labels(rain: Floats, other: Floats, total: Floats, other_share: float) -> Floats:
    return np.where(rain > 0.5 * total, 1, np.where(other > other_share * total, 0, np.float32(np.nan)))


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
    powers = {name: to_power(scan.moments[name]) for name in scan.reflectivities}
    moments |= {name: from_power(mean(power), mean(power > 0) >= 0.4) for name, power in powers.items()}
    rain, other = (mean(powers[Z] * (scan.labels == label)) for label in (1, 0))
    moments[LABEL] = _labels(rain, other, mean(powers[Z]), 0.6)
    spacing = scan.gates.spacing_m
    coarse = Gates(scan.gates.first_m + (gates - 1) / 2 * spacing, spacing * gates, columns)
    return LabelledScan(scan.elevation, scan.azimuth[: rows * rays].reshape(rows, rays).mean(axis=1), coarse, moments)


def _overlaid(scan: LabelledScan, other: LabelledScan) -> LabelledScan:
    """A bin takes its label and moments from the stronger echo, but RHOHV falls in any mixture."""
    rays = nearest_ray(other.azimuth, scan.azimuth)[0]
    wanted = scan.moments.keys() | {FILTERED}
    added = {
        name: other.gates.resample(other.moments[name][rays], scan.gates) for name in wanted & other.moments.keys()
    }
    own, power = to_power(scan.dbz), to_power(added[Z])
    total = own + power
    shared = scan.moments.keys() & added.keys() - {Z, FILTERED, LABEL}
    moments = {name: np.where(own >= power, scan.moments[name], added[name]) for name in sorted(shared)}
    if shared.issuperset(DUAL_POL):
        mixed = own * _covariance(scan.moments) + power * _covariance(added)
        both = (own > 0) & (power > 0) & np.isfinite(mixed)
        moments[Moment.RHOHV] = np.where(both, np.abs(mixed) / (total + np.float32(1e-9)), moments[Moment.RHOHV])
        moments[Moment.PHIDP] = np.where(both, np.angle(mixed, deg=True) % 360, moments[Moment.PHIDP] % 360)
    if FILTERED in scan.moments.keys() | added.keys():
        filtered = to_power(scan.moments.get(FILTERED, scan.dbz)) + to_power(added.get(FILTERED, added[Z]))
        moments[FILTERED] = from_power(filtered, filtered > 0)
    rain, rest = (own * (scan.labels == label) + power * (added[LABEL] == label) for label in (1, 0))
    return replace(scan, moments=moments | {Z: from_power(total, total > 0), LABEL: _labels(rain, rest, total, 0.88)})


def _covariance(moments: dict[Moment, Floats]) -> np.ndarray:
    phase = np.radians(moments[Moment.PHIDP])
    return moments[Moment.RHOHV] * (np.cos(phase) + 1j * np.sin(phase))
