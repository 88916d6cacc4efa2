"""Rays on a whole, even circle. Programs such as vol2bird take ray i of n to lie at (i + 0.5) 360 / n degrees."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from radar_qc.geometry import nearest_ray
from radar_qc.volume import Mask, Mode, Sweep

_STEPS = (0.1, 10.0)  # degrees: the finest and the coarsest
_GAP = 0.75  # steps from the nearest ray, beyond which a row is empty
_SLACK = 1.05  # steps by which a ray of an even circle may lie from its place


@dataclass(frozen=True, eq=False)
class Rows:
    """Which of a sweep's rays each row of a dataset holds."""

    rays: NDArray[np.intp]
    azimuth: NDArray[np.float64]
    is_gap: Mask

    def take(self, array: NDArray, fill: float) -> NDArray:
        rows = array[self.rays]
        rows[self.is_gap] = fill
        return rows


def find_rows(sweep: Sweep) -> Rows:
    """Clockwise from north. A PPI with gaps or an overlap has its nearest rays put on a circle of its usual step."""
    count = len(sweep.azimuth)
    order = np.arange(count) if sweep.mode is Mode.RHI else np.argsort(sweep.azimuth, kind="stable")
    azimuth = sweep.azimuth[order]
    steps = np.diff(azimuth) if count > 1 else np.ones(1)
    steps = steps[steps >= _STEPS[0] / 2]
    is_even = count > 1 and np.abs(azimuth * count / 360 - np.arange(count) - 0.5).max() <= _SLACK
    if sweep.mode is not Mode.PPI or is_even or not steps.size:
        return Rows(order, azimuth, np.zeros(count, np.bool_))
    rows = round(360 / np.clip(np.median(steps), *_STEPS))
    phase = np.angle(np.exp(1j * np.radians(azimuth * rows)).sum(), deg=True) % 360 / 360
    circle = (np.arange(rows) + phase) * 360 / rows
    rays, _ = nearest_ray(sweep.azimuth, circle)
    distance = np.abs((sweep.azimuth[rays] - circle + 180) % 360 - 180)
    return Rows(rays, circle, distance > _GAP * 360 / rows)
