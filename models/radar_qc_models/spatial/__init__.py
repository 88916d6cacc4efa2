"""Interpolation of station fields. Every method is an `Estimator`: `fit(places, values)`, then `predict(places)`."""

from radar_qc_models.spatial.auto import Auto
from radar_qc_models.spatial.base import Estimator, FitError, Places, Prediction
from radar_qc_models.spatial.globe import Globe
from radar_qc_models.spatial.idw import InverseDistance
from radar_qc_models.spatial.kriging import Kriging
from radar_qc_models.spatial.networks import AASN, BackPropagation
from radar_qc_models.spatial.sarnn import SARNN
from radar_qc_models.spatial.series import AutoSeries, EachTime
from radar_qc_models.spatial.surfaces import Regression, Spline, TrendSurface
from radar_qc_models.spatial.validation import Scores, cross_validate, k_folds, morans_i, score, spatial_blocks
from radar_qc_models.spatial.variogram import Variogram

__all__ = [
    "AASN",
    "SARNN",
    "Auto",
    "AutoSeries",
    "BackPropagation",
    "EachTime",
    "Estimator",
    "FitError",
    "Globe",
    "InverseDistance",
    "Kriging",
    "Places",
    "Prediction",
    "Regression",
    "Scores",
    "Spline",
    "TrendSurface",
    "Variogram",
    "cross_validate",
    "k_folds",
    "morans_i",
    "score",
    "spatial_blocks",
]
