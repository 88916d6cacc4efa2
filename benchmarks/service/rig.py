"""What the service's benchmarks share: the tests' broker and processes, and the Omkoi volume at any time."""

import gzip
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from radar_qc.formats.uf.layout import Mandatory

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests"))
os.environ.setdefault("OMP_NUM_THREADS", "1")

from support import feeds  # noqa: E402
from support.folder_site import FolderSite  # noqa: E402
from support.kafka_site import KafkaSite  # noqa: E402
from support.processes import Command, Commands, wait_for  # noqa: E402
from support.servers import Broker  # noqa: E402

__all__ = ["Command", "Commands", "FolderSite", "KafkaSite", "feeds", "wait_for"]
OMKOI = Path(os.environ.get("RADAR_QC_TEST_DATA", ROOT.parent / "shared")) / "radar/originals/uf/20230916170602.uf.gz"


@contextmanager
def scratch() -> Iterator[tuple[Path, Commands]]:
    with tempfile.TemporaryDirectory() as name, closing(Commands(Path(name, "logs"))) as commands:
        yield Path(name), commands


@contextmanager
def kafka_site(partitions: int) -> Iterator[tuple[Path, KafkaSite]]:
    with (
        scratch() as (folder, commands),
        closing(Broker(folder / "kafka").start()) as broker,
        closing(KafkaSite(broker.address, folder / "store", commands, partitions)) as site,
    ):
        yield folder, site


def omkoi_series(count: int, radar: int = 0) -> Iterator[tuple[str, memoryview]]:
    """The 38 MB volume, an hour later each time, `radar` degrees north. Each is valid until the next is asked for."""
    words = np.frombuffer(bytearray(gzip.decompress(OMKOI.read_bytes())), ">i2")
    starts, start = [], bytes(words[:4].data).index(b"UF") // 2
    frame = 2 * start
    while start < len(words):
        starts.append(start)
        start += int(words[start + 1]) + frame
    month, day, hour = (np.array(starts) + word for word in (26, 27, 28))
    words[np.array(starts) + Mandatory.LATITUDE.start] += radar
    for index in range(count):
        words[month], words[day], words[hour] = 1 + index // (24 * 28), 1 + index // 24 % 28, index % 24
        yield f"omkoi{radar}_{index:04}.uf", words.view(np.uint8).data


def megabytes(command: Command, field: str = "VmRSS") -> float:
    lines = Path(f"/proc/{command.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1000 for line in lines if line.startswith(field))


def cpu_seconds(command: Command) -> float:
    fields = Path(f"/proc/{command.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
