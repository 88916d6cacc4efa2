"""What an operator can tell a radar's state. Actions are stored as JSON, so that a replay repeats them."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

Time = Annotated[datetime, Meta(tz=True)]
Corner = tuple[Annotated[float, Meta(ge=-1000, le=1000)], Annotated[float, Meta(ge=-1000, le=1000)]]


class _Action(Struct, frozen=True, forbid_unknown_fields=True, tag_field="action", tag=str.lower):
    pass


class Label(_Action, frozen=True):
    """All echo from `start` to `end`, or that inside `region`, is or is not rain. A dry period has no region."""

    start: Time
    end: Time
    rain: bool
    region: Annotated[tuple[Corner, ...], Meta(min_length=3, max_length=200)] | None = None  # km east, km north
    elevation: float | None = None  # only sweeps at this angle

    def __post_init__(self) -> None:
        if self.end < self.start:
            raise ValueError("the period ends before it starts")
        if self.rain and self.region is None:
            raise ValueError("rain needs a region: a whole scan always holds other echo too")


class Unlabel(_Action, frozen=True):
    """Withdraw one label of a region, and nothing else."""

    label: int  # its number


class Freeze(_Action, frozen=True):
    """Stop, or resume, learning of the model and the map."""

    on: bool = True


class Bypass(_Action, frozen=True):
    """Publish volumes unjudged, or resume cleaning."""

    on: bool = True


class Rollback(_Action, frozen=True):
    """Return the model and the map to one of the state's versions."""

    version: int


class ResetMap(_Action, frozen=True):
    """The hardware or its filter has changed: learn the map anew."""


Action = Label | Unlabel | Freeze | Bypass | Rollback | ResetMap
