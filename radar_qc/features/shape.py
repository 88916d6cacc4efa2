"""Where an echo lies and what shape it has. A bloom is a disc around the radar, and a spoke is a ray."""

import numpy as np

from radar_qc.features.cells import Features
from radar_qc.features.grid import BLOCK_KM
from radar_qc.features.layer import Layer
from radar_qc.features.scene import TOP_KM
from radar_qc.features.sums import Z
from radar_qc.features.windows import mean_of, range_mean, turned, window_mean

_SLOPE_WINDOW = 7, 9  # blocks
_SPOKE_BLOCKS = 21  # 84 km
_CLEAR_OF_CLUTTER_KM = 20


def position(layer: Layer) -> Features:
    return {
        "dBZ": layer.cell_dbz,
        "range": np.log(layer.range_km + 5),
        "height": np.sqrt(layer.height_km.clip(0, TOP_KM)),
        "elevation": np.log(min(max(layer.elevation, 0), 10) + 0.7),
        "gate_length": np.log(min(max(layer.field.gates.spacing_m, 250), 2000) / 500),
    }


def disc(layer: Layer) -> Features:
    """A bloom's strength depends on range alone, and falls smoothly with it."""
    medium = layer.medium_strength
    ring = medium.mean(axis=1, keepdims=True)
    rows = np.arange(len(medium))
    outward = medium[np.minimum(rows + 2, rows[-1])] - medium[np.maximum(rows - 2, 0)]
    sideways = turned(medium, 2) - turned(medium, -2)
    slopes = np.array([outward, np.abs(outward), np.abs(sideways)])
    trend, along, across = window_mean(slopes, *_SLOPE_WINDOW)
    lumps, strength = window_mean(np.array([np.abs(layer.block_strength - medium), medium]), 7, 5)
    return {
        "ring_strength": ring,
        "ring_variation": np.log((medium.std(axis=1, keepdims=True) + 0.5) / (ring + 1)),
        "slope_along": np.log(along + 0.3),
        "slope_across": np.log(across + 0.3),
        "trend": trend / (along + 0.5),
        "lumpiness": np.log(lumps / (strength + 1) + 0.01),
    }


def spoke(layer: Layer) -> Features:
    """A spoke fills its ray but not those beside it, and has one power all along: its dBZ grow as 20 log r."""
    cover, total = range_mean(layer.sums[: Z.SUM + 1])
    ray = window_mean(cover, _SPOKE_BLOCKS, 1)
    gaps = np.minimum(ray, turned(ray, 3))
    beside = np.maximum(turned(gaps, 2), turned(gaps, -5))  # the fuller side, 2 or 5 degrees away
    range_km = layer.range_km[BLOCK_KM // 2 :: BLOCK_KM]
    power, far = mean_of(total, cover) - 20 * np.log10(range_km / 100), cover * (range_km > _CLEAR_OF_CLUTTER_KM)
    length = far.sum(axis=0, keepdims=True) + 0.25
    deviation = np.abs(power - (far * power).sum(axis=0) / length)
    spread, filled = ((far * deviation).sum(axis=0) + 2.5) / length, length * (BLOCK_KM / layer.rows)
    return {
        "spoke": np.maximum(ray - beside, 0),
        "ray_cover": filled,
        "ray_spread": np.log(spread + 1),
        "even_power": np.minimum(2 * filled, 1) * np.exp(-spread / 4 - deviation / 6),
    }
