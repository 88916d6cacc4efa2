import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radar_qc_models.spatial import Places
from radar_qc_models.spatial.neighbours import Neighbours
from radar_qc_models.spatial.outliers import RadarWitness, find_suspects
from support.fields import random_series

PLACES, SERIES = random_series(300, 30)
NEAR = Neighbours(PLACES.points).others(8)[1]
RAIN = (4 * np.maximum(SERIES - np.median(SERIES, axis=0), 0)).round(1)
DRY, WET = SERIES[:, 0].argmin(), SERIES[:, 0].argmax()


def gross(series, **evidence):
    found = find_suspects(PLACES, series.reshape(len(PLACES), -1), **evidence)
    return {suspect.station for suspect in found if suspect.gross}


def changed(values, rows, to):
    values = values.copy()
    values[rows] = to
    return values


@pytest.mark.parametrize("series", [SERIES, np.exp(SERIES), (2 * SERIES + 20).round(), RAIN])
def test_sound_fields_lose_nothing(series):
    assert not gross(series)


@settings(max_examples=10)
@given(st.integers(0, 29), st.integers(-3, 3))
def test_errors_do_not_hide_each_other_in_any_unit(time, power):
    values = 10.0**power * (20 + SERIES[:, time])
    rows = [time, NEAR[time, 0], 100, 200]
    assert gross(changed(values, rows, values[rows] * [10, 10, -1, 3])) == set(rows)


def test_a_plume_stays_and_neighbouring_codes_do_not():
    values, rows = 100 + 5 * SERIES[:, 0], [0, *NEAR[0, :2]]
    assert not gross(changed(values, rows, [1000, 1100, 400]))
    assert gross(changed(values, rows, 999)) == set(rows)
    assert gross(changed(values, rows[:2], [1000, 400])) == set(rows[:2])  # no edge, so two errors


def test_a_summit_stays_if_its_height_is_known():
    heights = changed(np.random.default_rng(0).uniform(0, 200, 300), 0, 3700)
    values = 15 + SERIES[:, 0] - 0.0065 * heights
    assert gross(values) == {0}
    assert not gross(values, heights=heights)
    assert not gross(changed(values, 0, values[0] - 5), heights=heights)  # the lapse rate is steeper up there
    assert gross(changed(values, 1, -15), heights=heights) == {1}


def test_a_shower_on_one_gauge_stays_unless_it_dwarfs_the_network():
    rain = RAIN[:, 0]
    assert not gross(changed(rain, DRY, 1.5 * rain.max()))
    for false in (3 * rain.max(), 99.9, -1):
        assert gross(changed(rain, DRY, false)) == {DRY}


@pytest.mark.parametrize("widespread", [0, 2])
def test_no_shower_is_left_out_where_showers_are_smaller_than_the_gauges_spacing(widespread):
    for seed in range(8):
        random = np.random.default_rng(seed)
        centres, peaks = random.uniform(0, 100, (150, 2)), random.lognormal(2, 1, 150)
        distances = np.linalg.norm(PLACES.points[:, None] - centres, axis=2)
        rain = (widespread + np.exp(-((distances / 2.5) ** 2)) @ peaks).round(1)
        assert not gross(rain, rain=True)
    assert gross(changed(rain, [3, 4], [50 * rain.max(), 999.9]), rain=True) == {3, 4}


def test_the_radar_is_a_witness():
    def witnessed(gauges, radar):
        return gross(gauges, radar=RadarWitness(radar / 2, radar / 2))  # it sees half

    rain = RAIN[:, 0]
    storm = changed(rain, DRY, 60)
    assert not witnessed(storm, storm)
    assert witnessed(storm, rain) == {DRY}
    assert witnessed(changed(rain, WET, 0), rain) == {WET}
    assert not witnessed(rain, storm)  # clutter over a dry gauge
    assert not witnessed(changed(rain, [DRY, NEAR[DRY, 0]], [60, 40]), rain)  # a storm that the radar missed


@pytest.mark.parametrize(("series", "value"), [(SERIES.round(1), 0.3), (RAIN, 0), (RAIN, 5)])
def test_a_stuck_station(series, value):
    series = changed(series, np.s_[5, 4:], value)
    stuck = {(s.station, s.time) for s in find_suspects(PLACES, series) if s.gross}
    assert {(5, time) for time in range(4, 30)} <= stuck
    assert {station for station, _ in stuck} == {5}


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(st.integers(1, 25), st.integers(1, 7), st.integers(0, 10**6), st.booleans(), st.booleans())
def test_degenerate_networks_are_survived(count, times, seed, on_a_line, with_radar):
    random = np.random.default_rng(seed)
    x, y, height = random.uniform(0, 100, (3, count))
    series = random.choice([0, 0, 0, 1, 2.5, -3, 1e6, np.nan][: random.integers(1, 9)], (count, times))
    places, radar = Places.of(x, y * (not on_a_line), height > 90), RadarWitness(x, x) if with_radar else None
    for suspect in find_suspects(places, series, heights=height, radar=radar):
        assert np.isfinite(series[suspect.station, suspect.time])
