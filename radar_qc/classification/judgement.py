"""Pattern judgement: from the network's odds and the ground map to a verdict, with its reason, on each cell."""

from dataclasses import dataclass
from math import log

import numpy as np
from numpy.typing import NDArray

from radar_qc.classification.filling import STANDS_OUT_DB, WET_SHARE, fill
from radar_qc.classification.groundmap import ON_MAP, GroundMap
from radar_qc.classification.networks import calibrated, probability
from radar_qc.cleaned import Reason
from radar_qc.features.evidence import Evidence
from radar_qc.features.layer import FAINT_DBZ, Layer
from radar_qc.features.windows import MEDIUM, WIDE, window_mean
from radar_qc.volume import Floats, Mask

HAIL_DBZ, AROUND_HAIL_DBZ, ABOVE_HAIL_DBZ = 50.0, 45.0, 30.0
HIGHEST_CLOUD_KM = 22.0
SMOOTH_ODDS, PASSED_ODDS = 2.0, 4.0  # what heavy echo gains
ROUGH_TDBZ, SPIKY_TDBZ = log(7.8**2), log(11**2)  # from root-mean-square steps, in dB, that rain seldom and never has
SPIKY_SPN = 0.4
MAP_ODDS = 6.0  # what matching the map takes from a cell's log-odds
FLASH_ODDS = 2.0  # what a small echo loses by appearing where there has been neither echo nor rain


@dataclass(frozen=True, eq=False)
class Verdict:
    """On each of a layer's cells with echo."""

    kept: Mask
    chance: Floats
    reason: NDArray[np.uint8]
    level: Floats  # dBZ of the rain that the cell's clutter would hide; infinite where there is none
    wet: Mask  # a plane of blocks: there may be rain here, so the map must not learn from it


def judge(odds: Floats, evidence: Evidence, ground: GroundMap, rain_above: Floats, threshold: float) -> Verdict:
    """`rain_above` is the dBZ of the rain over each cell on the next higher sweep, infinite where there is none."""
    layer = evidence.layer
    reason = _kind_of_other_echo(evidence)
    if layer.height_km[-1, 0] > HIGHEST_CLOUD_KM:
        too_high = layer.at(layer.height_km) > HIGHEST_CLOUD_KM
        odds, reason[too_high] = np.where(too_high, np.float32(-MAP_ODDS), odds), Reason.SPOKE
    odds = odds + _benefit_of_doubt(evidence)
    wet = _rain_about(odds, layer)
    if ground.layers:
        matches, against = _against_rain(evidence, ground, wet)
        odds, reason[matches] = odds - against, Reason.GROUND
    chance = calibrated(odds)
    kept = chance >= threshold
    np.putmask(reason, kept, Reason.PRECIPITATION)
    if evidence.filtered is None:  # a filter knows better
        spikes = _spikes_under_rain(evidence, rain_above)
        kept[spikes], reason[spikes], chance[spikes] = False, Reason.GROUND, np.minimum(chance[spikes], threshold / 2)
    hail = _hail(evidence)
    kept[hail], reason[hail], chance[hail] = True, Reason.HAIL, np.maximum(chance[hail], threshold)
    return Verdict(kept, chance, reason, fill(reason, kept, evidence, rain_above), wet)


def judge_as_paper(odds: Floats, layer: Layer, ground: GroundMap, threshold: float) -> Verdict:
    """Echo off the map is precipitation, and the network decides on the map. The dBZ limits apply bin by bin, later."""
    mapped = ground.at(layer.elevation)
    on_map = mapped.on_map(layer.rows)[layer.echo] if mapped else np.zeros(len(odds), bool)
    chance = np.where(on_map, probability(odds), np.float32(1))
    kept = chance >= threshold
    reason = np.select([~on_map, kept], [Reason.OFF_MAP, Reason.PRECIPITATION], Reason.GROUND).astype(np.uint8)
    return Verdict(kept, chance, reason, np.full_like(chance, np.inf), _rain_about(odds, layer))


