from dataclasses import replace
from datetime import UTC, datetime

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pyproj import Geod

from radar_qc import formats
from radar_qc.cleaned import Cleaned, CleanedSweep, Reason
from radar_qc.rainfall.accumulation import Accumulation
from radar_qc.rainfall.merging import RadarGauge
from radar_qc.rainfall.scans import SurfaceScan
from radar_qc.settings import Settings
from radar_qc.volume import Field, Mode, Moment, Site, Sweep, Volume
from radar_qc_models.spatial import Places, cross_validate, k_folds, score

SITE = Site("Test", 50.0, 10.0, 100.0)
NOON = datetime(2024, 5, 1, 12, tzinfo=UTC).timestamp()
HOUR = "--start 2024-05-01T12:00 --end 2024-05-01T13:00"
AZIMUTH, RANGE_KM = np.meshgrid(np.arange(360) + 0.5, np.arange(80) / 2 + 0.25, indexing="ij")
EAST = (AZIMUTH > 60) & (AZIMUTH < 120)


def sweep(minute, rate, elevation=0.5, obscured=False, unscanned=False, rays=slice(None)):
    """A sweep of 40 km with this rain in mm/h, and its cleaning."""
    rate, obscured, unscanned = (np.broadcast_to(part, AZIMUTH.shape)[rays] for part in (rate, obscured, unscanned))
    wet = (rate > 0) & ~obscured & ~unscanned
    dbz = np.where(wet, 10 * np.log10(200 * np.maximum(rate, 1e-9) ** 1.6), np.nan).astype(np.float32)
    field = replace(Field.of(np.where(obscured, 50, dbz), 250, 500), unscanned=lambda: unscanned)
    azimuth = AZIMUTH[rays, 0]
    times = NOON + 60 * minute + azimuth / 36
    raw = Sweep(
        Mode.PPI, elevation, azimuth, 0 * azimuth + elevation, times, {"DZ": field}, {Moment.REFLECTIVITY: "DZ"}
    )
    reason = np.where(obscured, Reason.OBSCURED, wet * Reason.PRECIPITATION).astype(np.uint8)
    return raw, CleanedSweep(field.gates, dbz, (100 * wet).astype(np.uint8), reason)


@pytest.fixture
def save(tmp_path):
    (tmp_path / "in").mkdir()

    def write(*sweeps, format="uf", site=SITE):
        cleaned = Cleaned(Volume(site, [raw for raw, _ in sweeps], "simulated"), [result for _, result in sweeps])
        path = tmp_path / "in" / str(99 - len(list((tmp_path / "in").iterdir())))  # names run against time
        path.write_bytes(formats.write(cleaned, Settings(format=format)))
        return path

    return write


def at(name, east_km, north_km):
    return xr.load_dataset("r.nc")[name].sel(x=1000 * east_km, y=1000 * north_km, method="nearest").to_numpy()


@pytest.mark.parametrize("format", ["uf", "odim", "cfradial"])
def test_an_hour_of_steady_rain_in_the_east(command, save, format):
    for minute in range(0, 61, 10):
        save(sweep(minute, 6.0 * EAST), format=format)
    command("rainfall in --out r.nc", HOUR)
    assert_allclose(at("rain_rate", 20, 0), [6] * 7, rtol=2e-3)
    assert_allclose([at("accumulation", 20, 0), at("coverage", 20, 0)], [6, 1], rtol=2e-3)
    assert at("accumulation", -20, 0) == at("accumulation", 0, 20) == 0
    assert np.isnan(at("accumulation", 35, 35))


def test_a_missing_or_damaged_volume_lowers_the_coverage_not_the_rain(command, save):
    paths = [save(sweep(minute, 6.0)) for minute in range(0, 61, 10)]
    paths[3].write_bytes(b"damaged")
    said = command("rainfall in --out r.nc", HOUR, status=1)
    assert paths[3].name in said.err
    assert "83%" in said.out
    assert_allclose([at("accumulation", 20, 0), at("coverage", 20, 0)], [6, 5 / 6], rtol=2e-3)


