"""Py-ART's Radar and xradar's DataTree."""

import numpy as np
import pyart
import pytest
import xradar

from radar_qc import formats
from radar_qc.formats import datatree, radar
from radar_qc.volume import Moment
from support.interchange import NEXRAD, ODIM, assert_same_volume, at_ranges, striped

pytestmark = pytest.mark.filterwarnings("ignore")


def test_a_radar_holds_the_volume_and_pyart_can_use_it(small, tmp_path):
    made = radar.to_radar(small)
    assert_same_volume(radar.from_radar(made), small)
    assert {"reflectivity", "velocity"} <= set(made.fields)
    assert made.gate_x["data"].shape == (180, 80)
    assert made.extract_sweeps([1]).get_nyquist_vel(0) == pytest.approx(small.sweeps[1].nyquist)
    pyart.io.write_cfradial(str(tmp_path / "volume.nc"), radar.with_cleaned(made, striped(small)))
    np.testing.assert_array_equal(
        formats.read_cleaned((tmp_path / "volume.nc").read_bytes()).sweeps[1].probability,
        striped(small).sweeps[1].probability,
    )


def test_a_tree_holds_the_volume_and_xradar_can_use_it(small, tmp_path):
    tree = datatree.to_datatree(small)
    assert_same_volume(datatree.from_datatree(tree), small)
    assert tree.xradar.georeference()["sweep_1"]["x"].shape == (90, 80)
    tree = datatree.with_cleaned(tree, striped(datatree.from_datatree(tree)))
    xradar.io.to_cfradial1(tree.copy(deep=True), tmp_path / "one.nc")
    xradar.io.to_cfradial2(tree.copy(deep=True), tmp_path / "two.nc")
    for name in ("one.nc", "two.nc"):
        assert_same_volume(formats.read_file(tmp_path / name), small)


def test_coarse_gates_are_repeated_onto_the_finest(originals):
    volume = formats.read_file(originals / NEXRAD[2])
    made, field = radar.to_radar(volume), volume.sweeps[0].fields["REF"]
    assert list(made.range["data"][:2]) == [-375, -125]
    np.testing.assert_array_equal(
        made.get_field(0, "reflectivity").filled(np.nan), np.repeat(field.decode(), 4, axis=1)
    )
    sweep, dataset = volume.sweeps[5], datatree.to_datatree(volume)["sweep_5"]
    expected = at_ranges(
        sweep.fields["REF"].decode()[np.argsort(sweep.azimuth)], sweep.fields["REF"].gates, dataset["range"]
    )
    np.testing.assert_array_equal(dataset["DBZH"], expected)


def test_cleaned_fields_go_on_a_copy_of_a_radar(small):
    given = radar.to_radar(small)
    names, cleaned = set(given.fields), striped(radar.from_radar(given))
    result = radar.with_cleaned(given, cleaned)
    assert (set(given.fields), set(result.fields)) == (names, names | {"ZE", "QP", "QR", "QIND", "ZC", "QIND_BLOCKAGE"})
    assert not np.shares_memory(result.fields["reflectivity"]["data"], given.fields["reflectivity"]["data"])
    np.testing.assert_array_equal(result.get_field(1, "ZE").filled(np.nan), cleaned.sweeps[1].reflectivity)
    np.testing.assert_array_equal(result.get_field(1, "QR"), cleaned.sweeps[1].reason)


@pytest.mark.parametrize("options", [{}, {"first_dim": "time"}, {"mask_and_scale": False}])
def test_cleaned_fields_go_on_a_copy_of_a_tree(originals, options):
    given = xradar.io.open_odim_datatree(str(originals / ODIM[8]), **options).load()
    before, volume = given.copy(deep=True), datatree.from_datatree(given)
    assert_same_volume(volume, expected := formats.read_file(originals / ODIM[8]))
    assert (
        volume.sweeps[0].field(Moment.FILTERED).unscanned().sum()
        == expected.sweeps[0].field(Moment.FILTERED).unscanned().sum()
        > 0
    )
    result = datatree.with_cleaned(given, cleaned := striped(volume))
    assert given.identical(before)
    assert result["sweep_0"]["ZE"].dims == given["sweep_0"]["DBZH"].dims
    np.testing.assert_array_equal(result["sweep_0"]["ZE"], cleaned.sweeps[0].reflectivity)


@pytest.mark.parametrize("linear_interp", [True, False])
@pytest.mark.parametrize("name", [NEXRAD[2], NEXRAD[1], "tdwr"])
def test_reflectivity_that_pyart_interpolated_is_read_as_it_was_measured(originals, faults, saved, name, linear_interp):
    parts = sorted((faults / "tdwr-chunks").iterdir())[:7] if name == "tdwr" else [originals / name]
    path = saved(b"".join(part.read_bytes() for part in parts))
    given = pyart.io.read_nexrad_archive(
        path, scans=[0, 1], linear_interp=linear_interp, include_fields=["reflectivity", "velocity"]
    )
    field, measured = (
        each.sweeps[0].field(Moment.REFLECTIVITY) for each in (radar.from_radar(given), formats.read_file(path))
    )
    assert radar.from_radar(given).site.has_position
    assert field.gates.spacing_m == measured.gates.spacing_m
    if name == "tdwr":
        assert radar.from_radar(given).sweeps[1].field(Moment.REFLECTIVITY).gates.range_km[-1] < 90
    inner = slice(measured.gates.count - 2)
    np.testing.assert_array_equal(field.decode()[:, inner], measured.decode()[:, inner])
