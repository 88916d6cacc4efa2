"""The files that are timed."""

from pathlib import Path

import numpy as np
from labelled import DATA
from service.rig import OMKOI, omkoi_series

from radar_qc import formats
from radar_qc.simulate import SimulatedRadar

ORIGINALS = DATA / "radar" / "originals"
UF = {
    "Omkoi": OMKOI,
    "NPOL": ORIGINALS / "uf/MC3E_NPOL_2011_0524_2356_hid.uf.gz",
    "Phitsanulok": ORIGINALS / "uf/PHS240@201807201000.uf.bz2",
}


def simulated(rays: int = 360, gates: int = 500, **echoes: object) -> SimulatedRadar:
    """Six sweeps to 250 km, with reflectivity, velocity and width."""
    return SimulatedRadar(seed=11, rays=rays, gates=gates, spacing_m=250_000 / gates, doppler=True, **echoes)


def unpacked(path: Path) -> bytes:
    return bytes(formats.unpack(path.read_bytes())[0])


def saved(path: Path, data: bytes | memoryview) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def omkoi_files(folder: Path, count: int, radar: int = 0) -> list[Path]:
    return [saved(folder / name, data) for name, data in omkoi_series(count, radar)]


def station_field(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    random = np.random.default_rng(count)
    x, y = random.uniform(0, 500, (2, count))
    return x, y, np.sin(x / 40) * np.cos(y / 55) + random.normal(0, 0.1, count)
