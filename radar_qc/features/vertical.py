"""What lies above and below an echo. Rain is deep; clutter and blooms are not."""

import numpy as np

from radar_qc.features.grid import BLOCK_DEGREES, BLOCK_KM
from radar_qc.features.layer import Features, Layer
from radar_qc.features.scene import Scene
from radar_qc.features.windows import to_length
from radar_qc.volume import Floats

_CLEAR_GAP = 1.3  # degrees: a beam this much higher no longer overlaps


def column(layer: Layer, scene: Scene) -> Features:
    any_height, above_low, above_middle, above_high = scene.wide_columns[:, : layer.rows // BLOCK_KM]
    region_middle, region_high = scene.regional_columns[:, : layer.rows // BLOCK_KM]
    return {
        "aloft": np.sqrt(layer.at(scene.aloft[: layer.rows])),
        "wide_column": any_height,
        "wide_above_1.5km": above_low,
        "wide_above_2.5km": above_middle,
        "wide_above_3.5km": above_high,
        "region_above_2.5km": region_middle,
        "region_above_3.5km": region_high,
        "ceiling": scene.ceiling_km[: layer.rows],
        "height_variation": scene.variation_at(layer.height_km),
    }


def next_above(layer: Layer, scene: Scene) -> Features:
    """VGZ in dB a degree; 0 where no higher sweep looked."""
    upper = scene.above(layer)
    if upper is None:
        return {"VGZ": 0.0}
    drop = layer.at(_where_seen(layer.strength - to_length(upper.strength, layer.rows), upper))
    return {"VGZ": np.clip(drop / max(upper.elevation - layer.elevation, 0.7), -10, 30)}


def well_above(layer: Layer, scene: Scene) -> Features:
    upper = scene.above(layer, _CLEAR_GAP)
    if upper is None:
        return {"seen_above": 0.0, "strength_above": 0.0, "loss_above": 0.0}
    medium = layer.medium_strength
    loss = (medium - to_length(upper.medium_strength, len(medium))) / (medium + 3)
    return {
        "seen_above": _where_seen(np.ones_like(medium), upper),
        "strength_above": _where_seen(to_length(upper.smooth, layer.rows), upper),
        "loss_above": _where_seen(np.clip(loss, -0.5, 1), upper),
    }


def next_below(layer: Layer, scene: Scene) -> Features:
    lower = scene.below(layer)
    if lower is None:
        return {"gain_below": 0.0}
    gain = _where_seen(to_length(lower.smooth, layer.rows) - layer.smooth, lower)
    return {"gain_below": np.clip(layer.at(gain), -15, 25)}


def _where_seen(plane: Floats, other: Layer) -> Floats:
    """A plane of cells or blocks, with 0 where the other layer did not look."""
    scanned, reach = other.grid.scanned, other.grid.reach
    if plane.shape[1] < len(scanned):
        scanned, reach = scanned[::BLOCK_DEGREES], reach // BLOCK_KM
    seen = to_length(plane[:reach], len(plane))
    return seen if scanned.all() else seen * scanned
