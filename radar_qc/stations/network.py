"""A table's usable stations: where they are, their values and their covariates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pyproj import CRS
from pyproj.exceptions import CRSError

from radar_qc.errors import InputError, UsageError
from radar_qc.geography.grids import LONLAT, Raster
from radar_qc.geography.rasters import is_raster_name, read_raster
from radar_qc.stations.tables import Name, Table
from radar_qc_models.spatial import Globe, Places
from radar_qc_models.spatial.base import Array

LONGITUDE = ("lon", "longitude", "long", "lng")
LATITUDE = ("lat", "latitude")
_LONGITUDE_NAME = re.compile(
    r"(?<![a-z])(lon|long|lng|x?lon(dd|deg)?)(?![a-z])|longitud|l(ä|ae)nge|経度|经度|經度|경도"
)
_LATITUDE_NAME = re.compile(r"(?<![a-z])[xy]?lat(dd|deg)?(?![a-z])|latitud|breite|緯度|纬度|위도")


@dataclass(frozen=True)
class Covariate:
    """A column, a raster, or both: then the column serves in the tables that have it."""

    name: str
    column: str | None = None
    raster: Raster | None = None

    @classmethod
    def parse(cls, text: str, crs: CRS | None) -> "Covariate":
        """COLUMN, FILE or COLUMN=FILE."""
        if not is_raster_name(text):
            return cls(text, column=text)
        column, _, file = ("", "", text) if Path(text).is_file() or "=" not in text else text.partition("=")
        return cls(text, column or None, read_raster(Path(file), crs))

    def at(self, x: Array, y: Array, crs: CRS | None, table: Table | None = None) -> Array:
        if self.column and table is not None and (self.column in table or not self.raster):
            return table.numbers(self.column)
        if not self.raster:
            raise UsageError(f"a grid needs {self.name!r} in every cell: give --covariate {self.name}=RASTER")
        return self.raster.at(x, y, crs)


@dataclass(frozen=True, eq=False)
class StationNetwork:
    x: Array
    y: Array
    values: Array
    covariates: Array  # one row for each covariate
    crs: CRS | None

    @property
    def geographic(self) -> bool:
        return self.crs is not None and self.crs.is_geographic

    @cached_property
    def places(self) -> Places:
        return self.places_at(self.x, self.y, self.covariates)

    def places_at(self, x: Array, y: Array, covariates: Array) -> Places:
        """Other places, in the same frame as the stations."""
        return (Globe(self.x, self.y).places if self.geographic else Places.of)(x, y, *covariates)

    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east, north. Across the date line, east is over 180."""
        x = self.x
        if self.geographic:
            around = np.sort(x % 360)
            west = around[np.diff(around, prepend=around[-1] - 360).argmax()]
            x = (west + 180) % 360 - 180 + (x % 360 - west) % 360
        return x.min(), self.y.min(), x.max(), self.y.max()


def coordinate_system(x: str, y: str, stated: str | None) -> CRS | None:
    """The stated one; else longitude and latitude, if the columns are named so; else an unknown plane."""
    if x.casefold() == y.casefold():
        raise UsageError(f"--x and --y are both {x!r}")
    if _LATITUDE_NAME.search(x.casefold()) and _LONGITUDE_NAME.search(y.casefold()):
        raise UsageError(f"--x is longitude and --y is latitude: swap {x!r} and {y!r}")
    if stated:
        try:
            return CRS(stated)
        except CRSError as error:
            raise UsageError(f"--crs: {error}") from error
    return LONLAT if _LONGITUDE_NAME.search(x.casefold()) and _LATITUDE_NAME.search(y.casefold()) else None


def positions(table: Table, x: Name, y: Name, crs: CRS | None) -> tuple[Array, Array]:
    east, north = table.numbers(x, coordinate=True), table.numbers(y, coordinate=True)
    if crs and crs.is_geographic:
        for row in np.flatnonzero((np.abs(east) > 360) | (np.abs(north) > 90))[:1]:
            where = f"{table.path}, line {table.lines[row]}"
            raise InputError(f"{where}: {east[row]:g}, {north[row]:g} is not a longitude and a latitude in degrees")
    return east, north


def read_network(
    table: Table, x: Name, y: Name, value: Name, crs: CRS | None, covariates: Sequence[Covariate] = ()
) -> StationNetwork:
    """Rows that lack anything are left out, and rows at one place averaged; the table's `tell` hears of both."""
    east, north = positions(table, x, y, crs)
    columns = np.array([east, north, table.numbers(value), *(c.at(east, north, crs, table) for c in covariates)])
    usable = np.ones(len(east), bool)
    for name, column in zip(["position", "position", "value", *(c.name for c in covariates)], columns, strict=True):
        if (lacking := usable & np.isnan(column)).any():
            first = table.lines[lacking.argmax()]
            table.reading.tell(f"{table.path}: {lacking.sum()} rows with no {name} left out (first: line {first})")
        usable &= ~lacking
    if not usable.any():
        raise InputError(f"{table.path}: no row has a position, a value and every covariate")
    east, north, values = columns[:3, usable]
    return _merge_repeats(StationNetwork(east, north, values, columns[3:, usable], crs), table)


def _merge_repeats(network: StationNetwork, table: Table) -> StationNetwork:
    x = (network.x % 360).round(9) if network.geographic else network.x
    _, first, place, count = np.unique(x + 1j * network.y, return_index=True, return_inverse=True, return_counts=True)
    if count.max() == 1:
        return network
    order, columns = np.argsort(first), np.vstack([network.values, network.covariates])
    means = columns[:, first] + [np.bincount(place, column - column[first][place]) / count for column in columns]
    table.reading.tell(
        f"{table.path}: {count[count > 1].sum()} rows are repeats at {np.sum(count > 1)} places, and were averaged "
        f"(they lie up to {np.abs(network.values - means[0][place]).max():.3g} from their mean)"
    )
    kept = first[order]
    return replace(network, x=network.x[kept], y=network.y[kept], values=means[0, order], covariates=means[1:, order])
