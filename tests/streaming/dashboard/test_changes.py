import numpy as np

from radar_qc.cleaned import CleanedSweep, Reason
from radar_qc.volume import Moment
from radar_qc_streaming.dashboard.changes import count_changes
from support import feeds


def test_changes_are_counted_inside_and_outside_the_region():
    sweep = feeds.radar(0).volume().sweeps[0]
    gates = sweep.field(Moment.REFLECTIVITY).gates
    old = np.full((feeds.RAYS, gates.count), Reason.PRECIPITATION, np.uint8)
    old[:, 10:], old[60, :3] = Reason.NO_ECHO, Reason.SPOKE
    new = old.copy()
    new[:30, :5], new[90, :2], new[60, :3] = Reason.LABELLED_OTHER, Reason.SPECKLE, Reason.HAIL
    before, after = ([CleanedSweep(gates, reason.astype(np.float32), reason, reason)] for reason in (old, new))
    assert count_changes([sweep], before, after, ((0, 0), (50, 0), (0, 50))) == {
        "inside": {"echo": 300, "removed": 150, "kept": 0},
        "outside": {"echo": 900, "removed": 2, "kept": 3},
    }
