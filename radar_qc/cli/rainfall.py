"""radar-qc rainfall."""

import os
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from radar_qc.cli import process
from radar_qc.cli.console import complain, progress
from radar_qc.cli.gauges import GaugeFlags
from radar_qc.cli.options import ConfigFile
from radar_qc.cli.paths import check_output, check_terrain, expand
from radar_qc.cli.station_options import MapFile, check_map, option_groups
from radar_qc.errors import InputError, UsageError
from radar_qc.geography.dem import driver_of
from radar_qc.settings import Config

if TYPE_CHECKING:
    from pyproj import CRS

    from radar_qc.rainfall.composite import Composite
    from radar_qc.rainfall.products import Total
    from radar_qc.rainfall.rates import RainMethod
    from radar_qc.rainfall.series import RadarSeries


@dataclass(frozen=True)
class OutputFlags:
    out: Annotated[Path, Option(help="A .nc or .tif file; with --format odim, a folder.")]
    kind: Annotated[Literal["netcdf", "odim"], Option("--format", help="'odim' writes a folder of images.")] = "netcdf"
    picture: MapFile = None
    cell_km: Annotated[float, Option(min=0.05, help="The grid's cell size.")] = 1.0
    range_km: Annotated[float | None, Option(min=1, help="Each radar's reach; by default its range, to 250.")] = None

    def check(self, inputs: list[Path | None]) -> None:
        if self.kind == "netcdf":
            check_output("--out", self.out, (".nc", ".tif", ".tiff"), inputs)
        elif self.out.is_file():
            raise UsageError(f"--out {self.out}: --format odim needs a folder")
        check_map(self.picture)


@dataclass(frozen=True)
class PeriodFlags:
    start: Annotated[str | None, Option("--from", "--start", metavar="TIME", help="Like 2024-05-01 06:00. UTC.")] = None
    end: Annotated[str | None, Option("--to", "--end", metavar="TIME", help="By default the last scan's.")] = None
    cycle: Annotated[float | None, Option(min=0.1, help="Minutes between volumes; by default as found.")] = None
    min_coverage: Annotated[float, Option(min=0, max=1, help="Share of the period that a total needs.")] = 0.75

    def given(self, last_scan: float = 0) -> list[float | None]:
        """Seconds since 1970. A time with no date is on the last scan's day, or if it is an end, on the start's."""
        from radar_qc._util.times import parse_time

        now, near = datetime.now(UTC), datetime.fromtimestamp(last_scan, UTC)
        since = parse_time(self.start, now, near) if self.start else None
        until = parse_time(self.end, now, since or near) if self.end else None
        return [time.timestamp() if time else None for time in (since, until)]


@dataclass(frozen=True)
class RainFlags:
    zr: Annotated[tuple[float, float], Option(metavar="A B", help="Z = A R^B.")] = (200.0, 1.6)
    max_dbz: Annotated[float, Option(help="Stronger echo counts as this much, since it is hail.")] = 55.0
    attenuation: Annotated[bool, Option(help="Correct for attenuation by rain.")] = True
    kdp: Annotated[bool, Option(help="Take heavy rain from KDP, where there is one.")] = True
    advection: Annotated[bool, Option(help="Move the rain between scans.")] = True

    def method(self) -> "RainMethod":
        from radar_qc.rainfall.rates import ZR, RainMethod

        if not min(self.zr) > 0:
            raise UsageError("--zr: A and B must be above 0")
        return RainMethod(ZR(*self.zr, self.max_dbz), self.attenuation, self.kdp, self.advection)


@dataclass(frozen=True)
class RadarFlags:
    dem: Annotated[list[str] | None, Option(metavar="FILE", help="Terrain: a file or a folder of tiles.")] = None
    wavelength_cm: Annotated[float | None, Option(help="For files that state none, or a wrong one.")] = None
    utc_offset: Annotated[float | None, Option(help="Hours by which the files' clock leads UTC.")] = None
    config: ConfigFile = None

    def load(self, more_terrain: list[Path]) -> Config:
        dem = os.pathsep.join([*(self.dem or ()), *map(str, more_terrain)]) or None
        config = Config.load(self.config, dem=dem, wavelength_cm=self.wavelength_cm, utc_offset=self.utc_offset)
        check_terrain(config)
        return config


