"""Where clutter lies under rain: how strong that rain is, so that removing the clutter leaves no hole."""

import numpy as np
from numpy.typing import NDArray

from radar_qc.cleaned import Reason
from radar_qc.features.arrays import indices, where
from radar_qc.features.evidence import Evidence
from radar_qc.features.grid import Indices
from radar_qc.features.windows import MEDIUM, SURROUNDINGS, WIDE, mean_of, window_mean
from radar_qc.volume import Floats, Mask
from radar_qc_models.jit import kernel

STANDS_OUT_DB = np.float32(6)  # above the rain around it, an echo is clutter
WET_SHARE = 0.12  # of a window: there is rain about
HOLE_SHARE = 0.5  # of a 5 km x 5 degree window: the cell is a hole in the rain
ENCLOSED_SHARE = 0.65  # of the wide window: it is a larger hole, with clean rain all around
_BESIDE_RAIN = 0.14  # of the surroundings, so four cells


def fill(kept: Mask, clean: Mask, evidence: Evidence, above: Floats) -> tuple[Floats, NDArray[np.uint8]]:
    """For each cell with echo that is not `clean`: the dBZ of the rain there, and the reason of a bin that takes it.

    They are infinite and 0 where there is no rain to hide. `clean` cells are kept whole, and no filter cut them.
    `above` is the dBZ of the rain over each cell on the next higher sweep, infinite where there is none.
    """
    layer = evidence.layer
    level, reason = np.full(len(kept), np.inf, np.float32), np.zeros(len(kept), np.uint8)
    values = np.array([kept, clean, clean * layer.cell_dbz], np.float32)
    blocks = np.array([layer.blocks(each) for each in values])
    wide = window_mean(blocks, *WIDE)
    if blocks.shape[1] > (middle := WIDE[0] // 2):  # near the radar, the window would repeat the first blocks
        wide[:, :middle] = wide[:, middle, None]
    rain_near = layer.at(np.maximum(window_mean(blocks[0], *MEDIUM), wide[0] / 2))
    doubtful = indices(~clean & (rain_near > 0))
    cells = layer.among(doubtful)
    around = np.array([cells.means(layer.plane(each), SURROUNDINGS) for each in values])
    enclosing = where(wide[1] <= ENCLOSED_SHARE, np.inf, mean_of(wide[2], wide[1]))
    _fill(doubtful, around, cells.at(enclosing), rain_near, layer.cell_dbz, above, reason, level)
    return level, reason


@kernel
def _fill(
    doubtful: Indices,
    around: Floats,
    enclosing: Floats,
    rain_near: Floats,
    dbz: Floats,
    above: Floats,
    reason: NDArray[np.uint8],
    level: Floats,
) -> None:
    """For each doubtful cell: `around` is the share of its surroundings that is kept, that is clean, and the mean of
    their clean dBZ; `enclosing` is the dBZ of the rain that encloses it, or infinite.
    """
    for i in range(len(doubtful)):
        cell, kept, clean = doubtful[i], around[0, i], around[1, i]
        level[cell] = around[2, i] / clean if clean else above[cell]
        if clean and kept >= HOLE_SHARE:
            reason[cell] = Reason.FILLED_FROM_NEIGHBOURS.value
        elif rain_near[cell] > WET_SHARE and dbz[cell] > above[cell] + STANDS_OUT_DB:
            reason[cell], level[cell] = Reason.FILLED_FROM_ABOVE.value, above[cell]
        elif enclosing[i] < np.inf:
            reason[cell], level[cell] = Reason.FILLED_FROM_NEIGHBOURS.value, enclosing[i]
        elif kept > _BESIDE_RAIN and (dbz[cell] > level[cell] or not clean):
            reason[cell] = Reason.OBSCURED.value
