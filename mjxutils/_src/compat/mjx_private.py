"""Every use of MJX's private fields and functions. An upgrade of MJX should change only this file.

Importing it checks that the private parts still exist.
"""

import importlib.metadata
import pkgutil
import types
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils.types import Model

T = TypeVar("T")

SignedDistance: TypeAlias = Callable[[jax.Array, jax.Array], jax.Array]
"""The signed distance to a shape, from a point `pos` in its frame and from its `size`."""

# The functions of MJX's `constraint` module that build rows, in the order of their rows. With each
# is the number of consecutive rows that share one impedance. Contacts with friction follow these.
_ROW_BUILDERS = {
    "_efc_equality_connect": 3,
    "_efc_equality_weld": 6,
    "_efc_equality_joint": 1,
    "_efc_equality_tendon": 1,
    "_efc_friction": 1,
    "_efc_friction_capstan": 1,
    "_efc_limit_ball": 1,
    "_efc_limit_slide_hinge": 1,
    "_efc_limit_tendon": 1,
    "_efc_contact_frictionless": 1,
}

# What we need from each module or class of `mujoco.mjx._src`.
_PRIVATE_PARTS = {
    "collision_driver": (
        "geom_pairs",
        "has_collision_fn",
        "_geom_groups",
        "_contact_groups",
        "_numeric",
        "_COLLISION_FUNC",
    ),
    "collision_sdf": ("_sphere", "_capsule", "_ellipsoid", "_cylinder", "_optim"),
    "constraint": (
        *_ROW_BUILDERS,
        "_efc_contact_pyramidal",
        "_efc_contact_elliptic",
        "capstan_refresh_tref",
    ),
    "smooth": ("solve_m",),
    "solver": ("Context", "solve", "_linesearch", "_rescale", "_while_loop_scan", "math"),
    "support": ("make_m",),
    "types.DataJAX": (
        "contact",
        "efc_J",
        "efc_aref",
        "efc_D",
        "efc_force",
        "actuator_moment",
        "ten_J",
        "cinert",
        "crb",
    ),
    "types.ModelJAX": ("cap_wrapid", "tendon_iscable", "geom_rbound_hfield", "dof_hasfrictionloss"),
}


def check_private_parts() -> None:
    """Raises an `ImportError` if MJX lacks a private part, before a later call fails obscurely."""
    for owner, names in _PRIVATE_PARTS.items():
        try:
            found = pkgutil.resolve_name(f"mujoco.mjx._src.{owner}")
            present = {*dir(found), *getattr(found, "__dataclass_fields__", ())}
        except (ImportError, AttributeError):
            present = set()
        missing = sorted(set(names) - present)
        if missing:
            version = importlib.metadata.version("mujoco-mjx")
            raise ImportError(
                f"mujoco-mjx {version} has no {owner}.{missing[0]}, a private part that mjxutils "
                "needs. Upgrade mjxutils, or install mujoco-mjx 4.2"
            )


check_private_parts()

from mujoco.mjx._src import collision_driver, collision_sdf, constraint, smooth, solver, support  # noqa: E402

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
    return getattr(m._impl, field.replace("_frictionloss", "_hasfrictionloss"))


def has_capstan(m: mjx.Model) -> np.ndarray:
    """Returns which entries of the tendons' paths have capstan friction, `(nwrap,)`."""
    return np.isin(np.arange(m.nwrap), m._impl.cap_wrapid)


def has_fluid(m: mjx.Model) -> bool:
    """Returns whether MJX computes fluid forces for this model."""
    return bool(m.opt._impl.has_fluid_params)


def is_cable(m: mjx.Model) -> np.ndarray:
    """Returns which tendons MJX treats as cables, `(ntendon,)`."""
    return m._impl.tendon_iscable


def radii_for_height_fields(m: mjx.Model) -> np.ndarray:
    """Returns the static bounding radii with which MJX collides geoms against height fields."""
    return m._impl.geom_rbound_hfield


