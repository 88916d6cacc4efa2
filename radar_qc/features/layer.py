"""One PPI sweep's reflectivity on the grid."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from radar_qc.features.grid import AZIMUTHS, BLOCK_DEGREES, BLOCK_KM, Grid, Indices, beam_height_km, cell_range_km
from radar_qc.features.noise import echo_floor
from radar_qc.features.sums import Z, reflectivity_sums
from radar_qc.features.windows import MEDIUM, SMALL, block_mean, window_mean
from radar_qc.volume import Field, Floats, Moment, Sweep
from radar_qc_models.jit import kernel

FAINT_DBZ = -5.0

# A feature is a number, a plane of cells or of blocks, a column of either, or a value for each cell with echo.
Feature = np.ndarray | float
Features = dict[str, Feature]


class Layer:
    """Planes end a block past the farthest echo, so they differ in length from layer to layer.

    `strength` is the dB above FAINT_DBZ, faded where a cell is only partly filled, and 0 where it is empty. Unlike
    dBZ it can be averaged across the edge of an echo, and it does not depend on how sensitive the radar is.
    """

    def __init__(self, sweep: Sweep) -> None:
        field = sweep.fields[sweep.moments[Moment.REFLECTIVITY]]
        self.sweep, self.field = sweep, field
        self.elevation = round(sweep.fixed_angle * 64) / 64
        self.values = field.decode()
        self.grid = Grid.of(sweep.azimuth, field.gates)
        self.floor = echo_floor(self.values, field.gates)
        self.sums = reflectivity_sums(self.values, self.floor, self.grid)
        self.rows = self.sums.shape[1]
        self.range_km = cell_range_km(self.rows)
        self.height_km = beam_height_km(self.range_km, self.elevation)
        self.dbz, self.strength = np.empty((2, self.rows, AZIMUTHS), np.float32)
        self.cells, self._blocks = _describe(self.sums[Z.COVER], self.sums[Z.SUM], self.dbz, self.strength)
        self.echo = self.sums[Z.COVER] > 0
        self.smooth = window_mean(self.strength, *SMALL)
        self.block_strength = block_mean(self.strength)
        self.medium_strength = window_mean(self.block_strength, *MEDIUM)

    @cached_property
    def cell_rows(self) -> Indices:
        return self.cells // AZIMUTHS

    def at(self, feature: Feature, out: Floats | None = None) -> Floats:
        """The feature's value at each cell with echo."""
        out = np.empty(len(self.cells), np.float32) if out is None else out
        if not isinstance(feature, np.ndarray) or feature.ndim < 2:
            out[:] = feature
            return out
        of_cells = len(feature) == self.rows
        if feature.shape[1] == 1:
            feature, index = feature if of_cells else feature.repeat(BLOCK_KM), self.cell_rows
        else:
            index = self.cells if of_cells else self._blocks
        _take(np.ascontiguousarray(feature, np.float32).ravel(), index, out)
        return out

    def matrix(self, features: Mapping[str, Feature], names: Sequence[str]) -> Floats:
        """Features x cells with echo, as a network takes them."""
        matrix = np.empty((len(names), len(self.cells)), np.float32)
        for name, row in zip(names, matrix, strict=True):
            self.at(features[name], row)
        return matrix

    def plane(self, values: np.ndarray) -> np.ndarray:
        """A value for each cell with echo, laid out as a plane with 0 elsewhere."""
        plane = np.zeros((self.rows, AZIMUTHS), values.dtype)
        plane[self.echo] = values
        return plane

    def grid_of(self, field: Field) -> Grid:
        """The grid for another of the sweep's fields, whose gates may differ."""
        return self.grid if field.gates == self.field.gates else Grid.of(self.sweep.azimuth, field.gates)


@kernel
def _describe(cover: Floats, total: Floats, dbz: Floats, strength: Floats) -> tuple[Indices, Indices]:
    """Fill in dbz and strength; list the cells with echo, and the block of each."""
    cells, blocks = np.empty(cover.size + 1, np.uint32), np.empty(cover.size + 1, np.uint32)
    count = np.uint32(0)
    for row in range(len(cover)):
        for azimuth in range(AZIMUTHS):
            share = cover[row, azimuth]
            dbz[row, azimuth] = total[row, azimuth] / max(share, np.float32(1e-6))
            strength[row, azimuth] = max(dbz[row, azimuth] - np.float32(FAINT_DBZ), np.float32(0)) * np.sqrt(share)
        for azimuth in range(AZIMUTHS):
            cells[count] = row * AZIMUTHS + azimuth
            blocks[count] = row // BLOCK_KM * (AZIMUTHS // BLOCK_DEGREES) + azimuth // BLOCK_DEGREES
            count += np.uint32(cover[row, azimuth] > 0)
    return cells[:count], blocks[:count]


@kernel
def _take(values: Floats, index: Indices, out: Floats) -> None:
    for i in range(len(index)):
        out[i] = values[index[i]]
