"""Online learning of a radar's primary judge by recursive WLSE, guarded by the model's reference samples."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from radar_qc.classify import probability
from radar_qc.cleaning import Judged
from radar_qc.model import Primary, Samples
from radar_qc.report import Tally
from radar_qc.settings import Preset
from radar_qc.teachers import OTHER, RAIN, Labels
from radar_qc.volume import Floats
from radar_qc_models.fuzzy import Learner, Network

PRIOR_VOLUMES = 1.0  # the starting model counts as much as this many fully labelled volumes
FORGETTING = 0.9
TRUST = 1.0, 0.2, 0.04  # a harmful update is tried again with less weight before it is refused
SAMPLES = 1500  # of a volume
MAX_STEP = 6.0  # in log-odds, that one sample may ask for
PAPER_TARGET = 3.0  # the paper fits the class itself; this puts its output on the scale of log-odds
MAX_SKILL_LOSS, MAX_RAIN_LOSS = 0.01, 0.005  # on the reference samples, against the starting model


@dataclass
class Lesson:
    """What a volume's teachers said: how cleaning did against each, and a sample of their cells to learn from."""

    skill: dict[str, Tally] = field(default_factory=dict)
    labelled: Counter[str] = field(default_factory=Counter)
    _parts: list[Samples] = field(default_factory=list)

    def add(self, judged: Judged, said: Iterable[tuple[str, Labels]]) -> None:
        layer = judged.evidence.layer
        kept = judged.verdict.kept
        bins_in_cell = len(layer.values) / layer.grid.scanned.sum() * 1000 / layer.field.gates.spacing_m
        for teacher, labels in said:
            rain, other = np.flatnonzero(labels == RAIN), np.flatnonzero(labels == OTHER)
            if not (len(rain) or len(other)):
                continue
            counts = [np.count_nonzero(kept[cells] == verdict) for cells in (rain, other) for verdict in (True, False)]
            tally = Tally(*(float(count * bins_in_cell) for count in counts))
            self.skill[teacher] = self.skill.get(teacher, Tally()).plus(tally)
            self.labelled[teacher] += round((len(rain) + len(other)) * bins_in_cell)
            for cells, label in ((rain, RAIN), (other, OTHER)):
                self._draw(judged.features, cells, label)

    def samples(self) -> Samples | None:
        """About SAMPLES cells, half of them rain where there is enough of both. A full volume weighs 1."""
        if not self._parts:
            return None
        features = np.concatenate([part.features for part in self._parts], axis=1)
        rain = np.concatenate([part.rain for part in self._parts])
        stands_for = np.concatenate([part.weight for part in self._parts])
        classes = (np.flatnonzero(rain == label) for label in (RAIN, OTHER))
        chosen = np.concatenate([cells[_spread(stands_for[cells], SAMPLES // 2)] for cells in classes if len(cells)])
        return Samples(features[:, chosen], rain[chosen], np.full(len(chosen), 1 / SAMPLES, np.float32))

    def _draw(self, features: Floats, cells: np.ndarray, label: int) -> None:
        if len(cells):
            drawn = cells[:: -(-len(cells) // SAMPLES)]
            same = np.ones(len(drawn), np.float32)
            self._parts.append(Samples(features[:, drawn], label * same, len(cells) / len(drawn) * same))


def _spread(weights: Floats, count: int) -> np.ndarray:
    """Up to `count` indices, evenly spaced by weight."""
    edges = np.cumsum(weights, dtype=np.float64)
    return np.unique(np.searchsorted(edges, (np.arange(count) + 0.5) * edges[-1] / count))


def starting_learner(primary: Primary) -> Learner:
    return Learner.from_prior(primary.judge.network, PRIOR_VOLUMES * primary.information)


def working_targets(odds: np.ndarray, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The targets and weights with which least squares takes a Newton step on the logistic loss."""
    chance = probability(odds)
    error = samples.rain - chance
    curvature = np.maximum(np.maximum(chance * (1 - chance), np.abs(error) / MAX_STEP), 1e-4)
    return odds + error / curvature, curvature * samples.weight


def paper_targets(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    return PAPER_TARGET * (2 * samples.rain - 1), samples.weight


def learn(learner: Learner, samples: Samples, primary: Primary, preset: Preset) -> Learner | None:
    """The learner after these samples, or None if that would harm the reference samples."""
    odds = learner.network.predict(samples.features)
    targets, weights = paper_targets(samples) if preset == "paper" else working_targets(odds, samples)
    for trust in TRUST:
        updated = learner.update(samples.features, targets, trust * weights, FORGETTING)
        if _harmless(updated.network, primary):
            return updated
    return None


def drift(network: Network, primary: Primary) -> float:
    start = primary.judge.network.coefficients
    return float(np.linalg.norm(network.coefficients - start) / np.linalg.norm(start))


def _harmless(network: Network, primary: Primary) -> bool:
    before, after = (_tally(each, primary.reference) for each in (primary.judge.network, network))
    rain_loss = (before.rain_kept - after.rain_kept) / (before.rain_kept + before.rain_cut)
    return rain_loss <= MAX_RAIN_LOSS and (before.heidke or 0) - (after.heidke or 0) <= MAX_SKILL_LOSS


def _tally(network: Network, samples: Samples) -> Tally:
    kept = network.predict(samples.features) > 0
    rain, other = samples.weight * samples.rain, samples.weight * (1 - samples.rain)
    return Tally(*(float(weight[cells].sum()) for weight in (rain, other) for cells in (kept, ~kept)))
