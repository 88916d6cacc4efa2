"""What became of a volume, in figures small enough for a message."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from radar_qc.cleaned import Reason

Update = Literal["learned", "refused", "no_labels", "frozen", "late", "duplicate", "off"]


class Tally(Struct, frozen=True):
    """Bins by what a source of labels said and what cleaning did."""

    rain_kept: float = 0
    rain_cut: float = 0
    other_kept: float = 0
    other_cut: float = 0

    def plus(self, other: "Tally", fade: float = 1.0) -> "Tally":
        """These counts, times `fade`, and the other's."""
        return Tally(*(fade * own + added for own, added in zip(astuple(self), astuple(other), strict=True)))

    @property
    def heidke(self) -> float | None:
        """The Heidke skill score, which needs both rain and other echo.

        >>> Tally(45, 5, 5, 45).heidke
        0.8
        """
        rain, other = self.rain_kept + self.rain_cut, self.other_kept + self.other_cut
        if not (rain and other):
            return None
        chance = rain * (self.rain_cut + self.other_cut) + other * (self.rain_kept + self.other_kept)
        return 2 * (self.rain_kept * self.other_cut - self.other_kept * self.rain_cut) / chance


class Learning(Struct, frozen=True):
    update: Update = "off"  # what became of this volume's labels
    labels: dict[str, int] = {}  # bins labelled, by source
    skill: dict[str, Tally] = {}  # by source: recent volumes, each scored before it was learned from
    drift: float = 0.0  # how far the coefficients are from the starting model's, as a share of their size
    refused: int = 0  # updates refused so far
    map_maturity: float = 0.0  # 0 with no ground map, 1 when it is fully trusted


class Report(Struct, frozen=True):
    time: datetime  # nominal
    start: datetime
    end: datetime
    reflectivity: str  # the field that was cleaned
    bins: dict[str, int]  # with echo, by the lower-case name of their Reason
    judged: bool  # False if cleaning was bypassed or failed, or no sweep is a PPI
    partial: bool
    notes: tuple[str, ...]  # damage, unjudged sweeps, implausible moments
    model_version: int  # of the model and map that cleaned it; 0 is the starting model
    learning: Learning = Learning()

    @property
    def echo(self) -> int:
        """The bins with echo."""
        return sum(self.bins.values())

    @property
    def removed(self) -> int:
        return sum(count for name, count in self.bins.items() if Reason[name.upper()].verdict == "removed")

    @property
    def share_removed(self) -> float:
        return self.removed / max(self.echo, 1)
