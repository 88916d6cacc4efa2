"""Where a beam goes, and which ray or gate is nearest to a place."""

import numpy as np
from numpy.typing import NDArray

EFFECTIVE_EARTH_RADIUS_KM = 8495.0  # four thirds of the real one, for standard refraction


def beam_height_km(range_km: NDArray, elevation: float) -> NDArray:
    """The height of the beam's centre above the antenna, in km, at a slant range in km and an elevation in degrees.

    h = r sin(elevation) + r^2 / 2R, the parabolic form of the effective-Earth model, where R is the effective radius.

    >>> beam_height_km(np.array([100.0]), 0.5).round(2)
    array([1.46])
    """
    return range_km * (np.float32(np.sin(np.radians(elevation))) + range_km / (2 * EFFECTIVE_EARTH_RADIUS_KM))
