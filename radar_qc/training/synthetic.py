"""Echo that is common in the world but rare in labelled volumes, made from its physics on a real scan's geometry."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from radar_qc.geometry import beam_height_km
from radar_qc.training.scans import LN_PER_DB, LabelledScan
from radar_qc.volume import Floats, Moment

Cloud = Callable[[Floats, Floats, Floats], np.ndarray]  # dBZ, from km east, north and up

_RAIN_JITTER_DB = 0.4, 2.2
_WAVES = 24
_BEAM_WIDTH = 1.0  # degrees


def stratiform(scans: list[LabelledScan], random: Generator) -> list[LabelledScan]:
    """Rain or snow all around the radar. Like a bloom it is a disc that fades with range, but it is deeper."""
    top_km, surface_dbz = random.uniform(3.5, 9), random.uniform(-4, 32)
    melting_km, bright_band = random.uniform(-1.5, 0.5 * top_km), random.uniform(0, 9)
    weather, tops = (
        _Pattern(random, random.uniform(1.5, 9), 6, 500),
        _Pattern(random, random.uniform(0.05, 0.2), 6, 500),
    )

    def cloud(east: Floats, north: Floats, heights: Floats) -> np.ndarray:
        base = max(melting_km, 0)
        aloft = np.maximum(heights - base, 0) / np.maximum(top_km * np.exp(tops.at(east, north)) - base, 0.5)
        melting = bright_band * np.exp(-(((heights - melting_km) / 0.3) ** 2))
        return surface_dbz + weather.at(east, north) + melting - max(surface_dbz + 10, 12) * aloft**1.5

    return _scanned(cloud, scans, random, random.uniform(*_RAIN_JITTER_DB), label=1)


def showers(scans: list[LabelledScan], random: Generator) -> list[LabelledScan]:
    """Small, shallow cells, as in cold air over the sea. Like clutter they have little above them."""
    return _convection(scans, random, random.uniform(2, 4.5), random.uniform(18, 45), random.uniform(4, 8))


def storms(scans: list[LabelledScan], random: Generator) -> list[LabelledScan]:
    """Deep cells, some with hail. Like clutter they are strong and steep, and near the radar no beam sees their top."""
    return _convection(scans, random, random.uniform(6, 14), random.uniform(45, 72), random.uniform(5, 14))


def _convection(
    scans: list[LabelledScan], random: Generator, top_km: float, peak_dbz: float, size_km: float
) -> list[LabelledScan]:
    onset, softness = random.uniform(0.3, 1.6), 1.2 if peak_dbz < 45 else random.uniform(1.2, 2.2)
    cells, clusters = _Pattern(random, 1, size_km, 7 * size_km), _Pattern(random, random.uniform(0.3, 0.9), 60, 400)

    def cloud(east: Floats, north: Floats, heights: Floats) -> np.ndarray:
        vigour = np.tanh(np.maximum(cells.at(east, north) + clusters.at(east, north) - onset, 0) / softness)
        level = np.maximum(heights, 0) / (top_km * (0.8 + 0.4 * vigour))
        return (peak_dbz + 22) * np.sqrt(vigour) * (1 - 0.7 * level**3) - 22

    return _scanned(cloud, scans, random, random.uniform(*_RAIN_JITTER_DB), label=1)


def bloom(scans: list[LabelledScan], random: Generator) -> list[LabelledScan]:
    """Birds or insects: a shallow layer, grainy where they are few, and brighter where they are seen side on."""
    top_km, peak_dbz, peak_at = random.uniform(0.8, 3.2), random.uniform(3, 30), random.uniform(0, 0.4)
    heading, aspect_db = random.uniform(0, np.pi), random.uniform(0, 3)
    density, tops = (
        _Pattern(random, random.uniform(1.5, 5), 10, 400),
        _Pattern(random, random.uniform(0.05, 0.25), 40, 400),
    )

    def cloud(east: Floats, north: Floats, heights: Floats) -> np.ndarray:
        level = heights / (top_km * np.exp(tops.at(east, north))) - peak_at
        aspect = aspect_db * np.cos(2 * (np.arctan2(east, north) - heading))
        return peak_dbz + density.at(east, north) + aspect - (peak_dbz + 10) * np.abs(level / (1 - peak_at)) ** 1.5

    return _scanned(cloud, scans, random, random.uniform(1.5, 4.5), label=0)


def _scanned(
    cloud: Cloud, scans: list[LabelledScan], random: Generator, jitter: float, label: int
) -> list[LabelledScan]:
    """The cloud's dBZ, averaged in power over the depth of the beam, leaning with the wind, and with sampling noise."""
    lean, made = random.normal(0, 1.5, 2).tolist(), []
    for scan in scans:
        range_km = np.maximum(scan.gates.range_km, 0.1).astype(np.float32)
        bearing = np.radians(scan.azimuth, dtype=np.float32)[:, None]
        heights = np.stack([beam_height_km(range_km, scan.elevation + off * _BEAM_WIDTH) for off in (0, -0.35, 0.35)])
        east, north = (
            range_km * np.sin(bearing) + lean[0] * heights[0],
            range_km * np.cos(bearing) + lean[1] * heights[0],
        )
        power = np.exp(np.maximum(cloud(east, north, heights[:, None]), -60) * LN_PER_DB).mean(axis=0)
        dbz = np.log(power) / LN_PER_DB
        made.append(_labelled(scan, np.where(dbz > -20, dbz + random.normal(0, jitter, dbz.shape), np.nan), label))
    return made


