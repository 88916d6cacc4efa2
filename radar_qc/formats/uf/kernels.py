"""The inner loops. `words` are big-endian, seen as native int16, and the callers have checked their every index."""

import sys

import numpy as np
from numpy.typing import NDArray

from radar_qc.formats.uf.layout import MAX_RECORD, MISSING, FieldHeader, Indices, Words
from radar_qc.volume import Floats
from radar_qc_models.jit import kernel, subkernel

_SWAPPED = sys.byteorder == "little"
_SCALE, _COUNT = FieldHeader.SCALE, FieldHeader.COUNT
_U, _F = b"UF"
_LARGEST = np.float32(32767)


@subkernel
def _swap(word: np.int16) -> np.int16:
    bits = np.uint16(word)
    return np.int16((bits << 8) | (bits >> 8)) if _SWAPPED else word


@subkernel
def _number(content: NDArray[np.uint8], at: int, size: int, big_endian: bool) -> int:
    number = 0
    for byte in range(size):
        number = 256 * number + int(content[at + (byte if big_endian else size - 1 - byte)])
    return number


@kernel
def walk(content: NDArray[np.uint8], marker: int, big_endian: bool, shortest: int, starts: Indices) -> tuple[int, int]:
    """Note the word at which each record starts, until one is cut or unsound. Gives their count, and that byte."""
    count = at = 0
    while count < len(starts) and at + marker + 4 <= len(content):
        start = at + marker
        length, stated = _number(content, start + 2, 2, big_endian), _number(content, at, marker, True)
        end = start + 2 * length
        if content[start] != _U or content[start + 1] != _F or not shortest <= length <= MAX_RECORD:
            break
        if end > len(content) or (marker and 2 * length not in (stated, _number(content, at, marker, False))):
            break
        if end + marker <= len(content) and _number(content, end, marker, True) != stated:
            break
        starts[count] = start // 2
        count, at = count + 1, end + marker
    return count, at


@kernel
def decode(words: Words, at: Indices, header: Words, missing: Words, out: Floats) -> None:
    """Fill each row of `out` from the gates at its word, and with NaN past the last of them."""
    for ray in range(len(out)):
        row, step, blank = out[ray], 1 / max(header[ray, _SCALE], 1), missing[ray]
        gates = words[at[ray] : at[ray] + min(header[ray, _COUNT], len(row))]
        for gate in range(len(gates)):
            stored = _swap(gates[gate])
            row[gate] = np.nan if (stored == blank) | (stored == MISSING) else stored * step
        for gate in range(len(gates), len(row)):
            row[gate] = np.nan


@kernel
def copy(words: Words, at: Indices, count: Indices, out: Words, out_at: Indices, out_count: Indices) -> None:
    """Copy runs of words, and fill what is left of each place with the missing value."""
    blank = _swap(np.int16(MISSING))
    for run in range(len(at)):
        place = out[out_at[run] : out_at[run] + out_count[run]]
        source = words[at[run] : at[run] + min(count[run], len(place))]
        for word in range(len(source)):
            place[word] = source[word]
        for word in range(len(source), len(place)):
            place[word] = blank


@kernel
def encode(
    values: Floats | NDArray[np.uint8], scale: float, blank: float, out: Words, out_at: Indices, out_count: Indices
) -> None:
    """Store each row at its place. NaN, `blank` and whatever lies past the row become the missing value."""
    factor, none = np.float32(scale), np.float32(blank)
    for ray in range(len(out_at)):
        row, place = values[ray], out[out_at[ray] : out_at[ray] + out_count[ray]]
        count = min(len(row), len(place))
        for gate in range(count):
            value = np.float32(row[gate])
            stored = min(max(np.rint(value * factor), -_LARGEST), _LARGEST)
            place[gate] = _swap(np.int16(np.float32(MISSING) if np.isnan(value) | (value == none) else stored))
        for gate in range(count, len(place)):
            place[gate] = _swap(np.int16(MISSING))
