"""Py-ART, imported when first needed: that takes seconds."""

import os
from importlib import import_module
from types import ModuleType


def pyart(module: str) -> ModuleType:
    """One of Py-ART's modules, without the banner that it prints."""
    os.environ.setdefault("PYART_QUIET", "1")
    return import_module(f"pyart.{module}")
