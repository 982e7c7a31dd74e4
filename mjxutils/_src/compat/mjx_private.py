"""Accessors for what MJX keeps private. An MJX upgrade is this file's work."""

import functools
import importlib.metadata
import inspect
import pkgutil
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils.types import Model

_EQUALITIES = "equality_connect equality_weld equality_joint equality_tendon"
_ROWS = f"{_EQUALITIES} friction friction_capstan limit_ball limit_slide_hinge limit_tendon"
_CONTACTS = "contact_frictionless contact_pyramidal contact_elliptic"
_PRIVATE_PARTS = {
    "collision_driver": "geom_pairs has_collision_fn collision _COLLISION_FUNC",
    "collision_sdf": "_cylinder collider",
    "constraint": " ".join(f"_efc_{x}" for x in f"{_ROWS} {_CONTACTS}".split())
    + " capstan_refresh_tref",
    "smooth": "solve_m",
    "solver": "Context solve _linesearch _rescale _while_loop_scan math",
    "support": "make_m",
    "types.DataJAX": "contact efc_J efc_aref efc_D efc_force actuator_moment ten_J cinert crb",
    "types.ModelJAX": "cap_wrapid tendon_iscable geom_rbound_hfield dof_hasfrictionloss",
}


def check_private_parts() -> None:
    """One message now, in place of an `AttributeError` deep in some later call."""
    for owner, names in _PRIVATE_PARTS.items():
        try:
            found = pkgutil.resolve_name(f"mujoco.mjx._src.{owner}")
            present = {*dir(found), *getattr(found, "__dataclass_fields__", ())}
        except (ImportError, AttributeError):
            present = set()
        for name in sorted(set(names.split()) - present):
            raise ImportError(
                f"mujoco-mjx {importlib.metadata.version('mujoco-mjx')} has no {owner}.{name}, a "
                "private part that mjxutils needs. Upgrade mjxutils, or install mujoco-mjx 4.2"
            )


check_private_parts()

from mujoco.mjx._src import collision_driver, collision_sdf, constraint, smooth, solver, support  # noqa: E402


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


def field(d: mjx.Data, name: str) -> Any:
    """A field of `MjData` that only MJX's JAX back end has."""
    return getattr(d._impl, name)


def with_fields(d: mjx.Data, **fields: jax.Array) -> mjx.Data:
    return d.replace(_impl=d._impl.replace(**fields))


def with_flag_disabled(m: mjx.Model, flag: mjx.DisableBit) -> mjx.Model:
    return m.tree_replace({"opt.disableflags": m.opt.disableflags | flag})


def mass_matrix(m: mjx.Model, momenta: jax.Array, axes: jax.Array) -> jax.Array:
    """In MJX's storage, dense or sparse."""
    return support.make_m(m, momenta, axes, m.dof_armature)


def solve_mass(m: mjx.Model, d: mjx.Data, force: jax.Array) -> jax.Array:
    return smooth.solve_m(m, d, force)


class ConstraintRows(NamedTuple):
    """MJX's constraint rows, before it works out their softness."""

    jacobian: jax.Array
    pos: jax.Array
    squared_gap: jax.Array  # what the impedance depends on
    invweight: jax.Array
    solref: jax.Array
    solimp: jax.Array
    margin: jax.Array
    frictionloss: jax.Array


def constraint_rows(m: mjx.Model, d: mjx.Data) -> ConstraintRows | None:
    if not d._impl.nefc:
        return None
    kinds = f"{_ROWS} contact_frictionless"
    built = [getattr(constraint, f"_efc_{kind}")(m, d) for kind in kinds.split()]
    cone = getattr(constraint, f"_efc_contact_{m.opt.cone.name.lower()}")
    built += [cone(m, d, condim) for condim in (3, 4, 6)]

    def convert(efc: Any, together: int) -> ConstraintRows:
        squares = jnp.square(efc.pos_aref if together > 1 else efc.pos_imp)
        gap = jnp.repeat(squares.reshape(-1, together).sum(axis=1), together)
        rest = efc.invweight, efc.solref, efc.solimp, efc.margin, efc.frictionloss
        return ConstraintRows(efc.J, efc.pos_aref, gap, *rest)

    # The three rows of a connect share one gap, and so do the six of a weld.
    rows = [convert(x, {0: 3, 1: 6}.get(i, 1)) for i, x in enumerate(built) if x is not None]
    return jax.tree.map(lambda *x: jnp.concatenate(x), *rows)


def constraint_forces(m: mjx.Model, d: mjx.Data, slack: jax.Array) -> jax.Array:
    """The force in each row, as MJX's solver finds it from `J qacc - aref`."""
    d = with_fields(d, efc_J=jax.lax.stop_gradient(d._impl.efc_J), efc_aref=-slack)
    return solver.Context.create(
        m, d.replace(qacc=np.zeros(m.nv, slack.dtype)), grad=False
    ).efc_force


def solve_with_early_exit(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """`mjx.solve` with the same values, and no derivative in reverse mode.

    To have that derivative, MJX scans its line search. Under `vmap` it then makes all of
    `ls_iterations`, 50 by default, where two or three are needed. Solved environments iterate with
    the rest, for a result that is dropped. They must not search: in mere noise it takes longest.
    """

    def line_search(m: mjx.Model, d: mjx.Data, ctx: Any) -> Any:
        progress = jnp.minimum(ctx.prev_cost - ctx.cost, solver.math.norm(ctx.grad))
        # MJX's own test, which it skips if there is to be a single iteration.
        solved = (solver._rescale(m, d, progress) < m.opt.tolerance) & (m.opt.iterations != 1)

        def loop(goes_on: Any, advance: Any, start: Any, limit: int) -> Any:
            # `goes_on` knows the limit.
            return jax.lax.while_loop(lambda search: goes_on(search) & ~solved, advance, start)

        return _copy_with(solver._linesearch, _while_loop_scan=loop)(m, d, ctx)

    return _copy_with(solver.solve, _linesearch=line_search)(m, d)


def refresh_capstans(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    return constraint.capstan_refresh_tref(m, d)


def geom_pairs(m: Model) -> np.ndarray:
    """Rows of two geoms that may collide, lower type first, and the id of their pair or -1."""
    return np.array(list(collision_driver.geom_pairs(m)), int).reshape(-1, 3)


def has_collider(types: np.ndarray) -> np.ndarray:
    """For each row of two geom types, whether MJX can collide them."""
    return np.array([collision_driver.has_collision_fn(*row) for row in types.tolist()], bool)


def cylinder_distance(pos: jax.Array, size: jax.Array) -> jax.Array:
    return collision_sdf._cylinder(pos, size)


@functools.cache
def collision_with_cylinder(distance: Callable[..., jax.Array]) -> Callable[..., mjx.Data]:
    """A copy of `mjx.collision` that calls this in place of `cylinder_distance`."""
    colliders = dict(collision_driver._COLLISION_FUNC)
    for shapes, collider in colliders.items():
        if collider.__module__ == collision_sdf.__name__:
            one_pair = _copy_with(
                inspect.getclosurevars(collider).nonlocals["func"], _cylinder=distance
            )
            colliders[shapes] = collision_sdf.collider(collider.ncon)(one_pair)
    return _copy_with(collision_driver.collision, _COLLISION_FUNC=colliders)


def _copy_with(function: Any, **names: Any) -> Any:
    """A copy of the function in which these globals are others. MJX itself is left as it is."""
    return types.FunctionType(function.__code__, function.__globals__ | names)
