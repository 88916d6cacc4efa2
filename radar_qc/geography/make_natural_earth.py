"""Makes natural_earth.json.gz from Natural Earth's 1:10m shapefiles. It needs pyshp and shapely.

python -m radar_qc.geography.make_natural_earth FOLDER...
"""

import gzip
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from radar_qc.geography.natural_earth import FILE

_PER_DEGREE = 200
_TOLERANCE = 0.008  # degrees
_SMALLEST = {"coasts": 0.04, "borders": 0, "lakes": 0.2}  # degrees across
_SOURCES = {"coasts": "coastline", "borders": "admin_0_boundary_lines_land", "lakes": "lakes"}
_MOST_POINTS = 500  # in a line, so that a map can leave out most of a continent's coast


def _lines(path: Path, smallest: float) -> Iterator[list[int]]:
    import shapefile
    import shapely

    for shape in shapefile.Reader(path).iterShapes():
        for part in np.split(np.array(shape.points), shape.parts[1:]):
            if len(part) > 1 and np.ptp(part, axis=0).max() >= smallest:
                points = np.rint(_PER_DEGREE * np.array(shapely.LineString(part).simplify(_TOLERANCE).coords))
                for first in range(0, len(points) - 1, _MOST_POINTS):
                    piece = points[first : first + _MOST_POINTS + 1]
                    yield np.diff(piece, axis=0, prepend=0).astype(int).ravel().tolist()


def _towns(path: Path) -> list[tuple[str, float, float, int]]:
    import shapefile

    places = shapefile.Reader(path, encodingErrors="replace").iterShapeRecords()
    towns = [
        (place.record["nameascii"], round(x, 2), round(y, 2), max(int(place.record["pop_max"]), 0))
        for place in places
        for x, y in place.shape.points
    ]
    return sorted(towns, key=lambda town: -town[3])


def main(folders: list[Path]) -> None:
    def find(name: str) -> Path:
        return next(path for folder in folders for path in folder.rglob(f"ne_10m_{name}.shp"))

    content = {
        "source": "Natural Earth 1:10m, public domain",
        "per_degree": _PER_DEGREE,
        **{kind: list(_lines(find(name), _SMALLEST[kind])) for kind, name in _SOURCES.items()},
        "towns": _towns(find("populated_places_simple")),
    }
    FILE.write_bytes(gzip.compress(json.dumps(content, separators=(",", ":")).encode(), mtime=0))


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
