"""The radar-qc script: the library's commands and the service's."""

from radar_qc import cli

COMMANDS: dict[str, str] = {
    "demo": "radar_qc_streaming.commands.demo:demo",
    "serve": "radar_qc_streaming.commands.serve:serve",
    "dashboard": "radar_qc_streaming.commands.dashboard:dashboard",
    "replay": "radar_qc_streaming.commands.replay:replay",
    "radars": "radar_qc_streaming.commands.look:radars",
    "label": "radar_qc_streaming.commands.act:label",
    "versions": "radar_qc_streaming.commands.look:versions",
    "rollback": "radar_qc_streaming.commands.act:rollback",
    "freeze": "radar_qc_streaming.commands.act:freeze",
    "bypass": "radar_qc_streaming.commands.act:bypass",
    "reset-map": "radar_qc_streaming.commands.act:reset_map",
    "actions": "radar_qc_streaming.commands.look:actions",
    "export": "radar_qc_streaming.commands.look:export",
    "backup": "radar_qc_streaming.commands.look:backup",
    "dead-letters": "radar_qc_streaming.commands.letters:dead_letters",
    "resend": "radar_qc_streaming.commands.letters:resend",
    "topics": "radar_qc_streaming.commands.kafka:topics",
    "publish": "radar_qc_streaming.commands.kafka:publish",
    "subscribe": "radar_qc_streaming.commands.kafka:subscribe",
    "prune": "radar_qc_streaming.commands.kafka:prune",
}


def main() -> None:
    cli.run(cli.COMMANDS | COMMANDS)
