"""The rays of a UF file and where each one's fields lie. Every position is checked here, for the kernels' sake."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from radar_qc._util.files import Bytes
from radar_qc.formats import limits
from radar_qc.formats.uf import clock
from radar_qc.formats.uf.layout import (
    ANGLE_SCALE,
    BLANK,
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
    to_text,
    to_word,
)
from radar_qc.formats.uf.records import Records, find_records, refuse

_MAX_BLOCKS = 4_000_000


@dataclass(frozen=True, eq=False)
class Column:
    """One field in every ray. A ray without it has a header of zeros."""

    header: Words  # rays x words, with any extra words
    gates_at: Indices  # in the file

    @property
    def count(self) -> Words:
        return self.header[:, FieldHeader.COUNT]


@dataclass(frozen=True, eq=False)
class Rays:
    words: Words  # the whole file, big-endian and read-only
    start: Indices  # of each ray's first record
    header: Words  # the mandatory one of that record
    time: NDArray[np.float64]  # by the file's clock
    columns: dict[str, Column]
    cut: bool


@dataclass(frozen=True, eq=False)
class _Blocks:
    """The entries of every record's table of fields."""

    record: Indices
    name_at: Indices
    header_at: Indices


def find_rays(data: Bytes) -> Rays:
    records = _whole_rays(find_records(data))
    blocks = _find_blocks(records)
    if records.words.dtype != WORD:
        records = _big_endian(records, blocks)
    opens = _opens_ray(records)
    first = np.flatnonzero(opens)
    limits.check(len(first), limits.MAX_RAYS, "rays")
    header = records.header[first]
    _check_angles(header, first)
    columns = _columns(records, blocks, np.cumsum(opens) - 1)
    records.words.flags.writeable = False
    time = clock.to_seconds(header[:, Mandatory.TIME], first)
    return Rays(records.words, records.start[first], header, time, columns, records.cut)


def _data_headers(records: Records) -> Indices:
    return runs(records.words, DataHeader.SIZE)[records.position(Mandatory.DATA_AT)].astype(np.int64)


def _opens_ray(records: Records) -> NDArray[np.bool_]:
    """Whether each record is its ray's first."""
    split = _data_headers(records)[:, DataHeader.RAY_RECORDS] != 1
    opens = ~(split & (records.header[:, Mandatory.PART] > 1))
    opens[0] = True
    return opens


def _whole_rays(records: Records) -> Records:
    """Without the last ray, if that is split and some of its records are missing."""
    last = int(np.flatnonzero(_opens_ray(records))[-1])
    expected = _data_headers(records)[last, DataHeader.RAY_RECORDS]
    if len(records.start) - last >= expected:
        return records
    refuse(np.array([last == 0]), "the file is cut short before one whole ray")
    return Records(records.words, records.start[:last], records.header[:last], cut=True)


def _find_blocks(records: Records) -> _Blocks:
    table = records.position(Mandatory.DATA_AT) + DataHeader.SIZE
    end = records.start + records.header[:, Mandatory.LENGTH]
    in_ray, _, own = _data_headers(records).T
    crowded = table + (2 + FieldHeader.SIZE) * own > end
    refuse((own < 0) | crowded, lambda i: f"a table of {own[i]} fields does not fit in it")
    limits.check(int(own.max()), limits.MAX_FIELDS, "fields")
    listed = np.where(_lists_whole_ray(records, table, in_ray, own), in_ray, own)
    limits.check(int(listed.sum()), _MAX_BLOCKS, "fields in all rays together")
    record = np.repeat(np.arange(len(table)), listed)
    name_at = (table - 2 * (np.cumsum(listed) - listed))[record] + 2 * np.arange(len(record))
    header_at = records.start[record] + records.words[name_at + 1] - 1
    inside = (header_at >= (table + 2 * listed)[record]) & (header_at + FieldHeader.SIZE <= end[record])
    refuse(np.bincount(record[inside], minlength=len(own)) < own, "a field's header lies outside it")
    if not inside.all():
        record, name_at, header_at = record[inside], name_at[inside], header_at[inside]
    return _Blocks(record, name_at, header_at)


def _lists_whole_ray(records: Records, table: Indices, in_ray: Indices, own: Indices) -> NDArray[np.bool_]:
    """Whether a split ray's record has room in its table for the fields of the other records as well."""
    longer = table + 2 * in_ray
    room = (own < in_ray) & (in_ray <= limits.MAX_FIELDS)
    room &= longer <= records.start + records.header[:, Mandatory.LENGTH]
    for entry in range(int(own[room].max(initial=0))):  # no field's header may lie where the longer table would
        (some,) = np.nonzero(room & (entry < own))
        header_at = records.start[some] + records.words[table[some] + 2 * entry + 1] - 1
        room[some] = (header_at < table[some]) | (header_at >= longer[some])
    return room


