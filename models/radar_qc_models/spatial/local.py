"""Ordinary kriging from a few neighbours each, for many targets at once.

With K[i, j] = g(i, target) + g(j, target) - g(i, j), the covariance of the stations' differences from the target,
the weights are K^-1 1 / (1' K^-1 1) and the variance is 1 / (1' K^-1 1). K is positive definite for every variogram,
bounded or not, so Cholesky's method serves. The last axis of each work array runs over targets, so every loop
vectorises however small the systems are.
"""

import numpy as np

from radar_qc_models.jit import kernel
from radar_qc_models.spatial.base import Array, Indices
from radar_qc_models.spatial.variogram import Shape, Variogram, to_semivariance

_LANES = 64
NO_NEIGHBOUR = -1


def kriging_weights(
    points: Array, targets: Array, neighbours: Indices, variogram: Variogram, *, exact: bool
) -> tuple[Array, Array]:
    """Each target's weights on its neighbours, and its kriging variance. The points are already isotropic.

    With `exact`, a target at a station is that observation; without, it is another one at the same place.
    """
    weights, variance = np.empty(neighbours.shape), np.empty(len(targets))
    _solve(points, targets, neighbours, variogram.shape, exact, weights, variance)
    return weights, variance


@kernel
def _solve(
    points: Array, targets: Array, neighbours: Indices, shape: Shape, exact: bool, weights: Array, variance: Array
) -> None:
    count = neighbours.shape[1]
    offsets = np.zeros((count, 3, _LANES))
    solution = np.ones((count, _LANES))
    triangle = np.empty((_row(count), _LANES))
    for start in range(0, len(targets), _LANES):
        used = min(_LANES, len(targets) - start)
        for lane in range(used):
            for i in range(count):
                station = neighbours[start + lane, i]
                solution[i, lane] = station != NO_NEIGHBOUR
                for axis in range(points.shape[1]):
                    offsets[i, axis, lane] = points[station, axis] - targets[start + lane, axis]
        _fill(triangle, offsets, solution, shape, exact)
        _factorise(triangle, count)
        _substitute(triangle, solution)
        for lane in range(used):
            total = 0.0
            for i in range(count):
                total += solution[i, lane]
            variance[start + lane] = 1 / total
            for i in range(count):
                weights[start + lane, i] = solution[i, lane] / total
        solution[:] = 1


@kernel
def _row(i: int) -> int:
    """Where row i starts in a packed lower triangle."""
    return i * (i + 1) // 2


@kernel
def _fill(triangle: Array, offsets: Array, present: Array, shape: Shape, exact: bool) -> None:
    """K's lower triangle. An absent neighbour is tied to no other."""
    count = len(offsets)
    for i in range(count):
        row = _row(i)
        for j in range(i + 1):
            other = 1.0 if j < i else 0.0  # the diagonal holds the distance to the target
            for lane in range(_LANES):
                x = offsets[i, 0, lane] - other * offsets[j, 0, lane]
                y = offsets[i, 1, lane] - other * offsets[j, 1, lane]
                z = offsets[i, 2, lane] - other * offsets[j, 2, lane]
                triangle[row + j, lane] = np.sqrt(x * x + y * y + z * z)
    to_semivariance(triangle.reshape(-1), shape)
    to_target = np.empty((count, _LANES))
    for i in range(count):
        row = _row(i)
        for lane in range(_LANES):
            apart = abs(offsets[i, 0, lane]) + abs(offsets[i, 1, lane]) + abs(offsets[i, 2, lane]) > 0
            to_target[i, lane] = triangle[row + i, lane] * (apart | (not exact))
            triangle[row + i, lane] = (2 + 1e-12) * to_target[i, lane] + 1e-24 * shape[1]
        for j in range(i):
            for lane in range(_LANES):
                tie = to_target[i, lane] + to_target[j, lane] - triangle[row + j, lane]
                both = present[i, lane] * present[j, lane] * (min(to_target[i, lane], to_target[j, lane]) > 0)
                triangle[row + j, lane] = tie * both


@kernel
def _factorise(triangle: Array, count: int) -> None:
    """Cholesky's factor in place, with the reciprocal on the diagonal. A neighbour that adds nothing is dropped."""
    rest = np.empty(_LANES)
    for i in range(count):
        row = _row(i)
        for j in range(i + 1):
            above = _row(j)
            for lane in range(_LANES):
                rest[lane] = triangle[row + j, lane]
            for k in range(j):
                for lane in range(_LANES):
                    rest[lane] -= triangle[row + k, lane] * triangle[above + k, lane]
            if j < i:
                for lane in range(_LANES):
                    triangle[row + j, lane] = rest[lane] * triangle[above + j, lane]
            else:
                for lane in range(_LANES):
                    useful = rest[lane] > 1e-10 * triangle[row + i, lane]
                    triangle[row + i, lane] = 1 / np.sqrt(rest[lane]) if useful else 0.0


@kernel
def _substitute(triangle: Array, solution: Array) -> None:
    """Turn the right-hand side into the solution, forwards and then back."""
    for i in range(len(solution)):
        row = _row(i)
        for k in range(i):
            for lane in range(_LANES):
                solution[i, lane] -= triangle[row + k, lane] * solution[k, lane]
        for lane in range(_LANES):
            solution[i, lane] *= triangle[row + i, lane]
    for i in range(len(solution) - 1, -1, -1):
        row = _row(i)
        for lane in range(_LANES):
            solution[i, lane] *= triangle[row + i, lane]
        for k in range(i):
            for lane in range(_LANES):
                solution[k, lane] -= triangle[row + k, lane] * solution[i, lane]
