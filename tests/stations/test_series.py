import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

from radar_qc.stations import fields, observations
from support.fields import hills
from support.terrain import write_tile

BASIC = "interpolate long.csv --value z --x x --y y"


def truth(x, y, day):
    return 10 * day + hills(x + 5 * day, y)


@pytest.fixture
def long(tmp_path):
    """Twelve days at 50 stations, with a tenth of the rows lost."""
    random = np.random.default_rng(0)
    x, y = random.uniform(0, 100, (2, 50)).round(2)
    sites = pd.DataFrame({"id": [f"{i:05}" for i in range(50)], "x": x, "y": y})
    table = sites.merge(pd.DataFrame({"date": pd.date_range("2024-05-01", periods=12)}), how="cross")
    table = table.assign(z=truth(table.x, table.y, table.date.dt.day)).sample(frac=0.9, random_state=0)
    table.to_csv(tmp_path / "long.csv", index=False)
    (tmp_path / "at.csv").write_text("name,x,y\nA,40,50\nB,60,45\n")
    return table


@pytest.mark.parametrize("method", ["auto", "idw"])
def test_a_grid_for_each_time(command, long, method):
    assert "12 times" in command(BASIC, "--out g.nc --bounds 20 20 80 80 --cell 5 --method", method).out
    grid = xr.load_dataset("g.nc")
    assert grid.estimate.dims == ("time", "y", "x")
    assert list(grid.time.dt.day) == list(range(1, 13))
    assert abs(grid.estimate - truth(grid.x, grid.y, grid.time.dt.day)).mean(["x", "y"]).max() < 0.25


def test_a_long_series_is_done_in_parts(command, long, monkeypatch):
    monkeypatch.setattr(observations, "BLOCK_TIMES", 5)
    monkeypatch.setattr(fields, "_MOST_AT_ONCE", 300)
    long[long.date.dt.day != 7].to_csv("long.csv")
    command(BASIC, "--out g.nc --bounds 20 20 80 80 --cell 5 --method idw --map g.png")
    grid = xr.load_dataset("g.nc")
    assert_allclose(grid.estimate.mean(["x", "y"]), 10 * np.delete(np.arange(1, 13), 6), atol=2)


def test_a_large_grid_is_the_same_in_bands_even_with_a_day_of_few_reports(command, long, monkeypatch):
    long[(long.date.dt.day != 7) | (long.x < 30)].to_csv("long.csv")
    heights = np.where(np.arange(12)[:, None] < 4, np.nan, np.add.outer(np.arange(12), np.arange(12) ** 2))
    write_tile("dem.tif", heights, -10, 150, 13, crs=None)  # its first rows are sea
    flags = "--dem dem.tif --terrain elevation --map g.png --out"
    command(BASIC, flags, "whole.nc")
    monkeypatch.setattr(fields, "_MOST_AT_ONCE", 300)
    command(BASIC, flags, "bands.nc")
    xr.testing.assert_allclose(xr.load_dataset("bands.nc"), xr.load_dataset("whole.nc"))
    assert np.isfinite(xr.load_dataset("bands.nc").estimate[:, 4:]).all()


def test_rows_for_every_time_or_for_their_own(command, long):
    command(BASIC, "--at at.csv --out all.csv")
    every = pd.read_csv("all.csv", parse_dates=["time"])
    assert len(every) == 24
    assert_allclose(every.estimate, truth(every.x, every.y, every.time.dt.day), atol=0.15)
    own = pd.DataFrame({"x": [60, 40, 40], "y": [45, 50, 50], "Date": ["3.5.2024", "1.5.2024", "1.6.2024"]})
    own.to_csv("own.csv")
    assert "1 rows are of times without stations" in command(BASIC, "--at own.csv --out o.csv").err
    assert_allclose(pd.read_csv("o.csv").estimate, [every.estimate[5], every.estimate[0], np.nan])


def test_a_station_list_is_joined_by_id(command, long):
    command(BASIC, "--at at.csv --out whole.csv")
    sites = long[["id", "x", "y"]].drop_duplicates().rename(columns={"id": "Nr"})
    sites.to_csv("list.csv", sep=";", decimal=",", index=False)
    bare = long.drop(columns=["x", "y"]).astype({"id": int})
    pd.concat([bare, bare[:1].assign(id=777)]).to_csv("long.csv")
    joined = "--at at.csv --out joined.csv --stations list.csv --id id=Nr"
    assert "1 stations are not in list.csv (first: '777')" in command(BASIC, joined).err
    assert pd.read_csv("joined.csv").equals(pd.read_csv("whole.csv"))
    pd.concat([sites, sites[:1].assign(x=1)]).to_csv("list.csv")
    assert "listed again" in command(BASIC, joined, status=1).err


def test_times_are_never_averaged_silently(command, long):
    long.assign(step=long.date.dt.day).drop(columns="date").to_csv("long.csv", index=False)
    assert "--time" in command(BASIC, "--at at.csv --out o.csv", status=1).err
    command(BASIC, "--at at.csv --out o.csv --time step --method idw")
    assert list(pd.read_csv("o.csv").time[::2]) == list(range(1, 13))
    assert "averaged" in command(BASIC, "--at at.csv --out o.csv --time none").err


def test_a_survey_is_one_field(command, long):
    long.drop_duplicates("id").to_csv("long.csv")
    assert "one to a station, make one field" in command(BASIC, "--at at.csv --out o.csv").err
    assert len(pd.read_csv("o.csv")) == 2


def test_a_time_with_too_few_stations_has_no_field(command, long):
    pd.concat([long, long[:1].assign(date=pd.Timestamp("2024-06-01"))]).to_csv("long.csv")
    assert "1 times have no field (first: 2024-06-01" in command(BASIC, "--at at.csv --out o.csv").err
    assert list(pd.read_csv("o.csv").estimate.isna()) == [False] * 24 + [True] * 2


def test_a_covariate_may_change_with_time(command, long):
    long["model"] = np.random.default_rng(1).normal(0, 5, len(long))
    long.assign(z=long.z + long.model).query("date < '2024-05-04'").to_csv("long.csv")
    pd.DataFrame({"x": 40, "y": 50, "date": ["2024-05-01", "2024-05-03"], "model": [8, -8]}).to_csv("at.csv")
    command(BASIC, "--at at.csv --out o.csv --covariate model")
    assert_allclose(pd.read_csv("o.csv").estimate, [truth(40, 50, 1) + 8, truth(40, 50, 3) - 8], atol=0.3)


@pytest.mark.parametrize(("arguments", "cause"), [("--out g.tif", ".nc"), ("--compare", "one field")])
def test_what_a_series_cannot_do(command, long, arguments, cause):
    assert cause in command(BASIC, arguments, status=2).err
