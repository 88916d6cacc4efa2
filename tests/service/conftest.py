from contextlib import closing

import pytest

from support.folder_site import FolderSite
from support.processes import Commands


@pytest.fixture
def commands(tmp_path):
    with closing(Commands(tmp_path / "logs")) as commands:
        yield commands


@pytest.fixture
def site(tmp_path, commands):
    return FolderSite(tmp_path / "site", commands)
