"""The bzip2 records of a Level II file. Most of their content is runs, over which libbz2 takes twice as long.

The kernels check every index that comes from the data. Damage gives a negative number, or else a wrong checksum.
"""

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from radar_qc._util.files import Bytes
from radar_qc_models.jit import kernel

Octets = NDArray[np.uint8]

_BLOCK, _END = 0x314159265359, 0x177245385090  # 48 bits that begin a block, and that follow the last
_BLOCK_BYTES = 900_000
_CODES, _SYMBOLS = 6, 258  # the most Huffman codes in a block, and symbols in each
_LONGEST, _SHORT = 20, 10  # bits of a code word: the most, and the most that one look-up decodes
_GROUP = 50  # symbols in a row that have the same code
_MIRRORED = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")


class Unpacker:
    """Its arrays serve for every record of a file."""

    def __init__(self, limit: int) -> None:
        self._content, self._mirrored = np.empty((2, limit), np.uint8)
        self._block, self._links = np.empty(_BLOCK_BYTES, np.uint8), np.empty(_BLOCK_BYTES, np.uint32)
        self._alphabet, self._choices = np.empty(256, np.uint8), np.empty(2**15, np.uint8)
        self._lengths = np.empty((_CODES, _SYMBOLS), np.int64)
        ends, entries = np.empty((2, _CODES, _SYMBOLS + 1), np.int64)
        self._tables = np.empty((_CODES, 2**_SHORT), np.int16), ends, entries

    def unpack(self, record: Bytes) -> bytes | None:
        """The content, unless the record is damaged or holds more than the limit."""
        data, at, size = np.frombuffer(bytearray(record) + bytes(4), np.uint8), 32, 0
        while _number(record, at, 48) == _BLOCK:
            checksum, origin = _number(record, at + 48, 32), _number(record, at + 80, 25)
            at, block = self._sorted_block(data, at + 105)
            if origin >= len(block):
                return None
            _unsort(block, origin, self._links)
            length = _expand(block, self._content[size:], self._mirrored, _MIRRORED)
            # bzip2's checksum is zlib's, with the bits of every byte and of the result in the opposite order.
            if length < 0 or f"{isal_zlib.crc32(self._mirrored[:length].data):032b}" != f"{checksum:032b}"[::-1]:
                return None
            size += length
        return self._content[:size].tobytes() if record[:3] == b"BZh" and _number(record, at, 48) == _END else None

    def _sorted_block(self, data: Octets, at: int) -> tuple[int, Octets]:
        """The bit after a block, and its bytes in the order of the Burrows-Wheeler transform: none if damaged."""
        at, letters, codes, groups = _read_header(data, at, self._alphabet, self._choices, self._lengths)
        if at < 0:
            return at, self._block[:0]
        _fill_tables(self._lengths[:codes], letters + 2, *self._tables)
        at, size = _read_symbols(data, at, self._alphabet[:letters], self._choices[:groups], *self._tables, self._block)
        return at, self._block[: max(size, 0)]


