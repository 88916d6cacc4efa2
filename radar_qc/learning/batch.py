"""What the teachers said of one volume: how cleaning did against each, and which of their labels to learn from."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from radar_qc.classification.classifier import ClassifiedLayer
from radar_qc.classification.model import Samples
from radar_qc.learning.actions import Label
from radar_qc.learning.label_sources import OTHER, RAIN, lessons
from radar_qc.report import Tally
from radar_qc.volume import Floats

SAMPLES = 2000  # cells of a volume. So many weigh 1, as does all that the starting model was trained on
CONFIDENT_ODDS = 1.5
# A teacher is not believed for a volume where it contradicts more than this share of the model's confident answers.
MAX_CONTRADICTED = {"labels": 0.2, "dualpol": 0.35}
MAX_CONTRADICTED_BY_DRY_PERIOD = 0.04


class TrainingBatch:
    def __init__(self, labels: Sequence[Label], *, automatic: bool = True) -> None:
        """With `automatic` false, only the operator's labels teach."""
        self.skill: dict[str, Tally] = defaultdict(Tally)
        self.labelled: Counter[str] = Counter()  # bins
        self._labels, self._automatic = labels, automatic
        self._cells: Counter[str] = Counter()
        self._contradicted: Counter[str] = Counter()
        self._parts: dict[str, list[Samples]] = defaultdict(list)

    def add(self, judged: ClassifiedLayer) -> None:
        layer, kept = judged.evidence.layer, judged.verdict.kept
        bins_in_cell = float(len(layer.values) / layer.grid.scanned.sum() * 1000 / layer.field.gates.spacing_m)
        for teacher, labels in lessons(judged.evidence, self._labels, automatic=self._automatic):
            counts = []
            for label in (RAIN, OTHER):
                cells = np.flatnonzero(labels == label)
                counts += [hits := int(kept[cells].sum()), len(cells) - hits]
                self._contradicted[teacher] += int((judged.odds[cells] * (1 - 2 * label) > CONFIDENT_ODDS).sum())
                if len(cells):
                    self._parts[teacher].append(_thinned(judged.features, cells, label))
            if sum(counts):
                self._cells[teacher] += sum(counts)
                self.labelled[teacher] += round(sum(counts) * bins_in_cell)
                self.skill[teacher] = self.skill[teacher].plus(Tally(*(float(n * bins_in_cell) for n in counts)))

    def samples(self) -> Samples | None:
        """Up to SAMPLES cells, drawn evenly from the labels of the teachers that are believed."""
        parts = [part for teacher, parts in self._parts.items() if self._believes(teacher) for part in parts]
        if not parts:
            return None
        features = np.concatenate([part.features for part in parts], axis=1)
        rain = np.concatenate([part.rain for part in parts])
        stands_for = np.concatenate([part.weight for part in parts])
        chosen = _spread(stands_for, SAMPLES)
        return Samples(features[:, chosen], rain[chosen], np.full(len(chosen), 1 / SAMPLES, np.float32))

    def _believes(self, teacher: str) -> bool:
        """A region that the operator drew is meant to contradict the model. A whole dry period is easily mistyped."""
        limit = MAX_CONTRADICTED.get(teacher, 1.0)
        if teacher == "operator" and any(label.region is None for label in self._labels):
            limit = MAX_CONTRADICTED_BY_DRY_PERIOD
        return self._contradicted[teacher] <= limit * self._cells[teacher]


def _thinned(features: Floats, cells: np.ndarray, label: int) -> Samples:
    """Some of the cells, each weighted by how many it stands for."""
    drawn = cells[:: -(-len(cells) // (SAMPLES // 2))]
    same = np.ones(len(drawn), np.float32)
    return Samples(features[:, drawn], label * same, len(cells) / len(drawn) * same)


def _spread(weights: Floats, count: int) -> np.ndarray:
    """Up to `count` indices, evenly spaced by weight."""
    edges = np.cumsum(weights, dtype=np.float64)
    return np.unique(np.searchsorted(edges, (np.arange(count) + 0.5) * edges[-1] / count))