@pytest.mark.parametrize("hole", [{"obscured": EAST}, {"unscanned": EAST}, {"rays": ~EAST[:, 0]}])
def test_a_missing_bin_is_not_dry(command, save, hole):
    for minute in range(0, 61, 10):
        save(sweep(minute, 6.0, **(hole if minute > 20 else {})), format="odim" if "unscanned" in hole else "uf")
    command("rainfall in --out r.nc", HOUR)
    assert np.isnan(at("rain_rate", 20, 0)[3:]).all()
    assert np.isnan(at("accumulation", 20, 0))
    assert at("coverage", 20, 0) == pytest.approx(25 / 60, abs=0.01)
    command("rainfall in --out r.nc --min-coverage 0.3", HOUR)
    assert at("accumulation", 20, 0) == pytest.approx(6, rel=2e-3)


def test_the_sweep_above_fills_an_obscured_cell_and_no_other(command, save):
    save(sweep(0, 0.0, obscured=EAST), sweep(0.5, 3.0, elevation=1.5), sweep(1, 9.0, elevation=9))
    command("rainfall in --out r.nc --map r.png")
    assert_allclose([at("rain_rate", 20, 0), at("rain_rate", -20, 0)], [[3], [0]], rtol=2e-3)


def test_a_beam_high_above_an_obscured_cell_does_not_make_it_dry(command, save):
    save(sweep(0, 3.0, elevation=2, obscured=EAST), sweep(0.5, 0.0, elevation=4))
    command("rainfall in --out r.nc")
    assert_allclose([at("rain_rate", 20, 0), at("rain_rate", 35, 0)], [[0], [np.nan]])


def test_each_sweep_counts_at_its_own_time(command, save):
    for minute, rate in (0, 0.0), (10, 12.0):  # the lowest sweep comes last, and in the second volume twice
        save(sweep(minute, 0.0, elevation=9), *[sweep(minute + 4, 0.0)] * (minute > 0), sweep(minute + 8, rate))
    command("rainfall in --out r.nc --start 2024-05-01T14:08+02:00 --end 2024-05-01T12:18")
    assert len(at("rain_rate", 1, 20)) == 3
    assert at("accumulation", 1, 20) == pytest.approx(12 * 2 / 60, rel=0.01)


@given(st.lists(st.tuples(st.integers(0, 3600), st.booleans()), min_size=1, unique_by=lambda look: look[0]))
def test_steady_rain_gives_one_total_however_it_is_sampled(looks):
    accumulation = Accumulation((1, 1), 0, 3600, 300)
    for time, seen in sorted(looks):
        cell = np.full((1, 1), 1.0 if seen else np.nan)
        accumulation.add(SurfaceScan(time, time, 4 * cell, time * cell, cell))
    depth, coverage = accumulation.result(0)
    assert_allclose(depth, 4 if any(seen for _, seen in looks) else np.nan, rtol=1e-6)
    assert coverage <= min(1, sum(seen for _, seen in looks) / 8)


def gauges_at(azimuth, km, mm):
    lon, lat, _ = Geod(ellps="WGS84").fwd(*np.broadcast_arrays(10.0, 50.0, azimuth, 1000 * km))
    pd.DataFrame({"Longitude": lon, "Latitude": lat, "mm": mm}).to_csv("g.csv", sep=";", decimal=",", index=False)


