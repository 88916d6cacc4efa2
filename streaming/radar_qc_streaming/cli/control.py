"""The operator's commands that change a radar's state: label, freeze, bypass, rollback and reset-map."""

from collections.abc import Callable
from inspect import Signature, signature
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from typer import Argument, Option

from radar_qc.cli.options import ConfigFile
from radar_qc.errors import InputError, UsageError
from radar_qc.learning.actions import Action, Bypass, Freeze, Label, ResetMap, Rollback
from radar_qc_streaming.cli.options import Kafka, Note, Radar, State, Topics, Wait
from radar_qc_streaming.cli.regions import parse_corners, sector_corners
from radar_qc_streaming.cli.target import choose_radar, open_target
from radar_qc_streaming.core.logs import describe
from radar_qc_streaming.core.messages import Applied, Order, encode, now

if TYPE_CHECKING:
    from radar_qc_streaming.core.client import Deployment

Off = Annotated[bool, Option("--off", help="Undo it.")]


def _ordered(make_action: Callable[..., Action]) -> Callable[..., None]:
    """The command that sends this action to a service. It takes the options of both functions."""

    def command(
        *,
        radar: Radar = None,
        state: State = None,
        kafka: Kafka = None,
        topics: Topics = None,
        note: Note = "",
        wait: Wait = 60,
        config_file: ConfigFile = None,
        **own: object,
    ) -> None:
        action, deployment = make_action(**own), open_target(config_file, state=state, kafka=kafka, topics=topics)
        _send(Order(radar=choose_radar(deployment.heads(), radar).radar, action=action, note=note), deployment, wait)

    *shared, _ = signature(command).parameters.values()
    command.__signature__ = Signature([*signature(make_action).parameters.values(), *shared])  # type: ignore[attr-defined]
    command.__annotations__ |= make_action.__annotations__
    command.__doc__ = make_action.__doc__
    return command


def _send(order: Order, deployment: "Deployment", wait: float) -> None:
    try:
        msgspec.json.decode(encode(order), type=Order)  # the limits are checked on decoding
    except ValueError as error:
        raise UsageError(str(error)) from error
    outcome = deployment.ask(order, wait)
    if isinstance(outcome, Applied) and outcome.refused:
        raise InputError(describe(outcome))
    print(describe(outcome) if outcome else f"{order.radar}: queued; it takes effect when the service gets to it")


@_ordered
def label(
    kind: Annotated[Literal["dry", "rain", "not-rain"], Argument(case_sensitive=False, help="'dry' needs no region.")],
    start: Annotated[
        str | None, Option("--from", "--start", metavar="TIME", help="Like 2024-05-01 14:00, or 2h ago. UTC.")
    ] = None,
    end: Annotated[str | None, Option("--to", "--end", metavar="TIME", help="Like 15:30, or now.")] = None,
    at: Annotated[
        str | None, Option(metavar="TIME", help="One minute, or one day, in place of --from and --to.")
    ] = None,
    region: Annotated[str | None, Option(help="Corners, in km east,km north of the radar: '0,0 10,0 10,-5'.")] = None,
    azimuth: Annotated[str | None, Option(help="A sector's azimuths, clockwise: 350-20.")] = None,
    range_km: Annotated[str | None, Option("--range-km", "--range", help="A sector's ranges in km: 20-60.")] = None,
    elevation: Annotated[float | None, Option(min=-2, max=90, help="Only the sweeps at this angle.")] = None,
) -> Action:
    """Tell a radar's model that a period was dry, or that the echo in a region is rain or is not."""
    from radar_qc._util.times import parse_period

    if (bool(start), bool(end)) != (not at, not at):
        raise UsageError("give --from and --to, or --at")
    if region and (azimuth or range_km):
        raise UsageError("give --region, or --azimuth and --range-km, but not both")
    corners = parse_corners(region) if region else None
    if azimuth or range_km:
        corners = sector_corners(azimuth or "0-360", range_km or "0-600")
    if corners is None and kind != "dry":
        raise UsageError(f"'{kind}' needs --region, or --azimuth and --range-km")
    present = now()
    first, last = parse_period(at or start or "", at or end or "", present)
    if corners is None:  # or rain that is still to come would be taught as other echo
        if first > present:
            raise UsageError(f"a dry period cannot start in the future, at {first:%Y-%m-%d %H:%M} UTC")
        last = min(last, present)
    return Label(first, last, kind == "rain", corners, elevation)


@_ordered
def freeze(off: Off = False) -> Action:
    """Stop a radar's model and ground map from learning. Cleaning goes on."""
    return Freeze(not off)


@_ordered
def bypass(off: Off = False) -> Action:
    """Publish a radar's volumes unjudged, with all their echo."""
    return Bypass(not off)


@_ordered
def rollback(
    version: Annotated[int, Argument(min=0, max=10**9, help="One of those that `radar-qc versions` lists.")],
) -> Action:
    """Return a radar's model and ground map to an earlier version."""
    return Rollback(version)


@_ordered
def reset_map() -> Action:
    """Learn a radar's ground map anew, after a change of its hardware or clutter filter."""
    return ResetMap()
