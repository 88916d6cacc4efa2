"""The operator's commands that read a service: radars, versions, actions, export and backup."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from radar_qc._util.files import write_atomically
from radar_qc._util.text import printable
from radar_qc.cli.options import ConfigFile
from radar_qc.errors import UsageError
from radar_qc_streaming.cli.options import Kafka, Radar, State, Store, Topics
from radar_qc_streaming.cli.target import choose_radar, open_target
from radar_qc_streaming.core.messages import encode

TIME = "%Y-%m-%d %H:%M:%S"
Json = Annotated[bool, Option("--json", help="A line of JSON for each.")]


def radars(
    state: State = None, kafka: Kafka = None, store: Store = None, topics: Topics = None, config_file: ConfigFile = None
) -> None:
    """List a service's radars."""
    deployment = open_target(**locals())
    rows = []
    for radar, head in sorted(deployment.heads().items()):
        site = deployment.state(head)
        modes = ["frozen"] * site.frozen + ["bypassed"] * site.bypassed or ["learning"]
        latest = f"{head.latest:{TIME}}" if head.latest else "-"
        rows.append((radar, latest, site.version, ", ".join(modes), len(head.waiting)))
    print_table(("radar", "latest volume (UTC)", "version", "mode", "parts waiting"), rows)


def versions(
    radar: Radar = None,
    state: State = None,
    kafka: Kafka = None,
    store: Store = None,
    topics: Topics = None,
    config_file: ConfigFile = None,
) -> None:
    """List the versions of a radar's model and ground map that it can be rolled back to."""
    deployment = open_target(**locals())
    head = choose_radar(deployment.heads(), radar)
    site = deployment.state(head)
    print(f"{head.radar} is at version {site.version}; version 0 is the starting model with no map")
    rows = [(one.number, f"{one.time:{TIME}}", one.note) for one in site.versions]
    print_table(("version", "time (UTC)", "note"), rows)


def actions(
    json: Json = False, state: State = None, kafka: Kafka = None, topics: Topics = None, config_file: ConfigFile = None
) -> None:
    """List the operators' actions. With --json, in the form that `replay --actions` reads."""
    applied = open_target(**locals()).actions()
    if json:
        print_json(applied)
    else:
        rows = [(f"{one.published:{TIME}}", one.radar, one.effect, one.note) for one in applied]
        print_table(("time (UTC)", "radar", "effect", "note"), rows)


def export(
    out: Annotated[Path, Option(metavar="FILE", help="The model file to write, for --model.")],
    radar: Radar = None,
    state: State = None,
    kafka: Kafka = None,
    store: Store = None,
    topics: Topics = None,
    config_file: ConfigFile = None,
) -> None:
    """Write what a radar's model has learned as a model file."""
    from radar_qc.pipeline import export_model

    if out.exists():
        raise UsageError(f"{out} exists already")
    deployment = open_target(config_file, state=state, kafka=kafka, store=store, topics=topics)
    head = choose_radar(deployment.heads(), radar)
    write_atomically(out, export_model(deployment.state(head), head.settings), durable=True)
    print(f"wrote the model of {head.radar} to {out}")


def backup(
    out: Annotated[Path, Option(metavar="DIR", file_okay=False, help="A new folder.")],
    state: State = None,
    kafka: Kafka = None,
    store: Store = None,
    topics: Topics = None,
    config_file: ConfigFile = None,
) -> None:
    """Copy every radar's state, while the service runs, into a state folder that either service can start from."""
    from radar_qc.state import folder as state_folder
    from radar_qc_streaming.core.manifest import read_checkpoints
    from radar_qc_streaming.core.store import FolderStore

    if out.exists() and any(out.iterdir()):
        raise UsageError(f"{out} is not empty")
    deployment = open_target(config_file, state=state, kafka=kafka, store=store, topics=topics)
    heads = deployment.heads()
    for radar, head in heads.items():
        site = deployment.state(head)
        for digest, checkpoint in read_checkpoints(deployment.store, head, site).items():
            FolderStore(out).write(head.key("checkpoints", digest), checkpoint)
        state_folder.save(out, radar, site)
    write_atomically(out / "actions.jsonl", b"".join(encode(one) + b"\n" for one in deployment.actions()), durable=True)
    print(f"copied the states of {len(heads)} radars to {out}")


def print_json(messages: Iterable[object]) -> None:
    for message in messages:
        print(encode(message).decode())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
