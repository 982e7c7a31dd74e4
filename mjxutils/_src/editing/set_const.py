"""Recomputes a model's constants after an edit: MuJoCo's `mj_setConst` as a pure function.

The constants, or derived fields, are quantities that MuJoCo evaluates once at the reference
configuration `qpos0`. They go stale when a mass, an inertia, a pose or a size changes.
"""

import math

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils._src.compat import mjx_private, model_fields, versions, warp
from mjxutils._src.dynamics import armature
from mjxutils._src.dynamics.mass_matrix import whiten
from mjxutils._src.editing.field_access import check_unbatched
from mjxutils._src.editing.locked_rows import FRICTION_LOSSES, is_simple_sliding
from mjxutils._src.editing.value_checks import PLACEHOLDER, check_unlocked
from mjxutils._src.kinematics.from_data import get_frame_jacobian
from mjxutils._src.kinematics.refresh_data import refresh_kinematics
from mjxutils._src.kinematics.tendons import tendon
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import direction_and_length, standard_promotion
from mjxutils._src.math.vectors import PoseTuple
from mjxutils._src.model.addresses import FREE, coordinates
from mjxutils._src.model.element_types import body_equalities, is_one_of
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.tree import subtree_mask
from mjxutils._src.validation import is_concrete


def set_const(m: mjx.Model) -> mjx.Model:
    """Recomputes the model's constants after an edit, as `mj_setConst` does.

    MuJoCo derives some fields from others: subtree masses, the inverse weights that scale the
    softness of constraints, geom bounds, tendon lengths, camera poses and equality anchors. If you
    change a mass with `m.replace` and skip this call, contacts have the wrong softness.
    `edit_model` and `randomize_model` do it for you.

    The result matches `mj_setConst` in every field that MJX reads. Like that function, it does not
    update what only the compiler derives: damping from a `dampratio`, spring lengths and the
    length ranges of muscles. `stat` is not updated either.

    Args:
        m: An unbatched `mjx.Model` of either back end. Its parameters may be traced.

    Returns:
        The model with its derived fields up to date.

    Raises:
        ValueError: If friction loss was set where the model was compiled without any, so that MJX
            would ignore it. See `make_editable`.

    Example:
        >>> xml = '<mujoco><worldbody><body><joint/><geom size="1" mass="2"/></body></worldbody>'
        >>> ball = mjx.put_model(mujoco.MjModel.from_xml_string(xml + "</mujoco>"))
        >>> heavier = ball.replace(body_mass=3 * ball.body_mass)
        >>> float(heavier.body_subtreemass[0]), float(mxu.set_const(heavier).body_subtreemass[0])
        (2.0, 6.0)
    """
    warp.check_jax_or_warp_model(m)
    check_unbatched(m)
    if is_concrete(m.body_gravcomp) and np.any(np.asarray(m.body_gravcomp)):
        m = model_fields.with_gravcomp(m)
    for field in FRICTION_LOSSES:
        values = getattr(m, field)
        if is_concrete(values):
            check_unlocked(m, field, np.asarray(values) != 0)

    fields = compute_derived_fields(warp.as_jax_model(m))
    fields |= warp.private_derived_fields(m, {"opt.impratio": m.opt.impratio})
    for field in FRICTION_LOSSES:
        fields[field] = nonzero_friction_loss(m, field, getattr(m, field))
    return m.tree_replace(fields)


def nonzero_friction_loss(m: mjx.Model, field: str, values: jax.Array) -> jax.Array:
    """Replaces a friction loss of zero with a tiny one wherever the model has a constraint for it.

    The JAX back end treats a bound of zero on the friction force as none, and locks the joint.
    """
    if warp.is_warp(m):
        return values
    would_lock = mjx_private.has_friction_loss(m, field) & (values == 0)
    # Adding, and not substituting, keeps the derivative with respect to the value.
    return jnp.where(would_lock, values + PLACEHOLDER, values)


