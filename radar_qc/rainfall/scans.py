"""From a cleaned volume to rain rates on a map. NaN is unknown, never dry."""

from dataclasses import dataclass, replace

import numpy as np

from radar_qc import formats
from radar_qc.cleaned import Cleaned, CleanedSweep
from radar_qc.quality.bands import band_of
from radar_qc.quality.index import beam_quality, beam_width, stored_blockage, sweep_quality, terrain_horizon
from radar_qc.quality.sectors import MAX_ELEVATIONS
from radar_qc.rainfall.footprint import Footprint
from radar_qc.rainfall.rates import RainMethod, rain_rate
from radar_qc.volume import Floats, Volume

SAME_ELEVATION = 0.15  # degrees
_LEAST_VIEW_IF_DRY, _WET_MM_H = 0.4, 0.1  # a higher beam with a poorer view can show rain, but not that there is none
_BETTER = 1.3  # times as good a view as a higher beam needs, to take a cell from a lower one


@dataclass(frozen=True, eq=False)
class SurfaceScan:
    """One look at the ground, by one radar or by all."""

    start: float  # of its lowest sweep, seconds since 1970
    end: float
    rate: Floats  # mm/h
    quality: Floats  # the mean quality index of each cell's bins, 0 to 1


class LowSweeps:
    """A volume's sweeps, each decoded only if some cell needs it."""

    def __init__(self, volume: Volume, cleaned: Cleaned | None, dem: str | None, method: RainMethod) -> None:
        """Without `cleaned`, the volume carries its own cleaning."""
        self._volume, self._cleaned, self._method = volume, cleaned, method
        self._horizon = terrain_horizon(volume.site, dem)

    def result(self, index: int) -> CleanedSweep | None:
        if self._cleaned:
            return self._cleaned.sweeps[index]
        stored = formats.stored_cleaning(replace(self._volume, sweeps=[self._volume.sweeps[index]]))
        return stored.sweeps[0] if stored else None

    def scan(self, base: int, usable: list[int], footprint: Footprint) -> SurfaceScan:
        """Each cell from the base sweep, unless a higher one has a clearly better view of it.

        The view is judged by blockage, the beam and unknown bins, and not by what the bins show: a beam that passes
        over shallow rain is very sure that it is dry.
        """
        best = self._on_grid(base, footprint, footprint.inside)
        for index in self._above(base, usable):
            wanted = footprint.inside & (_BETTER * best[2] < self._clear_view(index, footprint))
            if wanted.any():
                higher = self._on_grid(index, footprint, wanted)
                is_telling = (higher[2] >= _LEAST_VIEW_IF_DRY) | (higher[0] >= _WET_MM_H)
                np.copyto(best, higher, where=is_telling & (higher[2] > _BETTER * best[2]))
        times = self._volume.sweeps[base].time
        return SurfaceScan(times.min(), times.max(), best[0], best[1])

    def _above(self, base: int, usable: list[int]) -> list[int]:
        """Of each of the next few elevations, the sweep nearest in time."""
        sweeps, chosen = self._volume.sweeps, [base]
        for index in sorted(usable, key=lambda i: abs(sweeps[i].time.min() - sweeps[base].time.min())):
            if all(abs(sweeps[index].fixed_angle - sweeps[i].fixed_angle) > SAME_ELEVATION for i in chosen):
                chosen.append(index)
        return sorted(chosen[1:], key=lambda i: sweeps[i].fixed_angle)[: MAX_ELEVATIONS - 1]

    def _clear_view(self, index: int, footprint: Footprint) -> np.ndarray:
        """The view that the sweep has of each cell if nothing is in its way."""
        elevation = self._volume.sweeps[index].fixed_angle
        slant_km = (np.arange(footprint.whole_km.max() + 1) + 0.5) / np.cos(np.radians(elevation))
        return (beam_quality(slant_km, elevation, beam_width(self._volume)) / np.float32(100)).take(footprint.whole_km)

    def _on_grid(self, index: int, footprint: Footprint, wanted: np.ndarray) -> Floats:
        """The rate, the quality and the view of each wanted cell."""
        volume, sweep, result = self._volume, self._volume.sweeps[index], self.result(index)
        assert result
        if self._horizon:
            blocked = self._horizon.blockage(sweep, result.gates, beam_width(volume))
        else:
            blocked = stored_blockage(result)
        band = band_of(volume)
        quality = sweep_quality(volume, sweep, result, blocked, band if self._method.attenuation else None)
        rate = rain_rate(sweep, result, quality.corrected, band, self._method)
        view = ((quality.parts["blockage"].astype(np.uint16) * quality.parts["beam"] + 99) // 100).astype(np.uint8)
        return footprint.average(sweep, result.gates, rate, (quality.index, view), wanted)
