"""Terrain factors from an elevation model in metres."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from radar_qc.errors import UsageError
from radar_qc.geography.dem import terrain_files
from radar_qc.geography.grids import MapGrid, Raster
from radar_qc.geography.rasters import read_dem, read_raster
from radar_qc.stations.coordinates import Coordinates
from radar_qc.stations.covariates import Covariate, located
from radar_qc_models.spatial.base import Array
from radar_qc_models.spatial.globe import EARTH_RADIUS_KM

_REACH_M = 5000  # of relief and openness; at least one cell


def read_terrain(files: str, coordinates: Coordinates) -> Raster:
    """A file, or a folder or pattern of tiles."""
    paths = terrain_files(files)
    return located(read_raster(paths[0]), coordinates) if len(paths) == 1 else read_dem(paths, coordinates.crs)


def terrain_factors(dem: Raster) -> dict[str, Raster]:
    """Every factor, for every cell: one without a height takes the nearest, so that a station on the shore has some.

    - slope: degrees
    - relief: metres above the lowest ground within 5 km east, west, north and south
    - openness: the mean angle in degrees from the zenith to the horizon within 5 km, over eight directions
    - coast: km to the sea, which is cells without a height, and ground at 0 m or less that reaches the grid's edge.
      Left out if there is no sea.
    """
    cell = cell_metres(dem.grid)
    blank = np.isnan(dem.values)
    height = dem.values[tuple(ndimage.distance_transform_edt(blank, return_distances=False, return_indices=True))]
    window = [2 * max(round(_REACH_M / side), 1) + 1 for side in cell]
    factors = {
        "elevation": height,
        "slope": np.degrees(np.arctan(np.hypot(*np.gradient(height, *cell)))),
        "relief": height - ndimage.minimum_filter(height, window, mode="nearest"),
        "openness": _openness(height, cell),
    }
    sea = blank | ~ndimage.binary_fill_holes(dem.values > 0)
    if sea.any():
        factors["coast"] = ndimage.distance_transform_edt(~sea, sampling=cell) / 1000
    return {name: replace(dem, values=values) for name, values in factors.items()}


def terrain_covariates(dem: Raster, names: str | None) -> list[Covariate]:
    """The factors in a list with commas, or all that this terrain has."""
    if min(dem.grid.shape) < 2:
        raise UsageError("--dem needs at least 2 x 2 cells")
    factors = terrain_factors(dem)
    wanted = names.lower().replace(" ", "").split(",") if names else list(factors)
    if set(wanted) - set(factors):
        raise UsageError(f"--terrain {names}: this elevation model gives {', '.join(factors)}")
    return [Covariate(name, raster=factors[name]) for name in wanted]


def cell_metres(grid: MapGrid) -> tuple[float, float]:
    """North to south and west to east, in the grid's middle. Unknown units are taken as metres."""
    if grid.geographic:
        degree = np.radians(1000 * EARTH_RADIUS_KM)
        return grid.cell_y * degree, grid.cell_x * degree * np.cos(np.radians(grid.y.mean()))
    unit = grid.crs.axis_info[0].unit_conversion_factor if grid.crs else 1.0
    return grid.cell_y * unit, grid.cell_x * unit


def _openness(height: Array, cell: tuple[float, float]) -> Array:
    total = np.zeros_like(height)
    rows, columns = (np.arange(size) for size in height.shape)
    for down, across in [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]:
        stride = np.hypot(down * cell[0], across * cell[1])
        steepest = np.full_like(height, -np.inf)
        for step in np.unique(np.geomspace(1, max(_REACH_M // stride, 1), 8).round().astype(int)):
            there = height.take(rows + down * step, 0, mode="clip").take(columns + across * step, 1, mode="clip")
            np.maximum(steepest, (there - height) / (step * stride), out=steepest)
        total += 90 - np.degrees(np.arctan(steepest))
    return total / 8
