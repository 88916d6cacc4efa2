"""From a layer's features to the log-odds that each of its cells is precipitation."""

from collections.abc import Iterator, Mapping

import numpy as np

from radar_qc.features.evidence import Evidence
from radar_qc.features.layer import Features, Layer
from radar_qc.features.windows import MEDIUM, SMALL, block_mean, mean_of, window_mean
from radar_qc.model import Judge
from radar_qc.volume import Floats

SURE = 8.0  # log-odds beyond this add nothing
CONTEXT = ("dBZ", "height", "range", "TDBZ")  # what a corrector knows of the reflectivity, besides the odds so far


def probability(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(odds / 2)


def pooled(odds: Floats, layer: Layer) -> Floats:
    """Each cell's odds blended with those around it, since echoes are wider than a cell."""
    odds = np.clip(odds, -SURE, SURE)
    planes = np.stack([layer.plane(odds), layer.echo], dtype=np.float32)
    total, share = window_mean(planes, *SMALL)
    around = layer.at(total) / layer.at(share)
    farther = layer.at(mean_of(*window_mean(block_mean(planes), *MEDIUM)))
    return 0.5 * odds + 0.35 * around + 0.15 * farther


def corrections(
    odds: Floats, evidence: Evidence, correctors: Mapping[str, Judge]
) -> Iterator[tuple[str, Features, Floats]]:
    """Each corrector in turn, with its features and the odds after it. Where its moments are absent it adds 0."""
    context = {name: evidence.reflectivity[name] for name in CONTEXT}
    for name, (features, present) in evidence.others().items():
        if name in correctors and present.any():
            features = features | context | {"odds": np.clip(odds, -SURE, SURE)}
            change = correctors[name].network.predict(evidence.layer.matrix(features, correctors[name].features))
            odds = odds + change * present
            yield name, features, odds
