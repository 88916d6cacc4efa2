"""Real files, as we read them and as the libraries do."""

import subprocess
import sys
import warnings
from importlib.resources import files

import numpy as np
import pyart
import pytest
import xradar

from radar_qc import formats
from radar_qc.formats import datatree, radar
from radar_qc.geometry import Gates
from radar_qc.settings import site_key
from radar_qc.volume import Mode, Moment
from support.interchange import (
    CFRADIAL,
    NEXRAD,
    ODIM,
    RAINBOW,
    SIGMET,
    assert_angles,
    assert_same_volume,
    at_ranges,
    order_of,
)

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize(
    ("name", "opener"),
    [(name, "odim") for name in (ODIM[1], ODIM[3], *ODIM[7:])] + [(name, "cfradial1") for name in CFRADIAL],
)
def test_agrees_with_xradar(originals, name, opener):
    tree = getattr(xradar.io, f"open_{opener}_datatree")(str(originals / name))
    assert_same_volume(formats.read_file(originals / name), datatree.from_datatree(tree))


@pytest.mark.parametrize("name", CFRADIAL)
def test_cfradial_agrees_with_pyart(originals, name):
    assert_same_volume(formats.read_file(originals / name), radar.from_radar(pyart.io.read(originals / name)))


@pytest.mark.parametrize("name", [*NEXRAD, SIGMET])
def test_values_agree_with_pyart(originals, name):
    options = {"linear_interp": False} if name in NEXRAD else {}
    theirs = pyart.io.read(str(originals / name), file_field_names=True, **options)
    volume = formats.read_file(originals / name)
    assert len(volume.sweeps) == theirs.nsweeps
    for rays, sweep in zip(theirs.iter_slice(), volume.sweeps, strict=True):
        assert_angles(sweep.azimuth, theirs.azimuth["data"][rays])
        assert_angles(sweep.elevation, theirs.elevation["data"][rays])
        ours = sweep.time - volume.sweeps[0].time[0]
        np.testing.assert_allclose(ours, theirs.time["data"][rays] - theirs.time["data"][0], atol=1)
        for key, field in sweep.fields.items():
            expected = theirs.fields[key]["data"][rays].filled(np.nan)
            if key == "CFP":  # Py-ART takes the flags for negative decibels
                expected[expected < 0] = np.nan
            actual = at_ranges(field.decode(), field.gates, theirs.range["data"])
            np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize(("name", "opener"), [(RAINBOW, "rainbow"), (NEXRAD[1], "nexradlevel2"), (SIGMET, "iris")])
def test_codes_for_no_echo_that_xradar_unpacks_are_not_echo(originals, name, opener):
    tree = getattr(xradar.io, f"open_{opener}_datatree")(
        str(originals / name), **({"sweep": [0, 1]} if name in NEXRAD else {})
    )
    for theirs, ours in zip(
        datatree.from_datatree(tree).sweeps, formats.read_file(originals / name).sweeps, strict=False
    ):
        assert_angles(theirs.azimuth, np.sort(ours.azimuth))
        field, model = theirs.field(Moment.REFLECTIVITY), ours.field(Moment.REFLECTIVITY)
        assert field.gates == model.gates
        np.testing.assert_allclose(field.decode(), model.decode()[order_of(ours)], atol=1e-4)


def test_nexrad_keeps_each_moments_gates_and_finds_the_site_of_old_files(originals):
    pyart.io.nexrad_common.get_nexrad_location("KLIX")  # which changes Py-ART's table
    volume = formats.read_file(originals / NEXRAD[2])
    assert volume.site.altitude_m == pytest.approx(24 * 0.3048)
    assert site_key(volume.site) == "klix_30.34N_89.83W"
    assert not volume.partial
    assert volume.sweeps[0].fields["REF"].gates == Gates(0, 1000, 460)
    assert volume.sweeps[1].fields["VEL"].gates == Gates(-375, 250, 920)
    assert volume.sweeps[1].fields["VEL"].unscanned().any()  # range folding


@pytest.mark.parametrize("name", [NEXRAD[1], SIGMET, RAINBOW])
def test_what_is_whole_of_a_cut_file_is_read_and_marked(originals, name):
    data = (originals / name).read_bytes()
    whole, cut = formats.read(data), formats.read(data[: len(data) * 2 // 3])
    assert (whole.partial, cut.partial) == (False, True)
    assert 0 < len(cut.sweeps) < len(whole.sweeps)
    first = [volume.sweeps[0].field(Moment.REFLECTIVITY).decode() for volume in (whole, cut)]
    np.testing.assert_array_equal(*first)


@pytest.mark.parametrize("name", ["cfradial_ppi.nc", "cfradial_rhi.nc", "sigmet_ppi.sigmet", "sigmet_rhi.sigmet"])
def test_pyarts_own_samples(name):
    path = str(files("pyart.testing") / "data" / f"example_{name}")
    with warnings.catch_warnings(action="ignore"):
        expected = radar.from_radar(pyart.io.read(path)).sweeps[0]
    sweep = formats.read_file(path).sweeps[0]
    assert sweep.mode is (Mode.RHI if "rhi" in name else Mode.PPI)
    assert_angles(sweep.elevation, expected.elevation)
    np.testing.assert_allclose(*(each.field(Moment.REFLECTIVITY).decode() for each in (sweep, expected)), atol=1e-4)


def test_libraries_load_only_when_needed_and_say_nothing(originals):
    script = f"""
import os, sys
os.environ.pop("PYART_QUIET", None)
from radar_qc import formats
from radar_qc.formats import assembly
assert "h5py" not in sys.modules
for name in {[ODIM[8], CFRADIAL[1], RAINBOW, NEXRAD[2]]}:
    formats.read_file(name)
assert not {{"pyart", "xradar", "xarray", "pandas"}} & set(sys.modules)
formats.read_file({SIGMET!r})
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=originals, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("is_in_line", [False, True])
def test_the_fields_of_xradars_sigmet_tree_are_on_the_same_rays(originals, is_in_line):
    tree, ours = xradar.io.open_iris_datatree(str(originals / SIGMET), sweep=[0]), formats.read_file(originals / SIGMET)
    if is_in_line:  # as later versions of xradar give it
        tree = datatree.to_datatree(ours)
        tree.attrs["source"] = "Sigmet"
    expected = ours.sweeps[0].field(Moment.FILTERED).decode()[order_of(ours.sweeps[0])]
    np.testing.assert_array_equal(datatree.from_datatree(tree).sweeps[0].field(Moment.FILTERED).decode(), expected)


def test_a_sigmet_bin_without_velocity_does_not_stand_still_in_xradars_tree(originals):
    theirs = datatree.from_datatree(xradar.io.open_iris_datatree(str(originals / SIGMET), sweep=[0]))
    volumes = (theirs, formats.read_file(originals / SIGMET))
    blank = [np.isnan(volume.sweeps[0].field(Moment.VELOCITY).decode()).mean() for volume in volumes]
    assert blank[0] == pytest.approx(blank[1], abs=0.005)
