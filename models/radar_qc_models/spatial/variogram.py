"""Variogram models: half the expected squared difference between two places, by their distance."""

from dataclasses import dataclass

import numpy as np

from radar_qc_models.jit import kernel
from radar_qc_models.spatial.base import Array

MODELS = ("spherical", "circular", "exponential", "gaussian", "matern", "power")
_SPHERICAL, _CIRCULAR, _EXPONENTIAL, _GAUSSIAN, _MATERN, _POWER = range(len(MODELS))

Shape = tuple[int, float, float, float, float]  # a Variogram as kernels take it


@dataclass(frozen=True)
class Variogram:
    """nugget + sill * f(distance / range).

    f reaches 1 at the range (spherical, circular) or 0.95 (exponential, Gaussian, and Matern of smoothness 3/2).
    The power model has no bound: f(h) = h ** exponent.

    >>> Variogram("spherical", sill=2, range=10, nugget=1)(np.array([5.0, 20.0]))
    array([2.375, 3.   ])
    """

    model: str
    sill: float  # without the nugget
    range: float  # along the major axis
    nugget: float = 0.0
    exponent: float = 1.0
    ratio: float = 1.0  # the range along the major axis over the range across it
    angle: float = 0.0  # of the major axis, degrees anticlockwise from east

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise ValueError(f"the variogram model is one of {', '.join(MODELS)}, not {self.model!r}")
        finite = np.isfinite([self.sill, self.range, self.nugget, self.ratio, self.angle]).all()
        if not (finite and min(self.sill, self.range, self.ratio) > 0 and self.nugget >= 0 and 0 < self.exponent < 2):
            raise ValueError("a variogram needs sill, range and ratio > 0, nugget >= 0, and 0 < exponent < 2")

    def __call__(self, distances: Array) -> Array:
        """Between two observations at these distances; even at 0 they differ by the nugget."""
        result = np.array(distances, float, order="C")
        to_semivariance(result.reshape(-1), self.shape)
        return result

    def __str__(self) -> str:
        text = f"{self.model}, nugget {self.nugget:.3g}, sill {self.sill:.3g}, range {self.range:.3g}"
        if self.model == "power":
            text += f", exponent {self.exponent:.2f}"
        return text if self.ratio == 1 else f"{text}, ratio {self.ratio:.2f} at {self.angle:.0f} degrees"

    @property
    def shape(self) -> Shape:
        return MODELS.index(self.model), float(self.sill), float(self.range), float(self.nugget), float(self.exponent)

    def isotropic(self, points: Array) -> Array:
        """The points turned and stretched so that the range is the same in every direction."""
        if self.ratio == 1:
            return np.ascontiguousarray(points)
        cos, sin = np.cos(np.radians(self.angle)), np.sin(np.radians(self.angle))
        x, y = points[:, 0], points[:, 1]
        return np.column_stack([cos * x + sin * y, self.ratio * (cos * y - sin * x), points[:, 2:]])


@kernel
def to_semivariance(distances: Array, shape: Shape) -> None:
    """Overwrite a flat array of distances. One loop a model, so that each vectorises."""
    model, sill, reach, nugget, exponent = shape
    if model == _SPHERICAL:
        for i in range(len(distances)):
            h = min(distances[i] / reach, 1.0)
            distances[i] = nugget + sill * h * (1.5 - 0.5 * h * h)
    elif model == _CIRCULAR:
        for i in range(len(distances)):
            h = min(distances[i] / reach, 1.0)
            distances[i] = nugget + sill * 2 / np.pi * (np.arcsin(h) + h * np.sqrt(1 - h * h))
    elif model == _EXPONENTIAL:
        for i in range(len(distances)):
            distances[i] = nugget + sill * (1 - _decay(3 * distances[i] / reach))
    elif model == _GAUSSIAN:
        for i in range(len(distances)):
            distances[i] = nugget + sill * (1 - _decay(3 * (distances[i] / reach) ** 2))
    elif model == _MATERN:
        for i in range(len(distances)):
            h = 4.744 * distances[i] / reach
            distances[i] = nugget + sill * (1 - (1 + h) * _decay(h))
    else:
        for i in range(len(distances)):
            distances[i] = nugget + sill * (distances[i] / reach) ** exponent


@kernel
def _decay(x: float) -> float:
    """exp(-x) for x >= 0, to 1e-14. Unlike libm's it vectorises: a series for exp(-x / 32), squared 5 times."""
    y = min(x, 40.0) / -32
    result = 1.0
    for term in range(14, 0, -1):
        result = 1 + result * y * (1 / term)
    for _ in range(5):
        result *= result
    return result
