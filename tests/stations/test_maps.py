import numpy as np
import pytest
from matplotlib.image import imread

from radar_qc.geography.grids import MapGrid
from radar_qc.stations.grid_files import GridVariable
from radar_qc.stations.maps import Panel, draw_map

GRID = MapGrid(0, 10, 1, 1, (10, 10))


def draw(path, cells, title, **settings):
    draw_map(path, GRID, [Panel(GridVariable("z", cells, {"long_name": title}), **settings)], title)
    return imread(path)[..., :3]


@pytest.mark.filterwarnings("error")  # matplotlib warns of a missing glyph
@pytest.mark.parametrize("title", ["平均気温", r"$\nonsense$", "a long title " * 20])
def test_a_title_is_whole(tmp_path, title):
    picture = draw(tmp_path / "m.png", np.eye(10), title)
    assert (picture[:, [0, -1]] == 1).all()
    assert (picture[[0, -1]] == 1).all()


def test_dry_does_not_look_like_light_rain(tmp_path):
    def middle(mm):
        cells = np.full((10, 10), mm)
        cells[0, 0] = 50
        picture = draw(tmp_path / "m.png", cells, "rain", rain=True)
        return picture[len(picture) // 2, picture.shape[1] // 2]

    assert list(middle(0.0)) == [1, 1, 1]
    assert middle(0.1).min() < 0.75
