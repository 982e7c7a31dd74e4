"""Accessors for what MJX keeps private. An MJX upgrade is this file's work."""

from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx
from mujoco.mjx._src import collision_driver

from mjxutils.types import Model


def actuator_ctrl_spans(m: Model) -> tuple[np.ndarray, np.ndarray]:
    """Returns each actuator's first index in `ctrl`, and its number of inputs."""
    owner = m if isinstance(m, mujoco.MjModel) else m._impl
    if hasattr(owner, "actuator_ctrladr"):
        return owner.actuator_ctrladr, owner.actuator_ctrlnum
    # The JAX back end refuses every actuator that has more or fewer inputs than one.
    return np.arange(m.nu), np.ones(m.nu, int)


def check_mjx_model(m: Any) -> None:
    if not isinstance(m, mjx.Model):
        raise TypeError(
            f"m must be an mjx.Model, not {type(m).__name__}. Call mjx.put_model, or for an "
            "MjModel, the twin in mjxutils.reference"
        )


def check_jax_model(m: Any) -> None:
    check_mjx_model(m)
    if m.impl != mjx.Impl.JAX:
        raise NotImplementedError(
            f"this needs MJX's JAX back end, not {m.impl.value}: use mjx.put_model(m, impl='jax')"
        )


def field_path(m: Model, field: str) -> str:
    """Where a field of `MjModel` is in this model."""
    return f"_impl.{field}" if field == "wrap_capstan" and isinstance(m, mjx.Model) else field


def has_friction_loss(m: mjx.Model, field: str) -> np.ndarray:
    """Which entries of `dof_frictionloss` or `tendon_frictionloss` have a constraint."""
    return getattr(m._impl, field.replace("_", "_has"))


def has_capstan(m: mjx.Model) -> np.ndarray:
    return np.isin(np.arange(m.nwrap), m._impl.cap_wrapid)


def has_fluid(m: mjx.Model) -> bool:
    return bool(m.opt._impl.has_fluid_params)


def is_cable(m: mjx.Model) -> np.ndarray:
    return m._impl.tendon_iscable


def radii_for_height_fields(m: mjx.Model) -> np.ndarray:
    return m._impl.geom_rbound_hfield


def blank_data(
    m: mjx.Model, qpos: jax.Array, mocap_pos: jax.Array, mocap_quat: jax.Array
) -> mjx.Data:
    """Enough `Data` for kinematics and transmissions, without the cost of `mjx.make_data`."""

    def zeros(*shape: int) -> jax.Array:
        return jnp.zeros(shape, qpos.dtype)

    def blank(kind: Any, **given: Any) -> Any:
        return kind(**{field.name: None for field in kind.fields()} | given)

    return blank(
        mjx.Data,
        qpos=qpos,
        mocap_pos=mocap_pos,
        mocap_quat=mocap_quat,
        qvel=zeros(m.nv),
        xpos=zeros(m.nbody, 3),
        cam_xpos=zeros(m.ncam, 3),
        cam_xmat=zeros(m.ncam, 3, 3),
        cdof=zeros(m.nv, 6),
        ten_length=zeros(m.ntendon),
        _impl=blank(mjx.DataJAX, ten_J=zeros(m.ntendon, m.nv), actuator_moment=zeros(m.nu, m.nv)),
    )


def tendon_jacobian(d: mjx.Data) -> jax.Array:
    return d._impl.ten_J


def actuator_moments(d: mjx.Data) -> jax.Array:
    return d._impl.actuator_moment


def geom_pairs(m: Model) -> np.ndarray:
    """Rows of two geoms that may collide, lower type first, and the id of their pair or -1."""
    return np.array(list(collision_driver.geom_pairs(m)), int).reshape(-1, 3)


def has_collider(types: np.ndarray) -> np.ndarray:
    """For each row of two geom types, whether MJX can collide them."""
    return np.array([collision_driver.has_collision_fn(*row) for row in types.tolist()], bool)
