"""Blocked sectors, learned from the rain that a radar has seen.

Rain alone is as likely to weaken from one ray to the next as to strengthen. At the edge of a shadow it always steps the
same way, at every range behind the obstacle. A shadow lies between an edge that steps down and one that steps up.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from radar_qc.cleaned import Cleaned, CleanedSweep
from radar_qc.geometry import Gates, beam_height_km, nearest_ray
from radar_qc.volume import Floats, Mode, Sweep
from radar_qc_models.jit import kernel

MAX_ELEVATIONS = 5  # the lowest are learned
_SAME_ELEVATION = 0.15  # degrees
_AZIMUTHS, _RINGS, _SAMPLES = 360, 6, 16  # the last is of gates in each ring
_FARTHEST_KM, _HIGHEST_KM = 150, 5
_RAIN_DBZ, _MOST_DBZ = 15, 45
_DB_PER_DECADE = 16  # Z is R^1.6
_RAIN = (10 ** (np.arange(_MOST_DBZ * 2 + 1) / 2 / _DB_PER_DECADE)).astype(np.float32)  # for each half dBZ from 0
_WET = _SAMPLES * 10 ** (_RAIN_DBZ / _DB_PER_DECADE)
_SPAN = 3  # degrees over which a step is taken, since the beam's width blurs an edge
_FLANK = 6  # degrees: a step that goes on so far to each side is the rain's own slope
_LARGEST_STEP_DB = 10.0
_SHORTEST_STEP_S = 240  # quicker scans see the same rain, and are no new evidence
_MEMORY = 500  # steps in a cell; older ones fade
_FEWEST_STEPS, _FEWEST_RINGS = 10, 4
_EDGE_DB = 1.8  # the least mean step of an edge
_CHANCE_DB = 60.0  # over the root of the number of steps: a mean that rain alone does not reach
_MISMATCH = 3.0  # the largest ratio of a shadow's two edges
_WIDE = 60  # degrees: a shadow so wide needs twice the steps of a narrow one, since it claims more
_SHADOW_DB = 1.0  # a smaller deficit is none


class SectorLayer(Struct, frozen=True, eq=False):
    """One elevation. Arrays are rings x azimuths."""

    elevation: float
    ring_km: float
    updated: float  # seconds since 1970
    rain: NDArray[np.float32]  # a fading sum, in no unit
    count: NDArray[np.uint16]  # of steps: volumes with rain at this azimuth or _SPAN degrees on
    step: NDArray[np.float32]  # the mean change in dB from the one to the other
    blocked: NDArray[np.uint8]  # percent of the beam

    def __post_init__(self) -> None:
        if any(plane.shape != (_RINGS, _AZIMUTHS) for plane in (self.rain, self.count, self.step, self.blocked)):
            raise ValueError("the planes of the learned blockage have the wrong shape")

    @classmethod
    def blank(cls, elevation: float, gates: Gates) -> Self:
        reach = np.count_nonzero(beam_height_km(np.arange(1.0, _FARTHEST_KM + 1), elevation) < _HIGHEST_KM)
        ring_km = float(max(min(reach, gates.range_km[-1]), 1)) / _RINGS
        return cls(elevation, ring_km, 0.0, *(np.zeros((_RINGS, _AZIMUTHS), kind) for kind in ("f4", "u2", "f4", "u1")))

    def after(self, sweep: Sweep, result: CleanedSweep) -> "SectorLayer":
        if abs((time := float(sweep.time.min())) - self.updated) < _SHORTEST_STEP_S:
            return self
        rays, scanned = nearest_ray(sweep.azimuth, np.arange(_AZIMUTHS) + 0.5)
        samples = Gates(500 * self.ring_km / _SAMPLES, 1000 * self.ring_km / _SAMPLES, _RINGS * _SAMPLES)
        gates = result.gates.resample(np.arange(result.gates.count)[None], samples, -1)[0]
        rain, count, step = self.rain.copy(), self.count.copy(), self.step.copy()
        if not _collect(_ring_rain(result.reflectivity, rays, gates), scanned, rain, count, step):
            return self
        return SectorLayer(self.elevation, self.ring_km, time, rain, count, step, _blocked(rain, count, step))


class LearnedBlockage(Struct, frozen=True, eq=False):
    layers: tuple[SectorLayer, ...] = ()  # lowest first

    def after(self, cleaned: Cleaned) -> "LearnedBlockage":
        """With one more volume. An elevation counts once."""
        kept = list(self.layers)
        fresh: list[SectorLayer] = []
        for sweep, result in _classified_ppis(cleaned):
            if len(fresh) < MAX_ELEVATIONS and _nearest(fresh, sweep.fixed_angle) is None:
                if known := _nearest(kept, sweep.fixed_angle):
                    kept.remove(known)
                fresh.append((known or SectorLayer.blank(float(sweep.fixed_angle), result.gates)).after(sweep, result))
        layers = sorted(fresh + kept, key=lambda layer: layer.elevation)
        return LearnedBlockage(tuple(layers[:MAX_ELEVATIONS]))

    def blockage(self, sweep: Sweep, gates: Gates) -> NDArray[np.uint8] | None:
        """The share of the beam that is hidden at each bin, in percent. None if the whole sweep is clear."""
        layer = _nearest(self.layers, sweep.fixed_angle) if sweep.mode == Mode.PPI else None
        if layer is None or not layer.blocked.any():
            return None
        rings = (gates.range_km / layer.ring_km).astype(np.intp).clip(0, _RINGS - 1)
        by_ray = layer.blocked.T[sweep.azimuth.astype(np.intp) % _AZIMUTHS]
        return np.repeat(by_ray, np.bincount(rings, minlength=_RINGS), axis=1)


def _classified_ppis(cleaned: Cleaned) -> list[tuple[Sweep, CleanedSweep]]:
    """Lowest first, and of the cuts at one elevation the longest."""
    pairs = zip(cleaned.volume.sweeps, cleaned.sweeps, strict=True)
    usable = [(sweep, result) for sweep, result in pairs if result and result.gates.count and sweep.mode == Mode.PPI]
    return sorted(usable, key=lambda pair: (round(pair[0].fixed_angle, 1), -pair[1].gates.range_km[-1]))


def _nearest(layers: Sequence[SectorLayer], elevation: float) -> SectorLayer | None:
    return next((layer for layer in layers if abs(layer.elevation - elevation) <= _SAME_ELEVATION), None)


@kernel
def _ring_rain(dbz: Floats, rays: NDArray[np.intp], gates: NDArray[np.intp]) -> Floats:
    rain = np.zeros((_RINGS, _AZIMUTHS), np.float32)
    for azimuth, ray in enumerate(rays):
        for sample, gate in enumerate(gates):
            if gate >= 0 and dbz[ray, gate] > 0:
                rain[sample // _SAMPLES, azimuth] += _RAIN[np.uint32(2 * min(dbz[ray, gate], _MOST_DBZ))]
    return rain


@kernel
def _collect(new: Floats, scanned: NDArray[np.bool_], rain: Floats, count: NDArray[np.uint16], step: Floats) -> int:
    """Add one sweep's rain, and count its steps. A ring's sum fades only as fast as new rain comes."""
    total = 0
    for ring in range(_RINGS):
        steps = 0
        for here in range(_AZIMUTHS):
            there = (here + _SPAN) % _AZIMUTHS
            if scanned[here] and scanned[there] and max(new[ring, here], new[ring, there]) >= _WET:
                change = _DB_PER_DECADE * np.log10((new[ring, there] + 1) / (new[ring, here] + 1))
                change = min(max(change, -_LARGEST_STEP_DB), _LARGEST_STEP_DB)
                count[ring, here] = min(count[ring, here] + 1, _MEMORY)
                step[ring, here] += (change - step[ring, here]) / count[ring, here]
                steps += 1
        for here in range(_AZIMUTHS):
            rain[ring, here] = rain[ring, here] * (1 - steps / _AZIMUTHS / _MEMORY) + new[ring, here]
        total += steps
    return total


@kernel
def _edges(count: NDArray[np.uint16], step: Floats) -> tuple[Floats, Floats, NDArray[np.int64]]:
    """For each azimuth: the mean step in dB if it is an edge and otherwise 0; how many times over it has the steps
    that it needs; and the ring at which it begins.
    """
    size, evidence = np.zeros(_AZIMUTHS, np.float32), np.zeros(_AZIMUTHS, np.float32)
    begins = np.zeros(_AZIMUTHS, np.int64)
    for azimuth in range(_AZIMUTHS):
        total, steps, rings, first = 0.0, 0, 0, _RINGS
        while first:
            seen, mean = count[first - 1, azimuth], step[first - 1, azimuth]
            if seen >= _FEWEST_STEPS:
                sign = np.sign(mean)
                for flank in (azimuth - _FLANK, (azimuth + _FLANK) % _AZIMUTHS):
                    mean -= sign * max(sign * step[first - 1, flank], 0) / 2
                if sign * mean < _SHADOW_DB or mean * total < 0:
                    break
                total += seen * mean
                steps += seen
                rings += 1
            first -= 1
        if rings >= _FEWEST_RINGS and abs(total) / steps >= max(_EDGE_DB, _CHANCE_DB / np.sqrt(steps)):
            size[azimuth] = total / steps
            evidence[azimuth] = (total / _CHANCE_DB) ** 2 / steps
            begins[azimuth] = first
    return size, evidence, begins


class _Shadow(NamedTuple):
    azimuths: NDArray[np.intp]  # from the last clear one before it to the first after it
    first_ring: int
    depth_db: float  # the most that its edges explain


def _shadows(size: Floats, evidence: Floats, begins: NDArray[np.int64]) -> Iterator[_Shadow]:
    """Clockwise, each edge that steps down with the next, if that steps up. An edge may be several degrees wide."""
    found = np.flatnonzero(size)
    follows = ((found - np.roll(found, 1)) % _AZIMUTHS <= _FLANK) & (size[found] * np.roll(size[found], 1) > 0)
    if follows.all():
        return
    starts = np.flatnonzero(~follows)
    edges = np.split(np.roll(found, -starts[0]), starts[1:] - starts[0])
    for down, up in zip(edges, edges[1:] + edges[:1], strict=True):
        fall, rise = (max(np.abs(size[edge]).max(), np.abs(size[edge]).sum() / _SPAN) for edge in (down, up))
        azimuths = (down[0] + np.arange((up[-1] - down[0]) % _AZIMUTHS + _SPAN + 1)) % _AZIMUTHS
        is_pair = size[down[0]] < 0 < size[up[0]] and max(fall, rise) <= _MISMATCH * min(fall, rise)
        if is_pair and min(evidence[down].max(), evidence[up].max()) >= 1 + len(azimuths) / _WIDE:
            yield _Shadow(azimuths, int(np.median(begins[np.append(down, up)])), max(fall, rise))


def _blocked(rain: Floats, count: NDArray[np.uint16], step: Floats) -> NDArray[np.uint8]:
    """Inside a shadow, each azimuth has lost what its rain lacks of that on the two sides."""
    percent = np.zeros((_RINGS, _AZIMUTHS), np.uint8)
    for azimuths, first_ring, depth in _shadows(*_edges(count, step)):
        level = _DB_PER_DECADE * np.log10(rain[first_ring + 1 :, azimuths].sum(axis=0) + 1)
        deficit = np.minimum(np.linspace(level[0], level[-1], len(level)) - level, depth)
        shadowed = deficit >= _SHADOW_DB
        percent[first_ring:, azimuths[shadowed]] = np.rint(100 * (1 - 10 ** (-deficit[shadowed] / 10)))
    return percent
