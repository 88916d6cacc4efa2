"""One radar's cleaned files as a series of scans, of which only one volume is in memory at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from radar_qc import formats
from radar_qc.cleaned import Cleaned, Reason
from radar_qc.errors import InputError
from radar_qc.geography.grids import MapGrid
from radar_qc.rainfall.scans import ZR, SurfaceScan, cleaned_ppis, ground_range, low_sweeps, scan_of
from radar_qc.settings import Settings
from radar_qc.stations.tables import Tell
from radar_qc.volume import Site

_LONGEST_CYCLE_S = 900
_TOO_HIGH = 1.0  # degrees above the series' lowest sweep; a file with nothing lower would overshoot the rain


@dataclass(frozen=True)
class SeriesEntry:
    path: Path
    site: Site
    start: float  # of its first scan
    end: float  # of its last
    elevation: float
    range_m: float


@dataclass
class Series:
    tell: Tell
    settings: Settings
    entries: list[SeriesEntry] = field(default_factory=list)
    failed: bool = False  # some file could not be used

    def survey(self, paths: Iterable[Path]) -> None:
        """Find each file's time, and put them in order. A file that fails is reported, and counts as missing."""
        found = [entry for path in paths if (entry := self._entry(path))]
        if not found:
            raise InputError("no cleaned volume could be read")
        for entry in found:
            one, other = found[0].site, entry.site
            if max(abs(one.latitude - other.latitude), abs(one.longitude - other.longitude)) > 0.01:
                raise InputError(f"{found[0].path} and {entry.path} are from different radars; give one at a time")
        lowest = min(entry.elevation for entry in found)
        for entry in sorted(found, key=lambda entry: (entry.start, entry.elevation)):
            if entry.elevation > lowest + _TOO_HIGH:
                self.tell(f"{entry.path}: left out, since its lowest sweep is at {entry.elevation:.1f} degrees")
            elif self.entries and entry.start == self.entries[-1].start:
                self.tell(f"{entry.path}: left out, since it has the time of {self.entries[-1].path}")
            else:
                self.entries.append(entry)

    def usual_cycle(self) -> float:
        """Seconds from one volume to the next."""
        steps = np.diff([entry.start for entry in self.entries])
        return float(min(np.quantile(steps, 0.5, method="lower"), _LONGEST_CYCLE_S)) if len(steps) else 300.0

    def scans(self, entries: Iterable[SeriesEntry], grid: MapGrid, relation: ZR) -> Iterator[SurfaceScan]:
        for entry in entries:
            try:
                volume = formats.read_file(entry.path, self.settings)
                bases, fillers = low_sweeps(volume, entry.elevation)
                with formats.naming(entry.path):
                    cleaned = formats.stored_cleaning(volume)
                    scans = [scan_of(cleaned, base, fillers, grid, relation) for base in bases if cleaned]
            except InputError as error:
                self._fail(error)
            else:
                if cleaned and _unjudged(cleaned, bases[0]):
                    self.tell(f"{entry.path}: was passed through unjudged, so its clutter counts as rain")
                yield from scans

    def _entry(self, path: Path) -> SeriesEntry | None:
        try:
            volume = formats.read_file(path, self.settings)
            if not (usable := cleaned_ppis(volume)):
                raise InputError(f"{path}: no cleaned PPI sweep; run radar-qc clean on it first")
        except InputError as error:
            self._fail(error)
            return None
        elevation = volume.sweeps[usable[0]].fixed_angle
        bases = [volume.sweeps[i] for i in low_sweeps(volume, elevation)[0]]
        reach = ground_range(bases[0].fields["ZE"].gates, elevation)[-1]
        return SeriesEntry(path, volume.site, bases[0].time.min(), bases[-1].time.max(), elevation, reach)

    def _fail(self, error: InputError) -> None:
        self.tell(str(error))
        self.failed = True


def _unjudged(cleaned: Cleaned, sweep: int) -> bool:
    result = cleaned.sweeps[sweep]
    return result is not None and bool((result.reason == Reason.UNJUDGED).any())
