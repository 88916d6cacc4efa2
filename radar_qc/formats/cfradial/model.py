"""NetCDF's model of groups, variables and attributes, whose parts are read when they are asked for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True, eq=False)
class Variable:
    shape: tuple[int, ...]
    dtype: np.dtype
    dimensions: Callable[[], tuple[str, ...]]
    attributes: Callable[[], Mapping[str, Any]]
    load: Callable[[], NDArray]  # the values as they are stored

    @classmethod
    def of(cls, dimensions: tuple[str, ...], values: ArrayLike, attributes: Mapping[str, Any] = {}) -> Self:
        array = np.asarray(values)
        return cls(array.shape, array.dtype, lambda: dimensions, lambda: attributes, lambda: array)


@dataclass(frozen=True, eq=False)
class Group:
    attributes: Mapping[str, Any]
    variables: dict[str, Variable]
    groups: dict[str, "Group"] = field(default_factory=dict)
    dimensions: dict[str, int] = field(default_factory=dict)  # those declared here; variables may imply others


def text(value: object) -> str:
    """An attribute, or one row of a character variable, as a string."""
    array = np.asarray(value).ravel()
    if array.dtype.kind == "S":
        return array.tobytes().partition(b"\0")[0].decode(errors="replace").strip()
    first = array[0] if array.size else ""
    return text(first) if isinstance(first, bytes) else first.strip() if isinstance(first, str) else ""
