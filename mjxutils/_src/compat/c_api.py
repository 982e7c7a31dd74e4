"""Calls of MuJoCo's C library that do the same on every version."""

import copy
import sys

import mujoco
import numpy as np

from mjxutils._src.compat.versions import MUJOCO

_PRIMITIVES = [
    int(getattr(mujoco.mjtGeom, f"mjGEOM_{name}"))
    for name in ("SPHERE", "CAPSULE", "ELLIPSOID", "CYLINDER", "BOX")
]


def full_mass_matrix(m: mujoco.MjModel, d: mujoco.MjData) -> np.ndarray:
    """Returns the result of `mj_fullM`."""
    matrix = np.zeros((m.nv, m.nv))
    if MUJOCO >= (3, 10):
        mujoco.mj_fullM(m, d, matrix)
    else:
        mujoco.mj_fullM(m, matrix, d.qM)
    return matrix


def read_ctrl(m: mujoco.MjModel, d: mujoco.MjData, actuator: int, time: float, order: int) -> float:
    """Returns the result of `mj_readCtrl`, for an actuator with one input."""
    if MUJOCO >= (3, 14):
        return mujoco.mj_readCtrl(m, d, actuator, time, np.zeros(1), order)[0]
    return mujoco.mj_readCtrl(m, d, actuator, time, order)


def set_const(m: mujoco.MjModel) -> None:
    """Runs `mj_setConst`, and updates what its older versions leave stale."""
    if MUJOCO < (3, 11):
        _forget_shared_frames(m)
    if MUJOCO < (3, 16):
        _compile_geom_bounds(m)
    mujoco.mj_setConst(m, mujoco.MjData(m))


def _forget_shared_frames(m: mujoco.MjModel) -> None:
    """C ignores the pose of an element that the compiler found to share its body's frame."""
    is_simple = (m.body_simple > 0) & (m.body_dofnum > 0)
    offsets = np.hstack([m.body_ipos, m.body_iquat[:, 1:]])
    has_moved = is_simple & (np.abs(offsets).max(axis=1) > 1e-6)
    if has_moved.any():
        raise mujoco.FatalError(
            f"body {has_moved.argmax()} is compiled as simple, but its inertial frame has moved"
        )
    for flags in (m.body_sameframe, m.geom_sameframe, m.site_sameframe):
        flags[:] = int(mujoco.mjtSameFrame.mjSAMEFRAME_NONE)


def _compile_geom_bounds(m: mujoco.MjModel) -> None:
    """Takes the bounds of the primitive geoms from a model that has just those."""
    ids = np.flatnonzero(np.isin(m.geom_type, _PRIMITIVES))
    spec = mujoco.MjSpec()
    for i in ids:
        spec.worldbody.add_geom(type=mujoco.mjtGeom(m.geom_type[i]), size=m.geom_size[i])
    shapes = spec.compile()
    m.geom_rbound[ids] = shapes.geom_rbound
    m.geom_aabb[ids] = shapes.geom_aabb


def enable_gravcomp(m: mujoco.MjModel) -> None:
    """Makes the engines compute gravity compensation, even if no body has any yet."""
    if MUJOCO >= (3, 11):
        m.flg_gravcomp = True
    elif not m.ngravcomp and m.nbody > 1:
        # Only `mj_setConst` can write that count. Its other effects are undone.
        before = copy.copy(m)
        m.body_gravcomp[-1] = 1
        mujoco.mj_setConst(m, mujoco.MjData(m))
        for name in dir(m):
            values = getattr(m, name)
            if isinstance(values, np.ndarray) and values.flags.writeable:
                values[...] = getattr(before, name)


def load_texture(m: mujoco.MjModel, texture: int) -> tuple[np.ndarray, int]:
    """Returns a texture's pixels and its `mjtColorSpace`, also if it is held by reference."""
    if MUJOCO >= (3, 17):
        return mujoco.mj_loadTexture(m, texture)
    shape = (m.tex_height[texture], m.tex_width[texture], m.tex_nchannel[texture])
    pixels = m.tex_data[m.tex_adr[texture] :][: np.prod(shape)]
    return pixels.reshape(shape).copy(), m.tex_colorspace[texture]


def log_warning(message: str) -> None:
    """Does what MuJoCo does with a warning if it has no handler. Python cannot call that code."""
    config = mujoco.MjLogConfig.get() if MUJOCO >= (3, 10) else None
    if config is None or config.logto_file:
        mujoco.mju_writeLog("WARNING", message)
    if config is None or config.logto_console:
        print(f"WARNING: {message}", file=sys.stderr)
