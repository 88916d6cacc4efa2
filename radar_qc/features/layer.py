"""One PPI sweep's reflectivity on the grid."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from radar_qc.features.coverage import Coverage
from radar_qc.features.grid import AZIMUTHS, BLOCK_DEGREES, BLOCK_KM, Grid, Indices, cell_range_km
from radar_qc.features.sums import Z, reflectivity_sums
from radar_qc.features.windows import MEDIUM, SMALL, block_mean, mean_of, window_mean
from radar_qc.geometry import beam_height_km
from radar_qc.volume import Field, Floats, Mask, Sweep
from radar_qc_models.jit import kernel

FAINT_DBZ = -10.0
_AZIMUTH = np.arange(AZIMUTHS, dtype=np.uint32)

# A feature is a number, a plane of cells or of anything coarser, or a value for each cell with echo.
Feature = np.ndarray | float
Features = dict[str, Feature]


class Layer:
    """Planes end a block past the farthest echo, so they differ in length from layer to layer.

    `strength` is the dB above FAINT_DBZ, faded where a cell is only partly filled, and 0 where it is empty. Unlike
    dBZ it can be averaged across the edge of an echo, and it does not depend on how sensitive the radar is.
    """

    def __init__(self, sweep: Sweep, field: Field, values: Floats, floor: Floats) -> None:
        self.sweep, self.field, self.values, self.floor = sweep, field, values, floor
        self.elevation = round(sweep.fixed_angle * 64) / 64
        self.coverage = Coverage.of(values, floor, sweep.azimuth, field.gates)
        end = self.coverage.gates if self.coverage.cut_off else None
        self.grid = Grid.of(sweep.azimuth, field.gates, self.coverage.lost, end)
        self.sums, self.peak_dbz = reflectivity_sums(values, floor, self.grid, self.coverage.gates)
        self.rows = self.sums.shape[1]
        self.range_km = cell_range_km(self.rows)
        self.height_km = beam_height_km(self.range_km, self.elevation)
        self.dbz, self.strength = np.empty((2, self.rows, AZIMUTHS), np.float32)
        self.cells = _describe(self.sums[Z.COVER], self.sums[Z.SUM], self.dbz, self.strength)
        self._block_shape = self.rows // BLOCK_KM, AZIMUTHS // BLOCK_DEGREES
        self._indices = {(self.rows, AZIMUTHS): self.cells}
        self.echo = self.sums[Z.COVER] > 0
        self.block_cover = block_mean(self.echo)  # the share of cells with echo
        self.medium_cover = window_mean(self.block_cover, *MEDIUM)
        self.smooth = window_mean(self.strength, *SMALL)
        self.block_strength = block_mean(self.strength)
        self.medium_strength = window_mean(self.block_strength, *MEDIUM)

    @property
    def cell_rows(self) -> Indices:
        return self._index(self.rows, 1)

    @property
    def cell_blocks(self) -> Indices:
        """Where each cell with echo lies in a flattened plane of blocks."""
        return self._index(*self._block_shape)

    @cached_property
    def cell_dbz(self) -> Floats:
        return self.at(self.dbz)

    @cached_property
    def cell_of_gate(self) -> Indices:
        return np.minimum(self.grid.gate_cell, np.uint32(self.rows - 1))

    @cached_property
    def small_dbz(self) -> Floats:
        """For each cell with echo, the mean dBZ of those in its small window."""
        return self.at(window_mean(self.dbz, *SMALL)) / self.small_cover

    @cached_property
    def small_cover(self) -> Floats:
        """For each cell with echo, the share of its small window's cells that have echo."""
        return self.at(window_mean(self.echo, *SMALL))

    @cached_property
    def block_sums(self) -> dict[Z, Floats]:
        return {plane: block_mean(self.sums[plane]) for plane in (Z.COVER, Z.INNER, Z.STEPS, Z.BENDS)}

    @cached_property
    def seen_rows(self) -> int:
        """How far the sweep is known to have looked: as far as its farthest echo."""
        return min(int(self.grid.gate_cell[self.coverage.gates - 1]) + 1, self.rows) if self.coverage.gates else 0

    @cached_property
    def seen_azimuths(self) -> Mask:
        """Where the sweep is known to have looked: on or beside a ray with some echo."""
        has_echo = np.zeros(AZIMUTHS, bool)
        has_echo[self.grid.ray_cell[~self.coverage.empty]] = True
        lost = np.zeros(AZIMUTHS, bool)
        lost[self.grid.ray_cell[self.coverage.lost]] = True
        beside = np.roll(has_echo, 1) | np.roll(has_echo, -1)
        return self.grid.scanned & (has_echo | (beside & ~lost))

    def at(self, feature: Feature, out: Floats | None = None, *, among: np.ndarray | None = None) -> Floats:
        """The feature's value at each cell with echo, or at those `among` them."""
        if among is not None:
            if not isinstance(feature, np.ndarray):
                return np.full(len(among), feature, np.float32)
            index = among if feature.ndim == 1 else self._index(*feature.shape)[among]
            return feature.ravel()[index].astype(np.float32, copy=False)
        if out is None:
            if isinstance(feature, np.ndarray) and feature.ndim == 1:
                return feature
            out = np.empty(len(self.cells), np.float32)
        if isinstance(feature, np.ndarray) and feature.ndim == 2:
            _take(np.ascontiguousarray(feature, np.float32).ravel(), self._index(*feature.shape), out)
        else:
            out[:] = feature
        return out

    def _index(self, rows: int, columns: int) -> Indices:
        """Where each cell with echo lies in a flattened plane of this shape, whose values may span several cells."""
        if (rows, columns) not in self._indices:
            starts = np.arange(self.rows, dtype=np.uint32) // (self.rows // rows) * columns
            self._indices[rows, columns] = _locate(self.cells, starts, _AZIMUTH // (AZIMUTHS // columns))
        return self._indices[rows, columns]

    def block_matrix(self, features: Mapping[str, Feature], names: Sequence[str]) -> tuple[Floats, Indices]:
        """Features x blocks with echo, each a mean over its block; and for each cell with echo, its block's column."""
        blocks, columns = self._echo_blocks
        matrix = np.empty((len(names), len(blocks)), np.float32)
        for name, row in zip(names, matrix, strict=True):
            plane = self._on_blocks(features[name])
            if isinstance(plane, np.ndarray):
                index = (
                    blocks
                    if plane.shape == self._block_shape
                    else self._block_places[len(plane) == 1 and plane.shape[1] > 1]
                )
                _take(np.ascontiguousarray(plane, np.float32).ravel(), index, row)
            else:
                row[:] = plane
        return matrix, columns

    @cached_property
    def _echo_blocks(self) -> tuple[Indices, Indices]:
        """Where each block with echo lies in a flattened plane, and the place in that list of each cell's block."""
        has_echo = self.block_cover.ravel() > 0
        return np.flatnonzero(has_echo).astype(np.uint32), (np.cumsum(has_echo) - 1).astype(np.uint32)[self.cell_blocks]

    @cached_property
    def _block_places(self) -> tuple[Indices, Indices]:
        """The row and the column of each block with echo, for planes that vary one way only."""
        return np.divmod(self._echo_blocks[0], np.uint32(self._block_shape[1]))

    def _on_blocks(self, feature: Feature) -> Feature:
        if not isinstance(feature, np.ndarray) or feature.shape == self._block_shape:
            return feature
        if feature.ndim == 1:
            return mean_of(self.blocks(feature), self.block_cover)
        if len(feature) == self.rows:
            feature = feature[BLOCK_KM // 2 :: BLOCK_KM]
        if feature.shape[1] == AZIMUTHS:
            return sum(feature[:, column::BLOCK_DEGREES] for column in range(BLOCK_DEGREES)) / BLOCK_DEGREES
        return feature

    def plane(self, values: np.ndarray, elsewhere: float = 0) -> np.ndarray:
        """A value for each cell with echo, laid out as a plane."""
        plane = np.full((self.rows, AZIMUTHS), elsewhere, values.dtype)
        _put(values, self.cells, plane.ravel())
        return plane

    def from_blocks(self, values: Floats, columns: Indices, out: Floats) -> None:
        """Spread rows of values on the blocks with echo over the cells with echo."""
        for row, target in zip(values, out, strict=True):
            _take(row, columns, target)

    def blocks(self, values: np.ndarray) -> Floats:
        """The mean over each block of a value for each cell with echo, counting 0 for the other cells."""
        sums = np.zeros(self._block_shape, np.float32)
        _add(values.astype(np.float32, copy=False), self.cell_blocks, sums.ravel())
        sums /= BLOCK_KM * BLOCK_DEGREES
        return sums

    def middle_bins(self, values: Floats, grid: Grid) -> Floats:
        """For each cell with echo, the value of one of its bins in a field on that grid."""
        rays = grid.rays.order[grid.rays.start] * np.uint32(values.shape[1])
        gates = ((grid.gates.start + grid.gates.stop - 1) // 2).take(np.arange(self.rows), mode="clip")
        out = np.empty(len(self.cells), np.float32)
        _take(values.ravel(), _locate(self.cells, gates, rays), out)
        return out

    def grid_of(self, field: Field) -> Grid:
        """The grid for another of the sweep's fields, whose gates may differ."""
        if field.gates == self.field.gates:
            return self.grid
        return Grid.of(self.sweep.azimuth, field.gates, self.coverage.lost)


@kernel
def _describe(cover: Floats, total: Floats, dbz: Floats, strength: Floats) -> Indices:
    """Fill in dbz and strength, and list the cells with echo."""
    cells = np.empty(cover.size + 1, np.uint32)
    count = np.uint32(0)
    for row in range(len(cover)):
        for azimuth in range(AZIMUTHS):
            share = cover[row, azimuth]
            dbz[row, azimuth] = total[row, azimuth] / max(share, np.float32(1e-6))
            strength[row, azimuth] = max(dbz[row, azimuth] - np.float32(FAINT_DBZ), np.float32(0)) * np.sqrt(share)
        for azimuth in range(AZIMUTHS):
            cells[count] = row * AZIMUTHS + azimuth
            count += np.uint32(cover[row, azimuth] > 0)
    return cells[:count]


@kernel
def _locate(cells: Indices, by_row: Indices, by_azimuth: Indices) -> Indices:
    index = np.empty_like(cells)
    for i in range(len(cells)):
        row = np.uint32(cells[i] // np.uint32(AZIMUTHS))
        index[i] = by_row[row] + by_azimuth[np.uint32(cells[i] - row * np.uint32(AZIMUTHS))]
    return index


@kernel
def _put(values: np.ndarray, index: Indices, out: np.ndarray) -> None:
    for i in range(len(index)):
        out[index[i]] = values[i]


@kernel
def _add(values: Floats, index: Indices, out: Floats) -> None:
    for i in range(len(index)):
        out[index[i]] += values[i]


@kernel
def _take(values: Floats, index: Indices, out: Floats) -> None:
    for i in range(len(index)):
        out[i] = values[index[i]]
