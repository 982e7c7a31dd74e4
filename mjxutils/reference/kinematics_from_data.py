"""Reference for the `get_*` functions of frames, on an `MjData` after `mj_forward`."""

import copy
from collections.abc import Callable

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.compat import engine
from mjxutils._src.model.frames import frame_bodies, frame_fields, resolve_frames, resolve_mocaps
from mjxutils._src.model.names import resolve
from mjxutils._src.validation import check_choice, check_destinations, check_pairing
from mjxutils.reference import rotations
from mjxutils.reference.c_interface import check_data, for_each
from mjxutils.types import (
    SUPPORTED_REFS,
    Acceleration,
    Elements,
    FrameType,
    Jacobian,
    Pose,
    Ref,
    Velocity,
)


def _jac_camera(
    m: mujoco.MjModel, d: mujoco.MjData, jacp: np.ndarray, jacr: np.ndarray, camera: int
) -> None:
    """Fills in a camera's Jacobian like `mj_jacSite` does a site's. MuJoCo has no such function."""
    mujoco.mj_jac(m, d, jacp, jacr, d.cam_xpos[camera], m.cam_bodyid[camera])


FRAME_TO_ENUM = {
    "body": mujoco.mjtObj.mjOBJ_XBODY,
    "geom": mujoco.mjtObj.mjOBJ_GEOM,
    "site": mujoco.mjtObj.mjOBJ_SITE,
    "inertial": mujoco.mjtObj.mjOBJ_BODY,
    "camera": mujoco.mjtObj.mjOBJ_CAMERA,
}
"""Each frame type's `mjtObj`. In MuJoCo, `BODY` is the inertial frame and `XBODY` the body's."""

FRAME_TO_JAC_FUNC = {
    "body": mujoco.mj_jacBody,
    "geom": mujoco.mj_jacGeom,
    "site": mujoco.mj_jacSite,
    "inertial": mujoco.mj_jacBodyCom,
    "camera": _jac_camera,
}
"""The function that fills in each frame type's Jacobian, as `f(m, d, jacp, jacr, id)`."""

FRAME_TO_POS_ATTR = {
    "body": "xpos",
    "geom": "geom_xpos",
    "site": "site_xpos",
    "inertial": "xipos",
    "camera": "cam_xpos",
}
"""The field of `MjData` that holds each frame type's positions."""

FRAME_TO_XMAT_ATTR = {
    "body": "xmat",
    "geom": "geom_xmat",
    "site": "site_xmat",
    "inertial": "ximat",
    "camera": "cam_xmat",
}
"""The field of `MjData` that holds each frame type's rotation matrices."""