def test_gauges_correct_a_radar_that_sees_half(command, save):
    def rain(azimuth, km):
        return 5 + 4 * np.sin(km * np.sin(np.radians(azimuth)) / 4)

    for minute in range(0, 61, 15):
        save(sweep(minute, rain(AZIMUTH, RANGE_KM) / 2))
    random = np.random.default_rng(0)
    azimuth, km = random.uniform(0, 360, 21), np.append(random.uniform(3, 35, 20), 90)
    gauges_at(azimuth, km, rain(azimuth, km))
    said = command("rainfall in --out r.nc --gauges g.csv --map r.png", HOUR)
    assert "1 rows with no radar total" in said.err
    errors = {
        line[:14].strip(): float(line[14:24]) for line in said.out.splitlines() if line[:6] in ("merged", "radar ")
    }
    assert errors["merged"] < 0.2 < 2 < errors["radar alone"]
    assert at("merged", 6.5, 20.5) == pytest.approx(rain(90, 6.5), rel=0.03)
    assert np.isnan(at("merged", 35, 35))


def test_dry_gauges_do_not_wipe_out_a_storm_between_them(command, save):
    for minute in range(0, 61, 15):
        save(sweep(minute, 20.0 * EAST))
    gauges_at(np.linspace(150, 350, 12), 20, 0.0)
    assert "slope 1" in command("rainfall in --out r.nc --gauges g.csv", HOUR).out
    assert at("merged", 20, 0) == pytest.approx(20, rel=2e-3)


def test_too_few_gauges_leave_the_radars_total(command, save):
    for minute in range(0, 61, 15):
        save(sweep(minute, 2.0))
    gauges_at(np.array([10, 200]), 20, 1.0)
    assert "needs 4 gauges" in command("rainfall in --out r.nc --gauges g.csv", HOUR, status=1).err
    assert at("accumulation", 20, 0) == pytest.approx(2, rel=2e-3)


def test_merging_on_the_radolan_hour(data):
    table = pd.read_csv(data / "stations/radolan_hour/gauges.csv").dropna()
    places, values = Places.of(table.x, table.y, table.radar_mm), table.gauge_mm.to_numpy()
    assert score(values, cross_validate(RadarGauge(), places, values, k_folds(len(values), 3))).rmse < 0.371


def test_odim_images(command, save, tmp_path):
    for minute in range(0, 61, 15):
        save(sweep(minute, 6.0 * (AZIMUTH < 90)))
    command("rainfall in --format odim --out images", HOUR)
    assert len(list((tmp_path / "images").glob("RATE_*.h5"))) == 5
    with h5py.File("images/ACRR_20240501120000_20240501130000.h5") as file:
        what, depth = file["dataset1/data1/what"].attrs, file["dataset1/data1/data"]
        assert (what["quantity"], file["dataset1/data2/what"].attrs["quantity"]) == (b"ACRR", b"QIND")
        assert depth[25, 55] == pytest.approx(6, rel=2e-3)  # the first row is the northernmost
        assert (depth[55, 55], depth[0, 0]) == (what["undetect"], what["nodata"])
        assert file["where"].attrs["UL_lat"] == pytest.approx(50.36, abs=0.01)


def test_mistakes(command, save, tmp_path):
    save(sweep(0, 1.0))
    (tmp_path / "raw.uf").write_bytes(formats.uf.encode(Volume(SITE, [sweep(0, 1.0)[0]], "simulated")))
    assert "radar-qc clean" in command("rainfall raw.uf --out r.nc", status=1).err
    assert "2024-05-01T06:00" in command("rainfall in --out r.nc --start 01/05/2024", status=2).err
    assert "no volume is in" in command("rainfall in --out r.nc --start 2020-01-01 --end 2020-01-02", status=1).err
    save(sweep(5, 1.0), site=replace(SITE, latitude=51))
    assert "different radars" in command("rainfall in --out r.nc", status=1).err
    assert not (tmp_path / "r.nc").exists()


def test_a_period_is_typed_as_for_a_label_and_a_local_clock_is_put_right(command, save):
    for minute in range(0, 61, 10):
        save(sweep(minute, 6.0))
    command("rainfall in --out r.nc --utc-offset 7 --to 06:00 --from 2024/05/01T05:00")
    assert at("accumulation", 10, 10) == pytest.approx(6, rel=0.01)
