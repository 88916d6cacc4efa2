"""Writing an HDF5 file in memory, with bytes that depend on its content alone.

Groups, numbers and text are laid out here, since HDF5 takes longer over a volume's many small objects than we do to
clean it. HDF5 then adds whatever else there is: dimension scales, other types, and attributes of over 64 kB.
"""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Self

import h5py
import numpy as np
from h5py import h5f, h5z
from isal import isal_zlib
from numpy.typing import NDArray

from radar_qc._util.files import Bytes
from radar_qc.formats import limits
from radar_qc.formats.checks import MAX_DEPTH, MAX_OBJECTS
from radar_qc.formats.hdf5 import encoding
from radar_qc.formats.hdf5.encoding import Chunks, Message
from radar_qc.formats.hdf5.node import Node, open_image

_CHUNK_BYTES = 2**21
_SMALL_BYTES = 2**12  # an array under this size is not worth compressing


class FileDraft:
    def __init__(self) -> None:
        self.objects = 0
        self.edits: list[Callable[[h5py.File], object]] = []  # for HDF5 to make
        self._parts: list[Bytes] = []
        self.end = encoding.SUPERBLOCK_BYTES
        self.root = NodeDraft(self, "/")

    def append(self, *parts: Bytes) -> int:
        """Store the parts, and give the address of the first."""
        self._parts += parts
        address, self.end = self.end, self.end + sum(map(len, parts))
        return address

    def to_bytes(self) -> bytes:
        headers: list[bytes] = []

        def place(node: NodeDraft) -> int:
            messages = node.messages or encoding.group({name: place(each) for name, each in node.members.items()})
            headers.append(encoding.header(messages, list(node.attributes.values())))
            address, self.end = self.end, self.end + len(headers[-1])
            return address

        root = place(self.root)
        image = b"".join([encoding.superblock(root, self.end), *self._parts, encoding.sealed(headers)])
        self._parts.clear()  # the nodes refer to the file, so it lives until the garbage collector runs
        return self._edited(image) if self.edits else image

    def _edited(self, image: bytes) -> bytes:
        with h5py.File(open_image(image, h5f.ACC_RDWR)) as file:
            while self.edits:
                self.edits.pop(0)(file)
            file.flush()
            return file.id.get_file_image()


class NodeDraft:
    """A group or array being written."""

    def __init__(self, file: FileDraft, path: str, messages: list[Message] | None = None) -> None:
        self.file, self.path, self.messages = file, path, messages  # a group has none until its members are placed
        self.attributes: dict[str, bytes] = {}
        self.members: dict[str, Self] = {}
        self.is_later = False  # HDF5 is to make it
        file.objects += 1
        limits.check(file.objects, 10 * MAX_OBJECTS, "objects in the output")

    def group(self, name: str, attributes: Mapping[str, Any] = {}) -> Self:
        return self._member(name, None).set(attributes)

    def copy(self, parent: Node, name: str, depth: int = 0) -> None:
        """Copy a member of another file with all that lies under it. A damaged array raises."""
        limits.check(depth, MAX_DEPTH, "groups within groups")
        member = parent[name]
        if member.is_group:
            group = self.group(name, member.attributes)
            for each in member.members:
                group.copy(member, each, depth + 1)
        elif member.is_array and (chunks := member.copyable_chunks):
            self.chunked(name, member.dtype, member.shape, chunks).set(member.attributes)
        elif member.is_array:
            self.array(name, member.read(), member.attributes)

    def array(self, name: str, values: NDArray, attributes: Mapping[str, Any] = {}) -> Self:
        if not _is_plain(values.dtype):
            array = type(self)(self.file, f"{self.path}{name}/")
            self.file.edits.append(lambda file: file.create_dataset(self.path + name, data=values, track_order=True))
            array.is_later = True
            return array.set(attributes)
        if values.nbytes >= _SMALL_BYTES and values.dtype.kind != "S":
            return self.chunked(name, values.dtype, values.shape, _compressed(values)).set(attributes)
        address = self.file.append(values.tobytes()) if values.size else encoding.NOWHERE
        messages = encoding.contiguous(values.dtype, values.shape, address, values.nbytes)
        return self._member(name, messages).set(attributes)

    def chunked(self, name: str, dtype: np.dtype, shape: tuple[int, ...], chunks: Chunks) -> Self:
        parts, tree = encoding.with_tree(chunks, self.file.end)
        self.file.append(*parts)
        return self._member(name, encoding.chunked(dtype, shape, chunks, tree))

    def placeholder(self, name: str, length: int) -> Self:
        """An array that takes no space, which is how NetCDF stores a bare dimension."""
        return self._member(name, encoding.contiguous(np.dtype(">f4"), (length,), encoding.NOWHERE, 4 * length))

    def set(self, attributes: Mapping[str, Any]) -> Self:
        for name, value in attributes.items():
            array = _terminated(value) if isinstance(value, str | bytes) else np.asarray(value)
            if not _is_plain(array.dtype):
                self._set_later(name, value)
                continue
            message = encoding.attribute_start(name, array.dtype.str, array.shape) + array.tobytes()
            if self.is_later or len(message) > encoding.MAX_MESSAGE_BYTES:
                self._set_later(name, array, h5py.Datatype(encoding.datatype(array.dtype.str, array.shape)))
            else:
                self.attributes[name] = message
        return self

    def _set_later(self, name: str, value: Any, kind: h5py.Datatype | None = None) -> None:
        stored = name.encode(errors="surrogateescape")
        self.file.edits.append(lambda file: file[self.path].attrs.create(stored, value, dtype=kind))

    def _member(self, name: str, messages: list[Message] | None) -> Self:
        self.members[name] = type(self)(self.file, f"{self.path}{name}/", messages)
        return self.members[name]


def _is_plain(dtype: np.dtype) -> bool:
    return dtype.kind == "S" or (dtype.kind in "iuf" and not dtype.metadata)  # an enumeration has metadata


def _terminated(value: str | bytes) -> NDArray:
    text = value.encode(errors="surrogateescape") if isinstance(value, str) else value
    return np.array(text, f"S{len(text) + 1}")


def _compressed(values: NDArray) -> Chunks:
    rows = math.ceil(len(values) / math.ceil(values.nbytes / _CHUNK_BYTES))
    origin = (0,) * (values.ndim - 1)
    pieces = [((start, *origin), _chunk(values[start : start + rows], rows)) for start in range(0, len(values), rows)]
    return Chunks((rows, *values.shape[1:]), [(h5z.FILTER_DEFLATE, 1)], pieces)


def _chunk(values: NDArray, rows: int) -> Bytes:
    if not values.strides[0]:
        return _repeated(values[:1].tobytes(), rows)
    if len(values) < rows:
        values = np.pad(values, [(0, rows - len(values))] + [(0, 0)] * (values.ndim - 1))
    return _deflated(np.ascontiguousarray(values).view(np.uint8).data)


@lru_cache(128)
def _repeated(row: bytes, count: int) -> bytes:
    """Factors of the quality index are often the same on every ray, and in every volume."""
    return _deflated(row * count)


def _deflated(data: Bytes) -> bytes:
    """ISA-L is five times as fast as libdeflate. Above level 0, its bytes depend on where its state lies in memory."""
    return isal_zlib.compress(data, 0)
