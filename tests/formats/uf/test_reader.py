from datetime import UTC, datetime

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from radar_qc import formats
from radar_qc.errors import InputError
from radar_qc.geometry import Gates
from radar_qc.settings import Config, Settings
from radar_qc.volume import Mode, Moment
from support.uf_builder import Block, Ray, block, build, expected, rays
from support.uf_variants import VARIANTS


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_gives_the_values_that_were_stored(variant):
    source, data = VARIANTS[variant]
    volume = formats.read(data)
    assert (volume.site.name, volume.partial) == ("Testsite", False)
    assert (volume.site.latitude, volume.site.longitude) == pytest.approx((36.490833, -97.594167))
    for sweep, own in zip(volume.sweeps, (source[:4], source[4:]), strict=True):
        assert sweep.azimuth.tolist() == [0, 90, 180, 270]
        assert sweep.fields.keys() == {each.name for ray in own for each in ray.blocks if each.values}
        assert sweep.nyquist == (16.5 if "VR" in sweep.fields else None)
        for name, field in sweep.fields.items():
            assert_array_equal(field.decode(), expected(own, name))
            assert field.gates == Gates(2125, 250, expected(own, name).shape[1])


@pytest.mark.parametrize(
    ("words", "time"),
    [
        ((95, 3, 1, 4, 5, 6), "1995-03-01 04:05:06"),
        ((112, 2, 29, 4, 5, 6), "2012-02-29 04:05:06"),
        ((2023, 3, 1, 4, 5, 6), "2023-03-01 04:05:06"),
        ((-5, 3, 1, 4, 5, 6), "1995-03-01 04:05:06"),
        ((0, 3, 1, 4, 5, 6), "2000-03-01 04:05:06"),
        ((11, 12, 31, 24, 0, 0), "2012-01-01 00:00:00"),
    ],
)
def test_year_forms_and_hour_24(words, time):
    assert formats.read(build(rays(time=words))).time == datetime.fromisoformat(time).replace(tzinfo=UTC)


def test_the_volume_is_known_by_its_earliest_ray_and_the_radars_own_clock():
    source = rays()
    source[2].time = (23, 9, 16, 17, 5, 50)
    radar = "testsite_36.49N_97.59W"
    found, volume, _ = formats.load(build(source), Config({"radar": {radar: {"utc_offset": 9}}}))
    assert (found, volume.time) == (radar, datetime(2023, 9, 16, 8, 5, 50, tzinfo=UTC))


@pytest.mark.parametrize(
    ("names", "unfiltered", "filtered"),
    [
        (("CZ", "DZ"), "DZ", "CZ"),
        (("DZ", "CZ", "ZT"), "ZT", "DZ"),
        (("CZ", "UZ"), "UZ", "CZ"),
        (("DB", "ZE", "QP", "QR"), "DB", None),
        (("CZ", "VR"), "CZ", None),
        (("VR",), None, None),
    ],
)
def test_the_least_filtered_reflectivity_is_picked(names, unfiltered, filtered):
    moments = formats.read(build(rays(names=names))).sweeps[0].moments
    assert (moments.get(Moment.REFLECTIVITY), moments.get(Moment.FILTERED)) == (unfiltered, filtered)


def test_the_reflectivity_can_be_overridden():
    moments = formats.read(build(rays()), Settings(reflectivity="cz")).sweeps[0].moments
    assert moments == {Moment.REFLECTIVITY: "CZ", Moment.VELOCITY: "VR"}
    with pytest.raises(InputError, match="no field ZT to clean; the fields are DZ, CZ, VR"):
        formats.read(build(rays()), Settings(reflectivity="ZT"))


@pytest.mark.parametrize(
    ("word", "elevation", "mode"),
    [(1, 1, Mode.PPI), (3, 1, Mode.RHI), (4, 90, Mode.VERTICAL), (1, 90, Mode.VERTICAL), (5, 1, Mode.OTHER)],
)
def test_modes(word, elevation, mode):
    assert formats.read(build(rays(mode=word, elevation=elevation))).sweeps[0].mode is mode


