"""Rain over a period, from scans that may have holes and may come irregularly."""

import numpy as np

from radar_qc.rainfall.scans import SurfaceScan
from radar_qc_models.spatial.base import Array

_LONGEST_STEP = 1.5  # cycles between two looks at a cell, beyond which one was missed


class Accumulation:
    """Each look at a cell stands for the time halfway to the next; where one was missed, for half a cycle.

    The rest of the period is uncovered. It is taken to have had the cell's mean rate, not none.
    """

    def __init__(self, shape: tuple[int, int], start: float, end: float, cycle: float) -> None:
        self.start, self.end, self.cycle = start, end, cycle
        self._depth, self._covered = np.zeros(shape), np.zeros(shape)
        self._rate, self._time = np.zeros(shape), np.full(shape, -np.inf)  # of each cell's latest look

    def add(self, scan: SurfaceScan) -> None:
        """Scans come in order of time."""
        new = scan.time > self._time
        before, now = self._time[new], scan.time[new]
        reach = np.where(now - before <= _LONGEST_STEP * self.cycle, now - before, self.cycle) / 2
        earlier, later = self._within(before, before + reach), self._within(now - reach, now)
        self._depth[new] += self._rate[new] * earlier + scan.rate[new] * later
        self._covered[new] += earlier + later
        self._rate[new], self._time[new] = scan.rate[new], now

    def result(self, least_coverage: float) -> tuple[Array, Array]:
        """The depth in mm, NaN where too little of the period was covered; and the share that was."""
        last = self._within(self._time, self._time + self.cycle / 2)
        coverage = ((self._covered + last) / (self.end - self.start)).round(9)
        enough = (coverage >= least_coverage) & (coverage > 0)
        depth = (self._depth + self._rate * last) / 3600
        return np.divide(depth, coverage, out=np.full_like(depth, np.nan), where=enough), coverage

    def _within(self, start: Array, end: Array) -> Array:
        """Seconds of these spans inside the period."""
        return end.clip(self.start, self.end) - start.clip(self.start, self.end)
