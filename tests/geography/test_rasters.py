import os

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_array_equal

from radar_qc.errors import InputError, UsageError
from radar_qc.geography import rasters
from radar_qc.geography.dem import terrain_files
from radar_qc.geography.grids import LONLAT
from radar_qc.geography.rasters import read_dem
from support.terrain import write_tile

HEIGHTS = np.arange(200.0).reshape(10, 20)


def test_tiles_join_whichever_way_up_they_are_stored(tmp_path):
    write_tile(tmp_path / "west.tif", HEIGHTS[:, :10], 10, 51, 0.1)
    with rasterio.open(write_tile(tmp_path / "east.TIF", HEIGHTS[::-1, 10:], 11, 51, 0.1, crs=None), "r+") as file:
        file.transform = rasterio.Affine(0.1, 0, 11, 0, 0.1, 50)
    dem = read_dem(terrain_files(str(tmp_path)))
    assert_array_equal(dem.values, HEIGHTS)
    assert (dem.grid.bounds, dem.grid.crs) == ((10, 50, 12, 51), LONLAT)
    assert_array_equal(read_dem(terrain_files(str(tmp_path)), within=(10.5, 40, 11.5, 50.5)).values, HEIGHTS[5:, 5:15])


def test_tiles_join_across_the_date_line_however_longitudes_are_counted(tmp_path):
    halves = [write_tile(tmp_path / "w.tif", HEIGHTS[:, :10], 179, 51, 0.1)]
    halves.append(write_tile(tmp_path / "e.tif", HEIGHTS[:, 10:], -180, 51, 0.1))
    for west in 179.5, -180.5:
        assert_array_equal(read_dem(halves, within=(west, 50, west + 1, 51)).values, HEIGHTS[:, 5:15])
    past_180 = write_tile(tmp_path / "a.tif", HEIGHTS, 250, 51, 0.1)
    assert_array_equal(read_dem([past_180], within=(-111, 50, -100, 51)).values, HEIGHTS)


def test_a_local_coordinate_system_counts_as_none(tmp_path):
    tile = write_tile(tmp_path / "a.tif", HEIGHTS, 10, 51, 0.1, crs='LOCAL_CS["unnamed",UNIT["metre",1]]')
    assert read_dem([tile]).grid.crs == rasters.read_raster(tile, LONLAT).grid.crs == LONLAT


def test_a_model_that_is_too_large_is_coarsened_and_codes_are_no_heights(tmp_path, monkeypatch):
    monkeypatch.setattr(rasters, "MOST_CELLS", 50)
    dem = read_dem([write_tile(tmp_path / "a.tif", np.where(HEIGHTS < 40, -9999, 7), 10, 51, 0.1)])
    assert (dem.grid.shape, dem.grid.bounds) == ((5, 10), (10, 50, 12, 51))
    assert_array_equal(dem.values[:, 0], [np.nan, 7, 7, 7, 7])


def test_naming_the_files(tmp_path):
    one, other = (write_tile(tmp_path / name, HEIGHTS, 10, 51, 0.1) for name in ("a[1].tif", "b.tif"))
    (tmp_path / "README.txt").touch()
    for setting in str(tmp_path), f"{tmp_path}/*.tif", f"{one}{os.pathsep}{other}":
        assert terrain_files(setting) == [one, other]
    with pytest.raises(UsageError, match="no terrain file"):
        terrain_files(str(tmp_path / "README.txt"))
    write_tile(other, HEIGHTS, 5e5, 5e6, 100, crs="EPSG:32632")
    with pytest.raises(InputError, match="different coordinate systems"):
        read_dem([one, other])


def test_zipped_srtm_tiles(data):
    dem = read_dem(terrain_files(f"{data}/radar/terrain/*.hgt.zip"))
    assert dem.grid.shape == (2401, 2401)
    assert dem.at(np.array([8.8332]), np.array([46.0408]), LONLAT) == pytest.approx(1600, abs=30)  # Monte Lema
