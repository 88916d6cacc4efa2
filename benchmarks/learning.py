"""What online learning and the ground map gain, and what bad lessons cost. All from reflectivity alone."""

import argparse
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from labelled import DATA, cases
from msgspec import structs

from radar_qc import formats
from radar_qc.classification.groundmap import FEWEST, GroundMap
from radar_qc.learning.actions import Label
from radar_qc.pipeline import act, step
from radar_qc.settings import Config, Settings
from radar_qc.state.site import SiteState
from radar_qc.training import scores, variants
from radar_qc.training.fitting import fit
from radar_qc.training.sampling import draws
from radar_qc.training.scans import Scan, scans_of, volume_of
from radar_qc.volume import Moment, Volume

START = datetime(2020, 1, 1, tzinfo=UTC)
DRY = "grezes-2015", "nancy-2015", "vimpeli-2015", "highmoorsley-2015"
WET = "omkoi-2023-a", "phitsanulok-2018-a", "plabennec-2015", "vilebo-showers"
AN_HOUR = 12
DEFAULTS = Settings()
Scans = list[Scan]


def reflectivity_of(path: Path) -> Scans:
    return only(scans_of(formats.read_file(path)), Moment.REFLECTIVITY, Moment.LABEL)


def only(scans: Scans, *moments: Moment) -> Scans:
    return [replace(scan, moments={name: scan.moments[name] for name in moments}) for scan in scans]


def relabelled(scans: Scans, change: Callable[[Scan], np.ndarray]) -> Scans:
    return [scan.changed({Moment.LABEL: change(scan)}) for scan in scans]


def taught(series: Iterable[Scans], state: SiteState | None = None, settings: Settings = DEFAULTS) -> SiteState:
    state = state or SiteState()
    for number, scans in enumerate(series):
        volume = replace(volume_of(scans), nominal=START + timedelta(minutes=5 * number))
        state = step(volume, state, settings).state
    return state


def without_map(state: SiteState) -> SiteState:
    """A map learned from one volume over and over would only measure memory."""
    return structs.replace(state, knowledge=structs.replace(state.knowledge, ground=GroundMap()))


def scored(scans: Scans, state: SiteState | None = None, settings: Settings = DEFAULTS) -> scores.Score:
    volume = volume_of(scans)
    return scores.score(volume, step(scores.shown(volume, "z"), state or SiteState(), settings, learn=False).cleaned)


def total(each: Iterable[scores.Score]) -> scores.Score:
    return sum(each, scores.Score())


def half_the_azimuths(test: dict[str, Scans]) -> None:
    def half(scans: Scans, east: bool) -> Scans:
        return relabelled(scans, lambda scan: np.where((scan.azimuth[:, None] < 180) == east, scan.labels, np.nan))

    pairs = [(half(scans, east), half(scans, not east)) for scans in test.values() for east in (True, False)]
    print("Learn from the labels of one half, east or west, and count the errors on the other")
    for passes in (0, 1, 5):
        tally = total(scored(other, without_map(taught([seen] * passes))) for seen, other in pairs).tally
        print(f"  {passes} passes: {tally.rain_cut + tally.other_kept:,.0f} bins wrong")


def one_kind_then_the_other(test: dict[str, Scans], volumes: int) -> None:
    random = np.random.default_rng(0)
    for lesson, label, then, what in ((DRY, 0, WET, "rain kept"), (WET, 1, DRY, "other cut")):
        kind = [variants.without(test[name], 1 - label) for name in lesson]
        series = (variants.rescanned(kind[i % len(kind)], random, random.uniform(-3, 3)) for i in range(volumes))
        state = taught(series)
        fresh, after = (total(scored(test[name], each) for name in then).shares[1 - label] for each in (None, state))
        print(f"{volumes} volumes of {('other echo', 'rain')[label]} alone: {what} {fresh:.4f} -> {after:.4f}")


