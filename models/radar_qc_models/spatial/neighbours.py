"""Exact nearest neighbours, several times faster than a tree alone when the targets are dense, as on a grid."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from radar_qc_models.jit import kernel
from radar_qc_models.spatial.base import Array, Indices, Mask

_TILE_SHARE = 0.3  # a tile's side, as a share of the usual distance to the farthest neighbour
_DENSE = 4  # targets to a tile, from which tiles pay


class Neighbours:
    def __init__(self, points: Array) -> None:
        self.points = points
        self._tree = KDTree(points)

    def nearest(self, targets: Array, count: int) -> tuple[Array, Indices]:
        """Distances and indices of each target's nearest stations, nearest first.

        The targets of one small tile share a short list from the tree. The few for which the list cannot be shown
        to hold the answer go to the tree themselves.
        """
        count = min(count, len(self.points))
        if len(targets) < 4096:
            return self._ask_tree(targets, count)
        order, starts = self._tiles(targets, count)
        if len(starts) * _DENSE > len(targets):
            return self._ask_tree(targets, count)
        sizes = np.diff(starts, append=len(targets))
        middles = np.add.reduceat(np.take(targets, order, axis=0), starts) / sizes[:, None]
        reach, short_lists = self._ask_tree(middles, min(2 * count + 4, len(self.points)))
        distances, indices = np.empty((len(targets), count)), np.empty((len(targets), count), np.intp)
        strayed = _pick(self.points, targets, order, sizes, middles, short_lists, distances, indices)
        if short_lists.shape[1] < len(self.points):
            unsure = order[distances[order, -1] + strayed > np.repeat(reach[:, -1], sizes)]
            distances[unsure], indices[unsure] = self._ask_tree(targets[unsure], count)
        return distances, indices

    def others(self, count: int, rows: Indices | slice = slice(None)) -> tuple[Array, Indices]:
        """The same for the stations themselves, each left out of its own list."""
        own = np.arange(len(self.points))[rows]
        distances, indices = self._ask_tree(self.points[rows], min(count + 1, len(self.points)))
        keep = indices != own[:, None]
        keep[keep.all(axis=1), -1] = False
        return distances[keep].reshape(len(own), -1), indices[keep].reshape(len(own), -1)

    def _ask_tree(self, targets: Array, count: int) -> tuple[Array, Indices]:
        distances, indices = self._tree.query(targets, count)
        return distances.reshape(-1, count), indices.reshape(-1, count)

    def _tiles(self, targets: Array, count: int) -> tuple[Indices, Indices]:
        """The targets' order by tile, and where in it each tile starts."""
        usual = np.median(self._ask_tree(targets[:: len(targets) // 61], count)[0][:, -1])
        x, y = targets[:, 0] - targets[:, 0].min(), targets[:, 1] - targets[:, 1].min()
        side = max(_TILE_SHARE * usual, x.max() / 2**30, y.max() / 2**30) or 1.0
        keys = (y / side).astype(np.int64) << 31 | (x / side).astype(np.int64)
        order = np.argsort(keys, kind="stable")
        return order, np.flatnonzero(np.diff(keys[order], prepend=-1))


def nearest_among(points: Array, usable: Mask, rows: Indices, count: int) -> Indices:
    """For each of these stations, the nearest other ones that are usable."""
    found = np.flatnonzero(usable)[Neighbours(points[usable]).nearest(points[rows], count + 1)[1]]
    return np.take_along_axis(found, np.argsort(found == rows[:, None], axis=1, kind="stable")[:, :count], axis=1)


def sparse_weights(weights: Array, near: Indices, stations: int) -> csr_array:
    """Each target's weights on its neighbours, as a matrix of targets x stations."""
    starts = np.arange(0, near.size + 1, near.shape[1])
    return csr_array((weights.ravel(), near.ravel(), starts), (len(near), stations))


@kernel
def _pick(
    points: Array,
    targets: Array,
    order: Indices,
    sizes: Indices,
    middles: Array,
    short_lists: Indices,
    distances: Array,
    indices: Indices,
) -> Array:
    """Fill in each target's nearest from its tile's list. Returns how far each, in `order`, is from the middle."""
    length, axes = short_lists.shape[1], points.shape[1]
    listed, squares, strayed = np.empty((axes, length)), np.empty(length), np.zeros(len(targets))
    done = 0
    for tile in range(len(sizes)):
        for axis in range(axes):
            for j in range(length):
                listed[axis, j] = points[short_lists[tile, j], axis]
        for position in range(done, done + sizes[tile]):
            target = order[position]
            squares[:] = 0
            for axis in range(axes):
                here = targets[target, axis]
                strayed[position] += (here - middles[tile, axis]) ** 2
                for j in range(length):
                    squares[j] += (listed[axis, j] - here) ** 2
            # Ranking by counting has no branches to mispredict. The low bits break ties.
            keys = squares.view(np.int64)
            for j in range(length):
                keys[j] = keys[j] & ~1023 | j
            for j in range(length):
                rank = 0
                for other in range(length):
                    rank += keys[other] < keys[j]
                if rank < indices.shape[1]:
                    indices[target, rank] = short_lists[tile, j]
                    distances[target, rank] = np.sqrt(squares[j]) if keys[j] > 1023 else 0.0
        done += sizes[tile]
    return np.sqrt(strayed)
