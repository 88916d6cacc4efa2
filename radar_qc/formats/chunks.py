"""The chunks of NEXRAD's real-time feed, each of which holds about 120 radials."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from radar_qc.errors import InputError
from radar_qc.volume import Field, Floats, Mask, Sweep, Volume

Radial = tuple[int, int]  # the number of its cut, and its own number within that
START: Radial = (0, 0)  # stands for a volume's first radial
END: Radial = (256, 0)  # and for what follows its last
UNFINISHED = "the file holds only a part of the volume"


class HeaderOnly(InputError):
    """The chunk that opens a volume has no radials, and the others can be read without it."""


@dataclass(frozen=True)
class Chunk:
    first: Radial
    following: Radial  # the first of the next chunk
    cuts: list[int]  # the number of each of its sweeps


def joined_sweeps(chunks: Sequence[Volume]) -> list[Sweep]:
    """The sweeps that a volume's chunks hold between them. A chunk that came twice counts once."""
    pieces: dict[int, dict[Radial, Sweep]] = defaultdict(dict)
    for volume in chunks:
        assert isinstance(volume.source, Chunk)
        for cut, sweep in zip(volume.source.cuts, volume.sweeps, strict=True):
            pieces[cut][volume.source.first] = sweep
    return [_concatenated([own[first] for first in sorted(own)]) for _, own in sorted(pieces.items())]


def _concatenated(pieces: list[Sweep]) -> Sweep:
    azimuth, elevation, time = (
        np.concatenate([getattr(piece, name) for piece in pieces]) for name in ("azimuth", "elevation", "time")
    )
    return replace(
        pieces[0],
        fixed_angle=float(np.median(elevation)),
        azimuth=azimuth,
        elevation=elevation,
        time=time,
        fields={name: _field(pieces, name) for piece in pieces for name in piece.fields},
        moments={moment: name for piece in pieces for moment, name in piece.moments.items()},
    )


def _field(pieces: list[Sweep], name: str) -> Field:
    gates = max((piece.fields[name].gates for piece in pieces if name in piece.fields), key=lambda each: each.count)

    def values(piece: Sweep) -> Floats:
        if field := piece.fields.get(name):
            return field.gates.resample(field.decode(), gates)
        return np.full((len(piece.azimuth), gates.count), np.nan, np.float32)

    def unscanned(piece: Sweep) -> Mask:
        field = piece.fields.get(name)
        if field and field.unscanned:
            return field.gates.resample(field.unscanned(), gates, True)
        return np.full((len(piece.azimuth), gates.count), field is None)

    return Field(gates, lambda: np.vstack([*map(values, pieces)]), lambda: np.vstack([*map(unscanned, pieces)]))
