import os

import pytest

from support.interchange import SMALL_RADAR, written

os.environ.setdefault("PYART_QUIET", "1")


@pytest.fixture(scope="session")
def originals(data):
    return data / "radar" / "originals"


@pytest.fixture(scope="session")
def faults(data):
    """Files that the first release refused or misread."""
    return data / "faults" / "radar"


@pytest.fixture(scope="session")
def small():
    return SMALL_RADAR.volume()


@pytest.fixture(scope="session")
def small_odim(small):
    return written(small, "odim")


@pytest.fixture(scope="session")
def small_cfradial(small):
    return written(small, "cfradial")


@pytest.fixture
def saved(tmp_path):
    def save(data, name="volume"):
        (tmp_path / name).write_bytes(data)
        return str(tmp_path / name)

    return save
