"""The zenith wet delay of a radio signal, in mm: from a sounding, or from the weather at the surface."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from radar_qc.errors import InputError
from radar_qc.stations.tables import Name, Table, TableOptions, fold, read_table
from radar_qc_models.spatial import BackPropagation, Estimator, Places, Regression, k_folds
from radar_qc_models.spatial.base import Array, Indices

ZERO_CELSIUS = 273.15
PRESSURE = ("pressure", "pressure_hpa", "p0", "pres", "p", "level")
TEMPERATURE = ("temperature", "temperature_k", "temperature_c", "t0", "temp", "t")
HEIGHT = ("height", "height_m", "h0", "hght", "elevation", "elev", "altitude", "geopotential height_m", "z", "h")
VAPOUR = ("vapour_pressure", "vapour_hpa", "vapor_pressure", "e0", "e")
DEW_POINT = ("dewpoint", "dewpoint_c", "dew point temperature_c", "dwpt", "td")
HUMIDITY = ("rh", "relative_humidity", "humidity", "relh")
COLUMNS = (PRESSURE, TEMPERATURE, HEIGHT, VAPOUR + DEW_POINT + HUMIDITY)


@dataclass(frozen=True, eq=False)
class Air:
    """Levels of a sounding, or the surface at several stations."""

    pressure_hpa: Array
    temperature_k: Array
    height_m: Array
    vapour_hpa: Array

    def __getitem__(self, rows: np.ndarray) -> "Air":
        return Air(*(column[rows] for column in vars(self).values()))

    @property
    def complete(self) -> np.ndarray:
        return np.isfinite(self.pressure_hpa + self.temperature_k + self.height_m + self.vapour_hpa)

    @property
    def places(self) -> Places:
        """As an estimator's input: four covariates and no position."""
        columns = np.column_stack(list(vars(self).values()))
        return Places(columns[:, :0], columns, axes=0)


def saturation_pressure(temperature_k: Array) -> Array:
    """Over water, hPa (Bolton 1980).

    >>> round(float(saturation_pressure(293.15)), 1)
    23.4
    """
    celsius = temperature_k - ZERO_CELSIUS
    return 6.112 * np.exp(17.67 * celsius / (celsius + 243.5))


def integrated_delay(levels: Air) -> float:
    """1e-6 times the integral over height of the wet refractivity, 22.1 e/T + 3.739e5 e/T^2."""
    ratio = levels.vapour_hpa / levels.temperature_k
    return float(1e-3 * np.trapezoid(22.1 * ratio + 3.739e5 * ratio / levels.temperature_k, levels.height_m))


def hopfield(surface: Air) -> Array:
    """Wet refractivity falls as a quartic to nothing at 11 km."""
    return 155.2e-4 * 4810 * surface.vapour_hpa / surface.temperature_k**2 * (11_000 - surface.height_m)


def saastamoinen(surface: Air) -> Array:
    return 2.2768 * (1255 / surface.temperature_k + 0.05) * surface.vapour_hpa


FORMULAS = {"hopfield": hopfield, "saastamoinen": saastamoinen}


def learned_models() -> dict[str, Estimator]:
    """Both take pressure, temperature, height and vapour pressure; the network is 4 x 15 x 1."""
    return {"regression": Regression(), "network": BackPropagation(hidden=(15,))}


def read_surface(path: Path, reading: TableOptions) -> tuple[Table, Air]:
    table = read_table(path, COLUMNS, reading)
    air = read_air(table)
    for row in np.flatnonzero((air.pressure_hpa < 300) | (air.height_m > 9000))[:1]:
        raise InputError(f"{path}, line {table.lines[row]}: not a surface pressure in hPa with a height in m")
    return table, air


def read_examples(path: Path, reading: TableOptions) -> tuple[Air, Array, Indices]:
    """Surface values, their `zwd_mm`, and ten folds, which keep a `station` together if there are several."""
    table, air = read_surface(path, reading)
    delays = table.numbers("zwd_mm")
    usable = air.complete & np.isfinite(delays)
    if usable.sum() < 10:
        raise InputError(f"{path}: only {usable.sum()} rows have every surface value and zwd_mm; 10 are needed")
    if not usable.all():
        reading.tell(f"{path}: {np.sum(~usable)} incomplete rows left out")
    names = [*map(fold, table.text("station"))] if "station" in table else [""] * len(usable)
    stations = np.unique(np.array(names)[usable], return_inverse=True)[1]
    return air[usable], delays[usable], stations % 10 if stations.any() else k_folds(len(stations))


def read_air(table: Table) -> Air:
    """Temperatures are in K or degrees C, which their size tells apart. A value that air cannot have is an error."""

    def checked(name: Name, values: Array, low: float, high: float, unit: str) -> Array:
        for row in np.flatnonzero((values < low) | (values > high))[:1]:
            where = f"{table.path}, line {table.lines[row]}"
            raise InputError(f"{where}: {table.text(name)[row]} is not a possible {name[0]} in {unit}")
        return values

    def kelvin(name: Name) -> Array:
        values = table.numbers(name)
        return checked(name, values + ZERO_CELSIUS * (not (values > 140).any()), 140, 333, "K or degrees C")

    temperature = kelvin(TEMPERATURE)
    if VAPOUR in table:
        vapour = checked(VAPOUR, table.numbers(VAPOUR), 0, 80, "hPa")
    elif DEW_POINT in table:
        vapour = saturation_pressure(kelvin(DEW_POINT))
    else:
        percent = checked(HUMIDITY, table.numbers(HUMIDITY), 0, 110, "percent")
        if not (percent > 1.1).any():
            raise InputError(f"{table.path}: relative humidity must be in percent, not a fraction")
        vapour = percent / 100 * saturation_pressure(temperature)
    pressure = checked(PRESSURE, table.numbers(PRESSURE, coordinate=True), 0, 1100, "hPa")
    height = np.where(np.isnan(temperature), np.nan, table.numbers(HEIGHT, coordinate=True))  # junk below the ground
    return Air(pressure, temperature, checked(HEIGHT, height, -500, 60_000, "m"), vapour)
