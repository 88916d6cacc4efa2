"""The output folder. A file is written under a hidden name, and gets its own only once the journal has committed it."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from radar_qc import direct_io
from radar_qc.files import Bytes
from radar_qc_streaming.folder.journal import Journal
from radar_qc_streaming.messages import Blob
from radar_qc_streaming.names import tagged


@dataclass
class Outbox:
    folder: Path
    journal: Journal
    owner: str  # tells this state folder's drafts from those of another that shares the output folder
    replaces: str | None = None  # the output of a file that has since grown
    contested: bool = False  # an earlier file of another radar has the same name
    moves: list[tuple[Path, Path]] = field(default_factory=list)

    def stage(self, radar: str, name: str, result_id: str, data: Bytes, /) -> tuple[str, Blob]:
        if self.replaces:
            name, self.replaces = self.replaces, None
        elif self.contested or not self._is_free(name, data):
            name = tagged(name, result_id)
        draft = self.folder / f".radar-qc-{self.owner}-{result_id}.part"
        self.folder.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            direct_io.write(file, data)
        _sync(draft)
        _sync(self.folder)
        self.moves.append((draft, self.folder / name))
        return name, Blob.of((self.folder / name).as_uri(), data)

    def sweep(self) -> None:
        """Remove the drafts that were never committed."""
        for draft in self.folder.glob(f".radar-qc-{self.owner}-*.part"):
            draft.unlink()

    def _is_free(self, name: str, data: Bytes) -> bool:
        path = self.folder / name
        if self.journal.has_output(name) or any(target == path for _, target in self.moves):
            return False
        return not path.exists() or (path.is_file() and path.read_bytes() == bytes(data))


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
