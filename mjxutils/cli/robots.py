"""Prepares a robot for `mjxutils check` and `mjxutils bench`, and draws states for it."""

import copy
import pathlib
from typing import NamedTuple

import mujoco
import numpy as np
from mujoco import mjx

from mjxutils import reference
from mjxutils._src.compat import model_fields
from mjxutils._src.model.tree import dof_mask
from mjxutils.types import Model

HUMANOID = pathlib.Path(mjx.__file__).parent / "test_data" / "humanoid" / "humanoid.xml"
"""A robot that every installation has."""


class Robot(NamedTuple):
    """A model for each engine. If MJX rejects it, `model` is None and `rejection` says why."""

    mj_model: mujoco.MjModel
    model: mjx.Model | None
    rejection: str = ""


def put_robot(mj_model: mujoco.MjModel) -> Robot:
    """Hands a model to MJX, without the collisions and flags for which it often rejects one."""
    mj_model = copy.copy(mj_model)
    for field in ("geom_contype", "geom_conaffinity", "body_contype", "body_conaffinity"):
        getattr(mj_model, field)[:] = 0
    mj_model.opt.enableflags = 0
    model_fields.actuator_armature(mj_model)[:] = 0  # which mjx.Model would lose
    # C would treat offsets below a micrometer as zero, and so disagree with exact results.
    for field in ("body_sameframe", "geom_sameframe", "site_sameframe"):
        getattr(mj_model, field)[:] = int(mujoco.mjtSameFrame.mjSAMEFRAME_NONE)
    try:
        model = mjx.put_model(mj_model, impl="jax")
        mjx.make_data(mj_model, impl="jax")
    except NotImplementedError as error:
        return Robot(mj_model, None, f"MJX rejects this model: {error}")
    return Robot(mj_model, model)


def deepest_body(m: Model) -> int:
    """The last of the bodies that the most degrees of freedom move."""
    depth = dof_mask(m).sum(axis=1)
    return int(np.flatnonzero(depth == depth.max())[-1])


def draw_states(m: mujoco.MjModel, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `qpos` and `qvel` in which every joint, limited or not, is away from rest."""
    rng = np.random.default_rng(seed)
    steps, qvel = rng.normal(size=(2, count, m.nv))
    return np.array([reference.integrate_pos(m, m.qpos0, step, 0.7) for step in steps]), qvel
