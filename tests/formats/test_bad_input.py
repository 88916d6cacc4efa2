"""Damaged, foreign and hostile files are refused, with the cause."""

import bz2
import gzip
import io
import subprocess
import sys
import zlib

import h5py
import numpy as np
import pytest
import xarray
from hypothesis import given
from hypothesis import strategies as st

from radar_qc import formats
from radar_qc.errors import InputError
from support.interchange import NEXRAD, RAINBOW, SIGMET, edited, written

ARRAY = "dataset1/data1/data"


def use(data):
    volume = formats.read(data)
    for sweep in volume.sweeps:
        for field in sweep.fields.values():
            assert field.decode().shape == (len(sweep.azimuth), field.gates.count)
    return written(volume, None)


def setting(path, value):
    group, name = path.rsplit("/", 1)
    return lambda file: file[group].attrs.create(name, value)


def replacing(path, **options):
    def change(file):
        del file[path]
        file.create_dataset(path, **options)

    return change


def overwriting(path, index, value):
    return lambda file: file[path].__setitem__(index, value)


def huge_sweep(file):
    for group in file["dataset1"].values():
        if "data" in group:
            replacing("data", shape=(100_000, 10_000), dtype="u1", chunks=(100, 100))(group)
    file["dataset1/where"].attrs.update(nrays=100_000, nbins=10_000)


def deflate_bomb():
    packer = zlib.compressobj(9)
    block = packer.compress(bytes(2**24)) + packer.flush(zlib.Z_FULL_FLUSH)
    return block + block[2:] * 200  # over 3 GB


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (setting("what/object", "COMP"), "the object is COMP, not a polar volume"),
        (setting("where/lat", 95.0), "no radar stands at 95 N"),
        (lambda file: file["where"].attrs.pop("lon"), "where/lon is missing"),
        (setting("dataset1/where/nbins", 81), "states 90 rays of 81 bins but holds 90 of 80"),
        (setting("dataset1/where/rscale", 0.0), "gates 0 m apart"),
        (setting("dataset1/where/elangle", np.nan), "sweep 1: an angle is missing"),
        (setting("dataset1/what/startdate", "20261341"), "month must be in"),
        (replacing(ARRAY, shape=(90, 81), dtype="u1"), "arrays of different shapes"),
        (replacing(ARRAY, shape=(90, 80), dtype="S3"), "does not hold numbers"),
        (replacing(ARRAY, data=np.zeros((90, 80)), compression="lzf"), "filter 32000 is not supported"),
        (replacing(ARRAY, shape=(90, 80), maxshape=(None, None), chunks=(30_000, 30_000), dtype="u1"), "too large"),
        (lambda file: file.update({f"dataset{n}": file["dataset1"] for n in range(3, 1002)}), "1,001 dataset groups"),
        (huge_sweep, "too large: 1,000,000,000 bins"),
        (lambda file: file.create_group("/".join("a" * 20)), "8 deep"),
    ],
)
def test_odim_that_contradicts_itself_or_is_too_large(small_odim, change, cause):
    with pytest.raises(InputError, match=cause):
        use(edited(small_odim, change))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (overwriting("sweep_start_ray_index", 1, 180), "not among the file's 180"),
        (overwriting("range", 40, 0), "not evenly spaced"),
        (overwriting("azimuth", 100, np.nan), "sweep 2: an angle is missing"),
        (overwriting("time", 0, 1e18), "a time is missing or impossible"),
        (setting("time/units", "fortnights"), "the time's units are 'fortnights'"),
        (lambda file: file.pop("latitude"), "'latitude' is missing"),
        (lambda file: file.pop("azimuth"), "neither ODIM_H5 nor CfRadial"),
        (lambda file: file.__setitem__("circle", file["/"]), "groups within groups"),
    ],
)
def test_cfradial_that_contradicts_itself(small_cfradial, change, cause):
    with pytest.raises(InputError, match=cause):
        use(edited(small_cfradial, change))


@pytest.mark.parametrize("way", ["link", "external", "virtual"])
@pytest.mark.parametrize(("sample", "path"), [("small_odim", ARRAY), ("small_cfradial", "ZE")])
def test_a_file_cannot_make_us_read_another(request, tmp_path, way, sample, path):
    with h5py.File(other := str(tmp_path / "other.h5"), "w") as file:
        file["values"] = np.ones((90, 80), "u1")

    def point_elsewhere(file):
        del file[path]
        if way == "link":
            file[path] = h5py.ExternalLink(other, "values")
        elif way == "external":
            file.create_dataset(path, (90, 80), "u1", external=[(other, 0, 7200)])
        else:
            layout = h5py.VirtualLayout((90, 80), "u1")
            layout[:] = h5py.VirtualSource(other, "values", (90, 80))
            file.create_virtual_dataset(path, layout)

    with pytest.raises(InputError, match="another file"):
        formats.read(edited(request.getfixturevalue(sample), point_elsewhere))