class _Frame:
    """One frame of an `MjData`. Its velocities and Jacobians have six rows, linear first."""

    def __init__(
        self, m: mujoco.MjModel, d: mujoco.MjData, index: int, frame_type: FrameType, ref: Ref
    ):
        self.m = m
        self.d = d
        self.index = index
        self.frame_type = frame_type
        self.ref = ref
        self.pos = getattr(d, FRAME_TO_POS_ATTR[frame_type])[index]
        self.mat = getattr(d, FRAME_TO_XMAT_ATTR[frame_type])[index].reshape(3, 3)

    def _object_motion(self, function: Callable[..., None]) -> np.ndarray:
        """Calls `mj_objectVelocity` or `mj_objectAcceleration`, for a result in world axes."""
        angular_first = np.zeros(6)
        function(self.m, self.d, FRAME_TO_ENUM[self.frame_type], self.index, angular_first, 0)
        return np.roll(angular_first, 3)

    def _aligned_jacobian(self) -> np.ndarray:
        jacobian = np.zeros((6, self.m.nv))
        FRAME_TO_JAC_FUNC[self.frame_type](self.m, self.d, jacobian[:3], jacobian[3:], self.index)
        return jacobian

    def _to_ref(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the matrix that converts from MuJoCo's convention to `ref`, and its rate."""
        linear, angular = np.split(self._object_motion(mujoco.mj_objectVelocity), 2)
        if self.ref == "local":
            matrix = np.kron(np.eye(2), self.mat.T)
            rate = np.kron(np.eye(2), -self.mat.T @ _skew(angular))
            return matrix, rate
        matrix = np.eye(6)
        rate = np.zeros((6, 6))
        if self.ref == "world":
            matrix[:3, 3:] = _skew(self.pos)
            rate[:3, 3:] = _skew(linear)
        return matrix, rate

    def velocity(self) -> np.ndarray:
        return self._to_ref()[0] @ self._object_motion(mujoco.mj_objectVelocity)

    def acceleration(self, proper: bool) -> np.ndarray:
        acceleration = self._object_motion(mujoco.mj_objectAcceleration)
        has_gravity = not self.m.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_GRAVITY)
        if has_gravity and not engine.STATIC_BODIES_FEEL_GRAVITY and not self.jacobian().any():
            acceleration[:3] = -self.m.opt.gravity
        if has_gravity and not proper:  # C returns the proper acceleration, a - g.
            acceleration[:3] += self.m.opt.gravity
        if self.ref == "world":
            spin = _skew(self.velocity()[3:])
            acceleration[:3] -= spin @ spin @ self.pos  # centripetal, at the world's origin
        return self._to_ref()[0] @ acceleration

    def jacobian(self) -> np.ndarray:
        return self._to_ref()[0] @ self._aligned_jacobian()

    def jacobian_dot(self) -> np.ndarray:
        m = self.m
        d = self.d
        body = frame_bodies(m, self.frame_type)[self.index]
        jacobian = self._aligned_jacobian()
        dot = np.zeros((6, m.nv))
        mujoco.mj_jacDot(m, d, dot[:3], dot[3:], self.pos, body)
        # mj_jacDot wrongly moves a ball joint's anchor with the slide joints that follow it on the
        # same body. This removes that term.
        for dof in np.flatnonzero(m.jnt_type[m.dof_jntid] == int(mujoco.mjtJoint.mjJNT_BALL)):
            slides = (m.dof_bodyid == m.dof_bodyid[dof]) & (m.dof_jntid > m.dof_jntid[dof])
            dot[:3, dof] -= np.cross(d.qvel[slides] @ d.cdof[slides, 3:], jacobian[3:, dof])
        matrix, rate = self._to_ref()
        return matrix @ dot + rate @ jacobian


def _skew(vec: np.ndarray) -> np.ndarray:
    """Returns the matrix whose product with `x` is `vec` crossed with `x`."""
    return np.cross(np.eye(3), vec)


def _read_frames(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    frame_name: Elements,
    frame_type: FrameType,
    ref: Ref,
    motion: Callable[[_Frame], np.ndarray],
    *columns: int,
) -> np.ndarray:
    """Calls `motion` on each frame, and returns the linear and the angular rows separately."""
    check_data(m, d)
    check_choice("ref", ref, SUPPORTED_REFS)
    ids = resolve_frames(m, frame_name, frame_type)
    halves = for_each(lambda i: motion(_Frame(m, d, i, frame_type, ref)), ids, 2, 3, *columns)
    return np.moveaxis(halves, ids.ndim, 0)


def get_frame_pose(
    m: mujoco.MjModel, d: mujoco.MjData, frame_name: Elements, frame_type: FrameType
) -> Pose[np.ndarray]:
    """Reference for `mxu.get_frame_pose`.

    The position is read from `d`. The quaternion is the body's times the frame's offset, which is
    what a `framequat` sensor reports.
    """
    check_data(m, d)
    ids = resolve_frames(m, frame_name, frame_type)
    quat = d.xquat[frame_bodies(m, frame_type)[ids]].copy()
    offset_fields = frame_fields(frame_type).offset
    if offset_fields:
        _, quat_field = offset_fields
        quat = rotations.quat_mul(quat, getattr(m, quat_field)[ids])
    return Pose(getattr(d, FRAME_TO_POS_ATTR[frame_type])[ids].copy(), quat)


