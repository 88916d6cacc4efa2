"""The gauges' side of radar-qc rainfall."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from radar_qc.cli.console import complain
from radar_qc.cli.paths import check_output
from radar_qc.cli.station_options import CheckFlags, SeriesFlags, TableFlags
from radar_qc.errors import InputError, UsageError

if TYPE_CHECKING:
    from radar_qc.geography.grids import Raster
    from radar_qc.rainfall.merging import MergedRain
    from radar_qc.stations.observations import Observations

_CRS = "Of the grid, and of the gauges' x and y unless they are lon and lat; such as EPSG:3035."
_OFFSET = "Hours by which the gauges' clock leads UTC."
_STAMP = "Which end of its interval a gauge's time is; by default the end."


@dataclass(frozen=True, kw_only=True)
class GaugeFlags:
    gauges: Annotated[Path | None, Option(metavar="TABLE", help="Gauges to merge: totals or series.")] = None
    value: Annotated[str | None, Option(metavar="COL", help="The gauges' amounts; by default 'mm'.")] = None
    x: Annotated[str | None, Option("--x", metavar="COL", help="The gauges' longitude or easting.")] = None
    y: Annotated[str | None, Option("--y", metavar="COL", help="The gauges' latitude or northing.")] = None
    crs: Annotated[str | None, Option(help=_CRS)] = None
    stamp: Annotated[Literal["start", "end"] | None, Option(help=_STAMP)] = None
    gauge_utc_offset: Annotated[float | None, Option(min=-24, max=24, help=_OFFSET)] = None
    series: SeriesFlags
    checks: CheckFlags
    reading: TableFlags

    @property
    def inputs(self) -> list[Path | None]:
        return [self.gauges, self.series.stations]

    def totals(self, start: float, end: float) -> "Observations | None":
        """Each gauge's rain between these times, in seconds since 1970. None without --gauges."""
        if self.gauges is None:
            return None
        from radar_qc.rainfall.gauges import AMOUNT, GaugePeriod, gauge_totals
        from radar_qc.stations.coordinates import Coordinates

        check_output("--suspects", self.checks.suspects, (), self.inputs)
        coordinates = Coordinates.parse(self.x, self.y, self.crs)
        if coordinates.crs is None:
            raise UsageError(f"give --crs for the gauges' columns {self.x!r} and {self.y!r}, such as EPSG:4326")
        source = self.series.source(self.gauges, self.value or AMOUNT, coordinates)
        return gauge_totals(source, self.reading.options(), GaugePeriod(start, end, self.stamp, self.gauge_utc_offset))

    def merge(self, totals: "Observations", radar: "Raster") -> "MergedRain | None":
        """Prints how it went. None if too few gauges lie under the radar."""
        from radar_qc.rainfall import merging

        try:
            gauges = merging.under_radar(totals, radar, self.reading.options())
            merged = merging.merge(self.checks.apply(merging.check_gauges(gauges, radar)), radar)
        except InputError as error:
            complain(f"{error}; the total is the radar's alone")
            return None
        print(f"{len(merged.gauges.values)} gauges, merged by {merged.method}. Cross-validated, in mm:")
        for line in merging.errors_at_gauges(merged.gauges):
            print(line, flush=True)
        return merged
