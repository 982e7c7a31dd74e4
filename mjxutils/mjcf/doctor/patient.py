"""A model under diagnosis, at its start pose."""

import functools
from typing import SupportsInt

import mujoco
import numpy as np

from mjxutils.structure.addresses import FREE, SLIDE
from mjxutils.structure.audit.rules import Pairs, is_shape
from mjxutils.structure.names import describe, element_names, resolve_one
from mjxutils.types import Finding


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
        more = f" and {len(ids) - most} more" if len(ids) > most else ""
        return ", ".join(self.name(kind, i) for i in ids[:most]) + more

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
    def pairs(self) -> Pairs:
        return Pairs.of(self.m)

    @functools.cached_property
    def is_floor(self) -> np.ndarray:
        """For each geom: a plane or height field, or any fixed geom if there is neither."""
        m = self.m
        is_fixed = ~self.moves[m.geom_bodyid]
        is_ground = is_fixed & is_shape(m.geom_type, "plane hfield")
        return is_ground if is_ground.any() else is_fixed

    @functools.cached_property
    def moves(self) -> np.ndarray:
        """For each body, whether a joint moves it."""
        return self.m.body_dofnum[self.m.body_weldid] > 0

    def falling_trees(self) -> list[np.ndarray]:
        """For each tree that only contact can hold up, a mask of its bodies."""
        m, d = self.m, self.d
        trees = []
        for tree in range(m.ntree):
            bodies = m.body_treeid == tree
            root = m.jnt_bodyid == np.flatnonzero(bodies)[0]
            is_loose = (m.jnt_type == SLIDE) & ~m.jnt_limited.astype(bool) & (m.jnt_stiffness == 0)
            drops = (m.jnt_type == FREE) | is_loose & (np.abs(d.xaxis @ m.opt.gravity) > 1)
            if (root & drops).any():
                trees.append(bodies)
        return trees if m.opt.gravity.any() else []
