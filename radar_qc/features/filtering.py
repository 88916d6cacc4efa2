"""What the signal processor's clutter filter took out."""

import numpy as np

from radar_qc.features.layer import Features, Layer
from radar_qc.features.sums import M, Z, moment_sums
from radar_qc.features.windows import MEDIUM, SMALL, block_mean, mean_of, window_mean
from radar_qc.volume import Floats, Moment

MAX_CUT_DB = 15.0


def filtered_values(layer: Layer) -> Floats | None:
    """The filtered reflectivity on the bins of the unfiltered one. None if the sweep has none, or a blank one."""
    field = layer.sweep.field(Moment.FILTERED)
    if field is None or not field.gates.count:
        return None
    values = field.gates.resample(field.decode(), layer.field.gates, layer.values)
    return None if np.isnan(np.fmax.reduce(values, axis=None)) else values


def filtering(layer: Layer, filtered: Floats) -> Features:
    """The dB cut from the bins that the filter left a value in, and the share of echo that it blanked."""
    sums = moment_sums(layer.values - filtered, layer.grid, layer.cells, layer.rows, (0, MAX_CUT_DB), 0, 0)
    planes = np.stack([sums[M.SUM], np.maximum(layer.sums[Z.COVER] - sums[M.COVER], 0), layer.sums[Z.COVER]])
    cut, blanked, cover = (layer.at(plane) for plane in planes)
    small_cut, small_blanked, small_cover = (layer.at(plane) for plane in window_mean(planes, *SMALL))
    medium_cut, medium_blanked, medium_cover = window_mean(block_mean(planes), *MEDIUM)
    return {
        "cut": cut / cover,
        "blanked": blanked / cover,
        "small_cut": small_cut / small_cover,
        "small_blanked": small_blanked / small_cover,
        "medium_cut": mean_of(medium_cut, medium_cover),
        "medium_blanked": mean_of(medium_blanked, medium_cover),
    }
