"""A trained model: one FCM-RBFNN for reflectivity, one for each further set of moments, and one for single gates."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
from msgspec import Struct, field

from radar_qc._util.packing import FileFormat
from radar_qc.errors import InputError, UsageError
from radar_qc.features.evidence import FEATURES_VERSION
from radar_qc.settings import Config, Preset
from radar_qc.volume import Floats
from radar_qc_models.fuzzy import Network
from radar_qc_models.fuzzy.encoder import Encoder

SHIPPED = Path(__file__).parents[1] / "pretrained" / "default.model"
PAPER_FEATURES = ("SDZ", "VGZ", "SPN", "FR")


class Stage(Struct, frozen=True, eq=False):
    """A network whose output is the log-odds of precipitation, or a correction to them.

    Its inputs are the named features, and then what the encoder makes of the `encoded` ones.
    """

    features: tuple[str, ...]
    network: Network
    encoded: tuple[str, ...] = ()
    encoder: Encoder | None = None

    def __post_init__(self) -> None:
        learned, taken = (self.encoder.outputs, len(self.encoder.offset)) if self.encoder else (0, 0)
        if len(self.features) + learned != len(self.network.offset) or len(self.encoded) != taken:
            raise ValueError("the features that are named do not fit the network")

    @property
    def input_names(self) -> tuple[str, ...]:
        learned = len(self.network.offset) - len(self.features)
        return (*self.features, *(f"context_{number + 1}" for number in range(learned)))


class Samples(Struct, frozen=True, eq=False):
    features: Floats  # features x cells
    rain: Floats  # the share of each cell's labelled bins that are precipitation
    weight: Floats


class Primary(Struct, frozen=True, eq=False):
    """A preset's network for reflectivity, with what it needs to go on learning."""

    stage: Stage = field(name="judge")
    information: np.ndarray  # what its training knew of each rule's coefficients, for samples of total weight 1
    reference: Samples  # an update must not harm these


class Model(Struct, frozen=True, eq=False):
    features_version: int
    primary: dict[Preset, Primary]
    correctors: dict[str, Stage]  # by the names in Evidence.others, and "gates"
    sources: tuple[str, ...]  # the volumes it was trained on

    def to_bytes(self) -> bytes:
        return _FORMAT.pack(self)


_FORMAT = FileFormat("model", 2, Model)


@cache
def load_model(path: str | None = None) -> tuple[Model, str]:
    """The model at `path`, or the one shipped, and its SHA-256. A process reads each file once."""
    file = Path(path) if path else SHIPPED
    try:
        data = file.read_bytes()
        model = _FORMAT.unpack(data)
    except (OSError, InputError) as error:
        raise InputError(f"{file}: {getattr(error, 'strerror', error)}") from error
    if model.features_version > FEATURES_VERSION:
        raise InputError(f"{file}: trained by a later release, on features {model.features_version}")
    return model, hashlib.sha256(data).hexdigest()


def check_models(config: Config) -> None:
    """Refuse a model file that cannot be read, before it fails on every volume."""
    try:
        for radar in (None, *config.radars):
            if path := config.settings(radar).model:
                load_model(path)
    except InputError as error:
        raise UsageError(f"the model {error}") from error
