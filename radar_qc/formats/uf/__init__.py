"""Universal Format. See docs/uf.md."""

from radar_qc.formats.uf.reader import read
from radar_qc.formats.uf.writer import encode, write

__all__ = ["encode", "read", "write"]
