import numpy as np
import pytest
from numpy.testing import assert_allclose

from radar_qc_models.spatial import Auto, AutoSeries, EachTime, Kriging, Places
from radar_qc_models.spatial.blend import Member
from radar_qc_models.spatial.shared_kriging import NearestStations, OneMatrix
from support.fields import random_series

PLACES, SERIES = random_series(160, 14)
GAPPY = np.where(np.random.default_rng(0).random(SERIES.shape) < 0.2, np.nan, SERIES)[:100]
TIMES = np.arange(14)


def test_one_matrix_gives_what_kriging_each_time_gives():
    places = Places(PLACES.points, np.sin(PLACES.points[:, :1]))
    shared = OneMatrix(Member("", anisotropic=True), places[:100], GAPPY)
    alone = EachTime(Kriging(shared.variogram)).fit(places[:100], GAPPY).predict(places[90:], TIMES)
    assert_allclose(shared.estimate(places[90:], TIMES), alone.estimate, atol=1e-8)
    assert_allclose(shared.variance(places[90:], TIMES), alone.sd**2, atol=1e-5)
    known = ~np.isnan(GAPPY[:, 3])
    left_out = Kriging(shared.variogram).fit(places[:100][known], GAPPY[known, 3]).leave_one_out()
    assert_allclose(shared.errors[known, 3], GAPPY[known, 3] - left_out.estimate, atol=1e-8)


@pytest.mark.parametrize("gaps", ["scattered", "a whole region"])
def test_the_nearest_stations_give_nearly_what_all_give(gaps):
    places, series = random_series(700, 10)
    height = np.sin(places.points.prod(axis=1, keepdims=True))
    places, series = Places(places.points, height), series + 2 * height + 280
    lost = np.random.default_rng(0).random(series.shape) < 0.2 if gaps == "scattered" else places.points[:, :1] < 25
    known, times = np.where(lost & (np.arange(10) > 0), np.nan, series)[:500], np.arange(10)
    near, exact = (kind(Member(""), places[:500], known) for kind in (NearestStations, OneMatrix))
    errors = [np.std(fit.estimate(places[500:], times) - series[500:]) for fit in (near, exact)]
    assert errors[0] == pytest.approx(errors[1], rel=0.04)
    assert np.nanstd(near.errors) == pytest.approx(np.nanstd(exact.errors), rel=0.02)
    assert_allclose(near.variance(places[500:], times) ** 0.5, exact.variance(places[500:], times) ** 0.5, rtol=0.25)
    assert_allclose(near.estimate(places[:500], times)[~np.isnan(known)], known[~np.isnan(known)], atol=1e-6)


def test_sharing_variograms_loses_no_accuracy():
    scale = 10.0 ** (TIMES % 3)
    shared, alone = (
        m.fit(PLACES[:100], scale * GAPPY).predict(PLACES[100:], TIMES) for m in (AutoSeries(), EachTime(Auto()))
    )
    assert np.std(shared.estimate / scale - SERIES[100:]) < 1.01 * np.std(alone.estimate / scale - SERIES[100:])
    assert 0.86 < np.mean((shared.lower < scale * SERIES[100:]) & (scale * SERIES[100:] < shared.upper)) < 0.94


@pytest.mark.filterwarnings("error")
def test_rain_with_a_dry_day_and_a_day_of_few_reports():
    rain = np.maximum(GAPPY, 0)
    rain[:, 0] *= 0
    rain[10:, 1] = np.nan
    model = AutoSeries().fit(PLACES[:100], rain)
    predicted = model.predict(PLACES, TIMES)
    assert "shared" in model.describe()
    assert not predicted.upper[:, 0].max() > 1e-9
    assert predicted.lower.min() == 0
    assert_allclose(predicted.estimate[:100][~np.isnan(rain)], rain[~np.isnan(rain)], atol=1e-6)
    assert np.mean(predicted.estimate[100:, 2:][SERIES[100:, 2:] < 0] == 0) > 0.4
    plain = AutoSeries(rain=False).fit(PLACES[:100], rain).predict(PLACES[100:], TIMES).at_least(0)
    assert predicted.estimate[100:].sum() == pytest.approx(plain.estimate.sum(), rel=0.01)
