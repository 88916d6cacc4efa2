"""Radar and gauges together: the gauges give the amounts, and the radar the pattern between them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from pyproj import CRS

from radar_qc.errors import InputError, UsageError
from radar_qc.geography.grids import Raster
from radar_qc.stations.fields import FittedField
from radar_qc.stations.methods import comparison, score_line
from radar_qc.stations.network import LATITUDE, LONGITUDE, Covariate, StationNetwork, coordinate_system, read_network
from radar_qc.stations.tables import Name, Table, TableOptions, read_table
from radar_qc_models.spatial import Auto, Estimator, Places, Prediction, k_folds
from radar_qc_models.spatial.base import Array

_TOTAL = ("mm", "gauge_mm", "rain_mm", "rain", "rainfall", "precipitation", "precip", "total")
_FEWEST_GAUGES = 4
_WET_MM, _FEWEST_WET, _LEAST_CORRELATION = 0.1, 8, 0.3


class RadarGauge(Estimator):
    """Kriging of the gauges with the radar, the places' one covariate, as drift.

    Few wet gauges, or ones that do not follow the radar, cannot tell the drift's slope, and a slope near 0 would wipe
    out the rain that fell between them. The slope is then held at 1: their differences from the radar are kriged.
    """

    def describe(self) -> str:
        how = "as drift" if self._free else "as drift of slope 1: too few wet gauges follow it to fit one"
        return f"kriging with the radar {how}"

    def _fit(self) -> None:
        radar = self.places.covariates[:, 0]
        wet = np.sum((radar >= _WET_MM) & (self.values >= _WET_MM))
        varied = wet >= _FEWEST_WET and radar.std() > 0.05 * radar.mean() and np.ptp(self.values) > 0
        self._free = varied and np.corrcoef(radar, self.values)[0, 1] >= _LEAST_CORRELATION
        if self._free:
            self._auto = Auto().fit(self.places, self.values)
        else:
            self._auto = Auto().fit(self.places.without_covariates(), self.values - radar)

    def _predict(self, places: Places) -> Prediction:
        if self._free:
            return self._auto.predict(places).at_least(0)
        radar, change = places.covariates[:, 0], self._auto.predict(places.without_covariates())
        return Prediction(radar + change.estimate, change.sd, radar + change.lower, radar + change.upper).at_least(0)


@dataclass(frozen=True, eq=False)
class MergedRain:
    layers: dict[str, Array]  # `estimate` and `estimate_sd`, in mm on the radar's grid
    gauges: StationNetwork  # those that were used


@dataclass(frozen=True)
class GaugeTable:
    """One total for each gauge, checked before the radar's files are read."""

    table: Table
    columns: tuple[Name, Name, Name]  # x, y, total
    crs: CRS

    @classmethod
    def read(
        cls, path: Path, x: str | None, y: str | None, value: str | None, crs: str | None, reading: TableOptions
    ) -> Self:
        system = coordinate_system(x or "lon", y or "lat", crs)
        if system is None:
            raise UsageError(f"give --crs for the gauges' columns {x!r} and {y!r}, such as EPSG:4326")
        columns = (x or LONGITUDE, y or LATITUDE, value or _TOTAL)
        table = read_table(path, columns, reading)
        gauges = read_network(replace(table, reading=replace(reading, tell=lambda _: None)), *columns, system)
        if gauges.values.min() < 0:
            raise InputError(f"{path}: {gauges.values.min():g} mm is no rainfall; if it is a code, give --missing")
        rows = Counter(zip(table.text(columns[0]), table.text(columns[1]), strict=True))
        if 2 * sum(count > 1 for count in rows.values()) > len(rows):
            raise InputError(f"{path}: most gauges have several rows; give one total each, for the whole period")
        return cls(table, columns, system)

    def merged_with(self, radar: Raster) -> FittedField:
        drift = [Covariate("radar total", raster=radar)]
        gauges = read_network(self.table, *self.columns, self.crs, drift)
        if len(gauges.values) < _FEWEST_GAUGES:
            raise InputError(f"{self.table.path}: merging needs {_FEWEST_GAUGES} gauges under the radar")
        return FittedField(gauges, drift, RadarGauge().fit(gauges.places, gauges.values))


def errors_at_gauges(gauges: StationNetwork) -> Iterator[str]:
    """The lines of a table of scores, over ten folds of the gauges."""
    folds = k_folds(len(gauges.values))
    yield from comparison({"merged": RadarGauge()}, gauges.places, gauges.values, folds)
    *_, alone = comparison({"gauges alone": Auto()}, gauges.places.without_covariates(), gauges.values, folds)
    yield alone
    yield score_line("radar alone", gauges.values, Prediction.of(gauges.covariates[0]))
