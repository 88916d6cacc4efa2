"""NEXRAD and TDWR Level II: whole files with messages 1 or 31, and the chunks of the real-time feed."""

from radar_qc.formats.nexrad.reader import read

__all__ = ["read"]
