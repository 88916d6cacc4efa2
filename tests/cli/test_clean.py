import gzip
import os
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import radar_qc
from radar_qc import formats
from radar_qc.batch import cleaning as batch
from radar_qc.cleaned import Reason
from radar_qc.settings import Config
from radar_qc.simulate import START
from radar_qc.state.site import SiteState
from support.uf_builder import blocks_of, build, rays, records

LATER = START + timedelta(minutes=5)


def times(folder):
    return {path.name: formats.read_file(path).time for path in folder.iterdir()}


def lowest(path):
    return formats.read_cleaned(path.read_bytes()).sweeps[0]


def test_good_files_are_cleaned_and_bad_ones_named(run, scan, radar, tmp_path):
    files = {"later.uf.gz": gzip.compress(radar.uf(LATER)), "cut.uf": radar.uf()[:300_001], "empty.uf": b""}
    files |= {"velocity.uf": build(rays(names=("VR",))), "rhi.uf": build(rays(mode=3)), ".hidden": b""}
    for name, content in files.items():
        scan.with_name(name).write_bytes(content)
    said = run("clean", scan.parent, scan, tmp_path / "absent.uf", "--out", tmp_path / "out", status=1)
    assert times(tmp_path / "out").keys() == {"scan.uf", "later.uf", "cut.uf", "rhi.uf"}
    for words in (
        "scan.uf: DZ, removed",
        "empty.uf: the file is empty",
        "absent.uf: No such file",
        "velocity.uf: no reflectivity among the fields (VR)",
        "cut.uf: the file is cut short after",
        "rhi.uf: DZ, passed through unjudged",
    ):
        assert words in said
    assert ".hidden" not in said
    assert formats.read_file(tmp_path / "out/cut.uf").partial
    assert set(np.unique(lowest(tmp_path / "out/rhi.uf").reason)) == {Reason.NO_ECHO, Reason.UNJUDGED}


def test_the_bytes_do_not_depend_on_other_files_or_on_jobs(run, scan, radar, tmp_path):
    for minutes in (5, 10, 15):
        scan.with_name(f"{minutes}.uf").write_bytes(radar.uf(START - timedelta(minutes=minutes)))
    run("clean", scan.parent, "--out", tmp_path / "together", "--jobs", 3)
    run("clean", scan, "--out", tmp_path / "alone")
    assert (tmp_path / "together/scan.uf").read_bytes() == (tmp_path / "alone/scan.uf").read_bytes()


@pytest.mark.parametrize("jobs", [1, 3])
def test_inputs_of_one_name_never_overwrite_each_other(run, scan, radar, tmp_path, jobs):
    other, copy, out = tmp_path / "scan.uf.gz", tmp_path / "scan.uf", tmp_path / "out"
    other.write_bytes(gzip.compress(radar.uf(LATER)))
    copy.write_bytes(scan.read_bytes())
    wanted = {"scan.uf": START, "scan-20240501T210500Z.uf": LATER, "scan-20240501T210000Z.uf": START}
    for inputs in ([scan, other, copy], [scan, other, copy], [other]):
        run("clean", *inputs, "--out", out, "--jobs", jobs)
        assert times(out) == wanted


def test_an_output_never_overwrites_an_input_or_a_stranger(run, scan, tmp_path):
    original, linked, elsewhere = scan.read_bytes(), tmp_path / "link", tmp_path / "scan.uf"
    linked.symlink_to(scan.parent)
    assert "would overwrite the input" in run("clean", scan, "--out", linked, status=1)
    elsewhere.write_bytes(original)
    run("clean", elsewhere, "--out", scan.parent)
    assert scan.read_bytes() == original
    assert len(times(scan.parent)) == 2


def test_settings_come_from_flags_and_the_radars_section(run, scan, tmp_path):
    (tmp_path / "qc.toml").write_text('[radar."simradar_47.00N_8.00E"]\nreplace = "DZ"\nutc_offset = 2\n')
    removed = []
    for threshold in (0.1, 0.9):
        run("clean", scan, "--out", tmp_path / "out", "--config", tmp_path / "qc.toml", "--threshold", threshold)
        fields = formats.read_file(tmp_path / "out/scan.uf").sweeps[0].fields
        for blocks in map(blocks_of, records((tmp_path / "out/scan.uf").read_bytes())):
            assert_array_equal(blocks["DZ"][1], blocks["ZE"][1])
        removed.append(np.isnan(fields["ZE"].decode()).sum())
    assert removed[0] < removed[1]


