from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support.fields import hills

BASIC = "interpolate s.csv --value t --x lon --y lat --suspects q.csv"


@pytest.fixture
def stations():
    random = np.random.default_rng(0)
    x, y = random.uniform(0, 100, (2, 80))
    t = 15 + 2 * hills(x, y) + random.normal(0, 0.3, 80)
    return pd.DataFrame({"id": np.arange(100, 180), "lon": x / 20 - 108, "lat": y / 20 + 36, "t": t.round(1)})


def left_out():
    found = pd.read_csv("q.csv").query("action == 'left out'")
    return dict(zip(found.id, found.reason, strict=True))


@pytest.mark.parametrize(
    ("column", "corrupt", "reason"),
    [
        ("t", lambda row: 10 * row.t, "10 times too large"),
        ("t", lambda row: -row.t, "wrong sign"),
        ("t", lambda row: 1.8 * row.t + 32, "degrees F"),
        ("t", lambda row: 0, "0 for a missing value"),
        ("t", lambda row: 888, "a code"),
        ("t", lambda row: row.t + 9, "far from its neighbours"),
        ("lon", lambda row: -row.lon, "x has the wrong sign"),
        (["lon", "lat"], lambda row: (0, 0), "at 0, 0"),
        (["lon", "lat"], lambda row: (row.lat, row.lon), "swapped"),
    ],
)
def test_a_false_station_changes_nothing(command, stations, column, corrupt, reason):
    stations.drop(7).to_csv("s.csv")
    command(BASIC, "--method idw --cell 0.5 --out clean.tif")
    assert not left_out()
    stations.loc[7, column] = corrupt(stations.loc[7])
    stations.to_csv("s.csv")
    assert "line 9: station 107" in command(BASIC, "--method idw --cell 0.5 --out g.tif").err
    assert list(left_out()) == [107]
    assert reason in left_out()[107]
    assert Path("g.tif").read_bytes() == Path("clean.tif").read_bytes()


@pytest.mark.parametrize("flag", ["--keep 107", "--keep-all"])
def test_the_user_has_the_last_word(command, stations, flag):
    stations.loc[7, "t"] = 150
    stations.to_csv("s.csv")
    assert "suspect, but kept" in command(BASIC, "--at s.csv --out o.csv", flag).err
    assert pd.read_csv("o.csv").estimate[7] == pytest.approx(150)
    assert "no station '7'" in command(BASIC, "--keep 7", status=1).err


def test_an_island_stays(command, stations):
    stations.loc[7, ["lon", "lat"]] = -155, 20
    stations.to_csv("s.csv")
    command(BASIC)
    assert not left_out()


def test_a_station_that_is_mostly_false_is_left_out_at_all_times(command, stations):
    series = stations.merge(pd.DataFrame({"month": range(1, 9)}), how="cross")
    series["t"] += series.month + 12 * ((series.id == 107) & (series.month > 2))
    series.to_csv("s.csv")
    command(BASIC)
    assert list(pd.read_csv("q.csv").query("action == 'left out'").id) == [107] * 8


@pytest.mark.parametrize("value", ["t01", "t08"])
def test_the_summit_of_fuji_stays(command, data, value):
    said = command("interpolate", data / "stations/amedas/japan.csv", "--x lon --y lat --suspects q.csv --value", value)
    assert "50066 at 138.727, 35.36 suspect, but kept" in said.err
    assert not left_out()


@pytest.mark.parametrize("part", ["train", "test"])
def test_the_plume_in_sic2004_stays(command, data, part):
    command("interpolate", data / f"stations/sic2004/{part}.csv", "--value joker --x x --y y --suspects q.csv")
    assert pd.read_csv("q.csv").value.max() > 1400
    assert not left_out()
