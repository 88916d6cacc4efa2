"""CfRadial 1 and 2. Py-ART's Radar and xradar's DataTree are the same two layouts in memory."""

from radar_qc.cleaned import Cleaned
from radar_qc.settings import Settings


def write(cleaned: Cleaned, settings: Settings) -> bytes:
    from radar_qc.formats.cfradial import writer  # which loads h5py

    return writer.write(cleaned, settings)
