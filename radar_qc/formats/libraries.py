"""Py-ART, imported when first needed: that takes seconds."""

import os
import runpy
from functools import cache
from importlib import import_module, metadata
from types import ModuleType


def pyart(module: str) -> ModuleType:
    """One of Py-ART's modules, without the banner that it prints."""
    os.environ.setdefault("PYART_QUIET", "1")
    return import_module(f"pyart.{module}")


@cache
def nexrad_sites() -> dict[str, dict[str, float]]:
    """Py-ART's table, with heights in feet, read on its own. Py-ART rescales its copy each time that it uses it."""
    source = metadata.distribution("arm-pyart").locate_file("pyart/io/nexrad_common.py")
    return runpy.run_path(str(source))["NEXRAD_LOCATIONS"]
