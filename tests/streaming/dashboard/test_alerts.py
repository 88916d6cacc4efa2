"""From events to what the network view says."""

from datetime import timedelta

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radar_qc.learning.actions import Bypass, Freeze
from radar_qc.report import Learning, Report, Tally
from radar_qc.settings import Settings
from radar_qc_streaming.core.messages import Applied, Blob, DeadLetter, Result, new_id, now
from radar_qc_streaming.dashboard.network import overview
from radar_qc_streaming.monitoring.history import History

GOOD = Tally(10_000, 100, 100, 10_000)


def ago(minutes):
    return now() - timedelta(minutes=minutes)


def result(minutes, radar="a", *, removed=0.2, skill=None, update="learned", delay=0, resends=(), **report):
    time, bins = ago(minutes + delay), {"precipitation": round(1e4 * (1 - removed)), "ground": round(1e4 * removed)}
    usual = {"judged": True, "partial": False, "notes": (), "model_version": 1}
    learning = Learning(update, skill=skill or {"dualpol": GOOD})
    return Result(
        id=new_id(),
        radar=radar,
        name="volume",
        output=Blob.of("file:///volume", b""),
        inputs=(),
        state=None,
        settings=Settings(),
        report=Report(time, time, time, "DZ", bins, **usual | report, learning=learning),
        seconds={},
        arrived=ago(minutes),
        published=ago(minutes),
        resends=resends,
    )


def steady(last=5, radar="a", every=5, **options):
    return [result(last + every * index, radar, **options) for index in reversed(range(8))]


def letter(minutes, id="letter"):
    return DeadLetter(id=id, radar="a", name="x", cause="y", input=None, arrived=ago(minutes), published=ago(minutes))


def applied(action, **modes):
    return Applied(id=new_id(), radar="a", action=action, after=None, published=ago(1), **modes)


def seen(events, backlog=None):
    history = History(keep_hours=168)
    for event in events:
        history.add(event)
    return msgspec.to_builtins(overview(history, backlog or {}, None))


CASES = {
    "steady": lambda: ([*steady()], []),
    "one volume missed": lambda: (steady(10), []),
    "two missed": lambda: (steady(12), ["Silent"]),
    "stuck on one scan": lambda: ([*steady(12), result(0, delay=12, update="duplicate")], ["Silent"]),
    "a slow radar": lambda: (steady(25, every=15), []),
    "a jump": lambda: ([*steady(), result(0, removed=0.6)], ["Jump in echo removed"]),
    "a dry day": lambda: (steady(removed=1), []),
    "rain that begins": lambda: ([*steady(removed=1), result(0, removed=0.2)], []),
    "rain cut": lambda: (steady(skill={"dualpol": Tally(8000, 2000, 0, 9000)}), ["20% of labelled rain removed"]),
    "a teacher's slips on a dry day": lambda: (steady(skill={"dualpol": Tally(2000, 2000, 0, 800_000)}), []),
    "an operator's correction": lambda: (steady(skill={"operator": Tally(0, 5000, 0, 0)}), []),
    "falling skill": lambda: ([*steady(), result(0, skill={"dualpol": Tally(9e3, 0, 6e3, 3e3)})], ["Skill is falling"]),
    "refusals": lambda: (steady(update="refused"), ["Updates refused"]),
    "a failure": lambda: ([*steady(), result(0, judged=False, notes=("cleaning failed: x",))], ["Cleaning failed"]),
    "an RHI": lambda: ([*steady(), result(0, judged=False)], []),
    "a part missing": lambda: ([*steady(), result(0, partial=True)], ["Last volume incomplete"]),
    "old scans": lambda: (steady(delay=420), ["Scans arrive old"]),
    "one late volume": lambda: ([*steady(), result(0, delay=420, update="late")], []),
    "bypass": lambda: ([*steady(), applied(Bypass(), bypassed=True)], ["Cleaning bypassed"]),
    "freeze": lambda: ([*steady(), applied(Freeze(), frozen=True), result(0, update="late")], ["Learning frozen"]),
    "a dead letter": lambda: ([*steady(), letter(1)], ["1 file set aside"]),
    "an old dead letter": lambda: ([letter(90), *steady()], []),
    "a settled one": lambda: ([*steady(), letter(1), result(0, resends=("letter",)), letter(1)], []),
}


@pytest.mark.parametrize("case", CASES)
def test_what_counts_as_trouble(case):
    events, expected = CASES[case]()
    (radar,) = seen(events)["radars"]
    assert [trouble["what"] for trouble in radar["troubles"]] == expected


def test_the_worst_come_first_and_a_radar_that_was_shut_down_is_forgotten():
    events = [*steady(radar="a"), *steady(radar="behind"), *steady(60, "silent"), *steady(8 * 24 * 60, "gone")]
    assert [radar["name"] for radar in seen(events, {"behind": 40})["radars"]] == ["silent", "behind", "a"]


def test_the_latest_volume_is_neither_a_late_one_nor_one_from_a_wrong_clock():
    ahead, newest, late = result(10, delay=-420), result(5), result(0, delay=60)
    assert seen([ahead, newest, late])["radars"][0]["latest"] == newest.id


@given(st.integers(0, 12), st.integers(0, 12))
def test_events_that_are_read_again_change_nothing(start, stop):
    events = [*steady(), applied(Freeze(), frozen=True), letter(1), result(0, update="frozen", resends=("letter",))]
    events.append(applied(Freeze(False)))
    once, again = seen(events), seen([*events[:stop], *events[min(start, stop) :]])
    for view in once, again:
        del view["now"], view["radars"][0]["age"]
    assert again == once
