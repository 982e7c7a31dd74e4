"""Every use of MJX's private fields and functions. `private_parts.py` looks them up."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat.engine import HAS_CABLES
from mjxutils._src.compat.private_parts import private_field, private_name
from mjxutils._src.compat.versions import MUJOCO
from mjxutils.types import Model

T = TypeVar("T")

SignedDistance: TypeAlias = Callable[[jax.Array, jax.Array], jax.Array]
"""The signed distance to a shape, from a point `pos` in its frame and from its `size`."""


# The model


def check_mjx_model(m: object) -> None:
    """Raises a `TypeError` unless `m` is an `mjx.Model`."""
    if not isinstance(m, mjx.Model):
        raise TypeError(
            f"m must be an mjx.Model, not {type(m).__name__}. Call mjx.put_model, or for an "
            "MjModel, use the reference implementation in mjxutils.reference"
        )


def check_jax_model(m: mjx.Model) -> None:
    """Raises unless `m` is an `mjx.Model` on the JAX back end."""
    check_mjx_model(m)
    if m.impl != mjx.Impl.JAX:
        raise NotImplementedError(
            f"this needs MJX's JAX back end, not {m.impl.value}: use mjx.put_model(m, impl='jax')"
        )


def actuator_ctrl_spans(m: Model) -> tuple[np.ndarray, np.ndarray]:
    """Returns each actuator's first index in `ctrl`, and its number of inputs."""
    owner = m if isinstance(m, mujoco.MjModel) else m._impl
    if hasattr(owner, "actuator_ctrladr"):
        return owner.actuator_ctrladr, owner.actuator_ctrlnum
    # The JAX back end accepts only actuators that have exactly one input.
    return np.arange(m.nu), np.ones(m.nu, int)


def field_path(m: Model, field: str) -> str:
    """Returns the dotted path at which this model keeps a field of `MjModel`."""
    if field == "wrap_capstan" and isinstance(m, mjx.Model):
        return f"_impl.{field}"
    return field


def has_friction_loss(m: mjx.Model, field: str) -> np.ndarray:
    """Returns which entries of `dof_frictionloss` or `tendon_frictionloss` have a constraint."""
    return private_field(m, field.replace("_frictionloss", "_hasfrictionloss"))


def has_capstan(m: mjx.Model) -> np.ndarray:
    """Returns which entries of the tendons' paths have capstan friction, `(nwrap,)`."""
    return np.isin(np.arange(m.nwrap), private_field(m, "cap_wrapid"))


def capstan_tendons(m: mjx.Model) -> np.ndarray:
    """Returns the tendon of each row of capstan friction."""
    return private_field(m, "cap_tendonid") if MUJOCO >= (4, 2) else np.zeros(0, int)


def has_fluid(m: mjx.Model) -> bool:
    """Returns whether MJX computes fluid forces for this model."""
    return bool(private_field(m.opt, "has_fluid_params"))


def is_cable(m: mjx.Model) -> np.ndarray:
    """Returns which tendons MJX treats as cables, `(ntendon,)`."""
    return private_field(m, "tendon_iscable") if HAS_CABLES else np.zeros(m.ntendon, bool)


def radii_for_height_fields(m: mjx.Model) -> np.ndarray:
    """Returns the static bounding radii with which MJX collides geoms against height fields."""
    return private_field(m, "geom_rbound_hfield")


def wraps_inside(m: mjx.Model) -> np.ndarray:
    """Returns, for each geom in a tendon's path, whether MJX takes its side site to be inside."""
    return private_field(m, "is_wrap_inside")


def with_wraps_outside(m: mjx.Model) -> mjx.Model:
    """Returns the model in which every tendon wraps around the outside of its geoms."""
    return m.tree_replace({"_impl.is_wrap_inside": np.zeros_like(wraps_inside(m))})


def nearest_setpoints(m: mjx.Model, d: mjx.Data, ids: np.ndarray, act: jax.Array) -> jax.Array:
    """Shifts the activations of those actuators that are rotary servos by whole turns.

    `ids` has the actuator of each activation. Each ends up nearest to its actuator's length.
    """
    if MUJOCO < (3, 14):
        return act
    periods = private_name("forward._wrap_period")(m)
    return private_name("forward._wrap_setpoint")(act, d.actuator_length[ids], periods[ids])


def with_flag_disabled(m: mjx.Model, flag: mjx.DisableBit) -> mjx.Model:
    """Returns the model with one more bit set in `opt.disableflags`."""
    return m.tree_replace({"opt.disableflags": m.opt.disableflags | flag})


# The data

_RENAMED = {} if MUJOCO >= (3, 10) else {"M": "qM"}


def field(d: mjx.Data, name: str) -> Any:
    """Returns a field of `MjData` that MJX keeps in the private part of `Data`."""
    return private_field(d, _RENAMED.get(name, name))


def with_fields(d: mjx.Data, **fields: jax.Array | mjx.Contact) -> mjx.Data:
    """Returns `d` with new values in its private fields."""
    for name in fields:
        field(d, name)  # raises if MJX has moved it
    renamed = {_RENAMED.get(name, name): value for name, value in fields.items()}
    return d.replace(_impl=d._impl.replace(**renamed))


