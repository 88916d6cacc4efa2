"""Colours that readers with colour-vision deficiency can tell apart."""

from cmweather.cm_colorblind import cmap_d
from matplotlib.colors import Colormap

from radar_qc.cleaned import Reason

REFLECTIVITY: Colormap = cmap_d["ChaseSpectral"]
DBZ_RANGE = (-10, 70)

# Each reason's words and colour: cool for what is kept, warm for what is removed. Each shows on white and on black.
REASONS: dict[Reason, tuple[str, str]] = {
    Reason.PRECIPITATION: ("precipitation", "#a6cee3"),
    Reason.HAIL: ("hail core", "#7a5fe0"),
    Reason.RESTORED: ("restored", "#0072b2"),
    Reason.FILLED_FROM_FILTERED: ("filled in", "#44aa99"),
    Reason.FILLED_FROM_ABOVE: ("filled in", "#44aa99"),
    Reason.FILLED_FROM_NEIGHBOURS: ("filled in", "#44aa99"),
    Reason.OFF_MAP: ("off the ground map", "#6699cc"),
    Reason.UNJUDGED: ("unjudged", "#bbbbbb"),
    Reason.LABELLED_RAIN: ("labelled rain", "#117733"),
    Reason.NON_PRECIPITATION: ("other echo", "#ddcc77"),
    Reason.GROUND: ("mapped ground", "#9c5a1e"),
    Reason.CLUTTER: ("ground or sea", "#d55e00"),
    Reason.BIOLOGICAL: ("birds or insects", "#e69f00"),
    Reason.NOISE: ("noise", "#c9b8a8"),
    Reason.REMOVED_BY_PRODUCER: ("removed by the radar", "#aa4499"),
    Reason.LABELLED_OTHER: ("labelled not rain", "#ee8899"),
    Reason.SPOKE: ("spoke", "#cc3377"),
    Reason.SPECKLE: ("speckle", "#666666"),
    Reason.OUT_OF_LIMITS: ("out of limits", "#999933"),
    Reason.OBSCURED: ("obscured", "#ee33ee"),
}
