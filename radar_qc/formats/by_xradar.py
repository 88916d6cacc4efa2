"""GAMIC, Furuno and DataMet files, through xradar's readers."""

import io
import tarfile
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from radar_qc._util.files import Bytes
from radar_qc.formats import limits, metadata
from radar_qc.formats.checks import refusing, require
from radar_qc.volume import Instrument, Volume

if TYPE_CHECKING:
    from radar_qc.formats.hdf5.node import Node


def read(data: Bytes) -> Volume:
    """A Furuno sweep, or a DataMet volume, which is a tar file."""
    if data[257:262] != b"ustar":
        return _read(data, "furuno", "scan.scn")  # the suffix tells xradar that an old file is a PPI
    with refusing("damaged tar file"), tarfile.open(fileobj=io.BytesIO(data)) as archive:
        require("./navigation.txt" in archive.getnames(), "an archive of several files: unpack it first, with tar")
    return _read(data, "datamet", "volume.tar")


def read_gamic(data: Bytes, root: "Node") -> Volume:
    """xradar leaves out the radar's name and hardware, which are plain attributes."""

    def number(name: str, of: str) -> float | None:
        value = root.attribute(name, of)
        return None if value is None or isinstance(value, str) else float(value[0])

    volume = _read(data, "gamic", "volume.mvol")
    name, wavelength_m = root.attribute("site_name", "how"), number("radar_wave_length", "scan0/how")
    sweeps = [
        replace(sweep, prt_s=metadata.prt_s(number("PRF", f"scan{index}/how")))
        for index, sweep in enumerate(volume.sweeps)
    ]
    return replace(
        volume,
        site=replace(volume.site, name=name if isinstance(name, str) else ""),
        sweeps=sweeps,
        instrument=Instrument(wavelength_m and 100 * wavelength_m, number("azimuth_beam", "how")),
    )


def _read(data: Bytes, format: str, name: str) -> Volume:
    """Not all of these readers take bytes, so each is given a temporary file."""
    import xradar

    from radar_qc.formats.datatree import from_datatree

    with tempfile.TemporaryDirectory(prefix="radar-qc-") as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, name)
        path.write_bytes(data)
        with refusing(f"damaged {format} file"), getattr(xradar.io, f"open_{format}_datatree")(str(path)) as tree:
            limits.check(
                sum(each.size for node in tree.subtree for each in node.data_vars.values()), limits.MAX_VALUES, "values"
            )
            return replace(from_datatree(tree.load()), format=format)