def test_negative_angles():
    sweep = formats.read(build(rays(azimuth=-10, elevation=359.5))).sweeps[0]
    assert (sweep.azimuth[0], sweep.elevation[0], sweep.fixed_angle) == (350, -0.5, -0.5)


def test_gates_past_a_short_ray_are_unscanned():
    field = formats.read(VARIANTS["later ray longer"][1]).sweeps[1].fields["DZ"]
    assert field.unscanned().sum(axis=1).tolist() == [2, 2, 0, 2]


def test_fields_of_one_ray_keep_their_own_geometry():
    fields = formats.read(build([Ray([block("DZ", spacing=1000), block("VR", first=(0, -375))])])).sweeps[0].fields
    assert [field.gates for field in fields.values()] == [Gates(2125, 1000, 6), Gates(-375, 250, 6)]


def test_a_ray_of_another_geometry_is_put_at_its_true_ranges():
    usual = Ray([Block("DZ", [1, 2, 3, 4], first=(0, 100), spacing=200)])
    odd = Ray([Block("DZ", [7, 8], first=(0, 400), spacing=400)])
    field = formats.read(build([usual, odd, usual])).sweeps[0].fields["DZ"]
    assert_array_equal(field.decode(), [[1, 2, 3, 4], [np.nan, 7, 7, 8], [1, 2, 3, 4]])
    assert field.unscanned()[1].tolist() == [True, False, False, False]


@pytest.mark.parametrize("order", "<>")
def test_velocity_flagged_bad_has_no_value(order):
    data = build([Ray([Block("VR", [1.01, 1.02, -0.03], extra=(1650, "FL"))])], order=order)
    assert_array_equal(formats.read(data).sweeps[0].fields["VR"].decode(), np.float32([[1.01, np.nan, -0.03]]))


@pytest.mark.parametrize("marker", [0, 2, 4])
@pytest.mark.parametrize("words", [0x5546, 0x5546 // 2])
def test_a_length_that_spells_uf_is_not_taken_for_the_start(marker, words):
    gates = words - 83 - 21 - 3000
    data = build([Ray([Block("DZ", [1] * gates), Block("CZ", [2] * 3000)])], marker=marker)
    assert len(data) == 2 * (words + marker)
    assert formats.read(data).sweeps[0].fields["DZ"].gates.count == gates


def test_data_at_an_odd_address_read_the_same():
    volume = formats.read(memoryview(b"x" + build(rays()))[1:])
    assert_array_equal(volume.sweeps[0].fields["DZ"].decode(), expected(rays()[:4], "DZ"))


@pytest.mark.parametrize(
    ("name", "reflectivity", "mode", "sweeps", "rays"),
    [
        ("20230916170602.uf.gz", "DZ", Mode.PPI, 14, 4746),
        ("MC3E_NPOL_2011_0524_2356_hid.uf.gz", "ZT", Mode.RHI, 3, 585),
        ("PHS240@201807201000.uf.bz2", "DZ", Mode.PPI, 4, 1924),  # gzip, despite its name
        ("example_uf_ppi.uf", "ZT", Mode.PPI, 1, 1),
    ],
)
def test_real_files_open(data, name, reflectivity, mode, sweeps, rays):
    volume = formats.read_file(data / "radar/originals/uf" / name)
    assert (len(volume.sweeps), sum(len(sweep.azimuth) for sweep in volume.sweeps)) == (sweeps, rays)
    assert {(sweep.moments[Moment.REFLECTIVITY], sweep.mode) for sweep in volume.sweeps} == {(reflectivity, mode)}


@pytest.mark.parametrize(
    ("zone", "offset", "warns"), [("UT", 0, False), ("  ", 0, False), ("CS", 0, True), ("CS", -6, False)]
)
def test_local_time_gets_a_warning_until_its_offset_is_set(zone, offset, warns):
    volume = formats.read(build(rays(zone=zone)), Settings(utc_offset=offset))
    assert (any("utc_offset" in note for note in volume.notes), volume.partial) == (warns, False)
