"""What all commands have in common."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from radar_qc.simulate import SimulatedRadar


def test_help_has_groups_and_there_is_a_version(run):
    said = run("--help")
    assert said.index("Cleaning files") < said.index("Steering a service") < said.index("rollback")
    assert "--threshold" in run("clean", "-h")
    assert run("--version") == f"radar-qc {version('radar-qc')}\n"


@pytest.mark.parametrize("command", ["info", "score", "plot"])
def test_a_files_name_stays_text_and_a_folder_stands_for_its_files(run, tmp_path, command):
    (folder := tmp_path / "in").mkdir()
    file = folder / os.fsdecode(b"caf\xe9\x1b[2J.uf")
    file.write_bytes(SimulatedRadar(elevations=(0.5, 1.5), gates=60, labels=True).uf())
    assert "caf??[2J.uf" in run(command, *([file, "--out", tmp_path] if command == "plot" else [folder]))
    file.write_bytes(b"junk")
    assert "caf??[2J.uf: not a radar volume" in run(command, file, status=1)


@pytest.mark.parametrize("command", ["clean", "plot", "score", "replay"])
def test_a_radars_missing_model_is_refused_before_any_volume(run, scan, tmp_path, command):
    (tmp_path / "qc.toml").write_text('[radar."simradar_47.00N_8.00E"]\nmodel = "absent"')
    places = ["--out", tmp_path / "out"] * (command != "score") + ["--state", tmp_path / "s"] * (command == "replay")
    assert "the model absent" in run(command, scan, *places, "--config", tmp_path / "qc.toml", status=2)


def test_an_output_that_cannot_be_is_refused_before_the_work(run, scan):
    assert "that is a folder" in run("train", scan, "--out", scan.parent, status=2)
    assert "that is an input" in run("train", scan.parent, "--out", scan, status=2)
    assert f"{scan}: File exists" in run("replay", scan, "--out", scan, "--state", scan.parent / "s", status=1)


def test_text_that_the_terminal_cannot_show_is_no_crash(scan):
    file, script = scan.rename(scan.with_name("Zoë.uf")), Path(sys.executable).with_name("radar-qc")
    assert rb"Zo\xeb.uf" in subprocess.check_output(
        [script, "info", file], env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )


def test_a_folder_of_folders_gets_advice(run, tmp_path):
    (tmp_path / "archive/2024").mkdir(parents=True)
    assert "subfolders are not searched" in run("clean", tmp_path / "archive", "--out", tmp_path / "out", status=2)
