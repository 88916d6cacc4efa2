"""Colours that readers with colour-vision deficiency can tell apart."""

from cmweather.cm_colorblind import cmap_d
from matplotlib.colors import Colormap

from radar_qc.cleaned import Reason

REFLECTIVITY: Colormap = cmap_d["ChaseSpectral"]
DBZ_RANGE = (-10, 70)

# Each reason's words and colour: cool for what is kept, warm or dark for what is removed.
REASONS: dict[Reason, tuple[str, str]] = {
    Reason.PRECIPITATION: ("precipitation", "#a6cee3"),
    Reason.HAIL: ("hail core", "#332288"),
    Reason.RESTORED: ("restored", "#0072b2"),
    Reason.FILLED_FROM_FILTERED: ("filled in", "#44aa99"),
    Reason.FILLED_FROM_ABOVE: ("filled in", "#44aa99"),
    Reason.FILLED_FROM_NEIGHBOURS: ("filled in", "#44aa99"),
    Reason.OFF_MAP: ("off the ground map", "#6699cc"),
    Reason.UNJUDGED: ("unjudged", "#bbbbbb"),
    Reason.NON_PRECIPITATION: ("not precipitation", "#e69f00"),
    Reason.GROUND: ("ground", "#7f3b08"),
    Reason.SPOKE: ("spoke", "#cc3377"),
    Reason.SPECKLE: ("speckle", "#666666"),
    Reason.OUT_OF_LIMITS: ("out of limits", "#eedd66"),
    Reason.OBSCURED: ("obscured", "#000000"),
}
