"""The HDF5 files that we write, as the HDF5 library reads and edits them."""

import io

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from radar_qc import formats
from radar_qc.errors import InputError
from radar_qc.formats.hdf5 import draft
from radar_qc.formats.hdf5.draft import NodeDraft
from radar_qc.formats.hdf5.node import Node
from support.interchange import edited, written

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
    file = NodeDraft.new_file(ordered=True)
    add(file, "top", *tree)
    image = io.BytesIO(file.to_bytes())
    with h5py.File(image, "r+") as opened:
        assert_holds(opened["top"], *tree)
        opened["top"].attrs["?"] = 1.0
        for number in range(12):
            opened[str(number)] = np.arange(3)
    with h5py.File(image) as opened:
        assert_holds(opened["top"], tree[0], tree[1] | {"?": 1.0})
        assert len(opened) == 13


def test_an_array_of_equal_rows():
    values, file = np.broadcast_to(np.arange(3001, dtype=np.uint8), (721, 3001)), NodeDraft.new_file()
    file.array("values", values)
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


@pytest.mark.parametrize(
    ("address_bytes", "version"), [(4, h5py.h5f.LIBVER_V18), (8, h5py.h5f.LIBVER_V18), (8, h5py.h5f.LIBVER_LATEST)]
)
def test_a_copy_has_all_that_hdf5_can_store(tmp_path, address_bytes, version):
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    creation.set_sizes(address_bytes, address_bytes)
    access.set_libver_bounds(version, h5py.h5f.LIBVER_LATEST)
    with h5py.File(h5py.h5f.create(bytes(path := tmp_path / "source.h5"), fcpl=creation, fapl=access)) as source:
        fill_with_unusual_members(source.create_group("top"))
        expected = described(source["top"])
    root = Node.open(path.read_bytes())
    file = NodeDraft.new_file(like=root)
    file.copy(root, "top")
    with h5py.File(io.BytesIO(file.to_bytes())) as copy:
        assert described(copy["top"]) == expected
        assert copy["top/shuffled"].chunks == (7, 9)


@pytest.mark.parametrize("path", ["/", "what", "dataset1", "dataset1/data2", "dataset1/data2/data"])
def test_an_odim_attribute_of_over_64_kb_is_kept(small_odim, path):
    def copy(source, group):
        group.attrs.update(source.attrs)
        for name, member in source.items():
            if isinstance(member, h5py.Group):
                copy(member, group.create_group(name))
            else:
                group.create_dataset(name, data=member[()], compression="gzip")

    with h5py.File(io.BytesIO(small_odim)) as source, h5py.File(image := io.BytesIO(), "w", libver="latest") as file:
        copy(source, file)
        file[path].attrs["notes"] = np.arange(9000.0)
    with h5py.File(io.BytesIO(written(formats.read(image.getvalue()), None))) as output:
        nodes = [output]
        output.visititems(lambda _, node: nodes.append(node))
        assert any(np.array_equal(node.attrs.get("notes"), np.arange(9000.0)) for node in nodes)


def test_groups_that_multiply_through_their_links_are_refused(small_odim, monkeypatch):
    def add_links(file):
        inner = file.create_group("level0")
        for level in range(1, 5):
            outer = file.create_group(f"level{level}")
            outer.update(dict.fromkeys("abcdefgh", inner))
            inner = outer

    volume = formats.read(edited(small_odim, add_links))
    monkeypatch.setattr(draft, "MAX_OBJECTS", 100)
    with pytest.raises(InputError, match="objects in the output"):
        written(volume, None)
