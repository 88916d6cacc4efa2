import errno
import os

import numpy as np
import pytest

from radar_qc._util import direct_io


def refuse(descriptor, data):
    raise OSError(errno.EINVAL, "Invalid argument")


def stop_early(descriptor, data, write=os.write):
    return write(descriptor, data[:8192])


@pytest.mark.parametrize("system", [os.write, refuse, stop_early])
@pytest.mark.parametrize(("start", "size"), [(0, 0), (0, 100), (0, 5 << 20), (0, (5 << 20) + 77), (2, 5 << 20)])
def test_every_byte_arrives(tmp_path, monkeypatch, system, start, size):
    content = direct_io.aligned(start + size)[start:]
    content[:] = np.random.default_rng(0).integers(256, size=size, dtype=np.uint8)
    with monkeypatch.context() as patch, (tmp_path / "file").open("wb") as file:
        patch.setattr(os, "write", system)
        direct_io.write(file, content.data)
    assert (tmp_path / "file").read_bytes() == content.tobytes()
