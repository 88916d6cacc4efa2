"""One volume from the volumes that its files hold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from radar_qc.formats.assembly.parts import SAME_SECONDS, Batch, Key
from radar_qc.formats.chunks import UNFINISHED, Chunk, joined_sweeps
from radar_qc.formats.limits import check_volume
from radar_qc.formats.odim.tree import OdimFile, OdimScan
from radar_qc.formats.quantities import find_moments
from radar_qc.volume import Sweep, Volume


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
        and abs(one.time.min() - other.time.min()) <= SAME_SECONDS
        and bool(np.abs((one.azimuth - other.azimuth + 180) % 360 - 180).max() < 1)
        and {field.gates for field in one.fields.values()} == {field.gates for field in other.fields.values()}
    )


def _with_fields(sweep: Sweep, other: Sweep) -> Sweep:
    fields = sweep.fields | {name: field for name, field in other.fields.items() if name not in sweep.fields}
    moments = find_moments(dict.fromkeys([*sweep.moments.values(), *other.moments.values()]))
    return replace(
        sweep, fields=fields, moments=other.moments | sweep.moments | moments, nyquist=sweep.nyquist or other.nyquist
    )
