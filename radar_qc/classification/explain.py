"""Why one bin was kept or removed."""

import numpy as np
from msgspec import Struct

from radar_qc.classification.classifier import ClassifiedLayer, Classifier
from radar_qc.classification.groundmap import GroundMap
from radar_qc.classification.networks import calibrated, corrections, probability
from radar_qc.cleaned import NO_PROBABILITY, Reason
from radar_qc.errors import InputError
from radar_qc.features.grid import AZIMUTHS, Grid
from radar_qc.features.scene import Scene
from radar_qc.volume import Field, Floats, Moment, Volume

WORDS = {
    Reason.NO_ECHO: "No echo.",
    Reason.PRECIPITATION: "Kept: the network judges it precipitation.",
    Reason.HAIL: "Kept: a strong core with echo above it.",
    Reason.RESTORED: "Restored: precipitation that the producer's filter had cut.",
    Reason.FILLED_FROM_FILTERED: "Filled from the producer's filtered field: clutter lies under rain.",
    Reason.FILLED_FROM_ABOVE: "Filled from the sweep above: clutter lies under rain.",
    Reason.FILLED_FROM_NEIGHBOURS: "Filled from the rain around it: clutter lies under rain.",
    Reason.OFF_MAP: "Kept: the paper's method keeps all echo off the ground map.",
    Reason.UNJUDGED: "Passed through unjudged.",
    Reason.NON_PRECIPITATION: "Removed: the network judges it other echo.",
    Reason.GROUND: "Removed: it matches the ground-echo map.",
    Reason.SPOKE: "Removed: a spoke of interference or sun.",
    Reason.SPECKLE: "Removed: a speck with little echo around it.",
    Reason.OUT_OF_LIMITS: "Removed: the paper's method keeps only 0 to 60 dBZ.",
    Reason.OBSCURED: "Removed: other echo beside rain, and strong enough to hide it.",
}


class Rule(Struct, frozen=True):
    number: int  # from 1
    membership: float
    probability: float  # of precipitation, by this rule alone
    pulls: dict[str, float]  # the features that move its log-odds most, and by how much


class BinExplanation(Struct, frozen=True):
    values: dict[str, float | None]  # every field of the sweep, at this range
    reason: str
    words: str
    cleaned: float | None = None
    probability: float | None = None
    features: dict[str, float] = {}
    rules: tuple[Rule, ...] = ()  # those that fired, strongest first
    stages: dict[str, float] = {}  # the probability after each network in turn


def explain(volume: Volume, classifier: Classifier | None, sweep: int, ray: int, gate: int) -> BinExplanation:
    """`classifier` is the one that the volume was cleaned with, or None if cleaning was bypassed."""
    scan = volume.sweeps[sweep] if 0 <= sweep < len(volume.sweeps) else None
    field = scan.field(Moment.REFLECTIVITY) if scan else None
    if not (scan and field and 0 <= ray < len(scan.azimuth) and 0 <= gate < field.gates.count):
        raise InputError(f"there is no reflectivity at sweep {sweep}, ray {ray}, gate {gate}")
    values = {name: _value(each, ray, field.gates.range_km[gate]) for name, each in scan.fields.items()}
    layers = classifier.layers(Scene(volume)) if classifier else ()
    judged = next((each for each in layers if each.evidence.layer.sweep is scan), None)
    if judged is None or classifier is None:
        return BinExplanation(values, Reason.UNJUDGED.name.lower(), WORDS[Reason.UNJUDGED])
    reason, percent = Reason(judged.cleaned.reason[ray, gate]), int(judged.cleaned.probability[ray, gate])
    return BinExplanation(
        values,
        reason.name.lower(),
        WORDS[reason],
        _number(judged.cleaned.reflectivity[ray, gate]),
        None if percent == NO_PROBABILITY else percent / 100,
        *_reasoning(judged, classifier, ray, gate),
    )


def ground_layer(volume: Volume, ground_map: GroundMap, sweep: int) -> Floats | None:
    """The map's mean dBZ on the bins of a sweep, NaN off the map."""
    scan = volume.sweeps[sweep]
    ground, field = ground_map.at(scan.fixed_angle), scan.field(Moment.REFLECTIVITY)
    if ground is None or field is None or not Scene.is_classifiable(scan):
        return None
    grid = Grid.of(scan.azimuth, field.gates)
    return grid.on_bins(np.where(ground.on_map(grid.reach), ground.mean(grid.reach), np.float32(np.nan)), np.nan)


def _reasoning(
    judged: ClassifiedLayer, classifier: Classifier, ray: int, gate: int
) -> tuple[dict[str, float], tuple[Rule, ...], dict[str, float]]:
    layer, judge = judged.evidence.layer, classifier.primary
    found = np.flatnonzero(layer.cells == layer.grid.gate_cell[gate] * AZIMUTHS + layer.grid.ray_cell[ray])
    if not len(found):
        return {}, (), {}
    sample, cell = judged.features[:, found], found[0]
    features = dict(zip(judge.features, sample.ravel().tolist(), strict=True))
    stages = {"reflectivity": float(calibrated(judged.odds[cell]))}
    correctors = classifier.correctors if classifier.settings.preset == "default" else {}
    for name, inputs, odds in corrections(judged.odds, judged.evidence, correctors):
        features |= {feature: float(layer.at(value)[cell]) for feature, value in inputs.items() if feature != "odds"}
        stages[name] = float(calibrated(odds[cell]))
    memberships, outputs = (each.ravel() for each in judge.network.explain(sample))
    terms = (
        judge.network.coefficients[:, 1 : 1 + len(sample)]
        * (sample.ravel() - judge.network.offset)
        / judge.network.scale
    )
    rules = tuple(
        Rule(
            int(rule) + 1,
            float(memberships[rule]),
            float(probability(outputs[rule])),
            {judge.features[i]: float(terms[rule, i]) for i in np.argsort(-np.abs(terms[rule]))[:3]},
        )
        for rule in np.argsort(-memberships)
        if memberships[rule] >= 0.05
    )
    return features, rules, stages


def _value(field: Field, ray: int, range_km: float) -> float | None:
    gate = round((range_km * 1000 - field.gates.first_m) / field.gates.spacing_m)
    return _number(field.decode()[ray, gate]) if 0 <= gate < field.gates.count else None


def _number(value: np.floating) -> float | None:
    return None if np.isnan(value) else round(float(value), 4)
