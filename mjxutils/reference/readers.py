"""Twins of the frame readers, on an `MjData` that `mj_forward` has filled."""

import copy
from collections.abc import Callable

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from mjxutils._src.model.frames import frame_bodies, frame_fields, resolve_frames, resolve_mocaps
from mjxutils._src.model.names import resolve
from mjxutils._src.validation import check_choice, check_destinations, check_pairing
from mjxutils.reference import rotations
from mjxutils.reference.arrays import check_data, for_each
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
    """What `mj_jacCamera` would be, if MuJoCo had it."""
    mujoco.mj_jac(m, d, jacp, jacr, d.cam_xpos[camera], m.cam_bodyid[camera])


# To MuJoCo, a BODY is the inertial frame and an XBODY is the body's own.
FRAME_TO_ENUM = {
    "body": mujoco.mjtObj.mjOBJ_XBODY,
    "geom": mujoco.mjtObj.mjOBJ_GEOM,
    "site": mujoco.mjtObj.mjOBJ_SITE,
    "inertial": mujoco.mjtObj.mjOBJ_BODY,
    "camera": mujoco.mjtObj.mjOBJ_CAMERA,
}
FRAME_TO_JAC_FUNC = {
    "body": mujoco.mj_jacBody,
    "geom": mujoco.mj_jacGeom,
    "site": mujoco.mj_jacSite,
    "inertial": mujoco.mj_jacBodyCom,
    "camera": _jac_camera,
}
FRAME_TO_POS_ATTR = {
    "body": "xpos",
    "geom": "geom_xpos",
    "site": "site_xpos",
    "inertial": "xipos",
    "camera": "cam_xpos",
}
FRAME_TO_XMAT_ATTR = {
    "body": "xmat",
    "geom": "geom_xmat",
    "site": "site_xmat",
    "inertial": "ximat",
    "camera": "cam_xmat",
}


class _Frame:
    """One frame of an `MjData`. Its motions have six rows: linear, then angular."""

    def __init__(
        self, m: mujoco.MjModel, d: mujoco.MjData, index: int, frame_type: FrameType, ref: Ref
    ):
        self.m, self.d, self.index, self.frame_type, self.ref = m, d, index, frame_type, ref
        self.pos = getattr(d, FRAME_TO_POS_ATTR[frame_type])[index]
        self.mat = getattr(d, FRAME_TO_XMAT_ATTR[frame_type])[index].reshape(3, 3)

    def _object_motion(self, function: Callable[..., None]) -> np.ndarray:
        angular_first = np.zeros(6)
        function(self.m, self.d, FRAME_TO_ENUM[self.frame_type], self.index, angular_first, 0)
        return np.roll(angular_first, 3)

    def _aligned_jacobian(self) -> np.ndarray:
        jacobian = np.zeros((6, self.m.nv))
        FRAME_TO_JAC_FUNC[self.frame_type](self.m, self.d, jacobian[:3], jacobian[3:], self.index)
        return jacobian

    def _conversion(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix from MuJoCo's convention to `ref`, and its time derivative."""
        linear, angular = np.split(self._object_motion(mujoco.mj_objectVelocity), 2)
        if self.ref == "local":
            return np.kron(np.eye(2), self.mat.T), np.kron(np.eye(2), -self.mat.T @ _skew(angular))
        matrix, rate = np.eye(6), np.zeros((6, 6))
        if self.ref == "world":
            matrix[:3, 3:], rate[:3, 3:] = _skew(self.pos), _skew(linear)
        return matrix, rate

    def velocity(self) -> np.ndarray:
        return self._conversion()[0] @ self._object_motion(mujoco.mj_objectVelocity)

    def acceleration(self, proper: bool) -> np.ndarray:
        acceleration = self._object_motion(mujoco.mj_objectAcceleration)
        if not proper and not self.m.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_GRAVITY):
            acceleration[:3] += self.m.opt.gravity
        if self.ref == "world":
            spin = _skew(self.velocity()[3:])
            acceleration[:3] -= spin @ spin @ self.pos  # centripetal, at the world's origin
        return self._conversion()[0] @ acceleration

    def jacobian(self) -> np.ndarray:
        return self._conversion()[0] @ self._aligned_jacobian()

    def jacobian_dot(self) -> np.ndarray:
        m, d = self.m, self.d
        body = frame_bodies(m, self.frame_type)[self.index]
        jacobian, dot = self._aligned_jacobian(), np.zeros((6, m.nv))
        mujoco.mj_jacDot(m, d, dot[:3], dot[3:], self.pos, body)
        # mj_jacDot lets a ball's anchor move with the slides that follow it on its body.
        for dof in np.flatnonzero(m.jnt_type[m.dof_jntid] == int(mujoco.mjtJoint.mjJNT_BALL)):
            slides = (m.dof_bodyid == m.dof_bodyid[dof]) & (m.dof_jntid > m.dof_jntid[dof])
            dot[:3, dof] -= np.cross(d.qvel[slides] @ d.cdof[slides, 3:], jacobian[3:, dof])
        matrix, rate = self._conversion()
        return matrix @ dot + rate @ jacobian


