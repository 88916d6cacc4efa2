"""Where a table's rows are, and which of them cannot be there."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pyproj import CRS
from pyproj.exceptions import CRSError
from scipy.spatial import KDTree

from radar_qc.errors import InputError, UsageError
from radar_qc.geography.grids import LONLAT, transform
from radar_qc.stations.tables import Name, Table, bare_name
from radar_qc.stations.units import METRE, Unit
from radar_qc_models.spatial import Globe
from radar_qc_models.spatial.base import Array, Mask

LONGITUDE = (
    "lon",
    "longitude",
    "long",
    "lng",
    "longitud",
    "geolaenge",
    "laenge",
    "länge",
    "経度",
    "经度",
    "經度",
    "경도",
)
LATITUDE = ("lat", "latitude", "latitud", "geobreite", "breite", "緯度", "纬度", "위도")
_LONGITUDE_NAME = re.compile(
    r"(?<![a-z])(lon|long|lng|x?lon(dd|deg)?)(?![a-z])|longitud|l(ä|ae)nge|経度|经度|經度|경도"
)
_LATITUDE_NAME = re.compile(r"(?<![a-z])[xy]?lat(dd|deg)?(?![a-z])|latitud|breite|緯度|纬度|위도")
_MOST_IMPOSSIBLE = 0.1  # share of rows; with more, the columns are wrong and not the rows
_FEWEST_TO_PLACE = 8
_FAR_RADII, _APART_SPACINGS = 2.0, 4.0


@dataclass(frozen=True)
class Coordinates:
    """The columns that hold the stations' positions. A `crs` of None is an unknown plane."""

    x: Name
    y: Name
    crs: CRS | None
    stated: CRS | None = None  # of the output, which differs if longitude and latitude are to be projected
    unit: Unit | None = None  # on a plane

    @classmethod
    def parse(cls, x: str | None, y: str | None, stated: str | None) -> Self:
        """Columns named like longitude and latitude, or not named at all, are in degrees."""
        if x and y and x.casefold() == y.casefold():
            raise UsageError(f"--x and --y are both {x!r}")
        if x and y and _are_degrees(y, x):
            raise UsageError(f"--x is longitude and --y is latitude: swap {x!r} and {y!r}")
        try:
            system = CRS(stated) if stated else None
        except CRSError as error:
            raise UsageError(f"--crs: {error}") from error
        degrees = _are_degrees(x or "lon", y or "lat") and not (system and system.is_geographic)
        return cls(x or LONGITUDE, y or LATITUDE, LONLAT if degrees else system, system)

    @property
    def geographic(self) -> bool:
        return self.crs is not None and self.crs.is_geographic

    @property
    def names_elsewhere(self) -> list[Name]:
        """What another table may call the columns."""
        own = [(name, bare_name(name)) if isinstance(name, str) else name for name in (self.x, self.y)]
        return [own[0] + LONGITUDE, own[1] + LATITUDE] if self.crs else [*own]

    def of_stations(self, table: Table) -> tuple[Self, Array, Array]:
        """The positions, and these coordinates with what the stations' table shows of them."""
        settled = self
        projecting = self.geographic and self.stated and not self.stated.is_geographic
        if projecting and np.nanmedian(np.abs(table.numbers(self.y, angle=True))) > 360:  # only named like degrees
            settled = replace(self, crs=self.stated)
        if not settled.geographic:
            settled = replace(settled, unit=_axis_unit(settled.crs) if settled.crs else _length_unit(table, self.x))
        x, y = settled._read(table, self.x, self.y)
        if settled.geographic and (impossible := beyond_degrees(x, y)).mean() > _MOST_IMPOSSIBLE:
            raise _not_degrees(table, x, y, impossible)
        in_metres = settled.crs and settled.unit and settled.unit.scale <= 1
        if in_metres and not beyond_degrees(x, y).any():
            raise InputError(
                f"{table.path}: the positions look like degrees, not like {settled.stated}; give EPSG:4326"
            )
        return settled, x, y

    def of_targets(self, table: Table) -> tuple[Array, Array]:
        """Another table's positions, in the stations' system."""
        names = [table.heading(name) for name in self.names_elsewhere]
        projected = self.crs and not self.geographic and self.x not in table and _are_degrees(*names)
        own = replace(self, crs=LONLAT) if projected else self
        x, y = own._read(table, *names)
        if own.geographic and (impossible := beyond_degrees(x, y)).any():
            raise _not_degrees(table, x, y, impossible)
        return transform(x, y, own.crs, self.crs)

    def _read(self, table: Table, x: Name, y: Name) -> tuple[Array, Array]:
        def column(name: Name) -> Array:
            if self.geographic:
                return _degrees(table, name)
            values, own = table.numbers(name, coordinate=True), _length_unit(table, name)
            if own and own != METRE and not self.unit:
                raise InputError(
                    f"{table.path}: {table.heading(name)!r} is in {own.name}; state the stations' unit too"
                )
            return own.convert(values, self.unit) if own and self.unit else values

        return column(x), column(y)


