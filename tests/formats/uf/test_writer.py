from dataclasses import replace
from datetime import datetime

import numpy as np
import pyart
import pytest
import xradar
from numpy.testing import assert_allclose, assert_array_equal

from radar_qc import formats
from radar_qc.cleaned import Reason
from radar_qc.errors import InputError
from radar_qc.formats import uf
from radar_qc.settings import Settings
from radar_qc.simulate import SimulatedRadar
from radar_qc.volume import Field, Moment, Site
from support.uf_builder import Block, Ray, block, blocks_of, build, cut_below, expected, rays, records
from support.uf_variants import VARIANTS


def rewrite(data, **settings):
    return bytes(formats.write(cut_below(formats.read(data)), Settings(**settings)))


def saved(folder, data):
    (folder / "out.uf").write_bytes(data)
    return str(folder / "out.uf")


def kept(values):
    return np.where(values >= 5, values, np.nan)


@pytest.mark.parametrize("variant", VARIANTS)
def test_pyart_and_xradar_read_every_variant_rightly_once_cleaned(variant, tmp_path):
    source, data = VARIANTS[variant]
    path = saved(tmp_path, rewrite(data))
    radar, tree = pyart.io.read_uf(path), xradar.io.open_uf_datatree(path)
    wanted = {name: expected(source, name, radar.ngates) for name in ("DZ", "CZ", "VR")}
    assert_allclose(radar.fields["reflectivity"]["data"].filled(np.nan), wanted["DZ"])
    assert_allclose(radar.fields["velocity"]["data"].filled(np.nan), wanted["VR"])
    assert_allclose(radar.fields["corrected_reflectivity"]["data"].filled(np.nan), kept(wanted["DZ"]))
    assert radar.get_nyquist_vel(0) == 16.5
    for number, own in enumerate((slice(0, 4), slice(4, 8))):
        sweep = tree[f"sweep_{number}"]
        assert_allclose(sweep["OC"], wanted["CZ"][own, : sweep.sizes["range"]])
        assert_allclose(sweep["DBZH"], sweep["ZE"])
        assert_allclose(sweep["ZE"], kept(wanted["DZ"][own, : sweep.sizes["range"]]))


@pytest.mark.parametrize("variant", VARIANTS)
def test_cleaning_again_replaces_the_results_and_changes_nothing(variant):
    once = rewrite(VARIANTS[variant][1])
    assert rewrite(once) == once
    assert {tuple(blocks_of(record))[-3:] for record in records(once)} == {("QP", "QR", "ZE")}


@pytest.mark.parametrize("variant", VARIANTS)
def test_our_reader_sees_through_the_padding(variant):
    before, after = (formats.read(data).sweeps for data in (VARIANTS[variant][1], rewrite(VARIANTS[variant][1])))
    for old, new in zip(before, after, strict=True):
        assert new.fields.keys() - old.fields.keys() == {"QP", "QR", "ZE"}
        for name, field in old.fields.items():
            assert_array_equal(new.fields[name].decode(), field.decode())


def test_padding_leaves_a_producers_threshold_alone():
    (record,) = records(rewrite(build([Ray([block("DZ"), block("VR", gates=3, threshold=("SQ", 30))])])))
    header, gates = blocks_of(record)["VR"]
    assert (header[13:14].tobytes(), header[14], len(gates)) == (b"SQ", 30, 6)


@pytest.mark.parametrize("variant", ["bare", "2-byte markers", "little-endian", "split rays", "one optional header"])
def test_framing_and_byte_order_leave_no_trace(variant):
    assert rewrite(VARIANTS[variant][1]) == rewrite(build(rays()))


