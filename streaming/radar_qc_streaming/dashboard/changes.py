"""What differs between two cleanings of one volume."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from matplotlib.path import Path

from radar_qc.classification.places import Region
from radar_qc.cleaned import FIRST_REMOVED, CleanedSweep
from radar_qc.geometry import ground_range_km
from radar_qc.volume import Mask, Sweep
from radar_qc_streaming.dashboard.planes import NOW_KEPT, NOW_REMOVED, UNCHANGED, Codes


def change_codes(old: CleanedSweep, new: CleanedSweep) -> Codes:
    was_removed, is_removed = old.reason >= FIRST_REMOVED, new.reason >= FIRST_REMOVED
    cases = [is_removed & ~was_removed, was_removed & ~is_removed, new.reason > 0]
    return np.select(cases, [NOW_REMOVED, NOW_KEPT, UNCHANGED], 0).astype(np.uint8)


def count_changes(
    sweeps: Sequence[Sweep],
    old: Sequence[CleanedSweep | None],
    new: Sequence[CleanedSweep | None],
    region: Region | None,
) -> dict[str, Counter[str]]:
    """The bins with `echo`, and those now `removed` and now `kept`: `inside` the region and `outside` it."""
    counts: dict[str, Counter[str]] = {"inside": Counter(), "outside": Counter()}
    for sweep, before, after in zip(sweeps, old, new, strict=True):
        if before and after:
            codes = change_codes(before, after)
            inside = _inside(sweep, after, region) if region else np.zeros(codes.shape, bool)
            for where, found in ("inside", codes[inside]), ("outside", codes[~inside]):
                echo, removed, kept = (int(each.sum()) for each in (found > 0, found == NOW_REMOVED, found == NOW_KEPT))
                counts[where].update(echo=echo, removed=removed, kept=kept)
    return counts


def _inside(sweep: Sweep, cleaned: CleanedSweep, region: Region) -> Mask:
    """The bins with echo in the region."""
    distance, bearing = ground_range_km(cleaned.gates.range_km, sweep.fixed_angle), np.radians(sweep.azimuth)[:, None]
    east, north = distance * np.sin(bearing), distance * np.cos(bearing)
    (left, bottom), (right, top) = np.min(region, axis=0), np.max(region, axis=0)
    inside = (cleaned.reason > 0) & (east >= left) & (east <= right) & (north >= bottom) & (north <= top)
    inside[inside] = Path(region).contains_points(np.column_stack([east[inside], north[inside]]))
    return inside
