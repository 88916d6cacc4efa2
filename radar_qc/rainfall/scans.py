"""From a cleaned volume to rain rates on a map. NaN is unknown, never dry."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from pyproj import CRS

from radar_qc.cleaned import Cleaned, CleanedSweep
from radar_qc.formats.output import unknown_rain
from radar_qc.geography.grids import MapGrid
from radar_qc.geometry import Gates, beam_height_km, ground_range_km, nearest_ray
from radar_qc.volume import Mode, Site, Sweep, Volume
from radar_qc_models.spatial.base import Array, Indices

_SAME_ELEVATION = 0.15  # degrees
_FILL_WITHIN = 2.0  # degrees above the lowest sweep
_HIGHEST_FILL_M = 2000  # above the radar; a higher beam may pass over the rain, and would call it dry
_SAME_SCAN_S = 50  # a sweep that soon after another at its elevation is the other half of a split cut


@dataclass(frozen=True)
class ZR:
    """Z = a R^b, with reflectivity capped so that hail does not count as a cloudburst.

    >>> ZR().rate(np.array([23.0103, np.nan])).round(3)
    array([1., 0.])
    """

    a: float = 200.0
    b: float = 1.6
    most_dbz: float = 55.0

    def rate(self, dbz: np.ndarray) -> Array:
        """mm/h; 0 where there is no echo."""
        exponent = (np.minimum(dbz, self.most_dbz) * (np.log(10) / 10) - np.log(self.a)) / self.b
        return np.nan_to_num(np.exp(exponent))


@dataclass(frozen=True, eq=False)
class SurfaceScan:
    """One look at the ground."""

    start: float  # of its lowest sweep, seconds since 1970
    end: float
    rate: Array  # mm/h
    time: Array  # when each cell was seen
    quality: Array  # the share of each cell's bins that could be used


def radar_grid(site: Site, range_m: float, cell_m: float) -> MapGrid:
    """Azimuthal equidistant about the radar, so that a cell's position is its azimuth and distance."""
    crs = CRS(proj="aeqd", lat_0=site.latitude, lon_0=site.longitude, datum="WGS84", units="m")
    half = np.ceil(range_m / cell_m) * cell_m
    return MapGrid.covering((-half, -half, half, half), cell_m, crs)


def cleaned_ppis(volume: Volume) -> list[int]:
    """Their indices, lowest first."""
    sweeps = enumerate(volume.sweeps)
    usable = [i for i, sweep in sweeps if sweep.mode == Mode.PPI and {"ZE", "QP", "QR"} <= sweep.fields.keys()]
    return sorted(usable, key=lambda i: volume.sweeps[i].fixed_angle)


def low_sweeps(volume: Volume, lowest: float) -> tuple[list[int], list[int]]:
    """The sweeps at the `lowest` elevation that each begin a scan, in order of time; and all that may fill gaps."""
    near = [i for i in cleaned_ppis(volume) if volume.sweeps[i].fixed_angle <= lowest + _FILL_WITHIN]
    starts = {i: volume.sweeps[i].time.min() for i in near if volume.sweeps[i].fixed_angle <= lowest + _SAME_ELEVATION}
    bases: list[int] = []
    for i in sorted(starts, key=starts.__getitem__):
        if not bases or starts[i] - starts[bases[-1]] > _SAME_SCAN_S:
            bases.append(i)
    return bases, near


def scan_of(cleaned: Cleaned, base: int, fillers: list[int], grid: MapGrid, relation: ZR) -> SurfaceScan:
    """Each cell from the base sweep or, where that saw nothing usable, from the lowest of the others that did."""
    layers = np.full((3, grid.shape[0] * grid.shape[1]), np.nan)
    wanted = np.ones(layers.shape[1], bool)
    sweeps, distance = cleaned.volume.sweeps, _polar(grid)[1]
    for i in [base, *(i for i in fillers if i != base)]:
        if sweeps[i].fixed_angle > sweeps[base].fixed_angle + _SAME_ELEVATION:
            wanted &= _beam_height(distance, sweeps[i].fixed_angle) <= _HIGHEST_FILL_M
        if wanted.any() and (result := cleaned.sweeps[i]):
            seen, in_range = _on_grid(sweeps[i], result, grid, relation)
            layers[:, wanted] = seen[:, wanted]
            wanted &= in_range & np.isnan(seen[0]) if i == base else np.isnan(seen[0])
    times = sweeps[base].time
    return SurfaceScan(times.min(), times.max(), *layers.reshape(3, *grid.shape))


def ground_range(gates: Gates, elevation: float) -> Array:
    """Of each gate's centre in metres, with standard refraction."""
    return 1000 * ground_range_km(gates.range_km, elevation)


def _beam_height(distance: Array, elevation: float) -> Array:
    return 1000 * beam_height_km(distance / 1000 / np.cos(np.radians(elevation)), elevation)


def _on_grid(sweep: Sweep, result: CleanedSweep, grid: MapGrid, relation: ZR) -> tuple[Array, np.ndarray]:
    """Rate, time and quality of each cell, and which are in range.

    A cell's rate is the mean over the bins whose centres it holds and the bin that holds its own centre.
    """
    known = ~unknown_rain(sweep, result)
    rate = np.where(known, relation.rate(result.reflectivity), 0)
    ranges = ground_range(result.gates, sweep.fixed_angle)
    azimuth, distance = _polar(grid)
    ray, on_ray = nearest_ray(sweep.azimuth, azimuth)
    gate = np.searchsorted((ranges[1:] + ranges[:-1]) / 2, distance)
    in_range = np.abs(distance - ranges[gate]) <= result.gates.spacing_m / 2 + 1
    under, own = on_ray & in_range, ray * len(ranges) + gate
    cells = _cells(sweep.azimuth, ranges, grid)

    def total(bins: np.ndarray) -> Array:
        return np.bincount(cells, bins.ravel(), len(own) + 1)[:-1] + under * bins.take(own)

    usable = total(known)
    with np.errstate(invalid="ignore"):
        layers = np.array([total(rate) / usable, sweep.time[ray], usable / total(np.ones_like(known))])
    return np.where(usable > 0, layers, np.nan), distance <= ranges[-1] + result.gates.spacing_m


@lru_cache(1)
def _polar(grid: MapGrid) -> tuple[Array, Array]:
    x, y = grid.centres()
    return np.degrees(np.arctan2(x, y)) % 360, np.hypot(x, y)


def _cells(azimuth: Array, ranges: Array, grid: MapGrid) -> Indices:
    """The cell that holds each bin's centre; one past the last for those outside, or behind the antenna."""
    (rows, columns), angle = grid.shape, np.radians(azimuth)[:, None]
    column = np.floor(np.sin(angle) * (ranges / grid.cell_x) - grid.west / grid.cell_x)
    row = np.floor(grid.north / grid.cell_y - np.cos(angle) * (ranges / grid.cell_y))
    inside = (ranges > 0) & (column >= 0) & (column < columns) & (row >= 0) & (row < rows)
    return np.where(inside, row * columns + column, rows * columns).astype(np.intp).ravel()
