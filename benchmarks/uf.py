"""CPU time to read and write UF, beside Py-ART and xradar: python benchmarks/uf.py

Reading starts from a file and decodes every field. Each figure is the best of five runs after a first one.
"""

import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

os.environ.setdefault("PYART_QUIET", "1")

import pyart
import xradar

import radar_qc
from radar_qc import formats
from radar_qc.files import write_atomically
from radar_qc.settings import Settings
from radar_qc.state import SiteState
from radar_qc.step import step

RADAR = Path(os.environ.get("RADAR_QC_TEST_DATA", Path(__file__).parents[2] / "shared")) / "radar"
FILES = {
    "Omkoi": "originals/uf/20230916170602.uf.gz",
    "NPOL": "originals/uf/MC3E_NPOL_2011_0524_2356_hid.uf.gz",
    "Phitsanulok": "originals/uf/PHS240@201807201000.uf.bz2",
}
Job = Callable[[], object]


def milliseconds(job: Job) -> float:
    times = []
    for _ in range(6):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return 1000 * min(times[1:])


def contests(packed: Path, plain: Path) -> Iterator[tuple[str, Job, Job]]:
    yield "Radar", lambda: radar_qc.read_radar(plain), lambda: pyart.io.read_uf(str(plain))
    yield "Radar, gzip", lambda: radar_qc.read_radar(packed), lambda: pyart.io.read_uf(str(packed))
    yield "DataTree", lambda: radar_qc.read_datatree(plain), lambda: xradar.io.open_uf_datatree(str(plain)).load()
    cleaned = step(formats.read_file(plain), SiteState(), Settings(), learn=False).cleaned
    radar, out = pyart.io.read_uf(str(plain)), plain.with_name("out.uf")
    yield "Write", lambda: write_atomically(out, formats.write(cleaned)), lambda: pyart.io.write_uf(str(out), radar)


def main() -> None:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        packed, plain = Path(scratch, "packed.uf.gz"), Path(scratch, "plain.uf")
        for name, file in FILES.items():
            packed.write_bytes((RADAR / file).read_bytes())  # one is misnamed .bz2, which stops Py-ART
            plain.write_bytes(formats.unpack(packed.read_bytes())[0])
            print(f"{name}, {plain.stat().st_size / 1e6:.0f} MB")
            for what, *jobs in contests(packed, plain):
                ours, theirs = map(milliseconds, jobs)
                print(f"  {what:12}{ours:7.1f} ms, peer {theirs:5.0f} ms: {theirs / ours:4.0f}x", flush=True)


if __name__ == "__main__":
    main()