def wrong_labels(test: dict[str, Scans]) -> None:
    random = np.random.default_rng(0)

    def flipped(rays: int, gates: int) -> Callable[[Scans], SiteState]:
        def flip(scan: Scan) -> np.ndarray:
            rows, columns = (
                np.arange(count) // size for count, size in zip(scan.dbz.shape, (rays, gates), strict=True)
            )
            wrong = random.random((rows[-1] + 1, columns[-1] + 1))[np.ix_(rows, columns)] < 0.3
            return np.where(wrong, 1 - scan.labels, scan.labels)

        return lambda scans: taught(relabelled(scans, flip) for _ in range(AN_HOUR))

    def declared_dry(scans: Scans) -> SiteState:
        dry = act(Label(START, START + timedelta(hours=1), rain=False), SiteState(), bytes)
        return taught([only(scans, Moment.REFLECTIVITY)] * AN_HOUR, dry)

    print(
        f"An hour of wrong labels at each radar; HSS with none is {total(map(scored, test.values())).tally.heidke:.4f}"
    )
    for title, teach, names in (
        ("30% of bins flipped", flipped(1, 1), test),
        ("30% flipped in patches of 20 rays x 30 gates", flipped(20, 30), test),
        ("30% of whole sweeps flipped", flipped(10**6, 10**6), test),
        ("rain declared dry", declared_dry, WET),
    ):
        after = total(
            scored(scans, without_map(teach(scans)) if name in names else None) for name, scans in test.items()
        )
        print(f"  {title}: {after.tally.heidke:.4f}")


def bornholm(model: Path) -> None:
    """Each volume is cleaned with the map from those before it. The series is dry, so all that is kept is wrong."""
    paths = [path for name, path in cases("train").items() if not name.startswith("bornholm")]
    model.write_bytes(fit(list(draws(paths, Config(), 0)), []).to_bytes())
    settings, state, left = Settings(model=str(model)), SiteState(), np.zeros(3)
    files = (DATA / "radar/originals/series-bornholm").iterdir()
    series = sorted((scores.shown(formats.read_file(file), "z") for file in files), key=lambda volume: volume.time)
    for number, volume in enumerate(series):
        outcome = step(volume, state, settings)
        if number >= FEWEST:
            alone = step(volume, SiteState(), settings, learn=False)
            kept = (
                sum(np.isfinite(s.reflectivity).sum() for s in each.cleaned.sweeps if s) for each in (alone, outcome)
            )
            left += sum(outcome.report.bins.values()), *kept
        state = outcome.state
    print(
        "Bornholm, never seen by the model: of {:,.0f} bins it leaves {:,.0f}, and with map and FR {:,.0f}".format(
            *left
        )
    )
    rain_over(series[-1], state, settings)


def rain_over(volume: Volume, state: SiteState, settings: Settings) -> None:
    clutter = relabelled(scans_of(volume), lambda scan: 0 * scan.dbz)
    for name in ("helchteren-rain", "vara-2011", "rost-2017"):
        rain = variants.without(reflectivity_of(cases("train")[name]), 0)
        both = variants.overlaid(clutter, rain)
        on_clutter = [
            scan.changed({Moment.LABEL: scan.labels + 0 * under.dbz})
            for scan, under in zip(both, clutter, strict=False)
        ]
        alone, mapped = (scored(on_clutter, each, settings).shares[1] for each in (None, state))
        print(
            f"  {name} laid over its echo, where the rain is the stronger: kept {alone:.4f}, with the map {mapped:.4f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--volumes", type=int, default=1000, help="of one kind, before the other kind is scored")
    volumes = parser.parse_args().volumes
    test = {name: reflectivity_of(path) for name, path in cases("test").items()}
    half_the_azimuths(test)
    one_kind_then_the_other(test, volumes)
    wrong_labels(test)
    with tempfile.TemporaryDirectory() as folder:
        bornholm(Path(folder, "model"))


if __name__ == "__main__":
    main()
