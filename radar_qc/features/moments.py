"""Doppler and polarimetric moments. They are noisy from bin to bin, so they are averaged over blocks."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from radar_qc.features.grid import Grid
from radar_qc.features.layer import Features, Layer
from radar_qc.features.scene import Scene
from radar_qc.features.sums import Clipping, M, moment_sums
from radar_qc.features.windows import MEDIUM, mean_of, window_mean
from radar_qc.volume import Floats, Mask, Moment


class MomentSpec(NamedTuple):
    plausible: tuple[float, float]  # for the median of a sweep
    usual: float
    reading: Clipping


MOMENT_SPECS = {
    Moment.VELOCITY: MomentSpec((-100, 100), 2, Clipping(0, 4, 6, signed=False)),  # as a speed, which does not fold
    Moment.WIDTH: MomentSpec((0, 20), 2, Clipping(0, 8, 4)),
    Moment.RHOHV: MomentSpec((0.1, 1.1), 0.9, Clipping(0.3, 1, 0.3)),
    Moment.ZDR: MomentSpec((-8, 12), 1, Clipping(-4, 8, 5)),
    Moment.PHIDP: MomentSpec((-360, 720), 0, Clipping(0, 0, 60, period=360)),  # only its steps matter
}


class Gridded:
    """Planes of blocks with one moment's mean, and its mean step from gate to gate."""

    def __init__(self, layer: Layer, values: Floats, grid: Grid, habits: MomentSpec) -> None:
        self._layer, self._values, self._grid, self._habits = layer, values, grid, habits
        self._sums = moment_sums(values, habits.reading, grid, layer.rows)
        self.present: Mask = self._sums[M.COVER] > 0
        self.mean, self.step = self._means(self._sums, doubt=0.02)

    @cached_property
    def medium(self) -> tuple[Floats, Floats]:
        """The mean and the step over the MEDIUM window."""
        return self._means(window_mean(self._sums, *MEDIUM), doubt=0.005)

    @cached_property
    def own(self) -> Floats:
        """For each cell with echo, the value of its middle bin, or else its block's mean."""
        values, reading = self._layer.middle_bins(self._values, self._grid), self._habits.reading
        values = np.clip(values if reading.signed else np.abs(values), reading.low, reading.high)
        return np.where(np.isnan(values), self._layer.at(self.mean), values)

    def _means(self, sums: Floats, doubt: float) -> tuple[Floats, Floats]:
        mean = mean_of(sums[M.SUM], sums[M.COVER], self._habits.usual)
        return mean, mean_of(sums[M.STEPS], sums[M.INNER], self._habits.reading.max_step / 3, doubt)


def gridded(layer: Layer, scene: Scene, moment: Moment) -> Gridded | None:
    """The moment from this sweep or another cut at its elevation; None if there is none that can be believed."""
    for twin in scene.twins(layer):
        field = twin.sweep.field(moment)
        if field is None or not field.gates.count:
            continue
        values = field.decode()
        if fault := _fault(values, MOMENT_SPECS[moment]):
            scene.implausible.add(f"{twin.sweep.moments[moment]} is not used where it {fault}")
        elif (found := Gridded(layer, values, twin.grid_of(field), MOMENT_SPECS[moment])).present.any():
            return found
    return None


def doppler(velocity: Gridded, width: Gridded | None) -> Features:
    """Clutter stands still; birds and interference scatter in speed."""
    return {
        "speed": velocity.own,
        "block_speed": velocity.mean,
        "medium_speed": velocity.medium[0],
        "speed_step": np.log(velocity.step + 0.1),
        "medium_speed_step": np.log(velocity.medium[1] + 0.1),
        "width": width.mean if width else MOMENT_SPECS[Moment.WIDTH].usual,
    }


def correlation(rhohv: Gridded) -> Features:
    return {
        "decorrelation": np.log(1.01 - rhohv.own),
        "block_decorrelation": np.log(1.01 - rhohv.mean),
        "medium_decorrelation": np.log(1.01 - rhohv.medium[0]),
        "rhohv_step": np.log(rhohv.step + 0.005),
    }


def polarimetry(zdr: Gridded, phidp: Gridded) -> Features:
    return {"zdr": zdr.mean, "zdr_step": np.log(zdr.step + 0.1), "phidp_step": np.log(phidp.step + 1)}


def _fault(values: Floats, habits: MomentSpec) -> str | None:
    sample = values.ravel()[:: values.size // 2000 | 1]
    sample = np.sort(sample[~np.isnan(sample)])
    if len(sample) < 10:
        return None
    if not habits.plausible[0] <= sample[len(sample) // 2] <= habits.plausible[1]:
        return f"lies outside {habits.plausible[0]:g} to {habits.plausible[1]:g}"
    return "is constant" if sample[0] == sample[-1] and len(sample) > 100 else None
