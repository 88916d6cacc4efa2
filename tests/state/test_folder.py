"""The state folder and the drop folder, apart from a running service."""

import sqlite3
import time
from contextlib import closing

from radar_qc.state import folder as state_folder
from radar_qc.state.site import SiteState
from radar_qc_streaming.folder import drop
from radar_qc_streaming.folder.journal import FILE_NAME, VERSION, Journal
from radar_qc_streaming.folder.spool import Spool
from support.processes import wait_for


def test_a_reader_cannot_meet_a_journal_that_is_being_made(tmp_path, monkeypatch):
    """One looks in before each of the maker's statements. It must find no journal, or a whole one."""
    connect, path, found = sqlite3.connect, tmp_path / FILE_NAME, []

    def look_in(_):
        if not path.exists():
            return found.append(None)
        with closing(connect(path, timeout=0)) as reader:
            found.append(reader.execute("PRAGMA user_version").fetchone()[0])

    def watched(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_trace_callback(look_in)
        return db

    monkeypatch.setattr(sqlite3, "connect", watched)
    Journal(tmp_path).close()
    assert set(found) == {None, VERSION}


def test_the_operators_commands_see_a_state_that_no_service_has_run_on(site):
    state_folder.save(site.state, "hill", SiteState())
    assert "hill" in site.operate("radars")
    site.operate("freeze")
    assert state_folder.load(site.state, "hill").frozen


def test_a_drop_folder_inside_the_output_folder_is_still_watched(tmp_path, monkeypatch):
    monkeypatch.setattr(drop.DropFolder, "_rescan", lambda _: None)
    (inbox := tmp_path / "in").mkdir()

    spool = Spool(tmp_path / "spool", inbox, 0)

    def deliver():
        (inbox / str(time.time_ns())).touch()
        return folder.settled()

    with closing(drop.DropFolder(inbox, 0, lambda *_: False, [tmp_path], spool)) as folder:
        wait_for(deliver, seconds=20)
