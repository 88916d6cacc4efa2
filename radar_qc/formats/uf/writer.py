"""A volume as a UF file. One that came as UF is copied word for word; any other is encoded from its values."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from radar_qc._util.files import Bytes
from radar_qc.cleaned import NO_PROBABILITY, Cleaned
from radar_qc.errors import InputError
from radar_qc.formats.uf import headers, kernels
from radar_qc.formats.uf.draft import Draft, Track, assemble, copier
from radar_qc.formats.uf.layout import BLANK, MISSING, PARTIAL, FieldHeader, Indices, Mandatory, Words, to_word
from radar_qc.formats.uf.names import RESULTS, VELOCITIES, short_names
from radar_qc.formats.uf.rays import Rays
from radar_qc.formats.uf.reader import decode, first_gates_m
from radar_qc.geometry import Gates
from radar_qc.settings import Settings
from radar_qc.volume import Floats, Moment, Volume

_SCALES = {"RH": 10_000, "SQ": 10_000, "DR": 1_000, "PH": 50, "LB": 1, "QR": 1}  # others: 100
_LARGEST = 32767


class _Piece(NamedTuple):
    """One field on one sweep."""

    span: slice
    header: Words  # for each ray, or one for all
    values: Floats | NDArray[np.uint8]


def encode(volume: Volume) -> Bytes:
    """The volume as it is."""
    return assemble(_draft(volume, without=())[0])


def write(cleaned: Cleaned, settings: Settings) -> Bytes:
    """The volume with QP, QR and ZE as its last fields."""
    volume = cleaned.volume
    draft, names = _draft(volume, without=RESULTS)
    probability, reason, reflectivity, replaced = [], [], [], []
    for sweep, result, span, renamed in zip(volume.sweeps, cleaned.sweeps, draft.spans, names, strict=True):
        if result is not None:
            source = draft.tracks.get(renamed.get(sweep.moments.get(Moment.REFLECTIVITY, ""), ""))
            header = _result_header(source.header[span] if source else None, result.gates)
            probability.append(_Piece(span, header, result.probability))
            reason.append(_Piece(span, header, result.reason))
            reflectivity.append(_Piece(span, header, result.reflectivity))
            replaced.append(renamed)
    if not reflectivity:
        return encode(volume)
    rays = len(draft.header)
    if settings.replace and (name := _name_to_replace(settings.replace, replaced)) not in RESULTS:
        draft.tracks[name] = _overlaid(draft.tracks.get(name), reflectivity, rays)
    draft.tracks["QP"] = _encoded(probability, rays, scale=100, factor=1, blank=NO_PROBABILITY)
    draft.tracks["QR"] = _encoded(reason, rays, scale=1)
    draft.tracks["ZE"] = _encoded(reflectivity, rays, scale=100)
    draft.tracks["QP"].header[:, FieldHeader.EDIT_CODE] = BLANK
    draft.tracks["QR"].header[:, FieldHeader.EDIT_CODE] = to_word(PARTIAL) if volume.partial else BLANK
    return assemble(draft)


def _draft(volume: Volume, without: Sequence[str]) -> tuple[Draft, list[dict[str, str]]]:
    """The volume's fields, and for each sweep the names that they get."""
    edges = list(accumulate((len(sweep.azimuth) for sweep in volume.sweeps), initial=0))
    spans, rays = [slice(*edge) for edge in pairwise(edges)], volume.source
    if isinstance(rays, Rays) and len(rays.start) == edges[-1]:
        at, size = headers.local_use(rays)
        tracks = {name: _copied(rays, name, spans) for name in rays.columns if name not in without}
        draft = Draft(headers.kept(rays, spans), spans, tracks, size, copier(rays.words, at, size))
        return draft, [{name: name for name in sweep.fields} for sweep in volume.sweeps]
    names = short_names(volume)
    tracks = _converted(volume, spans, names, without)
    return Draft(headers.new(volume, spans), spans, tracks, np.zeros(edges[-1], np.int64)), names


