"""A model under diagnosis, at its start pose."""

import copy
import functools
from typing import SupportsInt

import mujoco
import numpy as np

from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.model.addresses import FREE, SLIDE
from mjxutils._src.model.element_types import is_shape
from mjxutils._src.model.names import abridged, describe, element_names, resolve_one
from mjxutils.types import Finding

_STEPS_OF_A_FALL = 250


def error(code: str, element: str, problem: str, mend: str) -> Finding:
    return Finding("error", code, element, problem, mend)


def warning(code: str, element: str, problem: str, mend: str) -> Finding:
    return Finding("warning", code, element, problem, mend)


class Patient:
    """It starts from the keyframe given, else from `home`, else the first, else `qpos0`.

    `spec` is None for a model that was read from an MJB file.
    """

    def __init__(self, m: mujoco.MjModel, spec: mujoco.MjSpec | None, keyframe: str | None) -> None:
        self.m, self.spec = m, spec
        if keyframe is None and "home" in element_names(m, "keyframe"):
            keyframe = "home"
        self.key = (
            resolve_one(m, "keyframe", keyframe) if keyframe is not None else min(m.nkey, 1) - 1
        )
        self.pose = self.name("keyframe", self.key) if self.key >= 0 else "qpos0"

    def name(self, kind: str, element_id: SupportsInt) -> str:
        return describe(self.m, kind, int(element_id))

    def names(self, kind: str, ids: np.ndarray, most: int = 4) -> str:
        return abridged([self.name(kind, i) for i in ids], most)

    def geom(self, i: int) -> str:
        owner = "" if self.m.geom(i).name else f" of {self.name('body', self.m.geom_bodyid[i])}"
        return self.name("geom", i) + owner

    def start(self, m: mujoco.MjModel | None = None) -> mujoco.MjData:
        """Fresh `MjData` at the start pose, for the model or for a variant of it."""
        m = m or self.m
        d = mujoco.MjData(m)
        mujoco.mj_resetDataKeyframe(m, d, self.key)
        return d

    @functools.cached_property
    def d(self) -> mujoco.MjData:
        d = self.start()
        mujoco.mj_forward(self.m, d)
        return d

    @functools.cached_property
    def pairs(self) -> GeomPairs:
        return GeomPairs.of(self.m)

    @functools.cached_property
    def is_floor(self) -> np.ndarray:
        """A plane or height field that collides, or if there is none, any fixed geom."""
        m = self.m
        is_fixed = ~self.moves[m.geom_bodyid]
        is_ground = is_fixed & is_shape(m.geom_type, "plane hfield")
        is_ground &= np.isin(np.arange(m.ngeom), self.pairs.geoms)
        return is_ground if is_ground.any() else is_fixed

    @functools.cached_property
    def moves(self) -> np.ndarray:
        """For each body, whether a joint moves it."""
        return self.m.body_dofnum[self.m.body_weldid] > 0

    @functools.cached_property
    def falling_trees(self) -> list[np.ndarray]:
        """For each tree that falls on and on without contact, a mask of its bodies."""
        m = copy.copy(self.m)
        m.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        d = self.start(m)
        root = m.body_treeid[m.body_parentid[m.jnt_bodyid]] < 0
        is_loose = (m.jnt_type == FREE) | (m.jnt_type == SLIDE) & ~m.jnt_limited.astype(bool)
        is_rigid = ~np.isin(m.jnt_bodyid, np.r_[m.flex_vertbodyid, m.flex_nodebodyid])
        roots = np.unique(m.jnt_bodyid[root & is_loose & is_rigid])
        if roots.size:
            mujoco.mj_step(m, d, _STEPS_OF_A_FALL)
            mujoco.mj_subtreeVel(m, d)
        free_fall = m.opt.gravity @ m.opt.gravity * d.time
        falls = d.subtree_linvel[roots] @ m.opt.gravity > free_fall / 10
        return [m.body_treeid == m.body_treeid[body] for body in roots[falls]]
