"""Times as people type them."""

import re
from datetime import UTC, datetime, timedelta, timezone

from dateutil import parser

from radar_qc.errors import UsageError

_AGO = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(s|sec|second|m|min|minute|h|hr|hour|d|day)s? ago", re.IGNORECASE)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


def parse_period(start: str, end: str, now: datetime) -> tuple[datetime, datetime]:
    """In UTC unless a zone is given. An end with no date is on the start's day, and one with no time ends the day.

    >>> [f"{time:%d %H:%M:%S}" for time in parse_period("1 May 2024 14:00 +07", "15:30", datetime.now(UTC))]
    ['01 07:00:00', '01 08:30:59']
    """
    first = parse_time(start, now)
    last = parse_time(end, now, first, inclusive=True)
    if last < first:
        raise UsageError(f"the period ends ({last:%Y-%m-%d %H:%M %Z}) before it starts ({first:%Y-%m-%d %H:%M %Z})")
    return first.astimezone(UTC), last.astimezone(UTC)


def parse_time(text: str, now: datetime, near: datetime | None = None, *, inclusive: bool = False) -> datetime:
    """A time alone has the day and zone of `near`. With `inclusive`, the last second of what the text names."""
    plain = text.strip()
    if plain.lower() == "now":
        return now
    if ago := _AGO.fullmatch(plain):
        return now - timedelta(**{_UNITS[ago[2][0].lower()]: float(ago[1])})
    for word, days in ("today", 0), ("yesterday", 1):
        plain = re.sub(word, f"{now - timedelta(days):%Y-%m-%d}", plain, flags=re.IGNORECASE)
    plain = re.sub(r"(?<=\d{8})[_-](?=\d{4})", "T", with_bare_offset(plain)).upper()
    try:
        return _resolve(plain, near or now, inclusive)
    except (ValueError, OverflowError) as error:
        cause = error if isinstance(error, UsageError) else "not a time"
        raise UsageError(f"{text!r}: {cause}; write it like 2024-05-01T06:00, 14:00 +07, now or 2h ago") from error


def with_bare_offset(text: str) -> str:
    """dateutil would take UTC+7 for seven hours behind."""
    return re.sub(r"(?i)(UTC|GMT) ?(?=[+-])", "", text)


def _resolve(text: str, near: datetime, inclusive: bool) -> datetime:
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
    time = one.replace(tzinfo=one.tzinfo or (UTC if "year" in given else near.tzinfo))
    if "year" not in given:
        time = datetime.combine(near.astimezone(time.tzinfo).date(), time.timetz())
    if inclusive and "second" not in given:
        time += timedelta(seconds=59 if "hour" in given else 86399)
    return time


def _zone(name: str | None, offset: int | None) -> timezone | None:
    if name and offset is None:
        raise UsageError(f"give the zone as an offset from UTC, not as {name}")
    return None if offset is None else timezone(timedelta(seconds=offset))
