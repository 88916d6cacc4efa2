"""Putting a radar's volumes together from a file for each sweep, moment or chunk. Pure: no I/O and no clock.

A file cannot say whether others belong with it, so a radar's recent cycles say what to wait for.
"""

from bisect import bisect_left
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Generic, Literal, TypeVar

import numpy as np
from msgspec import Struct, structs

from radar_qc.formats.chunks import END, START, UNFINISHED, Chunk, Radial, joined_sweeps
from radar_qc.formats.limits import check_volume
from radar_qc.formats.odim.tree import OdimFile, OdimScan
from radar_qc.formats.quantities import added_names, find_moments
from radar_qc.volume import Mode, Moment, Sweep, Volume

Key = TypeVar("Key", bound=Hashable)
# "sweeps" is an ODIM scan, which says that it is one part; a "ppi" may as well be all that its radar scans.
Kind = Literal["whole", "sweeps", "ppi", "moments", "chunk"]

CYCLE_SECONDS = 300  # sweeps that state no common time are grouped by these periods of the clock
_SAME_SECONDS = 3  # the files of one sweep's moments agree on its time to within this
_DRIFT_SECONDS = 30  # by how much a cycle's last sweep may end earlier than usual
_CHUNK_GAP_SECONDS = 120  # chunks any further apart are of different volumes
_BY_MOMENT = ("odim", "rainbow", "cfradial", "gamic")
_BY_SWEEP = ("cfradial", "gamic", "furuno")
_CYCLES_COMPARED = 3
_CYCLES_KEPT = 8


class Part(Struct, frozen=True, omit_defaults=True):
    """What a file adds to a volume. Times are seconds since 1970."""

    kind: Kind
    cycle: float  # the time of the volume that it belongs to
    end: float
    sweeps: int
    pieces: tuple[str, ...]  # its fields; for a single sweep, each with the sweep's time and angle
    cleanable: bool  # it has a reflectivity
    radials: tuple[Radial, Radial] | None = None  # of a chunk: its first, and the first of the next chunk

    @property
    def series(self) -> tuple[Kind, int]:
        """A radar may run several kinds of scan. Each is assembled on its own."""
        return self.kind, self.sweeps


class Cycle(Struct, frozen=True, array_like=True):
    """What has come so far for one volume."""

    part: Part  # its files, taken together
    files: int = 1  # that brought something new

    def has(self, part: Part) -> bool:
        return self.part.series == part.series and abs(self.part.cycle - part.cycle) <= _SAME_SECONDS

    def lacks(self, part: Part) -> bool:
        return not set(part.pieces) <= set(self.part.pieces)

    def plus(self, part: Part, files: int = 1) -> "Cycle":
        own = self.part
        pieces, end = tuple(sorted({*own.pieces, *part.pieces})), max(own.end, part.end)
        both = Part(own.kind, own.cycle, end, own.sweeps, pieces, own.cleanable or part.cleanable)
        return Cycle(both, self.files + files * self.lacks(part))


class Memory(Struct, frozen=True):
    """One radar's latest cycles that have been released, oldest first."""

    cycles: tuple[Cycle, ...] = ()
    version: Literal[1] = 1

    def recent(self, part: Part) -> list[Cycle]:
        return [cycle for cycle in self.cycles if cycle.part.series == part.series][-_CYCLES_COMPARED:]

    def plus(self, new: Cycle) -> "Memory":
        if new.part.kind in ("whole", "chunk"):
            return self
        cycles = [cycle.plus(new.part, new.files) if cycle.has(new.part) else cycle for cycle in self.cycles]
        is_known = any(cycle.has(new.part) for cycle in self.cycles)
        return Memory(tuple(cycles if is_known else [*cycles, new])[-_CYCLES_KEPT:])


_NOTHING_YET = Memory()


@dataclass(frozen=True)
class Batch(Generic[Key]):
    """The files of one volume."""

    keys: tuple[Key, ...]  # the first has reflectivity, if any has
    time: datetime
    incomplete: bool  # it has less than recent cycles had
    late: bool  # its cycle was released before: clean it, but do not learn from it
    cleanable: bool
    memory: Memory  # to keep once this batch is done


def describe(volume: Volume) -> Part:
    cleanable = any(Moment.REFLECTIVITY in sweep.moments for sweep in volume.sweeps)
    names = {name for sweep in volume.sweeps for name in sweep.fields}
    fields = tuple(sorted(names.difference(added_names(names))))
    start, end, count = volume.start.timestamp(), volume.end.timestamp(), len(volume.sweeps)
    if isinstance(volume.source, OdimFile) and volume.source.is_scan:
        stated, middle = volume.time.timestamp(), (start + end) / 2
        cycle = stated if stated % CYCLE_SECONDS == 0 and stated <= middle else middle - middle % CYCLE_SECONDS
        sweep = f"{start - cycle:.0f} {volume.sweeps[0].fixed_angle:.1f}"
        return Part("sweeps", cycle, end, count, tuple(f"{sweep} {name}" for name in fields), cleanable)
    if isinstance(volume.source, Chunk):
        return Part("chunk", start, end, 0, fields, cleanable, (volume.source.first, volume.source.following))
    if volume.format in _BY_SWEEP and count == 1 and volume.sweeps[0].mode is Mode.PPI:
        angle = f"{volume.sweeps[0].fixed_angle:.1f}"
        return Part("ppi", start, end, count, tuple(f"{angle} {name}" for name in fields), cleanable)
    return Part("moments" if volume.format in _BY_MOMENT else "whole", start, end, count, fields, cleanable)


