"""ODIM_H5, the format of the European weather services."""

from radar_qc.cleaned import Cleaned
from radar_qc.settings import Settings


def write(cleaned: Cleaned, settings: Settings) -> bytes:
    from radar_qc.formats.odim import writer  # which loads h5py

    return writer.write(cleaned, settings)
