"""Which waiting files make a volume, and when to stop waiting for more."""

from bisect import bisect_left
from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from msgspec import structs

from radar_qc.formats.assembly.parts import CYCLE_SECONDS, SAME_SECONDS, Batch, Cycle, Key, Kind, Memory, Part
from radar_qc.formats.chunks import END, START, Radial

_DRIFT_SECONDS = 30  # by how much a cycle's last sweep may end earlier than usual
_CHUNK_GAP_SECONDS = 120  # chunks any further apart are of different volumes
_NOTHING_YET = Memory()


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
            recurs = part.cycle - scanned_at.get(angle, part.cycle) > SAME_SECONDS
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
        near = bisect_left(groups, part.cycle - SAME_SECONDS, key=lambda group: group[0].part.cycle)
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
