"""Cleaned volumes as ODIM_H5."""

from radar_qc.cleaned import Cleaned
from radar_qc.formats.checks import refusing
from radar_qc.formats.masking import find_masks, with_masks
from radar_qc.formats.odim.amend import amend
from radar_qc.formats.odim.convert import convert
from radar_qc.formats.odim.tree import OdimFile
from radar_qc.formats.output import replaced_names
from radar_qc.settings import Settings


def write(cleaned: Cleaned, settings: Settings) -> bytes:
    volume, source = cleaned.volume, cleaned.volume.source
    masks = find_masks(cleaned, settings)
    if not isinstance(source, OdimFile) or not source.is_copyable:
        return convert(with_masks(cleaned, masks), replaced_names(settings.replace, volume, converted=True))
    with refusing("the ODIM_H5 file cannot be copied"):
        return amend(
            source, cleaned, replaced_names(settings.replace, volume, converted=False), masks, settings.utc_offset
        )
