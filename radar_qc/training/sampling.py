"""Drawing a bounded sample of labelled cells from any number of volumes and their variants."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator

from radar_qc import formats
from radar_qc.classification.classifier import UNKNOWN_FR
from radar_qc.features.evidence import Evidence
from radar_qc.features.grid import AZIMUTHS
from radar_qc.features.layer import Layer
from radar_qc.features.scene import Scene
from radar_qc.settings import Config
from radar_qc.training import recipes
from radar_qc.training.scans import LabelledScan, scans_of, volume_of
from radar_qc.training.scores import CASE_BINS, require_labels
from radar_qc.volume import Floats, Moment

MAX_CELLS = 600_000  # in all, which bounds the memory that training takes
MAX_CELLS_A_DRAW = 1000
ORIGINAL_WEIGHT = 3  # a volume as it was scanned counts as this many variants

# Losing rain costs more the heavier it is, and echo under 0 dBZ matters less either way.
_DBZ_STEPS = [0, 35, 55]
_COSTS = {1: np.array([0.4, 1, 6, 16]), 0: np.array([0.15, 1, 1, 1])}


@dataclass(frozen=True, eq=False)
class Draw:
    """Cells from one volume or variant."""

    radars: frozenset[str]  # whose echo is in it
    features: dict[str, Floats]
    usable: dict[str, np.ndarray]  # for each corrector, the cells that have its moments
    inputs: dict[str, tuple[str, ...]]  # the features of each corrector, and of "reflectivity"
    rain: Floats
    weight: Floats


def draws(
    paths: Sequence[Path], config: Config, seed: int, progress: Callable = lambda items, _: items
) -> Iterator[Draw]:
    """Each volume is read twice: as it is, and then to make variants, some with another's clutter laid over."""
    cells = max(min(MAX_CELLS_A_DRAW, MAX_CELLS // (len(paths) * (recipes.VARIANTS + ORIGINAL_WEIGHT))), 1)
    random, other_echo = np.random.default_rng(seed), []
    for path in progress(paths, "Reading"):
        radar, scans = _read(path, config)
        other_echo.append(sum(int(((scan.labels == 0) & (scan.dbz > 10)).sum()) for scan in scans))
        yield from _draw(scans, {radar}, ORIGINAL_WEIGHT * cells, ORIGINAL_WEIGHT, random)
    chances = np.minimum(other_echo, CASE_BINS) + 1.0

    def partner() -> tuple[str, list[LabelledScan]]:
        return _read(paths[random.choice(len(paths), p=chances / chances.sum())], config)

    for path in progress(paths, "Varying"):
        radar, scans = _read(path, config)
        for others, variant in recipes.variants_of(scans, partner, random):
            yield from _draw(variant, {radar, *others}, cells, 1, random)


def _read(path: Path, config: Config) -> tuple[str, list[LabelledScan]]:
    radar, volume, _ = formats.load(path, config)
    with formats.naming(path):
        require_labels(volume)
        return radar, scans_of(volume)


def _draw(scans: list[LabelledScan], radars: set[str], count: int, weight: float, random: Generator) -> Iterator[Draw]:
    """A draw for each layer. Cells are drawn by their cost; a larger case weighs more, up to a limit."""
    scene = Scene(volume_of(scans))
    costs = {layer: _costs(layer) for layer in scene.layers}
    total = sum(float(cost.sum()) for cost in costs.values())
    for layer, (rain, other) in costs.items():
        cost = rain + other
        chance = np.minimum(cost * count / max(total, 1), 1)
        chosen = np.flatnonzero(random.random(len(cost)) < chance)
        if not len(chosen):
            continue
        evidence = Evidence(layer, scene)
        others = evidence.others()
        groups = {"reflectivity": evidence.reflectivity} | {name: features for name, (features, _) in others.items()}
        features = (
            evidence.reflectivity
            | {"FR": UNKNOWN_FR}
            | {name: value for group in groups.values() for name, value in group.items()}
        )
        scale = weight * np.sqrt(min(total / CASE_BINS, 1)) / total
        yield Draw(
            frozenset(radars),
            {name: layer.at(value)[chosen] for name, value in features.items()},
            {name: present[chosen] for name, (_, present) in others.items()},
            {name: tuple(group) for name, group in groups.items()},
            (rain[chosen] / cost[chosen]).astype(np.float32),
            (scale * cost[chosen] / chance[chosen]).astype(np.float32),
        )


def _costs(layer: Layer) -> np.ndarray:
    """For each cell with echo, what removing its rain would cost, and what keeping its other echo would."""
    labels, costs = layer.sweep.fields[Moment.LABEL].decode(), []
    for label in (1, 0):
        rays, gates = np.nonzero((labels == label) & (layer.values > layer.floor))
        cells = layer.grid.gate_cell[gates] * AZIMUTHS + layer.grid.ray_cell[rays]
        each = _COSTS[label][np.searchsorted(_DBZ_STEPS, layer.values[rays, gates], "right")]
        costs.append(np.bincount(cells, each, layer.rows * AZIMUTHS)[layer.cells])
    return np.array(costs)
