"""The operator's commands that change a radar's state: label, freeze, bypass, rollback and reset-map."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from typer import Argument, Option

from radar_qc.actions import Action, Bypass, Freeze, Label, ResetMap, Rollback
from radar_qc.cli.options import ConfigFile
from radar_qc.errors import InputError, UsageError
from radar_qc_streaming.commands.options import Kafka, Note, Radar, State, Topics, Wait
from radar_qc_streaming.commands.target import choose_radar, open_target
from radar_qc_streaming.logs import describe
from radar_qc_streaming.messages import Applied, Order, encode, now

Off = Annotated[bool, Option("--off", help="Undo it.")]


def label(
    kind: Annotated[Literal["dry", "rain", "not-rain"], Argument(case_sensitive=False, help="'dry' needs no region.")],
    start: Annotated[
        str | None, Option("--from", metavar="TIME", help="Like 2024-05-01 14:00, or 2h ago. UTC.")
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="TIME", help="Like 15:30, or now.")] = None,
    at: Annotated[
        str | None, Option(metavar="TIME", help="One minute, or one day, in place of --from and --to.")
    ] = None,
    region: Annotated[str | None, Option(help="Corners, in km east,km north of the radar: '0,0 10,0 10,-5'.")] = None,
    azimuth: Annotated[str | None, Option(help="A sector's azimuths, clockwise: 350-20.")] = None,
    range_km: Annotated[str | None, Option("--range", help="A sector's ranges in km: 20-60.")] = None,
    elevation: Annotated[float | None, Option(min=-2, max=90, help="Only the sweeps at this angle.")] = None,
    radar: Radar = None,
    state: State = None,
    kafka: Kafka = None,
    topics: Topics = None,
    note: Note = "",
    wait: Wait = 60,
    config_file: ConfigFile = None,
) -> None:
    """Tell a radar's model that a period was dry, or that the echo in a region is rain or is not."""
    from radar_qc_streaming.commands.typed import parse_corners, parse_period, sector_corners

    if (bool(start), bool(end)) != (not at, not at):
        raise UsageError("give --from and --to, or --at")
    if region and (azimuth or range_km):
        raise UsageError("give --region, or --azimuth and --range, but not both")
    corners = parse_corners(region) if region else None
    if azimuth or range_km:
        corners = sector_corners(azimuth or "0-360", range_km or "0-600")
    if corners is None and kind != "dry":
        raise UsageError(f"'{kind}' needs --region, or --azimuth and --range")
    period = parse_period(at or start or "", at or end or "", now())
    _order(Label(*period, kind == "rain", corners, elevation), radar, state, kafka, topics, note, wait, config_file)


def freeze(
    off: Off = False,
    radar: Radar = None,
    state: State = None,
    kafka: Kafka = None,
    topics: Topics = None,
    note: Note = "",
    wait: Wait = 60,
    config_file: ConfigFile = None,
) -> None:
    """Stop a radar's model and ground map from learning. Cleaning goes on."""
    _order(Freeze(not off), radar, state, kafka, topics, note, wait, config_file)


def bypass(
    off: Off = False,
    radar: Radar = None,
    state: State = None,
    kafka: Kafka = None,
    topics: Topics = None,
    note: Note = "",
    wait: Wait = 60,
    config_file: ConfigFile = None,
) -> None:
    """Publish a radar's volumes unjudged, with all their echo."""
    _order(Bypass(not off), radar, state, kafka, topics, note, wait, config_file)


def rollback(
    version: Annotated[int, Argument(min=0, max=10**9, help="One of those that `radar-qc versions` lists.")],
    radar: Radar = None,
    state: State = None,
    kafka: Kafka = None,
    topics: Topics = None,
    note: Note = "",
    wait: Wait = 60,
    config_file: ConfigFile = None,
) -> None:
    """Return a radar's model and ground map to an earlier version."""
    _order(Rollback(version), radar, state, kafka, topics, note, wait, config_file)


def reset_map(
    radar: Radar = None,
    state: State = None,
    kafka: Kafka = None,
    topics: Topics = None,
    note: Note = "",
    wait: Wait = 60,
    config_file: ConfigFile = None,
) -> None:
    """Learn a radar's ground map anew, after a change of its hardware or clutter filter."""
    _order(ResetMap(), radar, state, kafka, topics, note, wait, config_file)


def _order(
    action: Action,
    radar: str | None,
    state: str | None,
    kafka: str | None,
    topics: str | None,
    note: str,
    wait: float,
    config_file: Path | None,
) -> None:
    deployment = open_target(config_file, state=state, kafka=kafka, topics=topics)
    order = Order(radar=choose_radar(deployment.heads(), radar).radar, action=action, note=note)
    try:
        msgspec.json.decode(encode(order), type=Order)  # the limits are checked on decoding
    except ValueError as error:
        raise UsageError(str(error)) from error
    outcome = deployment.ask(order, wait)
    if isinstance(outcome, Applied) and outcome.refused:
        raise InputError(describe(outcome))
    print(describe(outcome) if outcome else f"{order.radar}: queued; it takes effect when the service gets to it")
