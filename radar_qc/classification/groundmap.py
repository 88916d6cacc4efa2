"""The representative ground-echo map: what each cell of each elevation shows when it is dry."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from radar_qc.features.cells import Features
from radar_qc.features.grid import AZIMUTHS, Indices, cell_range_km
from radar_qc.features.layer import FAINT_DBZ, Layer
from radar_qc.features.scene import SAME_ELEVATION
from radar_qc.features.windows import MEDIUM, mean_of, on_cells, to_length, window_mean
from radar_qc.geometry import beam_height_km
from radar_qc.volume import Floats, Mask
from radar_qc_models.jit import kernel

ON_MAP = 40 / 61  # the share of dry volumes in which a cell must have echo
MEMORY = 100  # dry volumes; older ones fade
RECENT = 8  # volumes, dry or not, that FR looks back over
FEWEST = 4  # dry volumes before a cell is believed
MATURE = 30
MAX_HEIGHT_KM, MAX_RANGE_KM = 5.0, 250
MAX_ROWS = 1150  # over all elevations, which holds a map to 3.3 MB; the highest give way
UNKNOWN_FR = 0.5
MAP_FEATURES = "FR", "map_share", "map_match", "map_match_around", "map_peak", "over_map"
STALE = timedelta(days=30)

_FULL, _PER_DB, _PER_DB2, _ALWAYS = 65535, 256, 64, 255  # fixed-point scales
_LEAST_VARIANCE = 6.0  # dB squared, for a map that has seen few volumes or one kind of weather
_ROUNDING = 50  # what a running share may have lost to it


class GroundLayer(Struct, frozen=True, eq=False):
    elevation: float
    updated: datetime
    volumes: int
    count: NDArray[np.uint8]  # times that the cell was seen dry, up to MEMORY
    echo_share: NDArray[np.uint16]
    echo_mean: NDArray[np.int16]
    echo_variance: NDArray[np.uint16]
    recent_share: NDArray[np.uint8]

    def __post_init__(self) -> None:
        if any(plane.shape != (len(self.count), AZIMUTHS) for plane in self.planes):
            raise ValueError("the planes of a ground map differ in shape")

    @classmethod
    def blank(cls, elevation: float, time: datetime) -> Self:
        rows = int((beam_height_km(cell_range_km(MAX_RANGE_KM), elevation) < MAX_HEIGHT_KM).sum())
        return cls(elevation, time, 0, *(np.zeros((rows, AZIMUTHS), kind) for kind in ("u1", "u2", "i2", "u2", "u1")))

    def mean(self, rows: int) -> Floats:
        """dBZ, over the dry volumes with echo."""
        return to_length(self.echo_mean, rows) / np.float32(_PER_DB)

    def on_map(self, rows: int) -> Mask:
        return to_length((self.count >= FEWEST) & (self.echo_share >= ON_MAP * _FULL - _ROUNDING), rows)

    def filled(self, volumes: int, share: NDArray, mean: NDArray, spread: NDArray, recent: NDArray) -> "GroundLayer":
        """With these planes, as after so many dry volumes."""
        values = volumes + 0 * share, share * _FULL, mean * _PER_DB, spread**2 * _PER_DB2, recent * _ALWAYS
        planes = (value.astype(plane.dtype) for value, plane in zip(values, self.planes, strict=True))
        return GroundLayer(self.elevation, self.updated, volumes, *planes)

    def after(self, layer: Layer, wet: Mask, time: datetime) -> "GroundLayer":
        """With one more volume. Blocks that are `wet`, and cells that were not scanned, say nothing of the ground."""
        rows = len(self.count)
        planes = [plane.copy() for plane in self.planes]
        echo, dbz, wet = (to_length(plane, rows) for plane in (layer.echo, layer.dbz, on_cells(wet)))
        _observe(_observed(layer, rows), echo, dbz, wet, min(self.volumes + 1, RECENT), *planes)
        return GroundLayer(self.elevation, time, self.volumes + 1, *planes)

    @property
    def planes(self) -> tuple[np.ndarray, ...]:
        return self.count, self.echo_share, self.echo_mean, self.echo_variance, self.recent_share


class GroundMap(Struct, frozen=True, eq=False):
    layers: tuple[GroundLayer, ...] = ()  # lowest first

    def at(self, elevation: float) -> GroundLayer | None:
        return _nearest(self.layers, elevation)

    @property
    def maturity(self) -> float:
        return min(float(np.median(self.layers[0].count[:50])) / MATURE, 1.0) if self.layers else 0.0

    def after(self, sweeps: Sequence[tuple[Layer, Mask]], time: datetime) -> "GroundMap":
        """With one more volume: its layers, each with the blocks where it may be raining. An elevation counts once."""
        fresh: list[GroundLayer] = []
        kept = list(self.layers)
        for layer, wet in sweeps:
            known = _nearest(kept + fresh, layer.elevation)
            if known is None:
                fresh.append(GroundLayer.blank(layer.elevation, time).after(layer, wet, time))
            elif known in kept:
                kept.remove(known)
                fresh.append(known.after(layer, wet, time))
        in_use = [layer for layer in kept if time - layer.updated < STALE] + fresh
        layers = sorted(in_use, key=lambda layer: layer.elevation)
        fitting = int((np.cumsum([len(layer.count) for layer in layers]) <= MAX_ROWS).sum())
        return GroundMap(tuple(layers[:fitting]))


def map_features(layer: Layer, ground: GroundLayer | None) -> Features:
    """How well the map explains each cell with echo. All but FR are 0 off the map, as they are with no map."""
    if ground is None or not len(ground.count):
        return {name: UNKNOWN_FR if name == "FR" else 0.0 for name in MAP_FEATURES}
    planes = np.zeros((4, len(layer.cells)), np.float32)
    _compare(layer.cells, layer.cell_dbz, planes, *(plane.ravel() for plane in ground.planes))
    recent, share, match, over = planes
    explained = layer.at(mean_of(window_mean(layer.blocks(match), *MEDIUM), layer.medium_cover))
    mapped_dbz = np.where(share > 0, layer.cell_dbz - over, np.float32(FAINT_DBZ))
    around = mean_of(window_mean(layer.blocks(mapped_dbz), *MEDIUM), layer.medium_cover)
    relief = np.clip(mapped_dbz - layer.at(around), 0, 25) / 25
    over_map = share * over.clip(0, 20) / 20
    return dict(zip(MAP_FEATURES, (recent, share, match, explained, match * relief, over_map), strict=True))


def _nearest(layers: Sequence[GroundLayer], elevation: float) -> GroundLayer | None:
    nearest = min(layers, key=lambda layer: abs(layer.elevation - elevation), default=None)
    return nearest if nearest and abs(nearest.elevation - elevation) <= SAME_ELEVATION else None


def _observed(layer: Layer, rows: int) -> Mask:
    observed = (np.arange(rows) <= layer.grid.gate_cell[-1])[:, None] & layer.grid.scanned
    if layer.field.unscanned:
        grid = layer.grid
        first_bins = layer.field.unscanned()[grid.rays.order[grid.rays.start]][:, grid.gates.start]
        observed &= ~to_length(first_bins.T, rows) | to_length(layer.echo, rows)
    return observed


@kernel
def _compare(
    cells: Indices,
    dbz: Floats,
    out: Floats,
    count: NDArray[np.uint8],
    share: NDArray[np.uint16],
    mean: NDArray[np.int16],
    variance: NDArray[np.uint16],
    recent: NDArray[np.uint8],
) -> None:
    """FR, the cell's frequency, its match, and the dB by which the echo exceeds its mean."""
    for i, cell in enumerate(cells):
        out[0, i] = recent[cell] / _ALWAYS if cell < len(count) else UNKNOWN_FR
        if cell < len(count) and count[cell] >= FEWEST and share[cell]:
            over, expected = dbz[i] - mean[cell] / _PER_DB, variance[cell] / _PER_DB2 + _LEAST_VARIANCE
            out[1, i], out[3, i] = share[cell] / _FULL, over
            out[2, i] = out[1, i] / (1 + (over * over / (4 * expected)) ** 2)


