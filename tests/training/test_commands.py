"""train, score and groundmap, and the shipped model's skill, as a user runs them."""

import csv

import pytest

from radar_qc.classification.model import load_model
from radar_qc.formats import uf
from radar_qc.simulate import SimulatedRadar
from radar_qc.state import folder as state_folder

SMALL = {"elevations": (0.5, 1.5, 3.0), "gates": 100, "spacing_m": 1000}


def total(said):
    """HSS, other echo cut and rain kept."""
    (line,) = (line for line in said.splitlines() if line.startswith("all "))
    return [float(word) for word in line.split()[1:4]]


def cases(data, use):
    """Of the 40 cases that the shipped model was built beside."""
    with (data / "radar/labelled/cases.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    first = [*rows[:38], *(row for row in rows if row["case"] in ("helchteren-rain", "jabbeke-rain"))]
    return [f"{row['case']}.uf.gz" for row in first if row["use"] == use]


def test_a_trained_model_has_skill_on_another_radar_and_training_repeats(run, tmp_path):
    files = [tmp_path / f"{seed}.uf" for seed in range(3)]
    for seed, file in enumerate(files):
        file.write_bytes(SimulatedRadar(seed=seed, labels=True, dual_pol=True, **SMALL).uf())
    for name in "ab":
        said = run("train", *files[:2], "--out", tmp_path / name)
        assert "networks for reflectivity, polarimetry, correlation, filter" in said
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert total(run("score", files[2], "--model", tmp_path / "a", "--fields", "z"))[0] > 0.85


@pytest.mark.parametrize("command", ["train", "score"])
def test_a_volume_with_no_labels_is_named(run, tmp_path, command):
    (file := tmp_path / "plain.uf").write_bytes(SimulatedRadar(**SMALL).uf())
    assert "plain.uf: no labels" in run(command, file, *["--out", tmp_path / "model"] * (command == "train"), status=1)


def test_groundmap_builds_a_map_from_each_volume_once(run, tmp_path):
    for number, volume in enumerate(SimulatedRadar(rain=False, **SMALL).series(5)):
        (tmp_path / f"{number}.uf").write_bytes(uf.encode(volume))
    (tmp_path / "copy.uf").write_bytes((tmp_path / "0.uf").read_bytes())
    assert "simradar_47.00N_8.00E: 5 volumes" in run("groundmap", tmp_path, "--state", tmp_path / "state")
    assert state_folder.load(tmp_path / "state", "simradar_47.00N_8.00E").knowledge.ground.at(0.5).on_map(100).any()
    assert "needs at least 4 volumes" in run("groundmap", tmp_path / "0.uf", "--state", tmp_path / "state", status=1)


def test_the_shipped_model_learned_from_the_train_cases_alone(data):
    assert sorted(load_model()[0].sources) == sorted(cases(data, "train"))


@pytest.mark.parametrize(("fields", "least"), [("z", 0.90), ("doppler", 0.91), ("all", 0.95)])
def test_skill_on_radars_that_the_shipped_model_never_saw(run, data, fields, least):
    files = [data / "radar/labelled" / name for name in cases(data, "test")]
    heidke, _, rain_kept = total(run("score", *files, "--fields", fields))
    assert heidke >= least
    assert rain_kept >= 0.98


def test_groundmap_does_not_count_the_sweeps_of_a_volume_as_volumes(run, data, tmp_path):
    assert "not 2" in run("groundmap", data / "radar/originals/scans-avesnes", "--state", tmp_path, status=1)
    assert not state_folder.radars(tmp_path)
