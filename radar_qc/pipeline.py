"""The one path for a volume. It reads no clock, and no file but the model, so the same inputs give the same bytes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from msgspec.structs import replace

from radar_qc.classification.bins import count_reasons, unjudged_bins
from radar_qc.classification.classifier import Classifier
from radar_qc.classification.explain import BinExplanation, explain
from radar_qc.classification.groundmap import GroundMap
from radar_qc.classification.model import Primary, Stage, load_model
from radar_qc.cleaned import Cleaned, CleanedSweep
from radar_qc.errors import InputError
from radar_qc.features.layer import Layer
from radar_qc.features.scene import Scene
from radar_qc.learning.actions import Action, Bypass, Freeze, Label, ResetMap, Rollback
from radar_qc.learning.batch import TrainingBatch
from radar_qc.learning.update import drift, starting_learner
from radar_qc.learning.update import learn as learn_samples
from radar_qc.report import Learning, Report, Tally, Update
from radar_qc.settings import Settings
from radar_qc.state.site import Knowledge, SiteState
from radar_qc.volume import Mask, Moment, Sweep, Volume
from radar_qc_models.fuzzy import Learner

REMEMBERED_VOLUMES = 64
MAX_LABELS = 100
SKILL_FADE = 0.95  # a volume


@dataclass(frozen=True, eq=False)
class Outcome:
    cleaned: Cleaned
    report: Report
    state: SiteState
    checkpoints: dict[str, bytes] = field(default_factory=dict)  # by digest; store them before the state


@dataclass(frozen=True, eq=False)
class Taught:
    state: SiteState
    checkpoints: dict[str, bytes]
    learning: Learning


def step(volume: Volume, state: SiteState, settings: Settings, *, learn: bool = True) -> Outcome:
    """Clean the volume, then learn from it, unless it is late or has been seen before."""
    if state.bypassed:
        return pass_through(volume, state, "cleaning is bypassed")
    scene, wet, sweeps = Scene(volume), [], {}
    skipped = _why_not_learn(volume, state) if learn else "off"
    lesson = TrainingBatch([label for label in state.labels if label.start <= volume.time <= label.end])
    for judged in classifier_for(state, settings).layers(scene):
        layer = judged.evidence.layer
        sweeps[layer.sweep] = judged.cleaned
        wet.append((layer, judged.verdict.wet))
        if not skipped:
            lesson.add(judged)
    cleaned, report = _result(volume, sweeps, state, sorted(scene.implausible))
    if skipped:
        return Outcome(cleaned, replace(report, learning=_progress(state, skipped, lesson, settings)), state)
    after, update = _learned(_remembering(state, volume, lesson), lesson, settings)
    after, checkpoints = _mapped(after, wet[::-1], volume.time)
    return Outcome(cleaned, replace(report, learning=_progress(after, update, lesson, settings)), after, checkpoints)


def pass_through(volume: Volume, state: SiteState, note: str) -> Outcome:
    """The volume as it came, marked as unjudged."""
    return Outcome(*_result(volume, {}, state, [note]), state)


def teach(label: Label, volume: Volume, state: SiteState, settings: Settings) -> Taught:
    """Learn an operator's label from a volume that has already been stepped. A version is kept of the state before."""
    lesson = TrainingBatch([label], automatic=False)
    for judged in classifier_for(state, settings).layers(Scene(volume)):
        lesson.add(judged)
    after, update = _learned(state, lesson, settings)
    checkpoints: dict[str, bytes] = {}
    time, note = state.latest or volume.time, f"before the label for {label.start:%Y-%m-%d %H:%M}"
    if update == "learned" and not any((version.time, version.note) == (time, note) for version in state.versions):
        before, checkpoints = state.with_version(time, note)
        after = replace(before, knowledge=after.knowledge)
    return Taught(after, checkpoints, _progress(after, update, lesson, settings))


def act(action: Action, state: SiteState, fetch: Callable[[str], bytes]) -> SiteState:
    """The state after an operator's action. `fetch` gives a checkpoint by its digest."""
    match action:
        case Label():
            return replace(state, labels=(*state.labels, action)[-MAX_LABELS:])
        case Freeze():
            return replace(state, frozen=action.on)
        case Bypass():
            return replace(state, bypassed=action.on)
        case ResetMap():
            return replace(state, knowledge=replace(state.knowledge, ground=GroundMap()))
        case Rollback():  # labels still in force go too, or they would teach the same again
            return replace(state, knowledge=_restored(action.version, state, fetch), version=action.version, labels=())


def _restored(number: int, state: SiteState, fetch: Callable[[str], bytes]) -> Knowledge:
    digests = {version.number: version.digest for version in state.versions}
    if number and number not in digests:
        raise InputError(f"there is no version {number}, only {', '.join(map(str, [0, *digests]))}")
    return Knowledge.from_bytes(fetch(digests[number])) if number else Knowledge()


