import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from numpy.testing import assert_allclose

from radar_qc.geography.grids import LONLAT, MapGrid
from radar_qc.stations.grid_files import GridVariable, write_grid
from radar_qc.stations.units import split_heading

FEET = 0.3048
BASIC = "interpolate s.csv --value t --x lon --y lat"


def height(lon, lat):
    return 1500 + 1000 * np.sin(3 * lon) * np.cos(4 * lat)


@pytest.fixture
def stations(tmp_path):
    """Temperature falls by 6.5 K a kilometre; the terrain is in metres."""
    grid = MapGrid(8, 48, 0.02, 0.02, (100, 100), LONLAT)
    write_grid(tmp_path / "dem.tif", grid, [GridVariable("z", height(*grid.centres()).reshape(grid.shape), {})], "")
    random = np.random.default_rng(0)
    lon, lat = random.uniform([8, 46], [10, 48], (40, 2)).T
    t = 20 - 0.0065 * height(lon, lat) + random.normal(0, 0.05, 40)
    return pd.DataFrame({"lon": lon, "lat": lat, "elev": height(lon, lat), "t": t})


def in_feet(table, heading="elev (ft)"):
    return table.assign(elev=table.elev / FEET).rename(columns={"elev": heading})


@pytest.mark.parametrize(
    ("heading", "name", "unit"),
    [
        ("Rain (in)", "Rain", "in"),
        ("rain_mm", "rain", "mm"),
        ("mm", "mm", "mm"),
        ("RR [0.1 mm]", "RR", "0.1 mm"),
        ("Höhe (m a.s.l.)", "Höhe", "m"),
        ("平均気温(℃)", "平均気温", "degC"),
        ("Temp °F", "Temp", "degF"),
        ("dose (nSv/h)", "dose", "nSv/h"),
        ("rain mm/h", "rain", "mm/h"),
        ("tmax (1991-2020)", "tmax", None),
        ("t_ann", "t_ann", None),
        ("K", "K", None),
    ],
)
def test_headings(heading, name, unit):
    found = split_heading(heading)
    assert (found[0], found[1] and found[1].name) == (name, unit)


@pytest.mark.parametrize("heading", ["elev (ft)", "elev_ft"])
def test_feet_with_a_raster_in_metres(command, stations, heading):
    in_feet(stations, heading).to_csv("s.csv")
    command(BASIC, "--covariate elev=dem.tif --out g.nc")
    grid = xr.load_dataset("g.nc")
    assert abs(grid.estimate - 20 + 0.0065 * height(grid.x, grid.y)).max() < 0.2


def test_feet_that_no_heading_states_are_refused(command, stations):
    in_feet(stations, "elev").to_csv("s.csv")
    assert "'elev (ft)'" in command(BASIC, "--covariate elev=dem.tif --out g.nc", status=1).err


def test_the_two_tables_may_differ_in_unit(command, stations):
    in_feet(stations[:30]).to_csv("s.csv")
    stations[30:].rename(columns={"elev": "Elev [m]"}).to_csv("at.csv")
    command(BASIC, "--covariate elev --at at.csv --out o.csv")
    assert_allclose(pd.read_csv("o.csv").estimate, stations.t[30:], atol=0.2)
    stations[30:].to_csv("at.csv")
    assert "state it in both" in command(BASIC, "--covariate elev --at at.csv --out o.csv", status=1).err


def test_kilometres_and_metres_on_a_plane(command, stations):
    pd.DataFrame({"x (km)": stations.lon, "y (km)": stations.lat, "t": stations.t}).to_csv("s.csv")
    pd.DataFrame({"x (m)": 1000 * stations.lon, "y (m)": 1000 * stations.lat}).to_csv("at.csv")
    command("interpolate s.csv --value t --x x --y y --at at.csv --out o.csv --method idw")
    assert_allclose(pd.read_csv("o.csv").estimate, stations.t, atol=1e-6)


def test_the_unit_goes_into_every_output(command, stations):
    stations.rename(columns={"t": "t (°F)"}).to_csv("s.csv")
    for output in ("g.nc", "g.tif", "o.csv --at s.csv"):
        command(BASIC, "--method kriging --cell 0.2 --out", output)
    assert xr.load_dataset("g.nc").estimate_sd.units == "degF"
    assert set(pd.read_csv("o.csv").estimate_units) == {"degF"}
    with rasterio.open("g.tif") as file:
        assert file.units[0] == "degF"
