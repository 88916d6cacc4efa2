"""CfRadial in a classic NetCDF file."""

from radar_qc._util.files import Bytes
from radar_qc.formats.cfradial import netcdf
from radar_qc.formats.cfradial import reader as cfradial
from radar_qc.formats.checks import refusing, require
from radar_qc.volume import Volume


@refusing("damaged NetCDF file")
def read(data: Bytes) -> Volume:
    require(data[3:4] != b"\x05", "NetCDF's 64-bit data variant is not supported; convert it with nccopy -k nc4")
    return cfradial.read(netcdf.from_classic(data))
