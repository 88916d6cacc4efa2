"""What the commands that read station tables share."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from radar_qc.cli.console import complain
from radar_qc.cli.paths import check_output

if TYPE_CHECKING:
    from radar_qc.stations.tables import TableOptions

Decimal = Annotated[Literal[".", ","] | None, Option(help="The tables' decimal mark, where they do not show it.")]
Missing = Annotated[list[str] | None, Option(metavar="CODE", help="One more code or word that means no value.")]
Crs = Annotated[str | None, Option(help="Of x and y, such as EPSG:4326. Columns named lon and lat need none.")]
MapFile = Annotated[Path | None, Option("--map", help="Also draw a map: .png, .svg or .pdf.")]


def option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a dataclass of options as one parameter. Typer sees each of its fields as a flag."""

    def flags(function: Callable[..., Any]) -> list[Parameter]:
        found = []
        for parameter in signature(function).parameters.values():
            found += (
                flags(parameter.annotation)
                if _is_group(parameter)
                else [parameter.replace(kind=Parameter.KEYWORD_ONLY)]
            )
        return found

    def call(function: Callable[..., Any], given: dict[str, Any]) -> Any:
        arguments = {}
        for name, parameter in signature(function).parameters.items():
            arguments[name] = call(parameter.annotation, given) if _is_group(parameter) else given[name]
        return function(**arguments)

    @wraps(command)
    def flat(**given: Any) -> None:
        call(command, given)

    flat.__signature__ = Signature(flags(command))  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in flags(command)}
    return flat


def _is_group(parameter: Parameter) -> bool:
    return is_dataclass(parameter.annotation)


@dataclass(frozen=True)
class TableFlags:
    decimal: Decimal = None
    missing: Missing = None

    def options(self) -> "TableOptions":
        from radar_qc.stations.tables import TableOptions

        return TableOptions(self.decimal, self.missing or (), complain)


def check_map(path: Path | None) -> None:
    check_output("--map", path, (".png", ".svg", ".pdf"), ())