def plan(parts: Mapping[Key, Part], memory: Memory = _NOTHING_YET, overdue: Collection[Key] = ()) -> list[Batch[Key]]:
    """The volumes of one radar to process now, in scan order. Parts that are in none of them are still waiting.

    A cycle is released when it is whole, when one of its parts is `overdue`, or with a later one of its series.
    """
    chunks = {key: part for key, part in parts.items() if part.kind == "chunk"}
    batches = _plan_cycles({key: part for key, part in parts.items() if key not in chunks}, memory, set(overdue))
    return batches + _plan_chunks(chunks, batches[-1].memory if batches else memory, set(overdue))


def _plan_chunks(parts: Mapping[Key, Part], memory: Memory, expired: set[Key]) -> list[Batch[Key]]:
    """Each chunk names the next, so a volume is whole when they lead from its start to its end.

    One that is not waits until all its chunks are overdue, or a later volume is released.
    """
    volumes: list[list[Key]] = []
    for key in sorted(parts, key=lambda key: (parts[key].cycle, _radials(parts[key]))):
        if not (volumes and _continues(parts[volumes[-1][-1]], parts[key])):
            volumes.append([])
        volumes[-1].append(key)
    batches, due = [], 0
    for keys in volumes:
        firsts, nexts = (set(column) for column in zip(*(_radials(parts[key]) for key in keys), strict=True))
        is_whole, time = firsts ^ nexts == {START, END}, datetime.fromtimestamp(parts[keys[0]].cycle, UTC)
        cleanable = any(parts[key].cleanable for key in keys)
        batches.append(Batch(tuple(keys), time, not is_whole, START not in firsts, cleanable, memory))
        if is_whole or expired.issuperset(keys):
            due = len(batches)
    return batches[:due]


def _radials(part: Part) -> tuple[Radial, Radial]:
    assert part.radials
    return part.radials


def _continues(earlier: Part, later: Part) -> bool:
    is_repeat = (earlier.cycle, earlier.radials) == (later.cycle, later.radials)
    return is_repeat or (_radials(later)[0] >= _radials(earlier)[1] and later.cycle - earlier.end < _CHUNK_GAP_SECONDS)


def _in_cycles(parts: Mapping[Key, Part]) -> dict[Key, Part]:
    """Give each PPI its cycle's start. A cycle ends with its period of the clock, or when an angle recurs."""
    timed, cycle, scanned_at = dict(parts), -1.0, dict[str, float]()
    for key, part in sorted(parts.items(), key=lambda item: item[1].cycle):
        if part.kind == "ppi":
            angle = part.pieces[0].split()[0] if part.pieces else ""
            recurs = part.cycle - scanned_at.get(angle, part.cycle) > _SAME_SECONDS
            if recurs or part.cycle // CYCLE_SECONDS != cycle // CYCLE_SECONDS:
                cycle, scanned_at = part.cycle, {}
            scanned_at.setdefault(angle, part.cycle)
            timed[key] = structs.replace(part, cycle=cycle)
    return timed


def _plan_cycles(parts: Mapping[Key, Part], memory: Memory, expired: set[Key]) -> list[Batch[Key]]:
    groups = _groups(_in_cycles(parts))
    newest = {cycle.part.series: cycle.part.cycle for cycle, _ in groups}
    released_until: dict[tuple[Kind, int], float] = {}
    foreseen = memory
    for cycle, keys in groups:
        part = cycle.part
        if expired.intersection(keys) or _is_ready(part, foreseen, superseded=part.cycle < newest[part.series]):
            released_until[part.series] = part.cycle
        foreseen = foreseen.plus(cycle)
    batches = []
    for cycle, keys in groups:
        part = cycle.part
        if part.cycle <= released_until.get(part.series, -1):
            late = any(known.has(part) and known.part.cleanable for known in memory.cycles)
            incomplete, memory = _falls_short(part, memory), memory.plus(cycle)
            ordered = tuple(sorted(keys, key=lambda key: not parts[key].cleanable))
            time = datetime.fromtimestamp(part.cycle, UTC)
            batches.append(Batch(ordered, time, incomplete, late, part.cleanable, memory))
    return batches