@pytest.mark.parametrize("flags", [["--threshold", 2], ["--format", "grib"], ["--state", "."], ["--model", "absent"]])
def test_wrong_usage_exits_with_2(run, scan, tmp_path, flags):
    run("clean", scan, "--out", tmp_path / "out", *flags, status=2)
    assert not (tmp_path / "out").exists()


def test_a_state_is_used_and_left_alone(run, scan, tmp_path):
    cleaner = radar_qc.Cleaner()
    cleaner.states["simradar_47.00N_8.00E"] = SiteState(bypassed=True)
    cleaner.save(tmp_path / "state")
    (file,) = tmp_path.glob("state/**/*.state")
    before = file.stat().st_mtime_ns, file.read_bytes()
    assert "unjudged" in run("clean", scan, "--out", tmp_path / "out", "--state", tmp_path / "state")
    assert (file.stat().st_mtime_ns, file.read_bytes()) == before


def test_a_fault_of_ours_costs_one_file(scan, tmp_path, monkeypatch):
    def step(volume, *arguments, real=batch.step, **options):
        return real(volume, *arguments, **options) if volume.site.name == "SIMRADAR" else 1 / 0

    monkeypatch.setattr(batch, "step", step)
    (tmp_path / "odd.uf").write_bytes(build(rays()))
    failed, done = batch.clean_files([tmp_path / "odd.uf", scan], tmp_path / "out", Config(), lambda _: SiteState())
    assert "odd.uf: a fault in radar-qc: ZeroDivisionError" in failed.cause
    assert done.output.exists()


def test_copies_cleaned_side_by_side_each_get_an_output(run, scan, tmp_path):
    copies = [tmp_path / str(number) / scan.name for number in range(8)]
    for copy in copies:
        copy.parent.mkdir()
        copy.write_bytes(scan.read_bytes())
    run("clean", *copies, "--out", tmp_path / "out", "--jobs", 4)
    assert len(times(tmp_path / "out")) == len(copies)


def test_a_killed_job_is_reported(scan, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "step", lambda *_, **__: os._exit(9))
    (tmp_path / "odd.uf").write_bytes(build(rays()))
    with pytest.raises(radar_qc.InputError, match="a job was killed"):
        list(batch.clean_files([tmp_path / "odd.uf", scan], tmp_path / "out", Config(), lambda _: SiteState(), 2))


def test_the_files_of_a_volume_are_put_together(run, data, tmp_path):
    run("clean", data / "radar/originals/scans-avesnes", "--out", tmp_path / "out", "--format", "uf", "--jobs", 2)
    volumes = [formats.read_file(path) for path in (tmp_path / "out").iterdir()]
    assert [(volume.format, len(volume.sweeps), volume.partial) for volume in volumes] == [("uf", 5, False)] * 2


def test_two_copies_of_an_odim_volume_give_two_outputs(run, scan, tmp_path):
    odim = radar_qc.clean(scan, tmp_path / "odim", format="odim")
    odim.with_name("copy.h5").write_bytes(odim.read_bytes())
    run("clean", odim.parent, "--out", tmp_path / "out")
    assert times(tmp_path / "out") == {"copy.h5": START, odim.name: START}


def test_cleaning_uf_imports_nothing_heavy_but_numba(scan, tmp_path):
    script = (
        "import atexit, sys, radar_qc_streaming.cli as cli; atexit.register(lambda: print(*sys.modules)); cli.main()"
    )
    command = [sys.executable, "-c", script, "clean", scan, "--out", tmp_path / "out"]
    for _ in range(2):  # the first may compile
        loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "numba" in loaded
    assert not loaded & {"sklearn", "pandas", "matplotlib", "pyart", "xarray", "h5py", "kafka"}
