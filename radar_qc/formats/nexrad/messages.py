"""The messages of a Level II file, as tables with a row for each radial."""

import bz2
from dataclasses import dataclass
from struct import Struct

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from radar_qc.formats import limits
from radar_qc.formats.checks import require

MAX_RECORD_BYTES = 2**24  # a record holds 120 radials, or about 2 MB
DEGREES = 360 / 2**16  # in the unit of a coded angle
_BODY = 28  # bytes before a message's content: 12 of the transport, and its header
_FRAME = 2432  # bytes that a message of any type but 29 and 31 takes
_PADDING = bytes(2 * limits.MAX_GATES)  # so that the longest row of gates can be taken from any place
_MAX_BLOCKS = 10
_SIZE_AND_TYPE = Struct(">12xHxB")
Indices = NDArray[np.int64]


def _layout(**fields: tuple[int, str]) -> np.dtype:
    """A header, from the offset and type of each field that we use."""
    offsets, kinds = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": kinds, "offsets": offsets})


# fmt: off
_MESSAGE_1 = _layout(
    ms=(0, ">u4"), day=(4, ">u2"), unambiguous=(6, ">i2"), azimuth=(8, ">u2"), number=(10, ">u2"), status=(12, ">u2"),
    elevation=(14, ">u2"), cut=(16, ">u2"), first=(18, "2>i2"), spacing=(22, "2>u2"), count=(26, "2>u2"),
    pointers=(36, "3>u2"), resolution=(42, ">u2"), pattern=(44, ">u2"), nyquist=(60, ">i2"),
)
_MESSAGE_31 = _layout(
    station=(0, "S4"), ms=(4, ">u4"), day=(8, ">u2"), number=(10, ">u2"), azimuth=(12, ">f4"), status=(21, "u1"),
    cut=(22, "u1"), elevation=(24, ">f4"), blocks=(30, ">u2"), pointers=(32, f"{_MAX_BLOCKS}>u4"),
)
_VOLUME_BLOCK = _layout(
    latitude=(8, ">f4"), longitude=(12, ">f4"), height=(16, ">i2"), feedhorn=(18, ">i2"), pattern=(40, ">u2"),
)
_RADIAL_BLOCK = _layout(unambiguous=(6, ">i2"), nyquist=(16, ">i2"))
_MOMENT_BLOCK = _layout(
    count=(8, ">u2"), first=(10, ">i2"), spacing=(12, ">i2"), bits=(19, "u1"), scale=(20, ">f4"), offset=(24, ">f4"),
)
# fmt: on
_MOMENTS = ("REF", "VEL", "SW", "ZDR", "PHI", "RHO", "CFP")
_COARSE_VELOCITY = 4  # message 1's code for steps of 1 m/s


@dataclass(frozen=True, eq=False)
class MomentBlocks:
    """One moment in every radial."""

    at: Indices  # of the first gate
    header: NDArray[np.void]  # as _MOMENT_BLOCK; the count is 0 in a radial without the moment


@dataclass(frozen=True, eq=False)
class Radials:
    content: NDArray[np.uint8]
    header: NDArray[np.void]  # with ms, day, number, status and cut
    azimuth: NDArray[np.float64]
    elevation: NDArray[np.float64]
    limits: NDArray[np.void]  # with unambiguous (range, in 0.1 km) and nyquist (in cm/s)
    moments: dict[str, MomentBlocks]
    pattern: int  # the number of the volume coverage pattern
    planned: list[float]  # the elevation of each of its cuts, if the file lists them
    station: str = ""
    position: NDArray[np.void] | None = None  # as _VOLUME_BLOCK


def inflated(records: memoryview) -> bytes:
    """The messages in a run of bzip2 records, less those of a last record that was cut short."""
    pieces, position, total = [], 0, 0
    while size := abs(int.from_bytes(records[position : position + 4], signed=True)):
        record = records[position + 4 : position + 4 + size]
        if len(record) < size:
            break
        decompressor = bz2.BZ2Decompressor()
        pieces.append(decompressor.decompress(record, MAX_RECORD_BYTES))
        require(decompressor.eof, f"record {len(pieces)} is damaged or inflates past {MAX_RECORD_BYTES:,} bytes")
        position, total = position + 4 + size, total + len(pieces[-1])
        require(total <= max(MAX_RECORD_BYTES * 4, 1000 * position), "the records inflate over 1,000 times")
        require(total <= limits.MAX_BYTES, f"the records inflate past {limits.MAX_BYTES:,} bytes")
    return padded(*pieces)


def padded(*messages: bytes | memoryview) -> bytes:
    return b"".join([*messages, _PADDING])


