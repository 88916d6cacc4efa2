"""Coasts, borders, lakes and towns for maps, from Natural Earth (public domain).

FILE is gzipped JSON. Each line in `coasts`, `borders` and `lakes` is a flat list of longitude, latitude, longitude...
as whole numbers of 1 / `per_degree` degrees, each after the first pair being the step from the point before. Each of
`towns` is [name, longitude, latitude, population], largest first.
"""

import gzip
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

FILE = Path(__file__).with_name("natural_earth.json.gz")
Kind = Literal["coasts", "borders", "lakes"]
Bounds = tuple[float, float, float, float]  # west, south, east, north in degrees; east may pass 180


class Town(NamedTuple):
    name: str
    longitude: float
    latitude: float
    population: int


def lines(kind: Kind, bounds: Bounds) -> list[NDArray[np.float64]]:
    """The lines that have a point within the bounds, each as rows of longitude and latitude."""
    content = _content()
    every = (np.reshape(steps, (-1, 2)).cumsum(axis=0) / content["per_degree"] for steps in content[kind])
    return [line for line in every if _within(line[:, 0], line[:, 1], bounds).any()]


def towns(bounds: Bounds) -> list[Town]:
    """Largest first.

    >>> towns((17, 59, 19, 60))[0].name
    'Stockholm'
    """
    return [Town(*town) for town in _content()["towns"] if _within(town[1], town[2], bounds)]


def _within(longitude: Any, latitude: Any, bounds: Bounds) -> Any:
    west, south, east, north = bounds
    return ((longitude - west) % 360 <= east - west) & (latitude >= south) & (latitude <= north)


@cache
def _content() -> dict[str, Any]:
    return msgspec.json.decode(gzip.decompress(FILE.read_bytes()))
