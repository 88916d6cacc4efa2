"""What every feed does with a volume. The worker writes files and returns a Change; the feed commits it."""

import dataclasses
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol, Self

from msgspec.structs import replace

from radar_qc import formats, pipeline
from radar_qc._util.files import Bytes
from radar_qc.errors import InputError
from radar_qc.formats import assembly
from radar_qc.settings import Settings
from radar_qc.state.site import SiteState
from radar_qc.volume import Volume
from radar_qc_streaming.core.crashes import crash_guard
from radar_qc_streaming.core.endings import Ending, ends_early, has_grown, with_ending
from radar_qc_streaming.core.inputs import Arrival, Parsed, Reader, Rejected, cause_of
from radar_qc_streaming.core.manifest import Manifest, WaitingPart, load_state, save_state, unlearn
from radar_qc_streaming.core.messages import FAILED, Blob, DeadLetter, Event, Result, SiteInfo, Skipped, id_of, now
from radar_qc_streaming.core.names import safe_name
from radar_qc_streaming.core.parts import left_behind, ready_batches, released_without
from radar_qc_streaming.core.settings import ServiceSettings
from radar_qc_streaming.core.store import Store, Unavailable

CLOCK_TOLERANCE = timedelta(minutes=10)  # by which a radar's clock may lead ours
REMEMBERED_IDS = 64
TAKEN_BEFORE = "the same file has been taken before"
MAX_NOTES, MAX_NOTE_LENGTH = 20, 1000  # which keeps a message far below a broker's limit


class Publish(Protocol):
    def __call__(self, radar: str, name: str, result_id: str, data: Bytes, /) -> tuple[str, Blob]:
        """Store an output so that it is safe to commit, and give its final name and place."""


@dataclass
class Change:
    """The outcome of one piece of work, to be committed whole or not at all."""

    manifest: Manifest | None = None
    events: list[Event] = field(default_factory=list)


class Premises(NamedTuple):
    """All that a volume's result depends on, under one configuration."""

    result_id: str  # which stands for the inputs
    time: datetime
    partial: bool
    notes: tuple[str, ...]
    state: str | None  # its digest
    learn: bool

    @classmethod
    def of(cls, result_id: str, volume: Volume, state: str | None, *, learn: bool) -> Self:
        return cls(result_id, volume.time, volume.partial, volume.notes, state, learn)


class Guess(NamedTuple):
    """A volume that was cleaned ahead of its turn."""

    state: SiteState  # that cleaned it
    outcome: pipeline.Outcome
    data: Bytes
    seconds: dict[str, float]


