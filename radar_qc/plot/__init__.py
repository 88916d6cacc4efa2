"""Pictures of a sweep before and after cleaning."""

from radar_qc.plot.before_after import draw, save

__all__ = ["draw", "save"]