def find_radials(messages: bytes) -> Radials | None:
    """The whole radials among padded messages."""
    found, content = _find_messages(messages), np.frombuffer(messages, np.uint8)
    if found[31]:
        planned = _planned_elevations(messages[slice(*found[5][0])]) if found[5] else []
        start, end = np.array(found[31]).T
        return _from_message_31(content, start, end, planned)
    return _from_message_1(content, np.array(found[1])[:, 0]) if found[1] else None


def rows(content: NDArray[np.uint8], at: Indices, size: int) -> NDArray[np.uint8]:
    """The `size` bytes from each of these places."""
    return sliding_window_view(content, size)[at]


def _headers(content: NDArray[np.uint8], at: Indices, layout: np.dtype) -> NDArray[np.void]:
    return rows(content, at, layout.itemsize).view(layout)[:, 0]


def _find_messages(data: bytes) -> dict[int, list[tuple[int, int]]]:
    """Where the content of each radial (1 and 31) and scan pattern (5) begins and ends."""
    found: dict[int, list[tuple[int, int]]] = {1: [], 5: [], 31: []}
    position, end = 0, len(data) - len(_PADDING)
    while position + _BODY <= end:
        halfwords, kind = _SIZE_AND_TYPE.unpack_from(data, position)
        size = 12 + 2 * halfwords if kind == 31 else _FRAME
        if kind == 29:
            size = _BODY + (int.from_bytes(data[position + 24 : position + 28]) if halfwords == 0xFFFF else halfwords)
        if kind in found and position + size <= end:
            found[kind].append((position + _BODY, position + size))
            limits.check(len(found[kind]), limits.MAX_RAYS, "rays")
        position += size
    return found


def _planned_elevations(pattern: bytes) -> list[float]:
    """After a header of 22 bytes, each cut has 46, which begin with its angle."""
    cuts = int.from_bytes(pattern[6:8])
    return [int.from_bytes(pattern[at : at + 2]) * DEGREES for at in range(22, len(pattern) - 45, 46)[:cuts]]


def _from_message_31(content: NDArray[np.uint8], start: Indices, end: Indices, planned: list[float]) -> Radials:
    header = _headers(content, start, _MESSAGE_31)
    used = (np.arange(_MAX_BLOCKS) < header["blocks"][:, None]) & (header["pointers"] > 0)
    places = start[:, None] + np.where(used, header["pointers"], 0)
    require((places < end[:, None]).all(), "a radial points to a block outside itself")
    names = np.where(used, rows(content, places + 1, 3).view("S3")[..., 0], b"")

    def blocks(name: str, layout: np.dtype) -> tuple[Indices, NDArray[np.void]]:
        """Where each radial has the block, and its header: zeros in a radial without it."""
        matches = names == name.ljust(3).encode()
        at = places[np.arange(len(places)), matches.argmax(axis=1)]
        headers = _headers(content, at, layout)
        headers[~matches.any(axis=1)] = 0
        return at + layout.itemsize, headers

    moments = {name: MomentBlocks(*blocks(name, _MOMENT_BLOCK)) for name in _MOMENTS}
    for name, each in moments.items():
        size = each.header["count"].astype(np.int64) * (each.header["bits"] // 8)
        require(((size == 0) | (each.at + size <= end)).all(), f"the gates of {name} do not fit their radial")
    volume = blocks("VOL", _VOLUME_BLOCK)[1]
    stated = volume[(volume["latitude"] != 0).argmax()]
    return Radials(
        content,
        header,
        header["azimuth"].astype(np.float64),
        header["elevation"].astype(np.float64),
        blocks("RAD", _RADIAL_BLOCK)[1],
        moments,
        int(stated["pattern"]),
        planned,
        header["station"][0].decode(errors="replace").strip(),
        stated,
    )


def _from_message_1(content: NDArray[np.uint8], start: Indices) -> Radials:
    header = _headers(content, start, _MESSAGE_1)

    def blocks(index: int, scale: float | NDArray, offset: float) -> MomentBlocks:
        """Reflectivity has the first geometry, and the two Doppler moments the second."""
        pointer, own = header["pointers"][:, index].astype(np.int64), np.zeros(len(start), _MOMENT_BLOCK)
        for key in ("first", "spacing", "count"):
            own[key] = np.where(pointer > 0, header[key][:, min(index, 1)], 0)
        own["bits"], own["scale"], own["offset"] = 8, scale, offset
        require((pointer + own["count"] <= _FRAME - _BODY).all(), "a moment's gates do not fit their radial")
        return MomentBlocks(start + pointer, own)

    velocity_scale = np.where(header["resolution"] == _COARSE_VELOCITY, 1, 2)
    moments = {"REF": blocks(0, 2, 66), "VEL": blocks(1, velocity_scale, 129), "SW": blocks(2, 2, 129)}
    azimuth, elevation = header["azimuth"] * DEGREES, header["elevation"] * DEGREES
    return Radials(content, header, azimuth, elevation, header, moments, int(header["pattern"][0]), [])