def get_relative_pose(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    frame_name: Elements,
    frame_type: FrameType,
    base_name: Elements,
    base_type: FrameType,
) -> Pose[np.ndarray]:
    """Reference for `mxu.get_relative_pose`: the inverse of the base's pose times the frame's."""
    frame = get_frame_pose(m, d, frame_name, frame_type)
    base = get_frame_pose(m, d, base_name, base_type)
    check_pairing("frames", frame.pos.shape[:-1], "bases", base.pos.shape[:-1])
    inverse = rotations.quat_inv(base.quat)
    return Pose(
        rotations.rotate(frame.pos - base.pos, inverse), rotations.quat_mul(inverse, frame.quat)
    )


def get_frame_velocity(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
) -> Velocity[np.ndarray]:
    """Reference for `mxu.get_frame_velocity`, by `mj_objectVelocity`."""
    return Velocity(*_read_frames(m, d, frame_name, frame_type, ref, _Frame.velocity))


def get_frame_acceleration(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
    proper: bool = False,
) -> Acceleration[np.ndarray]:
    """Reference for `mxu.get_frame_acceleration`, by `mj_objectAcceleration`.

    It first runs `mj_rnePostConstraint` on a copy of `d`.
    """
    check_data(m, d)
    d = copy.copy(d)
    mujoco.mj_rnePostConstraint(m, d)
    return Acceleration(
        *_read_frames(m, d, frame_name, frame_type, ref, lambda frame: frame.acceleration(proper))
    )


def get_frame_jacobian(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
) -> Jacobian[np.ndarray]:
    """Reference for `mxu.get_frame_jacobian`, by `mj_jacSite` or its counterpart for the type."""
    return Jacobian(*_read_frames(m, d, frame_name, frame_type, ref, _Frame.jacobian, m.nv))


def get_frame_jacobian_dot(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
) -> Jacobian[np.ndarray]:
    """Reference for `mxu.get_frame_jacobian_dot`, by `mj_jacDot`.

    It corrects the error that `mj_jacDot` makes when a slide joint follows a ball joint on one
    body.
    """
    return Jacobian(*_read_frames(m, d, frame_name, frame_type, ref, _Frame.jacobian_dot, m.nv))


def get_point_jacobian(
    m: mujoco.MjModel, d: mujoco.MjData, point: ArrayLike, body: Elements
) -> Jacobian[np.ndarray]:
    """Reference for `mxu.get_point_jacobian`, by `mj_jac`."""
    check_data(m, d)
    points = np.asarray(point, float)
    bodies = resolve(m, "body", body)
    shape = check_pairing("points", points.shape[:-1], "bodies", bodies.shape)
    points = np.broadcast_to(points, (*shape, 3))
    bodies = np.broadcast_to(bodies, shape)
    jacp, jacr = np.zeros((2, *shape, 3, m.nv))
    for i in np.ndindex(shape):
        mujoco.mj_jac(m, d, jacp[i], jacr[i], points[i].copy(), bodies[i])
    return Jacobian(jacp, jacr)


def get_subtree_com_jacobian(m: mujoco.MjModel, d: mujoco.MjData, body: Elements = 0) -> np.ndarray:
    """Reference for `mxu.get_subtree_com_jacobian`, by `mj_jacSubtreeCom`.

    The `subtree_com` of a subtree without mass is its root's inertial frame, so for such a subtree
    it uses `mj_jacBodyCom`.
    """
    check_data(m, d)

    def jacobian(root: int) -> np.ndarray:
        jacp = np.zeros((3, m.nv))
        if m.body_subtreemass[root] < mujoco.mjMINVAL:
            mujoco.mj_jacBodyCom(m, d, jacp, None, root)
        else:
            mujoco.mj_jacSubtreeCom(m, d, jacp, root)
        return jacp

    return for_each(jacobian, resolve(m, "body", body), 3, m.nv)


def move_mocap_to_frame(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    mocap_name: Elements,
    frame_name: Elements,
    frame_type: FrameType,
) -> mujoco.MjData:
    """Reference for `mxu.move_mocap_to_frame`: writes the frame's pose to a copy of `d`."""
    rows = resolve_mocaps(m, mocap_name)
    moved = copy.copy(d)
    pos, quat = get_frame_pose(m, d, frame_name, frame_type)
    check_destinations(rows.shape, pos.shape[:-1])
    moved.mocap_pos[rows] = pos
    moved.mocap_quat[rows] = quat
    return moved
