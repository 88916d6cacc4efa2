"""The interpolation methods by name, and their comparison."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple

import numpy as np

from radar_qc.errors import UsageError
from radar_qc.stations.numbers import parse_number
from radar_qc_models import spatial
from radar_qc_models.spatial import Estimator, FitError, Places, Prediction, Variogram
from radar_qc_models.spatial.base import Array, Indices
from radar_qc_models.spatial.variogram import MODELS


def estimators(
    variogram: str | None, anisotropic: bool, neighbours: int | None, power: float | None, rain: bool | None
) -> dict[str, Estimator]:
    return {
        "auto": spatial.Auto(rain),
        "idw": spatial.InverseDistance(2 if power is None else power, neighbours or 16),
        "kriging": spatial.Kriging(parse_variogram(variogram or "exponential"), neighbours, anisotropic),
        "trend": spatial.TrendSurface(),
        "spline": spatial.Spline(),
        "regression": spatial.Regression(),
        "bpn": spatial.BackPropagation(),
        "aasn": spatial.AASN(),
        "sarnn": spatial.SARNN(),
    }


def parse_variogram(text: str) -> Variogram | str:
    """A model's name, to be fitted, or a whole variogram.

    >>> print(parse_variogram("spherical,sill=2,range=30"))
    spherical, nugget 0, sill 2, range 30
    """
    model, *settings = text.lower().replace(" ", "").split(",")
    if model in MODELS and not settings:
        return model
    try:
        pairs = (setting.partition("=") for setting in settings)
        return Variogram(model, **{name: _number(number) for name, _, number in pairs})
    except (TypeError, ValueError) as error:
        form = f"MODEL[,sill=S,range=R[,nugget=N,exponent=E,ratio=Q,angle=A]], with MODEL one of {', '.join(MODELS)}"
        raise UsageError(f"--variogram {text}: {error if isinstance(error, ValueError) else form}") from error


def _number(text: str) -> float:
    if (number := parse_number(text, ".")) is None:
        raise ValueError(f"{text!r} is not a number")
    return number


def folds_for(places: Places, validation: str, folds: int) -> Indices:
    if validation == "blocks":
        return spatial.spatial_blocks(places, folds)
    return spatial.k_folds(len(places), len(places) if validation == "loo" else folds)


SCORE_HEADING = f"{'':14}" + "".join(f"{name:>10}" for name in ("RMSE", "MAE", "MAPE %", "R2", "bias", "in 90%"))


def score_line(name: str, observed: Array, predicted: Prediction) -> str:
    scores = astuple(spatial.score(observed, predicted))
    styles = (".4g", ".4g", ".1f", ".3f", ".2g", ".1f")
    cells = ("-" if np.isnan(number) else format(number, style) for number, style in zip(scores, styles, strict=True))
    return f"{name:14}" + "".join(f"{cell:>10}" for cell in cells)


def comparison(methods: Mapping[str, Estimator], places: Places, values: Array, folds: Indices) -> Iterator[str]:
    """The lines of a table of cross-validated scores, each as soon as it is known."""
    yield SCORE_HEADING
    for name, method in methods.items():
        try:
            yield score_line(name, values, spatial.cross_validate(method, places, values, folds))
        except FitError as error:
            yield f"{name:14}not run: {error}"
