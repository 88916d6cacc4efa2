"""radar-qc interpolate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from radar_qc.cli.console import complain
from radar_qc.cli.paths import check_output
from radar_qc.cli.station_options import Crs, Decimal, MapFile, Missing, check_map
from radar_qc.errors import InputError, UsageError

if TYPE_CHECKING:
    from radar_qc.geography.grids import MapGrid, Raster
    from radar_qc.stations.fields import FittedField
    from radar_qc.stations.network import StationNetwork
    from radar_qc.stations.tables import Table
    from radar_qc_models.spatial import Estimator

_METHODS = "auto (the default), idw, kriging, trend, spline, regression, bpn, aasn or sarnn; for --compare, a list."
_MOST_FOR_SARNN_UNASKED = 280  # stations; beyond, a comparison would take minutes


def interpolate(
    table: Annotated[Path, Argument(help="The stations, one to a row.")],
    value: Annotated[str, Option(metavar="COL", help="The column to interpolate.")],
    x: Annotated[str, Option("--x", metavar="COL", help="Easting or longitude.")],
    y: Annotated[str, Option("--y", metavar="COL", help="Northing or latitude.")],
    at: Annotated[Path | None, Option(metavar="TABLE", help="Estimate at these rows, not on a grid.")] = None,
    out: Annotated[Path | None, Option(help="CSV with --at; otherwise a grid, .nc or .tif.")] = None,
    picture: MapFile = None,
    method: Annotated[str | None, Option(help=_METHODS)] = None,
    covariate: Annotated[list[str] | None, Option(help="Drift: COL, RASTER or COL=RASTER. May be repeated.")] = None,
    dem: Annotated[Path | None, Option(metavar="RASTER", help="Add its terrain factors as covariates.")] = None,
    terrain: Annotated[str | None, Option(help="Only these, of elevation,slope,relief,openness,coast.")] = None,
    crs: Crs = None,
    cell: Annotated[float | None, Option(help="The grid's cell size, in the units of x and y.")] = None,
    bounds: Annotated[tuple[float, float, float, float] | None, Option(metavar="W S E N", help="The grid's.")] = None,
    floor: Annotated[float | None, Option(help="The lowest value that the field can take.")] = None,
    variogram: Annotated[str | None, Option(help="kriging: MODEL to fit, or MODEL,sill=S,range=R,nugget=N.")] = None,
    anisotropic: Annotated[bool, Option("--anisotropic", help="kriging: fit anisotropy too.")] = False,
    neighbours: Annotated[int | None, Option(min=1, help="kriging, idw: use this many nearest stations.")] = None,
    power: Annotated[float | None, Option(min=0.1, max=20, help="idw: the power of distance; by default 2.")] = None,
    compare: Annotated[bool, Option("--compare", help="Print the methods' cross-validated scores.")] = False,
    validation: Annotated[Literal["kfold", "loo", "blocks"], Option(help="How --compare holds out.")] = "kfold",
    folds: Annotated[int, Option(min=2, help="For kfold and blocks.")] = 10,
    decimal: Decimal = None,
    missing: Missing = None,
) -> None:
    """Interpolate a station field to other places or to a grid."""
    from radar_qc.geography.rasters import read_raster
    from radar_qc.stations.fields import FittedField
    from radar_qc.stations.grid_files import GRID_SUFFIXES
    from radar_qc.stations.methods import estimators
    from radar_qc.stations.network import Covariate, coordinate_system, read_network
    from radar_qc.stations.tables import TableOptions, read_table
    from radar_qc.stations.terrain import terrain_covariates

    if not (out or ((picture or compare) and not at)):
        raise UsageError("give --out FILE" if at else "give --out FILE, --map FILE or --compare")
    if terrain and not dem:
        raise UsageError("--terrain needs --dem")
    if at and out and out.suffix.lower() in GRID_SUFFIXES:
        raise UsageError(f"--out {out}: --at gives a CSV table; leave it out for a grid")
    rasters = [Path(text.rpartition("=")[2]) for text in covariate or ()]
    check_output("--out", out, () if at else GRID_SUFFIXES, [table, at, dem, *rasters])
    check_map(picture)
    methods = _chosen(estimators(variogram, anisotropic, neighbours, power), method, compare)
    _check_settings(methods, variogram=variogram, anisotropic=anisotropic, neighbours=neighbours, power=power)

    system, reading = coordinate_system(x, y, crs), TableOptions(decimal, missing or (), complain)
    covariates = [Covariate.parse(text, system) for text in covariate or ()]
    land = read_raster(dem, system) if dem else None
    covariates += terrain_covariates(land, terrain) if land else []
    stations = read_table(table, [x, y, value, *(c.column for c in covariates if c.column)], reading)
    targets = read_table(at, [x, y], reading) if at else None
    network = read_network(stations, x, y, value, system, covariates)
    _introduce(network)
    if compare:
        if method is None and len(network.values) > _MOST_FOR_SARNN_UNASKED:
            del methods["sarnn"]
        _compare(methods, network, validation, folds)
    if out or picture:
        estimator = _fit(next(iter(methods.values())), network, table)
        field = FittedField(network, covariates, estimator, float("-inf") if floor is None else floor)
        if targets and out:
            _write_rows(field, targets, x, y, out)
        if picture or not targets:
            _write_grid(field, field.default_grid(bounds, cell), value, land, None if targets else out, picture)


def _chosen(known: "dict[str, Estimator]", method: str | None, compare: bool) -> "dict[str, Estimator]":
    names = method.lower().replace(" ", "").split(",") if method else list(known) if compare else ["auto"]
    if set(names) - set(known) or (len(names) > 1 and not compare):
        raise UsageError(f"--method {method}: use {_METHODS}")
    return {name: known[name] for name in names}


def _check_settings(methods: "dict[str, Estimator]", **given: object) -> None:
    for name, setting in given.items():
        if setting and not any(hasattr(method, name) for method in methods.values()):
            raise UsageError(f"--{name} is not a setting of --method {', '.join(methods)}")


def _introduce(network: "StationNetwork") -> None:
    where = "by longitude and latitude" if network.geographic else "on a plane"
    if network.crs is None and abs(network.x).max() <= 360 and abs(network.y).max() <= 90:
        where += " (if x and y are degrees, give --crs EPSG:4326)"
    print(f"{len(network.values)} stations {where}")
    if network.values.min() == network.values.max():
        complain(f"the field is constant: every station has {network.values[0]:g}")


def _compare(methods: "dict[str, Estimator]", network: "StationNetwork", validation: str, folds: int) -> None:
    from radar_qc.stations.methods import comparison, folds_for
    from radar_qc_models.spatial import morans_i

    moran = morans_i(network.places, network.values)
    print(f"Moran's I {moran.i:.3f} (z {moran.z:.1f}, p {moran.p:.2g})")
    for line in comparison(methods, network.places, network.values, folds_for(network.places, validation, folds)):
        print(line, flush=True)


def _fit(estimator: "Estimator", network: "StationNetwork", table: Path) -> "Estimator":
    from radar_qc_models.spatial import FitError

    try:
        estimator.fit(network.places, network.values)
    except FitError as error:
        raise InputError(f"{table}: {error}") from error
    print(f"Method: {estimator.describe()}")
    if network.covariates.size and not estimator.uses_covariates:
        complain("this method uses position alone, not the covariates")
    return estimator


def _write_rows(field: "FittedField", targets: "Table", x: str, y: str, out: Path) -> None:
    import numpy as np

    from radar_qc.stations.network import positions

    columns = field.at(*positions(targets, x, y, field.network.crs), targets)
    targets.write_with(out, columns)
    if blank := np.isnan(columns["estimate"]).sum():
        complain(f"{targets.path}: {blank} rows lack a position or a covariate, and have no estimate")
    print(f"Wrote {out}")


def _write_grid(
    field: "FittedField", grid: "MapGrid", name: str, land: "Raster | None", out: Path | None, picture: Path | None
) -> None:
    from radar_qc.stations.grid_files import write_grid
    from radar_qc.stations.maps import Panel, draw_map

    layers, method = field.on(grid, name, land), field.estimator.describe()
    if out:
        write_grid(out, grid, layers, method)
        print(f"Wrote {out}: {grid.shape[0]} x {grid.shape[1]} cells")
    if picture:
        panels = [Panel(layers[0], shows_values=True), *(Panel(layer, "YlOrBr") for layer in layers[1:2])]
        draw_map(picture, grid, panels, method.splitlines()[0].partition(" (")[0].capitalize(), field.network)
        print(f"Wrote {picture}")
