"""When to stop waiting for the files of a volume. A radar's first cycle has no earlier one to be compared with."""

import logging
from collections.abc import Collection
from dataclasses import replace

from radar_qc.formats import assembly
from radar_qc.formats.assembly.parts import CYCLE_SECONDS
from radar_qc.formats.quantities import find_moments
from radar_qc.volume import Moment
from radar_qc_streaming.core.manifest import Manifest

log = logging.getLogger(__name__)
SAME_SECONDS = 3  # two times that are this close are taken for the same
MAX_WAITING = 400  # parts, which keeps a manifest far below a broker's limit


def left_behind(manifest: Manifest, wait_seconds: float) -> set[str]:
    """The parts that are overdue by the radar's own clock, which is all that a replay has."""
    since = manifest.waiting[-1].part.cycle - wait_seconds
    return {one.copy for one in manifest.waiting if one.part.cycle < since or len(manifest.waiting) > MAX_WAITING}


def ready_batches(manifest: Manifest, overdue: Collection[str]) -> list[assembly.Batch[str]]:
    """As `assembly.plan`, but a first cycle waits until a later volume is ready, or until it is overdue."""
    parts = {one.copy: one.part for one in manifest.waiting}
    batches = assembly.plan(parts, manifest.assembly, overdue)
    ready = 0
    for index, batch in enumerate(batches):
        part = parts[batch.keys[0]]
        series = [other for other in batches if parts[other.keys[0]].series == part.series]
        is_new = not manifest.assembly.recent(part) and _may_lack_parts(part)
        if not is_new or any(key in overdue for key in batch.keys) or _confirms(batch, series, parts):
            ready = index + 1
        if is_new and batch is series[0] and _pieces(batch, parts) < max(_pieces(one, parts) for one in series):
            batches[index] = replace(batch, incomplete=True)
    if ready < len(batches):
        log.info(
            "%s: its first volume may have further files, so waiting for the next volume or part_wait_seconds",
            manifest.radar,
        )
    return batches[:ready]


def released_without(manifest: Manifest, part: assembly.Part) -> float | None:
    """The start of the latest volume that went out, if this part turns out to belong to it."""
    for cycle in manifest.assembly.recent(part)[-1:]:
        same_period = cycle.part.cycle // CYCLE_SECONDS == part.cycle // CYCLE_SECONDS
        if (cycle.has(part) or (part.kind == "ppi" and same_period)) and cycle.lacks(part):
            return cycle.part.cycle
    return None


def _may_lack_parts(part: assembly.Part) -> bool:
    """Not if the format marks a volume's end, or one file has both reflectivity and other moments."""
    if part.kind != "moments":
        return part.kind != "chunk"
    return not (part.cleanable and find_moments(part.pieces).keys() - {Moment.REFLECTIVITY, Moment.FILTERED})


def _confirms(batch: assembly.Batch[str], series: list[assembly.Batch[str]], parts: dict[str, assembly.Part]) -> bool:
    """Whether a later cycle has got as far as the first did, by when any late file of that one should have come."""

    def seconds(one: assembly.Batch[str]) -> float:
        return max(parts[key].end for key in one.keys) - one.time.timestamp()

    return batch.time > series[0].time and seconds(batch) >= seconds(series[0]) - SAME_SECONDS


def _pieces(batch: assembly.Batch[str], parts: dict[str, assembly.Part]) -> int:
    return len({piece for key in batch.keys for piece in parts[key].pieces})
