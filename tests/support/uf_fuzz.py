"""Damage UF files at random: each must be refused with an InputError, or else be read, written and read again.

For a long run in which numba checks every index (the cache must be a new one), from the folder tests:

    NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) python -m support.uf_fuzz 200000
"""

import random
import sys
from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from radar_qc import formats
from radar_qc.errors import InputError
from radar_qc.formats import uf
from radar_qc.formats.uf import kernels
from radar_qc.formats.uf.layout import FieldHeader
from radar_qc.settings import Settings
from support.uf_builder import cut_below
from support.uf_variants import VARIANTS

_SEEDS = [data for _, data in VARIANTS.values()]
_EDGES = (-32768, -32767, -1, 0, 1, 2, 3, 19, 45, 46, 47, 60, 63, 64, 65, 255, 256, 20000, 32766, 32767)


def damaged(seed):
    chance = random.Random(seed)
    data = bytearray(chance.choice(_SEEDS))
    for _ in range(chance.choice((1, 1, 1, 2, 3, 8))):
        at = chance.randrange(max(len(data) // chance.choice((2, 2, 16)), 1)) * 2
        word, kind = int.from_bytes(data[at : at + 2]), chance.random()
        if kind < 0.9:
            word = chance.choice((chance.choice(_EDGES), word + chance.randint(-9, 9), chance.getrandbits(16)))
            data[at : at + 2] = (word % 65536).to_bytes(2)
        elif kind < 0.95:
            del data[at + chance.randrange(2) :]
        else:
            data[at : at + chance.randrange(40)] = chance.randbytes(chance.randrange(40))
    return bytes(data)


def exercise(data, replace=None):
    """Whether the file was accepted."""
    try:
        volume = formats.read(data)
        for sweep in volume.sweeps:
            for field in sweep.fields.values():
                assert field.decode().shape == (len(sweep.azimuth), field.gates.count)
                assert field.unscanned is None or field.unscanned().shape == field.decode().shape
        output = formats.write(cut_below(volume), Settings(replace=replace))
    except InputError:
        return False
    back = uf.read(output)  # padding a ray of coarse gates may take it past the limits
    assert [len(sweep.azimuth) for sweep in back.sweeps] == [len(sweep.azimuth) for sweep in volume.sweeps]
    assert back.time == volume.time
    return True


@contextmanager
def checked_kernels():
    """The kernels take slices, which numba clips without a word. So check the runs that they are given."""

    def inside(words, at, count):
        assert len(at) == len(count)
        assert ((at >= 0) & (count >= 0) & (at + count <= len(words))).all()

    def decode(words, at, header, missing, out, kernel=kernels.decode):
        inside(words, at, header[:, FieldHeader.COUNT].astype(np.int64))
        assert len(at) == len(missing) == len(out)
        kernel(words, at, header, missing, out)

    def copy(words, at, count, out, out_at, out_count, kernel=kernels.copy):
        inside(words, at, count)
        inside(out, out_at, out_count)
        assert len(at) == len(out_at)
        kernel(words, at, count, out, out_at, out_count)

    def encode(values, scale, blank, out, out_at, out_count, kernel=kernels.encode):
        inside(out, out_at, out_count)
        assert len(values) == len(out_at)
        kernel(values, scale, blank, out, out_at, out_count)

    with patch.multiple(kernels, decode=decode, copy=copy, encode=encode):
        yield


def run(seeds):
    accepted = Counter()
    with checked_kernels():
        for seed in seeds:
            try:
                accepted[exercise(damaged(seed), "CZ" if seed % 4 == 0 else None)] += 1
            except Exception as error:
                error.add_note(f"seed {seed}")
                raise
    return accepted


if __name__ == "__main__":
    outcomes = run(range(int(sys.argv[1])))
    print(f"{outcomes[True]} accepted, {outcomes[False]} refused")
