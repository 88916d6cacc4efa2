"""A fitted field, estimated at a table's rows or on a grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radar_qc.geography.grids import MapGrid, Raster, transform
from radar_qc.stations.grid_files import GridVariable
from radar_qc.stations.network import Covariate, StationNetwork
from radar_qc.stations.tables import Table
from radar_qc_models.spatial import Estimator
from radar_qc_models.spatial.base import Array

_COLUMNS = {
    "estimate": "{}",
    "estimate_sd": "standard deviation of {}",
    "estimate_lower": "lower end of the 90% interval of {}",
    "estimate_upper": "upper end of the 90% interval of {}",
}
_CELLS_ACROSS = 200


@dataclass(frozen=True)
class FittedField:
    network: StationNetwork
    covariates: Sequence[Covariate]
    estimator: Estimator
    floor: float = -np.inf

    def at(self, x: Array, y: Array, table: Table | None = None) -> dict[str, Array]:
        """NaN where a position or a covariate is missing. A method without an uncertainty gives `estimate` alone."""
        columns = np.array([x, y, *(covariate.at(x, y, self.network.crs, table) for covariate in self.covariates)])
        usable = np.isfinite(columns).all(axis=0)
        columns = columns[:, usable]
        predicted = self.estimator.predict(self.network.places_at(columns[0], columns[1], columns[2:]))
        results = np.full((len(_COLUMNS), len(x)), np.nan)
        results[:, usable] = list(vars(predicted.at_least(self.floor)).values())
        return dict(zip(_COLUMNS, results if np.isfinite(predicted.sd).any() else results[:1], strict=False))

    def on(self, grid: MapGrid, name: str, land: Raster | None = None) -> list[GridVariable]:
        """Only where `land`, if given, has a value."""
        x, y = transform(*grid.centres(), grid.crs, self.network.crs)
        if land:
            x = np.where(np.isnan(land.at(x, y, self.network.crs)), np.nan, x)
        results = self.at(x, y).items()
        return [
            GridVariable(key, cells.reshape(grid.shape), {"long_name": _COLUMNS[key].format(name)})
            for key, cells in results
        ]

    def default_grid(self, bounds: tuple[float, float, float, float] | None, cell: float | None) -> MapGrid:
        """Unless told, the grid of the first raster, or else the stations' box with a margin, 200 cells across."""
        rasters = [covariate.raster for covariate in self.covariates if covariate.raster]
        if rasters and bounds is None and cell is None:
            return rasters[0].grid
        west, south, east, north = bounds or self.network.bounds()
        if self.network.geographic and east < west:
            east += 360
        side = max(east - west, north - south) or 1.0
        if bounds is None:
            west, south, east, north = west - side / 50, south - side / 50, east + side / 50, north + side / 50
            if self.network.geographic:
                south, north = max(south, -90), min(north, 90)
        return MapGrid.covering(
            (west, south, east, north), side / _CELLS_ACROSS if cell is None else cell, self.network.crs
        )
