"""`mj_setConst` as a pure function."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private
from mjxutils._src.dynamics import armature
from mjxutils._src.dynamics.inverse_dynamics import whiten
from mjxutils._src.editing.arguments import check_unbatched
from mjxutils._src.editing.locked_rows import FRICTION_LOSSES, simple_bodies
from mjxutils._src.editing.value_checks import PLACEHOLDER, check_unlocked
from mjxutils._src.kinematics.from_data import get_frame_jacobian
from mjxutils._src.kinematics.refresh_data import refresh_kinematics
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import direction_and_length
from mjxutils._src.math.vectors import PoseTuple
from mjxutils._src.model.addresses import FREE, coordinates
from mjxutils._src.model.element_types import body_equalities, is_one_of
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.tree import subtree_mask
from mjxutils._src.validation import is_concrete


def set_const(m: mjx.Model) -> mjx.Model:
    """Returns `m` with the fields that are derived from others brought up to date.

    It matches `mj_setConst` in every field that MJX reads. Without it, a model whose masses have
    changed has contacts of the wrong softness. Like C, it leaves what only the compiler derives:
    damping from a `dampratio`, spring lengths, muscles' length ranges and `stat`.

    >>> heavier = mxu.set_const(m.replace(body_mass=2 * m.body_mass))
    >>> round(float(heavier.body_subtreemass[0] / m.body_subtreemass[0]), 3)
    2.0
    """
    mjx_private.check_jax_model(m)
    check_unbatched(m)
    if is_concrete(m.body_gravcomp) and np.any(np.asarray(m.body_gravcomp)):
        m = m.replace(flg_gravcomp=True)
    losses = {field: getattr(m, field) for field in FRICTION_LOSSES}
    for field, values in losses.items():
        if is_concrete(values):
            check_unlocked(m, field, np.asarray(values) != 0)
    return m.replace(**derive(m), **{f: nonzero_friction_loss(m, f, x) for f, x in losses.items()})


def nonzero_friction_loss(m: mjx.Model, field: str, values: jax.Array) -> jax.Array:
    """MJX takes a row of friction loss whose limit is zero to have no limit, and locks up."""
    return jnp.where(
        mjx_private.has_friction_loss(m, field) & (values == 0), values + PLACEHOLDER, values
    )


# One program, also outside jit, where MJX's stages would compile hundreds of small ones.
@jax.jit
def derive(m: mjx.Model) -> dict[str, jax.Array]:
    """The derived fields, by name."""
    with jax.default_matmul_precision("highest"):
        masses = parameter(m, "body_mass", m.qpos0.dtype)
        mocaps = m.body_mocapid >= 0
        d = mjx_private.blank_data(m, m.qpos0, m.body_pos[mocaps], m.body_quat[mocaps])
        d = refresh_kinematics(m, d)
        m = m.replace(wrap_prm=_spool_windings(m, d))
        d = mjx.transmission(m, mjx.tendon(m, d))
        fields = {
            **_inverse_weights(m, d),
            **_bounds(m),
            **_cameras(m, d),
            "body_subtreemass": jnp.where(subtree_mask(m), masses, 0).sum(axis=1),
            "eq_data": _equality_data(m, d),
            "tendon_length0": d.ten_length,
            "wrap_prm": m.wrap_prm,
        }
    return {name: value.astype(getattr(m, name).dtype) for name, value in fields.items()}


def _rigid_mass_matrix(m: mjx.Model, d: mjx.Data, jacp: jax.Array, jacr: jax.Array) -> jax.Array:
    """As a sum of squares. In float32, composite inertias lose the spin of a thin rod."""
    rows = jnp.concatenate([jacp, d.ximat.mT @ jacr], axis=1)
    weights = jnp.concatenate([jnp.tile(m.body_mass[:, None], 3), m.body_inertia], axis=1)
    return jnp.einsum("bki,bk,bkj->ij", rows, weights.astype(rows.dtype), rows)


def _inverse_weights(m: mjx.Model, d: mjx.Data) -> dict[str, jax.Array]:
    """How much each body, joint, tendon and actuator gives way under a unit force."""
    dtype, eye = d.qpos.dtype, jnp.eye(m.nv, dtype=d.qpos.dtype)
    tendons, moments = mjx_private.field(d, "ten_J"), mjx_private.field(d, "actuator_moment")
    jacobians = get_frame_jacobian(m, d, np.arange(m.nbody), "inertial")
    matrix = _rigid_mass_matrix(m, d, *jacobians) + armature.dof_armature(m, dtype) * eye
    diagonal = jnp.diag(matrix)
    matrix += armature.tendon_inertia(m, tendons, armature.tendon_armature(m, dtype))
    root = whiten(matrix, eye)  # M⁻¹ is root @ root.T

    def mobility(rows: jax.Array) -> jax.Array:
        return jnp.square(rows @ root).sum(axis=-1)

    bodies = jnp.stack([mobility(half).mean(axis=-1) for half in jacobians], axis=-1)

    # The three axes of a rotation share their mean, and so do those of a free translation.
    translations = m.jnt_dofadr[m.jnt_type == FREE, None] + np.arange(3)
    triples = np.concatenate([coordinates(m).quat_dof, translations])
    dofs = jnp.square(root).sum(axis=-1)
    dofs = dofs.at[triples].set(dofs[triples].mean(axis=-1, keepdims=True))

    # For a simple body that only slides, C takes the mass alone.
    slides = simple_bodies(m, 2)
    plain = 1 / jnp.where(slides, m.body_mass, 1)
    return {
        "body_invweight0": jnp.where(slides[:, None], plain[:, None] * np.array([1, 0]), bodies),
        "dof_invweight0": jnp.where(slides[m.dof_bodyid], plain[m.dof_bodyid], dofs),
        "dof_M0": diagonal,
        "tendon_invweight0": mobility(tendons),
        "actuator_acc0": direction_and_length(moments @ root @ root.T)[1],
    }


def _bounds(m: mjx.Model) -> dict[str, jax.Array]:
    """Planes have none, and meshes and height fields keep those of their assets."""
    geom, size = mujoco.mjtGeom, vectors.split(m.geom_size)
    radius, half_length, _ = size
    boxes = {
        geom.mjGEOM_SPHERE: (radius, radius, radius),
        geom.mjGEOM_CAPSULE: (radius, radius, radius + half_length),
        geom.mjGEOM_CYLINDER: (radius, radius, half_length),
        geom.mjGEOM_ELLIPSOID: size,
        geom.mjGEOM_BOX: size,
    }
    corners = {geom.mjGEOM_CYLINDER: (radius, half_length), geom.mjGEOM_BOX: size}
    bound, aabb = m.geom_rbound, m.geom_aabb.reshape(-1, 6)
    for geom_type, box in boxes.items():
        ids, extent = np.flatnonzero(is_one_of(m.geom_type, geom_type)), vectors.stack(box)
        aabb = aabb.at[ids, 3:].set(extent[ids])
        if geom_type in corners:
            bound = bound.at[ids].set(
                jnp.linalg.norm(vectors.stack(corners[geom_type])[ids], axis=1)
            )
        else:
            bound = bound.at[ids].set(extent[ids].max(axis=1))
    return {"geom_rbound": bound, "geom_aabb": aabb.reshape(m.geom_aabb.shape)}


def _placements(d: mjx.Data, bodies: np.ndarray) -> PoseTuple:
    return PoseTuple(vectors.split(d.xpos[bodies]), vectors.split(d.xquat[bodies]))


def _cameras(m: mjx.Model, d: mjx.Data) -> dict[str, jax.Array]:
    """Where cameras would be if they were fixed, which is where tracking ones start."""
    mount = PoseTuple(vectors.split(m.cam_pos), vectors.split(m.cam_quat))
    camera = vectors.compose(_placements(d, m.cam_bodyid), mount)
    pos = vectors.stack(camera.pos)
    watched = np.where(m.cam_targetbodyid >= 0, m.cam_targetbodyid, m.cam_bodyid)
    return {
        "cam_pos0": pos - d.xpos[m.cam_bodyid],
        "cam_poscom0": pos - d.subtree_com[watched],
        "cam_mat0": vectors.stack_matrix(camera.quat),
    }


def _equality_data(m: mjx.Model, d: mjx.Data) -> jax.Array:
    """Completes connects and welds between bodies, so that they hold at `qpos0`."""

    def seen_from(viewer: np.ndarray, owner: np.ndarray, anchor: jax.Array) -> jax.Array:
        """An anchor on one body and that body's orientation, in the frame of another."""
        frame = _placements(d, viewer)
        back = vectors.conjugate(frame.quat)
        pos, quat = vectors.compose(
            _placements(d, owner), PoseTuple(vectors.split(anchor), vectors.IDENTITY)
        )
        return vectors.stack(
            (*vectors.rotate(vectors.sub(pos, frame.pos), back), *vectors.multiply(back, quat))
        )

    data, first, second = m.eq_data, m.eq_obj1id, m.eq_obj2id
    connects, welds = map(np.flatnonzero, body_equalities(m))
    anchors = seen_from(second[connects], first[connects], data[connects, :3])[:, :3]
    data = data.at[connects, 3:6].set(anchors)

    rows: Any = data[welds]
    given = (
        rows[:, 3:10].at[:, 3:].set(vectors.stack(vectors.normalize(vectors.split(rows[:, 6:10]))))
    )
    follows = (rows[:, 11:] != 0) | ~rows[:, 6:10].any(axis=1, keepdims=True)
    poses = jnp.where(follows, seen_from(first[welds], second[welds], rows[:, :3]), given)
    return data.at[welds, 3:10].set(poses)


