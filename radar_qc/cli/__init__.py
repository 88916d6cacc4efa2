"""The command line. Only the command that is asked for is imported."""

import sys
from pkgutil import resolve_name

import typer

from radar_qc.cli.console import announce_compiling, complain
from radar_qc.errors import InputError, UsageError

COMMANDS: dict[str, str] = {
    "clean": "radar_qc.cli.clean:clean",
    "info": "radar_qc.cli.info:info",
    "plot": "radar_qc.cli.plot:plot",
    "train": "radar_qc.cli.train:train",
    "score": "radar_qc.cli.score:score",
    "groundmap": "radar_qc.cli.groundmap:groundmap",
    "interpolate": "radar_qc.cli.interpolate:interpolate",
    "wet-delay": "radar_qc.cli.wet_delay:wet_delay",
    "rainfall": "radar_qc.cli.rainfall:rainfall",
}


def run(commands: dict[str, str]) -> None:
    """Run the command that sys.argv names; `commands` gives each one's function or Typer group."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(help="Weather-radar quality control that keeps the rain and learns as it runs.")(lambda: None)
    for name in [name for name in sys.argv[1:2] if name in commands] or commands:
        command = resolve_name(commands[name])
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    announce_compiling()
    try:
        app()
    except (InputError, UsageError, OSError) as error:
        complain(error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