def test_a_heap_on_which_hdf5_would_loop(small_cfradial):
    data = bytearray(small_cfradial)
    first_entry = data.index(b"GCOL") + 16
    data[first_entry : first_entry + 16] = bytes(16)
    with pytest.raises(InputError, match="heap at byte"):
        formats.read(data)


def test_a_sigmet_ray_of_negative_length_is_left_out(originals):
    data = bytearray((originals / SIGMET).read_bytes())
    length = 2 * 6144 + 12 + 3 * 76 + 2 + 8  # of the first ray of the first of three fields
    assert int.from_bytes(data[length : length + 2], "little") == 128
    data[length : length + 2] = (-30_000).to_bytes(2, "little", signed=True)
    assert formats.read(data).sweeps[0].fields["DBT"].decode().shape == (359, 128)


@pytest.fixture(scope="module")
def samples(originals, small_odim, small_cfradial):
    """Small files of each format."""
    return {
        "odim": small_odim,
        "cfradial": small_cfradial,
        "classic": classic_netcdf(small_cfradial),
        "nexrad": gzip.decompress((originals / NEXRAD[2]).read_bytes())[: 24 + 2432 * 130],
        "sigmet": (originals / SIGMET).read_bytes()[: 6144 * 30],
        "rainbow": (originals / RAINBOW).read_bytes()[:220_000],
    }


def classic_netcdf(data):
    return bytes(
        xarray.open_dataset(io.BytesIO(data), decode_cf=False).drop_vars(["QP", "QR"]).to_netcdf(engine="scipy")
    )


FORMATS = ["odim", "cfradial", "classic", "nexrad", "sigmet", "rainbow"]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("length", [30, 2000])
def test_a_file_cut_before_its_first_sweep(samples, name, length):
    assert use(samples[name])
    with pytest.raises(InputError, match=r"damaged|ends within|no radials|has no end"):
        formats.read(samples[name][:length])


@pytest.mark.parametrize("name", FORMATS)
@given(changes=st.dictionaries(st.floats(0, 1, exclude_max=True), st.integers(0, 255), min_size=1, max_size=6))
def test_changed_bytes_give_a_volume_or_a_refusal(samples, name, changes):
    data = bytearray(samples[name])
    for place, value in changes.items():
        data[int(place**3 * len(data))] = value  # mostly near the start, among the headers
    try:
        output = use(data)
    except InputError as error:
        assert len(str(error)) > 10
    else:
        assert output.startswith(b"\x89HDF")


CAPPED = """
import resource, sys, time
from radar_qc import formats
from radar_qc.errors import InputError
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
for path in sys.argv[1:]:
    start = time.process_time()
    try:
        [field.decode() for sweep in formats.read_file(path).sweeps for field in sweep.fields.values()]
    except InputError as error:
        print(time.process_time() - start < 2, "inflate" in str(error))
"""


def test_compression_bombs_are_refused_quickly_in_little_memory(small_odim, samples, saved):
    bomb, record = deflate_bomb(), bz2.compress(bytes(2**23))
    head, _, blobs = samples["rainbow"].partition(b"<!-- END XML -->")
    blob = b'\n<BLOB blobid="6" size="%d" compression="qt">\n\0\0\0\0%b\n</BLOB>' % (len(bomb) + 4, bomb)
    files = {
        "odim": edited(small_odim, lambda file: file[ARRAY].id.write_direct_chunk((0, 0), bomb)),
        "nexrad": b"AR2V0006.".ljust(24, b"\0") + (len(record).to_bytes(4) + record) * 500,
        "rainbow": head + b"<!-- END XML -->" + blob + blobs.replace(b'blobid="6"', b'blobid="x"'),
    }
    paths = [saved(data, name) for name, data in files.items()]
    script = ["env", "OMP_NUM_THREADS=1", sys.executable, "-c", CAPPED, *paths]
    assert subprocess.run(script, capture_output=True, text=True).stdout.splitlines() == ["True True"] * 3
