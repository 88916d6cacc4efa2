"""Regions as people type them."""

import math
import re

from radar_qc.errors import UsageError
from radar_qc.learning.actions import Corner

_ARC_STEP = 4  # degrees


def parse_corners(text: str) -> tuple[Corner, ...]:
    """
    >>> parse_corners("(0, 0); (10, 0); (10, -5.5)")
    ((0.0, 0.0), (10.0, 0.0), (10.0, -5.5))
    """
    try:
        numbers = [float(number) for number in re.split(r"[\s,;()\[\]]+", text) if number]
    except ValueError:
        numbers = []
    if len(numbers) < 6 or len(numbers) % 2:
        raise UsageError(f"--region {text!r}: give three or more corners as km east,km north: '0,0 10,0 10,-5.5'")
    return tuple(zip(numbers[::2], numbers[1::2], strict=True))


def sector_corners(azimuths: str, ranges: str) -> tuple[Corner, ...]:
    """The outline of a sector, clockwise from the first azimuth to the second."""
    (first, last) = _span("--azimuth", azimuths)
    (near, far) = sorted(_span("--range-km", ranges))
    width = (last - first) % 360 or 360
    steps = math.ceil(width / _ARC_STEP)
    arc = [math.radians(first + width * step / steps) for step in range(steps + 1)]
    points = [(far, angle) for angle in arc] + [(near, angle) for angle in reversed(arc)]
    return tuple((round(km * math.sin(angle), 3), round(km * math.cos(angle), 3)) for km, angle in points)


def _span(option: str, text: str) -> tuple[float, float]:
    ends = re.fullmatch(r"\s*(\d+\.?\d*)\s*(?:[-:,\s]|\.\.|to)\s*(\d+\.?\d*)\s*", text)
    if not ends or float(ends[1]) == float(ends[2]):
        raise UsageError(f"{option} {text!r}: give two different numbers, like 40-80")
    return float(ends[1]), float(ends[2])
