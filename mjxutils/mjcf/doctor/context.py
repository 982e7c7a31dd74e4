"""What the checks of `diagnose` share: the model, its start pose, and facts derived from them."""

import copy
import functools
from typing import SupportsInt

import mujoco
import numpy as np

from mjxutils._src.audit.audit_model import audit_model
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.compat import versions
from mjxutils._src.model.addresses import FREE, SLIDE
from mjxutils._src.model.element_types import is_shape
from mjxutils._src.model.names import abridged, describe_each, element_names, resolve_one
from mjxutils.types import Finding

MAX_LISTED_NAMES = 4
_NO_KEYFRAME = -1  # with which `mj_resetDataKeyframe` resets to qpos0
_FALL_STEPS = 250


def error(code: str, element: str, problem: str, fix: str) -> Finding:
    """Returns a finding that keeps the model from loading or simulating as written."""
    return Finding("error", code, element, problem, fix)


def warning(code: str, element: str, problem: str, fix: str) -> Finding:
    """Returns a finding that is true of the model, but may be intended."""
    return Finding("warning", code, element, problem, fix)


class Context:
    """A model that is being diagnosed.

    Attributes:
        m: The compiled model.
        spec: Its spec, or None if it was read from an MJB file.
        keyframe_id: The keyframe of the start pose, or -1 for `qpos0`.
        pose_name: The start pose, as messages name it.
    """

    def __init__(self, m: mujoco.MjModel, spec: mujoco.MjSpec | None, keyframe: str | None) -> None:
        self.m = m
        self.spec = spec
        self._keyframe = keyframe
        self._labels = functools.cache(functools.partial(describe_each, m))
        self.keyframe_id = _start_keyframe(m, keyframe)
        if self.keyframe_id == _NO_KEYFRAME:
            self.pose_name = "qpos0"
        else:
            self.pose_name = self.describe("keyframe", self.keyframe_id)

    def with_model(self, variant: mujoco.MjModel) -> "Context":
        """Returns the context of an edited copy of the model."""
        return Context(variant, None, self._keyframe)

    def describe(self, kind: str, element_id: SupportsInt) -> str:
        """Names an element for a message, as in `joint 'knee'`."""
        return self._labels(kind)[int(element_id)]

    def describe_all(self, kind: str, ids: np.ndarray) -> str:
        """Names the first few of these elements, and counts the rest."""
        return abridged([self.describe(kind, i) for i in ids], MAX_LISTED_NAMES)

    def describe_geom(self, geom_id: int) -> str:
        """Names a geom, and also its body if the geom has no name of its own."""
        geom = self.describe("geom", geom_id)
        if self.m.geom(geom_id).name:
            return geom
        return f"{geom} of {self.describe('body', self.m.geom_bodyid[geom_id])}"

    def how_to_exclude(self, first_geom: int, second_geom: int) -> str:
        """Says how to keep two geoms from colliding. An `<exclude>` does not stop a `<pair>`."""
        m = self.m
        geoms = (first_geom, second_geom)
        if (np.isin(m.pair_geom1, geoms) & np.isin(m.pair_geom2, geoms)).any():
            return "remove their <pair> and <exclude> their two bodies"
        return "<exclude> their two bodies"

    def make_data(self, variant: mujoco.MjModel | None = None) -> mujoco.MjData:
        """Returns new `MjData` at the start pose, for the model or for an edited copy of it."""
        m = self.m if variant is None else variant
        d = mujoco.MjData(m)
        mujoco.mj_resetDataKeyframe(m, d, self.keyframe_id)
        return d

    @functools.cached_property
    def d(self) -> mujoco.MjData:
        """The result of `mj_forward` at the start pose. Checks must not change it."""
        d = self.make_data()
        mujoco.mj_forward(self.m, d)
        return d

    @functools.cached_property
    def audit(self) -> list[Finding]:
        """The findings of `audit_model`."""
        return audit_model(self.m) if versions.is_available("audit_model") else []

    @functools.cached_property
    def pairs(self) -> GeomPairs:
        """The pairs of geoms that may collide."""
        return GeomPairs.of(self.m)

    @functools.cached_property
    def body_can_move(self) -> np.ndarray:
        """For each body, whether a joint moves it."""
        return self.m.body_dofnum[self.m.body_weldid] > 0

    @functools.cached_property
    def geom_is_floor(self) -> np.ndarray:
        """Marks the fixed planes and height fields that collide, or else all fixed geoms."""
        m = self.m
        is_fixed = ~self.body_can_move[m.geom_bodyid]
        collides = np.bincount(self.pairs.geoms.ravel(), minlength=m.ngeom) > 0
        is_ground = is_fixed & collides & is_shape(m.geom_type, "plane hfield")
        return is_ground if is_ground.any() else is_fixed

    @functools.cached_property
    def floor_pairs(self) -> GeomPairs:
        """The pairs of a floor geom and another geom, in that order."""
        pairs = self.pairs.involving(self.geom_is_floor)
        pairs = pairs.involving(~self.geom_is_floor)
        geoms = np.where(self.geom_is_floor[pairs.geoms[:, :1]], pairs.geoms, pairs.geoms[:, ::-1])
        return pairs._replace(geoms=geoms, types=self.m.geom_type[geoms])

    @functools.cached_property
    def falling_trees(self) -> np.ndarray:
        """The ids of the kinematic trees that only contacts keep from falling.

        They are found by simulating without contacts, because a weld, a tendon or gravity
        compensation may hold a tree up.
        """
        m = copy.copy(self.m)
        m.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        d = self.make_data(m)

        is_on_root = m.body_treeid[m.body_parentid[m.jnt_bodyid]] < 0
        is_unlimited_slide = (m.jnt_type == SLIDE) & ~m.jnt_limited.astype(bool)
        allows_fall = (m.jnt_type == FREE) | is_unlimited_slide
        flex_bodies = np.concatenate([m.flex_vertbodyid, m.flex_nodebodyid])
        is_rigid = ~np.isin(m.jnt_bodyid, flex_bodies)
        roots = np.unique(m.jnt_bodyid[is_on_root & allows_fall & is_rigid])
        if roots.size:
            mujoco.mj_step(m, d, _FALL_STEPS)
            mujoco.mj_subtreeVel(m, d)

        # A tree falls if it has gained over a tenth of the speed of a free fall.
        gravity = m.opt.gravity
        falls = d.subtree_linvel[roots] @ gravity > (gravity @ gravity) * d.time / 10
        return m.body_treeid[roots[falls]]


def _start_keyframe(m: mujoco.MjModel, keyframe: str | None) -> int:
    """Returns the id of the given keyframe, or else of `home`, or else of the first one."""
    if keyframe is not None:
        return resolve_one(m, "keyframe", keyframe)
    if "home" in element_names(m, "keyframe"):
        return resolve_one(m, "keyframe", "home")
    return 0 if m.nkey else _NO_KEYFRAME
