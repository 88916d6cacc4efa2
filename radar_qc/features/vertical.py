"""What lies above and below an echo. Rain is deep; clutter and blooms are not."""

import numpy as np

from radar_qc.features.cells import Feature, Features
from radar_qc.features.grid import BLOCK_DEGREES, BLOCK_KM
from radar_qc.features.layer import Layer
from radar_qc.features.scene import TOP_KM, Scene
from radar_qc.features.windows import MEDIUM, WIDE, mean_of, to_length, window_mean
from radar_qc.geometry import beam_height_km
from radar_qc.volume import Floats

_CLEAR_GAP = 1.3  # degrees: a beam this much higher no longer overlaps
_LOSS_FEATURES = "medium_seen", "medium_loss", "wide_seen", "wide_loss", "silent_above", "sqrt_gap_km", "log_gap"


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
        "height_strength": scene.strength_at(layer.height_km),
    } | {name: plane[: layer.rows // BLOCK_KM] for name, plane in scene.heights.items()}


def wide_loss(layer: Layer, scene: Scene) -> Features:
    """The share of strength that the next sweep up has lost, over the part of each window where that sweep looked.

    It is `silent` where it has no echo that far out or on that ray. That is weak evidence: it may not have looked.
    """
    upper, own = scene.above(layer), layer.block_strength
    if upper is None:
        return dict.fromkeys(_LOSS_FEATURES, 0.0)
    seen = _where_seen(np.ones_like(own), upper)
    planes = np.array([seen * layer.block_cover, seen * own, seen * to_length(upper.block_strength, len(own))])
    planes = np.concatenate([planes, layer.block_cover[None]])
    values: list[Feature] = []
    for window in (MEDIUM, WIDE):
        looked, below, above, cover = window_mean(planes, *window)
        values += [mean_of(looked, cover), np.clip(mean_of(below - above, below + cover), -0.5, 1)]
    beyond = layer.range_km[::BLOCK_KM] >= upper.seen_rows
    silent = (1 - seen) * upper.grid.scanned[1::BLOCK_DEGREES] * ~(beyond & upper.coverage.cut_off)
    gap_km = np.clip(beam_height_km(layer.range_km, upper.elevation) - layer.height_km, 0, TOP_KM)
    values += [silent, np.sqrt(gap_km), np.log(upper.elevation - layer.elevation)]
    return dict(zip(_LOSS_FEATURES, values, strict=True))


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
        "loss_above": _where_seen(loss.clip(-0.5, 1), upper),
    }


def next_below(layer: Layer, scene: Scene) -> Features:
    lower = scene.below(layer)
    if lower is None:
        return {"gain_below": 0.0}
    gain = _where_seen(to_length(lower.smooth, layer.rows) - layer.smooth, lower)
    return {"gain_below": np.clip(layer.at(gain), -15, 25)}


def _where_seen(plane: Floats, other: Layer) -> Floats:
    """A plane of cells or blocks, with 0 where the other layer did not look."""
    scanned, reach = other.seen_azimuths, other.seen_rows
    if plane.shape[1] < len(scanned):
        scanned, reach = scanned[1::BLOCK_DEGREES], reach // BLOCK_KM
    seen = to_length(plane[:reach], len(plane))
    return seen if scanned.all() else seen * scanned
