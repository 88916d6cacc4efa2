"""Putting a radar's volumes together from a file for each sweep or each moment. Pure: no I/O and no clock.

A file cannot say whether others belong with it, so a radar's recent cycles say what to wait for.
"""

from bisect import bisect_left
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Generic, Literal, TypeVar

import numpy as np
from msgspec import Struct

from radar_qc.formats.limits import check_volume
from radar_qc.formats.odim.tree import OdimFile, OdimScan
from radar_qc.formats.quantities import ADDED, find_moments
from radar_qc.volume import Moment, Sweep, Volume

Key = TypeVar("Key", bound=Hashable)
Kind = Literal["whole", "sweeps", "moments"]

CYCLE_SECONDS = 300  # sweeps that state no common time are grouped by these periods of the clock
_SAME_SECONDS = 3  # the files of one sweep's moments agree on its time to within this
_DRIFT_SECONDS = 30  # by how much a cycle's last sweep may end earlier than usual
_CYCLES_COMPARED = 3
_CYCLES_KEPT = 8


class Part(Struct, frozen=True):
    """What a file adds to a volume. Times are seconds since 1970."""

    kind: Kind
    cycle: float  # the time of the volume that it belongs to
    end: float
    sweeps: int
    pieces: tuple[str, ...]  # its fields; for a single sweep, each with the sweep's time and angle
    cleanable: bool  # it has a reflectivity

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
        if new.part.kind == "whole":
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
    fields = tuple(sorted({name for sweep in volume.sweeps for name in sweep.fields} - set(ADDED)))
    start, end, count = volume.start.timestamp(), volume.end.timestamp(), len(volume.sweeps)
    if isinstance(volume.source, OdimFile) and volume.source.is_scan:
        stated, middle = volume.time.timestamp(), (start + end) / 2
        cycle = stated if stated % CYCLE_SECONDS == 0 and stated <= middle else middle - middle % CYCLE_SECONDS
        sweep = f"{start - cycle:.0f} {volume.sweeps[0].fixed_angle:.1f}"
        return Part("sweeps", cycle, end, count, tuple(f"{sweep} {name}" for name in fields), cleanable)
    return Part("moments" if volume.format in ("odim", "rainbow") else "whole", start, end, count, fields, cleanable)


def plan(parts: Mapping[Key, Part], memory: Memory = _NOTHING_YET, overdue: Collection[Key] = ()) -> list[Batch[Key]]:
    """The volumes of one radar to process now, in scan order. Parts that are in none of them are still waiting.

    A cycle is released when it is whole, when one of its parts is `overdue`, or with a later one of its series.
    """
    groups, expired = _groups(parts), set(overdue)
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
    if part.kind == "sweeps":
        return any(len(part.pieces) < len(cycle.part.pieces) for cycle in memory.recent(part))
    return any(cycle.files > 1 and not set(cycle.part.pieces) <= set(part.pieces) for cycle in memory.recent(part))


def join(volumes: Sequence[Volume], batch: Batch[Key]) -> Volume:
    """The volume of a batch, from the volumes that its files hold, in the order of its keys."""
    first = volumes[0]
    notes = [note for volume in volumes for note in volume.notes] + [
        "some of its files did not come"
    ] * batch.incomplete
    partial = batch.incomplete or any(volume.partial for volume in volumes)
    joined = replace(first, partial=partial, notes=tuple(dict.fromkeys(notes)))
    is_scan = isinstance(first.source, OdimFile) and first.source.is_scan
    if is_scan:
        joined = replace(joined, nominal=batch.time)
    if len(volumes) == 1:
        return joined
    pairs = _merged(volumes)
    if is_scan:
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
