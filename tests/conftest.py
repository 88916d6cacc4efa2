import os
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

from support.folder_site import FolderSite
from support.processes import Commands

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real radar and station data."""
    folder = Path(os.environ.get("RADAR_QC_TEST_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "radar").is_dir():
        pytest.skip(f"no real data in {folder}; set RADAR_QC_TEST_DATA")
    return folder


@pytest.fixture
def commands(tmp_path):
    """Starts radar-qc in processes of its own, and ends those that are left."""
    with closing(Commands(tmp_path / "logs")) as commands:
        yield commands


@pytest.fixture
def run(commands):
    """Run radar-qc, check its exit status, and give what it said."""
    return commands.run


@pytest.fixture
def site(tmp_path, commands):
    return FolderSite(tmp_path / "site", commands)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has all that the tests need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("RADAR_QC_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", str(report.longrepr)
    return report