def _copied(rays: Rays, name: str, spans: list[slice]) -> Track:
    column = rays.columns[name]
    scales = column.header[column.count > 0, FieldHeader.SCALE]
    if scales.min() == scales.max() and (rays.header[:, Mandatory.MISSING] == MISSING).all():
        return Track(column.header, copier(rays.words, column.gates_at, column.count.astype(np.int64)))
    pieces = [_Piece(span, column.header[span], decode(rays, name, span, column.count[span].max())) for span in spans]
    scale = _finest(np.unique(scales).tolist(), pieces)
    track = _encoded(pieces, len(rays.start), scale)
    if name in VELOCITIES and column.header.shape[1] > FieldHeader.FLAGGED:
        nyquist = column.header[:, FieldHeader.NYQUIST] / np.maximum(column.header[:, FieldHeader.SCALE], 1)
        track.header[:, FieldHeader.NYQUIST] = np.rint(nyquist * scale).clip(MISSING, _LARGEST)
        track.header[track.header[:, FieldHeader.FLAGGED] == to_word("FL"), FieldHeader.FLAGGED] = 1  # now applied
    return track


def _converted(
    volume: Volume, spans: list[slice], names: list[dict[str, str]], without: Sequence[str]
) -> dict[str, Track]:
    pieces: dict[str, list[_Piece]] = {}
    for sweep, span, renamed in zip(volume.sweeps, spans, names, strict=True):
        for name, field in sweep.fields.items():
            if field.gates.count and renamed[name] not in without:
                header = headers.field(field.gates, velocity=renamed[name] in VELOCITIES)
                pieces.setdefault(renamed[name], []).append(_Piece(span, header, field.decode()))
    tracks = {}
    for name, each in pieces.items():
        usual = _SCALES.get(name, 100)
        scale = _finest([usual, *(scale for scale in (1, 10, 100, 1000) if scale < usual)], each)
        tracks[name] = _encoded(each, spans[-1].stop, scale)
        if name in VELOCITIES:
            for sweep, span in zip(volume.sweeps, spans, strict=True):
                nyquist = min(round(sweep.nyquist * scale), _LARGEST) if sweep.nyquist else MISSING
                tracks[name].header[span, FieldHeader.NYQUIST] = nyquist
    return tracks


def _finest(scales: list[int], pieces: list[_Piece]) -> int:
    """The largest of the scales at which no value overflows."""
    peak = max(
        max(np.fmax.reduce(p.values, None, initial=0), -np.fmin.reduce(p.values, None, initial=0)) for p in pieces
    )
    return max((scale for scale in scales if float(peak) * scale < _LARGEST + 0.5), default=min(scales))


def _encoded(pieces: list[_Piece], rays: int, scale: int, factor: int | None = None, blank: float = np.nan) -> Track:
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

    return Track(header, store)


def _store(
    values: Floats | NDArray[np.uint8], factor: int, blank: float, out: Words, at: Indices, count: Indices
) -> None:
    if len(values) != len(at):
        raise ValueError(f"a field has {len(values)} rays, and its sweep {len(at)}")
    frozen: Any = np.ascontiguousarray(values).view()
    frozen.flags.writeable = False  # one signature, so one compilation
    kernels.encode(frozen, float(factor), float(blank), out, at, count)


def _result_header(source: Words | None, gates: Gates) -> Words:
    """The reflectivity's headers, whose range words stay as they are so that every reader's view does."""
    if source is None:
        return headers.field(gates, velocity=False)
    header, present = source[:, : FieldHeader.SIZE].copy(), source[:, FieldHeader.COUNT] > 0
    spacing = header[:, FieldHeader.SPACING]
    aligned = present & (first_gates_m(header) == round(gates.first_m)) & (spacing == round(gates.spacing_m))
    if not aligned.all():
        header[~aligned] = header[aligned.argmax()]
        header[~aligned, FieldHeader.COUNT] = gates.count
    return header


def _name_to_replace(wanted: str, names: list[dict[str, str]]) -> str:
    known = {name.lower(): short for renamed in names for name, short in renamed.items()}
    if wanted.lower() not in known and not re.fullmatch("[A-Za-z0-9]{2}", wanted):
        raise InputError(f"no field {wanted} to replace, and a new UF field needs a name of two characters")
    return known.get(wanted.lower(), wanted.upper())


def _overlaid(old: Track | None, pieces: list[_Piece], rays: int) -> Track:
    """The cleaned values in place of a field's own, which stay on the sweeps that have none."""
    if old is None:
        return _encoded(pieces, rays, scale=100)
    own = int(old.header[:, FieldHeader.SCALE].max())
    new, header = _encoded(pieces, rays, _finest([own, min(own, 100)], pieces)), old.header.copy()
    cleaned = new.count > 0
    header[cleaned, : FieldHeader.SIZE] = new.header[cleaned]

    def store(out: Words, at: Indices, count: Indices) -> None:
        old.store(out, at, np.where(cleaned, 0, count))
        new.store(out, at, np.where(cleaned, count, 0))

    return Track(header, store)
