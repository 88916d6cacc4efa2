"""Single gates, in the cells where something stands out from the echo. Clutter in rain is a few gates wide."""

from typing import NamedTuple

import numpy as np

from radar_qc.features.evidence import Evidence
from radar_qc.features.grid import AZIMUTHS, Indices
from radar_qc.features.layer import Layer
from radar_qc.features.moments import Gridded
from radar_qc.features.windows import to_length
from radar_qc.geometry import nearest_ray
from radar_qc.volume import Floats, Mask
from radar_qc_models.jit import kernel

PEAK_DB = 5.0
STILL = 0.6  # m/s
_STILL_DBZ, _CORE_DBZ = 15.0, 40.0
_MAX_STEP_DB, _STEP_TO_NO_ECHO_DB = 25.0, 3.0
_STEPS = [f"{side}_step_{lag}" for lag in ("gate", "1km", "2km", "1deg", "2deg") for side in ("least", "most")]
_OF_MOMENTS = (
    *("has_velocity", "gate_stillness", "near_stillness"),
    *("has_rhohv", "gate_correlation", "near_correlation"),
    *("gate_zdr_step", "gate_phidp_step"),
)


class Bins(NamedTuple):
    ray: np.ndarray
    gate: np.ndarray
    cell: np.ndarray  # its place among the layer's cells with echo

    def where(self, chosen: Mask) -> "Bins":
        return Bins(self.ray[chosen], self.gate[chosen], self.cell[chosen])


def clutter_dbz(evidence: Evidence, rain_above: Floats | None = None) -> Floats:
    """For each cell with echo, the dBZ over which one of its gates may be clutter.

    Such a gate stands out from the echo around it, and from the `rain_above` it where that is finite. In a wide field
    of clutter none does, but they stand still.
    """
    least_dbz = evidence.background_dbz + np.float32(PEAK_DB)
    still_dbz = np.minimum(least_dbz, _STILL_DBZ)
    if rain_above is not None:
        least_dbz = np.where(np.isfinite(rain_above), np.maximum(least_dbz, rain_above + PEAK_DB + 1), least_dbz)
        least_dbz[_is_storm_core(evidence)] = np.inf
    return np.where(np.abs(evidence.velocity.middle) < STILL, still_dbz, least_dbz) if evidence.velocity else least_dbz


def _is_storm_core(evidence: Evidence) -> Mask:
    """The strong cells that are no stronger on the sweep below, as ground would be. Hail in them lowers RHOHV."""
    layer, lower = evidence.layer, evidence.scene.below(evidence.layer)
    if lower is None:
        return np.zeros(len(layer.cells), bool)
    peak_dbz, below_dbz = layer.at(layer.peak_dbz), layer.at(to_length(lower.peak_dbz, layer.rows))
    return (peak_dbz > _CORE_DBZ) & (np.abs(below_dbz - peak_dbz) < PEAK_DB)


def bins_over(layer: Layer, least_dbz: Floats) -> Bins:
    """The bins with echo that exceed the dBZ given for their cell."""
    cells = np.flatnonzero(layer.at(layer.peak_dbz) > least_dbz)
    place = np.full((AZIMUTHS, layer.rows), -1, np.int32)
    place[layer.cells[cells] % AZIMUTHS, layer.cell_rows[cells]] = cells
    return Bins(*_list_bins(layer.values, layer.floor, layer.grid.ray_cell, layer.cell_of_gate, place, least_dbz))


def bins_at(layer: Layer, ray: np.ndarray, gate: np.ndarray) -> Bins:
    """These bins, which have echo."""
    cell = np.searchsorted(layer.cells, layer.cell_of_gate[gate] * AZIMUTHS + layer.grid.ray_cell[ray])
    return Bins(ray, gate, np.minimum(cell, len(layer.cells) - 1))


def gate_features(evidence: Evidence, bins: Bins) -> dict[str, Floats]:
    return _shape(evidence, bins) | _filter(evidence, bins) | _moments(evidence, bins)


def _shape(evidence: Evidence, bins: Bins) -> dict[str, Floats]:
    layer, azimuth = evidence.layer, evidence.layer.sweep.azimuth
    km = max(round(1000 / layer.field.gates.spacing_m), 2)
    beside = nearest_ray(azimuth, azimuth + np.array([[-1], [1], [-2], [2]]))[0]
    dbz, *steps = _steps(layer.values, bins.ray, bins.gate, np.array([1, km, 2 * km]), beside)
    features = {"gate_dBZ": dbz, "over_background": dbz - evidence.background_dbz[bins.cell]}
    features |= dict(zip(_STEPS, steps, strict=True))
    upper = evidence.scene.above(layer)
    cells = layer.cells[bins.cell]
    above = to_length(upper.dbz, layer.rows).ravel()[cells] if upper else dbz
    seen = to_length(upper.echo, layer.rows).ravel()[cells] if upper else np.zeros(len(dbz), bool)
    return features | {"echo_above": seen.astype(np.float32), "over_above": np.clip(dbz - above, -10, 35) * seen}


