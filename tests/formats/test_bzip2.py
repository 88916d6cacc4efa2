"""Our bzip2 decoder, beside Python's."""

import bz2
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radar_qc.formats.nexrad.bzip2 import Unpacker

UNPACKER = Unpacker(2**22)
RUNS = st.lists(st.tuples(st.binary(min_size=1, max_size=3), st.integers(1, 9) | st.integers(250, 600)), max_size=60)
FUZZ = """
import bz2, numpy as np
from radar_qc.formats.nexrad.bzip2 import Unpacker
random, unpacker, refused = np.random.default_rng(0), Unpacker(20_000), 0
for trial in range(4000):
    content = random.geometric(random.uniform(0.01, 1), random.integers(1, 300)).astype(np.uint8)
    content = np.repeat(content, random.integers(1, 60, len(content))).tobytes()
    record = bytearray(bz2.compress(content))
    for bit in random.integers(8 * 14, 8 * len(record), random.integers(1, 4)):
        record[bit // 8] ^= 1 << bit % 8
    found = unpacker.unpack(record[: random.integers(len(record))] if trial % 10 == 0 else record)
    assert found in (None, content)
    refused += found is None
print(refused)
"""


@given(RUNS)
def test_runs_of_any_length(runs):
    content = b"".join(text * count for text, count in runs)
    assert UNPACKER.unpack(bz2.compress(content)) == content


@pytest.mark.parametrize("level", [1, 9])
@pytest.mark.parametrize("spread", [0.001, 0.05, 0.6])
def test_several_full_blocks_with_short_and_long_code_words(level, spread):
    content = np.random.default_rng(level).geometric(spread, 1_000_000).astype(np.uint8).tobytes()
    assert UNPACKER.unpack(bz2.compress(content, level)) == content


@pytest.mark.parametrize("content", [bytes(1000), bytes(range(250)) * 4])
def test_the_limit_holds_to_the_byte(content):
    assert [Unpacker(limit).unpack(bz2.compress(content)) for limit in (999, 1000)] == [None, content]


def test_damage_gives_no_wrong_content_and_no_index_out_of_bounds(tmp_path):
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert int(subprocess.check_output([sys.executable, "-c", FUZZ], env=environment)) > 3000