def _skew(vec: np.ndarray) -> np.ndarray:
    return np.cross(np.eye(3), vec)


def _read(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    frame_name: Elements,
    frame_type: FrameType,
    ref: Ref,
    motion: Callable[[_Frame], np.ndarray],
    *columns: int,
) -> np.ndarray:
    """The linear and the angular half of a motion of each frame."""
    check_data(m, d)
    check_choice("ref", ref, SUPPORTED_REFS)
    ids = resolve_frames(m, frame_name, frame_type)
    halves = for_each(lambda i: motion(_Frame(m, d, i, frame_type, ref)), ids, 2, 3, *columns)
    return np.moveaxis(halves, ids.ndim, 0)


def get_frame_pose(
    m: mujoco.MjModel, d: mujoco.MjData, frame_name: Elements, frame_type: FrameType
) -> Pose[np.ndarray]:
    """The world pose of a frame, with the quaternion that a `framequat` sensor reports."""
    check_data(m, d)
    ids = resolve_frames(m, frame_name, frame_type)
    quat = d.xquat[frame_bodies(m, frame_type)[ids]].copy()
    if offset := frame_fields(frame_type).offset:
        quat = rotations.quat_mul(quat, getattr(m, offset[1])[ids])
    return Pose(getattr(d, FRAME_TO_POS_ATTR[frame_type])[ids].copy(), quat)


def get_relative_pose(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    frame_name: Elements,
    frame_type: FrameType,
    base_name: Elements,
    base_type: FrameType,
) -> Pose[np.ndarray]:
    """The pose of a frame as seen from a base frame."""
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
    """The velocity of a frame, by `mj_objectVelocity`."""
    return Velocity(*_read(m, d, frame_name, frame_type, ref, _Frame.velocity))


def get_frame_acceleration(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
    proper: bool = False,
) -> Acceleration[np.ndarray]:
    """The acceleration of a frame, by `mj_objectAcceleration`; `proper` includes gravity."""
    check_data(m, d)
    d = copy.copy(d)
    mujoco.mj_rnePostConstraint(m, d)
    return Acceleration(
        *_read(m, d, frame_name, frame_type, ref, lambda frame: frame.acceleration(proper))
    )


def get_frame_jacobian(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
) -> Jacobian[np.ndarray]:
    """The Jacobian of a frame, by `FRAME_TO_JAC_FUNC`."""
    return Jacobian(*_read(m, d, frame_name, frame_type, ref, _Frame.jacobian, m.nv))


def get_frame_jacobian_dot(
    m: mujoco.MjModel,
    d: mujoco.MjData,
    frame_name: Elements,
    frame_type: FrameType,
    *,
    ref: Ref = "local_world_aligned",
) -> Jacobian[np.ndarray]:
    """The rate of a frame's Jacobian, by `mj_jacDot`, mended for a slide after a ball."""
    return Jacobian(*_read(m, d, frame_name, frame_type, ref, _Frame.jacobian_dot, m.nv))


def get_point_jacobian(
    m: mujoco.MjModel, d: mujoco.MjData, point: ArrayLike, body: Elements
) -> Jacobian[np.ndarray]:
    """The Jacobian of a world point that moves with a body, by `mj_jac`."""
    check_data(m, d)
    points, bodies = np.asarray(point, float), resolve(m, "body", body)
    shape = check_pairing("points", points.shape[:-1], "bodies", bodies.shape)
    points, bodies = np.broadcast_to(points, (*shape, 3)), np.broadcast_to(bodies, shape)
    jacp, jacr = np.zeros((2, *shape, 3, m.nv))
    for i in np.ndindex(shape):
        mujoco.mj_jac(m, d, jacp[i], jacr[i], points[i].copy(), bodies[i])
    return Jacobian(jacp, jacr)


def get_subtree_com_jacobian(m: mujoco.MjModel, d: mujoco.MjData, body: Elements = 0) -> np.ndarray:
    """The Jacobian of a subtree's centre of mass, by `mj_jacSubtreeCom`."""
    check_data(m, d)

    def jacobian(root: int) -> np.ndarray:
        jacp = np.zeros((3, m.nv))
        if m.body_subtreemass[root] < mujoco.mjMINVAL:
            mujoco.mj_jacBodyCom(m, d, jacp, None, root)  # where subtree_com then lies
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
    """A copy of `d` with a mocap body's pose set to a frame's."""
    rows, moved = resolve_mocaps(m, mocap_name), copy.copy(d)
    pos, quat = get_frame_pose(m, d, frame_name, frame_type)
    check_destinations(rows.shape, pos.shape[:-1])
    moved.mocap_pos[rows], moved.mocap_quat[rows] = pos, quat
    return moved
