from dataclasses import replace

import numpy as np
import pytest

import radar_qc
from radar_qc import formats
from radar_qc.formats import datatree, radar, uf
from radar_qc.settings import Config, Settings
from radar_qc.volume import Site
from support.interchange import CFRADIAL, NEXRAD, ODIM, RAINBOW, SIGMET, striped, written

pytestmark = pytest.mark.filterwarnings("ignore")
GIVEN = {
    "latitude": 47.25,
    "longitude": -8.5,
    "altitude_m": 938,
    "wavelength_cm": 3.2,
    "beam_width": 1.25,
    "prt_s": 0.0005,
    "pulse_width_us": 0.7,
}


def hardware(volume):
    sweep = min(volume.sweeps, key=lambda sweep: sweep.time.min())
    return volume.instrument.wavelength_cm, volume.instrument.beam_width, sweep.prt_s, sweep.pulse_width_us


def by_every_way(volume):
    files = [formats.read(written(volume, format)) for format in ("odim", "cfradial", "uf")]
    objects = [radar.from_radar(radar.to_radar(volume)), datatree.from_datatree(datatree.to_datatree(volume))]
    return [*files, *map(formats.accepted, objects)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (ODIM[8], (5.3, 1.1, 1 / 550, 2)),
        (ODIM[4], (None, None, None, None)),
        (CFRADIAL[0], (5.5, 1, None, 0.5)),
        (NEXRAD[1], (11.03, 0.95, 0.003115, 4.7)),
        (SIGMET, (5.33, 1.2, 1 / 1150, 5)),
        (RAINBOW, (5.3, 0.97, 0.002, 1.66)),
        ("uf/example_uf_ppi.uf", (3.094, 1, 0.00045, 0.447)),
    ],
)
def test_the_hardware_and_identifiers_reach_every_output(originals, name, expected):
    volume = formats.read_file(originals / name)
    volume = volume if volume.format == "odim" else replace(volume, sweeps=volume.sweeps[:1])
    for each in (volume, *by_every_way(volume)):
        np.testing.assert_allclose(np.array(hardware(each), float), np.array(expected, float), rtol=0.01)
        assert each.site.identifiers.items() >= volume.site.identifiers.items()


@pytest.mark.parametrize("kind", ["odim", "cfradial", "uf", "radar", "tree"])
def test_settings_override_what_a_file_or_object_says(small, saved, tmp_path, kind):
    path = saved(written(small, kind if kind in formats.WRITERS else "odim"))
    options = GIVEN | {"identifiers": "WMO:06661, NOD:chalb", "place": "Zürich"}
    if kind == "radar":
        volume = radar.from_radar(radar_qc.clean(radar_qc.read_radar(path), **options))
    elif kind == "tree":
        volume = datatree.from_datatree(radar_qc.clean(radar_qc.read_datatree(path), **options))
    else:
        volume = formats.read_file(radar_qc.clean(path, tmp_path / "out", **options))
    site = volume.site
    assert (site.latitude, site.longitude, site.altitude_m, *hardware(volume)) == pytest.approx([*GIVEN.values()], 0.01)
    assert site.identifiers == {"WMO": "06661", "NOD": "chalb", "PLC": "Zürich"}


def test_a_position_is_unknown_until_a_setting_gives_it(small):
    data = uf.encode(replace(small, site=Site("old", 0, 0, 0)))
    assert not formats.read(data).site.has_position and "position is unknown" in formats.read(data).notes[0]
    placed = formats.read(data, Settings(latitude=35.3, longitude=-97.3))
    assert (placed.site.has_position, placed.notes) == (True, ())


@pytest.mark.parametrize("wrong", [{"wavelength_cm": 0.053}, {"latitude": 97}, {"identifiers": "06661"}])
def test_an_impossible_setting_is_refused(wrong):
    with pytest.raises(radar_qc.UsageError, match=next(iter(wrong))):
        Config.load(**wrong)


@pytest.mark.parametrize("format", ["odim", "cfradial", "uf"])
@pytest.mark.parametrize("source", ["odim", "cfradial", "uf"])
def test_quality_reads_back(small, source, format):
    volume = formats.read(written(small, source))
    for actual, expected in zip(
        formats.read_cleaned(written(volume, format)).sweeps, striped(volume).sweeps, strict=True
    ):
        np.testing.assert_array_equal(actual.quality.index, expected.quality.index)
        np.testing.assert_array_equal(actual.quality.parts["blockage"], expected.quality.parts["blockage"])
        np.testing.assert_allclose(actual.quality.corrected, expected.quality.corrected, atol=0.006)
        assert set(actual.quality.parts) == ({"beam", "blockage"} if format == "odim" else {"blockage"})
