"""A grid's value between its cells, for kernels."""

import numpy as np
from numpy.typing import NDArray

from radar_qc_models.jit import kernel


@kernel
def sample(field: NDArray, row: float, column: float) -> float:
    """Cells lie at whole rows and columns. NaN outside, or beside a NaN."""
    # With an early return, numba would count references to the array on every call.
    inside = (row >= 0) & (row <= field.shape[0] - 1) & (column >= 0) & (column <= field.shape[1] - 1)
    row, column = row if inside else 0.0, column if inside else 0.0
    i, j = np.uint32(row), np.uint32(column)
    k, m = np.uint32(i + (row > i)), np.uint32(j + (column > j))
    upper = field[i, j] + (column - j) * (field[i, m] - field[i, j])
    lower = field[k, j] + (column - j) * (field[k, m] - field[k, j])
    return upper + (row - i) * (lower - upper) if inside else np.nan
