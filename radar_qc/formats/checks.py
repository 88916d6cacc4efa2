"""What every reader refuses: files past the limits, and files that contradict themselves."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from radar_qc.errors import InputError, UsageError
from radar_qc.formats import limits
from radar_qc.volume import Sweep, Volume

MAX_OBJECTS = 50_000  # groups and arrays in an HDF5 file
MAX_DEPTH = 8
_LAST_SECOND = 7_258_118_400  # the year 2200


def require(condition: object, cause: str) -> None:
    if not condition:
        raise InputError(cause)


@contextmanager
def refusing(what: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into a refusal. Also a decorator."""
    try:
        yield
    except (InputError, UsageError, ImportError):
        raise
    except Exception as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) and " " not in str(error) else error
        raise InputError(f"{what}: {cause}") from error


def check_count(count: int, limit: int, what: str) -> None:
    require(count >= 1, f"there are no {what}")
    limits.check(count, limit, what)


def check_shape(rays: int, gates: int) -> None:
    check_count(rays, limits.MAX_RAYS, "rays")
    check_count(gates, limits.MAX_GATES, "gates")
    check_count(rays * gates, limits.MAX_BINS, "bins")


def checked(volume: Volume) -> Volume:
    """The volume, if it is possible and within the limits, with its angles in their usual ranges."""
    site = volume.site
    placed = abs(site.latitude) <= 90 and abs(site.longitude) <= 360
    require(placed, f"no radar stands at {site.latitude:g} N, {site.longitude:g} E, {site.altitude_m:g} m")
    check_count(len(volume.sweeps), limits.MAX_SWEEPS, "sweeps")
    require(any(sweep.fields for sweep in volume.sweeps), "there are no fields")
    limits.check_volume(volume)
    return replace(volume, sweeps=[_checked_sweep(sweep, number) for number, sweep in enumerate(volume.sweeps, 1)])


def _checked_sweep(sweep: Sweep, number: int) -> Sweep:
    rays = len(sweep.azimuth)
    require(len(sweep.elevation) == len(sweep.time) == rays, f"sweep {number}: angles and times differ in number")
    for gates in {field.gates for field in sweep.fields.values()}:
        check_shape(rays, gates.count)
        possible = 1 <= gates.spacing_m <= 1e5 and abs(gates.first_m) <= 1e6
        require(possible, f"sweep {number}: gates {gates.spacing_m:g} m apart from {gates.first_m:g} m are impossible")
    angles = np.concatenate([sweep.azimuth, sweep.elevation, [sweep.fixed_angle]])
    require((np.abs(angles) <= 720).all(), f"sweep {number}: an angle is missing or impossible")
    require(((sweep.time >= 0) & (sweep.time < _LAST_SECOND)).all(), f"sweep {number}: a time is missing or impossible")
    return replace(
        sweep,
        fixed_angle=float(sweep.fixed_angle - 360 * (sweep.mode != "rhi" and sweep.fixed_angle > 270)),
        azimuth=sweep.azimuth % 360 % 360,  # the first can round up to 360
        elevation=np.where(sweep.elevation > 270, sweep.elevation - 360, sweep.elevation),
        nyquist=sweep.nyquist if sweep.nyquist and 0 < sweep.nyquist < 1000 else None,
    )
