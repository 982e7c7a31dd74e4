"""The parts of JAX's interface for primitives that differ between versions."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
from jax.extend import core

# JAX moved this from `jax.core`.
unmapped_aval = (core if hasattr(core, "unmapped_aval") else jax.core).unmapped_aval


def bind(primitive: core.Primitive, arrays: Sequence[jax.Array], params: Mapping[str, Any]) -> Any:
    """Applies a primitive with the parameters that an equation of a jaxpr holds."""
    prepared: Any = primitive.get_bind_params(params)
    # Older versions pass the functions that a primitive calls as leading arguments.
    functions, keywords = prepared if isinstance(prepared, tuple) else ((), prepared)
    return primitive.bind(*functions, *arrays, **keywords)
