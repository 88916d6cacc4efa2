"""What other programs need of our output: RSL, RAVE, vol2bird and LROSE."""

import io
import os
import shutil
import subprocess
from dataclasses import replace

import h5py
import netCDF4
import numpy as np
import pytest

from radar_qc import formats
from radar_qc.volume import Field, Moment
from support.interchange import CFRADIAL, NEXRAD, ODIM, striped, written


def groups(data, number=1):
    """A dataset's `how`, and its arrays and their `what` by quantity."""
    with h5py.File(io.BytesIO(data)) as file:
        dataset = file[f"dataset{number}"]
        members = [group for group in dataset.values() if "data" in group]
        found = {
            each["what"].attrs["quantity"].decode(): (each["data"][()], dict(each["what"].attrs)) for each in members
        }
        return dict(dataset["how"].attrs) if "how" in dataset else {}, found


@pytest.mark.parametrize("name", [ODIM[7], "uf/PHS240@201807201000.uf.bz2"])
def test_rsl_takes_the_cleaned_values_for_its_corrected_field(originals, tmp_path, name):
    program = os.environ.get("RADAR_QC_TEST_RSL") or shutil.which("any_to_uf")
    if not program:
        pytest.skip("no RSL: put its any_to_uf on the PATH, or name it in RADAR_QC_TEST_RSL")
    (tmp_path / "ours.uf").write_bytes(written(formats.read_file(originals / name), "uf"))
    subprocess.run([program, "ours.uf", "theirs.uf"], cwd=tmp_path, check=True, capture_output=True)
    ours, theirs = formats.read_cleaned((tmp_path / "ours.uf").read_bytes()), formats.read_file(tmp_path / "theirs.uf")
    assert theirs.instrument.wavelength_cm == pytest.approx(ours.volume.instrument.wavelength_cm, abs=0.02)
    for sweep, result in zip(theirs.sweeps, ours.sweeps, strict=True):
        np.testing.assert_allclose(sweep.fields["CZ"].decode(), result.reflectivity, atol=0.021)


@pytest.mark.parametrize("name", [ODIM[8], CFRADIAL[0]])
def test_odim_quality_lies_between_0_and_1_in_every_bin_and_the_original_has_a_short_name(originals, name):
    _, found = groups(written(formats.read_file(originals / name), "odim"))
    for quantity in ("QP", "QIND", "QIND_BLOCKAGE"):
        codes, what = found[quantity]
        assert (what["gain"], what["offset"]) == (0.01, 0) and codes.max() <= 100
    np.testing.assert_array_equal(found["DBZH_ORIG"][0], found["DBZH_ORIGINAL"][0])


def assert_even(how):
    middles, rays = (how["startazA"] + (how["stopazA"] - how["startazA"]) % 360 / 2) % 360, len(how["startazA"])
    assert np.abs(middles * rays / 360 - np.arange(rays) - 0.5).max() <= 0.501


def test_a_sector_becomes_a_circle_with_nodata_in_the_gap(small):
    whole, rays = small.sweeps[0], slice(10, 40)
    dbz = whole.field(Moment.REFLECTIVITY).decode()[rays]
    pointing = {name: getattr(whole, name)[rays] for name in ("azimuth", "elevation", "time")}
    sector = replace(whole, **pointing, fields={"DZ": Field.of(dbz, 750, 1500)}, moments={Moment.REFLECTIVITY: "DZ"})
    output = written(replace(small, sweeps=[sector]), "odim")
    how, found = groups(output)
    assert_even(how)
    codes, what = found["DBZH"]
    assert len(codes) == 90 and (np.delete(codes, rays, axis=0) == what["nodata"]).all()
    np.testing.assert_allclose(formats.read(output).sweeps[0].fields["DBZH"].decode()[rays], dbz, atol=1e-5)


def test_a_single_ray_stays_one_degree_wide(originals):
    codes, what = groups(written(formats.read_file(originals / "uf/example_uf_ppi.uf"), "odim"))[1]["TH"]
    assert (len(codes), (codes != what["nodata"]).any(axis=1).sum()) == (360, 1)


def test_an_overlap_becomes_one_turn(originals):
    volume = formats.read_file(originals / NEXRAD[2])
    assert len(volume.sweeps[0].azimuth) == 367
    how, found = groups(written(replace(volume, sweeps=volume.sweeps[:1]), "odim"))
    assert_even(how)
    codes, what = found["DBZH_ORIG"]
    assert not (codes == what["nodata"]).all(axis=1).any()


def test_cfradial_has_no_unsigned_field(originals):
    with netCDF4.Dataset("in memory", memory=written(formats.read_file(originals / ODIM[8]), "cfradial")) as file:
        assert {each.dtype.kind for each in file.variables.values() if each.ndim == 2} <= {"i", "f", "S"}
        assert (file["QIND"][:].count(), file["QIND"][:].max()) == (file["QIND"].size, 1)


@pytest.mark.parametrize(("name", "field"), [(CFRADIAL[0], "reflectivity"), (ODIM[8], "DBZH")])
def test_after_replace_the_standard_name_finds_only_cleaned_values(originals, name, field):
    volume = formats.read_file(originals / name)
    with netCDF4.Dataset("in memory", memory=written(volume, "cfradial", replace=field)) as file:
        (found,) = file.get_variables_by_attributes(standard_name="equivalent_reflectivity_factor")
        np.testing.assert_allclose(found[:].filled(np.nan), striped(volume).sweeps[0].reflectivity, atol=0.006)


def test_pyart_can_write_our_uf_again_when_the_wavelength_is_unknown(scan, tmp_path):
    import pyart

    radar = pyart.io.read_uf(str(scan))
    pyart.io.write_uf(str(tmp_path / "again.uf"), radar)
    assert pyart.io.read_uf(str(tmp_path / "again.uf")).nrays == radar.nrays
