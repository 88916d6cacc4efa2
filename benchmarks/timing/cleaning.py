"""The command and the Python call, beside Py-ART with wradlib."""

import copy
import sys
from pathlib import Path

import pyart

import radar_qc
from timing import peers
from timing.inputs import OMKOI, UF, saved, simulated, unpacked
from timing.measure import Rows, clean, floor, ours, process, row, seconds

CHAIN = "Py-ART, Gabella"
_BYTES_A_RUN, _MOST_FILES = 900e6, 80


def chain(folder: Path) -> Rows:
    volumes = {
        "Omkoi": unpacked(OMKOI),
        "Phitsanulok": unpacked(UF["Phitsanulok"]),
        "small": simulated(gates=100, elevations=(0.5, 1.5)).uf(),
        "large": simulated(720, 2000).uf(),
        "empty": simulated(rain=False, clutter=False, bloom=False, spoke=False).uf(),
        "full of rain": simulated(rain_cover=1).uf(),
    }
    for name, data in volumes.items():
        count = min(int(_BYTES_A_RUN / len(data)) + 1, _MOST_FILES)
        paths = [saved(folder / "in" / f"{number}.uf", data) for number in range(count)]
        one = min(clean(paths[:1], folder).cpu for _ in range(3))
        each = (min(clean(paths, folder).cpu for _ in range(2)) - one) / (count - 1)
        yield row(f"`clean`, {name}, {len(data) / 1e6:.1f} MB", each, *chain_and_floor(paths[0], folder / "out"))
        if name == "Omkoi":
            theirs = process(sys.executable, peers.__file__, paths[0], folder / "peer.uf").cpu
            least = min(process(sys.executable, "-c", "import numba").cpu for _ in range(3))
            yield row("`clean`, Omkoi, from a cold start", one, {CHAIN: theirs}, least)


def chain_and_floor(source: Path, out: Path) -> tuple[dict[str, float], float]:
    size, target = radar_qc.clean(source, out).stat().st_size, out / "other"
    return {CHAIN: seconds(lambda: peers.clean_file(source, target))}, floor(source, size, target)


def python(folder: Path) -> Rows:
    path, out = saved(folder / "omkoi.uf", unpacked(OMKOI)), folder / "out"
    yield row("`clean(path)`", ours(lambda: radar_qc.clean(path, out).unlink()), *chain_and_floor(path, out))
    radar, tree = pyart.io.read_uf(str(path)), radar_qc.read_datatree(path)
    own, least = ours(lambda: radar_qc.clean(radar)), seconds(lambda: copy.deepcopy(radar))
    yield row("`clean(Radar)`", own, {"Gabella": seconds(lambda: peers.filter_radar(radar))}, least)
    sweeps = [node["DBTH"].values for node in tree.subtree if "DBTH" in node.data_vars]
    assert len(sweeps) == radar.nsweeps
    own, least = ours(lambda: radar_qc.clean(tree)), seconds(lambda: tree.copy(deep=True))
    yield row("`clean(DataTree)`", own, {"Gabella": seconds(lambda: [*map(peers.clutter, sweeps)])}, least)
