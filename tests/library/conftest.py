import pytest

from radar_qc.simulate import SimulatedRadar


@pytest.fixture(scope="session")
def radar():
    return SimulatedRadar(seed=2, elevations=(0.5, 1.5, 3.0), gates=150, spacing_m=1000)


@pytest.fixture
def scan(tmp_path, radar):
    """A UF file in a folder of its own."""
    (tmp_path / "in").mkdir()
    (tmp_path / "in/scan.uf").write_bytes(radar.uf())
    return tmp_path / "in/scan.uf"
