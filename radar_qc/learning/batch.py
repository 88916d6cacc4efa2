"""The labels of one volume: how cleaning did against each source, and which of them to learn from."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from radar_qc.classification.classifier import ClassifiedLayer
from radar_qc.classification.model import Samples
from radar_qc.classification.networks import probability
from radar_qc.learning.actions import Label
from radar_qc.learning.label_sources import OTHER, RAIN, UNSURE, Labels, automatic_labels
from radar_qc.learning.regions import cells_of
from radar_qc.report import Tally
from radar_qc.volume import Floats

SAMPLES = 2000  # cells of a volume. So many weigh 1, as does all that the starting model was trained on
CONFIDENT_LOG_ODDS = 1.5
# A source is not believed for a volume where it contradicts more than this share of the model's confident answers.
# Moments have had their health checked instead, and are most needed just where the model is wrong.
MAX_CONTRADICTED = {"labels": 0.2, "operator": 0.04}
_EASY = 0.03  # a cell that the model gets right is drawn so much less often, and weighs so much more


class TrainingBatch:
    def __init__(self, labels: Sequence[Label] = ()) -> None:
        """Of an operator's `labels`, a dry period is the volume's only source. Regions are scored, but teach places."""
        self.skill: dict[str, Tally] = defaultdict(Tally)
        self.labelled: Counter[str] = Counter()  # bins
        self._labels = labels
        self._cells: Counter[str] = Counter()
        self._contradicted: Counter[str] = Counter()
        self._parts: dict[str, list[tuple[Samples, Floats]]] = defaultdict(list)

    def add(self, classified: ClassifiedLayer) -> None:
        if any(label.region is None for label in self._labels):
            self._add("operator", np.full(len(classified.kept), OTHER, np.int8), classified)
            return
        for label in self._labels:
            self._score(
                "operator", np.where(cells_of(label, classified.evidence.layer), label.rain, UNSURE), classified
            )
        for source, labels in automatic_labels(classified):
            self._add(source, labels, classified)

    @property
    def is_empty(self) -> bool:
        return not self._parts

    def samples(self) -> Samples | None:
        """Up to SAMPLES cells from the sources that are believed, with weights that sum to at most 1."""
        parts = [part for source, parts in self._parts.items() if self.believes(source) for part in parts]
        if not parts:
            return None
        features = np.concatenate([part.features for part, _ in parts], axis=1)
        rain, weight = (np.concatenate([getattr(part, name) for part, _ in parts]) for name in ("rain", "weight"))
        chosen, stands_for = _drawn(weight, np.concatenate([interest for _, interest in parts]), SAMPLES)
        return Samples(features[:, chosen], rain[chosen], stands_for / max(stands_for.sum(), SAMPLES))

    def believes(self, source: str) -> bool:
        return self._contradicted[source] <= MAX_CONTRADICTED.get(source, 1.0) * self._cells[source]

    def _score(self, source: str, labels: Labels, classified: ClassifiedLayer) -> None:
        cells = np.flatnonzero(labels != UNSURE)
        if not len(cells):
            return
        layer, rain, kept = classified.evidence.layer, labels[cells] == RAIN, classified.kept[cells]
        bins_in_cell = float(len(layer.values) / layer.grid.scanned.sum() * 1000 / layer.field.gates.spacing_m)
        counts = np.bincount(2 * ~rain + ~kept, minlength=4)
        self.skill[source] = self.skill[source].plus(Tally(*(counts * bins_in_cell).tolist()))
        self.labelled[source] += round(len(cells) * bins_in_cell)

    def _add(self, source: str, labels: Labels, classified: ClassifiedLayer) -> None:
        self._score(source, labels, classified)
        cells = np.flatnonzero(labels != UNSURE)
        if not len(cells):
            return
        rain = labels[cells] == RAIN
        against = classified.steps["reflectivity"][cells] * np.where(rain, np.float32(-1), np.float32(1))
        self._cells[source] += len(cells)
        self._contradicted[source] += int((against > CONFIDENT_LOG_ODDS).sum())
        interest = probability(against) + _EASY
        chosen, stands_for = _drawn(np.ones(len(cells), np.float32), interest, SAMPLES)
        samples = Samples(classified.inputs[:, cells[chosen]], rain[chosen].astype(np.float32), stands_for)
        self._parts[source].append((samples, interest[chosen]))


def _drawn(weights: Floats, interest: Floats, count: int) -> tuple[np.ndarray, Floats]:
    """Up to `count` indices, evenly spaced by weight x interest, and the weight that each stands for."""
    edges = np.cumsum(weights * interest, dtype=np.float64)
    chosen, times = np.unique(np.searchsorted(edges, (np.arange(count) + 0.5) * edges[-1] / count), return_counts=True)
    return chosen, (times * edges[-1] / count / interest[chosen]).astype(np.float32)
