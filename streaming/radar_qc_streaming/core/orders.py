"""Carrying out an operator's order, the same way in every feed and in a replay."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from radar_qc import formats, pipeline
from radar_qc.errors import InputError
from radar_qc.learning.actions import Action, Bypass, Freeze, Label, ResetMap, Rollback
from radar_qc.state.site import SiteState
from radar_qc.volume import Volume
from radar_qc_streaming.core.inputs import cause_of
from radar_qc_streaming.core.manifest import Manifest, load_state, read_checkpoint, save_state
from radar_qc_streaming.core.messages import Applied, Blob, NewerRelease, Order, Result, Retire, now
from radar_qc_streaming.core.store import Store, Unavailable
from radar_qc_streaming.core.worker import Change, remember

MAX_TAUGHT = 12  # stored volumes for each label, so that a long period does not hold up the feed


class Past(Protocol):
    """The volumes that a feed has published."""

    def results(self, radar: str, start: datetime, end: datetime) -> Iterable[Result]:
        """In order of publication, those whose scan overlaps the period."""

    def read(self, blob: Blob) -> bytes:
        """Raises InputError if it is gone or altered."""


def carry_out(order: Order, manifest: Manifest, store: Store, past: Past, keep_states: int) -> Change:
    if order.id in manifest.seen:
        return Change()
    manifest = remember(manifest, order.id)
    state, _ = load_state(store, manifest)
    if isinstance(order.action, Retire):
        effect = "retired: no volumes are expected of it"
        return Change(replace(manifest, retired=True), [_applied(order, manifest, state, effect)])
    try:
        changed = pipeline.act(order.action, state, partial(read_checkpoint, store, manifest))
        effect = describe_action(order.action)
        checkpoints: dict[str, bytes] = {}
        if isinstance(order.action, Label):
            changed, checkpoints, taught = _teach(order.action, manifest, changed, past)
            effect += taught
    except (Unavailable, NewerRelease):
        raise
    except Exception as error:
        return Change(manifest, [_applied(order, manifest, state, cause_of(error), refused=True)])
    manifest = save_state(store, manifest, changed, checkpoints, keep_states)
    return Change(manifest, [_applied(order, manifest, changed, effect)])


def describe_action(action: Action) -> str:
    match action:
        case Label():
            what = "dry" if action.region is None else f"a region of {'rain' if action.rain else 'other echo'}"
            start, end = action.start.astimezone(UTC), action.end.astimezone(UTC)
            return f"labelled {start:%Y-%m-%d %H:%M:%S} to {end:%Y-%m-%d %H:%M:%S} UTC as {what}"
        case Freeze():
            return "learning is frozen" if action.on else "learning has resumed"
        case Bypass():
            return "cleaning is bypassed" if action.on else "cleaning has resumed"
        case Rollback():
            return f"model and map are back at version {action.version}"
        case ResetMap():
            return "the ground map will be learned anew"


def overlaps(result: Result, start: datetime, end: datetime) -> bool:
    report = result.report
    return min(report.time, report.start) <= end and start <= max(report.time, report.end)


def stored_volume(result: Result, read: Callable[[Blob], bytes]) -> Volume:
    """The volume as it came in: from its input, or else from an output that holds all of the input."""
    if len(result.inputs) == 1:
        with suppress(InputError):
            return formats.read(read(result.inputs[0]), result.settings)
    if result.settings.replace:
        raise InputError(f"{result.name}: its input is gone, and the output's {result.settings.replace} is overwritten")
    return formats.read(read(result.output), result.settings)


def _teach(label: Label, manifest: Manifest, state: SiteState, past: Past) -> tuple[SiteState, dict[str, bytes], str]:
    results = past.results(manifest.radar, label.start, label.end)
    distinct = sorted({result.report.time: result for result in results}.items())
    count = min(len(distinct), MAX_TAUGHT)
    checkpoints: dict[str, bytes] = {}
    updates = []
    for index in range(count):
        _, result = distinct[index * len(distinct) // count]
        try:
            taught = pipeline.teach(label, stored_volume(result, past.read), state, result.settings)
        except InputError:
            updates.append("no longer stored")
            continue
        state = taught.state
        checkpoints = checkpoints | taught.checkpoints
        updates.append(taught.learning.update.replace("_", " "))
    tally = ", ".join(f"{updates.count(update)} {update}" for update in dict.fromkeys(updates))
    return state, checkpoints, f"; past volumes: {tally or 'none in that period'}"


def _applied(order: Order, manifest: Manifest, state: SiteState, effect: str, *, refused: bool = False) -> Applied:
    return Applied(
        id=order.id,
        radar=order.radar,
        action=order.action,
        note=order.note,
        after=manifest.latest,
        effect=effect,
        refused=refused,
        model_version=state.version,
        frozen=state.frozen,
        bypassed=state.bypassed,
        published=now(),
    )
