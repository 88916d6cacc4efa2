"""The radar-qc script: the library's commands and the service's."""

from radar_qc import cli

COMMANDS: cli.Commands = {
    "Running a service": {
        "demo": "radar_qc_streaming.commands.demo:demo",
        "serve": "radar_qc_streaming.commands.serve:serve",
        "replay": "radar_qc_streaming.commands.replay:replay",
        "dashboard": "radar_qc_streaming.commands.dashboard:dashboard",
    },
    "Watching a service": {
        "radars": "radar_qc_streaming.commands.look:radars",
        "versions": "radar_qc_streaming.commands.look:versions",
        "actions": "radar_qc_streaming.commands.look:actions",
        "dead-letters": "radar_qc_streaming.commands.letters:dead_letters",
        "export": "radar_qc_streaming.commands.look:export",
        "backup": "radar_qc_streaming.commands.look:backup",
    },
    "Steering a service": {
        "label": "radar_qc_streaming.commands.act:label",
        "freeze": "radar_qc_streaming.commands.act:freeze",
        "bypass": "radar_qc_streaming.commands.act:bypass",
        "rollback": "radar_qc_streaming.commands.act:rollback",
        "reset-map": "radar_qc_streaming.commands.act:reset_map",
        "resend": "radar_qc_streaming.commands.letters:resend",
    },
    "Kafka": {
        "topics": "radar_qc_streaming.commands.kafka:topics",
        "publish": "radar_qc_streaming.commands.kafka:publish",
        "subscribe": "radar_qc_streaming.commands.kafka:subscribe",
        "prune": "radar_qc_streaming.commands.kafka:prune",
    },
}


def main() -> None:
    cli.run(cli.COMMANDS | COMMANDS)
