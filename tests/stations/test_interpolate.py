import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from pyproj import Transformer

from support.fields import hills

BASIC = "interpolate s.csv --value z --x x --y y"


@pytest.fixture
def stations(tmp_path):
    x, y = np.random.default_rng(0).uniform(0, 100, (2, 70)).round(2)
    table = pd.DataFrame({"x": x, "y": y, "z": hills(x, y).round(4)})
    table[:60].to_csv(tmp_path / "s.csv", index=False)
    table[60:].to_csv(tmp_path / "at.csv", index=False)
    return table[:60]


def test_rows_come_back_with_estimates(command, stations):
    assert "a blend of kriging" in command(BASIC, "--at at.csv --out out.csv").out
    result = pd.read_csv("out.csv")
    assert result.iloc[:, :3].equals(pd.read_csv("at.csv"))
    assert_allclose(result.estimate, result.z, atol=0.15)
    assert (result.estimate_lower < result.estimate).all()


def test_an_untidy_table_gives_the_same_result_and_says_what_was_done(command, stations, tmp_path):
    command(BASIC, "--at at.csv --out tidy.csv")
    untidy = pd.concat([stations, stations[:2], pd.DataFrame({"x": [1.0], "y": [2.0], "z": [-9999.0]})])
    (tmp_path / "s.csv").write_text("Our stations\n\n" + untidy.to_csv(sep=";", decimal=",", index=False))
    said = command(BASIC, "--at at.csv --out out.csv").err
    assert (tmp_path / "out.csv").read_text() == (tmp_path / "tidy.csv").read_text()
    assert "-9999 in column 'z' is taken as missing" in said
    assert "4 rows are repeats at 2 places" in said


@pytest.mark.parametrize("method", ["auto", "idw", "kriging", "trend", "spline", "regression", "bpn", "aasn", "sarnn"])
def test_a_constant_field(command, stations, method):
    stations.assign(z=0.1).to_csv("s.csv")
    assert "constant" in command(BASIC, "--at at.csv --out out.csv --method", method).err
    assert_allclose(pd.read_csv("out.csv").estimate, 0.1)


def test_a_row_without_a_position_keeps_its_place(command, stations, tmp_path):
    (tmp_path / "at.csv").write_text("id,x,y\na,,1\nb,5,5\n")
    assert "1 rows lack a position" in command(BASIC, "--at at.csv --out out.csv").err
    assert list(pd.read_csv("out.csv").estimate.isna()) == [True, False]


def test_a_grid_across_the_date_line(command, stations, tmp_path):
    stations.assign(lon=(stations.x / 10 + 355) % 360 - 180, lat=stations.y / 10).to_csv("s.csv")
    command("interpolate s.csv --value z --x lon --y lat --cell 0.25 --out g.nc --map g.png")
    with xr.open_dataset("g.nc") as grid:
        assert 174 < grid.x.min() < grid.x.max() < 186
        assert grid.x.units == "degrees_east"
        assert abs(grid.estimate - hills(10 * (grid.x - 175), 10 * grid.y)).mean() < 0.05
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")


def test_compare(command, stations):
    lines = command(BASIC, "--compare --method idw,kriging,trend --validation blocks --folds 4").out.splitlines()
    assert "Moran's I 0." in lines[1]
    errors = {line.split()[0]: float(line.split()[1]) for line in lines[3:]}
    assert list(errors) == ["idw", "kriging", "trend"]
    assert errors["kriging"] < errors["idw"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("--at at.csv", 2, "--out"),
        ("--at at.csv --out at.csv", 2, "overwritten"),
        ("--out g.csv", 2, ".nc"),
        ("--out g.nc --method magic", 2, "idw"),
        ("--out g.nc --neighbours 5", 2, "not a setting of --method auto"),
        ("--out g.nc --method kriging --variogram spherical,sil=1", 2, "sill=S"),
        ("--out g.nc --cell 0.00001", 2, "limit"),
        ("--out g.nc --covariate z", 2, "z=RASTER"),
        ("--out g.nc --covariate elev", 1, "s.csv: no column 'elev'"),
        ("--out g.nc --crs EPSG:4326", 1, "not a longitude and a latitude"),
        ("--out g.nc --x lat --y lon", 2, "swap"),
    ],
)
def test_mistakes(command, stations, tmp_path, arguments, status, cause):
    assert cause in command(BASIC, arguments, status=status).err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["at.csv", "s.csv"]


