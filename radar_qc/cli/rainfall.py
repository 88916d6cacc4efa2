"""radar-qc rainfall."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from radar_qc.cli.console import complain, progress
from radar_qc.cli.gauges import GaugeFlags
from radar_qc.cli.paths import check_output, expand
from radar_qc.cli.station_options import MapFile, check_map, option_groups
from radar_qc.errors import InputError, UsageError
from radar_qc.settings import Settings

if TYPE_CHECKING:
    from radar_qc.rainfall.accumulation import Accumulation
    from radar_qc.rainfall.products import Total

_FARTHEST_UNASKED_KM = 250


@option_groups
def rainfall(
    *,
    paths: Annotated[list[Path], Argument(metavar="FILE...", help="One radar's cleaned volumes, or folders of them.")],
    out: Annotated[Path, Option(help="A .nc file; with --format odim, a folder.")],
    kind: Annotated[Literal["netcdf", "odim"], Option("--format", help="Of the output.")] = "netcdf",
    picture: MapFile = None,
    start: Annotated[
        str | None, Option("--from", "--start", metavar="TIME", help="Like 2024-05-01 06:00. UTC.")
    ] = None,
    end: Annotated[str | None, Option("--to", "--end", metavar="TIME", help="By default the last scan's.")] = None,
    utc_offset: Annotated[float, Option(min=-14, max=14, help="Hours by which the files' clock leads UTC.")] = 0,
    cycle: Annotated[float | None, Option(min=0.1, help="Minutes between volumes; by default as found.")] = None,
    min_coverage: Annotated[float, Option(min=0, max=1, help="Share of the period that a total needs.")] = 0.75,
    zr: Annotated[tuple[float, float], Option(metavar="A B", help="Z = A R^B.")] = (200.0, 1.6),
    max_dbz: Annotated[float, Option(help="Stronger echo counts as this much, since it is hail.")] = 55.0,
    cell_km: Annotated[float, Option(min=0.05, help="The grid's cell size.")] = 1.0,
    range_km: Annotated[float | None, Option(min=1, help="The grid's reach; by default the radar's, to 250.")] = None,
    gauges: GaugeFlags,
) -> None:
    """Rain rate and accumulation on a map grid from cleaned volumes, merged with gauges if there are any."""
    from radar_qc.geography.grids import Raster
    from radar_qc.rainfall.accumulation import Accumulation
    from radar_qc.rainfall.products import clock, open_products
    from radar_qc.rainfall.scans import ZR, radar_grid
    from radar_qc.rainfall.series import Series

    if not min(zr) > 0:
        raise UsageError("--zr: A and B must be above 0")
    files = expand(paths, deep=True)
    if kind == "netcdf":
        check_output("--out", out, (".nc",), [*files, *gauges.inputs])
    elif out.is_file():
        raise UsageError(f"--out {out}: --format odim needs a folder")
    check_map(picture)
    (since, until), relation = _period(start, end), ZR(*zr, max_dbz)

    series = Series(complain, Settings(utc_offset=utc_offset))
    series.survey(progress(files, "Reading times"))
    first, step = series.entries[0], 60 * cycle if cycle else series.usual_cycle()
    since, until = first.start if since is None else since, series.entries[-1].end if until is None else until
    if until <= since and (start or end):
        raise UsageError(f"the period ends at {clock(until)}, which is not after its start, {clock(since)}")
    entries = [entry for entry in series.entries if entry.end >= since - step and entry.start <= until + step]
    if not entries:
        raise InputError(
            f"no volume is in the period; they run from {clock(first.start)} to {clock(series.entries[-1].end)}"
        )
    summed = bool(start or end) or len(entries) > 1
    if gauges.gauges and not summed:
        raise UsageError("gauges need a period: give several volumes, or --from and --to")
    table = gauges.totals(since, until)

    reach = 1000 * range_km if range_km else min(first.range_m, 1000 * _FARTHEST_UNASKED_KM)
    grid = radar_grid(first.site, reach, 1000 * cell_km)
    accumulation, total, used = Accumulation(grid.shape, since, until, step), None, None
    with open_products(out, kind == "odim", grid, relation, first.site) as products:
        scan = None
        for scan in series.scans(progress(entries, "Gridding"), grid, relation):
            products.add_scan(scan)
            accumulation.add(scan)
        if scan is None:
            raise InputError("no cleaned volume could be read")
        print(f"{len(entries)} volumes, {clock(since)} to {clock(until)}")
        if summed:
            total = _total(accumulation, min_coverage)
            if table and (merged := gauges.merge(table, Raster(grid, total.radar))):
                total, used = replace(total, merged=merged.layers), merged.gauges
            products.add_total(total)
    print(f"Wrote {out}: {grid.shape[0]} x {grid.shape[1]} cells")
    if picture:
        from radar_qc.rainfall.picture import draw_rain

        draw_rain(picture, grid, total or scan, used)
        print(f"Wrote {picture}")
    if series.failed or (table and not used):
        raise Exit(1)


def _period(start: str | None, end: str | None) -> list[float | None]:
    """Seconds since 1970. An end with no date is on the start's day."""
    from radar_qc._util.times import parse_time

    now = datetime.now(UTC)
    since = parse_time(start, now) if start else None
    until = parse_time(end, now, since) if end else None
    return [time.timestamp() if time else None for time in (since, until)]


def _total(accumulation: "Accumulation", least: float) -> "Total":
    import numpy as np

    from radar_qc.rainfall.products import Total

    depth, coverage = accumulation.result(least)
    seen, kept = coverage > 0, np.isfinite(depth)
    typical = np.median(coverage[seen]) if seen.any() else 0
    print(f"Coverage: {typical:.0%} of the period in the median cell, at a cycle of {accumulation.cycle / 60:.1f} min")
    print(f"{kept.sum():,} of the {seen.sum():,} cells seen have a total; the rest are under {least:.0%} covered")
    if kept.any():
        print(f"Rainfall by radar: mean {np.nanmean(depth):.3g} mm, most {np.nanmax(depth):.3g} mm")
    else:
        complain("no cell has a total; see --min-coverage and --cycle")
    return Total(accumulation.start, accumulation.end, depth, coverage)
