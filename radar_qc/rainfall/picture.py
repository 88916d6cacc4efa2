"""A map of a total with its coverage, or of a single scan's rate."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from radar_qc.geography.grids import MapGrid
from radar_qc.rainfall.products import Total, clock
from radar_qc.rainfall.scans import SurfaceScan
from radar_qc.stations.grid_files import GridVariable
from radar_qc.stations.maps import Panel, draw_map
from radar_qc.stations.network import StationNetwork
from radar_qc_models.spatial.base import Array


def draw_rain(path: Path, grid: MapGrid, rain: Total | SurfaceScan, gauges: StationNetwork | None) -> None:
    if isinstance(rain, SurfaceScan):
        rate = GridVariable("rain_rate", rain.rate, {"long_name": "rain rate", "units": "mm/h"})
        panels = [Panel(rate, "YlGnBu", _limits(rain.rate))]
    else:
        radar, coverage, *merged = rain.layers()
        panels = [Panel(layer, "YlGnBu", _limits(rain.best), shows_values=True) for layer in (radar, *merged[:1])]
        panels.append(Panel(replace(coverage, attributes={"long_name": "coverage"}), "cividis", (0, 1)))
    draw_map(path, grid, panels, f"{clock(rain.start)} to {clock(rain.end)}; metres from the radar", gauges)


def _limits(rain: Array) -> tuple[float, float]:
    wet = rain[rain > 0]
    return 0, float(np.quantile(wet, 0.995)) if wet.size else 1.0
