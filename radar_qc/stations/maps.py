"""A picture of some layers of a grid, side by side."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from radar_qc._util.files import write_atomically
from radar_qc.geography.grids import MapGrid
from radar_qc.stations.grid_files import GridVariable

if TYPE_CHECKING:
    from radar_qc.stations.network import StationNetwork

_MOST_IN_A_ROW = 4
_DRY_SHARE = 1e-3  # of the top of the colour scale


@dataclass(frozen=True)
class Panel:
    layer: GridVariable
    colours: str = "viridis"
    limits: tuple[float, float] | None = None  # by default those of the layer
    shows_values: bool = False  # stations are filled with their own value's colour
    rain: bool = False  # dry is white, and light rain gets a good share of the colours


def draw_map(
    path: Path, grid: MapGrid, panels: Sequence[Panel], title: str, stations: "StationNetwork | None" = None
) -> None:
    """Cells without a value are grey. Panels that share their limits share one colour bar."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    west, south, east, north = grid.bounds
    aspect = 1 / max(np.cos(np.radians(grid.y.mean())), 0.2) if grid.geographic else 1.0
    columns, rows = min(len(panels), _MOST_IN_A_ROW), -(-len(panels) // _MOST_IN_A_ROW)
    width = 5.8 if rows == 1 else 3.8
    height = width * np.clip(0.76 * aspect * (north - south) / (east - west), 0.35, 1.2) + 0.6
    one_bar = panels[0].limits is not None and len({(panel.colours, panel.limits) for panel in panels}) == 1
    texts = [title, *(text for panel in panels for text in panel.layer.attributes.values())]
    with rc_context():
        _use_fonts_for("".join(texts))
        figure = Figure(figsize=(width * columns, height * rows + 0.5), layout="constrained")
        figure.suptitle(_plain(title), wrap=True)
        for number, panel in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, number)
            image = axes.imshow(panel.layer.values, extent=(west, east, south, north), aspect=aspect, **_colours(panel))
            axes.set(facecolor="0.8", autoscale_on=False)
            axes.locator_params(nbins=4)
            axes.ticklabel_format(style="plain", useOffset=False)
            axes.set_title(_plain(textwrap.fill(panel.layer.attributes["long_name"], 48)), fontsize=10)
            if not one_bar or number == len(panels):
                label = _plain(panel.layer.attributes.get("units", "") + (" (white is dry)" if panel.rain else ""))
                figure.colorbar(image, ax=figure.axes if one_bar else axes, label=label, shrink=0.85)
            if stations is not None:
                _draw_stations(axes, grid, stations, image if panel.shows_values else None)
        picture = io.BytesIO()
        figure.savefig(picture, format=path.suffix[1:], dpi=110, bbox_inches="tight")
    write_atomically(path, picture.getbuffer())


def _plain(text: str) -> str:
    return text.replace("$", r"\$")


def _colours(panel: Panel) -> dict[str, Any]:
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap, PowerNorm

    if not panel.rain:
        return {"cmap": panel.colours, "clim": panel.limits}
    most = panel.limits[1] if panel.limits else np.nanmax(panel.layer.values, initial=0)
    most = most if most > 0 else 1.0
    wet = ListedColormap(colormaps["YlGnBu"](np.linspace(0.25, 1, 256))).with_extremes(under="white")
    return {"cmap": wet, "norm": PowerNorm(0.5, _DRY_SHARE * most, most)}


def _draw_stations(axes: Any, grid: MapGrid, stations: "StationNetwork", image: Any) -> None:
    x, y = grid.project(stations.x, stations.y, stations.crs)
    size = np.clip(4000 / len(x), 0.3, 24)
    if image:
        axes.scatter(x, y, size, image.to_rgba(stations.values), edgecolors="black", linewidths=size / 50)
    else:
        axes.scatter(x, y, size / 5, "black", linewidths=0)


def _use_fonts_for(text: str) -> None:
    """Matplotlib's own font, then installed ones for the characters that it lacks. A Japanese one is bundled."""
    from matplotlib import font_manager, rcParams

    def lacking(characters: set[str], file: str) -> set[str]:
        known = font_manager.get_font(file).get_charmap()
        return {character for character in characters if ord(character) not in known}

    families = ["DejaVu Sans"]
    if wanted := lacking({c for c in text if not c.isspace()}, font_manager.findfont(families[0])):
        import matplotlib_fontja  # noqa: F401  (registers its font)

        for font in font_manager.fontManager.ttflist:
            if wanted and "Last Resort" not in font.name and (rest := lacking(wanted, font.fname)) != wanted:
                families.append(font.name)
                wanted = rest
    rcParams["font.family"] = families
