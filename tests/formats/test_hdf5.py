"""The HDF5 files that we lay out, as the HDF5 library reads and edits them."""

import io

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from radar_qc.formats.hdf5 import draft
from radar_qc.formats.hdf5.draft import FileDraft
from radar_qc.formats.hdf5.node import Node

NAMES = st.text("abcXYZ_09 é雨", min_size=1, max_size=30)
TYPES = st.sampled_from(["u1", "i1", "<i2", ">u2", "<i4", ">i8", "<f4", ">f4", "<f8", "S1", "S7"])
SMALL = arrays.arrays(TYPES, arrays.array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=4))
LARGE = arrays.arrays(TYPES, arrays.array_shapes(max_dims=2, min_side=60, max_side=90))
ATTRIBUTES = st.dictionaries(NAMES, SMALL | st.floats() | NAMES, max_size=12)
TREES = st.recursive(
    st.tuples(SMALL | LARGE, ATTRIBUTES),
    lambda inner: st.tuples(st.dictionaries(NAMES, inner, max_size=10), ATTRIBUTES),
    max_leaves=12,
)


def add(parent, name, content, attributes):
    if not isinstance(content, dict):
        return parent.array(name, content, attributes)
    group = parent.group(name, attributes)
    for each, member in content.items():
        add(group, each, *member)


def assert_holds(node, content, attributes):
    assert list(node.attrs) == list(attributes)
    for name, value in attributes.items():
        np.testing.assert_array_equal(
            node.attrs[name], value.encode() if isinstance(value, str) else value, strict=True
        )
    if not isinstance(content, dict):
        return np.testing.assert_array_equal(node[()], content, strict=True)
    assert list(node) == list(content)
    for name, member in content.items():
        assert_holds(node[name], *member)


@given(TREES)
def test_any_tree_is_read_back_in_order_and_can_be_added_to(tree):
    file = FileDraft()
    add(file.root, "top", *tree)
    image = io.BytesIO(file.to_bytes())
    with h5py.File(image, "r+") as opened:
        assert_holds(opened["top"], *tree)
        opened["top"].attrs["?"] = 1.0
        for number in range(12):
            opened[str(number)] = np.arange(3)
    with h5py.File(image) as opened:
        assert_holds(opened["top"], tree[0], tree[1] | {"?": 1.0})
        assert len(opened) == 13


@pytest.mark.parametrize("chunks", [1, 2, 64, 65, 4096, 4097])
def test_every_chunk_is_found_in_a_tree_of_any_depth_and_can_be_overwritten(monkeypatch, chunks):
    values, file = np.random.default_rng(chunks).random((2 * chunks - 1, 512)), FileDraft()
    monkeypatch.setattr(draft, "_CHUNK_BYTES", 2 * values[0].nbytes)
    file.root.array("values", values)
    with h5py.File(image := io.BytesIO(file.to_bytes()), "r+") as opened:
        assert opened["values"].id.get_num_chunks() == chunks
        opened["values"][::7] = values[::7] = 1
    with h5py.File(image) as opened:
        np.testing.assert_array_equal(opened["values"], values)


def test_an_array_of_equal_rows():
    values, file = np.broadcast_to(np.arange(3001, dtype=np.uint8), (721, 3001)), FileDraft()
    file.root.array("values", values)
    with h5py.File(io.BytesIO(file.to_bytes())) as opened:
        np.testing.assert_array_equal(opened["values"], values)


def fill_with_unusual_members(group):
    values = np.arange(40 * 50, dtype=">i2").reshape(40, 50)
    storages = {
        "shuffled": {"chunks": (7, 9), "shuffle": True},
        "many chunks": {"chunks": (2, 2)},
        "checksums": {"fletcher32": True},
        "unlimited": {"chunks": (64, 50), "maxshape": (None, 50)},
    }
    for name, storage in storages.items():
        group.create_dataset(name, data=values, compression="gzip", **storage)
    group.create_dataset("sparse", (40, 50), "f4", chunks=(8, 50), compression="gzip", fillvalue=-3)[:9] = 1
    raw = group.create_dataset("filter skipped", data=values, chunks=(20, 50), compression="gzip")
    raw.id.write_direct_chunk((20, 0), (values[20:] * 2).astype(">i2").tobytes(), filter_mask=1)
    table = np.array([(1, b"one"), (2, b"two")], [("key", "i4"), ("value", "S8")])
    odd = {"table": table, "texts": ["rain", "雪"], "truth": True, "long": np.arange(9000.0), "single": np.float32(2)}
    for name, value in odd.items():
        group[name] = group.attrs[name] = value
        group[name].attrs.update(odd | {"units": np.bytes_("m")})
    group.create_dataset("shuffled table", data=table, compression="gzip", shuffle=True)
    group.create_dataset("kinds", data=[0, 1], dtype=h5py.enum_dtype({"dry": 0, "wet": 1}))
    group["alias"] = h5py.SoftLink("/top/shuffled")
    group.file["type"] = np.dtype("i2")
    group.create_dataset("typed", data=[1, 2], dtype=group.file["type"]).attrs.create("n", 3, dtype=group.file["type"])
    group.attrs.update({"höhe".encode("latin-1"): 1.0, "größe".encode("latin-1"): True})
    group.attrs.update({"empty": h5py.Empty("f4"), "history": np.bytes_("x" * 70_000)})


def described(node):
    own = {name: repr(np.asarray(value).tolist()) for name, value in node.attrs.items()}
    if isinstance(node, h5py.Group):
        return own, {name: described(member) for name, member in node.items()}
    return own, node.dtype, h5py.check_enum_dtype(node.dtype), repr(node[()].tolist())


@pytest.mark.parametrize("address_bytes", [4, 8])
def test_a_copy_has_all_that_hdf5_can_store(tmp_path, address_bytes):
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    creation.set_sizes(address_bytes, address_bytes)
    access.set_libver_bounds(h5py.h5f.LIBVER_V18, h5py.h5f.LIBVER_LATEST)
    with h5py.File(h5py.h5f.create(bytes(path := tmp_path / "source.h5"), fcpl=creation, fapl=access)) as source:
        fill_with_unusual_members(source.create_group("top"))
        expected = described(source["top"])
    file = FileDraft()
    file.root.copy(Node.open(path.read_bytes()), "top")
    with h5py.File(io.BytesIO(file.to_bytes())) as copy:
        assert described(copy["top"]) == expected
        assert copy["top/shuffled"].chunks == (7, 9)
