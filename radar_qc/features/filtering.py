"""What the signal processor's clutter filter took out."""

import numpy as np

from radar_qc.features.arrays import where
from radar_qc.features.cells import Features
from radar_qc.features.coverage import Coverage
from radar_qc.features.layer import Layer
from radar_qc.features.sums import M, Z, cell_sums
from radar_qc.features.windows import MEDIUM, WIDE, mean_of, window_mean
from radar_qc.volume import WEAKEST_ECHO_DBZ, Floats, Mask, Moment

MAX_CUT_DB = 15.0


def filtered_values(layer: Layer) -> tuple[Floats, Mask] | None:
    """The filtered reflectivity on the bins of the unfiltered one, and the cells with echo that it covers.

    Where it ends early or has lost rays, it takes the unfiltered values. None if the sweep has none, or a blank one.
    """
    field = layer.sweep.field(Moment.FILTERED)
    if field is None or not field.gates.count:
        return None
    gates = layer.field.gates
    values = field.gates.resample(field.decode(), gates)
    coverage = Coverage.of(values, np.full(gates.count, WEAKEST_ECHO_DBZ, np.float32), layer.sweep.azimuth, gates)
    if not coverage.gates:
        return None
    covered = field.gates.resample(np.ones((1, field.gates.count), bool), gates, False)[0].copy()
    covered[coverage.gates if coverage.cut_off else gates.count :] = False
    lost = coverage.lost & ~layer.coverage.lost
    if covered.all() and not lost.any():
        return values, np.ones(len(layer.cells), bool)
    covered = np.tile(covered, (len(lost), 1))
    covered[lost] = False
    return where(covered, values, layer.values), layer.middle_bins(covered, layer.grid)


def filtering(layer: Layer, filtered: Floats) -> Features:
    """The dB cut from the bins that the filter left a value in, and the share of echo that it blanked."""
    sums = cell_sums(layer.values - filtered, 0, MAX_CUT_DB, layer.grid, layer.rows)
    cover = layer.at(layer.sums[Z.COVER])
    cut, blanked = layer.at(sums[M.SUM]) / cover, (1 - layer.at(sums[M.COVER]) / cover).clip(0, 1)
    blocks = np.array([layer.blocks(cut), layer.blocks(blanked), layer.block_cover])
    features: Features = {"cut": cut.clip(0, MAX_CUT_DB), "blanked": blanked}
    for prefix, window in (("medium", MEDIUM), ("wide", WIDE)):
        means = window_mean(blocks, *window)
        features[f"{prefix}_cut"], features[f"{prefix}_blanked"] = mean_of(means[:2], means[2])
    return features
