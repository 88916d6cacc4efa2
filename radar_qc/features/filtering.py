"""What the signal processor's clutter filter took out."""

import numpy as np

from radar_qc.features.layer import Features, Layer
from radar_qc.features.sums import M, Z, cell_sums
from radar_qc.features.windows import MEDIUM, mean_of, window_mean
from radar_qc.volume import Floats, Moment

MAX_CUT_DB = 15.0


def filtered_values(layer: Layer) -> Floats | None:
    """The filtered reflectivity on the bins of the unfiltered one. None if the sweep has none, or a blank one."""
    field = layer.sweep.field(Moment.FILTERED)
    if field is None or not field.gates.count:
        return None
    values = field.gates.resample(field.decode(), layer.field.gates)
    if field.gates != layer.field.gates:  # where the filtered field does not reach, it cut nothing
        reached = field.gates.resample(np.ones((1, field.gates.count), bool), layer.field.gates, False)
        values = np.where(reached, values, layer.values)
    return None if np.isnan(values[::7]).all() and np.isnan(values).all() else values


def filtering(layer: Layer, filtered: Floats) -> Features:
    """The dB cut from the bins that the filter left a value in, and the share of echo that it blanked."""
    sums = cell_sums(layer.values - filtered, 0, MAX_CUT_DB, layer.grid, layer.rows)
    cover = layer.at(layer.sums[Z.COVER])
    cut, blanked = layer.at(sums[M.SUM]) / cover, np.maximum(1 - layer.at(sums[M.COVER]) / cover, 0)
    medium = window_mean(np.stack([layer.blocks(cut), layer.blocks(blanked)]), *MEDIUM)
    medium_cut, medium_blanked = mean_of(medium, layer.medium_cover)
    return {
        "cut": np.minimum(cut, MAX_CUT_DB),
        "blanked": blanked,
        "medium_cut": medium_cut,
        "medium_blanked": medium_blanked,
    }