def with_flag_disabled(m: mjx.Model, flag: mjx.DisableBit) -> mjx.Model:
    """Returns the model with one more bit set in `opt.disableflags`."""
    return m.tree_replace({"opt.disableflags": m.opt.disableflags | flag})


# The data


def field(d: mjx.Data, name: str) -> Any:
    """Returns a field of `MjData` that MJX keeps in the private part of `Data`."""
    return getattr(d._impl, name)


def with_fields(d: mjx.Data, **fields: jax.Array | mjx.Contact) -> mjx.Data:
    """Returns `d` with new values in its private fields."""
    return d.replace(_impl=d._impl.replace(**fields))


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


def mass_matrix(m: mjx.Model, momenta: jax.Array, axes: jax.Array) -> jax.Array:
    """Returns the mass matrix with its armature, in MJX's storage, which is dense or sparse.

    `axes` is `cdof`, and `momenta` is each axis times the composite inertia that it moves.
    """
    return support.make_m(m, momenta, axes, m.dof_armature)


def solve_mass(m: mjx.Model, d: mjx.Data, force: jax.Array) -> jax.Array:
    """Returns `M⁻¹ force`. `mjx.factor_m` must have run."""
    return smooth.solve_m(m, d, force)


# Constraints and their solver


class ConstraintRows(NamedTuple):
    """MJX's constraint rows, before it computes their impedance and reference acceleration.

    Attributes:
        jacobian: The constraint Jacobian, `(nefc, nv)`.
        pos: Each row's position less its margin, which the reference acceleration corrects.
        squared_violation: The square of the distance on which the row's impedance depends.
        invweight: An estimate of the row's inverse inertia.
        solref: The parameters of its reference acceleration, `(nefc, 2)`.
        solimp: The parameters of its impedance, `(nefc, 5)`.
        margin: The distance within which it is active.
        frictionloss: The largest force of dry friction.
    """

    jacobian: jax.Array
    pos: jax.Array
    squared_violation: jax.Array
    invweight: jax.Array
    solref: jax.Array
    solimp: jax.Array
    margin: jax.Array
    frictionloss: jax.Array


def constraint_rows(m: mjx.Model, d: mjx.Data) -> ConstraintRows | None:
    """Returns the rows of all constraints, or None if the model has none."""
    if not d._impl.nefc:
        return None
    built = [(getattr(constraint, name)(m, d), size) for name, size in _ROW_BUILDERS.items()]
    build_contacts = getattr(constraint, f"_efc_contact_{m.opt.cone.name.lower()}")
    built += [(build_contacts(m, d, condim), 1) for condim in (3, 4, 6)]

    blocks = []
    for efc, group_size in built:
        if efc is None:
            continue
        # The rows of a connect or a weld share the norm of their positions, which MJX keeps in
        # `pos_imp`. Its square is summed afresh, since a norm has no derivative at zero.
        squares = jnp.square(efc.pos_aref if group_size > 1 else efc.pos_imp)
        squared_violation = jnp.repeat(squares.reshape(-1, group_size).sum(axis=1), group_size)
        block = ConstraintRows(
            jacobian=efc.J,
            pos=efc.pos_aref,
            squared_violation=squared_violation,
            invweight=efc.invweight,
            solref=efc.solref,
            solimp=efc.solimp,
            margin=efc.margin,
            frictionloss=efc.frictionloss,
        )
        blocks.append(block)
    return jax.tree.map(lambda *parts: jnp.concatenate(parts), *blocks)


def constraint_forces(m: mjx.Model, d: mjx.Data, acceleration_error: jax.Array) -> jax.Array:
    """Returns the force in each row, as MJX's solver computes it from `J qacc - aref`."""
    # MJX forms that difference itself, so it is given a `qacc` of zero and the negative as `aref`.
    d = with_fields(d, efc_J=jax.lax.stop_gradient(d._impl.efc_J), efc_aref=-acceleration_error)
    d = d.replace(qacc=np.zeros(m.nv, acceleration_error.dtype))
    return solver.Context.create(m, d, grad=False).efc_force


