"""A heap of files as one series of scans for each radar, of which only one volume is in memory at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from radar_qc import formats
from radar_qc.cleaned import Cleaned, Reason
from radar_qc.errors import InputError
from radar_qc.formats.assembly import Batch, Part, describe, join, plan
from radar_qc.formats.chunks import HeaderOnly
from radar_qc.geometry import ground_range_km
from radar_qc.quality.bands import band_of
from radar_qc.rainfall.accumulation import Track
from radar_qc.rainfall.footprint import Footprint
from radar_qc.rainfall.rates import RainMethod
from radar_qc.rainfall.scans import SAME_ELEVATION, LowSweeps, SurfaceScan
from radar_qc.settings import Config, Settings
from radar_qc.volume import Mode, Moment, Site, Volume

_LONGEST_CYCLE_S, _USUAL_CYCLE_S = 900, 300
_TOO_HIGH = 1.0  # degrees above a radar's lowest sweep; a volume with nothing lower would overshoot the rain
_SAME_SCAN_S = 50  # a sweep that soon after another at its elevation is the other half of a split cut
_FARTHEST_UNASKED_M = 250_000
_KEPT_BINS = 50_000_000
_SAME_PLACE = 0.01  # degrees
_EARLY = 0.25  # of a cycle: a scan that much before a composite's time still belongs to it


class _Ppi(NamedTuple):
    number: int  # in its volume
    elevation: float
    start: float
    end: float
    range_m: float
    is_cleaned: bool


@dataclass(frozen=True)
class SeriesEntry:
    """One volume."""

    batch: Batch[Path]
    lowest: list[_Ppi]  # the sweeps at its lowest elevation that each begin a scan, in order of time

    @property
    def path(self) -> Path:
        return self.batch.keys[0]


@dataclass(frozen=True)
class RadarSeries:
    name: str
    site: Site
    entries: list[SeriesEntry]  # in order of time
    cycle: float  # seconds from one volume to the next

    @property
    def start(self) -> float:
        return self.entries[0].lowest[0].start

    @property
    def end(self) -> float:
        return self.entries[-1].lowest[-1].end

    def reach_m(self, asked_km: float | None) -> float:
        if asked_km:
            return 1000 * asked_km
        return min(max(entry.lowest[0].range_m for entry in self.entries), _FARTHEST_UNASKED_M)

    def within(self, start: float, end: float) -> "RadarSeries":
        """With the volumes that bear on this period."""
        first, last = start - self.cycle, end + self.cycle
        return replace(
            self, entries=[e for e in self.entries if e.lowest[-1].end >= first and e.lowest[0].start <= last]
        )


def composite_times(radars: list[RadarSeries], since: float, until: float) -> list[float]:
    """Each scan's start for one radar. For several, every usual cycle from the first scan, where there is one.

    Scans outside the period count towards its total, but give no rate unless there is none within it.
    """
    starts = np.array([ppi.start for radar in radars for entry in radar.entries for ppi in entry.lowest])
    if len(radars) > 1:
        cycle = np.quantile([radar.cycle for radar in radars], 0.5, method="lower")
        starts = starts.min() + cycle * np.floor((starts - starts.min()) / cycle + _EARLY)
    within = starts[(since - _SAME_SCAN_S <= starts) & (starts <= until + _SAME_SCAN_S)]
    return np.unique(within if within.size else starts).tolist()


@dataclass
class Archive:
    """Reads the files. One that fails is reported, and counts as missing."""

    config: Config
    tell: Callable[[str], None]
    failed: bool = False  # some file could not be used
    _said: set[str] = field(default_factory=set)
    _kept: dict[Path, tuple[str, Volume, Settings]] = field(default_factory=dict)  # to save reading them twice

    def survey(self, paths: Iterable[Path], cycle: float | None) -> list[RadarSeries]:
        """Find each file's radar and time. Radars are told apart by their positions."""
        radars: dict[Site, tuple[str, dict[Path, tuple[Part, list[_Ppi]]]]] = {}
        bins = 0
        for path in paths:
            try:
                name, volume, _ = loaded = formats.load(path, self.config)
                if not volume.site.has_position:
                    raise InputError(f'{path}: states no position; set latitude and longitude for [radar."{name}"]')
            except HeaderOnly:
                continue
            except InputError as error:
                self._fail(error)
                continue
            bins += sum(
                len(sweep.azimuth) * one.gates.count for sweep in volume.sweeps for one in sweep.fields.values()
            )
            if bins <= _KEPT_BINS:
                self._kept[path] = loaded
            site = next((site for site in radars if _same_place(site, volume.site)), volume.site)
            radars.setdefault(site, (name, {}))[1][path] = describe(volume), _ppis(volume)
        found = []
        for site, (name, files) in radars.items():
            if entries := self._in_order(list(self._entries(files))):
                found.append(RadarSeries(name, site, entries, cycle or _usual_cycle(entries)))
        if not found:
            raise InputError("no volume could be read")
        return sorted(found, key=lambda radar: (radar.name, radar.site.latitude, radar.site.longitude))

    def track(self, radar: RadarSeries, footprint: Footprint, method: RainMethod) -> Track:
        return Track(self._scans(radar, footprint, method), footprint, radar.cycle, method.advection)

    def _scans(self, radar: RadarSeries, footprint: Footprint, method: RainMethod) -> Iterator[SurfaceScan]:
        latest = -np.inf
        for entry in radar.entries:
            try:
                scans = self._scans_of(entry, radar, footprint, method)
            except InputError as error:
                self._fail(error)
                continue
            for scan in scans:
                if scan.start > latest:
                    latest = scan.start
                    yield scan

    def _entries(self, files: dict[Path, tuple[Part, list[_Ppi]]]) -> Iterator[SeriesEntry]:
        parts = {path: part for path, (part, _) in files.items()}
        for batch in plan(parts, overdue=parts):
            if ppis := [ppi for path in batch.keys for ppi in files[path][1]]:
                yield SeriesEntry(batch, _lowest(ppis))
            else:
                self._fail(InputError(f"{batch.keys[0]}: no PPI sweep with reflectivity"))

    def _in_order(self, found: list[SeriesEntry]) -> list[SeriesEntry]:
        lowest = min((entry.lowest[0].elevation for entry in found), default=0)
        entries: list[SeriesEntry] = []
        for entry in sorted(
            found, key=lambda e: (e.lowest[0].start, e.lowest[0].elevation, not e.lowest[0].is_cleaned)
        ):
            first = entry.lowest[0]
            if first.elevation > lowest + _TOO_HIGH:
                self.tell(f"{entry.path}: left out, since its lowest sweep is at {first.elevation:.1f} degrees")
            elif entries and first.start == entries[-1].lowest[0].start:
                self.tell(f"{entry.path}: left out, since it has the time of {entries[-1].path}")
            else:
                entries.append(entry)
        return entries

    def _scans_of(
        self, entry: SeriesEntry, radar: RadarSeries, footprint: Footprint, method: RainMethod
    ) -> list[SurfaceScan]:
        loaded = [self._load(path) for path in entry.batch.keys]
        with formats.naming(entry.path):
            volume, settings = join([volume for _, volume, _ in loaded], entry.batch), loaded[0][2]
            if not (ppis := _ppis(volume)):
                raise InputError("changed while it was being read")
            cleaned = None if all(ppi.is_cleaned for ppi in ppis) else _clean(volume, settings)
            sweeps, bases = LowSweeps(volume, cleaned, settings.dem, method), _lowest(ppis)
            if (result := sweeps.result(bases[0].number)) and (result.reason == Reason.UNJUDGED.value).any():
                self.tell(f"{entry.path}: was passed through unclassified, so its clutter counts as rain")
            if volume.instrument.wavelength_cm is None and (method.attenuation or method.kdp):
                outcome = "C band is assumed" if band_of(volume) else "attenuation and KDP are left out"
                self._tell_once(f"{radar.name} states no wavelength, so {outcome}; --wavelength-cm gives one")
            return [sweeps.scan(base.number, [ppi.number for ppi in ppis], footprint) for base in bases]

    def _load(self, path: Path) -> tuple[str, Volume, Settings]:
        return self._kept.pop(path) if path in self._kept else formats.load(path, self.config)

    def _tell_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.tell(message)

    def _fail(self, error: InputError) -> None:
        self.tell(str(error))
        self.failed = True


