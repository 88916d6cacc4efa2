"""Doppler and polarimetric moments, on the cells of a layer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from radar_qc.features.layer import Features, Layer
from radar_qc.features.scene import Scene
from radar_qc.features.sums import M, moment_sums
from radar_qc.features.windows import MEDIUM, SMALL, block_mean, mean_of, window_mean
from radar_qc.volume import Floats, Mask, Moment

_NO_PERIOD = 1e9


@dataclass(frozen=True)
class Habits:
    plausible: tuple[float, float]  # for the median of a sweep
    clipped: tuple[float, float]
    usual: float
    max_step: float


HABITS = {
    Moment.VELOCITY: Habits((-100, 100), (0, 4), 2, 6),  # the speed, which only matters near 0
    Moment.WIDTH: Habits((0, 20), (0, 8), 2, 4),
    Moment.RHOHV: Habits((0.1, 1.1), (0.3, 1), 0.9, 0.3),
    Moment.ZDR: Habits((-8, 12), (-4, 8), 1, 5),
    Moment.PHIDP: Habits((-360, 720), (0, 0), 0, 60),  # only its steps matter
}


class Gridded:
    """One moment's mean, and its mean step from gate to gate, around each of a layer's cells with echo."""

    def __init__(self, layer: Layer, sums: Floats, habits: Habits) -> None:
        self._layer, self._sums, self._habits = layer, sums, habits
        self._small = [layer.at(plane) for plane in window_mean(sums, *SMALL)]
        self.present: Mask = self._small[M.COVER] > 0

    @property
    def own(self) -> Floats:
        """The cell's own mean, or that around it where it has no value."""
        cover, total = self._layer.at(self._sums[M.COVER]), self._layer.at(self._sums[M.SUM])
        return (total + 0.01 * self.mean) / (cover + 0.01)

    @cached_property
    def mean(self) -> Floats:
        return mean_of(self._small[M.SUM], self._small[M.COVER], self._habits.usual)

    @property
    def step(self) -> Floats:
        return mean_of(self._small[M.STEPS], self._small[M.INNER], self._habits.max_step / 3, 0.02)

    @property
    def cover(self) -> Floats:
        return self._small[M.COVER]

    @property
    def medium_mean(self) -> Floats:
        return mean_of(self._medium[M.SUM], self._medium[M.COVER], self._habits.usual)

    @property
    def medium_step(self) -> Floats:
        return mean_of(self._medium[M.STEPS], self._medium[M.INNER], self._habits.max_step / 3, 0.005)

    @cached_property
    def _medium(self) -> Floats:
        return window_mean(block_mean(self._sums), *MEDIUM)


def gridded(layer: Layer, scene: Scene, moment: Moment) -> Gridded | None:
    """The moment from this sweep or another cut at its elevation; None if there is none that can be believed."""
    for twin in scene.twins(layer):
        field = twin.sweep.field(moment)
        if field is None or not field.gates.count:
            continue
        values, habits = field.decode(), HABITS[moment]
        if fault := _fault(values, habits):
            scene.implausible.add(f"{twin.sweep.moments[moment]} is not used where it {fault}")
            continue
        period = 360.0 if moment is Moment.PHIDP else _NO_PERIOD
        values = np.abs(values) if moment is Moment.VELOCITY else values  # folding then makes no step
        sums = moment_sums(
            values, twin.grid_of(field), layer.cells, layer.rows, habits.clipped, habits.max_step, period
        )
        if sums[M.COVER].any():
            return Gridded(layer, sums, habits)
    return None


def doppler(velocity: Gridded, width: Gridded | None) -> Features:
    """Clutter stands still; birds and interference scatter in speed."""
    return {
        "speed": velocity.own,
        "small_speed": velocity.mean,
        "medium_speed": velocity.medium_mean,
        "speed_step": np.log(velocity.step + 0.1),
        "medium_speed_step": np.log(velocity.medium_step + 0.1),
        "width": width.mean if width else HABITS[Moment.WIDTH].usual,
    }


def correlation(rhohv: Gridded) -> Features:
    return {
        "decorrelation": np.log(1.01 - rhohv.own),
        "small_decorrelation": np.log(1.01 - rhohv.mean),
        "medium_decorrelation": np.log(1.01 - rhohv.medium_mean),
        "rhohv_step": np.log(rhohv.step + 0.005),
    }


def polarimetry(zdr: Gridded, phidp: Gridded) -> Features:
    return {
        "zdr": zdr.mean,
        "medium_zdr": zdr.medium_mean,
        "zdr_step": np.log(zdr.step + 0.1),
        "phidp_step": np.log(phidp.step + 1),
        "medium_phidp_step": np.log(phidp.medium_step + 1),
    }


def _fault(values: Floats, habits: Habits) -> str | None:
    sample = values.ravel()[::37]
    sample = np.sort(sample[~np.isnan(sample)])
    if len(sample) < 20:
        return None
    if not habits.plausible[0] <= sample[len(sample) // 2] <= habits.plausible[1]:
        return f"lies outside {habits.plausible[0]:g} to {habits.plausible[1]:g}"
    return "is constant" if sample[0] == sample[-1] else None