def solve_with_early_exit(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Like `mjx.solve`, with the same values, but its line search stops as soon as it is done.

    MJX runs its line search as a scan, so that reverse mode can differentiate it. Under `vmap` it
    then makes all of `ls_iterations`, 50 by default, where two or three are needed. Here it is a
    while loop, so this function has no derivative in reverse mode.

    Under `vmap`, environments that have converged still iterate with the rest, and their result is
    discarded. They must skip the line search, which takes longest when only noise is left.
    """

    def line_search(m: mjx.Model, d: mjx.Data, ctx: solver.Context) -> solver.Context:
        # This is MJX's own test of convergence, which it skips if there is a single iteration.
        progress = jnp.minimum(ctx.prev_cost - ctx.cost, solver.math.norm(ctx.grad))
        is_within_tolerance = solver._rescale(m, d, progress) < m.opt.tolerance
        has_converged = is_within_tolerance & (m.opt.iterations != 1)

        def while_loop(
            condition: Callable[[T], jax.Array], body: Callable[[T], T], start: T, max_iter: int
        ) -> T:
            del max_iter  # `condition` checks it.
            return jax.lax.while_loop(lambda state: condition(state) & ~has_converged, body, start)

        return _copy_with_globals(solver._linesearch, _while_loop_scan=while_loop)(m, d, ctx)

    return _copy_with_globals(solver.solve, _linesearch=line_search)(m, d)


def refresh_capstans(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Updates the rows of capstan friction, as `mjx.solve` does before it iterates."""
    return constraint.capstan_refresh_tref(m, d)


# Collisions


def geom_pairs(m: Model) -> np.ndarray:
    """Returns a row for each pair of geoms that may collide, `(n, 3)`.

    A row has the two geoms, with the lower type first, and the id of their `<pair>` or -1.
    """
    return np.array(list(collision_driver.geom_pairs(m)), int).reshape(-1, 3)


def has_collider(types: np.ndarray) -> np.ndarray:
    """Returns whether MJX can collide each row of two geom types."""
    return np.array([collision_driver.has_collision_fn(*row) for row in types.tolist()], bool)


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
    for key, rows in collision_driver._geom_groups(m).items():
        slots = collision_driver._COLLISION_FUNC[key.types].ncon
        groups.append(PairGroup(key, key.types, int(key.condim), np.array(rows)[:, :2], slots))
    return groups


def contact_parameters(m: mjx.Model, d: mjx.Data) -> dict[Hashable, mjx.Contact]:
    """Returns each pair's friction, margin and so on, by its group's key, without geometry."""
    return collision_driver._contact_groups(m, d)


def budget(m: Model, name: str) -> int:
    """Returns `max_geom_pairs` or `max_contact_points` as MJX reads it. Negative means no limit."""
    return collision_driver._numeric(m, name)


def collide(m: mjx.Model, d: mjx.Data, group: PairGroup, geoms: np.ndarray | jax.Array) -> Contacts:
    """Runs MJX's collider on `(n, 2)` pairs of a group."""
    return Contacts(*collision_driver._COLLISION_FUNC[group.types](m, d, group.key, geoms))


def signed_distance(shape: str) -> SignedDistance:
    """Returns MJX's signed distance function of a sphere, capsule, ellipsoid or cylinder."""
    return getattr(collision_sdf, f"_{shape}")


def contact_by_descent(
    distances: tuple[SignedDistance, SignedDistance], first: Geom, second: Geom, start: jax.Array
) -> Contacts:
    """Finds one contact by MJX's gradient descent on the signed distances of two geoms."""
    return Contacts(*collision_sdf._optim(*distances, first, second, start))


def _copy_with_globals(function: Callable[..., T], **replacements: object) -> Callable[..., T]:
    """Returns a copy of a function that sees other values of some globals. MJX is not changed."""
    return types.FunctionType(function.__code__, function.__globals__ | replacements)
