"""Where a sweep's bins lie, and random patterns to lay over them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from radar_qc.geometry import beam_height_km
from radar_qc.volume import Floats

_TILE = 256


class Weather(NamedTuple):
    """A field of rain, and where in it a radar stands."""

    seed: int
    east_km: float = 0.0
    north_km: float = 0.0


@dataclass(frozen=True, eq=False)
class SimulatedSweep:
    """One sweep at one time. Arrays broadcast to rays x gates."""

    seed: int
    seconds: float  # since 1970
    elevation: float
    azimuth: Floats  # degrees, a column
    range_km: Floats  # a row
    weather: Weather

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.azimuth), len(self.range_km)

    @cached_property
    def height_km(self) -> Floats:
        return beam_height_km(self.range_km, self.elevation)

    @cached_property
    def east_north_km(self) -> tuple[Floats, Floats]:
        ground, bearing = self.range_km * np.float32(np.cos(np.radians(self.elevation))), np.radians(self.azimuth)
        return ground * np.sin(bearing), ground * np.cos(bearing)

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, int(self.seconds) % 2**32, round(self.elevation * 100) % 2**32])

    def noise(self, spread: Floats | float = 1.0) -> Floats:
        """New in every bin of every scan."""
        return self._random.standard_normal(self.shape, np.float32) * spread

    def fixed_noise(self, layer: int) -> Floats:
        """Different in every bin, and the same in every scan."""
        return np.random.default_rng([self.seed, layer]).standard_normal(self.shape, np.float32)

    def pattern(self, layer: int, size_km: float, drift: tuple[float, float] = (0, 0)) -> Floats:
        """A smooth field of unit variance with features about `size_km` across, drifting east and north in m/s."""
        return self._pattern(Weather(self.seed), layer, size_km, drift)

    def weather_pattern(self, layer: int, size_km: float, drift: tuple[float, float]) -> Floats:
        """As `pattern`, but the same for all radars under one weather."""
        return self._pattern(self.weather, layer, size_km, drift)

    def _pattern(self, weather: Weather, layer: int, size_km: float, drift: tuple[float, float]) -> Floats:
        step_km = size_km / 12
        x, y = (
            place / step_km - np.float32((speed * self.seconds / 1000 - offset) / step_km % _TILE)
            for place, speed, offset in zip(self.east_north_km, drift, (weather.east_km, weather.north_km), strict=True)
        )
        return _interpolate(_tile(weather.seed, layer), x, y)

    def radial(self, east: float, north: float) -> Floats:
        """The part of a horizontal motion that is away from the radar."""
        bearing, level = np.radians(self.azimuth), np.cos(np.radians(self.elevation))
        return (level * (east * np.sin(bearing) + north * np.cos(bearing))).astype(np.float32)


@lru_cache(32)
def _tile(seed: int, layer: int) -> Floats:
    """Noise with a falling spectrum, which joins up at its edges. The last row and column repeat the first."""
    white = np.random.default_rng([seed, layer]).standard_normal((_TILE, _TILE))
    frequency = np.hypot(np.fft.fftfreq(_TILE)[:, None], np.fft.rfftfreq(_TILE)) * 24
    field = np.fft.irfft2(np.fft.rfft2(white) * frequency / (1 + frequency**2) ** 2)
    return np.pad(field / field.std(), (0, 1), "wrap").astype(np.float32)


def _interpolate(tile: Floats, x: Floats, y: Floats) -> Floats:
    left, low = np.floor(x), np.floor(y)
    corner = low.astype(np.intp) % _TILE * (_TILE + 1) + left.astype(np.intp) % _TILE
    a, b, c, d = (tile.ravel()[offset:].take(corner) for offset in (0, 1, _TILE + 1, _TILE + 2))
    below, above = a + (b - a) * (x - left), c + (d - c) * (x - left)
    return below + (above - below) * (y - low)
