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
from radar_qc.volume import Floats, Mask
from radar_qc_models.fuzzy import Learner, Network

FORGETTING = 0.9  # a volume
SAMPLES = 1500  # of a volume. So many weigh 1, as does all that the starting model was trained on
MAX_STEP = 6.0  # in log-odds, that one sample may ask for
MARGIN = 2.0  # a sample that is right by these log-odds asks for no more, so dry weeks do not push the model dry
LABEL_ERROR = 0.02  # a label that the starting model finds this unlikely counts half
PAPER_TARGET = 3.0  # the paper fits the class itself; this puts its output on the scale of log-odds
MAX_DENIED = 0.12  # of a large lesson: the share that may call other echo what the starting model is sure is rain
MAX_RAIN_LOST, MAX_OTHER_ADMITTED = 0.007, 0.02  # of the reference samples, against the starting model
TRUST = 1.0, 0.3, 0.1, 0.03  # a harmful update is tried again with less weight before it is refused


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
        """About SAMPLES cells, half of them rain where there is enough of both."""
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
    return Learner.from_prior(primary.judge.network, primary.information)


def working_targets(odds: np.ndarray, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The targets and weights with which least squares takes a Newton step on the logistic loss."""
    chance = probability(odds)
    error = samples.rain - chance
    curvature = np.maximum(np.maximum(chance * (1 - chance), np.abs(error) / MAX_STEP), 1e-4)
    return odds + error / curvature, curvature * samples.weight


def paper_targets(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    return PAPER_TARGET * (2 * samples.rain - 1), samples.weight


def learn(learner: Learner, samples: Samples, primary: Primary, preset: Preset) -> Learner | None:
    """The learner after these samples, or None if they are not believed or would harm the reference samples."""
    start, reference = primary.judge.network, primary.reference
    side = 2 * samples.rain - 1
    likelihood = probability(side * start.predict(samples.features))
    if len(side) >= SAMPLES // 2 and np.mean((side < 0) & (likelihood < 0.1)) > MAX_DENIED:
        return None
    if preset == "paper":
        targets, weights = paper_targets(samples)
    else:
        odds = learner.network.predict(samples.features)
        targets, weights = working_targets(odds, samples)
        targets, weights = (
            np.where(side * odds > MARGIN, odds, targets),
            weights * likelihood / (likelihood + LABEL_ERROR),
        )
    kept_before = start.predict(reference.features) > 0
    for trust in TRUST:
        updated = learner.update(samples.features, targets, trust * weights, FORGETTING)
        if _harmless(kept_before, updated.network.predict(reference.features) > 0, reference):
            return updated
    return None


def drift(network: Network, primary: Primary) -> float:
    start = primary.judge.network.coefficients
    return float(np.linalg.norm(network.coefficients - start) / np.linalg.norm(start))


def _harmless(kept_before: Mask, kept: Mask, reference: Samples) -> bool:
    """A gain on some samples does not make up for a loss on others."""
    lost = np.average(kept_before & ~kept, weights=reference.weight * reference.rain)
    admitted = np.average(kept & ~kept_before, weights=reference.weight * (1 - reference.rain))
    return bool(lost <= MAX_RAIN_LOST and admitted <= MAX_OTHER_ADMITTED)