def assert_nothing_lost(before, after):
    for old, new in zip(records(before), records(after), strict=True):
        assert_array_equal(new[5:45], old[5:45])
        assert_array_equal(new[new[3] - 1 : new[4] - 1], old[old[3] - 1 : old[4] - 1])
        assert_array_equal(new[45 : old[3] - 1], old[45 : old[3] - 1])
        written = blocks_of(new)
        for name, (header, gates) in blocks_of(old).items():
            kept_header, kept_gates = written["OC" if name == "CZ" else name]
            assert kept_header[1:].tobytes() + kept_gates.tobytes() == header[1:].tobytes() + gates.tobytes()


@pytest.mark.parametrize(
    "variant", ["plain", "local-use header", "long optional header", "power field", "thresholds", "full-circle mode"]
)
def test_every_header_value_is_kept(variant):
    assert_nothing_lost(VARIANTS[variant][1], rewrite(VARIANTS[variant][1]))


@pytest.mark.parametrize("name", ["MC3E_NPOL_2011_0524_2356_hid.uf.gz", "PHS240@201807201000.uf.bz2"])
def test_real_files_lose_nothing_and_agree_with_pyart(data, name, tmp_path):
    original = bytes(formats.unpack((data / "radar/originals/uf" / name).read_bytes())[0])
    output = rewrite(original)
    assert_nothing_lost(original, output)
    radar = pyart.io.read_uf(saved(tmp_path, output), file_field_names=True)
    for span, sweep in zip(radar.iter_slice(), formats.read(output).sweeps, strict=True):
        for field, ours in sweep.fields.items():
            theirs = radar.fields["OC" if field == "CZ" else field]["data"][span]
            assert_array_equal(ours.decode(), theirs.filled(np.nan).astype(np.float32))


@pytest.mark.parametrize("words", [(95, 3, 1, 4, 5, 6), (112, 3, 1, 4, 5, 6), (0, 3, 1, 4, 5, 6), (11, 3, 1, 24, 0, 0)])
def test_other_readers_get_the_time_right(words, tmp_path):
    data = build(rays(time=words))
    time, path = formats.read(data).time.replace(tzinfo=None), saved(tmp_path, rewrite(data))
    assert pyart.io.read_uf(path).time["units"] == f"seconds since {time.isoformat()}Z"
    assert xradar.io.open_uf_datatree(path)["sweep_0"]["time"].min() == np.datetime64(time)


def test_results_read_back_and_a_sweep_without_reflectivity_has_none():
    source = rays()
    for ray in source[4:]:
        del ray.blocks[:2]
    cleaned = cut_below(formats.read(build(source)))
    first, second = formats.read_cleaned(formats.write(cleaned)).sweeps
    assert second is None
    for name in ("reflectivity", "probability", "reason"):
        assert_array_equal(getattr(first, name), getattr(cleaned.sweeps[0], name))
    with pytest.raises(InputError, match="not a cleaned volume"):
        formats.read_cleaned(build(source))


def test_a_partial_volume_stays_marked():
    assert formats.read(rewrite(build(rays())[:-50])).partial
    assert not formats.read(rewrite(build(rays()))).partial


@pytest.mark.parametrize(("field", "written"), [("CZ", "CZ"), ("dz", "DZ"), ("DB", "DB")])
def test_replace_puts_the_cleaned_values_in_that_field(field, written):
    output = rewrite(build(rays()), replace=field)
    for blocks in map(blocks_of, records(output)):
        assert_array_equal(blocks[written][1], blocks["ZE"][1])
        assert_array_equal(blocks["CZ"][1], blocks["ZE"][1])
        assert list(blocks)[-1] == "ZE"
    assert rewrite(output) == rewrite(build(rays()))  # a second cleaning starts from the originals


def test_replace_refuses_a_name_that_uf_cannot_hold():
    with pytest.raises(InputError, match="two characters"):
        rewrite(build(rays()), replace="DBZH")


def test_rescaling_does_not_overflow():
    source = [Ray([block("DZ"), Block("PH", [12.3], 100)]), Ray([block("DZ"), Block("PH", [359.9], 10)])]
    phase = formats.read(rewrite(build(source))).sweeps[0].fields["PH"].decode()
    assert_array_equal(phase[:, 0], np.float32([12.3, 359.9]))


