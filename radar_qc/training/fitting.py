"""From drawn cells to a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from radar_qc.classification.model import PAPER_FEATURES, Model, Primary, Samples, Stage
from radar_qc.classification.networks import CONTEXT, SURE, limit_correction
from radar_qc.errors import InputError
from radar_qc.features.evidence import FEATURES_VERSION
from radar_qc.learning.update import paper_targets, working_targets
from radar_qc.training.sampling import Draw
from radar_qc.volume import Floats
from radar_qc_models.fuzzy import Learner, place_rules

REFERENCE_CELLS = 6000
FEWEST_CELLS = 200  # of each class, for a network to be fitted
ROUNDS = 8


@dataclass(frozen=True)
class Design:
    premise: tuple[str, ...]
    rules: int
    ridge: float  # for samples of total weight 1
    fuzzifier: float = 1.5


PRIMARY = Design(("dBZ", "TDBZ", "height", "aloft"), 12, 2e-5)
PAPER = Design(PAPER_FEATURES, 10, 1e-4, 2.0)
CORRECTORS = {  # in the order in which they are consulted
    "doppler": Design(("odds", "speed", "dBZ"), 4, 1e-3),
    "polarimetry": Design(("odds", "block_decorrelation", "dBZ"), 4, 2e-4),
    "correlation": Design(("odds", "block_decorrelation", "dBZ"), 4, 4e-4),
    "filter": Design(("odds", "cut", "blanked"), 4, 2e-4),
}


def fit(draws: Sequence[Draw], sources: Sequence[str], seed: int = 0) -> Model:
    if not _enough(draws):
        raise InputError(f"training needs at least {FEWEST_CELLS} labelled cells of rain, and as many of other echo")
    default = _primary(draws, draws[0].inputs["reflectivity"], PRIMARY, seed)
    paper = _primary(draws, PAPER_FEATURES, PAPER, seed)
    odds = {draw: default.judge.network.predict(_matrix(draw, default.judge.features)) for draw in draws}
    return Model(FEATURES_VERSION, {"default": default, "paper": paper}, _correctors(odds, seed), tuple(sources))


def _primary(draws: Sequence[Draw], features: tuple[str, ...], design: Design, seed: int) -> Primary:
    samples = _joined([Samples(_matrix(draw, features), draw.rain, draw.weight) for draw in draws])
    if design is PAPER:
        learner = _start(samples, features, design, seed).update(samples.features, *paper_targets(samples))
    else:
        learner = _logistic(samples, features, design, seed, np.zeros(1))
    chances = samples.weight / samples.weight.sum(dtype=np.float64)
    drawn = np.random.default_rng(seed).choice(len(chances), REFERENCE_CELLS, p=chances)
    even = np.full(REFERENCE_CELLS, 1 / REFERENCE_CELLS, np.float32)
    reference = Samples(np.ascontiguousarray(samples.features[:, drawn]), samples.rain[drawn], even)
    return Primary(Stage(features, learner.network), learner.information, reference)


def _correctors(odds: dict[Draw, Floats], seed: int) -> dict[str, Stage]:
    """Each learns what to add to the odds, both as the primary gives them and as earlier correctors leave them."""
    correctors, corrected = {}, dict(odds)
    for name, design in CORRECTORS.items():
        cells = {draw: draw.usable[name] for draw in odds if name in draw.usable}
        if not _enough(list(cells)):
            continue
        features = ("odds", *CONTEXT, *next(iter(cells)).inputs[name])
        starts = [(draw, corrected[draw] if i % 2 else odds[draw]) for i, draw in enumerate(cells)]
        parts = [
            Samples(_matrix(draw, features, start)[:, cells[draw]], draw.rain[cells[draw]], draw.weight[cells[draw]])
            for draw, start in starts
        ]
        offsets = np.concatenate([start[cells[draw]] for draw, start in starts])
        network = _logistic(_joined(parts), features, design, seed, offsets).network
        correctors[name] = Stage(features, network)
        for draw in cells:
            change = network.predict(_matrix(draw, features, corrected[draw]))
            corrected[draw] = corrected[draw] + limit_correction(name, change, draw.features) * draw.usable[name]
    return correctors


def _logistic(samples: Samples, features: tuple[str, ...], design: Design, seed: int, offsets: np.ndarray) -> Learner:
    """Rounds of WLSE on the logistic loss of `offsets` plus the network's output."""
    learner = _start(samples, features, design, seed)
    for _ in range(ROUNDS):
        targets, weights = working_targets(offsets + learner.network.predict(samples.features), samples)
        learner = learner.update(samples.features, targets - offsets, weights, forgetting=0)
    return learner


def _start(samples: Samples, features: tuple[str, ...], design: Design, seed: int) -> Learner:
    columns = [features.index(name) for name in design.premise]
    network = place_rules(
        samples.features, design.rules, columns=columns, fuzzifier=design.fuzzifier, weights=samples.weight, seed=seed
    )
    return Learner.start(network, design.ridge)


def _matrix(draw: Draw, features: Sequence[str], odds: Floats | None = None) -> Floats:
    columns = draw.features if odds is None else draw.features | {"odds": np.clip(odds, -SURE, SURE)}
    return np.stack([columns[name] for name in features])


def _joined(parts: list[Samples]) -> Samples:
    weight = np.concatenate([part.weight for part in parts])
    features = np.concatenate([part.features for part in parts], axis=1)
    return Samples(features, np.concatenate([part.rain for part in parts]), weight / weight.sum())


def _enough(draws: Sequence[Draw]) -> bool:
    rain, cells = sum(float(draw.rain.sum()) for draw in draws), sum(len(draw.rain) for draw in draws)
    return min(rain, cells - rain) >= FEWEST_CELLS
