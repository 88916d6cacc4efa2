"""Weather-radar quality control. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

from radar_qc.errors import InputError, UsageError

if TYPE_CHECKING:
    from radar_qc.api import Cleaner, clean, gate_filter, read_datatree, read_radar

__all__ = ["Cleaner", "InputError", "UsageError", "clean", "gate_filter", "read_datatree", "read_radar"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import the numerical libraries on first use."""
        if name in __all__:
            return getattr(import_module("radar_qc.api"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
