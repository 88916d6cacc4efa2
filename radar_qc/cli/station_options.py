"""What the commands that read station tables share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from radar_qc.cli.paths import check_output

Decimal = Annotated[Literal[".", ","] | None, Option(help="The tables' decimal mark, where they do not show it.")]
Missing = Annotated[list[str] | None, Option(metavar="CODE", help="One more code or word that means no value.")]
Crs = Annotated[str | None, Option(help="Of x and y, such as EPSG:4326. Columns named lon and lat need none.")]
MapFile = Annotated[Path | None, Option("--map", help="Also draw a map: .png, .svg or .pdf.")]


def check_map(path: Path | None) -> None:
    check_output("--map", path, (".png", ".svg", ".pdf"), ())