def explain_bin(
    volume: Volume, state: SiteState, settings: Settings, sweep: int, ray: int, gate: int
) -> BinExplanation:
    """Why one bin was kept or removed. `state` is the one that the volume was cleaned with."""
    return explain(volume, None if state.bypassed else classifier_for(state, settings), sweep, ray, gate)


def export_model(state: SiteState, settings: Settings) -> bytes:
    """The starting model with what this radar has taught it, as a file for --model."""
    model, _ = load_model(settings.model)
    primary = replace(model.primary[settings.preset], judge=classifier_for(state, settings).primary)
    return replace(model, primary=model.primary | {settings.preset: primary}).to_bytes()


def classifier_for(state: SiteState, settings: Settings) -> Classifier:
    primary, learner, _ = _lineage(state, settings)
    judge = Stage(primary.judge.features, learner.network) if learner else primary.judge
    return Classifier(judge, load_model(settings.model)[0].correctors, state.knowledge.ground, settings)


def _lineage(state: SiteState, settings: Settings) -> tuple[Primary, Learner | None, str]:
    """The starting model, the radar's learner if it grew from that one, and the name of that origin."""
    model, digest = load_model(settings.model)
    origin = f"{settings.preset} {digest}"
    return model.primary[settings.preset], state.knowledge.learner if state.knowledge.origin == origin else None, origin


def identity(volume: Volume) -> str:
    """The same for one scan in any format, whole or cut short, and different for the sweep files of one time."""
    first = min(volume.sweeps, key=lambda sweep: (sweep.time.min(), sweep.fixed_angle))
    return f"{volume.time:%Y%m%dT%H%M%S} {first.fixed_angle:.1f}"


def _why_not_learn(volume: Volume, state: SiteState) -> Update | None:
    if identity(volume) in state.seen:
        return "duplicate"
    return "late" if state.latest and volume.time < state.latest else None


def _remembering(state: SiteState, volume: Volume, lesson: TrainingBatch) -> SiteState:
    skill = {name: state.skill.get(name, Tally()).plus(tally, SKILL_FADE) for name, tally in lesson.skill.items()}
    return replace(
        state,
        latest=volume.time,
        seen=(*state.seen, identity(volume))[-REMEMBERED_VOLUMES:],
        labels=tuple(label for label in state.labels if label.end >= volume.time),
        skill=state.skill | skill,
    )


def _learned(state: SiteState, lesson: TrainingBatch, settings: Settings) -> tuple[SiteState, Update]:
    if state.frozen:
        return state, "frozen"
    if not lesson.labelled:
        return state, "no_labels"
    primary, learner, origin = _lineage(state, settings)
    learner, samples = learner or starting_learner(primary), lesson.samples()
    updated = samples and learn_samples(learner, samples, primary, settings.preset)
    if updated is None:
        return replace(state, refused=state.refused + 1), "refused"
    return replace(state, knowledge=replace(state.knowledge, learner=updated, origin=origin)), "learned"


def _mapped(state: SiteState, wet: list[tuple[Layer, Mask]], time: datetime) -> tuple[SiteState, dict[str, bytes]]:
    if state.frozen or not wet:
        return state, {}
    state = replace(state, knowledge=replace(state.knowledge, ground=state.knowledge.ground.after(wet, time)))
    return state.with_version(time, "hourly") if state.version_due(time) else (state, {})


def _progress(state: SiteState, update: Update, lesson: TrainingBatch, settings: Settings) -> Learning:
    primary, learner, _ = _lineage(state, settings)
    moved = drift(learner.network, primary) if learner else 0.0
    return Learning(update, dict(lesson.labelled), state.skill, moved, state.refused, state.knowledge.ground.maturity)


def _result(
    volume: Volume, judged: dict[Sweep, CleanedSweep], state: SiteState, notes: list[str]
) -> tuple[Cleaned, Report]:
    sweeps = [judged.get(sweep) or unjudged_bins(sweep) for sweep in volume.sweeps]
    if others := [sweep for sweep in volume.sweeps if not Scene.is_classifiable(sweep)]:
        kinds = sorted(
            {sweep.mode.upper() if Moment.REFLECTIVITY in sweep.moments else "no reflectivity" for sweep in others}
        )
        notes = [*notes, f"{len(others)} of {len(sweeps)} sweeps pass through unjudged ({', '.join(kinds)})"]
    names = dict.fromkeys(filter(None, (sweep.moments.get(Moment.REFLECTIVITY) for sweep in volume.sweeps)))
    report = Report(
        time=volume.time,
        start=volume.start,
        end=volume.end,
        reflectivity=", ".join(names),
        bins=count_reasons(sweeps),
        judged=bool(judged),
        partial=volume.partial,
        notes=(*volume.notes, *notes),
        model_version=state.version,
    )
    return Cleaned(volume, sweeps), report
