"""Other libraries' interpolators, each a function from (points, values, drift, targets, their drift) to estimates.

Apart from PyKrige's defaults, they get their best chance: projected, centred and scaled inputs.
"""

from functools import partial
from unittest.mock import patch

import gstools
import numpy as np
import verde
import wradlib
from pykrige import OrdinaryKriging, UniversalKriging
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel


def pykrige(points, values, drift, targets, target_drift, **settings):
    if not drift.size:
        return OrdinaryKriging(*points.T, values, **settings).execute("points", *targets.T)[0].data
    # Its diagnostics take half a minute for 1,500 stations, and play no part in the estimates.
    with patch("pykrige.uk._find_statistics", return_value=np.ones((3, 3))):
        kriging = UniversalKriging(*points.T, values, drift_terms=["specified"], specified_drift=[*drift.T], **settings)
    return kriging.execute("points", *targets.T, specified_drift_arrays=[*target_drift.T])[0].data


def gstools_kriging(points, values, drift, targets, target_drift, model):
    terms = np.column_stack([np.ones(len(values)), drift])
    residuals = values - terms @ np.linalg.lstsq(terms, values)[0]
    variogram = model(dim=2)
    variogram.fit_variogram(*gstools.vario_estimate(points.T, residuals), nugget=True)
    external, wanted = (drift.T, target_drift.T) if drift.size else (None, None)
    kriging = gstools.krige.Krige(variogram, points.T, values, ext_drift=external, pseudo_inv=False)
    return kriging(targets.T, ext_drift=wanted, return_var=False)


def gaussian_process(points, values, drift, targets, target_drift, smoothness):
    inputs = np.hstack([points, drift])
    kernel = ConstantKernel() * Matern(np.ones(inputs.shape[1]), nu=smoothness) + WhiteKernel(0.1)
    sample = np.random.default_rng(0).permutation(len(values))[:400]  # the search is cubic in the stations
    kernel = GaussianProcessRegressor(kernel).fit(inputs[sample], values[sample]).kernel_
    process = GaussianProcessRegressor(kernel, optimizer=None).fit(inputs, values)
    return process.predict(np.hstack([targets, target_drift]))


def verde_spline(points, values, drift, targets, target_drift, damping):
    return verde.Spline(damping=damping).fit(tuple(points.T), values).predict(tuple(targets.T))


def wradlib_idw(points, values, drift, targets, target_drift):
    return wradlib.ipol.Idw(points, targets, nnearest=len(points))(values)


PEERS = {
    "wradlib IDW": wradlib_idw,
    "PyKrige linear": pykrige,
    "PyKrige spherical": partial(pykrige, variogram_model="spherical", nlags=20, weight=True),
    "PyKrige exponential": partial(pykrige, variogram_model="exponential", nlags=20, weight=True),
    "GSTools spherical": partial(gstools_kriging, model=gstools.Spherical),
    "GSTools exponential": partial(gstools_kriging, model=gstools.Exponential),
    "Verde, damping 1e-4": partial(verde_spline, damping=1e-4),
    "Verde, damping 1e-2": partial(verde_spline, damping=1e-2),
    "Gaussian process 1/2": partial(gaussian_process, smoothness=0.5),
    "Gaussian process 3/2": partial(gaussian_process, smoothness=1.5),
}


def estimates(peer, case, with_covariate):
    places, values = case.places(with_covariate), case.values
    points = places.points[:, :2] - places.points[:, :2].mean(axis=0)
    points /= points.std()
    drift = (places.covariates - places.covariates.mean(axis=0)) / places.covariates.std(axis=0)
    parts = []
    for test in case.tests():
        mean, scale = values[~test].mean(), values[~test].std()
        scaled = peer(points[~test], (values[~test] - mean) / scale, drift[~test], points[test], drift[test])
        parts.append(mean + scale * scaled)
    return np.concatenate(parts)


def pykrige_defaults(case):
    """The table's columns as they are, and no settings."""
    points, none = case.table[[case.x, case.y]].to_numpy(float), np.empty(0)
    return np.concatenate([pykrige(points[~t], case.values[~t], none, points[t], none) for t in case.tests()])