def _are_degrees(x: str, y: str) -> bool:
    return bool(_LONGITUDE_NAME.search(x.casefold()) and _LATITUDE_NAME.search(y.casefold()))


def _length_unit(table: Table, name: Name) -> Unit | None:
    unit = table.unit(name)
    return unit if unit and unit.quantity == METRE.quantity else None


def _axis_unit(crs: CRS) -> Unit:
    return Unit(crs.axis_info[0].unit_name, "length", crs.axis_info[0].unit_conversion_factor)


def _degrees(table: Table, name: Name) -> Array:
    """A heading may say that the numbers count west or south."""
    values, unit = table.numbers(name, angle=True), table.unit(name)
    reversed_ = unit and re.fullmatch(r"(°|deg(rees?)?)? ?(w|west|s|south)", unit.name.casefold())
    return -np.abs(values) if reversed_ else values


def beyond_degrees(x: Array, y: Array) -> Mask:
    return (np.abs(x) > 360) | (np.abs(y) > 90)


def _not_degrees(table: Table, x: Array, y: Array, impossible: Mask) -> InputError:
    row = impossible.argmax()
    return InputError(f"{table.where(row)}: {x[row]:g}, {y[row]:g} is not a longitude and a latitude in degrees")


def misplaced(x: Array, y: Array, geographic: bool) -> dict[int, str]:
    """Those of these distinct places that lie far from the network, and that a usual slip explains. An island stays."""
    found = {int(i): "not a longitude and a latitude" for i in np.flatnonzero(beyond_degrees(x, y) & geographic)}
    if len(x) < _FEWEST_TO_PLACE:
        return found | {int(i): "at 0, 0" for i in np.flatnonzero((x == 0) & (y == 0) & geographic)}
    globe = Globe(x, y) if geographic else None

    def points(east: Array, north: Array) -> Array:
        return globe.places(east, north).points if globe else np.column_stack([east, north])

    stated = points(x, y)
    from_middle = np.linalg.norm(stated - np.median(stated, axis=0), axis=1)
    far = from_middle > _FAR_RADII * np.quantile(from_middle, 0.85)
    network = KDTree(stated[~far])
    gaps = network.query(stated, 2)[0]
    apart = _APART_SPACINGS * np.quantile(gaps[~far, 1], 0.75)
    far &= gaps[:, 0] > apart
    slips = {"x has the wrong sign": (-x, y), "y has the wrong sign": (x, -y), "x and y have the wrong sign": (-x, -y)}
    for slip, undone in (slips | {"x and y are swapped": (y, x)}).items():
        fits = np.flatnonzero(far)[network.query(points(*undone)[far])[0] < apart]
        found |= dict.fromkeys(fits.tolist(), slip)
    return found | dict.fromkeys(np.flatnonzero((x == 0) & (y == 0) & (far | (gaps[:, 1] > apart))).tolist(), "at 0, 0")
