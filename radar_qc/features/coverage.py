"""Where a sweep looked, judged from its data alone.

Formats pad short sweeps and fill lost rays with "no echo", and a Py-ART Radar cannot say which is which. So the
declared size of a sweep is not believed: the same scan then has the same coverage by every way in.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from radar_qc.geometry import Gates
from radar_qc.volume import Floats, Mask
from radar_qc_models.jit import kernel

CUT_OFF_DEGREES = 4  # echo that ends at one range over so much azimuth did not end by itself
GAP_EDGE_KM = 10  # a ray with so much echo is not followed by a wholly empty one, unless that was lost or blanked
WIDE_ECHO_DEGREES = 20  # wider than a spoke, whose edges are sharp too


@dataclass(frozen=True, eq=False)
class Coverage:
    gates: int  # up to and including the farthest with echo; 0 for an empty sweep
    cut_off: bool  # the echo runs into the end of what was scanned
    ends: NDArray[np.int32]  # the same as `gates` for each ray
    lost: Mask  # the rays with no echo that lie in a gap with sharp edges

    @classmethod
    def of(cls, values: Floats, floor: Floats, azimuth: NDArray[np.float64], gates: Gates) -> Self:
        count, end = _echo_on_rays(values, floor)
        farthest = int(end.max())
        ray_degrees = min(360 / len(azimuth), 1.0)
        at_end = (end > max(farthest - 1000 / gates.spacing_m - 0.5, 0)).sum() * ray_degrees
        lost = _in_sharp_gaps(count * gates.spacing_m / 1000, azimuth, ray_degrees)
        return cls(farthest, bool(at_end >= CUT_OFF_DEGREES), end, lost)


def _in_sharp_gaps(echo_km: np.ndarray, azimuth: NDArray[np.float64], ray_degrees: float) -> Mask:
    lost = np.zeros(len(azimuth), bool)
    if echo_km.all() or not echo_km.any():
        return lost
    order = np.argsort(azimuth, kind="stable")
    filled = echo_km[order] > 0
    order = np.roll(order, -np.flatnonzero(filled & ~np.roll(filled, 1))[0])  # now it starts with a run of echo
    echo_km = echo_km[order]
    ends = np.append(np.flatnonzero(np.diff(echo_km > 0)) + 1, len(order))
    lengths = np.diff(ends, prepend=0)
    runs, gaps = lengths[::2] * ray_degrees, lengths[1::2] * ray_degrees
    edge_km = np.maximum(echo_km[ends[::2] - 1], echo_km[ends[1::2] % len(order)])
    between_wide_echo = np.minimum(runs, np.roll(runs, -1)) >= np.minimum(3 * gaps, WIDE_ECHO_DEGREES)
    is_lost = np.zeros(len(lengths), bool)
    is_lost[1::2] = between_wide_echo & (edge_km >= GAP_EDGE_KM)
    lost[order] = is_lost.repeat(lengths)
    return lost


@kernel
def _echo_on_rays(values: Floats, floor: Floats) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """For each ray, the number of gates with echo, and one past the last of them."""
    count, end = np.zeros(len(values), np.int32), np.zeros(len(values), np.int32)
    for ray in range(len(values)):
        found = last = np.int32(0)
        for gate in range(len(floor)):
            echo = values[ray, gate] > floor[gate]
            found = np.int32(found + echo)
            last = max(last, np.int32(gate + 1) if echo else np.int32(0))
        count[ray], end[ray] = found, last
    return count, end
