"""Writing an HDF5 file in memory, with bytes that depend on its content alone."""

import math
import uuid
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from itertools import count
from typing import Any, Self

import h5py
import numpy as np
from h5py import h5a, h5d, h5f, h5g, h5o, h5p, h5s, h5t
from isal import isal_zlib
from numpy.typing import NDArray

from radar_qc._util.files import Bytes
from radar_qc.formats import limits
from radar_qc.formats.checks import MAX_DEPTH, MAX_OBJECTS, refusing
from radar_qc.formats.hdf5.node import Node, open_all

_IN_ORDER = h5p.CRT_ORDER_TRACKED | h5p.CRT_ORDER_INDEXED
_CHUNK_BYTES = 2**21
_LONG_BYTES = 64_000  # a longer attribute may not fit HDF5's oldest and most widely read layout
_SMALL_BYTES = 2**12  # an array under this size is not worth compressing


class NodeDraft:
    """A group or array being written. No object records the time."""

    def __init__(self, handle: Any, ordered: bool, repeated: dict[tuple | Node, Any], copies: Iterator[int]) -> None:
        self.id, self._ordered, self._repeated, self._copies = handle, ordered, repeated, copies

    @classmethod
    def new_file(cls, *, ordered: bool = False, like: Node | None = None) -> Self:
        """With `ordered`, members and attributes keep the order of their making, which NetCDF needs for editing.

        Objects can be copied only from files whose addresses are as wide as those of `like`.
        """
        access = h5p.create(h5p.FILE_ACCESS)
        access.set_fapl_core(block_size=_CHUNK_BYTES, backing_store=False)
        access.set_libver_bounds(h5f.LIBVER_EARLIEST, h5f.LIBVER_LATEST)  # only what is copied can be of a later one
        creation = _creation(h5p.FILE_CREATE, ordered or _any_long(like.attributes if like else {}))
        if like:
            creation.set_sizes(*like.widths)
        file = h5f.create(uuid.uuid4().hex.encode(), fapl=access, fcpl=creation)
        return cls(h5g.open(file, b"/"), ordered, {}, count(1))

    def to_bytes(self) -> bytes:
        """The file, once every object in it has been opened again from these bytes."""
        h5f.flush(self.id)
        image = h5py.h5i.get_file_id(self.id).get_file_image()
        with refusing("the output could not be read back, and so was not written"):
            open_all(image)
        return image

    def group(self, name: str, attributes: Mapping[str, Any] = {}) -> Self:
        handle = h5g.create(self.id, name.encode(), gcpl=_creation_of_groups(self._is_ordered(attributes)))
        return self._member(handle).set(attributes)

    def repeat(self, name: str, attributes: Mapping[str, str | float]) -> None:
        """A group of attributes that many sweeps have. Copying the first is several times quicker than a new one."""
        key = tuple(attributes.items())
        if key in self._repeated:
            h5o.copy(self._repeated[key], b".", self.id, name.encode())
        else:
            self._repeated[key] = self.group(name, attributes).id

    def copy(self, parent: Node, name: str, depth: int = 0) -> None:
        """Copy a member of another file with all that lies under it. A damaged array raises.

        HDF5's own copy is for bare attributes only. Given an array whose filter is stored without its name, it
        writes the name into a header that has no room for it, and the copy cannot be opened.
        """
        limits.check(depth, MAX_DEPTH, "groups within groups")
        limits.check(next(self._copies), 10 * MAX_OBJECTS, "objects in the output")  # a group may have many links
        member = parent[name]
        if member.is_array and member.filters:
            self._copy_chunks(member, name)
        elif member.is_group and member.members:
            group = self.group(name, member.attributes)
            for each in member.members:
                group.copy(member, each, depth + 1)
        else:
            if member.is_array:
                member.check()
            h5o.copy(parent.id, name.encode(), self.id, name.encode())

    def _copy_chunks(self, array: Node, name: str) -> None:
        """An array with its compressed chunks as they are. HDF5 can make a second copy from ours, and is quicker."""
        if array in self._repeated:
            h5o.copy(self._repeated[array], b".", self.id, name.encode())
            return
        array.check()
        storage = _with_our_options(array.storage.copy(), self._is_ordered(array.attributes))
        handle = h5d.create(self.id, name.encode(), array.id.get_type().copy(), array.id.get_space(), dcpl=storage)
        for chunk in array.chunks:
            handle.write_direct_chunk(chunk.chunk_offset, array.stored(chunk), chunk.filter_mask)
        self._repeated[array] = self._member(handle).set(array.attributes).id

    def array(self, name: str, values: NDArray, attributes: Mapping[str, Any] = {}) -> Self:
        is_large = values.ndim and values.nbytes >= _SMALL_BYTES and values.dtype.kind in "iuf"
        rows = math.ceil(len(values) / math.ceil(values.nbytes / _CHUNK_BYTES)) if is_large else 0
        storage = _storage((rows, *values.shape[1:]) if rows else (), self._is_ordered(attributes))
        kind = _number_type(values.dtype) if rows else h5t.py_create(values.dtype, logical=True)
        handle = h5d.create(self.id, name.encode(), kind, _space(values.shape), dcpl=storage)
        if rows:
            _write_chunks(handle, values, rows)
        elif values.size:
            handle.write(h5s.ALL, h5s.ALL, np.asarray(values, order="C"))
        return self._member(handle).set(attributes)

    def placeholder(self, name: str, length: int) -> Self:
        """An array that takes no space, which is how NetCDF stores a bare dimension."""
        handle = h5d.create(self.id, name.encode(), h5t.IEEE_F32BE, _space((length,)), dcpl=_storage((), self._ordered))
        return self._member(handle)

    def set(self, attributes: Mapping[str, Any]) -> Self:
        for key, value in attributes.items():
            name = key.encode(errors="surrogateescape")
            if isinstance(value, str | bytes):
                text = value.encode(errors="surrogateescape") if isinstance(value, str) else bytes(value)
                self._set(name, np.array(text, f"S{len(text) + 1}"), _text_type(len(text) + 1))
            elif (numbers := np.asarray(value, order="C")).dtype.kind in "iuf":
                self._set(name, numbers, _number_type(numbers.dtype))
            else:
                h5py.AttributeManager(self).create(name, value)
        return self

    def _is_ordered(self, attributes: Mapping[str, Any]) -> bool:
        return self._ordered or _any_long(attributes)

    def _member(self, handle: Any) -> Self:
        return type(self)(handle, self._ordered, self._repeated, self._copies)

    def _set(self, name: bytes, value: NDArray, kind: Any) -> None:
        h5a.create(self.id, name, kind, _space(value.shape)).write(value, mtype=kind)