@dataclass(frozen=True)
class Worker:
    reader: Reader
    service: ServiceSettings
    store: Store
    publish: Publish
    guesses: dict[Premises, Guess] = field(default_factory=dict)  # each is taken out when it is used

    def take(self, parsed: Parsed, manifest: Manifest, *, more_parts: bool = False) -> Change:
        """Clean a volume, or keep a part of one until the rest has come. With `more_parts`, more are at hand."""
        arrival = parsed.arrival
        if arrival.id in manifest.seen:
            return Change(manifest, [skipped(arrival, manifest.radar, TAKEN_BEFORE)])
        try:
            part = assembly.describe(parsed.volume)
        except Exception as error:
            return self.reject(Rejected(arrival, cause_of(error), manifest.radar))
        recent = manifest.endings
        manifest = remember(with_input(manifest, parsed), arrival.id)
        if part.kind == "whole":
            return self._take_whole(parsed, manifest, recent)
        if start := released_without(manifest, part):
            manifest = unlearn(self.store, manifest, start, self.service.keep_states)
        assert arrival.input and arrival.data
        copy = manifest.key("parts", f"{manifest.sequence + 1}-{arrival.id}")
        waiting = WaitingPart(arrival.id, copy, arrival.name, arrival.input, part, arrival.arrived, arrival.resends)
        manifest = replace(manifest, sequence=manifest.sequence + 1, waiting=(*manifest.waiting, waiting))
        overdue = left_behind(manifest, self.service.part_wait_seconds)
        change = Change(manifest) if more_parts else self.release(manifest, overdue, {copy: parsed})
        if change.manifest and waiting in change.manifest.waiting:
            self.store.write(copy, arrival.data)
        return change

    def overdue(self, manifest: Manifest, moment: datetime) -> set[str]:
        wait = self.service.part_wait_seconds
        return {part.copy for part in manifest.waiting if (moment - part.arrived).total_seconds() >= wait}

    def release(
        self, manifest: Manifest, overdue: Collection[str] = (), at_hand: dict[str, Parsed] | None = None
    ) -> Change:
        """Clean the volumes whose parts have all come, or are overdue."""
        waiting = {part.copy: part for part in manifest.waiting}
        events: list[Event] = []
        for batch in ready_batches(manifest, overdue):
            manifest = replace(
                manifest, waiting=tuple(part for part in manifest.waiting if part.copy not in batch.keys)
            )
            readings = [(at_hand or {}).get(key) or self._reread(waiting[key], manifest.radar) for key in batch.keys]
            change = self._join(readings, batch, manifest)
            manifest = change.manifest or manifest
            events += change.events
        return Change(manifest, events)

    def reject(self, rejected: Rejected) -> Change:
        """Keep a copy of the input, with the reason beside it."""
        arrival = rejected.arrival
        if rejected.is_harmless:
            return Change(None, [skipped(arrival, rejected.radar, rejected.cause)])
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
            source=arrival.input.url if arrival.input else None,
        )
        return Change(None, [letter])

    def _take_whole(self, parsed: Parsed, manifest: Manifest, recent: tuple[Ending, ...]) -> Change:
        volume = parsed.volume
        if has_grown(volume, recent):
            manifest = unlearn(self.store, manifest, volume.start.timestamp(), self.service.keep_states)
        if not volume.partial and ends_early(volume, recent):
            note = "it ends sooner than this radar's volumes do"
            volume = dataclasses.replace(volume, partial=True, notes=(*volume.notes, note))
        return self._clean(volume, [parsed.arrival], manifest, volume.start.timestamp())

    def _reread(self, part: WaitingPart, radar: str) -> Parsed | Rejected:
        arrival = Arrival(part.name, part.arrived, part.input, resends=part.resends)
        try:
            arrival.data = part.input.verified(self.store.get(part.copy))
        except InputError as error:
            return Rejected(arrival, str(error))
        return self.reader.parse(arrival, radar)

    def _join(self, readings: list[Parsed | Rejected], batch: assembly.Batch[str], manifest: Manifest) -> Change:
        arrivals = [reading.arrival for reading in readings]
        if not batch.cleanable:
            cause = "it has no reflectivity, and no part with any came"
            skips = [skipped(arrival, manifest.radar, cause) for arrival in arrivals]
            return Change(replace(manifest, assembly=batch.memory), [*skips])
        try:
            volume = assembly.join([_volume_of(reading) for reading in readings], batch)
        except Exception as error:
            return self._reject_all(arrivals, error, manifest)
        if not _dated_ahead(volume, arrivals):
            manifest = replace(manifest, assembly=batch.memory)
        return self._clean(volume, arrivals, manifest, batch.time.timestamp(), late=batch.late)

    def _clean(
        self, volume: Volume, arrivals: list[Arrival], manifest: Manifest, start: float, *, late: bool = False
    ) -> Change:
        """`start` is what `unlearn` will know the volume by."""
        seconds = {stage: sum(arrival.seconds.get(stage, 0) for arrival in arrivals) for stage in ("fetch", "read")}
        result_id = id_of(*(arrival.id for arrival in arrivals))
        settings = self.reader.config.settings(manifest.radar)
        ahead = _dated_ahead(volume, arrivals)
        learn = not (late or ahead or volume.partial)
        with timed(seconds, "store"):
            state, state_key = load_state(self.store, manifest)
        premises = Premises.of(result_id, volume, state_key and state_key.rpartition("-")[2], learn=learn)
        try:
            if guess := self.guesses.pop(premises, None):
                state, outcome, data, seconds = guess._replace(seconds=seconds | guess.seconds)
            else:
                outcome, data = self._clean_or_pass(volume, state, settings, learn, result_id, seconds)
            name = safe_name(formats.output_name(arrivals[0].name, volume, settings))
        except Unavailable:
            raise
        except Exception as error:
            return self._reject_all(arrivals, error, manifest)
        notes = [note[:MAX_NOTE_LENGTH] for note in outcome.report.notes[:MAX_NOTES]]
        if ahead:
            notes.append("dated after its arrival, so not learned from: check the radar's clock and utc_offset")
        if state_key != manifest.state_key:
            notes.append("its latest state is lost, so an earlier one was used")
        with timed(seconds, "store"):
            name, output = self.publish(manifest.radar, name, result_id, data)
            if outcome.state is not state:
                manifest = save_state(
                    self.store, manifest, outcome.state, outcome.checkpoints, self.service.keep_states
                )
                manifest = replace(manifest, learned_from=start)
        result = Result(
            id=result_id,
            radar=manifest.radar,
            name=name,
            output=output,
            inputs=tuple(arrival.input for arrival in arrivals if arrival.input),
            state=state_key and self.store.url(state_key),
            settings=settings,
            report=replace(outcome.report, notes=tuple(notes)),
            seconds={stage: round(value, 4) for stage, value in seconds.items()},
            arrived=max(arrival.arrived for arrival in arrivals),
            published=now(),
            resends=tuple(letter for arrival in arrivals for letter in arrival.resends),
            site=SiteInfo.of(volume.site),
        )
        return Change(
            manifest if ahead else replace(manifest, latest=max(manifest.latest or volume.time, volume.time)), [result]
        )

    def _clean_or_pass(
        self, volume: Volume, state: SiteState, settings: Settings, learn: bool, note: str, seconds: dict[str, float]
    ) -> tuple[pipeline.Outcome, Bytes]:
        """A fault of ours must not become a radar outage: the volume then goes out unjudged."""
        try:
            with crash_guard(self.reader.crashes / f"{note}.clean"):
                with timed(seconds, "clean"):
                    outcome = pipeline.step(volume, state, settings, learn=learn)
                with timed(seconds, "write"):
                    return outcome, formats.write(outcome.cleaned, settings)
        except Unavailable:
            raise
        except Exception as error:
            with crash_guard(self.reader.crashes / f"{note}.write"), timed(seconds, "write"):
                outcome = pipeline.pass_through(volume, state, FAILED + cause_of(error))
                return outcome, formats.write(outcome.cleaned, settings)

    def _reject_all(self, arrivals: list[Arrival], error: Exception, manifest: Manifest) -> Change:
        """The inputs are forgotten, so that they can be sent again."""
        cause = cause_of(error)
        ids = {arrival.id for arrival in arrivals}
        letters = [
            event for arrival in arrivals for event in self.reject(Rejected(arrival, cause, manifest.radar)).events
        ]
        return Change(replace(manifest, seen=tuple(seen for seen in manifest.seen if seen not in ids)), letters)


