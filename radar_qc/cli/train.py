"""radar-qc train"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from radar_qc.cli import options
from radar_qc.cli.console import progress
from radar_qc.errors import UsageError
from radar_qc.files import write_atomically
from radar_qc.settings import Config


def train(
    files: Annotated[list[Path], Argument(help="Volumes with labels in the field LB: 1 precipitation, 0 other echo.")],
    out: Annotated[Path, Option(help="The model file to write.")],
    seed: Annotated[int, Option(min=0, help="The same files and seed give the same model.")] = 0,
    reflectivity: options.Reflectivity = None,
    config: options.ConfigFile = None,
) -> None:
    """Fit a model from labelled volumes."""
    from radar_qc.training.fitting import fit
    from radar_qc.training.sampling import draws

    if out.resolve() in {file.resolve() for file in files}:
        raise UsageError(f"{out}: the model would overwrite an input")
    drawn = list(draws(files, Config.load(config, reflectivity=reflectivity), seed, progress))
    model = fit(drawn, [file.name for file in files], seed)
    write_atomically(out, model.to_bytes())
    networks = ", ".join(["reflectivity", *model.correctors])
    print(f"{out}: {sum(len(draw.rain) for draw in drawn):,} cells from {len(files)} volumes; networks for {networks}")
