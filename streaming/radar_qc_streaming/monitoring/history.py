"""What has lately become of each radar, folded from the service's events."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise
from statistics import median

from msgspec import Struct

from radar_qc_streaming.core.client import is_open
from radar_qc_streaming.core.logs import describe
from radar_qc_streaming.core.messages import Applied, DeadLetter, Dismissed, Event, Result, Retire, now
from radar_qc_streaming.monitoring.figures import Figures

KEPT_VOLUMES = 144  # of each radar
RECENT_VOLUMES = 13  # that say what is usual for it
KEPT_ENTRIES = 500
ASSUMED_INTERVAL = 600.0  # seconds, until a radar has sent two volumes


@dataclass(frozen=True, eq=False)
class Radar:
    name: str
    arrived: datetime  # when it last sent a scan that it had not sent before
    results: tuple[Result, ...] = ()  # in order of publication
    frozen: bool = False
    bypassed: bool = False
    retired: bool = False
    model_version: int = 0
    revision: str = ""  # the id of its last event

    @cached_property
    def latest(self) -> Result | None:
        """The newest scan. One that is dated ahead counts as of its publication."""
        return max(reversed(self.results), key=lambda one: min(one.report.time, one.published), default=None)

    @cached_property
    def recent(self) -> list[Figures]:
        return [Figures.of(result) for result in self.results[-RECENT_VOLUMES:]]

    @cached_property
    def judged(self) -> list[Figures]:
        return [figures for figures in self.recent if figures.judged]

    @cached_property
    def interval(self) -> float:
        """The usual seconds between scans."""
        times = sorted({figures.time.timestamp() for figures in self.recent})
        return median([later - earlier for earlier, later in pairwise(times)] or [ASSUMED_INTERVAL])

    def after_result(self, result: Result, keep: int) -> "Radar":
        if any(known.id == result.id for known in self.results):
            return self
        report, update = result.report, result.report.learning.update
        return replace(
            self,
            arrived=self.arrived if update == "duplicate" else result.published,
            results=(*self.results, result)[-keep:],
            frozen=update == "frozen" if update in ("frozen", "learned", "refused", "no_labels") else self.frozen,
            bypassed=self.bypassed and not report.judged,
            retired=False,
            model_version=report.model_version,
            revision=result.id,
        )

    def after_action(self, applied: Applied) -> "Radar":
        modes = {name: getattr(applied, name) for name in ("frozen", "bypassed", "model_version")}
        retired = self.retired or isinstance(applied.action, Retire)
        return replace(self, revision=applied.id, retired=retired, **modes)


class Entry(Struct, frozen=True):
    """Something that an operator did, and what came of it."""

    id: str  # the order's, or that of the dead letter that was sent again
    radar: str | None
    time: datetime
    effect: str
    note: str
    failed: bool


class History:
    """One thread adds, and any may read: what is handed out is a copy, or immutable. An event may be added twice."""

    def __init__(self, keep_hours: float, keep_volumes: int = KEPT_VOLUMES) -> None:
        self._keep, self._keep_volumes = timedelta(hours=keep_hours), keep_volumes
        self._radars: dict[str, Radar] = {}
        self._letters: dict[str, DeadLetter] = {}
        self._entries: dict[str, Entry] = {}
        self._settled: dict[str, datetime] = {}  # when, by the dead letter's id

    def radars(self) -> dict[str, Radar]:
        """Those in service. One that has been silent for as long as events are kept counts as retired."""
        since = now() - self._keep
        radars = self._radars.copy()
        return {name: radar for name, radar in radars.items() if radar.arrived >= since and not radar.retired}

    def letters(self) -> list[DeadLetter]:
        """The unsettled ones, newest first."""
        since = now() - self._keep
        kept = (letter for letter in self._letters.copy().values() if letter.published >= since)
        return sorted(kept, key=lambda letter: letter.published, reverse=True)

    def entries(self) -> list[Entry]:
        """Newest first."""
        return sorted(self._entries.copy().values(), key=lambda entry: entry.time, reverse=True)

    def expect(self, radar: str, arrived: datetime) -> None:
        """Know of a radar whose volumes may be too old to be added."""
        self._radars.setdefault(radar, Radar(radar, arrived))

    def add(self, event: Event) -> None:
        if isinstance(event, Applied):
            if event.radar in self._radars and event.id not in self._entries:
                self._radars[event.radar] = self._radars[event.radar].after_action(event)
            return self._log(Entry(event.id, event.radar, event.published, event.effect, event.note, event.refused))
        for letter in event.resends:
            self._settled[letter] = event.published
            if letter in self._letters and self._letters[letter].published <= event.published:
                del self._letters[letter]
            if isinstance(event, Dismissed):
                self._log(Entry(letter, event.radar, event.published, describe(event), event.note, False))
            else:
                failed = isinstance(event, DeadLetter)
                self._log(Entry(letter, event.radar, event.published, f"sent again: {describe(event)}", "", failed))
        if isinstance(event, Result):
            self.expect(event.radar, event.published)
            self._radars[event.radar] = self._radars[event.radar].after_result(event, self._keep_volumes)
        elif isinstance(event, DeadLetter) and is_open(event, self._settled):
            self._letters[event.id] = event
            while (oldest := next(iter(self._letters.values()))).published < event.published - self._keep:
                del self._letters[oldest.id]

    def _log(self, entry: Entry) -> None:
        self._entries[entry.id] = entry
        if len(self._entries) > KEPT_ENTRIES:
            del self._entries[next(iter(self._entries))]
