import numpy as np
import pytest

from radar_qc.geography.natural_earth import lines, towns


@pytest.mark.parametrize(
    ("kind", "place"),
    [("coasts", (-5.72, 50.07)), ("borders", (7.59, 47.59)), ("lakes", (6.63, 46.51))],  # Land's End, Basel, Lausanne
)
def test_lines_pass_through_known_places(kind, place):
    points = np.vstack(lines(kind, (place[0] - 1, place[1] - 1, place[0] + 1, place[1] + 1)))
    assert np.hypot(*(points - place).T).min() < 0.06


def test_bounds_may_cross_the_date_line():
    assert {"Suva", "Apia"} <= {town.name for town in towns((175, -20, 190, -10))}