def _number(record: Bytes, at: int, count: int) -> int:
    return int.from_bytes(bytes(record[at // 8 :][:7]).ljust(7, b"\0")) >> 56 - at % 8 - count & 2**count - 1


@kernel
def _bits(data: Octets, at: int, count: int) -> int:
    """Up to 25 bits. Past the end of the data they are the four zero bytes that close it."""
    byte, word = np.uint64(min(at >> 3, len(data) - 4)), 0
    for offset in range(4):
        word = word << 8 | data[byte + np.uint64(offset)]
    return word >> 32 - (at & 7) - count & (1 << count) - 1


@kernel
def _to_front(items: Octets, place: int) -> np.uint8:
    item = items[np.uint64(place)]
    for index in range(place, 0, -1):
        items[np.uint64(index)] = items[np.uint64(index - 1)]
    items[0] = item
    return item


@kernel
def _read_header(
    data: Octets, at: int, alphabet: Octets, choices: Octets, lengths: NDArray
) -> tuple[int, int, int, int]:
    """The bytes in use, each group's code, and each code's lengths. Gives the next bit and the number of each."""
    rows, at, letters = _bits(data, at, 16), at + 16, 0
    for byte in range(256):
        if rows >> 15 - byte // 16 & 1:
            alphabet[letters] = byte
            letters, at = letters + _bits(data, at, 1), at + 1
    codes, groups, at = _bits(data, at, 3), _bits(data, at + 3, 15), at + 18
    recent = np.zeros(_CODES, np.uint8)
    for code in range(_CODES):
        recent[code] = code
    for group in range(groups):
        place = 0
        while _bits(data, at + place, 1):
            place += 1
        if not place < codes <= _CODES:
            return -1, 0, 0, 0
        choices[group], at = _to_front(recent, place), at + place + 1
    for code in range(min(codes, _CODES)):
        length, at = _bits(data, at, 5), at + 5
        for symbol in range(letters + 2):
            while _bits(data, at, 1):
                length, at = length + 1 - 2 * _bits(data, at + 1, 1), at + 2
            lengths[code, symbol], at = length, at + 1
    return at, letters, codes, groups


@kernel
def _fill_tables(lengths: NDArray, symbols: int, short: NDArray, ends: NDArray, entries: NDArray) -> None:
    """An entry is a symbol and, in 5 bits, its length. The code words ascend, and each covers the bits up to its end.

    `short` has the entry for any first bits, or 0 and the rank from which to search `ends` if it takes more.
    """
    for code in range(len(lengths)):
        short[code] = end = rank = 0
        for length in range(1, _LONGEST + 1):
            for symbol in range(symbols):
                if lengths[code, symbol] == length:
                    start, end = end, end + (1 << _LONGEST - length)
                    ends[code, rank], entries[code, rank] = end, symbol << 5 | length
                    for first in range(-(-start >> _LONGEST - _SHORT), min(-(-end >> _LONGEST - _SHORT), 2**_SHORT)):
                        short[code, first] = entries[code, rank] if length <= _SHORT else rank << 5
                    rank += 1
        ends[code, rank], entries[code, rank] = 1 << _LONGEST, (symbols - 1) << 5  # any other word ends the block


@kernel
def _read_symbols(
    data: Octets,
    at: int,
    alphabet: Octets,
    choices: Octets,
    short: NDArray,
    ends: NDArray,
    entries: NDArray,
    block: Octets,
) -> tuple[int, int]:
    """Symbols 0 and 1 are the digits of a run of the latest byte, and the rest name a recent byte or the end."""
    size, run, weight = 0, 0, 1
    for code in choices:
        for _ in range(_GROUP):
            word = _bits(data, at, _LONGEST)
            entry = short[code, np.uint64(word >> _LONGEST - _SHORT)]
            if not entry & 31:
                rank = entry >> 5
                while word >= ends[code, rank]:
                    rank += 1
                entry = entries[code, rank]
            symbol, at = entry >> 5, at + (entry & 31)
            if size + run + (symbol <= len(alphabet)) > len(block):
                return at, -1
            if symbol < 2:
                run, weight = run + (weight << symbol), weight * 2
                continue
            for index in range(size, size + run):
                block[np.uint64(index)] = alphabet[0]
            if symbol > len(alphabet):
                return at, size + run
            block[np.uint64(size + run)] = _to_front(alphabet, symbol - 1)
            size, run, weight = size + run + 1, 0, 1
    return at, -1


@kernel
def _unsort(block: Octets, origin: int, links: NDArray[np.uint32]) -> None:
    """Undo the Burrows-Wheeler transform. A link is a byte and, above it, the place of the next link."""
    places = np.zeros(257, np.uint32)
    for byte in block:
        places[byte + np.uint64(1)] += 1
    for byte in range(256):
        places[byte + 1] += places[byte]
    for index in range(len(block)):
        links[places[block[index]]] = index << 8 | block[index]
        places[block[index]] += 1
    link = np.uint64(origin << 8)
    for index in range(len(block)):
        link = np.uint64(links[link >> np.uint64(8)])
        block[index] = link


@kernel
def _expand(block: Octets, content: Octets, mirrored: Octets, mirror: Octets) -> int:
    """After four equal bytes comes the number of further ones. Gives the length of the content."""
    size, equal, latest = 0, 0, np.uint8(0)
    for byte in block:
        if size + (np.int64(byte) if equal == 4 else 1) > len(content):
            return -1
        if equal == 4:
            image = mirror[latest]
            for index in range(size, size + byte):
                content[np.uint64(index)] = latest
            for index in range(size, size + byte):
                mirrored[np.uint64(index)] = image
            size, equal = size + byte, 0
        else:
            content[np.uint64(size)], mirrored[np.uint64(size)] = byte, mirror[byte]
            size, equal, latest = size + 1, equal + 1 if byte == latest else 1, byte
    return size
