import numpy as np
import pytest
from numpy.testing import assert_allclose
from pyproj import CRS

from radar_qc.errors import InputError
from radar_qc.geography.grids import LONLAT, MapGrid, Raster
from radar_qc.geography.rasters import read_raster
from radar_qc.stations.grid_files import GridVariable, write_grid
from radar_qc.stations.terrain import terrain_factors

GRID = MapGrid(0, 41_000, 1000, 1000, (41, 41))


def factors(heights, grid=GRID):
    return {name: raster.values for name, raster in terrain_factors(Raster(grid, heights.reshape(41, 41))).items()}


def test_a_ramp_from_the_sea():
    x = GRID.centres()[0]
    found = {name: cells[20, 20] for name, cells in factors(np.where(x < 3000, np.nan, x / 10)).items()}
    assert found == pytest.approx(
        {"elevation": 2050, "slope": 5.7106, "relief": 500, "openness": 90, "coast": 18}, 1e-4
    )


def test_a_peak_is_open_and_a_basin_below_sea_level_is_no_sea():
    x, y = GRID.centres()
    distance = np.hypot(x - 20_500, y - 20_500)
    peak, basin = factors(40_000 - distance), factors(distance - 2000)
    assert (peak["openness"][20, 20], basin["openness"][20, 20]) == pytest.approx((135, 45))
    assert "coast" not in basin


def test_slope_on_a_grid_in_degrees():
    grid = MapGrid(10, 60.205, 0.01, 0.01, (41, 41), LONLAT)
    assert factors(grid.centres()[0] * 55_597.5, grid)["slope"][20, 20] == pytest.approx(45, abs=0.01)


def test_lookup_is_bilinear_and_never_invents_a_value():
    raster = Raster(MapGrid(179, 2, 1, 1, (2, 2), LONLAT), np.array([[1, 3], [np.nan, 5]]))
    found = raster.at(np.array([180, -179.5, 179.4, 170, np.nan]), np.array([1.5, 0.5, 0.5, 1, 1]), LONLAT)
    assert_allclose(found, [2, 5, np.nan, np.nan, np.nan])


@pytest.mark.parametrize("name", ["a.nc", "a.tif"])
@pytest.mark.parametrize(
    "grid", [MapGrid(5e5, 6e6, 100, 100, (3, 4), CRS(32633)), MapGrid(10, 50, 1, 2, (3, 4), LONLAT)]
)
def test_gdal_reads_our_grids_back_in_place(tmp_path, name, grid):
    values = np.append(np.arange(11.0), np.nan).reshape(3, 4)
    write_grid(tmp_path / name, grid, [GridVariable("rain", values, {})], "")
    raster = read_raster(tmp_path / name)
    assert_allclose(raster.values, values)
    assert_allclose(raster.grid.bounds, grid.bounds)
    assert raster.grid.crs.equals(grid.crs, ignore_axis_order=True)


@pytest.mark.parametrize("body", ["1 2\n3 4\n", "1,0 2,0\r\n3,0 4,0\r\n"])
def test_ascii_grid(tmp_path, body):
    (tmp_path / "a.asc").write_text(f"ncols 2\nnrows 2\nxllcenter 5\nyllcenter 5\ncellsize 10\nNODATA_value 4\n{body}")
    raster = read_raster(tmp_path / "a.asc")
    assert raster.grid.bounds == (0, 0, 20, 20)
    assert_allclose(raster.values, [[1, 2], [3, np.nan]])


def test_a_damaged_raster_is_named(tmp_path):
    (tmp_path / "a.tif").write_text("not a picture")
    with pytest.raises(InputError, match=r"a\.tif"):
        read_raster(tmp_path / "a.tif")
