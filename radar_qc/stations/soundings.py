"""Soundings as SPC text, as University of Wyoming pages, in IGRA 2's format, or as a table of levels."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from radar_qc.errors import InputError
from radar_qc.stations.coordinates import LATITUDE, LONGITUDE
from radar_qc.stations.numbers import parse_number
from radar_qc.stations.table_files import WORKBOOK_SUFFIXES, read_table, read_text
from radar_qc.stations.tables import Table, TableOptions
from radar_qc.stations.wet_delay import COLUMNS, Air, read_air

_WIDEST_GAP_HPA = 200  # that between the standard levels of 700 and 500 hPa
_DEEPEST_UNSEEN_HPA = 15  # at the ground, which holds about 5% of the delay
_IGRA_HEADER = re.compile(r"^#(\w{11}) (\d{4}) (\d\d) (\d\d) (\d\d) .{27} ([ \-\d]{7}) ([ \-\d]{8})", re.MULTILINE)
_IGRA_COLUMNS = {
    "pressure (Pa)": slice(9, 15),
    "height (m)": slice(16, 21),
    "temperature (0.1 degC)": slice(22, 27),
    "rh (0.1 %)": slice(28, 33),
    "depression": slice(34, 39),  # of the dewpoint
}
_HIGHEST_TOP_HPA = 400  # with humidity ending lower down, the delay would be short by more than a few percent
_HEADER = ["pressure", "height", "temperature", "dewpoint"]  # the first columns of both text formats


@dataclass(frozen=True)
class Sounding:
    table: Table
    station: str = ""
    time: str = ""  # as the file gives it
    longitude: float = np.nan
    latitude: float = np.nan

    def levels(self) -> Air:
        """The complete ones, from the ground up. An error if they cannot give the delay."""
        path = f"{self.table.path} {self.time}".rstrip()
        listed = _with_heights(read_air(self.table))
        air = listed[listed.complete]
        if len(air.height_m) < 5:
            raise InputError(f"{path}: only {len(air.height_m)} levels have pressure, height, temperature and humidity")
        if np.sum(np.abs(np.diff(air.pressure_hpa))) > 2 * np.ptp(air.pressure_hpa):
            raise InputError(f"{path}: the levels are not those of one ascent; for stations, use --surface")
        air = air[np.argsort(-air.pressure_hpa, kind="stable")]
        ground = np.nanmax(listed.pressure_hpa[np.isfinite(listed.temperature_k)])
        if problem := _humidity_gap(air.pressure_hpa, ground):
            raise InputError(f"{path}: {problem}")
        scale_height = np.ptp(air.height_m) / np.log(air.pressure_hpa[0] / max(air.pressure_hpa[-1], 1e-3))
        if air.pressure_hpa[0] < 500 or not 5000 < scale_height < 11_000:
            raise InputError(f"{path}: not an ascent from the ground with pressure in hPa and height in m")
        return air[air.height_m >= np.maximum.accumulate(air.height_m)]


def _with_heights(air: Air) -> Air:
    """A level without a height gets one from the logarithm of its pressure, between levels that have one."""
    with np.errstate(divide="ignore"):
        rise = -np.log(air.pressure_hpa)
    known = np.flatnonzero(np.isfinite(rise + air.height_m))
    if not known.size:
        return air
    known = known[np.argsort(rise[known])]
    between = np.interp(rise, rise[known], air.height_m[known], np.nan, np.nan)
    return replace(air, height_m=np.where(np.isnan(air.height_m), between, air.height_m))


def _humidity_gap(pressures: np.ndarray, ground: float) -> str | None:
    if pressures[-1] > _HIGHEST_TOP_HPA:
        return f"humidity ends at {pressures[-1]:g} hPa; it must reach {_HIGHEST_TOP_HPA}"
    if ground - pressures[0] > _DEEPEST_UNSEEN_HPA:
        return f"no complete level from the ground, {ground:g} hPa, to {pressures[0]:g} hPa"
    for i in np.flatnonzero(-np.diff(np.maximum(pressures, _HIGHEST_TOP_HPA)) > _WIDEST_GAP_HPA):
        return f"no humidity from {pressures[i]:g} to {pressures[i + 1]:g} hPa; a gap may be {_WIDEST_GAP_HPA} at most"
    return None


def read_soundings(path: Path, options: TableOptions) -> Iterator[Sounding]:
    text = "" if path.suffix.lower() in WORKBOOK_SUFFIXES else read_text(path, options.encoding)
    if "%RAW%" in text:
        yield _spc(path, text)
    elif _IGRA_HEADER.match(text):
        yield from _igra(path, text)
    elif starts := [line.start() for line in re.finditer(r"^ +PRES {3}HGHT {3}TEMP {3}DWPT", text, re.MULTILINE)]:
        yield from (_wyoming(path, text, start, end) for start, end in pairwise([*starts, len(text)]))
    else:
        table = read_table(path, COLUMNS, options)
        place = [table.numbers(name, angle=True)[0] if name in table else np.nan for name in (LONGITUDE, LATITUDE)]
        yield Sounding(table, path.stem, "", *place)


def _igra(path: Path, text: str) -> Iterator[Sounding]:
    """Fixed columns of whole numbers, with -9999 for missing and -8888 for removed."""
    headers, line = list(_IGRA_HEADER.finditer(text)), 1
    for header, end in zip(headers, [*(header.start() for header in headers[1:]), len(text)], strict=True):
        lines = text[header.start() : end].split("\n")
        levels = {number: _igra_level(level) for number, level in enumerate(lines[1:], line + 1) if level.strip()}
        line += len(lines) - 1
        names = [*list(_IGRA_COLUMNS)[:-1], "dewpoint (0.1 degC)"]
        table = Table(path, names, list(levels.values()), list(levels), ",", TableOptions(decimal="."))
        station, year, month, day, hour, latitude, longitude = header.groups()
        time = f"{year}-{month}-{day}" + ("" if hour == "99" else f"T{hour}:00")
        yield Sounding(
            table, station, time, *((parse_number(text.strip(), ".") or 0) / 1e4 for text in (longitude, latitude))
        )


def _igra_level(line: str) -> list[str]:
    cells = (line[columns].strip() for columns in _IGRA_COLUMNS.values())
    pressure, height, temperature, humidity, depression = ("" if cell in ("-9999", "-8888") else cell for cell in cells)
    known = temperature.removeprefix("-").isdecimal() and depression.isdecimal()
    return [pressure, height, temperature, humidity, str(int(temperature) - int(depression)) if known else ""]


def _spc(path: Path, text: str) -> Sounding:
    head, _, rest = text.partition("%RAW%")
    lines = enumerate(rest.partition("%END%")[0].splitlines(), head.count("\n") + 1)
    rows = {number: [cell.strip() for cell in line.split(",")] for number, line in lines if line.strip()}
    station, time = [*head.partition("%TITLE%")[2].split(), "", ""][:2]
    return Sounding(_table(path, rows), station, time)


def _wyoming(path: Path, text: str, start: int, end: int) -> Sounding:
    page = text[start:end]
    lines = enumerate(re.split(r"<|Station information", page)[0].splitlines(), text.count("\n", 0, start) + 1)
    rows = {
        number: [line[column : column + 7].strip() for column in range(0, 28, 7)]
        for number, line in lines
        if re.match(r" *\d+\.\d", line)
    }

    def stated(label: str, pattern: str = r"\S+") -> str:
        return next(iter(re.findall(rf"{label}: *({pattern})", page)), "")

    place = [float(stated(f"Station {name}", r"-?\d+\.\d+") or "nan") for name in ("longitude", "latitude")]
    station = stated("Station identifier") or stated("Station number")
    return Sounding(_table(path, rows), station, stated("Observation time"), *place)


def _table(path: Path, rows: dict[int, list[str]]) -> Table:
    cells = [[*row, "", "", ""][:4] for row in rows.values()]
    return Table(path, _HEADER, cells, list(rows), ",", TableOptions(decimal=".", missing=["-9999", "-999"]))


def station_positions(path: Path, options: TableOptions) -> dict[str, tuple[float, float]]:
    """Longitude and latitude under every name that a table's row gives its station; the leftmost column wins."""
    table = read_table(path, [LONGITUDE, LATITUDE], options)
    places = list(zip(table.numbers(LONGITUDE, angle=True), table.numbers(LATITUDE, angle=True), strict=True))
    columns = reversed(list(zip(*table.rows, strict=True)))
    return {name.upper(): place for column in columns for name, place in zip(column, places, strict=True) if name}
