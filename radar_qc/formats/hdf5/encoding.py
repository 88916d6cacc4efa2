"""The structures of an HDF5 file as bytes: those that NetCDF-4 uses, which HDF5 has read since version 1.8."""

from collections.abc import Sequence
from functools import lru_cache
from struct import pack
from typing import Any, NamedTuple

import numpy as np
from h5py import h5t
from numpy.typing import NDArray

from radar_qc._util.files import Bytes
from radar_qc_models.jit import kernel

NOWHERE = 2**64 - 1  # the address of what is not stored
SUPERBLOCK_BYTES = 96
MAX_MESSAGE_BYTES = 2**16 - 1
_DATASPACE, _LINK_INFO, _DATATYPE, _FILL, _LINK, _LAYOUT = 1, 2, 3, 5, 6, 8
_GROUP_INFO, _FILTERS, _ATTRIBUTE, _ATTRIBUTE_INFO = 10, 11, 12, 21
_IN_ORDER = 3  # the order of making is tracked and indexed, which NetCDF needs to edit a file
_BRANCHES = 64  # of a node in a tree of chunks

Message = tuple[int, bytes]  # its type and content


class Chunks(NamedTuple):
    """An array as it is stored."""

    size: tuple[int, ...]  # of a chunk
    filters: list[tuple[int, int]]  # each one's number and its only parameter
    pieces: Sequence[tuple[tuple[int, ...], Bytes]]  # every chunk's first index and bytes, in ascending order


def superblock(root: int, length: int) -> bytes:
    start = pack("<8s8B2HI", b"\x89HDF\r\n\x1a\n", 0, 0, 0, 0, 0, 8, 8, 0, 4, 16, 0)
    return start + pack("<6Q24x", 0, NOWHERE, length, NOWHERE, 0, root)


def header(messages: Sequence[Message], attributes: Sequence[bytes]) -> bytes:
    """An object's header, which holds no time. It ends with room for the checksum that `sealed` adds."""
    info = _ATTRIBUTE_INFO, pack("<2BH3Q", 0, _IN_ORDER, len(attributes), NOWHERE, NOWHERE, NOWHERE)
    parts = [pack("<BHBH", kind, len(content), 0, 0) + content for kind, content in (*messages, info)]
    parts += [pack("<BHBH", _ATTRIBUTE, len(content), 0, order) + content for order, content in enumerate(attributes)]
    body = b"".join(parts)
    # The flags say that the length has 4 bytes, and that a limit follows on the attributes kept in the header.
    return pack("<4s2B2HI", b"OHDR", 2, 0x12 | _IN_ORDER << 2, 2**16 - 1, 0, len(body)) + body + bytes(4)


def group(links: dict[str, int]) -> list[Message]:
    """From the address of each member."""
    messages = [
        (_LINK_INFO, pack("<2B4Q", 0, _IN_ORDER, len(links), NOWHERE, NOWHERE, NOWHERE)),
        (_GROUP_INFO, b"\0\0"),
    ]
    for order, (name, address) in enumerate(links.items()):
        text = name.encode()
        messages.append((_LINK, pack(f"<2BQH{len(text)}sQ", 1, 0x05, order, len(text), text, address)))
    return messages


@lru_cache(1024)
def attribute_start(name: str, dtype: str, shape: tuple[int, ...]) -> bytes:
    """All of an attribute but its value."""
    text, kind, space = (
        name.encode(errors="surrogateescape") + b"\0",
        _encoded(datatype(dtype, shape)),
        _dataspace(shape),
    )
    return pack("<2B3HB", 3, 0, len(text), len(kind), len(space), 0) + text + kind + space


def datatype(dtype: str, shape: tuple[int, ...]) -> Any:
    """Of an attribute. A single text ends in a null, as ODIM and dimension scales ask."""
    kind = h5t.py_create(np.dtype(dtype)).copy()
    if kind.get_class() == h5t.STRING and not shape:
        kind.set_strpad(h5t.STR_NULLTERM)
    return kind


def contiguous(dtype: np.dtype, shape: tuple[int, ...], address: int, length: int) -> list[Message]:
    return [*_array(dtype.str, shape), (_FILL, b"\x03\x0a"), (_LAYOUT, pack("<2B2Q", 3, 1, address, length))]


