"""What the commands that read station tables share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from radar_qc.errors import UsageError

Decimal = Annotated[Literal[".", ","] | None, Option(help="The tables' decimal mark, where they do not show it.")]
Missing = Annotated[list[str] | None, Option(metavar="CODE", help="One more code or word that means no value.")]
Crs = Annotated[str | None, Option(help="Of x and y, such as EPSG:4326. Columns named lon and lat need none.")]
MapFile = Annotated[Path | None, Option("--map", help="Also draw a map: .png, .svg or .pdf.")]


def check_output(flag: str, path: Path | None, suffixes: Iterable[str], inputs: Iterable[Path | None]) -> None:
    """Refuse a wrong name before the work is done. No suffixes allows any."""
    if path is None:
        return
    if suffixes and path.suffix.lower() not in suffixes:
        raise UsageError(f"{flag} {path}: the name must end in {' or '.join(suffixes)}")
    if path.exists() and any(other and other.exists() and path.samefile(other) for other in inputs):
        raise UsageError(f"{flag} {path}: that is an input, and would be overwritten")


def check_map(path: Path | None) -> None:
    check_output("--map", path, (".png", ".svg", ".pdf"), ())
