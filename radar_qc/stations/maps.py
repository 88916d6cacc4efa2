"""A picture of some layers of a grid, side by side."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from radar_qc._util.files import write_atomically
from radar_qc.geography.grids import MapGrid
from radar_qc.stations.grid_files import GridVariable
from radar_qc.stations.network import StationNetwork


@dataclass(frozen=True)
class Panel:
    layer: GridVariable
    colours: str = "viridis"
    limits: tuple[float, float] | None = None  # by default those of the layer
    shows_values: bool = False  # stations are filled with their own value's colour


def draw_map(
    path: Path, grid: MapGrid, panels: Sequence[Panel], title: str, stations: StationNetwork | None = None
) -> None:
    """Cells without a value are grey."""
    from matplotlib.figure import Figure

    west, south, east, north = grid.bounds
    aspect = 1 / max(np.cos(np.radians(grid.y.mean())), 0.2) if grid.geographic else 1.0
    height = np.clip(4.4 * aspect * (north - south) / (east - west), 2, 7)
    figure = Figure(figsize=(5.8 * len(panels), height + 1.1), layout="compressed")
    figure.suptitle(title, parse_math=False)
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        image = axes.imshow(
            panel.layer.values, panel.colours, extent=(west, east, south, north), aspect=aspect, clim=panel.limits
        )
        axes.set(facecolor="0.8", autoscale_on=False)
        axes.locator_params(nbins=5)
        axes.set_title(panel.layer.attributes["long_name"], parse_math=False, fontsize=10)
        figure.colorbar(image, label=panel.layer.attributes.get("units", ""))
        if stations is not None:
            x, y = grid.project(stations.x, stations.y, stations.crs)
            size = np.clip(4000 / len(x), 0.3, 24)
            if panel.shows_values:
                axes.scatter(x, y, size, image.to_rgba(stations.values), edgecolors="black", linewidths=size / 50)
            else:
                axes.scatter(x, y, size / 5, "black", linewidths=0)
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:], dpi=110)
    write_atomically(path, picture.getbuffer())