def _spool_windings(m: mjx.Model, d: mjx.Data) -> jax.Array:
    """`wrap_prm`, with each spool's winding angle moved to the nearest one that its path allows."""
    spools = np.flatnonzero(is_one_of(m.wrap_type, mujoco.mjtWrap.mjWRAP_SPOOL))
    if not spools.size:
        return m.wrap_prm
    drums, following = m.wrap_objid[spools], m.wrap_objid[spools + 1]
    is_site = is_one_of(m.wrap_type[spools + 1], mujoco.mjtWrap.mjWRAP_SITE)
    guide = jnp.concatenate([d.geom_xpos, d.site_xpos])[following + m.ngeom * is_site]
    start, end = (
        guide - d.geom_xpos[drums],
        d.site_xpos[m.wrap_objid[spools - 1]] - d.geom_xpos[drums],
    )

    bodies, axis = m.geom_bodyid[drums], d.geom_xmat[drums, :, 2]
    hinge = d.xaxis[m.body_jntadr[bodies] + m.body_jntnum[bodies] - 1]
    axis *= jnp.sign(jnp.vecdot(hinge, axis))[:, None]
    cos = jnp.vecdot(start, end) - jnp.vecdot(start, axis) * jnp.vecdot(end, axis)
    angle = jnp.arctan2(jnp.vecdot(axis, jnp.cross(start, end)), cos)
    turns = jnp.round((m.wrap_prm[spools] - angle) / math.tau)
    return m.wrap_prm.at[spools].set(angle + math.tau * turns)
