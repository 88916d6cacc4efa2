"""Cleaning a volume, layer by layer from the top down."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from radar_qc.classification.bins import cleaned_bins, within_paper_limits
from radar_qc.classification.groundmap import GroundMap
from radar_qc.classification.judgement import Verdict, judge, judge_as_paper
from radar_qc.classification.model import Stage
from radar_qc.classification.networks import corrections, pooled
from radar_qc.cleaned import CleanedSweep
from radar_qc.features.evidence import Evidence
from radar_qc.features.layer import Features, Layer
from radar_qc.features.scene import Scene
from radar_qc.features.windows import to_length
from radar_qc.settings import Settings
from radar_qc.volume import Floats

UNKNOWN_FR = 0.5


@dataclass(frozen=True, eq=False)
class ClassifiedLayer:
    evidence: Evidence
    features: Floats  # what the primary judge saw
    odds: Floats  # from reflectivity alone
    verdict: Verdict
    cleaned: CleanedSweep


@dataclass(frozen=True, eq=False)
class Classifier:
    primary: Stage
    correctors: dict[str, Stage]
    ground: GroundMap
    settings: Settings

    def layers(self, scene: Scene) -> Iterator[ClassifiedLayer]:
        rain: dict[Layer, Floats] = {}
        for layer in reversed(scene.layers):
            upper = scene.above(layer)
            rain_above = layer.at(to_length(rain[upper], layer.rows, np.inf) if upper else np.inf)
            judged = self._layer(Evidence(layer, scene), rain_above)
            rain[layer] = layer.plane(np.where(judged.verdict.kept, layer.cell_dbz, np.float32(np.inf)), np.inf)
            yield judged

    def _layer(self, evidence: Evidence, rain_above: Floats) -> ClassifiedLayer:
        layer, ground = evidence.layer, self.ground
        features = layer.matrix(primary_features(evidence, ground, self.primary.features), self.primary.features)
        odds = self.primary.network.predict(features)
        if self.settings.preset == "paper":
            verdict = judge_as_paper(odds, layer, ground, self.settings.threshold)
            cleaned = within_paper_limits(cleaned_bins(layer, verdict, None), layer.values)
            return ClassifiedLayer(evidence, features, odds, verdict, cleaned)
        final = odds = pooled(odds, layer)
        for _, _, corrected in corrections(odds, evidence, self.correctors):
            final = corrected
        verdict = judge(final, evidence, ground, rain_above, self.settings.threshold)
        return ClassifiedLayer(evidence, features, odds, verdict, cleaned_bins(layer, verdict, evidence.filtered))


def primary_features(evidence: Evidence, ground: GroundMap, names: Sequence[str]) -> Features:
    mapped = ground.at(evidence.layer.elevation) if "FR" in names else None
    return evidence.reflectivity | {"FR": mapped.recent(evidence.layer.rows) if mapped else UNKNOWN_FR}
