import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from radar_qc_models import spatial
from radar_qc_models.spatial import FitError, Places, Prediction, score
from support.fields import hills, random_field

PLACES = random_field(160)[0]
VALUES = 500 + 40 * hills(*PLACES.points.T)


@pytest.mark.parametrize(
    ("method", "least_r2"),
    [(spatial.Spline(), 0.99), (spatial.BackPropagation(), 0.97), (spatial.AASN(), 0.9), (spatial.SARNN(), 0.9)],
)
def test_learns_a_smooth_field(method, least_r2):
    assert score(VALUES[120:], method.fit(PLACES[:120], VALUES[:120]).predict(PLACES[120:])).r2 > least_r2


def test_sarnn_cannot_learn_noise_from_a_stations_own_value():
    noise = np.random.default_rng(0).normal(size=100)
    fitted = spatial.SARNN(epochs=40).fit(PLACES[:100], noise)
    assert score(noise, fitted.predict(PLACES[:100])).r2 < 0.5


def test_sarnn_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "autograd", None)
    with pytest.raises(FitError, match=r"radar-qc\[sarnn\]"):
        spatial.SARNN().fit(PLACES, VALUES)


def test_trend_and_regression_are_exact_on_their_own_kind():
    x, y = PLACES.points.T
    places = Places.of(x + 5e6, y, np.sin(x))
    for method, values in (spatial.TrendSurface(), x * y - y**2), (spatial.Regression(), 2 * x - 7 * np.sin(x)):
        assert_allclose(method.fit(places[:20], values[:20]).predict(places).estimate, values, atol=1e-5)


def test_cross_validation_never_shows_a_station_to_its_own_fit():
    folds = spatial.k_folds(160, 7)
    spoiled = np.where(folds == 3, 1e6, VALUES)
    clean, dirty = (spatial.cross_validate(spatial.Kriging(), PLACES, z, folds).estimate for z in (VALUES, spoiled))
    assert_allclose(dirty[folds == 3], clean[folds == 3])
    assert_allclose(clean, VALUES, atol=25)


def test_spatial_blocks_are_even_and_harder_than_folds():
    blocks = spatial.spatial_blocks(PLACES, 5)
    assert list(np.bincount(blocks)) == [32] * 5
    by_blocks, by_folds = (
        score(VALUES, spatial.cross_validate(spatial.InverseDistance(), PLACES, VALUES, folds)).rmse
        for folds in (blocks, spatial.k_folds(160, 5))
    )
    assert by_blocks > 2 * by_folds


def test_scores():
    scores = score([0, 2, 4], Prediction.of(np.array([1.0, 2, 1]), 1.0))
    assert list(vars(scores).values()) == pytest.approx([(10 / 3) ** 0.5, 4 / 3, 37.5, -0.25, -2 / 3, 200 / 3])


def test_morans_z_is_standard_normal_without_a_pattern():
    random = np.random.default_rng(0)
    scores = [spatial.morans_i(PLACES, random.normal(size=160)).z for _ in range(400)]
    assert abs(np.mean(scores)) < 0.15
    assert 0.88 < np.std(scores) < 1.12
    assert spatial.morans_i(PLACES, VALUES).i > 0.8