def _filter(evidence: Evidence, bins: Bins) -> dict[str, Floats]:
    if evidence.filtered is None:
        return dict.fromkeys(("has_filter", "gate_cut", "gate_blanked"), np.zeros(len(bins.ray), np.float32))
    cut = evidence.layer.values[bins.ray, bins.gate] - evidence.filtered[bins.ray, bins.gate]
    return {
        "has_filter": evidence.filter_reaches[bins.cell].astype(np.float32),
        "gate_cut": np.clip(np.nan_to_num(cut), 0, 20),
        "gate_blanked": np.isnan(cut).astype(np.float32),
    }


def _moments(evidence: Evidence, bins: Bins) -> dict[str, Floats]:
    """Each is 0 where its moment has no value."""
    moments = evidence.velocity, evidence.rhohv, evidence.zdr, evidence.phidp
    speed, rhohv, zdr, phidp = (_along_ray(moment, evidence.layer, bins) for moment in moments)
    turns = np.abs(phidp[1:] - phidp[:-1])
    turns = np.minimum(turns, np.abs(360 - turns))
    features = np.empty((len(_OF_MOMENTS), len(bins.ray)), np.float32)
    features[0], features[3] = np.isfinite(speed[1]), np.isfinite(rhohv[1])
    features[1:3] = np.exp(-np.abs(speed[1])), np.exp(-np.abs(speed).max(axis=0))
    features[4:6] = rhohv[1], (rhohv[0] + rhohv[1] + rhohv[2]) / 3
    features[4:6] = -np.log(1.02 - features[4:6].clip(0, 1))
    features[6:] = (abs(zdr[1] - zdr[0]) + abs(zdr[2] - zdr[1])) / 2, (turns[0] + turns[1]) / 2
    features[6:] = np.log(1 + features[6:])
    features[np.isnan(features)] = 0
    return dict(zip(_OF_MOMENTS, features, strict=True))


def _along_ray(moment: Gridded | None, layer: Layer, bins: Bins) -> Floats:
    """The moment's values at the gate before each bin, at the bin, and at the gate after."""
    if moment is None:
        return np.full((3, len(bins.ray)), np.nan, np.float32)
    azimuth = layer.sweep.azimuth
    rays = np.arange(len(azimuth)) if moment.azimuth is azimuth else nearest_ray(moment.azimuth, azimuth)[0]
    gates = moment.gates.resample(np.arange(moment.gates.count)[None], layer.field.gates, -1)[0]
    return _three_gates(moment.values, rays, gates, bins.ray, bins.gate)


@kernel
def _three_gates(values: Floats, rays: np.ndarray, gates: np.ndarray, ray: np.ndarray, gate: np.ndarray) -> Floats:
    found, last = np.full((3, len(ray)), np.nan, np.float32), values.shape[1] - 1
    for i in range(len(ray)):
        row, middle = rays[ray[i]], gates[gate[i]]
        for place in range(3 if middle >= 0 else 0):
            found[place, i] = values[row, min(max(middle + place - 1, 0), last)]
    return found


@kernel
def _steps(values: Floats, ray: np.ndarray, gate: np.ndarray, lags: np.ndarray, beside: np.ndarray) -> Floats:
    """Each bin's dBZ; then the lesser and the greater step down to either side, at each lag and each pair of rays."""
    found = np.empty((1 + 2 * len(lags) + len(beside), len(ray)), np.float32)
    for i in range(len(ray)):
        dbz = found[0, i] = values[ray[i], gate[i]]
        for pair in range(len(found) // 2):
            if pair < len(lags):
                one = values[ray[i], max(gate[i] - lags[pair], 0)]
                other = values[ray[i], min(gate[i] + lags[pair], values.shape[1] - 1)]
            else:
                one = values[beside[2 * (pair - len(lags)), ray[i]], gate[i]]
                other = values[beside[2 * (pair - len(lags)) + 1, ray[i]], gate[i]]
            one, other = _step(dbz, one), _step(dbz, other)
            found[1 + 2 * pair, i], found[2 + 2 * pair, i] = min(one, other), max(one, other)
    return found


@kernel
def _step(dbz: float, other: float) -> float:
    return min(max(dbz - other, -_MAX_STEP_DB), _MAX_STEP_DB) if other == other else _STEP_TO_NO_ECHO_DB


@kernel
def _list_bins(
    values: Floats, floor: Floats, cell_of_ray: Indices, cell_of_gate: Indices, place: np.ndarray, least_dbz: Floats
) -> np.ndarray:
    """`place` is azimuth x range, and negative for the cells that are not wanted."""
    found, count = np.empty((3, values.size), np.int32), 0
    for ray in range(len(values)):
        places = place[cell_of_ray[ray] % AZIMUTHS]
        for gate in range(len(floor)):
            cell = places[cell_of_gate[gate]]
            if cell >= 0 and values[ray, gate] > max(floor[gate], least_dbz[cell]):
                found[0, count], found[1, count], found[2, count] = ray, gate, cell
                count += 1
    return found[:, :count].copy()