def chunked(dtype: np.dtype, shape: tuple[int, ...], chunks: Chunks, tree: int) -> list[Message]:
    filters = bytes([2, len(chunks.filters)]) + b"".join(pack("<3HI", code, 1, 1, n) for code, n in chunks.filters)
    layout = pack(f"<3BQ{len(shape) + 1}I", 3, 2, len(shape) + 1, tree, *chunks.size, dtype.itemsize)
    return [*_array(dtype.str, shape), (_FILL, b"\x03\x0b"), (_FILTERS, filters), (_LAYOUT, layout)]


def with_tree(chunks: Chunks, address: int) -> tuple[list[Bytes], int]:
    """The chunks and the nodes of their B-tree, to be stored from `address` on, and the address of its root."""
    parts, entries, key = [], [], f"<2I{len(chunks.size)}Q8x"
    for first, data in chunks.pieces:
        parts.append(data)
        entries.append((pack(key, len(data), 0, *first), address))
        address += len(data)
    beyond = pack(key, 0, 0, *(index + step for index, step in zip(first, chunks.size, strict=True)))
    length, level = 24 + _BRANCHES * (len(beyond) + 8) + len(beyond), 0
    while level == 0 or len(entries) > 1:
        nodes = [entries[start : start + _BRANCHES] for start in range(0, len(entries), _BRANCHES)]
        entries = [(node[0][0], address + length * index) for index, node in enumerate(nodes)]
        around = [(b"", NOWHERE), *entries, (beyond, NOWHERE)]
        for node, (_, left), (end, right) in zip(nodes, around, around[2:], strict=False):
            branches = b"".join([start + child.to_bytes(8, "little") for start, child in node])
            parts.append(
                (pack("<4s2BH2Q", b"TREE", 1, level, len(node), left, right) + branches + end).ljust(length, b"\0")
            )
        address, level = address + length * len(nodes), level + 1
    return parts, entries[0][1]


@lru_cache(256)
def _array(dtype: str, shape: tuple[int, ...]) -> list[Message]:
    return [(_DATASPACE, _dataspace(shape)), (_DATATYPE, _encoded(h5t.py_create(np.dtype(dtype))))]


def _dataspace(shape: tuple[int, ...]) -> bytes:
    return pack(f"<2B6x{len(shape)}Q", 1, len(shape), *shape)


def _encoded(kind: Any) -> bytes:
    return kind.encode()[2:]


def sealed(headers: list[bytes]) -> bytearray:
    """The headers one after another, each with its checksum."""
    joined = bytearray().join(headers)
    _add_checksums(np.frombuffer(joined, np.uint8), np.cumsum([0, *map(len, headers)]), _ROTATIONS)
    return joined


_ROTATIONS = np.array([4, 6, 8, 16, 19, 4, 14, 11, 25, 16, 4, 14, 24])
_WORD = 2**32 - 1


@kernel
def _add_checksums(data: NDArray[np.uint8], bounds: NDArray[np.int64], rotations: NDArray[np.int64]) -> None:
    """Jenkins's lookup3 hash. Its three words take turns, and each block of 12 bytes but the last is mixed in."""
    for index in range(len(bounds) - 1):
        start, end = bounds[index], bounds[index + 1] - 4
        a = b = c = 0xDEADBEEF + end - start
        for block in range(start, end, 12):
            for at in range(block, block + 12, 4):
                for byte in range(min(4, end - at)):
                    a += np.int64(data[at + byte]) << 8 * byte
                a, b, c = b & _WORD, c & _WORD, a & _WORD
            if block + 12 < end:
                for step in range(6):
                    turn = rotations[step]
                    a, b, c = b, (c + b) & _WORD, ((a - c) ^ (c << turn | c >> 32 - turn)) & _WORD
        for step in range(6, 13):
            turn = rotations[step]
            a, b, c = b, ((c ^ b) - (b << turn | b >> 32 - turn)) & _WORD, a
        for byte in range(4):
            data[end + byte] = b >> 8 * byte & 0xFF
