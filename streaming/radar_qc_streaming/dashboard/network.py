"""What the network view shows."""

from collections import Counter
from datetime import datetime, timedelta

from radar_qc_streaming.core.messages import DeadLetter, now
from radar_qc_streaming.dashboard.alerts import LEVELS, Alert, troubles
from radar_qc_streaming.monitoring.history import History, Radar

RECENT_LETTERS = timedelta(hours=1)  # older ones are still listed, but are no longer trouble
LISTED_LETTERS, LISTED_ENTRIES = 100, 30


def overview(history: History, backlog: dict[str, int], problem: str | None) -> dict[str, object]:
    moment, letters, radars = now(), history.letters(), history.radars()
    failures = Counter(letter.radar for letter in letters)
    fresh = Counter(letter.radar for letter in letters if moment - letter.published < RECENT_LETTERS)
    found = {name: troubles(radar, moment, backlog.get(name, 0), fresh[name]) for name, radar in radars.items()}
    order = sorted(radars, key=lambda name: (_rank(found[name]), name.lower()))
    return {
        "now": moment,
        "problem": problem,
        "backlog": sum(backlog.values()),
        "radars": [_row(radars[name], moment, found[name], backlog.get(name, 0), failures[name]) for name in order],
        "letters": [_letter(letter) for letter in letters[:LISTED_LETTERS]],
        "letter_count": len(letters),
        "fresh_letters": fresh.total(),
        "log": history.entries()[:LISTED_ENTRIES],
    }


def _rank(found: list[Alert]) -> int:
    """A notice does not move a radar from its place."""
    return LEVELS.index(found[0].level if found else "notice")


def _row(radar: Radar, moment: datetime, found: list[Alert], backlog: int, failures: int) -> dict[str, object]:
    return {
        "name": radar.name,
        "revision": radar.revision,
        "latest": radar.latest and radar.latest.id,
        "age": round(max((moment - radar.arrived).total_seconds(), 0)),
        "interval": radar.interval,
        "assumed": len(radar.results) < 2,
        "removed": [None if figures.removed is None else round(figures.removed, 3) for figures in radar.recent],
        "latency": radar.recent[-1].latency if radar.recent else None,
        "backlog": backlog,
        "failures": failures,
        "frozen": radar.frozen,
        "bypassed": radar.bypassed,
        "troubles": found,
    }


def _letter(letter: DeadLetter) -> dict[str, object]:
    told = {name: getattr(letter, name) for name in ("id", "radar", "name", "cause", "published")}
    return told | {"kept": letter.input is not None}