@kernel
def _observe(
    observed: Mask,
    echo: Mask,
    dbz: Floats,
    wet: Mask,
    volumes: int,
    count: NDArray[np.uint8],
    share: NDArray[np.uint16],
    mean: NDArray[np.int16],
    variance: NDArray[np.uint16],
    recent: NDArray[np.uint8],
) -> None:
    """Running means, exact until MEMORY and exponential from there."""
    for row in range(len(count)):
        for azimuth in range(AZIMUTHS):
            at = row, azimuth
            if not observed[at]:
                continue
            if echo[at]:
                recent[at] += (_ALWAYS - recent[at] + volumes - 1) // volumes
            elif recent[at]:
                recent[at] -= (recent[at] + volumes - 1) // volumes
            if wet[at]:
                continue
            count[at] = min(count[at] + 1, MEMORY)
            if echo[at] or share[at]:
                share[at] = round(share[at] + (_FULL * echo[at] - np.float64(share[at])) / count[at])
            if echo[at]:
                rate = min(_FULL / (count[at] * np.float64(share[at])), 1.0)
                change = dbz[at] - mean[at] / _PER_DB
                mean[at] = round(mean[at] + rate * change * _PER_DB)
                variance[at] = round(min((1 - rate) * (variance[at] + rate * change**2 * _PER_DB2), _FULL))
