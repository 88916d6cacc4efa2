"""Where a beam goes, and which ray or gate is nearest to a place."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

EFFECTIVE_EARTH_RADIUS_KM = 8495.0  # four thirds of the real one, for standard refraction
GATE_SLACK = 1e-3  # of a gate, for ranges that were rounded
_SAME_RAY, _WIDEST_RAY = 0.05, 12.0  # degrees


@dataclass(frozen=True)
class Gates:
    """Where the bins lie along a ray."""

    first_m: float  # range of the first gate's centre; may be 0 or less
    spacing_m: float
    count: int

    @property
    def range_km(self) -> NDArray[np.float64]:
        return (self.first_m + self.spacing_m * np.arange(self.count)) / 1000

    def resample(self, values: NDArray, onto: "Gates", outside: float = np.nan) -> NDArray:
        """Give each of the other gates the value of the gate that holds its centre, and `outside` where none does.

        >>> Gates(500, 1000, 5).resample(np.arange(5.0)[None], Gates(1000, 1000, 6))
        array([[ 0.,  1.,  2.,  3.,  4., nan]])
        """
        if onto == self:
            return values
        position = (onto.range_km * 1000 - self.first_m) / self.spacing_m
        index = np.floor(position + 0.5 - GATE_SLACK / 2).astype(np.intp)
        low, high = np.searchsorted(index, [0, self.count])
        result = np.full((len(values), onto.count), outside, values.dtype)
        if high > low and self.spacing_m == onto.spacing_m:
            result[:, low:high] = values[:, index[low] : index[low] + high - low]
        else:
            result[:, low:high] = values.take(index[low:high], axis=1)
        return result


def beam_height_km(range_km: NDArray, elevation: float | NDArray) -> NDArray:
    """The height of the beam's centre above the antenna, in km, at a slant range in km and an elevation in degrees.

    h = r sin(elevation) + r^2 / 2R, the parabolic form of the effective-Earth model, where R is the effective radius.

    >>> beam_height_km(np.array([100.0]), 0.5).round(2)
    array([1.46])
    """
    return range_km * (np.float32(np.sin(np.radians(elevation))) + range_km / (2 * EFFECTIVE_EARTH_RADIUS_KM))


def ground_range_km(range_km: NDArray, elevation: float) -> NDArray:
    """The distance along the ground to the point under the beam, in km: R atan(r cos(e) / (R + r sin(e))).

    >>> ground_range_km(np.array([100.0]), 10).round(1)
    array([98.3])
    """
    angle, radius = np.radians(elevation), EFFECTIVE_EARTH_RADIUS_KM
    return radius * np.arctan2(range_km * np.cos(angle), radius + range_km * np.sin(angle))


def nearest_ray(rays: NDArray, wanted: NDArray) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The ray nearest to each angle in degrees, and whether it is near enough: not across a gap or outside a sector.

    >>> nearest_ray(np.array([359.0, 0.0, 1.0, 2.0]), np.array([-1.2, 1.9, 90.0]))
    (array([0, 3, 3]), array([ True,  True, False]))
    """
    order = np.argsort(rays % 360, kind="stable")
    ordered, wanted = rays[order] % 360, wanted % 360
    around = np.concatenate([ordered[-1:] - 360, ordered, ordered[:1] + 360])
    steps = np.diff(around)
    nearest = np.searchsorted(around[:-1] + steps / 2, wanted)
    distinct = np.sort(steps[steps > _SAME_RAY])
    spacing = min(distinct[len(distinct) // 2], _WIDEST_RAY)
    return order[(nearest - 1) % len(rays)], np.abs(wanted - around[nearest]) <= 0.75 * spacing
