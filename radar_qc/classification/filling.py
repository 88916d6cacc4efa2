"""Where clutter lies under rain: how strong that rain is, so that removing the clutter leaves no hole."""

import numpy as np
from numpy.typing import NDArray

from radar_qc.cleaned import Reason
from radar_qc.features.evidence import Evidence
from radar_qc.features.grid import AZIMUTHS, Indices
from radar_qc.features.windows import MEDIUM, WIDE, mean_of, window_mean
from radar_qc.volume import Floats, Mask
from radar_qc_models.jit import kernel

STANDS_OUT_DB = 6.0  # above the rain around it, an echo is clutter
WET_SHARE = 0.12  # of a window: there is rain about
HOLE_SHARE = 0.5  # of a 5 km x 5 degree window: the cell is a hole in the rain
ENCLOSED_SHARE = 0.65  # of the wide window: it is a larger hole, with clean rain all around
_HALF = 2  # cells to each side


def fill(kept: Mask, clean: Mask, evidence: Evidence, above: Floats) -> tuple[Floats, NDArray[np.uint8]]:
    """For each cell with echo that is not `clean`: the dBZ of the rain there, and the reason of a bin that takes it.

    They are infinite and 0 where there is no rain to hide. `clean` cells are kept whole, and no filter cut them.
    `above` is the dBZ of the rain over each cell on the next higher sweep, infinite where there is none.
    """
    layer = evidence.layer
    blocks = layer.blocks(kept)
    wide = window_mean(np.stack([blocks, layer.blocks(clean), layer.blocks(clean * layer.cell_dbz)]), *WIDE)
    if len(blocks) > (middle := WIDE[0] // 2):  # near the radar, the window would count the first blocks many times
        wide[:, :middle] = wide[:, middle, None]
    rain_near = layer.at(np.maximum(window_mean(blocks, *MEDIUM), wide[0] / 2))
    level, reason = np.full(len(kept), np.inf, np.float32), np.zeros(len(kept), np.uint8)
    doubtful = np.flatnonzero(~clean & (rain_near > 0))
    planes = layer.plane(kept), layer.plane(clean), layer.dbz
    _fill(layer.cells, doubtful, rain_near, above, *planes, reason, level)
    unfilled = doubtful[(reason[doubtful] == 0) | (reason[doubtful] == Reason.OBSCURED)]
    enclosed = unfilled[layer.at(wide[1], among=unfilled) > ENCLOSED_SHARE]
    level[enclosed], reason[enclosed] = (
        layer.at(mean_of(wide[2], wide[1]), among=enclosed),
        Reason.FILLED_FROM_NEIGHBOURS,
    )
    return level, reason


@kernel
def _fill(
    cells: Indices,
    doubtful: NDArray[np.intp],
    rain_near: Floats,
    above: Floats,
    kept: Mask,
    clean: Mask,
    dbz: Floats,
    reason: NDArray[np.uint8],
    level: Floats,
) -> None:
    rows = np.minimum(np.maximum(np.arange(-_HALF, len(kept) + _HALF), 0), len(kept) - 1).astype(np.uint32)
    azimuths = (np.arange(-_HALF, AZIMUTHS + _HALF) % AZIMUTHS).astype(np.uint32)
    for i in doubtful:
        row, azimuth = np.uint32(cells[i] // np.uint32(AZIMUTHS)), np.uint32(cells[i] % np.uint32(AZIMUTHS))
        rain = count = total = np.float32(0)
        for down in range(2 * _HALF + 1):
            for across in range(2 * _HALF + 1):
                near = rows[np.uint64(row + down)], azimuths[np.uint64(azimuth + across)]
                rain += np.float32(kept[near])
                count, total = count + np.float32(clean[near]), total + np.float32(clean[near]) * dbz[near]
        share, level[i] = rain / (2 * _HALF + 1) ** 2, total / count if count else above[i]
        if count and share >= HOLE_SHARE:
            reason[i] = Reason.FILLED_FROM_NEIGHBOURS.value
        elif rain_near[i] > WET_SHARE and dbz[row, azimuth] > above[i] + STANDS_OUT_DB:
            reason[i], level[i] = Reason.FILLED_FROM_ABOVE.value, above[i]
        elif share > WET_SHARE and (dbz[row, azimuth] > level[i] or not count):
            reason[i] = Reason.OBSCURED.value
