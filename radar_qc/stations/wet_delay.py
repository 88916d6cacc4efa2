"""The zenith wet delay of a radio signal, in mm: from a sounding, or from the weather at the surface."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from radar_qc.errors import InputError
from radar_qc.stations.table_files import read_table
from radar_qc.stations.tables import Name, Table, TableOptions, fold
from radar_qc.stations.units import HECTOPASCAL, KELVIN, METRE, MILLIMETRE, PERCENT, Unit
from radar_qc_models.spatial import BackPropagation, Estimator, Places, Regression, k_folds
from radar_qc_models.spatial.base import Array, Indices

ZERO_CELSIUS = 273.15
PRESSURE = ("pressure", "p0", "pres", "p", "level")
TEMPERATURE = ("temperature", "t0", "temp", "t")
HEIGHT = ("height", "h0", "hght", "elevation", "elev", "altitude", "geopotential height", "z", "h")
VAPOUR = ("vapour_pressure", "vapour", "vapor_pressure", "e0", "e")
DEW_POINT = ("dewpoint", "dew point temperature", "dwpt", "td")
HUMIDITY = ("rh", "relative_humidity", "humidity", "relh")
DELAY = ("zwd_mm", "zwd")
_MOST_SATURATION, _VAPOUR_NOISE_HPA = 1.1, 0.1  # what a sensor's error allows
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
    """Saturation vapour pressure over water in hPa, from the temperature in K.

    6.112 exp(17.67 t / (t + 243.5)), with t in degrees C (Bolton 1980).

    >>> round(float(saturation_pressure(293.15)), 1)
    23.4
    """
    celsius = temperature_k - ZERO_CELSIUS
    return 6.112 * np.exp(17.67 * celsius / (celsius + 243.5))


def integrated_delay(levels: Air) -> float:
    """Zenith wet delay in mm of a sounding, by the trapezoidal rule.

    In metres it is 1e-6 times the integral over height of the wet refractivity, 22.1 e/T + 3.739e5 e/T^2, with e in hPa
    and T in K (the constants of Bevis and others 1994).
    """
    ratio = levels.vapour_hpa / levels.temperature_k
    return float(1e-3 * np.trapezoid(22.1 * ratio + 3.739e5 * ratio / levels.temperature_k, levels.height_m))


def hopfield(surface: Air) -> Array:
    """Zenith wet delay in mm, if wet refractivity falls as a quartic to nothing at 11 km (Hopfield 1969).

    In metres it is 155.2e-7 x 4810 x e/T^2 x (11000 - h), with e in hPa, T in K and h in m.
    """
    return 155.2e-4 * 4810 * surface.vapour_hpa / surface.temperature_k**2 * (11_000 - surface.height_m)


def saastamoinen(surface: Air) -> Array:
    """Zenith wet delay in mm (Saastamoinen 1972).

    In metres it is 0.0022768 (1255/T + 0.05) e, with e in hPa and T in K.
    """
    return 2.2768 * (1255 / surface.temperature_k + 0.05) * surface.vapour_hpa


FORMULAS = {"hopfield": hopfield, "saastamoinen": saastamoinen}


def learned_models() -> dict[str, Estimator]:
    """Both take pressure, temperature, height and vapour pressure; the network is 4 x 15 x 1."""
    return {"regression": Regression(), "network": BackPropagation(hidden=(15,))}


def read_surface(path: Path, options: TableOptions) -> tuple[Table, Air]:
    table = read_table(path, COLUMNS, options)
    air = read_air(table)
    for row in np.flatnonzero((air.pressure_hpa < 300) | (air.height_m > 9000))[:1]:
        raise InputError(f"{table.where(row)}: not a surface pressure in hPa with a height in m")
    return table, air


def read_examples(path: Path, options: TableOptions) -> tuple[Air, Array, Indices]:
    """Surface values, their `zwd_mm`, and ten folds, which keep a `station` together if there are several."""
    table, air = read_surface(path, options)
    delays = table.in_unit(DELAY, table.numbers(DELAY), MILLIMETRE)
    usable = air.complete & np.isfinite(delays)
    if usable.sum() < 10:
        raise InputError(f"{path}: only {usable.sum()} rows have every surface value and zwd_mm; 10 are needed")
    if not usable.all():
        options.tell(f"{path}: {np.sum(~usable)} incomplete rows left out")
    names = [*map(fold, table.text("station"))] if "station" in table else [""] * len(usable)
    stations = np.unique(np.array(names)[usable], return_inverse=True)[1]
    return air[usable], delays[usable], stations % 10 if stations.any() else k_folds(len(stations))


def read_air(table: Table) -> Air:
    """In the units that the headings state, or else hPa, m, and K or degrees C. What air cannot have is an error."""
    temperature = _kelvin(table, TEMPERATURE)
    pressure = _checked(table, PRESSURE, table.numbers(PRESSURE, coordinate=True), HECTOPASCAL, (0, 1100))
    height = np.where(np.isnan(temperature), np.nan, table.numbers(HEIGHT, coordinate=True))  # junk below the ground
    saturation = saturation_pressure(temperature)
    vapour = _vapour(table, saturation)
    for row in np.flatnonzero(vapour > _MOST_SATURATION * saturation + _VAPOUR_NOISE_HPA)[:1]:
        raise InputError(f"{table.where(row)}: the dewpoint is above the temperature")
    return Air(pressure, temperature, _checked(table, HEIGHT, height, METRE, (-500, 60_000)), vapour)


def _vapour(table: Table, saturation: Array) -> Array:
    """Each row's from the first measure of humidity that it has."""
    measures = []
    if VAPOUR in table:
        measures.append(_checked(table, VAPOUR, table.numbers(VAPOUR), HECTOPASCAL, (0, 80)))
    if DEW_POINT in table:
        measures.append(saturation_pressure(_kelvin(table, DEW_POINT)))
    if HUMIDITY in table and (not measures or np.isnan(measures).all(axis=0).any()):
        percent = _checked(table, HUMIDITY, table.numbers(HUMIDITY), PERCENT, (0, 110))
        if (percent > 0).any() and not (percent > 1.1).any():
            raise InputError(f"{table.path}: relative humidity must be in percent, not a fraction")
        measures.append(percent / 100 * saturation)
    return np.choose(np.isnan(measures).argmin(axis=0), measures)


def _kelvin(table: Table, name: Name) -> Array:
    values = table.numbers(name)
    if not (table.unit(name) or (values > 140).any()):
        values = values + ZERO_CELSIUS
    return _checked(table, name, values, KELVIN, (140, 333))


def _checked(table: Table, name: Name, values: Array, unit: Unit, limits: tuple[float, float]) -> Array:
    values = table.in_unit(name, values, unit)
    for row in np.flatnonzero((values < limits[0]) | (values > limits[1]))[:1]:
        stated = table.unit(name)
        units = stated.name if stated else "K or degrees C" if unit == KELVIN else unit.name
        raise InputError(f"{table.where(row)}: {table.text(name)[row]} is not a possible {name[0]} in {units}")
    return values
