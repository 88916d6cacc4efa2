import numpy as np
import pytest
from numpy.testing import assert_allclose
from pykrige import OrdinaryKriging, UniversalKriging

from radar_qc_models.spatial import FitError, Kriging, Places, Variogram, cross_validate, k_folds
from radar_qc_models.spatial.variogram import MODELS
from support.fields import random_field

PLACES, VALUES = random_field(80)
TARGETS = Places.of(*np.vstack([random_field(40, seed=1)[0].points, PLACES.points[:3]]).T)
FIXED = Variogram("exponential", 1, 30, 0.1)


def circular(_, distances):
    h = np.minimum(distances / 30, 1)
    return 0.1 + 2 * (1 - 2 / np.pi * (np.arccos(h) - h * np.sqrt(1 - h**2)))


def matern(_, distances):
    h = 4.744 * distances / 30
    return 0.1 + 2 * (1 - (1 + h) * np.exp(-h))


PYKRIGE = {
    "spherical": ("spherical", {"psill": 2, "range": 30, "nugget": 0.1}),
    "exponential": ("exponential", {"psill": 2, "range": 30, "nugget": 0.1}),
    "gaussian": ("gaussian", {"psill": 2, "range": 30 * 7 / 4 / 3**0.5, "nugget": 0.1}),
    "power": ("power", {"scale": 2 / 30**1.5, "exponent": 1.5, "nugget": 0.1}),
    "circular": ("custom", [], circular),
    "matern": ("custom", [], matern),
}


@pytest.mark.parametrize("neighbours", [None, 12])
@pytest.mark.parametrize("model", MODELS)
def test_agrees_with_pykrige(model, neighbours):
    variogram = Variogram(model, 2, 30, 0.1, exponent=1.5, ratio=2, angle=30)
    ours = Kriging(variogram, neighbours).fit(PLACES, VALUES).predict(TARGETS)
    peer = OrdinaryKriging(*PLACES.points.T, VALUES, *PYKRIGE[model], anisotropy_scaling=2, anisotropy_angle=30)
    estimate, variance = peer.execute("points", *TARGETS.points.T, backend="loop", n_closest_points=neighbours)
    assert_allclose(ours.estimate, estimate, atol=1e-6, rtol=0)
    assert_allclose(ours.sd**2, variance, atol=1e-6, rtol=0)


def with_drift(places):
    x, y = places.points.T
    return Places.of(x, y, 1000 * np.sin(x * y))


def test_external_drift_agrees_with_pykrige():
    places, targets = with_drift(PLACES), with_drift(TARGETS)
    values = VALUES + places.covariates[:, 0] / 100
    ours = Kriging(Variogram("exponential", 2, 30, 0.1)).fit(places, values).predict(targets)
    drift = {"drift_terms": ["specified"], "specified_drift": [places.covariates[:, 0]]}
    peer = UniversalKriging(*places.points.T, values, *PYKRIGE["exponential"], **drift)
    estimate, variance = peer.execute("points", *targets.points.T, specified_drift_arrays=[targets.covariates[:, 0]])
    assert_allclose(ours.estimate, estimate, atol=1e-6)
    assert_allclose(ours.sd**2, variance, atol=1e-6)
    local = Kriging(Variogram("exponential", 2, 30, 0.1), 60).fit(places, values).predict(targets)
    assert_allclose(local.estimate, estimate, atol=0.1)
    assert_allclose(local.sd**2, variance, atol=0.02)


@pytest.mark.parametrize(("neighbours", "places"), [(None, PLACES), (10, PLACES), (None, with_drift(PLACES))])
def test_closed_form_leave_one_out_equals_refitting(neighbours, places):
    quick = Kriging(FIXED, neighbours).fit(places, VALUES).leave_one_out()
    for row in (0, 17, 79):
        others = np.arange(80) != row
        slow = Kriging(FIXED, neighbours).fit(places[others], VALUES[others]).predict(places[~others])
        assert_allclose([quick.estimate[row], quick.sd[row]], [slow.estimate[0], slow.sd[0]], atol=1e-8)
    validated = cross_validate(Kriging(FIXED, neighbours), places, VALUES, k_folds(80, 80))
    assert_allclose(validated.estimate, quick.estimate, atol=1e-8)


def test_fitting_recovers_the_variogram():
    fitted = Kriging(anisotropic=True).fit(*random_field(700, reach=40, nugget=0.1, ratio=3)).fitted_variogram
    assert 2 < fitted.ratio < 4
    assert min(fitted.angle, 180 - fitted.angle) < 10
    assert 25 < fitted.range < 65
    assert 0.6 < fitted.sill < 1.6
    assert 0.04 < fitted.nugget < 0.2


@pytest.mark.parametrize("model", MODELS)
def test_every_model_fits_and_beats_the_mean(model):
    places, values = random_field(200)
    estimate = Kriging(model).fit(places[:150], values[:150]).predict(places[150:]).estimate
    assert np.std(estimate - values[150:]) < 0.85 * values[150:].std()


@pytest.mark.parametrize("neighbours", [None, 84])
def test_repeated_stations_without_a_nugget_are_solved(neighbours):
    rows, variogram = np.r_[0:80, 0:5], Variogram("spherical", 1, 30)
    repeated = Kriging(variogram, neighbours).fit(PLACES[rows], VALUES[rows]).predict(TARGETS)
    single = Kriging(variogram, neighbours).fit(PLACES, VALUES).predict(TARGETS)
    assert_allclose(repeated.estimate, single.estimate, atol=0.05 if neighbours else 1e-5)


def test_constant_and_collinear_covariates_are_dropped():
    drift = with_drift(PLACES).covariates[:, 0]
    padded = Places.of(*PLACES.points.T, drift, 2 * drift + 1, np.full(80, 0.1))
    expected = Kriging(FIXED).fit(with_drift(PLACES), VALUES).leave_one_out().estimate
    assert_allclose(Kriging(FIXED).fit(padded, VALUES).leave_one_out().estimate, expected, atol=1e-8)


def test_bad_input_is_refused():
    with pytest.raises(FitError, match="finite"):
        Kriging().fit(PLACES, np.append(VALUES[1:], np.nan))
    with pytest.raises(FitError, match="stations"):
        Kriging().fit(PLACES[:2], VALUES[:2])
    with pytest.raises(ValueError, match="same kind"):
        Kriging(FIXED).fit(PLACES, VALUES).predict(with_drift(TARGETS))
    with pytest.raises(ValueError, match="exponent"):
        Variogram("power", 1, 1, exponent=2)
