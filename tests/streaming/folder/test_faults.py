import itertools
import resource
import signal
import sys

import pytest

from radar_qc.state import folder as state_folder
from radar_qc_streaming.core.messages import Result
from support.feeds import radar_id, undisturbed, write_scans
from support.folder_site import FolderSite
from support.processes import Fault, wait_for

EFFECTS = "os:fsync", "os:replace", "os:link", "radar_qc_streaming.folder.journal:Journal.set_manifest"


def test_kill_9_at_each_step_publishes_and_learns_each_volume_once(tmp_path, commands):
    """A consumer takes the outputs away after the kill, so one that is published twice would be seen twice."""
    for nth in itertools.count(1):
        site = FolderSite(tmp_path / str(nth), commands)
        site.replay(*write_scans(site.inbox, (0,), [0]))
        write_scans(site.inbox, (0,), [1])
        first = site.serve(fault=Fault(EFFECTS, nth))
        wait_for(lambda: not first.is_running or "echo removed" in first.output)  # noqa: B023
        survived = first.stop() == 0
        consumed = {path.name: path.read_bytes() for path in site.out.glob("[!.]*")}
        for name in consumed:
            (site.out / name).unlink()
        write_scans(site.inbox, (0,), [2])
        second = site.serve()
        site.wait_for(3)
        assert second.stop() == 0
        outputs, states = site.outcome()
        assert not consumed.keys() & outputs.keys()
        assert (consumed | outputs, states) == undisturbed((0,), 3)
        assert state_folder.load(site.state, radar_id(0)).to_bytes() == states[radar_id(0)]
        assert len(site.events()) == 3
        assert not list(site.state.rglob("*.part"))
        if survived:
            break
    assert nth > 7


def test_sigterm_finishes_the_volume_in_hand(site):
    write_scans(site.inbox, (0,), range(30))
    assert site.serve(fault=Fault(("radar_qc.pipeline:step",), nth=2, signal=signal.SIGTERM)).wait() == 0
    assert site.outcome() == undisturbed((0,), 2)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_is_waited_out(site):
    service = site.serve()
    site.drop_scans(0)
    unlimited = resource.prlimit(service.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (20_000, unlimited[1]))
    write_scans(site.inbox, (0,), [1, 2])
    service.wait_to_say("File too large")
    assert len(site.events()) == 1
    resource.prlimit(service.pid, resource.RLIMIT_FSIZE, unlimited)
    assert len(site.wait_for(3, Result)) == len(site.events())
    assert site.outcome() == undisturbed((0,), 3)