def _big_endian(records: Records, blocks: _Blocks) -> Records:
    """Numbers are swapped and text is not."""
    words = records.words.astype(WORD)
    with_optional = records.start[records.header[:, Mandatory.LOCAL_AT] > Mandatory.SIZE + Optional.SIZE]
    flags = blocks.header_at + FieldHeader.FLAGGED
    flags = flags[flags < records.start[blocks.record] + records.words[blocks.header_at] - 1]
    flags = flags[flags < len(words)]
    for text in (
        records.start[:, None] + Mandatory.TEXT,
        with_optional[:, None] + Mandatory.SIZE + Optional.TEXT,
        blocks.name_at,
        blocks.header_at[:, None] + FieldHeader.TEXT,
        flags[words[flags] == to_word("LF")],
    ):
        words[text] = records.words.view(WORD)[text]
    return replace(records, words=words, header=runs(words, Mandatory.SIZE)[records.start].astype(np.int16))


def _check_angles(header: Words, record: Indices) -> None:
    refuse(header[:, Mandatory.AZIMUTH] == MISSING, "it has no azimuth", record)
    elevation = header[:, Mandatory.ELEVATION] / ANGLE_SCALE
    refuse(np.abs(elevation) > 360, lambda i: f"its elevation is {elevation[i]:.0f} degrees", record)


def _columns(records: Records, blocks: _Blocks, ray_of_record: Indices) -> dict[str, Column]:
    codes = records.words[blocks.name_at].astype(np.int16)
    columns: dict[str, Column] = {}
    used = records.header[:, Mandatory.DATA_AT] + np.int64(DataHeader.SIZE - 1)  # words, in each record
    waiting = np.ones(len(codes), bool)
    while waiting.any():
        limits.check(len(columns) + 1, limits.MAX_FIELDS, "fields")
        code = codes[waiting.argmax()]
        (own,) = np.nonzero(codes == code)
        waiting[own] = False
        name, record = to_text(np.array([code])), blocks.record[own]
        header, gates_at = _field_headers(records, record, blocks.header_at[own], name)
        ray = ray_of_record[record]
        refuse(ray[1:] == ray[:-1], f"its ray has field {name} twice", record[1:])
        used[record] += header[:, FieldHeader.COUNT] + np.int64(2 + FieldHeader.SIZE)
        columns[name] = _column(header, gates_at, ray, int(ray_of_record[-1]) + 1)
    refuse(used > records.header[:, Mandatory.LENGTH], lambda i: f"its fields overlap: they need {used[i]} words")
    return {name: column for name, column in columns.items() if column.count.any()}


def _field_headers(records: Records, record: Indices, at: Indices, name: str) -> tuple[Words, Indices]:
    """One field's headers, and where its gates start."""
    header = runs(records.words, FieldHeader.SIZE)[at].astype(np.int16)
    position, scale, _, _, spacing, count = header[:, : FieldHeader.COUNT + 1].T.astype(np.int64, "C")
    gates_at = records.start[record] + position - 1
    size, length = gates_at - at, records.header[record, Mandatory.LENGTH]
    refuse(
        (count < 0) | (size < FieldHeader.SIZE) | (position - 1 + count > length),
        lambda i: f"{name} has {count[i]} gates from word {position[i]}, which do not fit its {length[i]} words",
        record,
    )
    refuse((count > 0) & (scale <= 0), lambda i: f"{name} has a scale factor of {scale[i]}", record)
    refuse((count > 0) & (spacing <= 0), lambda i: f"{name} has a gate spacing of {spacing[i]} m", record)
    size[size > FieldHeader.MAX_SIZE] = FieldHeader.SIZE  # a gap, not extra words
    extra = np.arange(FieldHeader.SIZE, size.max())
    if len(extra):
        words = np.where(extra < size[:, None], records.words.take(at[:, None] + extra, mode="clip"), MISSING)
        header = np.hstack([header, words], dtype=np.int16)
    return header, gates_at


def _column(header: Words, gates_at: Indices, ray: Indices, rays: int) -> Column:
    mark, scanned = header[:, FieldHeader.THRESHOLD].T
    if (padded := mark == to_word(PADDED)).any():
        header[padded, FieldHeader.COUNT] = scanned[padded].clip(0, header[padded, FieldHeader.COUNT])
        header[padded, FieldHeader.THRESHOLD] = BLANK, MISSING
    real = header[:, FieldHeader.COUNT] > 0
    if len(ray) == rays and real.all():
        return Column(header, gates_at)
    column = Column(np.zeros((rays, header.shape[1]), np.int16), np.zeros(rays, np.int64))
    column.header[ray[real]], column.gates_at[ray[real]] = header[real], gates_at[real]
    return column
