"""Reading an HDF5 file in memory, which may be hostile."""

import math
import re
import uuid
from functools import cached_property
from typing import Any, Self

import h5py
import numpy as np
from h5py import h5a, h5d, h5f, h5g, h5l, h5o, h5p, h5t, h5z
from numpy.typing import NDArray

from radar_qc._util.files import Bytes
from radar_qc.errors import InputError
from radar_qc.formats import limits
from radar_qc.formats.checks import MAX_DEPTH, MAX_OBJECTS, require
from radar_qc.formats.packing import inflate

_REFERENCES = ("DIMENSION_LIST", "REFERENCE_LIST")


class Node:
    """A group or array of a file that has been checked to refer to no other file."""

    def __init__(self, handle: Any, image: memoryview) -> None:
        self.id, self._image = handle, image
        self._opened: dict[str, Self] = {}
        self._is_sound = False  # an array that has been read

    @classmethod
    def open(cls, data: Bytes) -> Self:
        root = _open_root(data)
        _check_links(root)
        node = cls(root, memoryview(data))
        _check_heaps(node._image, node.widths[1])
        return node

    @property
    def is_array(self) -> bool:
        return isinstance(self.id, h5d.DatasetID)

    @property
    def is_group(self) -> bool:
        return isinstance(self.id, h5g.GroupID)

    @property
    def widths(self) -> tuple[int, int]:
        """Of the file's addresses and lengths, in bytes. HDF5 corrupts objects that it copies to other widths."""
        return h5py.h5i.get_file_id(self.id).get_create_plist().get_sizes()

    @cached_property
    def members(self) -> list[str]:
        names: list[bytes] = []
        self.id.links.iterate(names.append)
        return [name.decode() for name in names]

    def __getitem__(self, name: str) -> Self:
        if name not in self._opened:
            require(name in self.members, f"{name} is missing")
            self._opened[name] = self._open(name)
        return self._opened[name]

    def _open(self, name: str) -> Self:
        member = type(self)(h5o.open(self.id, name.encode()), self._image)
        if member.is_array:
            elsewhere = member.storage.get_layout() == h5d.VIRTUAL or member.storage.get_external_count()
            require(not elsewhere, f"array {name} is stored in another file")
        return member

    def attribute(self, name: str, of: str = ".") -> NDArray[np.float64] | str | None:
        """An attribute of this node or of its member `of`: numbers as a flat array, text as a string."""
        if not h5a.exists(self.id, name.encode(), obj_name=of.encode()):
            return None
        attribute = h5a.open(self.id, name.encode(), obj_name=of.encode())
        kind, count = attribute.get_type(), attribute.get_space().get_simple_extent_npoints()
        if kind.get_class() in (h5t.INTEGER, h5t.FLOAT):
            attribute.read(numbers := np.empty(count), mtype=h5t.NATIVE_DOUBLE)
            return numbers
        if kind.get_class() != h5t.STRING or count != 1:
            return None
        if kind.is_variable_str():
            attribute.read(text := np.empty(1, h5py.string_dtype()))
        else:
            attribute.read(text := np.empty(1, f"S{kind.get_size()}"), mtype=kind)
        return decoded(text[0].partition(b"\0")[0])

    @cached_property
    def attributes(self) -> dict[str, Any]:
        """Every attribute, with its stored type, but for the references that tie arrays to dimensions."""
        if not h5a.get_num_attrs(self.id):
            return {}
        stored = h5py.AttributeManager(self)
        return {name: stored[name] for name in stored if name not in _REFERENCES}

    @property
    def dimension_list(self) -> Any:
        return h5py.AttributeManager(self).get("DIMENSION_LIST", ())

    @cached_property
    def storage(self) -> Any:
        """An array's creation properties."""
        return self.id.get_create_plist()

    @property
    def is_filtered(self) -> bool:
        return bool(self.storage.get_nfilters())

    @cached_property
    def chunks(self) -> list[Any]:
        found: list[Any] = []
        self.id.chunk_iter(found.append)
        return found

    def stored(self, chunk: Any) -> memoryview:
        return self._image[chunk.byte_offset : chunk.byte_offset + chunk.size]

    def read(self) -> NDArray:
        shape, dtype = self.id.shape or (), self.id.dtype
        check_size(shape, dtype)
        if self.storage.get_layout() == h5d.CHUNKED:
            check_size(self.storage.get_chunk(), dtype)
        if self.is_filtered:
            require(not dtype.hasobject, "compressed text of variable length is not supported")
            values = self._read_chunks(shape, dtype, self.storage)
        else:
            values = np.asarray(h5py.Dataset(self.id)[()])
        self._is_sound = True
        return values

    def check(self) -> None:
        """Raise if the array is damaged or too large."""
        if not self._is_sound:
            self.read()

    def check_arrays(self) -> None:
        """Check every array under this group, before a library that trusts the file reads it."""
        paths: list[bytes] = []
        self.id.links.visit(paths.append)
        for member in (self._open(path.decode()) for path in paths):
            if member.is_array:
                member.check()

    def _read_chunks(self, shape: tuple[int, ...], dtype: np.dtype, storage: Any) -> NDArray:
        """Inflate each chunk into the space it declares; HDF5's own filter would grow without limit."""
        filters = [storage.get_filter(index)[0] for index in range(storage.get_nfilters())]
        size = storage.get_chunk()
        grid = tuple(-(-whole // part) for whole, part in zip(shape, size, strict=True))
        check_size((*grid, *size), dtype)
        limits.check(math.prod(grid), 10 * limits.MAX_RAYS, "chunks in an array")
        chunks = self.chunks
        require(len(chunks) <= math.prod(grid), "an array has chunks outside its shape")
        if size == shape and [chunk.filter_mask for chunk in chunks] == [0]:
            return (
                _unfilter([self.stored(chunks[0])], filters, math.prod(size) * dtype.itemsize, dtype.itemsize)
                .view(dtype)
                .reshape(shape)
            )
        blocks = np.empty((*grid, *size), dtype)
        if len({chunk.chunk_offset for chunk in chunks}) < math.prod(grid):
            blocks[...] = h5py.Dataset(self.id).fillvalue
        for skipped in {chunk.filter_mask for chunk in chunks}:
            alike = [chunk for chunk in chunks if chunk.filter_mask == skipped]
            stored = [self.stored(chunk) for chunk in alike]
            applied = [code for index, code in enumerate(filters) if not skipped >> index & 1]
            raw = _unfilter(stored, applied, math.prod(size) * dtype.itemsize, dtype.itemsize)
            places = np.array([chunk.chunk_offset for chunk in alike]) // size
            blocks[tuple(places.T)] = raw.view(dtype).reshape(len(alike), *size)
        interleaved = blocks.transpose([axis + offset for axis in range(len(shape)) for offset in (0, len(shape))])
        return interleaved.reshape(np.multiply(grid, size))[tuple(map(slice, shape))]


def open_all(data: Bytes) -> None:
    """Open every object of a file, and so raise if HDF5 cannot."""
    root = _open_root(data)
    paths: list[bytes] = []
    root.links.visit(paths.append)
    for path in paths:
        h5o.open(root, path)


def _open_root(data: Bytes) -> Any:
    access = h5p.create(h5p.FILE_ACCESS)
    access.set_fapl_core(backing_store=False)
    access.set_file_image(data)
    try:
        return h5g.open(h5f.open(uuid.uuid4().hex.encode(), h5f.ACC_RDONLY, fapl=access), b"/")
    except OSError as error:
        if whole := re.search(r"truncated file.*stored_eof = (\d+)", str(error)):
            raise OSError(f"it is cut short, at {len(data):,} of {int(whole[1]):,} bytes") from error
        raise


def decoded(text: bytes) -> str:
    """ODIM prescribes UTF-8, but older files name their places in Latin-1."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")


def check_size(shape: tuple[int, ...], dtype: np.dtype) -> None:
    limits.check(math.prod(shape) * dtype.itemsize, limits.MAX_BYTES, "bytes in an array")


def _check_links(root: Any) -> None:
    seen = 0

    def fault(path: bytes, link: Any) -> str | None:
        nonlocal seen
        seen += 1
        if link.type not in (h5l.TYPE_HARD, h5l.TYPE_SOFT):
            return f"{path.decode(errors='replace')} is a link to another file"
        if seen > MAX_OBJECTS or path.count(b"/") >= MAX_DEPTH:
            return f"over the limit of {MAX_OBJECTS:,} objects, {MAX_DEPTH} deep"
        return None

    if message := root.links.visit(fault, info=True):
        raise InputError(message)


def _check_heaps(image: memoryview, width: int) -> None:
    """HDF5 loops for ever on a heap of variable-length values whose free space has no size."""
    entries = 0
    for heap in re.finditer(rb"GCOL\x01", image):
        position, end = heap.start() + 16, heap.start() + int.from_bytes(image[heap.start() + 8 :][:width], "little")
        while position + 16 <= end <= len(image):
            is_free, size = (
                image[position : position + 2] == b"\0\0",
                int.from_bytes(image[position + 8 :][:width], "little"),
            )
            position, entries = position + (size if is_free else 16 + -(-size // 8) * 8), entries + 1
            require((size or not is_free) and position <= end, f"the HDF5 heap at byte {heap.start():,} is damaged")
            limits.check(entries, 10 * MAX_OBJECTS, "values of variable length")


def _unfilter(chunks: list[Any], filters: list[int], length: int, itemsize: int) -> NDArray[np.uint8]:
    """The chunks' bytes, a row for each. Checksums are skipped: the compressed stream has its own."""
    if unknown := set(filters) - {h5z.FILTER_DEFLATE, h5z.FILTER_SHUFFLE, h5z.FILTER_FLETCHER32}:
        raise InputError(
            f"HDF5 filter {min(unknown)} is not supported; store the arrays with zlib (h5repack -f GZIP=6)"
        )
    if h5z.FILTER_DEFLATE in filters:
        checksum = 4 * (h5z.FILTER_FLETCHER32 in filters[: filters.index(h5z.FILTER_DEFLATE)])
        chunks = [inflate(chunk, length + checksum) for chunk in chunks]
    rows = np.frombuffer(b"".join(chunks), np.uint8).reshape(len(chunks), -1)
    if h5z.FILTER_SHUFFLE not in filters:
        return np.ascontiguousarray(rows[:, :length])
    covered = length + 4 * (h5z.FILTER_FLETCHER32 in filters[: filters.index(h5z.FILTER_SHUFFLE)])
    planes = rows[:, : covered - covered % itemsize].reshape(len(rows), itemsize, -1)[..., : length // itemsize]
    return np.stack(list(planes.swapaxes(0, 1)), axis=-1).reshape(len(rows), length)
