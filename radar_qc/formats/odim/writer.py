"""Cleaned volumes as ODIM_H5."""

from radar_qc.cleaned import Cleaned
from radar_qc.formats.checks import refusing
from radar_qc.formats.odim.amend import amend
from radar_qc.formats.odim.convert import convert
from radar_qc.formats.odim.tree import OdimFile
from radar_qc.formats.output import check_replaceable
from radar_qc.settings import Settings


def write(cleaned: Cleaned, settings: Settings) -> bytes:
    check_replaceable(settings.replace, cleaned.volume)
    if not isinstance(source := cleaned.volume.source, OdimFile) or not source.is_copyable:
        return convert(cleaned, settings.replace)
    with refusing("the ODIM_H5 file cannot be copied"):
        return amend(source, cleaned, settings.replace)
