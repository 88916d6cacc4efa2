import io
from dataclasses import replace

import h5py
import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radar_qc import formats
from radar_qc.formats.assembly import Memory, describe, join, plan
from radar_qc.volume import Moment
from support.interchange import ODIM, RAINBOW, assert_same_volume, edited, written


@pytest.fixture(scope="module")
def avesnes(originals):
    return [
        formats.read_file(path)
        for path in sorted((originals / "scans-avesnes").iterdir(), key=lambda path: path.name[-17:])
    ]


@pytest.fixture(scope="module")
def helchteren(originals):
    """DBZH, then RHOHV, for each cycle."""
    return [formats.read_file(path) for path in sorted((originals / "series-helchteren").iterdir())]


def feed(volumes, arrivals):
    """What a service would release after each arrival; None in `arrivals` is its patience running out."""
    parts, waiting, memory, released = [describe(volume) for volume in volumes], {}, Memory(), []
    for key in arrivals:
        waiting |= {} if key is None else {key: parts[key % len(parts)]}
        released.append(plan(waiting, memory, overdue=waiting if key is None else ()))
        for batch in released[-1]:
            memory = msgspec.json.decode(msgspec.json.encode(batch.memory), type=Memory)
            waiting = {key: part for key, part in waiting.items() if key not in batch.keys}
    return released


def keys(released):
    return [[batch.keys for batch in batches] for batches in released]


def archive(volumes):
    parts = dict(enumerate(map(describe, volumes)))
    return [join([volumes[key] for key in batch.keys], batch) for batch in plan(parts, overdue=parts)]


def test_sweeps_are_grouped_by_cycle_though_their_elevations_alternate(avesnes):
    volumes = archive(avesnes[::-1])
    assert [[sweep.fixed_angle for sweep in volume.sweeps] for volume in volumes] == [
        [0.4, 1, 1.6, 3.6, 8],
        [0.4, 1, 1.6, 2.6, 6],
    ]
    assert [(f"{volume.time:%T}", volume.partial) for volume in volumes] == [("06:50:00", False), ("06:55:00", False)]


def test_moments_are_merged_sweep_by_sweep(helchteren):
    volumes = archive(helchteren)
    assert len(volumes) == 8
    assert [sweep.moments for sweep in volumes[0].sweeps] == [{Moment.REFLECTIVITY: "DBZH", Moment.RHOHV: "RHOHV"}] * 12
    np.testing.assert_array_equal(
        *(volume.sweeps[3].fields["RHOHV"].decode() for volume in (volumes[0], helchteren[1]))
    )


def test_a_joined_volume_is_written_as_one_file_with_each_parts_metadata(avesnes, helchteren):
    other_nyquist = edited(bytes(avesnes[1].source.root.node._image), lambda file: file["how"].attrs.modify("NI", 20.0))
    sweeps, moments = archive([avesnes[0], formats.read(other_nyquist), *avesnes[2:5]])[0], archive(helchteren[:2])[0]
    for volume in (sweeps, moments):
        again = formats.read(written(volume, None))
        assert_same_volume(again, volume)
        assert (again.time, again.source.is_scan) == (volume.time, False)
        assert [sweep.nyquist for sweep in again.sweeps] == [sweep.nyquist for sweep in volume.sweeps]
    with h5py.File(io.BytesIO(written(moments, None))) as file:
        assert (file["how"].attrs["system"], file["dataset1/data2/how"].attrs["system"]) == (b"GEMA500", b"BEHEL")


def test_an_unfiltered_field_in_its_own_file_becomes_the_one_cleaned(originals):
    data = (originals / RAINBOW).read_bytes()
    (volume,) = archive([formats.read(data), formats.read(data.replace(b'type="dBZ"', b'type="dBuZ"'))])
    assert volume.sweeps[0].moments == {Moment.REFLECTIVITY: "dBuZ", Moment.FILTERED: "dBZ"}


def test_a_whole_volume_never_waits(originals, small):
    one_moment = [formats.read_file(path) for path in sorted((originals / "series-helchteren").glob("*dbzh*"))]
    for volumes in (one_moment, [formats.read_file(originals / ODIM[9])], [small, small]):
        released = feed(volumes, range(len(volumes)))
        assert keys(released) == [[(key,)] for key in range(len(volumes))]
        assert not any(batch.incomplete or batch.late for (batch,) in released)


def test_the_second_cycle_is_released_with_its_last_sweep(avesnes):
    assert keys(feed(avesnes, range(10))) == [[]] * 5 + [[(0, 1, 2, 3, 4)]] + [[]] * 3 + [[(5, 6, 7, 8, 9)]]


def test_joining_a_feed_halfway_does_not_cut_the_next_cycle_short(avesnes):
    assert keys(feed(avesnes, range(3, 10)))[-1] == [(5, 6, 7, 8, 9)]


def test_a_missing_sweep_marks_the_volume_and_is_not_learned_when_it_comes(avesnes):
    *_, waited, (short,), (straggler,) = feed(avesnes, [0, 1, 2, 3, 4, 5, 6, 8, 9, None, 7])
    assert (waited, short.keys, short.incomplete, short.late) == ([], (5, 6, 8, 9), True, False)
    assert join([avesnes[key] for key in short.keys], short).partial
    assert (straggler.keys, straggler.incomplete, straggler.late) == ((7,), True, True)


def test_a_radar_is_waited_for_once_it_has_sent_a_second_moment(helchteren):
    released = feed(helchteren, [0, 1, 2, 3, 5, 4, 6, None])
    assert keys(released) == [[(0,)], [(1,)], [], [(2, 3)], [], [(4, 5)], [], [(6,)]]
    assert not released[1][0].cleanable
    assert released[-1][0].incomplete


def test_a_moment_that_stops_coming_stops_being_waited_for(helchteren):
    assert keys(feed(helchteren, [0, 1, 2, None, 4, None, 6, None, 8]))[-1] == [(8,)]


def test_a_copy_of_a_file_is_its_own_volume_and_is_not_learned(helchteren):
    parts = dict.fromkeys("ab", describe(helchteren[0]))
    assert [(batch.keys, batch.late) for batch in plan(parts)] == [(("a",), False), (("b",), True)]


def test_two_kinds_of_scan_at_one_time_stay_apart(helchteren):
    fewer = replace(helchteren[1], sweeps=helchteren[1].sweeps[6:])
    assert len(archive([helchteren[0], fewer])) == 2


@given(arrivals=st.lists(st.integers(0, 19), unique=True), pauses=st.sets(st.integers(0, 19)), series=st.booleans())
def test_in_any_order_each_file_is_released_once_and_each_cycle_learned_once(
    avesnes, helchteren, arrivals, pauses, series
):
    volumes = avesnes if series else helchteren[:10]  # a key from 10 up is a file that came again
    events = [event for key in arrivals for event in ([key, None] if key in pauses else [key])]
    batches = [batch for released in feed(volumes, [*events, None]) for batch in released]
    assert sorted(key for batch in batches for key in batch.keys) == sorted(arrivals)
    learned = [batch for batch in batches if batch.cleanable and not batch.late]
    assert len({batch.time for batch in learned}) == len(learned)
    files = [key % 10 for batch in learned for key in batch.keys]
    assert len(set(files)) == len(files)
