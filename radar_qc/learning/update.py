"""Online learning of a radar's primary judge by recursive WLSE, guarded by the model's reference samples."""

import numpy as np

from radar_qc.classification.model import Primary, Samples
from radar_qc.classification.networks import probability
from radar_qc.settings import Preset
from radar_qc.volume import Mask
from radar_qc_models.fuzzy import Learner, Network

FORGETTING = 0.9  # a volume
MAX_STEP = 6.0  # in log-odds, that one sample may ask for
MARGIN = 4.0  # a sample that is right by these log-odds asks for no more, so dry weeks do not push the model dry
LABEL_ERROR = 0.02  # a label that the starting model finds this unlikely counts half
PAPER_TARGET = 3.0  # the paper fits the class itself; this puts its output on the scale of log-odds
MAX_RAIN_LOST, MAX_OTHER_ADMITTED = 0.008, 0.015  # of the reference samples, against the starting model
TRUST = 1.0, 0.5, 0.25, 0.12, 0.06, 0.03  # a harmful update is tried again with less weight before it is refused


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
    """The learner after these samples, or None if that would harm the reference samples."""
    start, reference = primary.judge.network, primary.reference
    targets, weights = paper_targets(samples) if preset == "paper" else _wary_targets(samples, learner.network, start)
    kept_before = start.predict(reference.features) > 0
    for trust in TRUST:
        updated = learner.update(samples.features, targets, trust * weights, FORGETTING)
        if _harmless(kept_before, updated.network.predict(reference.features) > 0, reference):
            return updated
    return None


def drift(network: Network, primary: Primary) -> float:
    start = primary.judge.network.coefficients
    return float(np.linalg.norm(network.coefficients - start) / np.linalg.norm(start))


def _wary_targets(samples: Samples, current: Network, start: Network) -> tuple[np.ndarray, np.ndarray]:
    """Working targets that ask nothing beyond MARGIN, with less weight on labels that the starting model doubts."""
    side, odds = 2 * samples.rain - 1, current.predict(samples.features)
    likelihood = probability(side * start.predict(samples.features))
    targets, weights = working_targets(odds, samples)
    return np.where(side * odds > MARGIN, odds, targets), weights * likelihood / (likelihood + LABEL_ERROR)


def _harmless(kept_before: Mask, kept: Mask, reference: Samples) -> bool:
    """A gain on some samples does not make up for a loss on others."""
    lost = np.average(kept_before & ~kept, weights=reference.weight * reference.rain)
    admitted = np.average(kept & ~kept_before, weights=reference.weight * (1 - reference.rain))
    return bool(lost <= MAX_RAIN_LOST and admitted <= MAX_OTHER_ADMITTED)
