"""Skill on radars that the model has not seen: each `train` radar left out in turn, and the shipped model on `test`.

A model that leaves a radar out learns from no volume, variant or overlay that holds any of that radar's echo.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import get_args

import numpy as np
from labelled import cases

from radar_qc import formats
from radar_qc.classification.groundmap import FEWEST, GroundMap
from radar_qc.cleaned import NO_PROBABILITY, Cleaned
from radar_qc.cli.console import progress
from radar_qc.features.scene import Scene
from radar_qc.pipeline import step
from radar_qc.settings import Config, Settings
from radar_qc.state.site import Knowledge, SiteState
from radar_qc.training import scores
from radar_qc.training.fitting import fit
from radar_qc.training.sampling import draws
from radar_qc.volume import Moment, Volume

FIELDS = get_args(scores.Fields)
PERCENT_EDGES = [0, 10, 30, 50, 70, 90, 101]


class Results:
    def __init__(self) -> None:
        self.scores: dict[str, dict[str, scores.Score]] = defaultdict(dict)
        self.calibration = {fields: np.zeros((3, len(PERCENT_EDGES) - 1)) for fields in FIELDS}

    def add(self, name: str, path: Path, model: str | None) -> None:
        volume = formats.read_file(path)
        for fields in FIELDS:
            cleaned = step(scores.shown(volume, fields), SiteState(), Settings(model=model), learn=False).cleaned
            self.scores[fields][name] = scores.score(volume, cleaned)
            self.calibration[fields] += calibration(Cleaned(volume, cleaned.sweeps))
        for title, state in (("paper, no map", SiteState()), ("paper, all on the map", all_on_the_map(volume))):
            paper = step(scores.shown(volume, "z"), state, Settings(model=model, preset="paper"), learn=False)
            self.scores[title][name] = scores.score(volume, paper.cleaned)

    def show(self, title: str, each_case: bool) -> None:
        print(f"\n{title:24}{scores.HEADER}")
        for fields, by_case in self.scores.items():
            print(f"{fields:24}{sum(by_case.values(), scores.Score())}")
            for name, score in by_case.items() if each_case else ():
                print(f"  {name:22}{score}")
        loss, *where = max(self._losses())
        print(f"The most that more moments cost a case: {100 * loss:.1f} points ({', '.join(where)})")
        for fields, (bins, promised, rain) in self.calibration.items():
            pairs = (f"{said:.2f}: {found:.2f}" for said, found in zip(promised / bins, rain / bins, strict=True))
            print(f"Mean QP against the share that is rain, {fields}: {', '.join(pairs)}")

    def _losses(self) -> list[tuple[float, str, str, str]]:
        return [
            (before - after, name, what, f"{fewer} to {more}")
            for fewer, more in (("z", "doppler"), ("z", "all"), ("doppler", "all"))
            for name, score in self.scores[fewer].items()
            for what, before, after in zip(
                ("other cut", "rain kept"), score.shares, self.scores[more][name].shares, strict=False
            )
            if before is not None and after is not None
        ]


def all_on_the_map(volume: Volume) -> SiteState:
    """A map of this very volume, so that the paper's preset asks its network about all echo in the map's reach."""
    ground, dry = GroundMap(), [(layer, np.zeros(layer.block_cover.shape, bool)) for layer in Scene(volume).layers]
    for _ in range(FEWEST):
        ground = ground.after(dry, volume.time)
    return SiteState(Knowledge(ground))


def calibration(cleaned: Cleaned) -> np.ndarray:
    """By band of QP: labelled bins of 0 dBZ and more, the sum of their QP, and how many are rain."""
    sums = np.zeros((3, len(PERCENT_EDGES) - 1))
    for sweep, result in zip(cleaned.volume.sweeps, cleaned.sweeps, strict=True):
        if result and (field := sweep.field(Moment.LABEL)) and (reflectivity := sweep.field(Moment.REFLECTIVITY)):
            labels = field.decode()
            counted = (labels >= 0) & (reflectivity.decode() >= 0) & (result.probability != NO_PROBABILITY)
            percent = result.probability[counted]
            sums += [
                np.histogram(percent, PERCENT_EDGES, weights=each)[0]
                for each in (None, percent / 100, labels[counted].astype(float))
            ]
    return sums * min(1, scores.CASE_BINS / sums[0].sum())


def leave_one_radar_out() -> Results:
    train, radars, results = cases("train"), defaultdict(list), Results()
    for name, path in train.items():
        radars[formats.load(path, Config())[0]].append(name)
    drawn = list(draws(list(train.values()), Config(), 0, progress))
    with tempfile.TemporaryDirectory() as folder:
        for radar, names in progress(radars.items(), "Leaving out"):
            model = Path(folder, radar)
            model.write_bytes(fit([draw for draw in drawn if radar not in draw.radars], []).to_bytes())
            for name in names:
                results.add(name, train[name], str(model))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", action="store_true", help="a row for each case too")
    each_case = parser.parse_args().cases
    leave_one_radar_out().show("leave one radar out", each_case)
    test = Results()
    for name, path in cases("test").items():
        test.add(name, path, None)
    test.show("test", each_case)


if __name__ == "__main__":
    main()