def _rain_about(odds: Floats, layer: Layer) -> Mask:
    """The blocks where the network is fairly sure of a shower, or suspects a wide area of rain."""
    showers = window_mean(layer.blocks(np.clip(odds - 0.5, 0, 5)), *MEDIUM) > 2 * WET_SHARE
    return showers | (window_mean(layer.blocks(odds > -0.5), *WIDE) > 2 * WET_SHARE)


def _kind_of_other_echo(evidence: Evidence) -> NDArray[np.uint8]:
    layer, features = evidence.layer, evidence.reflectivity
    reason = np.full(len(layer.cells), Reason.NON_PRECIPITATION, np.uint8)
    np.putmask(reason, layer.at(features["cover"]) < 0.3, Reason.SPECKLE)
    np.putmask(reason, layer.at(np.maximum(features["spoke"], features["even_power"])) > 0.25, Reason.SPOKE)
    return reason


def _benefit_of_doubt(evidence: Evidence) -> Floats:
    """Losing heavy rain is the costliest mistake, so heavy echo gains odds if it is smooth, or the filter passed it."""
    layer = evidence.layer
    heavy = np.clip((layer.at(layer.smooth) + (FAINT_DBZ - 28)) / 5, 0, 1)
    benefit = SMOOTH_ODDS * heavy * (layer.at(evidence.reflectivity["TDBZ"]) < ROUGH_TDBZ)
    if evidence.filtering:
        benefit += PASSED_ODDS * np.clip((layer.cell_dbz - 30) / 4, 0, 1) * ~evidence.cut_by_filter
    return benefit


def _spikes_under_rain(evidence: Evidence, rain_above: Floats) -> NDArray[np.intp]:
    """Clutter that the network lets pass for all the rain around it: spiky, and stronger than the rain above.

    A shower has steep sides too, but they do not zigzag, unless the gates are as long as the shower is wide.
    """
    layer, features = evidence.layer, evidence.reflectivity
    zigzags = (layer.at(features["SPN"]) > SPIKY_SPN) & (layer.field.gates.spacing_m <= 1000)
    spiky = zigzags & (layer.at(features["TDBZ"]) > SPIKY_TDBZ)
    return np.flatnonzero(spiky & (layer.cell_dbz > rain_above + STANDS_OUT_DB))


def _hail(evidence: Evidence) -> NDArray[np.intp]:
    """The cells of a strong core, wider than a cell, with echo above it."""
    layer, features = evidence.layer, evidence.reflectivity
    if layer.smooth.max() + FAINT_DBZ < AROUND_HAIL_DBZ:
        return np.empty(0, np.intp)
    core = (layer.cell_dbz >= HAIL_DBZ) & (layer.at(layer.smooth) + FAINT_DBZ >= AROUND_HAIL_DBZ)
    above = np.maximum(layer.at(features["aloft"]) ** 2, layer.at(features["strength_above"]))
    return np.flatnonzero(core & (above + FAINT_DBZ >= ABOVE_HAIL_DBZ) & (layer.at(layer.height_km) < HIGHEST_CLOUD_KM))


def _against_rain(evidence: Evidence, ground: GroundMap, wet: Mask) -> tuple[Mask, Floats]:
    """The cells that show just what the map has there, and what the map and FR take from each cell's odds.

    Near rain the map only speaks of rough cells that stand out from it, since rain may match a mapped bloom by chance.
    """
    layer = evidence.layer
    dry = layer.at(window_mean(wet, *WIDE)) == 0
    flashes = dry & (layer.at(ground.long_dry(len(wet))) > 0)
    if (mapped := ground.at(layer.elevation)) is None:
        return np.zeros_like(dry), np.float32(FLASH_ODDS) * flashes
    frequency, recent, ceiling_dbz = mapped.expected(layer.cells)
    persistence = np.minimum(np.maximum(frequency, recent * (frequency > 0)) / ON_MAP, 1)
    stands_out = layer.at(layer.strength) > layer.at(layer.medium_strength) + STANDS_OUT_DB
    stands_out &= layer.at(evidence.reflectivity["TDBZ"]) > ROUGH_TDBZ
    matches = (persistence >= 0.5) & (layer.cell_dbz <= ceiling_dbz) & (dry | (stands_out & (persistence == 1)))
    return matches, np.where(matches, MAP_ODDS * persistence, FLASH_ODDS * (1 - recent) * flashes)
