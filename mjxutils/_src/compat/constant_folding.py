"""A bug in the CPU compiler of JAX 0.8.0 and 0.8.1.

If both `table` and `indices` are constants, it scrambles the result of arithmetic on
`table[:, indices]`. `vmap` can make that pattern out of any indexing, so we cannot rule it out.
"""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from mjxutils._src.user_warnings import warn

_HAS_BUG = jax.__version_info__ < (0, 8, 2)

if _HAS_BUG:
    warn(
        f"on a CPU, JAX {jax.__version__} can compile the indexing of constant arrays to wrong "
        "results. Upgrade to JAX 0.8.2 or later"
    )


def as_table(values: ArrayLike) -> jax.Array:
    """Returns an array that is safe to index along a later axis, even if it is a constant."""
    table = jnp.asarray(values)
    return jax.lax.optimization_barrier(table) if _HAS_BUG else table
