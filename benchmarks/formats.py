"""CPU time to read and write each format, beside Py-ART and xradar: python benchmarks/formats.py

Reading decodes every field. Writing starts from what each library read, plus three added fields, and ends in a file.
xradar writes CfRadial uncompressed; the other writers compress.
Each figure is the best of three runs after a first one, so imports are left out. A dash is a library that fails.
"""

import gzip
import os
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.setdefault("PYART_QUIET", "1")

import pyart
import xradar

import radar_qc
from radar_qc import formats
from radar_qc.formats import datatree, radar
from radar_qc.settings import Settings
from radar_qc.state import SiteState
from radar_qc.step import step

ORIGINALS = Path(os.environ.get("RADAR_QC_TEST_DATA", Path(__file__).parents[2] / "shared")) / "radar" / "originals"
FILES = {  # and xradar's name for the format
    "ODIM, Bornholm": ("series-bornholm/0370dfb7-f398-4984-9db6-966938577f2b.h5", "odim"),
    "ODIM, Jabbeke": ("odim/bejab.pvol.hdf", "odim"),
    "ODIM, one sweep": ("scans-avesnes/T_PAZE63_C_LFPW_20230420065446.h5", "odim"),
    "CfRadial, Lema": ("cfradial/MLL2217907250U.001.nc", "cfradial1"),
    "NEXRAD, Des Moines": ("nexrad/KDMX20250101_225441_V06", "nexradlevel2"),
    "Sigmet": ("sigmet/LMI171018_squallline.RAW", "iris"),
    "Rainbow": ("rainbow/sample_rainbow_5_59.vol", "rainbow"),
    "UF, Omkoi": ("uf/20230916170602.uf.gz", "uf"),
}
PYART_READERS = {"odim": pyart.aux_io.read_odim_h5, "rainbow": pyart.aux_io.read_rainbow_wrl}


def milliseconds(work: Callable[[], object], *, may_fail: bool = False) -> float | None:
    try:
        work()
    except Exception:
        if may_fail:
            return None
        raise
    runs = []
    for _ in range(3):
        start = time.process_time()
        work()
        runs.append(time.process_time() - start)
    return 1000 * min(runs)


def report(what: str, ours: Callable[[], object], *peers: Callable[[], object] | None) -> None:
    own, theirs = milliseconds(ours), [peer and milliseconds(peer, may_fail=True) for peer in peers]
    fastest = min(filter(None, theirs), default=None)
    cells = [f"{each:.0f}" if each else "-" for each in (own, *theirs)]
    print("|", " | ".join([what, *cells, f"{fastest / own:.1f}" if fastest and own else "-"]), "|", flush=True)


def compare(title: str, path: str, engine: str, output: Path) -> None:
    def ours() -> None:
        for sweep in formats.read_file(path).sweeps:
            for field in sweep.fields.values():
                field.decode()

    def by_pyart() -> Any:
        made = PYART_READERS.get(engine, pyart.io.read)(path, file_field_names=engine == "odim")
        return [field["data"] for field in made.fields.values()] and made

    def by_xradar() -> Any:
        return getattr(xradar.io, f"open_{engine}_datatree")(path).load()

    if engine == "uf":
        report(f"{title}: read as a Radar", lambda: radar_qc.read_radar(path), by_pyart, None)
        report(f"{title}: read as a DataTree", lambda: radar_qc.read_datatree(path), None, by_xradar)
    else:
        report(f"{title}: read", ours, by_pyart, by_xradar)
    volume = formats.read_file(path)
    cleaned = step(volume, SiteState(), Settings(), learn=False).cleaned
    as_radar, as_tree = radar_qc.clean(radar.to_radar(volume)), radar_qc.clean(datatree.to_datatree(volume))
    report(
        f"{title}: write CfRadial",
        lambda: output.write_bytes(formats.write(cleaned, Settings(format="cfradial"))),
        lambda: pyart.io.write_cfradial(str(output), as_radar),
        lambda: xradar.io.to_cfradial1(as_tree.copy(), output),
    )
    report(
        f"{title}: write ODIM",
        lambda: output.write_bytes(formats.write(cleaned, Settings(format="odim"))),
        None,
        lambda: xradar.io.to_odim(as_tree.copy(), output, source="NOD:bench"),
    )


def main() -> None:
    warnings.simplefilter("ignore")
    print("| Job | Ours, ms | Py-ART | xradar | Times faster |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for title, (name, engine) in FILES.items():
            path = ORIGINALS / name
            if path.suffix == ".gz":
                path = Path(folder, path.stem)
                path.write_bytes(gzip.decompress((ORIGINALS / name).read_bytes()))
            compare(title, str(path), engine, Path(folder, "output"))


if __name__ == "__main__":
    main()
