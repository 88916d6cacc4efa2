"""radar-qc train."""

from pathlib import Path
from typing import Annotated

from typer import Option

from radar_qc._util.files import write_atomically
from radar_qc._util.text import printable
from radar_qc.cli import options
from radar_qc.cli.console import progress
from radar_qc.cli.paths import check_output, expand
from radar_qc.settings import Config


def train(
    files: options.Labelled,
    out: Annotated[Path, Option(metavar="FILE", help="The model file to write.")],
    seed: Annotated[int, Option(min=0, help="The same files and seed give the same model.")] = 0,
    reflectivity: options.Reflectivity = None,
    config: options.ConfigFile = None,
) -> None:
    """Fit a model from labelled volumes."""
    from radar_qc.training.fitting import fit
    from radar_qc.training.sampling import draws

    files = expand(files)
    check_output("--out", out, (), files)
    drawn = list(draws(files, Config.load(config, reflectivity=reflectivity), seed, progress))
    model = fit(drawn, [printable(file.name) for file in files], seed)
    write_atomically(out, model.to_bytes())
    networks = ", ".join(["reflectivity", *model.correctors])
    print(f"{out}: {sum(len(draw.rain) for draw in drawn):,} cells from {len(files)} volumes; networks for {networks}")