# Without this jit, an eager call would compile hundreds of small programs in MJX's stages.
@jax.jit
def compute_derived_fields(m: mjx.Model) -> dict[str, jax.Array]:
    """Evaluates every derived field at `qpos0`, and returns them by name."""
    with jax.default_matmul_precision("highest"):
        masses = parameter(m, "body_mass", m.qpos0.dtype)
        is_mocap = m.body_mocapid >= 0
        d = mjx_private.blank_data(m, m.qpos0, m.body_pos[is_mocap], m.body_quat[is_mocap])
        d = refresh_kinematics(m, d)
        # Tendon lengths depend on the winding angles, so those come first.
        m = m.replace(wrap_prm=_spool_winding_angles(m, d))
        # MJX's stages rely on implicit promotion, which the caller may have turned off.
        with standard_promotion():
            d = mjx.transmission(m, tendon(m, d))
        fields = {
            **_inverse_weights(m, d),
            **_geom_bounds(m),
            **_camera_poses(m, d),
            "body_subtreemass": jnp.where(subtree_mask(m), masses[None, :], 0).sum(axis=1),
            "eq_data": _equality_data(m, d),
            "tendon_length0": d.ten_length,
            "wrap_prm": m.wrap_prm,
        }
    return {
        name: value.astype(getattr(m, name).dtype)
        for name, value in fields.items()
        if not versions.is_static(name)
    }


def _rigid_mass_matrix(m: mjx.Model, d: mjx.Data, jacp: jax.Array, jacr: jax.Array) -> jax.Array:
    """Returns the mass matrix without armature, as the sum of `Jᵀ I J` over the bodies.

    The composite rigid body algorithm would be cheaper, but in float32 it loses a small inertia,
    such as that of a thin rod about its own axis, to cancellation.
    """
    # In each body's principal axes, its spatial inertia is diagonal.
    jacobians = jnp.concatenate([jacp, d.ximat.mT @ jacr], axis=1)
    inertias = jnp.concatenate([jnp.tile(m.body_mass[:, None], 3), m.body_inertia], axis=1)
    return jnp.einsum("bki,bk,bkj->ij", jacobians, inertias.astype(jacobians.dtype), jacobians)


def _inverse_weights(m: mjx.Model, d: mjx.Data) -> dict[str, jax.Array]:
    """Returns the fields that depend on the mass matrix `M`.

    An inverse weight is the acceleration that a unit force causes: the diagonal of `J M⁻¹ Jᵀ`, for
    the Jacobian `J` of a body, a joint or a tendon. MuJoCo scales each constraint's softness by it.
    """
    dtype = d.qpos.dtype
    identity = jnp.eye(m.nv, dtype=dtype)
    tendon_jacobian = mjx_private.field(d, "ten_J")
    actuator_moment = mjx_private.field(d, "actuator_moment")
    jacp, jacr = get_frame_jacobian(m, d, np.arange(m.nbody), "inertial")

    mass_matrix = _rigid_mass_matrix(m, d, jacp, jacr)
    mass_matrix += armature.dof_armature(m, dtype)[None, :] * identity
    mass_diagonal = jnp.diag(mass_matrix)  # `dof_M0` excludes the armature of tendons
    mass_matrix += armature.tendon_inertia(m, tendon_jacobian, armature.tendon_armature(m, dtype))
    inverse_root = whiten(mass_matrix, identity)  # M⁻¹ = inverse_root @ inverse_root.T

    def inverse_weight(jacobian: jax.Array) -> jax.Array:
        return jnp.square(jacobian @ inverse_root).sum(axis=-1)

    # A body has two inverse weights: the means over its translations and over its rotations.
    body_weights = jnp.stack(
        [inverse_weight(jacp).mean(axis=-1), inverse_weight(jacr).mean(axis=-1)], axis=-1
    )

    # Likewise, ball and free joints use the mean over three rotations or three translations.
    free_translations = m.jnt_dofadr[m.jnt_type == FREE, None] + np.arange(3)
    triples = np.concatenate([coordinates(m).quat_dof, free_translations])
    dof_weights = jnp.square(inverse_root).sum(axis=-1)
    dof_weights = dof_weights.at[triples].set(dof_weights[triples].mean(axis=-1, keepdims=True))

    # For a simple body that only slides, the C engine uses 1 / mass, and 0 for rotation.
    only_slides = is_simple_sliding(m)
    inverse_mass = 1 / jnp.where(only_slides, m.body_mass, 1)
    sliding_weights = inverse_mass[:, None] * np.array([[1, 0]], inverse_mass.dtype)
    body_weights = jnp.where(only_slides[:, None], sliding_weights, body_weights)
    dof_weights = jnp.where(only_slides[m.dof_bodyid], inverse_mass[m.dof_bodyid], dof_weights)

    tendon_weights = inverse_weight(tendon_jacobian)
    # The norm of the joint acceleration that a unit force of each actuator causes.
    _, actuator_acc = direction_and_length(actuator_moment @ inverse_root @ inverse_root.T)
    return {
        "body_invweight0": body_weights,
        "dof_invweight0": dof_weights,
        "dof_M0": mass_diagonal,
        "tendon_invweight0": tendon_weights,
        "actuator_acc0": actuator_acc,
    }


