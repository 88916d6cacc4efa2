"""A map of a total or of a single scan's rate, with its quality."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from pyproj import Transformer

from radar_qc._util.files import write_atomically
from radar_qc.geography import natural_earth
from radar_qc.geography.grids import LONLAT, MapGrid
from radar_qc.rainfall.products import Total, clock, scan_layers
from radar_qc.rainfall.scans import SurfaceScan
from radar_qc.stations.grid_files import GridVariable
from radar_qc.volume import Site

if TYPE_CHECKING:
    from radar_qc.stations.network import StationNetwork

_LEVELS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000]
_SHOWN = "rain_rate", "accumulation", "merged", "quality", "mean_quality"
_FEWEST_LEVELS = 6
_LINES: dict[natural_earth.Kind, tuple[str, float]] = {
    "lakes": ("0.35", 0.4),
    "coasts": ("0.1", 0.6),
    "borders": ("firebrick", 0.7),
}
_MOST_TOWNS = 14
_TOWN_GAP = (0.2, 0.06)  # of the map's width and height, that a town's name needs


def draw_rain(
    path: Path, grid: MapGrid, rain: Total | SurfaceScan, sites: Sequence[Site], gauges: "StationNetwork | None"
) -> None:
    """Dry cells are white and unknown ones grey. Radars are triangles, and gauges dots in their own total's colour."""
    named = {layer.name: layer for layer in (scan_layers(rain) if isinstance(rain, SurfaceScan) else rain.layers())}
    layers = [named[name] for name in _SHOWN if name in named]
    trust = layers[-1]
    west, south, east, north = grid.bounds
    aspect = 1 / max(np.cos(np.radians(grid.y.mean())), 0.2) if grid.geographic else 1.0
    height = np.clip(5.6 * aspect * (north - south) / (east - west), 2.5, 9)
    figure = Figure(figsize=(6.6 * len(layers), height + 0.8), layout="compressed")
    period = clock(rain.start) if isinstance(rain, SurfaceScan) else f"{clock(rain.start)} to {clock(rain.end)}"
    figure.suptitle(f"{period}. Grey is unknown.")
    colours, scale = _rain_colours(layers[:-1])
    base = _BaseMap(grid, sites)
    for axes, layer in zip(figure.subplots(1, len(layers)), layers, strict=True):
        style = {"cmap": "magma", "vmin": 0, "vmax": 1} if layer is trust else {"cmap": colours, "norm": scale}
        values = np.where(layer.values > 0, layer.values, np.nan) if layer is trust else layer.values
        image = axes.imshow(values, extent=(west, east, south, north), aspect=aspect, interpolation="nearest", **style)
        axes.set(facecolor="0.8", autoscale_on=False, xticks=[], yticks=[], title=layer.attributes["long_name"])
        figure.colorbar(image, format="%g", label="" if layer is trust else layer.attributes["units"])
        base.draw(axes)
        if gauges is not None and layer is not trust:
            size = np.clip(4000 / len(gauges.x), 1, 24)
            x, y = grid.project(gauges.x, gauges.y, gauges.crs)
            axes.scatter(x, y, size, image.to_rgba(gauges.values), edgecolors="black", linewidths=size / 50, zorder=3)
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:], dpi=110)
    write_atomically(path, picture.getbuffer())


def _rain_colours(layers: Sequence[GridVariable]) -> tuple[Colormap, BoundaryNorm]:
    most = max(np.nanmax(layer.values, initial=0) for layer in layers)
    levels = _LEVELS[: max(int(np.searchsorted(_LEVELS, most)) + 1, _FEWEST_LEVELS)]
    colours = ListedColormap(colormaps["YlGnBu"](np.linspace(0.12, 1, len(levels) - 1))).with_extremes(under="white")
    return colours, BoundaryNorm(levels, colours.N)


class _BaseMap:
    """Coasts, borders, towns and radars in a grid's coordinates."""

    def __init__(self, grid: MapGrid, sites: Sequence[Site]) -> None:
        assert grid.crs
        self._grid = grid
        self._forward = Transformer.from_crs(LONLAT, grid.crs, always_xy=True)
        west, south, east, north = self._forward.transform_bounds(*grid.bounds, direction="INVERSE")
        bounds = west, south, east if east > west else east + 360, north
        self._lines = {kind: [self._project(line) for line in natural_earth.lines(kind, bounds)] for kind in _LINES}
        self._radars = self._project(np.array([[site.longitude, site.latitude] for site in sites]))
        self._towns = self._spaced(natural_earth.towns(bounds))

    def draw(self, axes: Axes) -> None:
        for kind, (colour, width) in _LINES.items():
            axes.add_collection(LineCollection(self._lines[kind], colors=colour, linewidths=width))
        axes.plot(*self._radars.T, "^", color="red", markeredgecolor="white", markersize=7)
        halo = [withStroke(linewidth=2, foreground="white")]
        for name, place in self._towns:
            axes.plot(*place, "o", color="black", markersize=2.5)
            axes.annotate(name, place, (3, 2), textcoords="offset points", size=7, path_effects=halo, in_layout=False)

    def _project(self, points: np.ndarray) -> np.ndarray:
        x, y = self._forward.transform(points[:, 0], points[:, 1])
        return np.column_stack(self._grid.project(x, y, None))

    def _spaced(self, towns: list[natural_earth.Town]) -> list[tuple[str, tuple[float, float]]]:
        """The largest towns whose names fit on the map, and not on each other."""
        corner, size = np.array(self._grid.bounds[:2]), np.subtract(self._grid.bounds[2:], self._grid.bounds[:2])
        chosen: list[tuple[str, tuple[float, float]]] = []
        for town in towns:
            place, gap = self._project(np.array([[town.longitude, town.latitude]]))[0], size * _TOWN_GAP
            fits = (place > corner).all() and (place < corner + size - gap / 2).all()
            if fits and not any((np.abs(place - other) < gap).all() for _, other in chosen):
                chosen.append((town.name, (place[0], place[1])))
        return chosen[:_MOST_TOWNS]
