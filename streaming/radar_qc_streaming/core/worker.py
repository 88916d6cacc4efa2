"""What every feed does with a volume. The worker writes files and returns a Change; the feed commits it."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Protocol

from msgspec.structs import replace

from radar_qc import formats, pipeline
from radar_qc._util.files import Bytes
from radar_qc.errors import InputError
from radar_qc.formats import assembly
from radar_qc.settings import Settings
from radar_qc.state.site import SiteState
from radar_qc.volume import Volume
from radar_qc_streaming.core.crashes import crash_guard
from radar_qc_streaming.core.inputs import Arrival, Parsed, Reader, Rejected, cause_of
from radar_qc_streaming.core.manifest import Manifest, WaitingPart, load_state, save_state
from radar_qc_streaming.core.messages import FAILED, Blob, DeadLetter, Event, Result, Skipped, id_of, now
from radar_qc_streaming.core.names import safe_name
from radar_qc_streaming.core.settings import ServiceSettings
from radar_qc_streaming.core.store import Store, Unavailable

CLOCK_TOLERANCE = timedelta(minutes=10)  # by which a radar's clock may lead ours
REMEMBERED_IDS = 64
MAX_WAITING = 200  # parts; this and the next keep a message far below a broker's limit
MAX_NOTES = 20


class Publish(Protocol):
    def __call__(self, radar: str, name: str, result_id: str, data: Bytes, /) -> tuple[str, Blob]:
        """Store an output so that it is safe to commit, and give its final name and place."""


@dataclass
class Change:
    """The outcome of one piece of work, to be committed whole or not at all."""

    head: Manifest | None = None
    events: list[Event] = field(default_factory=list)


@dataclass(frozen=True)
class Worker:
    reader: Reader
    service: ServiceSettings
    store: Store
    publish: Publish

    def take(self, parsed: Parsed, head: Manifest, *, more_parts: bool = False) -> Change:
        """Clean a volume, or keep a part of one until the rest has come. With `more_parts`, more are at hand."""
        arrival = parsed.arrival
        if arrival.id in head.seen:
            return Change(head, [_skipped(arrival, head, "the same file has been taken before")])
        head = remember(replace(head, settings=parsed.settings), arrival.id)
        try:
            part = assembly.describe(parsed.volume)
        except Exception as error:
            return self.reject(Rejected(arrival, cause_of(error), head.radar))
        if part.kind == "whole":
            return self._clean(parsed.volume, [arrival], head)
        assert arrival.input and arrival.data
        copy = head.key("parts", f"{head.sequence + 1}-{arrival.id}")
        waiting = WaitingPart(arrival.id, copy, arrival.name, arrival.input, part, arrival.arrived, arrival.resends)
        head = replace(head, sequence=head.sequence + 1, waiting=(*head.waiting, waiting))
        change = Change(head) if more_parts else self.release(head, self._left_behind(head), {copy: parsed})
        if change.head and waiting in change.head.waiting:
            self.store.write(copy, arrival.data)
        return change

    def overdue(self, head: Manifest, moment: datetime) -> set[str]:
        wait = self.service.part_wait_seconds
        return {part.copy for part in head.waiting if (moment - part.arrived).total_seconds() >= wait}

    def release(
        self, head: Manifest, overdue: Collection[str] = (), at_hand: dict[str, Parsed] | None = None
    ) -> Change:
        """Clean the volumes whose parts have all come, or are overdue."""
        waiting, events = {part.copy: part for part in head.waiting}, list[Event]()
        parts = {key: part.part for key, part in waiting.items()}
        for batch in assembly.plan(parts, head.assembly, overdue):
            head = replace(head, waiting=tuple(part for part in head.waiting if part.copy not in batch.keys))
            readings = [(at_hand or {}).get(key) or self._reread(waiting[key]) for key in batch.keys]
            change = self._join(readings, batch, head)
            head, events = change.head or head, [*events, *change.events]
        return Change(head, events)

    def reject(self, rejected: Rejected) -> Change:
        """Keep a copy of the input, with the reason beside it."""
        arrival = rejected.arrival
        letter_id = id_of(arrival.id, rejected.cause, *arrival.resends)
        key = f"set-aside/{letter_id}/{arrival.name}"
        kept = arrival.input if arrival.data is None else self.store.put(key, arrival.data)
        self.store.write(f"{key}.reason.txt", f"{rejected.cause}\n".encode())
        letter = DeadLetter(
            id=letter_id,
            radar=rejected.radar,
            name=arrival.name,
            cause=rejected.cause,
            input=kept,
            arrived=arrival.arrived,
            published=now(),
            resends=arrival.resends,
        )
        return Change(None, [letter])

    def _left_behind(self, head: Manifest) -> set[str]:
        """The parts that are overdue by the radar's own clock, which is all that a replay has."""
        since = head.waiting[-1].part.cycle - self.service.part_wait_seconds
        return {part.copy for part in head.waiting if part.part.cycle < since or len(head.waiting) > MAX_WAITING}

    def _reread(self, part: WaitingPart) -> Parsed | Rejected:
        arrival = Arrival(part.name, part.arrived, part.input, resends=part.resends)
        try:
            arrival.data = part.input.verified(self.store.get(part.copy))
        except InputError as error:
            return Rejected(arrival, str(error))
        return self.reader.parse(arrival)

    def _join(self, readings: list[Parsed | Rejected], batch: assembly.Batch[str], head: Manifest) -> Change:
        arrivals = [reading.arrival for reading in readings]
        if not batch.cleanable:
            skips = [
                _skipped(arrival, head, "it has no reflectivity, and no part with any came") for arrival in arrivals
            ]
            return Change(replace(head, assembly=batch.memory), [*skips])
        try:
            volume = assembly.join([_volume_of(reading) for reading in readings], batch)
        except Exception as error:
            return self._reject_all(arrivals, error, head)
        if not _dated_ahead(volume, arrivals):
            head = replace(head, assembly=batch.memory)
        return self._clean(volume, arrivals, head, late=batch.late)

    def _clean(self, volume: Volume, arrivals: list[Arrival], head: Manifest, *, late: bool = False) -> Change:
        seconds = {stage: sum(arrival.seconds.get(stage, 0) for arrival in arrivals) for stage in ("fetch", "read")}
        result_id, settings = id_of(*(arrival.id for arrival in arrivals)), self.reader.config.settings(head.radar)
        ahead = _dated_ahead(volume, arrivals)
        with _timed(seconds, "store"):
            state, state_key = load_state(self.store, head)
        try:
            outcome, data = self._judge(volume, state, settings, not (late or ahead), result_id, seconds)
            name = safe_name(formats.output_name(arrivals[0].name, volume, settings))
        except Unavailable:
            raise
        except Exception as error:
            return self._reject_all(arrivals, error, head)
        notes = ["dated after its arrival, so not learned from: check the radar's clock and utc_offset"] * ahead
        notes += ["its latest state is lost, so an earlier one was used"] * (state_key != head.state_key)
        with _timed(seconds, "store"):
            name, output = self.publish(head.radar, name, result_id, data)
            if outcome.state is not state:
                head = save_state(self.store, head, outcome.state, outcome.checkpoints, self.service.keep_states)
        result = Result(
            id=result_id,
            radar=head.radar,
            name=name,
            output=output,
            inputs=tuple(arrival.input for arrival in arrivals if arrival.input),
            state=state_key and self.store.url(state_key),
            settings=settings,
            report=replace(outcome.report, notes=(*(note[:1000] for note in outcome.report.notes[:MAX_NOTES]), *notes)),
            seconds={stage: round(value, 4) for stage, value in seconds.items()},
            arrived=max(arrival.arrived for arrival in arrivals),
            published=now(),
            resends=tuple(letter for arrival in arrivals for letter in arrival.resends),
        )
        return Change(head if ahead else replace(head, latest=max(head.latest or volume.time, volume.time)), [result])

    def _judge(
        self, volume: Volume, state: SiteState, settings: Settings, learn: bool, note: str, seconds: dict[str, float]
    ) -> tuple[pipeline.Outcome, Bytes]:
        """A fault of ours must not become a radar outage: the volume then goes out unjudged."""
        try:
            with crash_guard(self.reader.crashes / f"{note}.clean"):
                with _timed(seconds, "clean"):
                    outcome = pipeline.step(volume, state, settings, learn=learn)
                with _timed(seconds, "write"):
                    return outcome, formats.write(outcome.cleaned, settings)
        except Unavailable:
            raise
        except Exception as error:
            with crash_guard(self.reader.crashes / f"{note}.write"), _timed(seconds, "write"):
                outcome = pipeline.pass_through(volume, state, FAILED + cause_of(error))
                return outcome, formats.write(outcome.cleaned, settings)

    def _reject_all(self, arrivals: list[Arrival], error: Exception, head: Manifest) -> Change:
        """The inputs are forgotten, so that they can be sent again."""
        cause, ids = cause_of(error), {arrival.id for arrival in arrivals}
        letters = [event for arrival in arrivals for event in self.reject(Rejected(arrival, cause, head.radar)).events]
        return Change(replace(head, seen=tuple(seen for seen in head.seen if seen not in ids)), letters)


def remember(head: Manifest, seen: str) -> Manifest:
    return replace(head, seen=(*head.seen, seen)[-REMEMBERED_IDS:])


def _dated_ahead(volume: Volume, arrivals: list[Arrival]) -> bool:
    return max(volume.time, volume.start) - max(arrival.arrived for arrival in arrivals) > CLOCK_TOLERANCE


def _volume_of(reading: Parsed | Rejected) -> Volume:
    if isinstance(reading, Rejected):
        raise InputError(f"part {reading.arrival.name}: {reading.cause}")
    return reading.volume


def _skipped(arrival: Arrival, head: Manifest, cause: str) -> Skipped:
    return Skipped(
        id=arrival.id, radar=head.radar, name=arrival.name, cause=cause, published=now(), resends=arrival.resends
    )


@contextmanager
def _timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[stage] = seconds.get(stage, 0) + time.perf_counter() - started