def _any_long(attributes: Mapping[str, Any]) -> bool:
    """Whether they need the newer layout, which comes with keeping their order."""
    return any(np.asarray(value).nbytes > _LONG_BYTES for value in attributes.values())


def _write_chunks(handle: Any, values: NDArray, rows: int) -> None:
    for start in range(0, len(values), rows):
        handle.write_direct_chunk((start, *[0] * (values.ndim - 1)), _chunk(values[start : start + rows], rows))


def _chunk(values: NDArray, rows: int) -> bytes:
    if not values.strides[0]:
        return _equal_rows(values[:1].tobytes(), rows)
    if len(values) < rows:
        values = np.pad(values, [(0, rows - len(values))] + [(0, 0)] * (values.ndim - 1))
    return _deflated(np.ascontiguousarray(values).view(np.uint8).data)


@lru_cache(128)
def _equal_rows(row: bytes, rows: int) -> bytes:
    """Factors of the quality index are often the same on every ray, and in every volume."""
    return _deflated(row * rows)


def _deflated(data: Bytes) -> bytes:
    """ISA-L is five times as fast as libdeflate. Above level 0, its bytes depend on where its state lies in memory."""
    return isal_zlib.compress(data, 0)


@lru_cache(64)
def _storage(chunk: tuple[int, ...], ordered: bool) -> Any:
    """Compressed, if there is a chunk."""
    properties = _creation(h5p.DATASET_CREATE, ordered)
    if chunk:
        properties.set_chunk(chunk)
        properties.set_deflate(1)
    return properties


@cache
def _creation_of_groups(ordered: bool) -> Any:
    return _creation(h5p.GROUP_CREATE, ordered)


def _creation(kind: Any, ordered: bool) -> Any:
    properties = _with_our_options(h5p.create(kind), ordered)
    if ordered and kind is not h5p.DATASET_CREATE:
        properties.set_link_creation_order(_IN_ORDER)
    return properties


def _with_our_options(properties: Any, ordered: bool) -> Any:
    properties.set_obj_track_times(False)
    properties.set_attr_creation_order(_IN_ORDER if ordered else 0)
    return properties


@lru_cache(64)
def _space(shape: tuple[int, ...]) -> Any:
    return h5s.create_simple(shape)


@cache
def _number_type(dtype: np.dtype) -> Any:
    return h5t.py_create(dtype)


@cache
def _text_type(size: int) -> Any:
    """Of fixed length and ending in a null, as ODIM asks."""
    kind = h5t.C_S1.copy()
    kind.set_size(size)
    return kind