def _geom_bounds(m: mjx.Model) -> dict[str, jax.Array]:
    """Returns the bounding radii and boxes. Planes, meshes and height fields keep their own."""
    geom = mujoco.mjtGeom
    size = vectors.split(m.geom_size)
    radius, half_length, _ = size
    half_extents_by_type = {
        geom.mjGEOM_SPHERE: (radius, radius, radius),
        geom.mjGEOM_CAPSULE: (radius, radius, radius + half_length),
        geom.mjGEOM_CYLINDER: (radius, radius, half_length),
        geom.mjGEOM_ELLIPSOID: size,
        geom.mjGEOM_BOX: size,
    }
    # The farthest point of these shapes is a corner. That of the round ones lies on an axis.
    corner_by_type = {geom.mjGEOM_CYLINDER: (radius, half_length), geom.mjGEOM_BOX: size}

    rbound = m.geom_rbound
    aabb = m.geom_aabb.reshape(-1, 6)  # the center, then the half extents
    for geom_type, components in half_extents_by_type.items():
        ids = np.flatnonzero(is_one_of(m.geom_type, geom_type))
        half_extents = vectors.stack(components)
        aabb = aabb.at[ids, 3:].set(half_extents[ids])
        if geom_type in corner_by_type:
            corners = vectors.stack(corner_by_type[geom_type])
            rbound = rbound.at[ids].set(jnp.linalg.norm(corners[ids], axis=1))
        else:
            rbound = rbound.at[ids].set(half_extents[ids].max(axis=1))
    return {"geom_rbound": rbound, "geom_aabb": aabb.reshape(m.geom_aabb.shape)}


def _body_poses(d: mjx.Data, bodies: np.ndarray) -> PoseTuple:
    return PoseTuple(vectors.split(d.xpos[bodies]), vectors.split(d.xquat[bodies]))


def _camera_poses(m: mjx.Model, d: mjx.Data) -> dict[str, jax.Array]:
    """Returns each camera's offsets and orientation at `qpos0`, which tracking cameras keep."""
    in_body = PoseTuple(vectors.split(m.cam_pos), vectors.split(m.cam_quat))
    in_world = vectors.compose(_body_poses(d, m.cam_bodyid), in_body)
    pos = vectors.stack(in_world.pos)
    target_bodies = np.where(m.cam_targetbodyid >= 0, m.cam_targetbodyid, m.cam_bodyid)
    return {
        "cam_pos0": pos - d.xpos[m.cam_bodyid],
        "cam_poscom0": pos - d.subtree_com[target_bodies],
        "cam_mat0": vectors.stack_matrix(in_world.quat),
    }


