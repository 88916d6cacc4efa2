"""An HDF5 file is ODIM_H5, GAMIC or CfRadial. Its members tell which, since many files lack `Conventions`."""

from radar_qc._util.files import Bytes
from radar_qc.formats import by_xradar
from radar_qc.formats.cfradial import netcdf
from radar_qc.formats.cfradial import reader as cfradial
from radar_qc.formats.checks import refusing
from radar_qc.formats.hdf5.node import Node
from radar_qc.formats.odim import reader as odim
from radar_qc.volume import Volume


@refusing("damaged HDF5 file")
def read(data: Bytes) -> Volume:
    root = Node.open(data)
    if "what" in root.members and any(name.startswith("dataset") for name in root.members):
        return odim.read(root)
    if "scan0" in root.members:
        root.check_arrays()
        return by_xradar.read_gamic(data, root)
    return cfradial.read(netcdf.from_hdf5(root))
