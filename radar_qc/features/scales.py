"""How echo varies at each scale. Precipitation has cells and bands; a bloom is grain on an even disc."""

import numpy as np

from radar_qc.features.arrays import where
from radar_qc.features.cells import Features
from radar_qc.features.grid import BLOCK_KM
from radar_qc.features.layer import Layer
from radar_qc.features.sums import Z
from radar_qc.features.windows import MEDIUM, REGION, SMALL, WIDE, block_mean, mean_of, range_mean, window_mean
from radar_qc.volume import Floats

_LEAST_DB = 0.3  # differences enter as logarithms, so that a few spikes do not decide a window


def scales(layer: Layer) -> Features:
    """Means over the cells with echo only, so that gaps do not count as roughness.

    `fine` is the difference of a cell from its small window, `coarse` of a block from its medium window, and `broad`
    of that from its wide window. `gate` is the second difference from gate to gate.
    """
    cover = layer.block_cover
    total = block_mean(layer.dbz)
    dbz = mean_of(total, cover)
    medium = mean_of(window_mean(total, *MEDIUM), layer.medium_cover)
    wide = mean_of(*window_mean(np.array([total, cover]), *WIDE))
    inner, bends, bin_cover = (layer.block_sums[plane] for plane in (Z.INNER, Z.BENDS, Z.COVER))
    by_block = {
        "dBZ": dbz,
        "filling": mean_of(bin_cover, cover),
        "gate": np.log(mean_of(bends, inner, 7, 0.02) + _LEAST_DB),
        "fine": np.log(mean_of(layer.blocks(layer.grain), cover) + _LEAST_DB),
        "coarse": np.log(np.abs(dbz - medium) + _LEAST_DB),
        "broad": np.log(np.abs(medium - wide) + _LEAST_DB),
    }
    weighted = np.array([*by_block.values(), np.ones_like(cover)]) * cover
    features: Features = {f"block_{name}": plane for name, plane in by_block.items()}
    for prefix, window in (("medium", MEDIUM), ("wide", WIDE), ("region", REGION)):
        sums = window_mean(weighted, *window)
        features |= dict(zip((f"{prefix}_{name}" for name in by_block), mean_of(sums[:-1], sums[-1]), strict=True))
        features[f"{prefix}_cover"] = sums[-1]
    return features | {"over_medium": layer.cell_dbz - layer.at(medium), "weakest_dBZ": _weakest(layer)}


def _weakest(layer: Layer) -> Floats:
    """For each range, about the weakest echo that the radar reports there. It shows a threshold, or a deaf receiver."""
    weakest = where(~layer.echo, 20, layer.dbz).reshape(-1, BLOCK_KM * layer.dbz.shape[1]).min(axis=1)
    return np.minimum.accumulate(weakest[::-1])[::-1, None].clip(-15, 20)


def streaks(layer: Layer) -> Features:
    """Interference stands out from the rays beside it all along its length, and grows with range."""
    strength = range_mean(layer.strength[None])[0]
    near = window_mean(1.5 * (strength - window_mean(strength, 1, 3)), 7, 1)  # over the mean of the two beside it
    long_excess = window_mean(strength - window_mean(strength, 1, 11), 21, 1)
    along = np.abs(strength - window_mean(strength, 5, 1))
    streaky, uneven = window_mean(np.array([np.abs(near), along]), 7, SMALL[1])
    return {
        "ray_excess": long_excess.clip(-10, 20),
        "streakiness": np.log((streaky + 0.2) / (uneven + 0.2)),
        "unevenness_along": np.log(uneven + 0.2),
    }
