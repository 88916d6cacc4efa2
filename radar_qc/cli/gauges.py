"""The gauges' side of radar-qc rainfall."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from radar_qc.cli.console import complain
from radar_qc.cli.station_options import Crs, TableFlags
from radar_qc.errors import InputError

if TYPE_CHECKING:
    from radar_qc.geography.grids import Raster
    from radar_qc.rainfall.merging import GaugeTable, MergedRain


@dataclass(frozen=True, kw_only=True)
class GaugeFlags:
    gauges: Annotated[Path | None, Option(metavar="TABLE", help="Gauges' totals over the period, to merge.")] = None
    value: Annotated[str | None, Option(metavar="COL", help="The gauges' totals in mm; by default 'mm'.")] = None
    x: Annotated[str | None, Option("--x", metavar="COL", help="The gauges' longitude or easting.")] = None
    y: Annotated[str | None, Option("--y", metavar="COL", help="The gauges' latitude or northing.")] = None
    crs: Crs = None
    reading: TableFlags

    @property
    def inputs(self) -> list[Path | None]:
        return [self.gauges]

    def totals(self, start: float, end: float) -> "GaugeTable | None":
        """Each gauge's rain between these times, in seconds since 1970. None without --gauges."""
        from radar_qc.rainfall.merging import GaugeTable

        if self.gauges is None:
            return None
        return GaugeTable.read(self.gauges, self.x, self.y, self.value, self.crs, self.reading.options())

    def merge(self, totals: "GaugeTable", radar: "Raster") -> "MergedRain | None":
        """Prints how it went. None if too few gauges lie under the radar."""
        from radar_qc.rainfall.merging import MergedRain, errors_at_gauges

        try:
            field = totals.merged_with(radar)
        except InputError as error:
            complain(f"{error}; the total is the radar's alone")
            return None
        print(f"{len(field.network.values)} gauges, merged by {field.estimator.describe()}. Cross-validated, in mm:")
        for line in errors_at_gauges(field.network):
            print(line, flush=True)
        return MergedRain({layer.name: layer.values for layer in field.on(radar.grid, "rainfall")}, field.network)
