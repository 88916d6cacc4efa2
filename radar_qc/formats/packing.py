"""Values to and from the codes that files store."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import deflate
import numpy as np
from numpy.typing import DTypeLike, NDArray

from radar_qc._util.files import Bytes
from radar_qc.errors import InputError
from radar_qc.formats.checks import require
from radar_qc.volume import Field, Floats, Mask
from radar_qc_models.jit import kernel

_ABSURD = 1e15  # no radar quantity comes near this, and arithmetic on it would overflow
_MAX_SCALING = 1e10


@dataclass(frozen=True)
class Packing:
    """value = code * gain + offset, but for the codes that stand for no value."""

    gain: float = 1.0
    offset: float = 0.0
    no_echo: float | None = None
    unscanned: float | None = None
    invalid: tuple[float, ...] = ()  # further codes, read as no echo

    def unpack(self, codes: NDArray) -> Floats:
        require(codes.dtype.kind in "iuf", "an array does not hold numbers")
        is_possible = abs(self.gain) < _MAX_SCALING and abs(self.offset) < _MAX_SCALING
        require(is_possible, f"a field has the impossible gain {self.gain:g} and offset {self.offset:g}")
        if codes.dtype.kind == "f" or codes.itemsize > 2:
            return self.compute(codes)
        values = np.empty(codes.shape, np.float32)
        unsigned = np.ascontiguousarray(codes).view(f"u{codes.itemsize}")
        _look_up(_value_of_every_code(self, codes.dtype), unsigned.reshape(-1), values.reshape(-1))
        return values

    def find_unscanned(self, codes: NDArray) -> Mask:
        """The bins with the code for that, and those with an infinite or absurd value that is no code."""
        marked = self._marked_unscanned(codes)
        if codes.dtype.kind == "f" and (absurd := codes >= min(_ABSURD, float(np.finfo(codes.dtype).max))).any():
            marked |= absurd & ~np.isin(codes, np.array([self.no_echo or 0, *self.invalid], codes.dtype))
        return marked

    def _marked_unscanned(self, codes: NDArray) -> Mask:
        if self.unscanned is None or self.unscanned == self.no_echo:
            return np.zeros(codes.shape, np.bool_)
        code = int(self.unscanned) if float(self.unscanned).is_integer() and codes.dtype.kind != "f" else self.unscanned
        return np.isnan(codes) if np.isnan(self.unscanned) else codes == code

    def pack(self, values: Floats, dtype: DTypeLike, unscanned: Mask | None = None) -> NDArray:
        """The nearest codes. A value never takes a code that stands for none."""
        kind, packed = np.dtype(dtype), np.empty(values.shape, np.dtype(dtype).newbyteorder("="))
        if kind.kind == "f":
            packed[...] = np.where(np.isnan(values), np.float32(self.no_echo), (values - self.offset) / self.gain)
        else:
            usable = self._usable(kind)
            rule = np.array([self.gain, self.offset, usable[0], usable[-1]], np.float32)
            _to_codes(values.ravel(), rule, packed.dtype.type(self.no_echo), packed.ravel())
        if unscanned is not None:
            packed[unscanned] = self.unscanned
        return packed.astype(kind, copy=False)

    def holds(self, values: Floats, dtype: np.dtype) -> bool:
        """Whether every value has a code within a step of it, and both kinds of no value have their own."""
        if self.no_echo is None or self.unscanned is None or self.no_echo == self.unscanned:
            return False
        if dtype.kind == "f":
            return not np.isnan([self.no_echo, self.unscanned]).all()
        usable, limits = self._usable(dtype), np.iinfo(dtype)
        spare = all(
            limits.min <= code <= limits.max and not usable[0] <= code <= usable[-1]
            for code in (self.no_echo, self.unscanned)
        )
        ends = (np.array([np.fmin.reduce(values, None), np.fmax.reduce(values, None)]) - self.offset) / self.gain
        return spare and not ((ends < usable[0] - 1) | (ends > usable[-1] + 1)).any()

    def _usable(self, dtype: np.dtype) -> range:
        codes = range(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)
        while codes[0] in (self.no_echo, self.unscanned):
            codes = codes[1:]
        while codes[-1] in (self.no_echo, self.unscanned):
            codes = codes[:-1]
        return codes

    def compute(self, codes: NDArray) -> Floats:
        with np.errstate(all="ignore"):
            scaled = codes if (self.gain, self.offset) == (1, 0) else codes * np.float64(self.gain) + self.offset
            values = scaled.astype(np.float32, order="C")
            absent = ~(np.abs(values) < _ABSURD)
            for code in {self.no_echo, self.unscanned, *self.invalid} - {None}:
                absent |= codes == code
        np.putmask(values, absent, np.nan)
        return values


@dataclass(frozen=True, eq=False, kw_only=True)
class PackedField(Field):
    """A field whose codes can go into an output undecoded: unsigned, of one or two bytes, with 0 for no value."""

    codes: Callable[[], NDArray]
    packing: Packing

    def signed_codes(self) -> NDArray:
        """The codes less half their range. The lowest stands for every kind of no value."""
        codes = self.codes()
        unsigned = np.ascontiguousarray(codes).view(f"u{codes.itemsize}")
        signed = np.empty(codes.shape, f"i{codes.itemsize}")
        _look_up(_signed_code_of_every_code(self.packing, codes.dtype), unsigned.reshape(-1), signed.reshape(-1))
        return signed


@lru_cache(maxsize=32)
def _signed_code_of_every_code(packing: Packing, dtype: np.dtype) -> NDArray:
    every, half = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype), 256**dtype.itemsize // 2
    codes = np.where(np.isnan(_value_of_every_code(packing, dtype)), 0, every.astype(np.int32))
    return (codes - half).astype(f"i{dtype.itemsize}")


@lru_cache(maxsize=32)
def _value_of_every_code(packing: Packing, dtype: np.dtype) -> Floats:
    return packing.compute(np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype))


@kernel
def _look_up(table: NDArray, codes: NDArray[np.unsignedinteger], values: NDArray) -> None:
    for index in range(len(codes)):
        values[index] = table[codes[index]]


@kernel
def _to_codes(values: Floats, rule: Floats, no_echo: np.integer, codes: NDArray[np.integer]) -> None:
    gain, offset, lowest, highest = rule[0], rule[1], rule[2], rule[3]
    for index in range(len(values)):
        codes[index] = min(max(np.rint((values[index] - offset) / gain), lowest), highest)
        codes[index] = no_echo if np.isnan(values[index]) else codes[index]


def inflate(stream: Bytes, size: int) -> bytearray:
    """A zlib stream's content, in no more memory than it is said to need."""
    try:
        return deflate.zlib_decompress(stream, size)
    except deflate.DeflateError as error:
        raise InputError(f"compressed data are damaged, or inflate past the {size:,} bytes stated") from error
