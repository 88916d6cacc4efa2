from radar_qc_streaming.core.messages import Result
from support.folder_site import FolderSite
from support.processes import wait_for


def test_parts_wait_across_workers_and_an_incomplete_volume_goes_out_marked(site, data, tmp_path, commands):
    sweeps = sorted((data / "radar/originals/scans-avesnes").iterdir(), key=lambda path: path.name[-17:])[:8]
    first = site.serve()
    site.operate("publish", *sweeps[:3])
    wait_for(lambda: [len(manifest.waiting) for manifest in site.deployment.manifests().values()] == [3])
    first.kill()
    site.operate("publish", *sweeps[3:])
    second = site.serve()
    wait_for(lambda: not any(site.deployment.waiting().values()))
    assert second.stop() == 0
    assert not site.events(Result)  # the first cycle waits for the second
    site.serve(RADAR_QC_PART_WAIT_SECONDS=1)
    assert [(len(one.inputs), one.report.partial) for one in site.wait_for(2)] == [(5, False), (3, True)]
    again = FolderSite(tmp_path / "again", commands)
    again.replay(*sweeps)
    assert again.outcome() == site.outcome()
