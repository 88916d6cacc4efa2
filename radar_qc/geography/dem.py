"""The files that a `dem` setting names. Nothing heavy is imported until they are read."""

import glob
import os
from pathlib import Path

from radar_qc.errors import UsageError

# GDAL's driver for each ending. Naming it keeps GDAL from opening a file as some other format.
DRIVERS = {
    ".tif": "GTiff",
    ".tiff": "GTiff",
    ".asc": "AAIGrid",
    ".nc": "netCDF",
    ".hgt": "SRTMHGT",
    ".hgt.zip": "SRTMHGT",
}


def driver_of(name: str) -> str | None:
    return next((driver for ending, driver in DRIVERS.items() if name.lower().endswith(ending)), None)


def terrain_files(setting: str) -> list[Path]:
    """The rasters in a file, a folder or a pattern such as tiles/*.hgt, or in several of those joined as in PATH."""
    files = []
    for part in [setting] if Path(setting).exists() else setting.split(os.pathsep):
        path = Path(part).expanduser()
        if path.is_dir():
            candidates = list(path.rglob("[!.]*"))
        else:
            candidates = [path] if path.exists() else [Path(name) for name in glob.glob(str(path))]  # noqa: PTH207
        if not (found := sorted(file for file in candidates if driver_of(file.name) and file.is_file())):
            raise UsageError(f"--dem {part}: no terrain file there ({', '.join(DRIVERS)})")
        files += found
    return list(dict.fromkeys(files))
