"""Pattern judgement: from the network's odds and the ground map to a verdict, with its reason, on each cell."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radar_qc.classify import probability
from radar_qc.cleaned import Reason
from radar_qc.features.evidence import Evidence
from radar_qc.features.layer import Layer
from radar_qc.features.windows import MEDIUM, SMALL, block_mean, mean_of, on_cells, to_length, window_mean
from radar_qc.groundmap import ON_MAP, GroundLayer
from radar_qc.volume import Floats, Mask

HAIL_DBZ, HAIL_STRENGTH_ABOVE = 55.0, 35.0  # 30 dBZ above the core
STANDS_OUT_DB = 6.0  # above the rain around it, an echo is clutter
MAP_ODDS = 6.0  # what matching the map takes from a cell's log-odds
FLASH_ODDS = 2.0  # what having had no echo near it in recent volumes takes
WET_SHARE = 0.12  # of a 12 km x 9 degree window: there is rain about
HOLE_SHARE = 0.5  # of a 5 km x 5 degree window: the cell is a hole in the rain


@dataclass(frozen=True, eq=False)
class Verdict:
    """Planes of cells."""

    kept: Mask
    percent: NDArray[np.uint8]
    reason: NDArray[np.uint8]
    level: Floats  # dBZ of the rain that a cell's clutter would hide; infinite where there is none
    wet: Mask  # there may be rain here, so the map must not learn from it


def judge(
    odds: Floats, evidence: Evidence, ground: GroundLayer | None, above: tuple[Layer, Verdict] | None, threshold: float
) -> Verdict:
    """The default judgement. `above` is the next higher layer and its verdict."""
    layer, features = evidence.layer, evidence.reflectivity
    dbz = layer.at(layer.dbz)
    wet = _rain_about(odds, evidence)
    reason = _kind_of_other_echo(evidence)
    if ground:
        matches, against = _against_rain(layer, ground, wet, odds)
        odds = odds - against
        reason[matches] = Reason.GROUND
    chance = probability(odds)
    kept = chance >= threshold
    reason[kept] = Reason.PRECIPITATION
    if (strong := dbz >= HAIL_DBZ).any():
        deep = np.maximum(layer.at(features["aloft"]) ** 2, layer.at(features["strength_above"]))
        hail = strong & (deep >= HAIL_STRENGTH_ABOVE) & (layer.at(layer.smooth) >= HAIL_DBZ - 5)
        reason[hail], kept = Reason.HAIL, kept | hail
        chance[hail] = np.maximum(chance[hail], threshold)
    level = _fill(reason, kept, dbz, evidence, above)
    reasons = np.full(layer.echo.shape, Reason.NON_PRECIPITATION, np.uint8)
    reasons[layer.echo] = reason
    levels = np.full(layer.echo.shape, np.inf, np.float32)
    levels[layer.echo] = level
    return Verdict(layer.plane(kept), _percent(chance, layer), reasons, levels, wet)


def judge_as_paper(odds: Floats, layer: Layer, ground: GroundLayer | None, threshold: float) -> Verdict:
    """Echo off the map is precipitation, and the network decides on the map. The dBZ limits apply bin by bin, later."""
    on_map = ground.on_map(layer.rows) if ground else np.zeros_like(layer.echo)
    chance = probability(odds)
    kept = layer.plane(chance >= threshold)
    reason = np.where(on_map, np.where(kept, Reason.PRECIPITATION, Reason.GROUND), Reason.OFF_MAP).astype(np.uint8)
    percent = np.where(on_map, _percent(chance, layer), np.uint8(100))
    level = np.full(kept.shape, np.inf, np.float32)
    return Verdict(kept | ~on_map, percent, reason, level, _share_about(kept) > WET_SHARE)


def _percent(chance: Floats, layer: Layer) -> NDArray[np.uint8]:
    """Rounded down, so that QP reaches the threshold just where the echo is kept."""
    return layer.plane((chance * 100 + 1e-3).astype(np.uint8))


def _share_about(plane: np.ndarray) -> Floats:
    return on_cells(window_mean(block_mean(plane), *MEDIUM))


def _rain_about(odds: Floats, evidence: Evidence) -> Mask:
    """Where the network sees an area of rain, or is sure of a shower however small."""
    layer = evidence.layer
    rain = window_mean(block_mean(layer.plane((odds > -1) + 8 * (odds > MAP_ODDS).astype(np.float32))), *MEDIUM)
    return on_cells(rain > WET_SHARE)


def _kind_of_other_echo(evidence: Evidence) -> NDArray[np.uint8]:
    layer, features = evidence.layer, evidence.reflectivity
    reason = np.full(len(layer.cells), Reason.NON_PRECIPITATION, np.uint8)
    reason[layer.at(features["cover"]) < 0.3] = Reason.SPECKLE
    reason[layer.at(features["spoke"]) > 0.25] = Reason.SPOKE
    return reason


def _against_rain(layer: Layer, ground: GroundLayer, wet: Mask, odds: Floats) -> tuple[Mask, Floats]:
    """The cells that show just what the map has there, and what the map and FR take from each cell's odds.

    Within rain the map only speaks of cells that stand out from it: wide rain may match a mapped bloom by chance.
    """
    rows = layer.rows
    dbz, dry, known = layer.at(layer.dbz), ~wet[layer.echo], ground.known(rows)[layer.echo]
    usual = layer.at(ground.mean(rows)) + np.minimum(2 * layer.at(ground.spread(rows)), 8) + 3
    recent = ground.recent(rows)
    frequency = layer.at(ground.frequency(rows))
    persistent = np.maximum(frequency, layer.at(recent) * (frequency > 0))
    around = layer.at(mean_of(*window_mean(np.stack([layer.dbz, layer.echo], dtype=np.float32), 5, 5)))
    matches = known & (persistent >= ON_MAP / 2) & (dbz <= usual) & (dry | (dbz > around + STANDS_OUT_DB))
    flashes = known & dry & (layer.at(window_mean(recent, *SMALL)) < 0.2)
    return matches, np.where(matches, MAP_ODDS * np.minimum(persistent / ON_MAP, 1), FLASH_ODDS * flashes)


def _fill(
    reason: NDArray[np.uint8], kept: Mask, dbz: Floats, evidence: Evidence, above: tuple[Layer, Verdict] | None
) -> Floats:
    """Mark in `reason` the removed cells that rain lies over, and give the level of the rain at each cell."""
    layer = evidence.layer
    trust = kept * np.float32(1) if evidence.filtered is None else kept * (evidence.uncut + np.float32(0.02))
    planes = [window_mean(layer.plane(values), 5, 5) for values in (kept, trust, trust * dbz)]
    share, trusted, total = (layer.at(plane) for plane in planes)
    with np.errstate(invalid="ignore"):
        level = np.where(share > 0, total / trusted, np.inf)
    rain_near = layer.at(window_mean(block_mean(planes[0]), *MEDIUM)) > WET_SHARE
    reason[~kept & (share > WET_SHARE) & (dbz > level)] = Reason.OBSCURED
    if above:
        upper, verdict = above
        over = layer.at(to_length(np.where(verdict.kept, upper.dbz, np.float32(np.inf)), layer.rows))
        hidden = ~kept & rain_near & (share < HOLE_SHARE) & (dbz > over + STANDS_OUT_DB)
        reason[hidden], level[hidden] = Reason.FILLED_FROM_ABOVE, over[hidden]
    reason[~kept & (share >= HOLE_SHARE)] = Reason.FILLED_FROM_NEIGHBOURS
    return level
