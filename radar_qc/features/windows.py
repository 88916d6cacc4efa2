"""Means over windows of a plane, or of each plane in a stack."""

import numpy as np

from radar_qc.features.grid import BLOCK_DEGREES, BLOCK_KM
from radar_qc.volume import Floats
from radar_qc_models.jit import kernel

SMALL = 3, 3  # cells: 3 km x 3 degrees
MEDIUM = 3, 3  # blocks: 12 km x 9 degrees
WIDE = 11, 9  # blocks: 44 km x 27 degrees


def window_mean(planes: np.ndarray, rows: int, columns: int) -> Floats:
    """Over a centred window of odd size, which wraps in azimuth and repeats the first and last range."""
    stack = _as_stack(planes)
    means = np.empty_like(stack)
    _window_mean(stack, rows // 2, columns // 2, means)
    return means.reshape(planes.shape)


def block_mean(planes: np.ndarray) -> Floats:
    stack = _as_stack(planes)
    means = np.empty((len(stack), stack.shape[1] // BLOCK_KM, stack.shape[2] // BLOCK_DEGREES), np.float32)
    _block_mean(stack, means)
    return means.reshape(planes.shape[:-2] + means.shape[1:])


def on_cells(blocks: np.ndarray) -> np.ndarray:
    """Each block's value at each of its cells."""
    return blocks.repeat(BLOCK_DEGREES, axis=1).repeat(BLOCK_KM, axis=0)


def to_length(plane: np.ndarray, rows: int) -> np.ndarray:
    """The plane cut, or continued with zeros, to a number of rows."""
    if len(plane) >= rows:
        return plane[:rows]
    longer = np.zeros((rows, *plane.shape[1:]), plane.dtype)
    longer[: len(plane)] = plane
    return longer


def mean_of(total: Floats, share: Floats, usual: float = 0.0, doubt: float = 1e-3) -> Floats:
    """total / share, drawn towards what is `usual` where the share of bins with a value is as small as `doubt`."""
    return (total + usual * doubt) / (share + doubt)


def _as_stack(planes: np.ndarray) -> Floats:
    return np.ascontiguousarray(planes, np.float32).reshape(-1, *planes.shape[-2:])


@kernel
def _window_mean(stack: Floats, half_rows: int, half_columns: int, means: Floats) -> None:
    planes, rows, columns = stack.shape
    weight = np.float32(1 / ((2 * half_rows + 1) * (2 * half_columns + 1)))
    wrapped = np.empty(columns + 2 * half_columns, np.float32)
    inner = wrapped[half_columns:]
    for plane in range(planes):
        for row in range(rows):
            for column in range(columns):
                inner[column] = 0
            for near in range(row - half_rows, row + half_rows + 1):
                source = min(max(near, 0), rows - 1)
                for column in range(columns):
                    inner[column] += weight * stack[plane, source, column]
            for column in range(half_columns):
                wrapped[column] = wrapped[columns + column]
                inner[columns + column] = inner[column]
            for column in range(columns):
                means[plane, row, column] = wrapped[column]
            for shift in range(1, 2 * half_columns + 1):
                for column in range(columns):
                    means[plane, row, column] += wrapped[np.uint32(column + shift)]


@kernel
def _block_mean(stack: Floats, means: Floats) -> None:
    planes, rows, columns = means.shape
    sums = np.empty(stack.shape[2], np.float32)
    for plane in range(planes):
        for row in range(rows):
            for column in range(len(sums)):
                total = np.float32(0)
                for near in range(BLOCK_KM):
                    total += stack[plane, BLOCK_KM * row + near, column]
                sums[column] = total
            for column in range(columns):
                total = np.float32(0)
                for near in range(BLOCK_DEGREES):
                    total += sums[BLOCK_DEGREES * column + near]
                means[plane, row, column] = total / np.float32(BLOCK_KM * BLOCK_DEGREES)
