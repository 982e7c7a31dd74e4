"""The base class of the motors' parameters."""

import dataclasses
from typing import Any, Self, TypeAlias, dataclass_transform

import jax

from mjxutils.types import Values

PerMotor: TypeAlias = Any
"""A parameter: one number for all motors, or a list or an array with an entry for each."""


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Parameters:
    """Makes its subclasses frozen dataclasses and pytrees, so that every number can be traced.

    The leaves are in the order of the fields. `chex.dataclass` would sort them by name.
    """

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, kw_only=True)(cls))

    def replace(self, **changes: "Values | Parameters | None") -> Self:
        """Returns a copy in which the named fields have new values."""
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]