def test_swiss_rainfall_with_a_raster(command, data):
    table = pd.read_csv(data / "stations/sic97/stations.csv")
    table.query("train == 1").to_csv("s.csv")
    table.query("train == 0").to_csv("at.csv")
    dem = data / "stations/sic97/dem.asc"
    command("interpolate s.csv --value rainfall --x x --y y --at at.csv --out out.csv --covariate", dem)
    result = pd.read_csv("out.csv")
    assert np.sqrt(np.mean((result.estimate - result.rainfall) ** 2)) < 55.8
    assert 0.85 < result.rainfall.between(result.estimate_lower, result.estimate_upper).mean() < 0.95


def test_kanto_temperature_follows_the_terrain(command, data):
    folder = data / "stations/amedas"
    options = "--value t_ann --x lon --y lat --method regression --out g.nc --dem"
    command("interpolate", folder / "kanto.csv", options, folder / "kanto_dem.asc")
    with xr.open_dataset("g.nc") as grid:
        places = [(139.75, 35.69), (138.73, 35.36), (141.5, 34)]
        tokyo, fuji, sea = (float(grid.estimate.sel(x=x, y=y, method="nearest")) for x, y in places)
    assert 14.5 < tokyo < 17
    assert fuji < -3
    assert np.isnan(sea)


def test_one_column_is_not_both_coordinates(command):
    assert "both 'lon'" in command("interpolate s.csv --value v --x lon --y lon --out g.nc", status=2).err


def test_longitude_and_latitude_are_projected_to_a_stated_system(command, stations):
    stations.assign(lon=stations.x / 50 - 106, lat=stations.y / 50 + 38).to_csv("s.csv")
    command("interpolate s.csv --value z --x lon --y lat --crs EPSG:32613 --cell 10000 --out g.nc")
    grid = xr.load_dataset("g.nc")
    lon, lat = Transformer.from_crs(32613, 4326, always_xy=True).transform(*np.meshgrid(grid.x, grid.y))
    assert 400_000 < grid.x.min() < grid.x.max() < 600_000
    assert abs(grid.estimate - hills(50 * (lon + 106), 50 * (lat - 38))).mean() < 0.1


def test_degrees_are_not_taken_for_metres(command, stations):
    stations.assign(y=stations.y / 2).to_csv("s.csv")
    assert "look like degrees" in command(BASIC, "--crs EPSG:32613 --out g.nc", status=1).err


def test_targets_may_name_and_spell_their_position_differently(command, stations, tmp_path):
    stations.assign(lon=-stations.x / 10, lat=stations.y / 10).to_csv("s.csv")
    (tmp_path / "at.csv").write_text("Longitude,Latitude\n5°30'W,4°15'N\n-5.5,4.25\n")
    command("interpolate s.csv --value z --x lon --y lat --at at.csv --out o.csv")
    assert_allclose(pd.read_csv("o.csv").estimate, hills(55, 42.5), atol=0.05)


def test_blanks_among_rain_are_not_dropped_unasked(command, stations):
    rain = (10 * (stations.z - 0.5)).round(1)
    stations.assign(rain=rain.where(rain > 0)).to_csv("s.csv")
    arguments = "interpolate s.csv --value rain --x x --y y --cell 5 --out g.nc"
    assert "--zero blank" in command(arguments, status=1).err
    command(arguments, "--zero blank")
    assert (xr.load_dataset("g.nc").estimate == 0).mean() > 0.4
    assert "rows with no value" in command(arguments, "--missing blank").err


def test_temperatures_are_not_clipped_at_0(command, data):
    folder = data / "faults/stations"
    options = "--value t12 --x lon --y lat --covariate elev --out o.csv --at"
    command("interpolate", folder / "zero_floor.csv", options, folder / "zero_floor_at.csv")
    assert pd.read_csv("o.csv").estimate.iloc[-1] == pytest.approx(-16, abs=0.5)


def test_terrain_from_srtm_tiles(command, data, stations):
    stations.assign(lon=8 + stations.x / 50, lat=45 + stations.y / 101).to_csv("s.csv")
    options = "--value z --x lon --y lat --terrain elevation --method regression --at s.csv --out o.csv --dem"
    assert "60 stations" in command("interpolate s.csv", options, data / "radar/terrain/N45*.hgt.zip").out
