"""A field's values or stored words, made ready to be written into every ray."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from radar_qc.formats.uf import headers, kernels
from radar_qc.formats.uf.draft import FieldDraft, copier
from radar_qc.formats.uf.layout import MISSING, REPLACED, FieldHeader, Indices, Mandatory, Words, to_word
from radar_qc.formats.uf.names import VELOCITIES
from radar_qc.formats.uf.rays import Rays
from radar_qc.formats.uf.reader import decode, first_gates_m
from radar_qc.geometry import Gates
from radar_qc.volume import Field, Floats, Volume

_SCALES = {"RH": 10_000, "SQ": 10_000, "DR": 1_000, "PH": 50, "LB": 1, "QR": 1}  # others: 100
_LARGEST = 32767


class Piece(NamedTuple):
    """One field on one sweep."""

    span: slice
    header: Words  # for each ray, or one for all
    values: Floats | NDArray[np.uint8]


def copied(rays: Rays, name: str, spans: list[slice], changed: list[Field | None]) -> FieldDraft:
    """A field of a UF input, with other values on the sweeps where it is `changed`."""
    column = rays.columns[name]
    scales = column.header[column.count > 0, FieldHeader.SCALE]
    if scales.min() == scales.max() and (rays.header[:, Mandatory.MISSING] == MISSING).all() and not any(changed):
        return FieldDraft(column.header, copier(rays.words, column.gates_at, column.count.astype(np.int64)))
    pieces = [
        Piece(span, aligned_header(column.header[span], field.gates), field.decode())
        if field
        else Piece(span, column.header[span], decode(rays, name, span, column.count[span].max()))
        for span, field in zip(spans, changed, strict=True)
    ]
    scale = _finest(np.unique(scales).tolist(), pieces)
    track = encoded(pieces, len(rays.start), scale)
    if name in VELOCITIES and column.header.shape[1] > FieldHeader.FLAGGED:
        nyquist = column.header[:, FieldHeader.NYQUIST] / np.maximum(column.header[:, FieldHeader.SCALE], 1)
        track.header[:, FieldHeader.NYQUIST] = np.rint(nyquist * scale).clip(MISSING, _LARGEST)
        track.header[track.header[:, FieldHeader.FLAGGED] == to_word("FL"), FieldHeader.FLAGGED] = 1  # now applied
    return track


def converted(volume: Volume, spans: list[slice], names: list[dict[str, str]]) -> dict[str, FieldDraft]:
    """The fields of a volume from another format that have `names`."""
    pieces: dict[str, list[Piece]] = {}
    for sweep, span, renamed in zip(volume.sweeps, spans, names, strict=True):
        for name, short in renamed.items():
            if (field := sweep.fields[name]).gates.count:
                header = headers.field(field.gates, velocity=short in VELOCITIES)
                pieces.setdefault(short, []).append(Piece(span, header, field.decode()))
    tracks = {}
    for name, each in pieces.items():
        usual = _SCALES.get(name, 100)
        scale = _finest([usual, *(scale for scale in (1, 10, 100, 1000) if scale < usual)], each)
        tracks[name] = encoded(each, spans[-1].stop, scale)
        if name in VELOCITIES:
            for sweep, span in zip(volume.sweeps, spans, strict=True):
                nyquist = min(round(sweep.nyquist * scale), _LARGEST) if sweep.nyquist else MISSING
                tracks[name].header[span, FieldHeader.NYQUIST] = nyquist
    return tracks


def _finest(scales: list[int], pieces: list[Piece]) -> int:
    """The largest of the scales at which no value overflows."""
    peak = max(
        max(np.fmax.reduce(p.values, None, initial=0), -np.fmin.reduce(p.values, None, initial=0)) for p in pieces
    )
    return max((scale for scale in scales if float(peak) * scale < _LARGEST + 0.5), default=min(scales))


def encoded(pieces: list[Piece], rays: int, scale: int, factor: int | None = None, blank: float = np.nan) -> FieldDraft:
    """A track that stores each value times `factor`, which is `scale` unless the values are scaled already."""
    header = np.zeros((rays, pieces[0].header.shape[-1]), np.int16)
    for piece in pieces:
        header[piece.span] = piece.header
    header[:, FieldHeader.SCALE] = scale
    (absent,) = np.nonzero(header[:, FieldHeader.COUNT] == 0)

    def store(out: Words, at: Indices, count: Indices) -> None:
        for span, _, values in pieces:
            _store(values, factor or scale, blank, out, at[span], count[span])
        nothing = np.zeros(len(absent), np.int64)
        copier(np.empty(0, np.int16), nothing, nothing)(out, at[absent], count[absent])

    return FieldDraft(header, store)


def _store(
    values: Floats | NDArray[np.uint8], factor: int, blank: float, out: Words, at: Indices, count: Indices
) -> None:
    if len(values) != len(at):
        raise ValueError(f"a field has {len(values)} rays, and its sweep {len(at)}")
    frozen: Any = np.ascontiguousarray(values).view()
    frozen.flags.writeable = False  # one signature, so one compilation
    kernels.encode(frozen, float(factor), float(blank), out, at, count)


def aligned_header(source: Words, gates: Gates) -> Words:
    """A field's headers for values on `gates`. Their range words stay as they are, so that every reader's view does."""
    header, present = source.copy(), source[:, FieldHeader.COUNT] > 0
    spacing = header[:, FieldHeader.SPACING]
    aligned = present & (first_gates_m(header) == round(gates.first_m)) & (spacing == round(gates.spacing_m))
    if not aligned.all():
        header[~aligned] = header[aligned.argmax()]
        header[~aligned, FieldHeader.COUNT] = gates.count
    return header


def replacement(old: FieldDraft | None, pieces: list[Piece], rays: int, kept_as: str) -> FieldDraft:
    """The cleaned values in place of a field's own, which stay on the sweeps that have none."""
    own = int(old.header[:, FieldHeader.SCALE].max()) if old else 100
    new = encoded(pieces, rays, own if own <= 100 else _finest([own, 100], pieces))
    cleaned = new.count > 0
    new.header[cleaned, FieldHeader.THRESHOLD] = to_word(REPLACED), to_word(kept_as)
    if old is None:
        return new
    header = old.header.copy()
    header[cleaned, : FieldHeader.SIZE] = new.header[cleaned]

    def store(out: Words, at: Indices, count: Indices) -> None:
        old.store(out, at, np.where(cleaned, 0, count))
        new.store(out, at, np.where(cleaned, count, 0))

    return FieldDraft(header, store)
