"""Soundings as SPC text, as University of Wyoming pages, or as a table of levels."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from radar_qc.errors import InputError
from radar_qc.stations.network import LATITUDE, LONGITUDE
from radar_qc.stations.tables import Table, TableOptions, read_table, read_text
from radar_qc.stations.wet_delay import COLUMNS, Air, read_air

_HIGHEST_TOP_HPA = 400  # with humidity ending lower down, the delay would be short by more than a few percent
_HEADER = ["pressure", "height", "temperature", "dewpoint"]  # the first columns of both text formats


@dataclass(frozen=True)
class Sounding:
    levels: Air  # complete ones, from the ground up
    station: str = ""
    time: str = ""  # as the file gives it
    longitude: float = np.nan
    latitude: float = np.nan


def read_soundings(path: Path, reading: TableOptions) -> list[Sounding]:
    text = read_text(path)
    if "%RAW%" in text:
        return [_spc(path, text)]
    if starts := [heading.start() for heading in re.finditer(r"^ +PRES {3}HGHT {3}TEMP {3}DWPT", text, re.MULTILINE)]:
        return [_wyoming(path, text, start, end) for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]
    table = read_table(path, COLUMNS, reading)
    place = [table.numbers(name, coordinate=True)[0] if name in table else np.nan for name in (LONGITUDE, LATITUDE)]
    return [Sounding(_levels(table), path.stem, "", *place)]


def _spc(path: Path, text: str) -> Sounding:
    head, _, rest = text.partition("%RAW%")
    lines = enumerate(rest.partition("%END%")[0].splitlines(), head.count("\n") + 1)
    rows = {number: [cell.strip() for cell in line.split(",")] for number, line in lines if line.strip()}
    station, time = [*head.partition("%TITLE%")[2].split(), "", ""][:2]
    return Sounding(_levels(_table(path, rows)), station, time)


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
    return Sounding(_levels(_table(path, rows)), station, stated("Observation time"), *place)


def _table(path: Path, rows: dict[int, list[str]]) -> Table:
    cells = [[*row, "", "", ""][:4] for row in rows.values()]
    return Table(path, _HEADER, cells, list(rows), ",", TableOptions(decimal=".", missing=["-9999", "-999"]))


def _levels(table: Table) -> Air:
    air = read_air(table)
    air = air[air.complete]
    if len(air.height_m) < 5:
        raise InputError(
            f"{table.path}: only {len(air.height_m)} levels have pressure, height, temperature and humidity"
        )
    if np.sum(np.abs(np.diff(air.pressure_hpa))) > 2 * np.ptp(air.pressure_hpa):
        raise InputError(f"{table.path}: the levels are not those of one ascent; for stations, use --surface")
    air = air[np.argsort(-air.pressure_hpa, kind="stable")]
    if air.pressure_hpa[-1] > _HIGHEST_TOP_HPA:
        raise InputError(
            f"{table.path}: humidity ends at {air.pressure_hpa[-1]:g} hPa; it must reach {_HIGHEST_TOP_HPA}"
        )
    scale_height = np.ptp(air.height_m) / np.log(air.pressure_hpa[0] / max(air.pressure_hpa[-1], 1e-3))
    if air.pressure_hpa[0] < 500 or not 5000 < scale_height < 11_000:
        raise InputError(f"{table.path}: not an ascent from the ground with pressure in hPa and height in m")
    return air[air.height_m >= np.maximum.accumulate(air.height_m)]


def station_positions(path: Path, reading: TableOptions) -> dict[str, tuple[float, float]]:
    """Longitude and latitude under every name that a table's row gives its station; the leftmost column wins."""
    table = read_table(path, [LONGITUDE, LATITUDE], reading)
    places = list(zip(table.numbers(LONGITUDE, coordinate=True), table.numbers(LATITUDE, coordinate=True), strict=True))
    columns = reversed(list(zip(*table.rows, strict=True)))
    return {name.upper(): place for column in columns for name, place in zip(column, places, strict=True) if name}