def interference(scans: list[LabelledScan], random: Generator) -> list[LabelledScan]:
    """Transmitters and the sun: one power all along a ray, steady or in bursts."""
    sources = [
        (
            random.uniform(0, 360),
            random.choice([0.5, 0.7, 1, 2, 4, 8]),
            random.uniform(3, 32),
            random.choice([1, 1, 0.7, 0.4]),
        )
        for _ in range(random.integers(2, 12))
    ]
    jitter, fading = random.uniform(0.5, 3), random.uniform(0, 8)
    made = []
    for scan in scans:
        dbz = np.full(scan.dbz.shape, np.nan)
        spreading = 20 * np.log10(np.maximum(scan.gates.range_km, 0.1) / 100) - fading * scan.elevation
        for bearing, width, dbz_at_100km, duty in sources:
            off = ((scan.azimuth - bearing + 180) % 360 - 180) / width
            for ray in np.flatnonzero(np.abs(off) < 1.5):
                bursts = random.random(scan.gates.count)[np.arange(scan.gates.count) // random.integers(1, 30)] < duty
                level = dbz_at_100km - 8 * off[ray] ** 2 + random.normal(0, 2) + random.normal(0, jitter, len(bursts))
                dbz[ray] = np.fmax(dbz[ray], np.where(bursts, level + spreading, np.nan))
        made.append(_labelled(scan, dbz, 0))
    return made


def specks(scans: list[LabelledScan], random: Generator) -> list[LabelledScan]:
    """Aircraft, ships and other radars' pulses: dots at any height, scattered or strung along spirals."""
    count, dbz_at_100km, made = random.integers(100, 1500), random.uniform(10, 35), []
    for scan in scans:
        rays, gates = scan.dbz.shape
        along, spiral = random.random(count), random.integers(8, size=count)
        ray = np.where(spiral < 5, random.random(8)[spiral] + along * random.normal(0, 0.08), random.random(count))
        dbz = np.full((rays, gates), np.nan)
        length = max(1, round(random.uniform(500, 2000) / scan.gates.spacing_m))
        for across, out in np.ndindex(random.integers(1, 3), length):
            at = ((ray * rays).astype(int) + across) % rays, np.minimum((along * gates).astype(int) + out, gates - 1)
            dbz[at] = dbz_at_100km + random.normal(0, 4, count)
        made.append(_labelled(scan, dbz + 20 * np.log10(np.maximum(scan.gates.range_km, 1) / 100), 0))
    return made


class _Pattern:
    """A smooth random field with waves of many lengths, the long ones strongest."""

    def __init__(self, random: Generator, spread: float, shortest_km: float, longest_km: float) -> None:
        length, heading = np.geomspace(shortest_km, longest_km, _WAVES), random.uniform(0, 2 * np.pi, _WAVES)
        amplitude = length ** random.uniform(0.3, 0.8)
        amplitude *= spread * np.sqrt(2 / (amplitude**2).sum())
        wavenumber, phase = 2 * np.pi / length, random.uniform(0, 2 * np.pi, _WAVES)
        self._waves = np.array([wavenumber * np.sin(heading), wavenumber * np.cos(heading), phase, amplitude], "f4").T

    def at(self, east: np.ndarray, north: np.ndarray) -> Floats:
        east, north = east.astype(np.float32), north.astype(np.float32)
        return sum(
            (size * np.sin(x * east + y * north + phase) for x, y, phase, size in self._waves), np.zeros_like(east)
        )


def _labelled(scan: LabelledScan, dbz: np.ndarray, label: int) -> LabelledScan:
    dbz = dbz.astype(np.float32)
    return LabelledScan(
        scan.elevation, scan.azimuth, scan.gates, {Moment.REFLECTIVITY: dbz, Moment.LABEL: 0 * dbz + label}
    )
