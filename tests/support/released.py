"""What release 0.1.0 stored, as tests/released/make.py made it."""

import sqlite3
import tarfile
import time
from contextlib import closing
from pathlib import Path

ARCHIVE = Path(__file__).parents[1] / "released" / "0.1.0.tar.xz"
MADE_IN = "/srv/radar-qc-fixture"
HILL, COAST = "hill_40.00N_8.00E", "coast_41.00N_9.00E"
_PATH_COLUMNS = {"heads": ["head"], "events": ["event"], "files": ["path", "input"], "moves": ["source", "target"]}


def unpack(root):
    """As if the release had run in `root`, a moment ago. Only paths and the index of events by age are changed."""
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(root, filter="data")
    for journal in root.rglob("journal.sqlite"):
        with closing(sqlite3.connect(journal)) as db, db:
            for table, columns in _PATH_COLUMNS.items():
                moved = ", ".join(f"{name} = CAST(replace({name}, :old, :new) AS BLOB)" for name in columns)
                db.execute(f"UPDATE {table} SET {moved}", {"old": MADE_IN, "new": str(root)})
            db.execute("UPDATE events SET published = ?", [time.time()])
    topics = root / "kafka/topics.json"
    topics.write_text(topics.read_text().replace(MADE_IN, str(root)))
    return root
