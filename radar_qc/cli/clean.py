"""radar-qc clean."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from radar_qc.cli import options, process
from radar_qc.cli.console import complain, progress
from radar_qc.cli.info import printable
from radar_qc.errors import InputError, UsageError
from radar_qc.settings import Config

if TYPE_CHECKING:
    from radar_qc.batch import Done
    from radar_qc.state import SiteState

State = Annotated[
    Path | None,
    Option(metavar="DIR", exists=True, file_okay=False, help="Use what has been learned here; it is only read."),
]
_MOST_JOBS = 4  # unless asked for more, since each holds a volume in memory
_FILES_A_JOB = 8  # fewer do not repay the fresh memory that a further job takes


def clean(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Volumes in any format, or folders of them.")],
    out: Annotated[Path, Option(metavar="DIR", file_okay=False, help="The folder for the cleaned files.")],
    state: State = None,
    config: options.ConfigFile = None,
    preset: options.Preset = None,
    threshold: options.Threshold = None,
    model: options.Model = None,
    reflectivity: options.Reflectivity = None,
    replace: options.Replace = None,
    format: options.Format = None,
    jobs: Annotated[int | None, Option(min=1, help="Volumes to clean at once; by default up to one a core.")] = None,
) -> None:
    """Clean each volume on its own, with no memory of the others."""
    process.reuse_memory()
    with process.quick_start():
        from radar_qc.batch import Failed, clean_files
        from radar_qc.model import load_model

    settings = Config.load(
        config,
        preset=preset,
        threshold=threshold,
        model=model,
        reflectivity=reflectivity,
        replace=replace,
        format=format,
    )
    try:
        load_model(settings.settings().model)
    except InputError as error:
        raise UsageError(f"the model {error}") from error
    paths = expand(files)
    jobs = jobs or max(min(len(paths) // _FILES_A_JOB, _cores(), _MOST_JOBS), 1)
    results = clean_files(paths, out, settings, states(state), jobs)
    failed = False
    by_file = ((result, path) for result in results for path in result.inputs)
    for result, path in progress(by_file, "Cleaning", len(paths)):
        if path != result.inputs[0]:
            continue
        if isinstance(result, Failed):
            failed = True
            complain(printable(result.cause))
        else:
            _show(result)
    raise Exit(int(failed))


def states(folder: Path | None) -> Callable[[str], "SiteState"]:
    """How to get a radar's state: from the folder, or else a new one."""
    from radar_qc import state_folder
    from radar_qc.state import SiteState

    if folder and not state_folder.radars(folder):
        raise UsageError(f"{folder} holds no radar's state")

    def load(radar: str) -> SiteState:
        if folder is None:
            return SiteState()
        if not state_folder.path(folder, radar).exists():
            complain(f"{folder} has no state for {radar}; cleaning it as a new radar")
        return state_folder.load(folder, radar)

    return load


def expand(given: list[Path]) -> list[Path]:
    """Each file once, with a folder standing for the files in it that are not hidden."""
    paths: dict[tuple[str, str], Path] = {}
    for path in given:
        for file in sorted(filter(Path.is_file, path.glob("[!.]*"))) if path.is_dir() else [path]:
            paths.setdefault((os.path.realpath(file.parent), file.name), file)
    if not paths:
        raise UsageError(f"no files in {', '.join(map(str, given))}")
    return list(paths.values())


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _show(done: "Done") -> None:
    from radar_qc.cleaned import FIRST_REMOVED, Reason

    report, others = done.report, len(done.inputs) - 1
    echo = sum(report.bins.values())
    removed = sum(bins for reason, bins in report.bins.items() if Reason[reason.upper()] >= FIRST_REMOVED)
    verdict = f"removed {removed:,} of {echo:,} bins with echo" if report.judged else "passed through unjudged"
    source = f"{done.inputs[0]} and {others} more" if others else done.inputs[0]
    print(printable(f"{source} -> {done.output}: {report.reflectivity}, {verdict}{', partial' * report.partial}"))
    for note in report.notes:
        complain(f"{done.inputs[0]}: {note}")
