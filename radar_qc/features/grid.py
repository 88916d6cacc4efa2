"""The polar grid of 1 km x 1 degree cells on which every sweep is judged, whatever its own resolution.

A plane holds one value for each cell, as range x azimuth. Wide windows work on blocks of 4 km x 3 degrees.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from radar_qc.geometry import Gates
from radar_qc.volume import Floats, Mask

AZIMUTHS = 360
BLOCK_KM, BLOCK_DEGREES = 4, 3
MAX_RANGE_KM = 600  # echo farther out takes the verdict of the last cell

Indices = NDArray[np.uint32]


class Members(NamedTuple):
    """Cell i along one axis is made of the rays or gates order[start[i]:stop[i]]."""

    order: Indices
    start: Indices
    stop: Indices


@dataclass(frozen=True, eq=False)
class Grid:
    """Which bins of a field make up each cell, and which cell each bin lies in.

    A cell with no gate of its own borrows the nearest. Where the antenna did not pass, the cells mirror the scanned
    sector, so that its edge does not look like the edge of an echo.
    """

    rays: Members
    gates: Members
    ray_degrees: Floats  # where each ray lies among the cells
    ray_cell: Indices
    gate_cell: Indices
    scanned: Mask  # the azimuths that the antenna passed

    @classmethod
    def of(cls, azimuth: NDArray[np.float64], gates: Gates, lost: Mask | None = None, end: int | None = None) -> Self:
        """Rays that are `lost`, and gates from `end` on, were not scanned."""
        # Rounded as the coarsest format stores them, so that a scan falls on the same cells in any format.
        azimuth, range_km = np.round(azimuth * 64) / 64, np.round(gates.range_km, 3)
        if np.cos(2 * np.pi * azimuth).mean() > 0.3:  # rays at whole degrees would jitter across the cells' edges
            azimuth = azimuth + 0.5
        azimuth = azimuth % AZIMUTHS
        used_km = range_km[:end]
        reach = whole_blocks(int(min(max(used_km[-1] + 1, 1), MAX_RANGE_KM)))
        rays, scanned = _ray_members(azimuth, lost)
        along, _ = _members(used_km, np.arange(len(used_km)), reach)
        gate_cell = range_km.clip(0, reach - 1).astype(np.uint32)
        return cls(rays, along, azimuth.astype(np.float32), azimuth.astype(np.uint32), gate_cell, scanned)

    @property
    def reach(self) -> int:
        """How many cells a ray passes through."""
        return len(self.gates.start)

    def on_bins(self, plane: NDArray, outside: float) -> NDArray:
        """The plane's value at each bin, as rays x gates."""
        padded = np.full((self.reach, AZIMUTHS), outside, plane.dtype)
        padded[: len(plane)] = plane[: self.reach]
        return padded.T[self.ray_cell][:, self.gate_cell]


def whole_blocks(km: int) -> int:
    return -(-km // BLOCK_KM) * BLOCK_KM


def cell_range_km(count: int) -> Floats:
    """The range of each cell's centre, as a column."""
    return np.arange(0.5, count, dtype=np.float32)[:, None]


def _ray_members(azimuth: NDArray[np.float64], lost: Mask | None) -> tuple[Members, Mask]:
    order = np.argsort(azimuth, kind="stable")
    if lost is not None:
        order = order[~lost[order]]
    ordered = azimuth[order]
    around = np.concatenate([ordered[-1:] - AZIMUTHS, ordered, ordered[:1] + AZIMUTHS])
    rays, distance = _members(around, np.concatenate([order[-1:], order, order[:1]]), AZIMUTHS)
    spacing = np.sort(np.diff(around))[len(order) // 2]
    scanned = distance <= min(max(spacing, 1), 5)
    if not scanned.all():
        source = _mirrored(np.flatnonzero(scanned))
        rays = Members(rays.order, rays.start[source], rays.stop[source])
    return rays, scanned


def _mirrored(scanned: NDArray[np.intp]) -> NDArray[np.intp]:
    """For each azimuth, the scanned one that lies as far inside the nearest edge as it lies outside."""
    offsets = (np.arange(AZIMUTHS)[:, None] - scanned + 180) % AZIMUTHS - 180
    nearest = np.abs(offsets).argmin(axis=1)
    return scanned[(nearest - offsets[np.arange(AZIMUTHS), nearest]) % len(scanned)]


def _members(position: NDArray[np.float64], order: NDArray[np.intp], cells: int) -> tuple[Members, NDArray]:
    """Group sorted positions by cell; also give the distance from each cell's centre to the nearest of them."""
    edges = np.searchsorted(position, np.arange(cells + 1))
    centre = np.arange(cells) + 0.5
    nearest = np.searchsorted((position[1:] + position[:-1]) / 2, centre)
    start, stop = np.where(edges[:-1] == edges[1:], (nearest, nearest + 1), (edges[:-1], edges[1:])).astype(np.uint32)
    return Members(order.astype(np.uint32), start, stop), np.abs(position[nearest] - centre)
