"""A radar that writes local time: its outputs have the right time when read with the same settings."""

from datetime import timedelta
from itertools import product

import pytest

from radar_qc import formats
from radar_qc.pipeline import pass_through
from radar_qc.settings import Settings
from radar_qc.simulate import START, SimulatedRadar
from radar_qc.state.site import SiteState

FORMATS = "uf", "odim", "cfradial"


def written(volume, **settings):
    return bytes(formats.write(pass_through(volume, SiteState(), "").cleaned, Settings(**settings)))


@pytest.mark.parametrize(("first", "second"), list(product(FORMATS, FORMATS)))
def test_the_offset_is_taken_off_once_through_any_formats(first, second):
    data = written(SimulatedRadar(rays=90, gates=20, elevations=(0.5, 1.5)).volume(), format=first)
    for format in second, second, first:
        data = written(formats.read(data, Settings(utc_offset=7)), format=format, utc_offset=7)
        volume = formats.read(data, Settings(utc_offset=7))
        assert volume.time == volume.start == START - timedelta(hours=7)


def test_joined_scans_keep_one_clock(command, data, tmp_path):
    scans = sorted((data / "radar/originals/scans-avesnes").glob("*_20230420065[0-4]*"))
    (tmp_path / "qc.toml").write_text("utc_offset = 2\n")
    command("clean --out utc", *scans)
    command("clean --out local --config qc.toml", *scans)
    (utc,), (local,) = (list((tmp_path / name).iterdir()) for name in ("utc", "local"))
    assert formats.read_file(local).time == formats.read_file(utc).time
