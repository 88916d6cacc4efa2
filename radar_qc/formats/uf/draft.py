"""What is to be written, and how it is laid out in records that other readers accept."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from radar_qc._util import direct_io
from radar_qc._util.files import Bytes
from radar_qc.formats import limits
from radar_qc.formats.uf import kernels
from radar_qc.formats.uf.layout import (
    BLANK,
    MAX_RECORD,
    MISSING,
    PADDED,
    WORD,
    DataHeader,
    FieldHeader,
    Indices,
    Mandatory,
    Optional,
    Words,
    runs,
    to_word,
)

Store = Callable[[Words, Indices, Indices], None]  # writes, for each ray, so many words at such a place in the file
_MARKER = 2  # words
_HEADERS = Mandatory.SIZE + Optional.SIZE


class Run(NamedTuple):
    """Words to be copied into each ray."""

    words: Words
    at: Indices
    size: Indices


@dataclass(frozen=True, eq=False)
class FieldDraft:
    """One field in every ray. A ray without it has a header with no gates."""

    header: Words
    store: Store

    @property
    def count(self) -> Words:
        return self.header[:, FieldHeader.COUNT]


@dataclass(frozen=True, eq=False)
class Draft:
    header: Words  # mandatory and optional, for each ray
    spans: list[slice]  # the rays of each sweep
    tracks: dict[str, FieldDraft]
    extra: Run  # what a long optional header has beyond the usual
    local: Run  # the local-use header

    @property
    def data_at(self) -> Indices:
        """The words before each ray's data header."""
        return _HEADERS + self.extra.size + self.local.size


def copier(words: Words, at: Indices, count: Indices) -> Store:
    source = words.view(np.int16)
    source.flags.writeable = False  # one signature, so one compilation
    return lambda out, out_at, out_count: kernels.copy(source, at, count, out, out_at, out_count)


def assemble(draft: Draft) -> Bytes:
    """Big-endian with 4-byte markers, and the same fields in every ray."""
    gates = _gate_counts(draft)
    records = list(_split(draft, int(gates.max())))
    lengths = np.column_stack([_length(draft, tracks, gates) for tracks in records])
    ends = np.cumsum(lengths + 2 * _MARKER).reshape(lengths.shape)
    limits.check(2 * int(ends[-1, -1]), limits.MAX_BYTES, "bytes as UF")
    out = direct_io.aligned(2 * int(ends[-1, -1])).view(np.int16)
    for part, tracks in enumerate(records):
        start = ends[:, part] - lengths[:, part] - _MARKER
        _put_headers(out, start, lengths[:, part], draft, part, len(records))
        _put_fields(out, start, draft, tracks, gates, len(records))
    return out.view(np.uint8).data


def _gate_counts(draft: Draft) -> Indices:
    """All fields of a ray are equally long, and no ray is longer than the first of its sweep or of the file."""
    gates = np.max([track.count for track in draft.tracks.values()], axis=0).astype(np.int64)
    for span in (*draft.spans, slice(0, None)):
        gates[span.start] = gates[span].max()
    return gates


def _length(draft: Draft, tracks: dict[str, FieldDraft], gates: Indices | int) -> Indices:
    overhead = DataHeader.SIZE + sum(2 + track.header.shape[1] for track in tracks.values())
    return draft.data_at + overhead + len(tracks) * gates


def _split(draft: Draft, gates: int) -> Iterator[dict[str, FieldDraft]]:
    """The fields of each of a ray's records: one record, unless that would be too long."""
    record: dict[str, FieldDraft] = {}
    for name, track in draft.tracks.items():
        if record and _length(draft, record | {name: track}, gates).max() > MAX_RECORD:
            yield record
            record = {}
        record[name] = track
        limits.check(int(_length(draft, record, gates).max()), MAX_RECORD, "words in a UF record")
    yield record


def _put(out: Words, at: Indices, rows: Words) -> None:
    size = np.full(len(rows), rows.shape[1])
    copier(rows.astype(WORD).ravel(), np.arange(0, rows.size, rows.shape[1]), size)(out, at, size)


def _put_headers(out: Words, start: Indices, length: Indices, draft: Draft, part: int, parts: int) -> None:
    header = draft.header.copy()
    header[:, Mandatory.MAGIC] = to_word("UF")
    header[:, Mandatory.LENGTH] = length
    header[:, Mandatory.OPTIONAL_AT] = Mandatory.SIZE + 1
    header[:, Mandatory.LOCAL_AT] = _HEADERS + draft.extra.size + 1
    header[:, Mandatory.DATA_AT] = draft.data_at + 1
    header[:, Mandatory.RECORD] = (np.arange(len(header)) * parts + part) % MAX_RECORD + 1
    header[:, Mandatory.PART] = part + 1
    header[:, Mandatory.MISSING] = MISSING
    for number, span in enumerate(draft.spans, 1):
        header[span, Mandatory.SWEEP] = number
    _put(out, start, header)
    marker = (2 * length).astype(">u4").view(np.int16).reshape(-1, _MARKER)
    runs(out, _MARKER)[start - _MARKER] = runs(out, _MARKER)[start + length] = marker
    copier(*draft.extra)(out, start + _HEADERS, draft.extra.size)
    copier(*draft.local)(out, start + _HEADERS + draft.extra.size, draft.local.size)


def _put_fields(
    out: Words, start: Indices, draft: Draft, tracks: dict[str, FieldDraft], gates: Indices, parts: int
) -> None:
    table = np.empty((len(start), DataHeader.SIZE + 2 * len(tracks)), np.int16)
    table[:, : DataHeader.SIZE] = len(draft.tracks), parts, len(tracks)
    table[:, DataHeader.SIZE :: 2] = [to_word(name) for name in tracks]
    offset = draft.data_at + table.shape[1]
    for index, track in enumerate(tracks.values()):
        table[:, DataHeader.SIZE + 2 * index + 1] = offset + 1
        header = _with_fillers(track, draft)
        header[:, FieldHeader.GATES_AT] = offset + header.shape[1] + 1
        _pad(header, gates)
        _put(out, start + offset, header)
        track.store(out, start + offset + header.shape[1], gates)
        offset = offset + header.shape[1] + gates
    _put(out, start + draft.data_at, table)


def _with_fillers(track: FieldDraft, draft: Draft) -> Words:
    """A copy of the track's headers. A ray without the field gets one too, on the gates of its other fields."""
    header, absent = track.header.copy(), track.count == 0
    if absent.any():
        header[absent] = header[absent.argmin()]
        header[absent, FieldHeader.COUNT] = 0
        header[absent, FieldHeader.THRESHOLD] = BLANK, MISSING
        for other in reversed(draft.tracks.values()):
            known = absent & (other.count > 0)
            header[known, FieldHeader.GEOMETRY] = other.header[known, FieldHeader.GEOMETRY]
    return header


def _pad(header: Words, gates: Indices) -> None:
    """Lengthen the field, and note its true length where the threshold words are free."""
    mark, value = header[:, FieldHeader.THRESHOLD].T
    count = header[:, FieldHeader.COUNT]
    noted = (count < gates) & (mark == BLANK) & (value == MISSING)
    mark[noted], value[noted] = to_word(PADDED), count[noted]
    count[:] = gates
