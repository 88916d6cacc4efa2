"""From bins to cells. Each sum is divided by the number of bins in its cell, so that sums add up over windows."""

from enum import IntEnum

import numpy as np

from radar_qc.features.grid import AZIMUTHS, BLOCK_KM, Grid, Indices, whole_blocks
from radar_qc.volume import Floats
from radar_qc_models.jit import kernel

MAX_STEP_DB = 20.0  # one spike must not decide a window's texture
SPIN_STEP_DB = 3.0
MAX_DBZ = 95.0


class Z(IntEnum):
    """The planes of reflectivity_sums."""

    COVER = 0  # bins with echo
    SUM = 1
    SQUARES = 2
    INNER = 3  # bins with echo whose two neighbours on the ray have echo too; the rest are sums over these
    STEPS = 4  # squared step from the gate before
    BENDS = 5  # absolute second difference
    SPINS = 6  # the step changes sign and averages over SPIN_STEP_DB


class M(IntEnum):
    """The planes of moment_sums."""

    COVER = 0  # bins with a value
    SUM = 1
    INNER = 2  # those whose next gate has a value too
    STEPS = 3  # absolute step to the next gate


def reflectivity_sums(values: Floats, floor: Floats, grid: Grid) -> Floats:
    """The planes of Z, out to one block past the farthest echo."""
    farthest = int(grid.gate_cell[_last_echo(values, floor)])
    sums = np.zeros((len(Z), min(whole_blocks(farthest + 1) + BLOCK_KM, grid.reach), AZIMUTHS), np.float32)
    _sum_reflectivity(values, floor, *grid.rays, grid.gates.start, grid.gates.stop, sums)
    return sums


def moment_sums(
    values: Floats, grid: Grid, cells: Indices, rows: int, limits: tuple[float, float], max_step: float, period: float
) -> Floats:
    """The planes of M at the cells listed. Values are clipped to `limits`; steps are taken modulo `period`."""
    sums = np.zeros((len(M), rows * AZIMUTHS), np.float32)
    bounds = np.array([*limits, max_step, period], np.float32)
    _sum_moment(values, cells, bounds, *grid.rays, grid.gates.start, grid.gates.stop, sums)
    return sums.reshape(len(M), rows, AZIMUTHS)


@kernel
def _last_echo(values: Floats, floor: Floats) -> int:
    last = 0
    for ray in range(len(values)):
        for gate in range(len(floor) - 1, last, -1):
            if values[ray, gate] > floor[gate]:
                last = gate
                break
    return last


@kernel
def _sum_reflectivity(
    values: Floats,
    floor: Floats,
    rays: Indices,
    first_ray: Indices,
    end_ray: Indices,
    first_gate: Indices,
    end_gate: Indices,
    sums: Floats,
) -> None:
    planes, rows, _ = sums.shape
    gates = np.int64(end_gate[rows - 1])
    zero, one, most = np.float32(0), np.float32(1), np.float32(MAX_STEP_DB)
    echo = np.full(gates + 2, np.nan, np.float32)
    along = np.empty((planes, gates), np.float32)  # sums over the rays of one azimuth
    for azimuth in range(AZIMUTHS):
        along[:] = 0
        for ray in rays[first_ray[azimuth] : end_ray[azimuth]]:
            for gate in range(gates):
                z = values[ray, gate]
                echo[gate + 1] = min(z, np.float32(MAX_DBZ)) if z > floor[gate] else np.float32(np.nan)
            for gate in range(gates):
                z = echo[gate + 1]
                along[0, gate] += one if z == z else zero
                along[1, gate] += z if z == z else zero
                along[2, gate] += z * z if z == z else zero
            for gate in range(gates):
                before, after = echo[gate + 1] - echo[gate], echo[gate + 2] - echo[gate + 1]
                bend = abs(after - before)
                along[3, gate] += one if bend == bend else zero
                along[4, gate] += min(before * before, most * most) if bend == bend else zero
                along[5, gate] += min(bend, most) if bend == bend else zero
                along[6, gate] += one if (before * after < 0) & (bend > np.float32(2 * SPIN_STEP_DB + 1e-3)) else zero
        for row in range(rows):
            cover = total = squares = inner = steps = bends = spins = zero
            for gate in range(first_gate[row], end_gate[row]):
                cover += along[0, gate]
            if cover == 0:
                continue
            for gate in range(first_gate[row], end_gate[row]):
                total, squares, inner = total + along[1, gate], squares + along[2, gate], inner + along[3, gate]
                steps, bends, spins = steps + along[4, gate], bends + along[5, gate], spins + along[6, gate]
            weight = one / np.float32((end_gate[row] - first_gate[row]) * (end_ray[azimuth] - first_ray[azimuth]))
            for plane, value in enumerate((cover, total, squares, inner, steps, bends, spins)):
                sums[plane, row, azimuth] = weight * value


@kernel
def _sum_moment(
    values: Floats,
    cells: Indices,
    bounds: Floats,
    rays: Indices,
    first_ray: Indices,
    end_ray: Indices,
    first_gate: Indices,
    end_gate: Indices,
    sums: Floats,
) -> None:
    low, high, max_step, period = bounds[0], bounds[1], bounds[2], bounds[3]
    zero, one, last = np.float32(0), np.float32(1), np.uint32(values.shape[1] - 1)
    for cell in cells:
        row, azimuth = cell // np.uint32(AZIMUTHS), cell % np.uint32(AZIMUTHS)
        if row >= len(first_gate):
            break
        cover = total = inner = steps = zero
        for member in range(first_ray[azimuth], end_ray[azimuth]):
            ray = rays[member]
            for gate in range(first_gate[row], end_gate[row]):
                value = values[ray, gate]
                step = abs(values[ray, np.uint32(min(gate + np.uint32(1), last))] - value)
                cover += one if value == value else zero
                total += min(max(value, low), high) if value == value else zero
                inner += one if step == step else zero
                steps += min(step, abs(period - step), max_step) if step == step else zero
        weight = one / np.float32((end_gate[row] - first_gate[row]) * (end_ray[azimuth] - first_ray[azimuth]))
        for plane, value in enumerate((cover, total, inner, steps)):
            sums[plane, cell] = weight * value
