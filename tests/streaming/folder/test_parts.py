"""Volumes that come as a file for each moment (Helchteren) or each sweep (Avesnes)."""

import shutil

import pytest

from radar_qc.volume import Moment
from radar_qc_streaming.core.messages import Result, Skipped
from support.folder_site import FolderSite
from support.processes import wait_for


@pytest.fixture
def moments(data):
    """DBZH, then RHOHV, of one cycle after another."""
    return sorted((data / "radar/originals/series-helchteren").iterdir())


@pytest.fixture
def sweeps(data):
    return sorted((data / "radar/originals/scans-avesnes").iterdir(), key=lambda path: path.name[-17:])


def waiting(site):
    return sum(len(manifest.waiting) for manifest in site.deployment.manifests().values())


def test_parts_wait_through_a_kill_and_give_what_a_replay_gives(tmp_path, site, commands, sweeps):
    service = site.serve()
    for path in sweeps[:3]:
        site.drop(path.name, path.read_bytes())
    service.wait_to_say("ready")
    wait_for(lambda: waiting(site) == 3)
    service.kill()
    shutil.rmtree(site.inbox)
    for path in sweeps[3:]:
        site.drop(path.name, path.read_bytes())
    site.serve()
    results = site.wait_for(2)
    assert [(len(result.inputs), result.report.partial) for result in results] == [(5, False), (5, False)]
    again = FolderSite(tmp_path / "again", commands)
    again.replay(*sweeps)
    assert again.outcome() == site.outcome()
    assert not list(site.state.glob("radars/*/parts/*"))


def test_a_missing_part_is_waited_for_a_limited_time_and_is_not_learned_when_it_comes(site, moments):
    site.replay(*moments[:2])
    assert site.deployment.volume(site.events(Result)[0]).sweeps[0].field(Moment.RHOHV)
    service = site.serve(RADAR_QC_PART_WAIT_SECONDS=1)
    site.drop(moments[2].name, moments[2].read_bytes())
    alone = site.wait_for(2)[1]
    assert alone.report.partial
    assert (alone.published - alone.arrived).total_seconds() >= 1
    states = site.outcome()[1]

    site.drop(moments[3].name, moments[3].read_bytes())
    site.wait_for(1, Skipped)
    site.drop("copy.hdf", moments[2].read_bytes())
    assert site.wait_for(3)[2].report.learning.update == "off"
    assert service.stop() == 0
    assert site.outcome()[1] == states
