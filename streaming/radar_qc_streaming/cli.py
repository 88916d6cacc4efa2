"""The radar-qc script: the library's commands and the service's."""

from radar_qc import cli

COMMANDS: dict[str, str] = {}


def main() -> None:
    cli.run(cli.COMMANDS | COMMANDS)
