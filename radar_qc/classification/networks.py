"""From a layer's features to the log-odds that each of its cells is precipitation."""

from collections.abc import Iterator, Mapping
from math import log

import numpy as np

from radar_qc.classification.model import Stage
from radar_qc.features.evidence import Evidence
from radar_qc.features.layer import Features, Layer
from radar_qc.features.windows import MEDIUM, WIDE, mean_of, window_mean
from radar_qc.volume import Floats

SURE = 8.0  # log-odds beyond this add nothing
MIXED_RHOHV, MIXED_DBZ, MIXED_TDBZ = 0.85, 15.0, log(5**2)  # rain that outweighs the birds mixed into it
_HIGH_KM, _WEAK_DBZ = 4.5, 18.0
CONTEXT = ("dBZ", "height", "TDBZ")  # what a corrector knows of the reflectivity, besides the odds so far


def probability(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(odds / 2)


def calibrated(odds: np.ndarray) -> np.ndarray:
    """The probability that the default preset reports. Harsh training variants and pooling leave the odds too timid."""
    return probability(odds * np.float32(1.5))


def pooled(odds: Floats, layer: Layer) -> Floats:
    """Each cell's odds blended with those around it, since echoes are wider than a cell."""
    odds = np.clip(odds, -SURE, SURE)
    blocks = layer.blocks(odds)
    near = mean_of(window_mean(blocks, *MEDIUM), layer.medium_cover)
    far = mean_of(*window_mean(np.stack([blocks, layer.block_cover]), *WIDE))
    return 0.55 * odds + layer.at(0.25 * near + 0.2 * far)


def limit_correction(corrector: str, change: Floats, context: Mapping[str, Floats]) -> Floats:
    """How much of a corrector's change counts, where physics knows better than the labelled cases.

    That a filter passes an echo shows it is not ground, but a weak one may still be birds. Up high, a noisy moment
    means weak signal or melting snow. Most processors measure velocity after filtering, so it cannot vouch for rain.
    Smooth, fairly strong echo with a middling RHOHV is rain with birds in it.
    """
    against, in_favour = np.minimum(change, 0), np.maximum(change, 0)
    if corrector == "filter":
        return against + in_favour * np.clip((context["dBZ"] - _WEAK_DBZ) / 10, 0.3, 1.2)
    against *= np.clip((_HIGH_KM - context["height"] ** 2) / 2, 0.2, 1)  # that feature is the root of km
    if corrector == "doppler":
        return np.float32(0.4) * against
    mixed = (context["block_decorrelation"] < log(1.01 - MIXED_RHOHV)) & (context["dBZ"] > MIXED_DBZ)
    return against * ~(mixed & (context["TDBZ"] < MIXED_TDBZ)) + in_favour


def corrections(
    odds: Floats, evidence: Evidence, correctors: Mapping[str, Stage]
) -> Iterator[tuple[str, Features, Floats]]:
    """Each corrector in turn, with its features and the odds after it. Where its moments are absent it adds 0."""
    context = {name: evidence.layer.at(evidence.reflectivity[name]) for name in CONTEXT}
    for name, (features, present) in evidence.others().items():
        if name in correctors and present.any():
            features = features | context | {"odds": np.clip(odds, -SURE, SURE)}
            judge = correctors[name]
            matrix = evidence.layer.matrix(features, judge.features)
            inputs = dict(zip(judge.features, matrix, strict=True))
            odds = odds + limit_correction(name, judge.network.predict(matrix), inputs) * present
            yield name, features, odds
