"""A digest of a model's kinematics, by which a function that was compiled for it is found again.

An `MjModel` can be changed in place, so its identity does not tell whether it is still the same.
"""

import hashlib

import jax
import numpy as np

from mjxutils.types import Model

_KINEMATIC_FIELDS = (
    "qpos",
    "body_",
    "jnt_",
    "dof_",
    "geom_",
    "site_",
    "cam_",
    "eq_",
    "tendon_",
    "wrap_",
)
_SHAPE_FIELDS = ("hfield_", "mesh_vert", "mesh_graph")


def kinematic_fingerprint(m: Model, with_shapes: bool) -> bytes:
    """Returns a digest of the fields of a concrete model that inverse kinematics reads.

    Meshes and height fields are large, so they count only `with_shapes`.
    """
    prefixes = _KINEMATIC_FIELDS + (_SHAPE_FIELDS if with_shapes else ())
    digest = hashlib.blake2b()
    for field in dir(m):
        if field.startswith(prefixes):
            values = getattr(m, field)
            if isinstance(values, np.ndarray | jax.Array):
                digest.update(f"{field} {values.dtype} {values.shape}".encode())
                digest.update(values.tobytes())
    return digest.digest()
