"""Cells and bands that neither range nor azimuth explains.

A bloom changes with height, and so with range. Blockage and the birds' heading change it with azimuth. What is left
after both is weather. Rough cells are left out, so that clutter in a bloom does not pass for structure.
"""

import numpy as np

from radar_qc.features.cells import Features
from radar_qc.features.layer import Layer
from radar_qc.features.windows import MEDIUM, REGION, WIDE, mean_of, to_length, window_mean
from radar_qc.volume import Floats

_ROUGH_DB = 2.6  # the mean difference of cells from their small windows, over which clutter may be among them
_SCALES = {"lumps": 3, "bands": 7}  # blocks to a side
_USUAL = np.array([0.0, 0.4, 1.0], np.float32)[:, None, None]  # of each measure, where nothing shows it
_NAMES = *_SCALES, "lopsidedness"


def structure_sums(layer: Layer) -> Floats:
    """Planes of blocks: the weight of smooth echo, then each measure times that weight."""
    smooth = (layer.small_mean(layer.grain) < _ROUGH_DB).astype(np.float32)
    weight = layer.blocks(smooth)
    dbz = mean_of(layer.blocks(smooth * layer.cell_dbz), weight, doubt=1e-6)

    def less_mean(values: Floats, rows: int, columns: int) -> Floats:
        total, share = window_mean(np.array([values * weight, weight]), rows, columns)
        return values - mean_of(total, share, doubt=1e-6)

    measures = [np.log(np.abs(less_mean(less_mean(dbz, 1, side), side, 1)) + 0.15) for side in _SCALES.values()]
    lopsided = layer.medium_strength - window_mean(layer.medium_strength, 1, 31)
    return np.array([np.ones_like(weight), *measures, np.log(np.abs(lopsided) + 0.3)]) * weight


class Structure:
    """Of a whole volume. The upper sweeps often show the truth, where clutter and blockage hide it on the lowest."""

    def __init__(self, layers: list[Layer]) -> None:
        self._sums = {layer: structure_sums(layer) for layer in layers}
        rows = max(sums.shape[1] for sums in self._sums.values())
        column, upper = np.zeros((2, 1 + len(_NAMES), rows, 120), np.float32)
        for layer, sums in self._sums.items():
            column[:, : sums.shape[1]] += sums
            if layer.elevation > 1.3:
                upper[:, : sums.shape[1]] += sums
        near = column[:, :25].mean(axis=(1, 2), keepdims=True)
        self._volume = (
            _means("column", window_mean(column, *WIDE))
            | _means("region_column", window_mean(column, *REGION))
            | _means("upper", window_mean(upper, *REGION))
        )
        self._near = {name: float(plane[0, 0]) for name, plane in _means("near", near).items()}

    def of(self, layer: Layer) -> Features:
        sums = self._sums[layer]
        own = _means("medium", window_mean(sums, *MEDIUM)) | _means("wide", window_mean(sums, *WIDE))
        return own | self._near | {name: to_length(plane, sums.shape[1]) for name, plane in self._volume.items()}


def _means(prefix: str, sums: Floats) -> dict[str, Floats]:
    means = (sums[1:] + 0.02 * _USUAL) / (sums[0] + 0.02)
    named = {f"{prefix}_{name}": plane for name, plane in zip(_NAMES, means, strict=True)}
    return named | {f"{prefix}_smooth_share": np.sqrt(np.minimum(sums[0], 1))}
