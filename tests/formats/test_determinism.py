"""Replay compares outputs byte for byte, so neither the clock nor the state of memory may reach them."""

import os
import subprocess
import sys
import time
from hashlib import sha256
from pathlib import Path

from radar_qc import formats
from support.interchange import CFRADIAL, ODIM, RAINBOW, written

NAMES = [ODIM[2], ODIM[6], ODIM[7], CFRADIAL[0], RAINBOW]
SCRIPT = """
import hashlib, sys
from radar_qc import formats
from support.interchange import written
for name in reversed(sys.argv[1:]):
    for format in ("cfradial", "odim"):
        print(hashlib.sha256(written(formats.read_file(name), format)).hexdigest())
"""


def test_another_process_at_another_time_writes_the_same_bytes(originals):
    volumes = [formats.read_file(originals / name) for name in NAMES]
    expected = [sha256(written(volume, format)).hexdigest() for volume in volumes for format in ("odim", "cfradial")]
    time.sleep(1)  # HDF5's clock ticks in seconds
    environment = os.environ | {
        "MALLOC_PERTURB_": "165",
        "PYTHONHASHSEED": "7",
        "PYTHONPATH": str(Path(__file__).parents[1]),
    }
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT, *NAMES], cwd=originals, env=environment, capture_output=True, text=True
    )
    assert result.stdout.split() == expected[::-1]


def test_the_state_does_not_depend_on_the_number_of_threads():
    script = "from support.feeds import undisturbed; print(hash(undisturbed((0,), 2)[1].popitem()[1]))"
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": str(Path(__file__).parents[1])}
    one, two = (
        subprocess.check_output([sys.executable, "-c", script], env=environment | {"OMP_NUM_THREADS": threads})
        for threads in "12"
    )
    assert one == two
