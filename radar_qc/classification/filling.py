"""Where clutter lies under rain: how strong that rain is, so that removing the clutter leaves no hole."""

import numpy as np
from numpy.typing import NDArray

from radar_qc.cleaned import Reason
from radar_qc.features.evidence import Evidence
from radar_qc.features.grid import AZIMUTHS, Indices
from radar_qc.features.windows import MEDIUM, window_mean
from radar_qc.volume import Floats, Mask
from radar_qc_models.jit import kernel

STANDS_OUT_DB = 6.0  # above the rain around it, an echo is clutter
WET_SHARE = 0.12  # of a window: there is rain about
HOLE_SHARE = 0.5  # of a 5 km x 5 degree window: the cell is a hole in the rain
_HALF = 2  # cells to each side
_TRUST_IN_CUT = 0.02  # a kept cell that the processor's filter cut says little of the rain's level


def fill(reason: NDArray[np.uint8], kept: Mask, evidence: Evidence, above: Floats) -> Floats:
    """The dBZ of the rain at each cell with echo, infinite where there is none or it is not needed.

    Removed cells that lie under rain are marked so in `reason`. `above` is the dBZ of the rain over each cell on the
    next higher sweep, infinite where there is none.
    """
    layer, cut = evidence.layer, evidence.cut_by_filter
    rain_near = layer.at(window_mean(layer.blocks(kept), *MEDIUM))
    trust = layer.plane(kept * (1 - cut * np.float32(1 - _TRUST_IN_CUT)))
    level = np.full(len(kept), np.inf, np.float32)
    doubtful = np.flatnonzero((~kept | cut) & (rain_near > 0))
    _fill(layer.cells, doubtful, rain_near, above, trust, layer.dbz, reason, level)
    return level


@kernel
def _fill(
    cells: Indices,
    doubtful: NDArray[np.intp],
    rain_near: Floats,
    above: Floats,
    trust: Floats,
    dbz: Floats,
    reason: NDArray[np.uint8],
    level: Floats,
) -> None:
    rows = np.minimum(np.maximum(np.arange(-_HALF, len(trust) + _HALF), 0), len(trust) - 1).astype(np.uint32)
    azimuths = (np.arange(-_HALF, AZIMUTHS + _HALF) % AZIMUTHS).astype(np.uint32)
    for i in doubtful:
        row, azimuth = np.uint32(cells[i] // np.uint32(AZIMUTHS)), np.uint32(cells[i] % np.uint32(AZIMUTHS))
        rain = weight = total = np.float32(0)
        for down in range(2 * _HALF + 1):
            for across in range(2 * _HALF + 1):
                near = rows[np.uint64(row + down)], azimuths[np.uint64(azimuth + across)]
                rain += np.float32(trust[near] > 0)
                weight, total = weight + trust[near], total + trust[near] * dbz[near]
        share, level[i] = rain / (2 * _HALF + 1) ** 2, total / weight if weight else np.inf
        if trust[row, azimuth]:
            continue
        if share >= HOLE_SHARE:
            reason[i] = Reason.FILLED_FROM_NEIGHBOURS.value
        elif rain_near[i] > WET_SHARE and dbz[row, azimuth] > above[i] + STANDS_OUT_DB:
            reason[i], level[i] = Reason.FILLED_FROM_ABOVE.value, above[i]
        elif share > WET_SHARE and dbz[row, azimuth] > level[i]:
            reason[i] = Reason.OBSCURED.value