def test_a_ray_too_long_for_one_record_is_split():
    source = [Ray([Block(name, [value] * 7000) for value, name in enumerate(("VR", "SW", "DZ"), 7)])] * 2
    output = rewrite(build(source))
    assert [list(blocks_of(record)) for record in records(output)] == [["VR", "SW", "DZ", "CZ"], ["QP", "QR", "ZE"]] * 2
    assert_array_equal(formats.read(output).sweeps[0].fields["ZE"].decode(), np.full((2, 7000), 9))


def test_results_lie_on_the_sweeps_gates_where_rays_differ():
    source = [Ray([block("DZ", 10)]), Ray([block("DZ", 10, spacing=500)]), Ray([block("DZ", 10)])]
    cleaned = cut_below(formats.read(build(source)))
    back = formats.read_cleaned(formats.write(cleaned)).sweeps[0]
    assert_array_equal(back.reflectivity, cleaned.sweeps[0].reflectivity)


def test_a_volume_from_elsewhere_is_encoded(tmp_path):
    site = Site("Røst Éire", -27.7178, -153.24, 175)
    radar = SimulatedRadar(site=site, elevations=(0.5, 90), rays=36, gates=50, doppler=True, dual_pol=True, labels=True)
    volume = radar.volume(datetime(2069, 12, 31, 23, 59, 55))
    back = formats.read(uf.encode(volume))
    assert back.site == Site("Rst Eire", pytest.approx(-27.7178, abs=1e-5), pytest.approx(-153.24, abs=1e-5), 175)
    for before, after in zip(volume.sweeps, back.sweeps, strict=True):
        assert (after.moments, after.nyquist, after.fixed_angle) == (before.moments, 27, before.fixed_angle)
        assert_allclose([after.time, after.azimuth], [before.time, before.azimuth], rtol=0, atol=1e-6)
        for name, field in before.fields.items():
            assert after.fields[name].gates == field.gates
            assert_allclose(after.fields[name].decode(), field.decode(), atol=0.0101)
    path = saved(tmp_path, formats.write(cut_below(volume)))
    assert pyart.io.read_uf(path).nsweeps == 2
    assert xradar.io.open_uf_datatree(path)["sweep_1"]["ZE"].shape == (36, 50)


def test_foreign_fields_get_short_names_and_room_for_their_values():
    volume = SimulatedRadar(elevations=(0.5,), rays=2, gates=1).volume()
    values = {"TH": 30, "DBZH": 20, "KDP": 1.5, "noise": -3000}
    fields = {name: Field.of(np.full((2, 1), value), 40_000, 250) for name, value in values.items()}
    sweep = replace(volume.sweeps[0], fields=fields, moments={Moment.REFLECTIVITY: "TH", Moment.FILTERED: "DBZH"})
    cleaned = cut_below(replace(volume, sweeps=[sweep], format="odim"))
    back = formats.read(formats.write(cleaned, Settings(format="uf", replace="DBZH"))).sweeps[0].fields
    found = {name: field.decode()[0, 0] for name, field in back.items()}
    assert found == pytest.approx({"DZ": 30, "CZ": 20, "KD": 1.5, "X0": -3000, "QP": 0.93, "QR": 1, "ZE": 30})
    assert back["ZE"].gates.first_m == 40_000


def test_an_unclassified_sweep_keeps_the_producers_checked_field():
    cleaned = cut_below(formats.read(build(rays())))
    cleaned.sweeps[1].reason[:, 1:] = Reason.UNJUDGED
    output = bytes(formats.write(cleaned))
    first, *_, last = map(blocks_of, records(output))
    assert_array_equal(first["CZ"][1], first["ZE"][1])
    assert_array_equal(last["CZ"][1], last["OC"][1])
    assert rewrite(output) == rewrite(build(rays()))
