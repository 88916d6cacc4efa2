"""Times and regions as people type them."""

import math
import re
from datetime import UTC, datetime, timedelta, timezone

from dateutil import parser

from radar_qc.actions import Corner
from radar_qc.errors import UsageError

_AGO = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(s|sec|second|m|min|minute|h|hr|hour|d|day)s? ago", re.IGNORECASE)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_ARC_STEP = 4  # degrees


def parse_period(start: str, end: str, now: datetime) -> tuple[datetime, datetime]:
    """In UTC unless a zone is given. An end with no date is on the start's day, and one with no time ends the day.

    >>> [f"{time:%d %H:%M:%S}" for time in parse_period("1 May 2024 14:00 +07", "15:30", datetime.now(UTC))]
    ['01 07:00:00', '01 08:30:59']
    """
    first = _parse_time(start, now, now, is_end=False)
    last = _parse_time(end, now, first, is_end=True)
    if last < first:
        raise UsageError(f"the period ends ({last:%Y-%m-%d %H:%M %Z}) before it starts ({first:%Y-%m-%d %H:%M %Z})")
    return first.astimezone(UTC), last.astimezone(UTC)


def _parse_time(text: str, now: datetime, near: datetime, *, is_end: bool) -> datetime:
    plain = text.strip()
    if plain.lower() == "now":
        return now
    if ago := _AGO.fullmatch(plain):
        return now - timedelta(**{_UNITS[ago[2][0].lower()]: float(ago[1])})
    for word, days in ("today", 0), ("yesterday", 1):
        plain = re.sub(word, f"{now - timedelta(days):%Y-%m-%d}", plain, flags=re.IGNORECASE)
    plain = re.sub(r"(?i)(UTC|GMT) ?(?=[+-])", "", plain)  # dateutil would take UTC+7 for seven hours behind
    plain = re.sub(r"(?<=\d{8})[_-](?=\d{4})", "T", plain).upper()
    try:
        return _resolve(plain, near, is_end)
    except (ValueError, OverflowError) as error:
        cause = error if isinstance(error, UsageError) else "not a time"
        raise UsageError(f"{text!r}: {cause}; write it like 2024-05-01 14:00, 14:00 +07, now or 2h ago") from error


def _resolve(text: str, near: datetime, is_end: bool) -> datetime:
    """Parsing twice, with different defaults, shows which fields the text gives."""
    one = parser.parse(text, default=datetime(2000, 1, 1, 0, 0, 0), tzinfos=_zone)
    other = parser.parse(text, default=datetime(2004, 3, 2, 1, 1, 1), tzinfos=_zone)
    given = {name for name in ("year", "month", "day", "hour", "second") if getattr(one, name) == getattr(other, name)}
    if not {"year", "month", "day"} <= given and (given & {"year", "month", "day"} or "hour" not in given):
        raise UsageError("give the year, month and day, or a time alone")
    if "year" in given and f"{one:%Y}" not in text:
        raise UsageError("give all four digits of the year")
    if (
        "year" in given
        and not text.startswith(f"{one:%Y}")
        and one.date() != parser.parse(text, dayfirst=True, ignoretz=True).date()
    ):
        raise UsageError("the day and the month could be either way round")
    time = one.replace(tzinfo=one.tzinfo or near.tzinfo)
    if "year" not in given:
        time = datetime.combine(near.astimezone(time.tzinfo).date(), time.timetz())
    if is_end and "second" not in given:
        time += timedelta(seconds=59 if "hour" in given else 86399)
    return time


def _zone(name: str | None, offset: int | None) -> timezone | None:
    if name and offset is None:
        raise UsageError(f"give the zone as an offset from UTC, not as {name}")
    return None if offset is None else timezone(timedelta(seconds=offset))


def parse_corners(text: str) -> tuple[Corner, ...]:
    """
    >>> parse_corners("(0, 0); (10, 0); (10, -5.5)")
    ((0.0, 0.0), (10.0, 0.0), (10.0, -5.5))
    """
    try:
        numbers = [float(number) for number in re.split(r"[\s,;()\[\]]+", text) if number]
    except ValueError:
        numbers = []
    if len(numbers) < 6 or len(numbers) % 2:
        raise UsageError(f"--region {text!r}: give three or more corners as km east,km north: '0,0 10,0 10,-5.5'")
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))


def sector_corners(azimuths: str, ranges: str) -> tuple[Corner, ...]:
    """The outline of a sector, clockwise from the first azimuth to the second."""
    (first, last), (near, far) = _span("--azimuth", azimuths), sorted(_span("--range", ranges))
    width = (last - first) % 360 or 360
    steps = math.ceil(width / _ARC_STEP)
    arc = [math.radians(first + width * step / steps) for step in range(steps + 1)]
    points = [(far, angle) for angle in arc] + [(near, angle) for angle in reversed(arc)]
    return tuple((round(km * math.sin(angle), 3), round(km * math.cos(angle), 3)) for km, angle in points)


def _span(option: str, text: str) -> tuple[float, float]:
    ends = re.fullmatch(r"\s*(\d+\.?\d*)\s*(?:[-:,\s]|\.\.|to)\s*(\d+\.?\d*)\s*", text)
    if not ends or float(ends[1]) == float(ends[2]):
        raise UsageError(f"{option} {text!r}: give two different numbers, like 40-80")
    return float(ends[1]), float(ends[2])
