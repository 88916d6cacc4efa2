"""NetCDF files, read from either kind and written as NetCDF-4."""

import io
import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from h5py import h5ds, h5r
from numpy.typing import NDArray

from radar_qc._util.files import Bytes
from radar_qc.formats import limits
from radar_qc.formats.cfradial.model import Group, Variable
from radar_qc.formats.cfradial.values import DEFAULT_FILL
from radar_qc.formats.checks import MAX_DEPTH, MAX_OBJECTS, require
from radar_qc.formats.hdf5.draft import NodeDraft
from radar_qc.formats.hdf5.node import Node, check_size

_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable."
_NOT_COORDINATE = "_nc4_non_coord_"  # marks a variable that has a dimension's name but is not its coordinate
_NO_NAME = re.compile(r"/|^\.?$")  # HDF5 would take these for paths
_BOOKKEEPING = {"CLASS", "NAME", "_Netcdf4Dimid", "_Netcdf4Coordinates"}
_BOOKKEEPING |= {"_NCProperties", "_nc3_strict"}


def from_classic(data: Bytes) -> Group:
    from scipy.io import netcdf_file

    file = netcdf_file(io.BytesIO(data), mmap=False)
    variables = {name: Variable.of(v.dimensions, v.data, v._attributes) for name, v in file.variables.items()}
    return Group(
        dict(file._attributes), variables, dimensions={name: size or 0 for name, size in file.dimensions.items()}
    )


def from_hdf5(root: Node) -> Group:
    scales: dict[Any, str] = {}
    opened = size = 0

    def group(node: Node, depth: int) -> Group:
        nonlocal opened, size
        opened += 1 + len(node.members)  # links can lead to one group many times, or in a circle
        limits.check(opened, MAX_OBJECTS, "objects")
        limits.check(depth, MAX_DEPTH, "groups within groups")
        result = Group(_attributes(node), {})
        for name in node.members:
            member = node[name]
            if member.is_group:
                result.groups[name] = group(member, depth + 1)
            elif member.is_array:
                size += math.prod(member.shape) * member.dtype.itemsize
                limits.check(size, 2 * limits.MAX_BYTES, "bytes in its arrays")
                if member.attribute("CLASS") == "DIMENSION_SCALE":
                    scales[member.id], result.dimensions[name] = name, member.shape[0]
                if not str(member.attribute("NAME")).startswith(_BARE_DIMENSION):
                    result.variables[name.removeprefix(_NOT_COORDINATE)] = _variable(member, scales)
        return result

    return group(root, 0)


def _variable(node: Node, scales: dict[Any, str]) -> Variable:
    shape = node.shape

    def dimensions() -> tuple[str, ...]:
        names = [f"length_{size}" for size in shape]
        if node.id in scales:
            names[0] = scales[node.id]
        for axis, references in enumerate(node.dimension_list):
            if len(references):
                require(type(references[0]) is h5r.Reference, "a dimension is not an object of this file")
                names[axis] = scales.get(h5r.dereference(references[0], node.id), names[axis])
        return tuple(names)

    return Variable(shape, node.dtype, cache(dimensions), cache(lambda: _attributes(node)), node.read)


def _attributes(node: Node) -> dict[str, Any]:
    attributes = node.attributes
    return {name: attributes[name] for name in attributes if name not in _BOOKKEEPING}


def to_bytes(root: Group) -> bytes:
    file = NodeDraft.new_file(ordered=True)
    _write_group(file, root, {}, iter(range(MAX_OBJECTS)))
    return file.to_bytes()


def _write_group(draft: NodeDraft, group: Group, inherited: dict[str, NodeDraft], numbers: Iterator[int]) -> None:
    draft.set(group.attributes)
    lengths = _declared(group, inherited)
    coordinates = {
        name for name in lengths if name in group.variables and group.variables[name].dimensions() == (name,)
    }
    scales = dict(inherited)
    for name, length in lengths.items():
        if name in coordinates:
            scales[name] = _write_variable(draft, name, group.variables[name], (length,))
        else:
            scales[name] = draft.placeholder(name, length)
        h5ds.set_scale(scales[name].id, (name if name in coordinates else f"{_BARE_DIMENSION}{length:10}").encode())
        scales[name].set({"_Netcdf4Dimid": np.int32(next(numbers))})
    for name, variable in group.variables.items():
        if name not in coordinates:
            axes = [scales[dimension].id for dimension in variable.dimensions()]
            stored_name = _NOT_COORDINATE + name if name in lengths else _NO_NAME.sub("_", name)
            array = _write_variable(draft, stored_name, variable, tuple(axis.shape[0] for axis in axes))
            for index, axis in enumerate(axes):
                h5ds.attach_scale(array.id, axis, index)
    for name, member in group.groups.items():
        _write_group(draft.group(name), member, scales, numbers)


def _declared(group: Group, inherited: dict[str, NodeDraft]) -> dict[str, int]:
    """The group's own dimensions. An unlimited one is as long as the longest variable on it."""
    lengths = dict(group.dimensions)
    for variable in group.variables.values():
        for name, length in zip(variable.dimensions(), variable.shape, strict=True):
            if name in lengths or name not in inherited or inherited[name].id.shape[0] < length:
                lengths[name] = max(length, lengths.get(name, 0))
    return lengths


def _write_variable(draft: NodeDraft, name: str, variable: Variable, shape: tuple[int, ...]) -> NodeDraft:
    attributes = variable.attributes()
    fill = attributes.get("_FillValue", DEFAULT_FILL.get(variable.dtype.str[1:], 0))
    return draft.array(name, _padded(variable.load(), shape, fill), attributes)


def _padded(values: NDArray, shape: tuple[int, ...], fill: Any) -> NDArray:
    if values.shape == shape:
        return values
    check_size(shape, values.dtype)
    padded = np.full(shape, fill if values.dtype.kind in "iuf" else "", values.dtype)
    padded[tuple(map(slice, values.shape))] = values
    return padded
