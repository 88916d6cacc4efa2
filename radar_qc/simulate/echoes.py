"""Each kind of echo, as it would be measured if it were alone."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from radar_qc.simulate.scene import SimulatedSweep
from radar_qc.volume import Floats

NOTHING = -99.0  # dBZ
_WIND = (11.0, 5.0)  # m/s, east and north
_MELTING_KM = 3.2


class Echo(NamedTuple):
    """Reflectivity, then the mean and the spread from bin to bin of each other moment."""

    dbz: Floats
    velocity: tuple[Floats | float, float]
    width: tuple[float, float]
    zdr: tuple[Floats | float, float]
    rhohv: tuple[float, float]
    phidp: tuple[Floats | float, float]


def rain(scene: SimulatedSweep, cover: float) -> Echo:
    """Areas of layered rain with a bright band, and deeper cells inside them, carried by the wind."""
    area = scene.weather_pattern(1, 70, _WIND) + 0.2 * scene.weather_pattern(2, 14, (9, 7))
    inside = np.tanh(2.2 * np.maximum(area + NormalDist().inv_cdf(min(max(cover, 1e-9), 1 - 1e-9)), 0))
    cells = np.clip(scene.weather_pattern(3, 18, (12, 3)) - 0.6, 0, 2.2) * inside
    ground = -4 + 31 * inside + 11 * cells + 2.2 * scene.weather_pattern(4, 7, _WIND)
    height = scene.height_km
    aloft = np.maximum(height - _MELTING_KM - 1.5 * cells, 0)
    bright_band = 3 * np.exp(-(((height - _MELTING_KM + 0.3) / 0.4) ** 2))
    dbz = np.where(inside > 0, ground + bright_band - 4 * aloft - 0.2 * aloft**2 + scene.noise(0.9), NOTHING)
    step_km = np.gradient(scene.range_km) if scene.shape[1] > 1 else 0
    phidp = 30 + np.cumsum(1.2e-3 * 10 ** (0.065 * dbz) * step_km, axis=1)
    zdr = np.where(aloft > 0, 0.2, np.maximum(0.045 * (dbz - 12), 0.1))
    return Echo(dbz, (scene.radial(*_WIND), 0.5), (1.8, 0.4), (zdr, 0.25), (0.99, 0.005), (phidp, 2))


def clutter(scene: SimulatedSweep) -> Echo:
    """Hills and buildings: spiky, shallow, still, and in the same bins in every scan."""
    terrain = scene.pattern(5, 12) + 2.2 * np.exp(-scene.range_km / 12) - scene.range_km / 70 - 0.35
    dbz = 16 + 14 * np.minimum(terrain, 1.6) + 10 * scene.fixed_noise(6) - 17 * max(scene.elevation - 0.5, 0)
    hit = terrain + 0.3 * scene.fixed_noise(7) > 0
    dbz = np.where(hit, np.minimum(dbz, 62) + scene.noise(1.2), NOTHING)
    return Echo(dbz, (0, 0.15), (0.4, 0.2), (0, 4), (0.7, 0.14), (120, 70))


def bloom(scene: SimulatedSweep) -> Echo:
    """Migrating birds: a weak, grainy layer all round the radar, which the beam leaves as it climbs."""
    aspect = np.cos(2 * np.radians(scene.azimuth - 110))
    layer = 14 - 5.5 * scene.height_km - 6 * scene.height_km**2 - scene.range_km / 25
    dbz = np.maximum(layer + 1.5 * aspect + scene.pattern(8, 25, (-3, -9)) + scene.noise(3.8), NOTHING)
    return Echo(dbz, (scene.radial(-4, -12), 2.5), (3.5, 1.3), (3 + 1.5 * aspect, 2.5), (0.6, 0.14), (90, 40))


def spoke(scene: SimulatedSweep) -> Echo:
    """Another transmitter: the same power at every range, along one or two low rays."""
    bearing = scene.azimuth[np.random.default_rng([scene.seed, 9]).integers(scene.shape[0])]
    off_axis = np.abs((scene.azimuth - bearing + 180) % 360 - 180)
    dbz = 20 * np.log10(scene.range_km) - 19 - 9 * off_axis**2 - 14 * max(scene.elevation - 0.5, 0) + scene.noise(2.5)
    return Echo(np.maximum(dbz, NOTHING), (0, 9), (7, 2), (4, 2), (0.3, 0.12), (180, 90))
