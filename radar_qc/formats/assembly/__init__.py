"""Putting a radar's volumes together from a file for each sweep, moment or chunk. Pure: no I/O and no clock.

A file cannot say whether others belong with it, so a radar's recent cycles say what to wait for.
"""

from radar_qc.formats.assembly.joining import join
from radar_qc.formats.assembly.parts import Batch, Cycle, Memory, Part, describe
from radar_qc.formats.assembly.planning import plan

__all__ = ["Batch", "Cycle", "Memory", "Part", "describe", "join", "plan"]