def with_input(manifest: Manifest, parsed: Parsed) -> Manifest:
    """The manifest with what an input tells of its radar."""
    return replace(
        manifest,
        settings=parsed.settings,
        position=parsed.position.after(manifest.position),
        endings=with_ending(manifest.endings, parsed.volume),
        last_name=parsed.arrival.name,
        retired=False,
    )


def settle(letters: Iterable[DeadLetter], parsed: Parsed, manifest: Manifest) -> None:
    """Have an input settle the dead letters of its earlier, damaged deliveries.

    Under a name that the radar uses for every volume, a good file says nothing of the bad one before it.
    """
    arrival = parsed.arrival
    if arrival.name != manifest.last_name or arrival.id in manifest.seen:
        same = [one for one in letters if one.name == arrival.name and one.radar in (None, parsed.radar) and one.input]
        arrival.resends = tuple(dict.fromkeys([*arrival.resends, *(letter.id for letter in same)]))


def remember(manifest: Manifest, seen: str) -> Manifest:
    return replace(manifest, seen=(*manifest.seen, seen)[-REMEMBERED_IDS - len(manifest.waiting) :])


def _dated_ahead(volume: Volume, arrivals: list[Arrival]) -> bool:
    return max(volume.time, volume.start) - max(arrival.arrived for arrival in arrivals) > CLOCK_TOLERANCE


def _volume_of(reading: Parsed | Rejected) -> Volume:
    if isinstance(reading, Rejected):
        raise InputError(f"part {reading.arrival.name}: {reading.cause}")
    return reading.volume


def skipped(arrival: Arrival, radar: str | None, cause: str) -> Skipped:
    return Skipped(id=arrival.id, radar=radar, name=arrival.name, cause=cause, published=now(), resends=arrival.resends)


@contextmanager
def timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[stage] = seconds.get(stage, 0) + time.perf_counter() - started
