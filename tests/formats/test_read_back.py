"""What we write, as we, Py-ART and xradar read it."""

from dataclasses import replace

import numpy as np
import pyart
import pytest
import xradar

from radar_qc import formats
from radar_qc.formats.grids import moved
from radar_qc.formats.odim.circle import find_rows
from radar_qc.volume import Moment
from support.interchange import (
    CFRADIAL,
    NEXRAD,
    ODIM,
    RAINBOW,
    SIGMET,
    assert_angles,
    assert_same_volume,
    at_ranges,
    in_time_order,
    order_of,
    ray_order,
    striped,
    written,
)

pytestmark = pytest.mark.filterwarnings("ignore")
FOREIGN = [SIGMET, RAINBOW, NEXRAD[0], NEXRAD[2], "uf/MC3E_NPOL_2011_0524_2356_hid.uf.gz"]
CASES = [(name, format) for name in ODIM + CFRADIAL + FOREIGN for format in ("odim", "cfradial")]


def on_circle(sweep):
    """The rays that ODIM stores."""
    rows = find_rows(sweep)
    fields = {name: moved(field, field.gates, rows.take) for name, field in sweep.fields.items()}
    return replace(
        sweep, azimuth=rows.azimuth, elevation=sweep.elevation[rows.rays], time=sweep.time[rows.rays], fields=fields
    )


@pytest.fixture(scope="module", params=CASES, ids=" as ".join)
def case(request, originals, tmp_path_factory):
    name, format = request.param
    volume = formats.read_file(originals / name)
    path = tmp_path_factory.mktemp("written") / "volume"
    path.write_bytes(written(volume, format))
    if format == "cfradial":
        volume = in_time_order(volume)
    elif volume.format != "odim":
        volume = replace(volume, sweeps=[on_circle(sweep) for sweep in volume.sweeps])
    return striped(volume), format, str(path)


def test_we_read_back_the_input_and_the_cleaning(case):
    cleaned, _, path = case
    again = formats.stored_cleaning(formats.read_file(path))
    assert_same_volume(again.volume, cleaned.volume)
    for index, (actual, expected) in enumerate(zip(again.sweeps, cleaned.sweeps, strict=True)):
        assert bool(actual) == bool(expected)
        if expected:
            new, old = again.volume.sweeps[index], cleaned.volume.sweeps[index]
            mine, other = order_of(new), order_of(old)
            np.testing.assert_allclose(actual.reflectivity[mine], expected.reflectivity[other], atol=0.006)
            np.testing.assert_array_equal(actual.probability[mine], expected.probability[other])
            np.testing.assert_array_equal(actual.reason[mine], expected.reason[other])
            if unscanned := old.field(Moment.REFLECTIVITY).unscanned:
                np.testing.assert_array_equal(new.field(Moment.REFLECTIVITY).unscanned()[mine], unscanned()[other])


def test_xradar_reads_it(case):
    cleaned, format, path = case
    tree = xradar.io.open_odim_datatree(path) if format == "odim" else xradar.io.open_cfradial1_datatree(path)
    for index, (sweep, result) in enumerate(zip(cleaned.volume.sweeps, cleaned.sweeps, strict=True)):
        if result:
            dataset = tree[f"sweep_{index}"].to_dataset()
            field = dataset["DBZH" if format == "odim" else "ZE"]
            values = field.values
            if format == "odim":  # xradar leaves it to its user to mask `undetect`
                undetect = field.attrs["_Undetect"] * field.encoding["scale_factor"] + field.encoding["add_offset"]
                values = np.where(np.isclose(values, undetect), np.nan, values)
            seconds = (dataset.time.values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
            rays = (dataset.azimuth.values, dataset.elevation.values, seconds)
            ignores_start = cleaned.volume.site.name == "AU66" and format == "odim"
            assert_sweep(sweep, result, rays, dataset.range.values, values, angles=0.51 if ignores_start else 0.01)
            reasons = at_ranges(result.reason[order_of(sweep)], result.gates, dataset.range.values)
            order = ray_order(*rays[:2], sweep.mode == "rhi")
            np.testing.assert_array_equal(dataset.QR.values[order], np.nan_to_num(reasons))


def test_pyart_reads_it(case):
    cleaned, format, path = case
    volume = cleaned.volume
    kept_odim = volume.format == format == "odim"
    if kept_odim and len({result.gates.spacing_m for result in cleaned.sweeps}) > 1:
        with pytest.raises(ValueError, match="range scale changes"):  # as it does for the input
            pyart.aux_io.read_odim_h5(path)
        return
    radar = pyart.aux_io.read_odim_h5(path, file_field_names=True) if format == "odim" else pyart.io.read(path)
    values = np.ma.filled(radar.fields["DBZH" if format == "odim" else "ZE"]["data"], np.nan)
    seconds = (
        np.datetime64(pyart.util.datetime_from_radar(radar, only_use_cftime_datetimes=False), "us").astype(float) / 1e6
    )
    seconds += radar.time["data"] - radar.time["data"][0].astype(float)
    for rays, sweep, result in zip(radar.iter_slice(), volume.sweeps, cleaned.sweeps, strict=True):
        if result:
            pointing = (radar.azimuth["data"][rays], radar.elevation["data"][rays], seconds[rays])
            # Py-ART's ODIM reader drops fractions of a second, and takes no notice of which ray came first.
            slack = 1 + np.ptp(sweep.time) * kept_odim if format == "odim" else 0.01
            assert_sweep(sweep, result, pointing, radar.range["data"], values[rays], seconds=slack)


def assert_sweep(sweep, result, rays, metres, values, angles=0.02, seconds=0.01):
    mine, theirs = order_of(sweep), ray_order(*rays[:2], sweep.mode == "rhi")
    assert_angles(rays[0][theirs], sweep.azimuth[mine], angles)
    assert_angles(rays[1][theirs], sweep.elevation[mine])
    np.testing.assert_allclose(rays[2][theirs], sweep.time[mine], rtol=0, atol=seconds)
    if np.isclose(metres[1] - metres[0], result.gates.spacing_m):
        assert np.abs(metres - result.gates.first_m).min() < 0.1
    assert metres[-1] > result.gates.range_km[-1] * 1000 - 1
    np.testing.assert_allclose(values[theirs], at_ranges(result.reflectivity[mine], result.gates, metres), atol=0.006)
