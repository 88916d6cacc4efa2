import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial import KDTree

from radar_qc_models.spatial import InverseDistance, Places
from radar_qc_models.spatial.neighbours import Neighbours

GRID = np.stack(np.meshgrid(np.arange(70.0), np.arange(70.0)), axis=-1).reshape(-1, 2)


@given(st.integers(0, 99), st.integers(1, 300), st.integers(1, 24), st.booleans(), st.booleans())
def test_tiles_find_what_the_tree_finds(seed, stations, count, on_cells, in_space):
    points = np.random.default_rng(seed).uniform(0, 1, (stations, 2)) ** 3 * 70  # crowded in one corner
    points, targets = points.round() if on_cells else points, GRID
    if in_space:
        points, targets = (np.column_stack([part, 5 * np.sin(part[:, 0])]) for part in (points, targets))
    distances, indices = Neighbours(points).nearest(targets, count)
    expected = KDTree(points).query(targets, min(count, stations))[0].reshape(len(targets), -1)
    assert_allclose(distances, expected, atol=1e-9)
    assert_allclose(np.linalg.norm(points[indices] - targets[:, None], axis=2), expected, atol=1e-9)


def test_a_station_is_not_its_own_neighbour_even_among_repeats():
    indices = Neighbours(np.zeros((6, 2))).others(2)[1]
    assert indices.shape == (6, 2)
    assert (indices != np.arange(6)[:, None]).all()


def test_inverse_distance_follows_its_formula_and_is_exact_at_stations():
    fitted = InverseDistance(power=3).fit(Places.of([0, 3, 0], [0, 0, 4]), [1, 2, 4])
    weights = np.array([5.0, 4, 3]) ** -3
    assert_allclose(fitted.predict(Places.of([3, 3], [4, 0])).estimate, [weights @ [1, 2, 4] / weights.sum(), 2])