def _clean(volume: Volume, settings: Settings) -> Cleaned:
    """As `radar-qc clean` would."""
    from radar_qc.pipeline import step
    from radar_qc.state.site import SiteState

    return step(volume, SiteState(), settings, learn=False).cleaned


def _ppis(volume: Volume) -> list[_Ppi]:
    """The sweeps that can give rain: the cleaned ones, if there are any."""
    found = []
    for index, sweep in enumerate(volume.sweeps):
        is_cleaned = {"ZE", "QP", "QR"} <= sweep.fields.keys()
        field = sweep.fields["ZE"] if is_cleaned else sweep.field(Moment.REFLECTIVITY)
        if field and field.gates.count and sweep.mode == Mode.PPI and not sweep.malfunction:
            range_m = 1000 * float(ground_range_km(field.gates.range_km[-1], sweep.fixed_angle))
            found.append(_Ppi(index, sweep.fixed_angle, sweep.time.min(), sweep.time.max(), range_m, is_cleaned))
    return [ppi for ppi in found if ppi.is_cleaned] or found


def _lowest(ppis: list[_Ppi]) -> list[_Ppi]:
    highest = min(ppi.elevation for ppi in ppis) + SAME_ELEVATION
    bases: list[_Ppi] = []
    for ppi in sorted((ppi for ppi in ppis if ppi.elevation <= highest), key=lambda ppi: ppi.start):
        if not bases or ppi.start - bases[-1].start > _SAME_SCAN_S:
            bases.append(ppi)
    return bases


def _same_place(one: Site, other: Site) -> bool:
    east = (one.longitude - other.longitude + 180) % 360 - 180
    return max(abs(one.latitude - other.latitude), abs(east)) <= _SAME_PLACE


def _usual_cycle(entries: list[SeriesEntry]) -> float:
    steps = np.diff([entry.lowest[0].start for entry in entries])
    return float(min(np.quantile(steps, 0.5, method="lower"), _LONGEST_CYCLE_S)) if len(steps) else _USUAL_CYCLE_S
