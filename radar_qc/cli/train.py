"""radar-qc train."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from radar_qc._util.files import write_atomically
from radar_qc._util.text import printable
from radar_qc.cli import options
from radar_qc.cli.console import complain, progress
from radar_qc.cli.paths import check_output, expand
from radar_qc.errors import InputError, UsageError
from radar_qc.settings import Config

if TYPE_CHECKING:
    from radar_qc.classification.model import Model
    from radar_qc.training.archive import ArchivedVolume, LabelField
    from radar_qc.training.sampling import Source
    from radar_qc.volume import Volume

MAX_VOLUMES = 200  # spread evenly over a larger archive
Read = Callable[["ArchivedVolume"], "Volume"]


def train(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Volumes in any format, or folders of them.")],
    out: Annotated[Path, Option(metavar="FILE", help="The model file to write.")],
    labels: Annotated[
        str | None, Option(metavar="FIELD", help="A field of labels. By default LB, or else dual-pol and the filter.")
    ] = None,
    rain: Annotated[str, Option(metavar="CODES", help="That field's codes for precipitation, like 3-9,12.")] = "1",
    other: Annotated[str, Option(metavar="CODES", help="Its codes for other echo.")] = "0",
    from_scratch: Annotated[bool, Option("--from-scratch", help="Fit every network anew, to all the volumes.")] = False,
    seed: Annotated[int, Option(min=0, help="The same files and seed give the same model.")] = 0,
    model: options.Model = None,
    reflectivity: options.Reflectivity = None,
    config: options.ConfigFile = None,
) -> None:
    """Fit the model to your own volumes. It is written only if it is no worse on those held out."""
    from radar_qc.classification.model import check_models, load_model

    files, field = expand(files), _label_field(labels, rain, other)
    check_output("--out", out, (), files)
    known = Config.load(config, reflectivity=reflectivity, model=model)
    check_models(known)
    volumes, failed = _labelled_volumes(files, known, field)

    def read(volume: "ArchivedVolume") -> "Volume":
        return volume.read(known, field)

    fitted = (
        _fit(volumes, read, seed) if from_scratch else _tune(load_model(known.settings().model)[0], volumes, read, seed)
    )
    write_atomically(out, fitted.to_bytes())
    print(f"{out}: networks for {', '.join(['reflectivity', *fitted.correctors])}, from {len(volumes)} volumes")
    raise Exit(int(failed))


def _label_field(name: str | None, rain: str, other: str) -> "LabelField | None":
    from radar_qc.training.archive import LabelField

    field = LabelField(name or "", _codes(rain, "--rain"), _codes(other, "--other"))
    if both := field.rain & field.other:
        raise UsageError(f"code {min(both)} is in both --rain and --other")
    if not name and field != LabelField(""):
        raise UsageError("--rain and --other need --labels FIELD")
    return field if name else None


def _codes(text: str, flag: str) -> frozenset[int]:
    """
    >>> sorted(_codes("3-5, 9", "--rain"))
    [3, 4, 5, 9]
    """
    try:
        spans = [[int(end) for end in span.split("-", 1)] for span in text.replace(";", ",").split(",")]
    except ValueError:
        raise UsageError(f"{flag} {text!r}: write whole numbers or ranges, like 3-9,12") from None
    return frozenset(code for span in spans for code in range(min(span), min(max(span), 65535) + 1))


def _labelled_volumes(
    files: list[Path], config: Config, field: "LabelField | None"
) -> tuple[list["ArchivedVolume"], bool]:
    """Those that have labels, and whether any file could not be used."""
    from radar_qc.training import archive

    errors: list[InputError] = []
    found, usable = archive.index(list(progress(files, "Listing")), config, errors.append), []
    for volume in progress(found[:: -(-len(found) // MAX_VOLUMES) or 1], "Labelling"):
        try:
            volume.read(config, field)
            usable.append(volume)
        except InputError as error:
            errors.append(error)
    for cause in errors:
        complain(cause)
    if not usable:
        raise InputError("there is no volume with labels to learn from")
    return usable, bool(errors)


def _sources(volumes: list["ArchivedVolume"], read: Read) -> tuple[list["Source"], list[str]]:
    from radar_qc.training.scans import scans_of

    sources = [partial(lambda volume: (volume.radar, scans_of(read(volume))), volume) for volume in volumes]
    return list(sources), [printable(volume.path.name) for volume in volumes]


def _fit(volumes: list["ArchivedVolume"], read: Read, seed: int) -> "Model":
    from radar_qc.training import fitting, recipes, sampling

    sources, names = _sources(volumes, read)
    return fitting.fit(list(sampling.draws(sources, recipes.FULL, seed, progress)), names, seed)


def _tune(start: "Model", volumes: list["ArchivedVolume"], read: Read, seed: int) -> "Model":
    from radar_qc.training import recipes, sampling, scores, tuning

    kept, held_out, how = tuning.split(volumes)
    sources, names = _sources(kept, read)
    model = tuning.tuned(start, list(sampling.draws(sources, recipes.LIGHT, seed, progress)), names)
    before = after = scores.Score()
    for labelled in map(read, progress(held_out, "Scoring")):
        before, after = before + tuning.scored(start, labelled), after + tuning.scored(model, labelled)
    print(f"From reflectivity alone, with {how}:\n{'':6}{scores.HEADER}\nbefore{before}\nafter {after}")
    if tuning.is_worse(after, before):
        raise InputError(
            "the new model is worse, so none is written; check the labels, or add volumes of other weather"
        )
    return model
