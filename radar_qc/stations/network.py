"""Stations as the estimators take them: where they are, their values and their covariates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pyproj import CRS

from radar_qc_models.spatial import Globe, Places
from radar_qc_models.spatial.base import Array


@dataclass(frozen=True, eq=False)
class StationNetwork:
    x: Array
    y: Array
    values: Array  # one for each station; for a series, stations x times with NaN where there is none
    covariates: Array  # one row for each covariate
    crs: CRS | None

    @property
    def geographic(self) -> bool:
        return self.crs is not None and self.crs.is_geographic

    @cached_property
    def places(self) -> Places:
        return self.places_at(self.x, self.y, self.covariates)

    def places_at(self, x: Array, y: Array, covariates: Array) -> Places:
        """Other places, in the same frame as the stations."""
        return (Globe(self.x, self.y).places if self.geographic else Places.of)(x, y, *covariates)

    def at_time(self, column: int) -> "StationNetwork":
        """The stations of a series that have a value then."""
        known = ~np.isnan(self.values[:, column])
        return StationNetwork(
            self.x[known], self.y[known], self.values[known, column], self.covariates[:, known], self.crs
        )
