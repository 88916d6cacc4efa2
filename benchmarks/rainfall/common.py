"""What the rainfall benchmarks share."""

import contextlib
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import xarray as xr

from radar_qc import cli

DATA = Path(os.environ.get("RADAR_QC_TEST_DATA", Path(__file__).parents[3] / "shared")) / "radar"


def command(*arguments):
    """radar-qc in this process, silently."""
    sys.argv = ["radar-qc", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as said, contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        try:
            cli.run(cli.COMMANDS)
        except SystemExit as stopped:
            if stopped.code:
                said.seek(0)
                raise RuntimeError(said.read()) from None


def rainfall(folder, *arguments):
    command("rainfall", *arguments, "--out", folder / "rain.nc")
    return xr.load_dataset(folder / "rain.nc")


def cpu_seconds(work, repeats=5):
    """The median, after one run that is not counted."""
    times = []
    for _ in range(repeats + 1):
        before = time.process_time() + sum(os.times()[2:4])
        work()
        times.append(time.process_time() + sum(os.times()[2:4]) - before)
    return float(np.median(times[1:]))


def rms(values):
    return float(np.sqrt(np.nanmean(np.square(values))))