@option_groups
def rainfall(
    paths: Annotated[list[Path], Argument(metavar="FILE...", help="Volumes of any radars, or folders of them.")],
    output: OutputFlags,
    period: PeriodFlags,
    reading: RadarFlags,
    rain: RainFlags,
    gauges: GaugeFlags,
) -> None:
    """Rain rate and accumulation on one map grid from any number of radars, merged with gauges if there are any."""
    with process.quick_start():
        from radar_qc.geography.grids import Raster
        from radar_qc.rainfall.composite import Composite
        from radar_qc.rainfall.footprint import Footprint, network_grid
        from radar_qc.rainfall.products import clock, open_products
        from radar_qc.rainfall.series import Archive, composite_times

    process.reuse_memory()
    # The shell turns `--dem *.hgt` into one tile and many arguments.
    tiles = [path for path in paths if reading.dem and driver_of(path.name) in ("GTiff", "SRTMHGT")]
    archive = Archive(reading.load(tiles), complain)
    files = expand([path for path in paths if path not in tiles], deep=True)
    output.check([*files, *gauges.inputs, *tiles, *map(Path, reading.dem or ())])
    method, crs = rain.method(), _grid_crs(gauges.crs)
    period.given()  # to refuse a wrong time before the files are read

    radars = archive.survey(progress(files, "Reading times"), period.cycle and 60 * period.cycle)
    given = period.given(max(radar.entries[-1].lowest[0].start for radar in radars))
    radars, since, until = _in_period(radars, *given)
    summed = any(given) or any(len(radar.entries) > 1 for radar in radars)
    if gauges.gauges and not summed:
        raise UsageError("gauges need a period: give several volumes, or --from and --to")
    gauge_totals = gauges.totals(since, until)

    sites = [radar.site for radar in radars]
    grid = network_grid([(radar.site, radar.reach_m(output.range_km)) for radar in radars], 1000 * output.cell_km, crs)
    tracks = [
        archive.track(radar, Footprint(grid, radar.site, radar.reach_m(output.range_km)), method) for radar in radars
    ]
    composite = Composite(grid.shape, tracks, since, until)
    total = merged = latest = None
    with open_products(output.out, output.kind == "odim", grid, method, sites) as products:
        for time in progress(composite_times(radars, since, until), "Compositing"):
            composite.advance(time)
            if scan := composite.scan():
                products.add_scan(latest := scan)
        if latest is None:
            raise InputError("no volume could be read")
        volumes = sum(len(radar.entries) for radar in radars)
        print(f"{_counted(volumes, 'volume')} of {_counted(len(radars), 'radar')}, {clock(since)} to {clock(until)}")
        if summed:
            total = _total(composite, period.min_coverage, max(radar.cycle for radar in radars))
            if gauge_totals and (merged := gauges.merge(gauge_totals, Raster(grid, total.radar))):
                total = replace(total, merged=merged.layers)
            products.add_total(total)
    print(f"Wrote {output.out}: {grid.shape[0]} x {grid.shape[1]} cells")
    if output.picture:
        from radar_qc.rainfall.picture import draw_rain

        draw_rain(output.picture, grid, total or latest, sites, merged.gauges if merged else None)
        print(f"Wrote {output.picture}")
    if archive.failed or (gauge_totals and not merged):
        raise Exit(1)


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def _grid_crs(text: str | None) -> "CRS | None":
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    try:
        crs = CRS(text.strip()).to_2d() if text else None
    except CRSError as error:
        raise UsageError(f"--crs {text}: not a known coordinate system; give one such as EPSG:3035") from error
    if crs and not (crs.is_projected or crs.is_geographic):
        raise UsageError(f"--crs {text}: not a map projection, nor longitude and latitude")
    return crs


def _in_period(
    radars: "list[RadarSeries]", start: float | None, end: float | None
) -> "tuple[list[RadarSeries], float, float]":
    """The radars with their volumes in the period, and its two ends, which by default are those of the scans."""
    from radar_qc.rainfall.products import clock

    first, last = min(radar.start for radar in radars), max(radar.end for radar in radars)
    since, until = first if start is None else start, last if end is None else end
    if until <= since and (start or end):
        raise UsageError(f"the period ends at {clock(until)}, which is not after its start, {clock(since)}")
    if not (within := [part for radar in radars if (part := radar.within(since, until)).entries]):
        raise InputError(f"no volume is in the period; they run from {clock(first)} to {clock(last)}")
    return within, since, until


def _total(composite: "Composite", least: float, cycle: float) -> "Total":
    import numpy as np

    from radar_qc.rainfall.products import Total

    depth, coverage, quality = composite.total(least)
    seen, kept = coverage > 0, np.isfinite(depth)
    typical = np.median(coverage[seen]) if seen.any() else 0
    print(f"Coverage: {typical:.0%} of the period in the median cell, at a cycle of {cycle / 60:.1f} min")
    rest = f"; the rest are under {least:.0%} covered" if kept.sum() < seen.sum() else ""
    print(f"{kept.sum():,} of the {seen.sum():,} cells seen have a total{rest}")
    if kept.any():
        print(f"Rainfall by radar: mean {np.nanmean(depth):.3g} mm, most {np.nanmax(depth):.3g} mm")
    else:
        complain("no cell has a total; see --min-coverage and --cycle")
    return Total(composite.start, composite.end, depth, coverage, quality)