def _groups(parts: Mapping[Key, Part]) -> list[tuple[Cycle, list[Key]]]:
    """The parts by cycle. One that repeats what its cycle has already begins another group, which will be late."""
    groups: list[tuple[Cycle, list[Key]]] = []
    for key, part in sorted(parts.items(), key=lambda item: (item[1].cycle, item[1].end, item[1].pieces)):
        near = bisect_left(groups, part.cycle - _SAME_SECONDS, key=lambda group: group[0].part.cycle)
        candidates = range(near, 0 if part.kind == "whole" else len(groups))
        index = next(
            (index for index in candidates if groups[index][0].has(part) and groups[index][0].lacks(part)), None
        )
        if index is None:
            groups.append((Cycle(part), [key]))
        else:
            groups[index] = (groups[index][0].plus(part), [*groups[index][1], key])
    return groups


def _is_ready(part: Part, memory: Memory, *, superseded: bool) -> bool:
    recent = memory.recent(part)
    if part.kind == "whole" or any(cycle.has(part) for cycle in memory.cycles) or (superseded and not recent):
        return True
    if not part.cleanable or _falls_short(part, memory):
        return False
    if part.kind == "moments":
        return True
    # The count is not enough: the first cycle seen may have been joined halfway.
    lengths = [cycle.part.end - cycle.part.cycle for cycle in recent]
    return bool(lengths) and part.end - part.cycle >= max(lengths) - _DRIFT_SECONDS


def _falls_short(part: Part, memory: Memory) -> bool:
    """Sweeps are counted, not matched, since their elevations may alternate between cycles."""
    if part.kind in ("sweeps", "ppi"):
        return any(len(part.pieces) < len(cycle.part.pieces) for cycle in memory.recent(part))
    return any(cycle.files > 1 and not set(cycle.part.pieces) <= set(part.pieces) for cycle in memory.recent(part))


def join(volumes: Sequence[Volume], batch: Batch[Key]) -> Volume:
    """The volume of a batch, from the volumes that its files hold, in the order of its keys."""
    first = volumes[0]
    notes = [note for volume in volumes for note in volume.notes]
    if batch.incomplete:
        notes.append("some of its files did not come")
    if isinstance(first.source, Chunk):
        own = tuple(dict.fromkeys(note for note in notes if note != UNFINISHED))
        joined = replace(first, sweeps=joined_sweeps(volumes), source=None, partial=batch.incomplete, notes=own)
        check_volume(joined)
        return joined
    partial = batch.incomplete or any(volume.partial for volume in volumes)
    joined = replace(first, partial=partial, notes=tuple(dict.fromkeys(notes)))
    is_scan = isinstance(first.source, OdimFile) and first.source.is_scan
    if is_scan:
        joined = replace(joined, nominal=batch.time)
    if len(volumes) == 1:
        return joined
    pairs = _merged(volumes)
    if len(first.sweeps) == 1:
        pairs.sort(key=lambda pair: (pair[0].fixed_angle, pair[0].time.min()))
    scans = [scan for _, scan in pairs if scan]
    source = (
        OdimFile(first.source.root, scans, False)
        if isinstance(first.source, OdimFile) and len(scans) == len(pairs)
        else None
    )
    joined = replace(joined, sweeps=[sweep for sweep, _ in pairs], source=source)
    check_volume(joined)
    return joined


def _merged(volumes: Sequence[Volume]) -> list[tuple[Sweep, OdimScan | None]]:
    """Each sweep once with all its fields, and beside it the ODIM groups that they came from."""
    pairs: list[tuple[Sweep, OdimScan | None]] = []
    for volume in volumes:
        earlier = range(len(pairs))
        scans = volume.source.scans if isinstance(volume.source, OdimFile) else [None] * len(volume.sweeps)
        for sweep, scan in zip(volume.sweeps, scans, strict=True):
            index = next((index for index in earlier if _same_rays(pairs[index][0], sweep)), None)
            if index is None:
                pairs.append((sweep, scan))
            else:
                known, known_scan = pairs[index]
                pairs[index] = (_with_fields(known, sweep), known_scan and scan and known_scan.joined(scan))
    return pairs


def _same_rays(one: Sweep, other: Sweep) -> bool:
    return (
        one.azimuth.shape == other.azimuth.shape
        and abs(one.fixed_angle - other.fixed_angle) < 0.05
        and abs(one.time.min() - other.time.min()) <= _SAME_SECONDS
        and bool(np.abs((one.azimuth - other.azimuth + 180) % 360 - 180).max() < 1)
        and {field.gates for field in one.fields.values()} == {field.gates for field in other.fields.values()}
    )


def _with_fields(sweep: Sweep, other: Sweep) -> Sweep:
    fields = sweep.fields | {name: field for name, field in other.fields.items() if name not in sweep.fields}
    moments = find_moments(dict.fromkeys([*sweep.moments.values(), *other.moments.values()]))
    return replace(
        sweep, fields=fields, moments=other.moments | sweep.moments | moments, nyquist=sweep.nyquist or other.nyquist
    )