def blank_data(
    m: mjx.Model, qpos: jax.Array, mocap_pos: jax.Array, mocap_quat: jax.Array
) -> mjx.Data:
    """Returns enough `Data` for kinematics and transmissions, without the cost of `make_data`."""

    def zeros(*shape: int) -> jax.Array:
        return jnp.zeros(shape, qpos.dtype)

    def with_others_none(cls: type[mjx.Data | mjx.DataJAX], **given: object) -> mjx.Data:
        return cls(**{field.name: None for field in cls.fields()} | given)

    private = with_others_none(
        mjx.DataJAX, ten_J=zeros(m.ntendon, m.nv), actuator_moment=zeros(m.nu, m.nv)
    )
    return with_others_none(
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
        _impl=private,
    )


# The mass matrix


def solve_mass(m: mjx.Model, d: mjx.Data, force: jax.Array) -> jax.Array:
    """Returns `M⁻¹ force`. `mjx.factor_m` must have run."""
    return private_name("smooth.solve_m")(m, d, force)


def velocity_derivative(m: mjx.Model, d: mjx.Data) -> jax.Array | None:
    """Returns the derivative of actuator and passive forces by `qvel` that implicitfast uses."""
    return private_name("derivative.deriv_smooth_vel")(m, d)


# Constraints and their solver


def row_types(m: mjx.Model, d: mjx.Data) -> np.ndarray:
    """Returns the `mjtConstraint` of each row that MJX lays out for this model."""
    return private_name("constraint.make_efc_type")(m, private_field(d, "contact").dim)


def constraint_forces(m: mjx.Model, d: mjx.Data, acceleration_error: jax.Array) -> jax.Array:
    """Returns the force in each row, as MJX's solver computes it from `J qacc - aref`."""
    # MJX forms that difference itself, so it is given a `qacc` of zero and the negative as `aref`.
    d = with_fields(
        d, efc_J=jax.lax.stop_gradient(private_field(d, "efc_J")), efc_aref=-acceleration_error
    )
    d = d.replace(qacc=np.zeros(m.nv, acceleration_error.dtype))
    return private_name("solver.Context").create(m, d, grad=False).efc_force


def refresh_capstans(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Updates the rows of capstan friction, as `mjx.solve` does before it iterates."""
    return private_name("constraint.capstan_refresh_tref")(m, d) if MUJOCO >= (4, 2) else d


# Collisions


def has_collider(types: np.ndarray) -> np.ndarray:
    """Returns whether MJX can collide each row of two geom types."""
    has_collision_fn = private_name("collision_driver.has_collision_fn")
    return np.array([has_collision_fn(*row) for row in types.tolist()], bool)


class PairGroup(NamedTuple):
    """Pairs of geoms that one call of a collider tests.

    Attributes:
        key: What MJX identifies the group by.
        types: The types of the two geoms, the lower first.
        condim: The dimension of the contacts.
        geoms: The ids of each pair's geoms, `(n, 2)`.
        slots_per_pair: How many contacts the collider returns for each pair.
    """

    key: Hashable
    types: tuple[int, int]
    condim: int
    geoms: np.ndarray
    slots_per_pair: int


class Geom(NamedTuple):
    """A geom's position, rotation matrix and size."""

    pos: jax.Array
    mat: jax.Array
    size: jax.Array


class Contacts(NamedTuple):
    """What a collider finds, with a leading axis if there are several contacts.

    Attributes:
        dist: The signed distance, negative in penetration.
        pos: The point midway between the two surfaces.
        frame: The rows are the normal, from the first geom to the second, and two tangents.
    """

    dist: jax.Array
    pos: jax.Array
    frame: jax.Array


def pair_groups(m: mjx.Model) -> list[PairGroup]:
    """Returns the pairs of geoms that may collide, in MJX's groups and order."""
    groups = []
    for key, rows in private_name("collision_driver._geom_groups")(m).items():
        slots = private_name("collision_driver._COLLISION_FUNC")[key.types].ncon
        groups.append(PairGroup(key, key.types, int(key.condim), np.array(rows)[:, :2], slots))
    return groups


def contact_parameters(m: mjx.Model, d: mjx.Data) -> dict[Hashable, mjx.Contact]:
    """Returns each pair's friction, margin and so on, by its group's key, without geometry."""
    return private_name("collision_driver._contact_groups")(m, d)


def budget(m: Model, name: str) -> int:
    """Returns `max_geom_pairs` or `max_contact_points` as MJX reads it. Negative means no limit."""
    return private_name("collision_driver._numeric")(m, name)


def collide(m: mjx.Model, d: mjx.Data, group: PairGroup, geoms: np.ndarray | jax.Array) -> Contacts:
    """Runs MJX's collider on `(n, 2)` pairs of a group."""
    collider = private_name("collision_driver._COLLISION_FUNC")[group.types]
    return Contacts(*collider(m, d, group.key, geoms))


def signed_distance(shape: str) -> SignedDistance:
    """Returns MJX's signed distance function of a capsule, ellipsoid or cylinder."""
    return private_name(f"collision_sdf._{shape}")


def contact_by_descent(
    distances: tuple[SignedDistance, SignedDistance], first: Geom, second: Geom, start: jax.Array
) -> Contacts:
    """Finds one contact by MJX's gradient descent on the signed distances of two geoms."""
    return Contacts(*private_name("collision_sdf._optim")(*distances, first, second, start))
