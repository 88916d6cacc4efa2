import netCDF4
import numpy as np
import pyart
import pytest
import xradar

from radar_qc import formats
from radar_qc.cleaned import Reason
from radar_qc.formats import radar
from radar_qc.volume import Moment
from support.interchange import CFRADIAL, ODIM, assert_same_volume, striped, written
from support.uf_builder import build, rays

pytestmark = pytest.mark.filterwarnings("ignore")


def contents(data):
    """Every dimension, attribute and variable, as the NetCDF library sees them."""
    with netCDF4.Dataset("in memory", memory=data) as file:
        file.set_auto_maskandscale(False)
        return dict(walk(file))


def walk(group):
    yield from ((f"{group.path}:{name}", len(dimension)) for name, dimension in group.dimensions.items())
    for path, node in {group.path: group, **{f"{group.path}/{name}": v for name, v in group.variables.items()}}.items():
        yield from ((f"{path}@{name}", repr(node.getncattr(name))) for name in node.ncattrs())
        if node is not group:
            values = np.asarray(node[...])
            yield path, (node.dimensions, values.dtype.str[1:], repr(values.tolist()))
    for member in group.groups.values():
        yield from walk(member)


def assert_cleaning_survives(data):
    volume = formats.read(data)
    output = written(volume, None)
    before, after = contents(data), contents(output)
    assert [path for path, value in before.items() if after.get(path) != value] == []
    for actual, expected in zip(formats.read_cleaned(output).sweeps, striped(volume).sweeps, strict=True):
        np.testing.assert_array_equal(actual.reason, expected.reason)
    return output


@pytest.mark.parametrize("name", CFRADIAL)
def test_nothing_of_the_input_is_lost(originals, name):
    assert_cleaning_survives((originals / name).read_bytes())


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF4_CLASSIC"])
def test_every_kind_of_netcdf(small, tmp_path, kind):
    pyart.io.write_cfradial(str(path := tmp_path / "volume.nc"), radar.to_radar(small), format=kind)
    assert_same_volume(formats.read_file(path), small)
    assert_cleaning_survives(path.read_bytes())


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
@pytest.mark.parametrize("storage", [{"zlib": True}, {"zlib": True, "fletcher32": True}, {"fletcher32": True}])
def test_the_netcdf_library_can_add_a_field_in_any_storage(small_cfradial, saved, dtype, storage):
    values = np.arange(180 * 80).reshape(180, 80)
    with netCDF4.Dataset(path := saved(small_cfradial), "a") as file:
        file.createVariable("RATE", dtype, ("time", "range"), chunksizes=(7, 9), **storage)[:70] = values[:70]
    decoded = formats.read_file(path).sweeps[0].fields["RATE"].decode()
    np.testing.assert_array_equal(decoded, np.where(values < 70 * 80, values, np.nan)[:90])


def test_cfradial_2(originals, tmp_path, saved):
    tree = xradar.io.open_odim_datatree(str(originals / ODIM[7]))
    xradar.io.to_cfradial2(tree, path := tmp_path / "volume.nc")
    assert_same_volume(formats.read_file(path), formats.read_file(originals / ODIM[7]))
    output = assert_cleaning_survives(path.read_bytes())
    sweep = xradar.io.open_cfradial2_datatree(saved(output))["sweep_1"]
    expected = formats.read_cleaned(output).sweeps[1].reflectivity
    assert np.nansum(sweep["ZE"].values) == pytest.approx(np.nansum(expected, dtype=float))


def test_rays_of_differing_length(small_cfradial, tmp_path, saved):
    counts = np.repeat([80, 50], 90)
    with (
        netCDF4.Dataset("in memory", memory=small_cfradial) as source,
        netCDF4.Dataset(path := tmp_path / "ragged.nc", "w") as file,
    ):
        for name, length in {
            **{name: len(each) for name, each in source.dimensions.items()},
            "n_points": counts.sum(),
        }.items():
            file.createDimension(name, length)
        for name, variable in source.variables.items():
            if variable.dimensions != ("time", "range"):
                file.createVariable(name, variable.dtype, variable.dimensions)[...] = variable[...]
                file[name].units = getattr(variable, "units", "")
        name = formats.read(small_cfradial).sweeps[0].moments[Moment.REFLECTIVITY]
        file.createVariable("DBZ", "f4", "n_points")[:] = source[name][:][np.arange(80) < counts[:, None]]
        file.createVariable("ray_n_gates", "i4", "time")[:] = counts
        file.createVariable("ray_start_index", "i4", "time")[:] = np.cumsum(counts) - counts
    expected = formats.read(small_cfradial).sweeps[1].fields[name].decode()[:, :50]
    np.testing.assert_allclose(formats.read_file(path).sweeps[1].fields["DBZ"].decode(), expected, atol=1e-5)
    output = assert_cleaning_survives(path.read_bytes())
    theirs = pyart.io.read_cfradial(saved(output)).get_field(1, "ZE")[:, :50].filled(np.nan)
    np.testing.assert_allclose(theirs, formats.read_cleaned(output).sweeps[1].reflectivity, atol=1e-4)


def test_reasons_are_described_and_range_is_at_the_centre(small_cfradial):
    with netCDF4.Dataset("in memory", memory=small_cfradial) as file:
        meanings = dict(zip(file["QR"].flag_values, file["QR"].flag_meanings.split(), strict=True))
        assert meanings == {reason.value: reason.name.lower() for reason in Reason}
        assert list(file["range"][:2]) == [750, 2250]


def test_replace_keeps_the_field_that_it_overwrites(originals):
    volume = formats.read_file(originals / CFRADIAL[1])
    output = written(volume, None, replace="REF")
    with netCDF4.Dataset("in memory", memory=output) as file:
        np.testing.assert_array_equal(file["REF"][:].filled(np.nan), file["ZE"][:].filled(np.nan))
    assert_same_volume(formats.read(output), volume)
    assert contents(written(formats.read(output), None)) == contents(written(volume, None))


@pytest.mark.parametrize("format", ["cfradial", "odim"])
def test_a_producers_fields_that_are_named_like_ours_survive(originals, saved, format):
    with netCDF4.Dataset(path := saved((originals / CFRADIAL[1]).read_bytes()), "a") as file:
        for value, name in enumerate(["QR", "RATE", "RATE_ORIGINAL"]):
            file.createVariable(name, "f4", ("time", "range"))[:] = value
    fields = formats.read(written(formats.read_file(path), format)).sweeps[0].fields
    assert [fields[name].decode().mean() for name in ("QR_INPUT", "RATE", "RATE_ORIGINAL")] == [0, 1, 2]


def test_a_field_of_unknown_name_is_found_by_its_standard_name(small_cfradial, saved):
    with netCDF4.Dataset(path := saved(small_cfradial), "a") as file:
        for name in {"TH", "DBZH"} & set(file.variables):
            file.renameVariable(name, f"Z_{name}")
    assert formats.read_file(path).sweeps[0].moments[Moment.REFLECTIVITY].startswith("Z_")


@pytest.mark.parametrize(("name", "stored"), [("A/", "A_"), (". ", "_"), ("  ", "_")])
def test_a_field_whose_name_would_be_a_path(name, stored):
    volume = formats.read(build(rays(names=("DZ", name))))
    field = formats.read(written(volume, "cfradial")).sweeps[0].fields[stored]
    np.testing.assert_allclose(field.decode(), volume.sweeps[0].fields[name.strip()].decode())
