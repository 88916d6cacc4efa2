"""A table's times, from one column or several, as agencies and spreadsheets spell them."""

import re
import warnings
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from unicodedata import normalize

import numpy as np
from dateutil import parser

from radar_qc._util.times import with_bare_offset
from radar_qc.errors import InputError
from radar_qc.stations.numbers import MISSING_WORDS, parse_number
from radar_qc.stations.tables import Table, columns_named

_STAMP = ("datetime", "timestamp", "valid", "valid_time", "time_utc", "obs_time", "mess_datum", "年月日時", "日時")
_DATE = ("date", "datum", "fecha", "yyyymmdd", "年月日", "日付")
_CLOCK = ("time", "zeit", "uhrzeit", "hora", "heure", "時刻")
_PARTS = (
    ("year", "yr", "jahr", "年"),
    ("month", "monat", "月"),
    ("day", "tag", "日"),
    ("hour", "hr", "stunde", "時"),
    ("minute",),
)
_LOOKS_LIKE_DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})([ T].*)?")
_DIGITS = re.compile(r"(\d{4})(\d\d)(\d\d)[ T_]?(?:(\d\d):?(?:(\d\d):?(\d\d)?)?)?")
_SOUNDING_STAMP = re.compile(r"\d{6}/\d{4}")
_NUMERIC_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_DAY_NUMBER = re.compile(r"[2-5]\d{4}([.,]\d+)?")  # 1954 to 2064
_END_OF_DAY = re.compile(r"(?<=[ T])24(?=:00)")


def time_columns(table: Table) -> list[str]:
    """Those with customary names, or else the first whose cells look like dates and differ."""
    if _STAMP in table:
        return [table.heading(_STAMP)]
    parts = [name for name in _PARTS if name in table]
    if _DATE in table:
        clock = [_CLOCK] if _CLOCK in table else [name for name in parts if name in _PARTS[3:]]
        return [table.heading(name) for name in [_DATE, *clock]]
    if names := parts + ([_CLOCK] if _CLOCK in table else []):
        return [table.heading(name) for name in names]
    dated = (i for i, cell in enumerate(table.rows[0]) if _LOOKS_LIKE_DATE.fullmatch(cell))
    return [table.header[i] for i in dated if any(row[i] != table.rows[0][i] for row in table.rows)][:1]


def time_texts(table: Table, columns: Sequence[str]) -> list[tuple[str, ...]]:
    return list(zip(*(table.text(column) for column in columns), strict=True))


def read_times(table: Table, columns: Sequence[str], utc_offset: float = 0) -> np.ndarray:
    """Each row's time as datetime64, or NaT. Plain numbers, such as months, stay numbers.

    A time with a zone is turned to UTC. One without is `utc_offset` hours ahead of UTC.
    """
    cells = time_texts(table, columns)
    texts = {key: _joined(key) for key in dict.fromkeys(cells)}
    given = [text for text in texts.values() if text]
    if given and all(map(_DAY_NUMBER.fullmatch, given)) and columns_named([*columns], (*_STAMP, *_DATE)):
        problem = f"{given[0]!r} in column {columns[0]!r} looks like a spreadsheet's day number"
        raise InputError(f"{table.path}: {problem}; save the column as dates, or rename it to use plain numbers")
    if len(columns) == 1 and all(len(text) < 8 and parse_number(text, ".") is not None for text in given):
        if not all(re.fullmatch(r"[12]\d{3}(0\d|1[012])?", text) for text in given):
            return table.numbers(columns[0], coordinate=True)
        texts = {key: text and f"{text}0101"[:8] for key, text in texts.items()}  # years, or years and months
    day_first = _day_first(table, given)
    zone = timezone(timedelta(hours=utc_offset))
    parsed = {}
    for key, text in texts.items():
        try:
            parsed[key] = _seconds(_parse(text, day_first), zone) if text else np.iinfo(np.int64).min
        except (ValueError, OverflowError, parser.UnknownTimezoneWarning) as error:
            problem = f"{' '.join(key)[:40]!r} in column {columns[0]!r} is not a time"
            raise InputError(
                f"{table.where(cells.index(key))}: {problem}; write it like 2024-05-01 06:00+09:00"
            ) from error
    return np.array([parsed[key] for key in cells], np.int64).view("datetime64[s]")


def time_labels(times: np.ndarray) -> list[str]:
    """As short as shows them all exactly."""
    if times.dtype.kind != "M":
        return [f"{time:g}" for time in times]
    exact = next(unit for unit in ("D", "m", "s") if (times.astype(f"datetime64[{unit}]") == times).all())
    return list(times.astype(f"datetime64[{exact}]").astype(str))


def _joined(cells: tuple[str, ...]) -> str:
    """One text from a date and a clock time, or from year, month, day, hour and minute."""
    parts = [normalize("NFKC", cell).removesuffix(".0") for cell in cells]
    if any(part.casefold() in MISSING_WORDS for part in parts):
        return ""
    if len(parts) > 1 and re.fullmatch(r"\d{4}", parts[0]):
        parts = ["-".join(part.zfill(2) for part in [*parts[:3], "1"][:3]), *parts[3:]]
    if len(parts) > 1 and parts[1].isdigit():
        hour, minute = (parts[1][:-2], parts[1][-2:]) if len(parts[1]) > 2 else [*parts[1:], "0"][:2]
        parts = [parts[0], f"{hour:0>2}:{minute:0>2}"]
    return " ".join(parts)


def _day_first(table: Table, texts: list[str]) -> bool:
    """For dates such as 01/02/2024: as stated, or as some row shows. With dots, the day is first."""
    dates = [match for text in texts if (match := _NUMERIC_DATE.match(text))]
    if table.options.date_order or not dates:
        return table.options.date_order == "dmy"
    if any(int(date[3]) > 12 for date in dates):
        return False
    if any(int(date[1]) > 12 or date[2] == "." for date in dates) or all(int(d[1]) == int(d[3]) for d in dates):
        return True
    raise InputError(f"{table.path}: in {dates[0][0]!r} the day could be first or second; give --date-order dmy or mdy")


def _parse(text: str, day_first: bool) -> datetime:
    if _SOUNDING_STAMP.fullmatch(text):
        return datetime.strptime(text, "%y%m%d/%H%M")
    if digits := _DIGITS.fullmatch(text):
        text = "{}-{}-{} {}:{}:{}".format(*digits.groups("00"))
    elif date := _NUMERIC_DATE.match(text):
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        year = datetime.strptime(date[4], "%Y" if len(date[4]) == 4 else "%y").year
        text = f"{year}-{month:0>2}-{day:0>2}{text[date.end() :]}"
    text = re.sub(r"[年月](?=\d)", "-", text).replace("日", " ").replace("時", ":00" if text.endswith("時") else ":")
    text, next_day = _END_OF_DAY.subn("00", text.rstrip("分月 "))
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = _parse_words(text)
    return time + timedelta(days=next_day)


def _parse_words(text: str) -> datetime:
    with warnings.catch_warnings(action="error", category=parser.UnknownTimezoneWarning):
        time = parser.parse(with_bare_offset(text), default=datetime(1, 1, 1))
    if time.year == 1:
        raise ValueError("no year")
    return time


def _seconds(time: datetime, zone: timezone) -> int:
    return round(time.replace(tzinfo=time.tzinfo or zone).timestamp())