def _equality_data(m: mjx.Model, d: mjx.Data) -> jax.Array:
    """Returns `eq_data`, completed so that connects and welds between bodies hold at `qpos0`."""
    is_connect, is_weld = body_equalities(m)
    body1 = m.eq_obj1id
    body2 = m.eq_obj2id
    data = m.eq_data

    # A connect stores its anchor in body 1 (columns 0:3), then the same point in body 2 (3:6).
    connects = np.flatnonzero(is_connect)
    anchors = _anchor_pose(d, data[connects, :3], body1[connects], in_frame_of=body2[connects])
    data = data.at[connects, 3:6].set(anchors[:, :3])

    # A weld stores its anchor in body 2 (0:3), then a position (3:6) and a quaternion (6:10) in
    # body 1. That pose comes from `qpos0` if it is flagged so, or if the quaternion is zero.
    welds = np.flatnonzero(is_weld)
    weld_data = data[welds]
    quats = weld_data[:, 6:10]
    unit_quats = vectors.stack(vectors.normalize(vectors.split(quats)))
    given_poses = weld_data[:, 3:10].at[:, 3:].set(unit_quats)
    uses_qpos0 = model_fields.welds_at_qpos0(weld_data)[:, None] | ~quats.any(axis=1, keepdims=True)
    poses_at_qpos0 = _anchor_pose(d, weld_data[:, :3], body2[welds], in_frame_of=body1[welds])
    return data.at[welds, 3:10].set(jnp.where(uses_qpos0, poses_at_qpos0, given_poses))


def _anchor_pose(
    d: mjx.Data, anchors: jax.Array, bodies: np.ndarray, *, in_frame_of: np.ndarray
) -> jax.Array:
    """Returns points fixed in `bodies`, and those bodies' quaternions, in other bodies' frames."""
    frame = _body_poses(d, in_frame_of)
    world_to_frame = vectors.conjugate(frame.quat)
    in_world = vectors.compose(
        _body_poses(d, bodies), PoseTuple(vectors.split(anchors), vectors.IDENTITY)
    )
    pos = vectors.rotate(vectors.sub(in_world.pos, frame.pos), world_to_frame)
    quat = vectors.multiply(world_to_frame, in_world.quat)
    return vectors.stack((*pos, *quat))


def _spool_winding_angles(m: mjx.Model, d: mjx.Data) -> jax.Array:
    """Returns `wrap_prm` with the angle by which each tendon is wound on its spool updated.

    The geometry fixes that angle only up to whole turns. The one nearest to the old value is used.
    """
    spools = np.flatnonzero(is_one_of(m.wrap_type, *model_fields.SPOOLS))
    if not spools.size:
        return m.wrap_prm
    versions.require("editing wrap_prm")
    spool_geoms = m.wrap_objid[spools]

    # A spool follows a site on the tendon's path, and is followed by a site or a geom.
    next_ids = m.wrap_objid[spools + 1]
    next_is_site = is_one_of(m.wrap_type[spools + 1], mujoco.mjtWrap.mjWRAP_SITE)
    geoms_then_sites = jnp.concatenate([d.geom_xpos, d.site_xpos])
    next_pos = geoms_then_sites[np.where(next_is_site, m.ngeom + next_ids, next_ids)]
    to_next = next_pos - d.geom_xpos[spool_geoms]
    to_previous = d.site_xpos[m.wrap_objid[spools - 1]] - d.geom_xpos[spool_geoms]

    # The angle is measured about the spool's z axis, flipped to point along its body's last joint.
    bodies = m.geom_bodyid[spool_geoms]
    axis = d.geom_xmat[spool_geoms, :, 2]
    hinge_axis = d.xaxis[m.body_jntadr[bodies] + m.body_jntnum[bodies] - 1]
    axis *= jnp.sign(jnp.vecdot(hinge_axis, axis))[:, None]

    dot = jnp.vecdot
    cos = dot(to_next, to_previous) - dot(to_next, axis) * dot(to_previous, axis)
    sin = dot(axis, jnp.cross(to_next, to_previous))
    angle = jnp.arctan2(sin, cos)
    turns = jnp.round((m.wrap_prm[spools] - angle) / math.tau)
    return m.wrap_prm.at[spools].set(angle + math.tau * turns)
