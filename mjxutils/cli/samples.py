"""The random inputs on which `mjxutils check` calls a function and its reference implementation."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any, TypeAlias

import chex
import jax
import mujoco
import numpy as np
from mujoco import mjx

from mjxutils import reference
from mjxutils._src.model.element_types import is_shape
from mjxutils._src.model.frames import is_rigid
from mjxutils._src.model.names import element_names
from mjxutils.cli.robots import deepest_body, draw_states
from mjxutils.types import SUPPORTED_FRAMES, FrameType, Model, Pose, Ref

Array: TypeAlias = np.ndarray | jax.Array
Data: TypeAlias = mjx.Data | mujoco.MjData

Function: TypeAlias = Callable[..., Any]
"""Any of the package's functions, or its reference implementation."""

Inputs: TypeAlias = dict[str, Any]
"""The fields of a `Sample` by name, all but the model."""

# Together these cover every velocity convention, and three ways in which a frame sits on a body.
VIEWS: tuple[tuple[FrameType, Ref], ...] = (
    ("inertial", "local_world_aligned"),
    ("site", "local"),
    ("geom", "world"),
)


class NeedsDataError(Exception):
    """A case needs MJX's own model or `Data`, and MJX rejects this robot."""


@dataclasses.dataclass
class Sample:
    """One random state, with the model and the data of whichever engine is being run."""

    m: Model
    data: Data | None
    qpos: Array
    qvel: Array
    other_qpos: Array
    mocap: dict[str, Array]  # the keywords `mocap_pos` and `mocap_quat`
    target: Pose  # the pose of `moving_body` at `qpos`, from the C engine
    ctrl: Array
    vec: Array
    other_vec: Array
    xyaxes: Array
    quat: Array
    other_quat: Array
    mat: Array
    table: Array  # (6, 4), normally distributed
    sizes: Array  # (6,), about 1
    knots: Array  # (6,), unevenly spaced from about -1.5 to 1.5
    qposes: Array  # (6, nq)
    states: Array  # (2, nq + nv + na)

    @property
    def d(self) -> Data:
        if self.data is None:
            raise NeedsDataError
        return self.data

    @property
    def engine_model(self) -> Model:
        """The model, for functions that do not accept an `MjModel` in place of MJX's."""
        if self.data is None:
            raise NeedsDataError
        return self.m

    def with_masses(self, factor: Array) -> Model:
        """The model with its masses scaled, and its derived fields stale."""
        if isinstance(self.engine_model, mujoco.MjModel):
            m = copy.copy(self.m)
            m.body_mass *= factor
            return m
        return self.engine_model.replace(body_mass=factor * self.m.body_mass)

    def with_stale_frames(self) -> Data:
        """Data whose frames belong to another configuration than its `qpos`."""
        if isinstance(self.d, mujoco.MjData):
            return reference.set_joint_qpos(self.m, self.d, self.ids("joint"), self.other_qpos)
        return self.d.replace(qpos=self.other_qpos)

    def ids(self, kind: str) -> np.ndarray:
        """All elements of a kind."""
        return np.arange(len(element_names(self.m, kind)))

    def frames(self, frame_type: FrameType) -> np.ndarray:
        """All frames of a type, except tracking cameras."""
        return np.flatnonzero(is_rigid(self.m, frame_type))

    def moving_body(self) -> int:
        """The body for cases that take one. A fixed or mocap body would compare constants."""
        return deepest_body(self.m)

    def bodies_with_mass(self) -> np.ndarray:
        """The bodies whose subtrees have mass. The C engine gives the others no velocity."""
        return np.flatnonzero(np.asarray(self.m.body_subtreemass) > 0)

    def geom_pairs(self) -> np.ndarray:
        """A few pairs of convex geoms, from all over the model."""
        m = self.m
        is_convex = is_shape(m.geom_type, "sphere capsule ellipsoid cylinder box")
        # Only a mesh that collides has a convex hull. `put_robot` has cleared its `contype`.
        has_hull = np.isin(m.geom_dataid, np.flatnonzero(m.mesh_graphadr >= 0))
        is_convex |= is_shape(m.geom_type, "mesh") & has_hull
        geoms = np.flatnonzero(is_convex)
        pairs = np.column_stack([geoms, geoms[::-1]])[: len(geoms) // 2]
        return pairs[:: len(pairs) // 4 + 1]

    def mocap_bodies(self) -> np.ndarray:
        return np.flatnonzero(self.m.body_mocapid >= 0)

    def last_joint(self) -> dict[int, Array]:
        """The last joint and its position, if there is one."""
        return {int(j): self.qpos[self.m.jnt_qposadr[j] :] for j in self.ids("joint")[-1:]}

    def by_type(self, function: Function, *state: object, **options: object) -> list:
        """Calls a function on all frames of every type."""
        return [function(self.m, *state, self.frames(t), t, **options) for t in SUPPORTED_FRAMES]

    def by_ref(self, function: Function, *state: object, **options: object) -> list:
        """Calls a function in each velocity convention, on all frames of some type."""
        results = []
        for wanted_type, ref in VIEWS:
            frame_type: FrameType = wanted_type if self.frames(wanted_type).size else "body"
            frames = self.frames(frame_type)
            results.append(function(self.m, *state, frames, frame_type, ref=ref, **options))
        return results


Case: TypeAlias = Callable[[Function, Sample], chex.ArrayTree]
"""Calls a function, ours or its reference implementation, on a sample."""


def draw_inputs(m: mujoco.MjModel, seed: int) -> Inputs:
    """Draws a sample's inputs, with an `MjData` from the C engine."""
    rng = np.random.default_rng(seed)
    qposes, qvels = draw_states(m, 2, seed)
    d = mujoco.MjData(m)
    d.qpos = qposes[0]
    d.qvel = qvels[0]
    d.qacc = qvels[1]
    for field in (d.mocap_pos, d.mocap_quat, d.sensordata):
        field[:] = rng.normal(size=field.shape)
    vec, other_vec = rng.normal(size=(2, 3))
    quat, other_quat = rng.normal(size=(2, 4))
    refreshed = reference.refresh_kinematics(m, d)
    body = deepest_body(m)
    return {
        "data": refreshed,
        "qpos": d.qpos.copy(),
        "qvel": d.qvel.copy(),
        "other_qpos": qposes[1],
        "mocap": {"mocap_pos": d.mocap_pos.copy(), "mocap_quat": d.mocap_quat.copy()},
        "target": Pose(refreshed.xpos[body].copy(), refreshed.xquat[body].copy()),
        "ctrl": rng.normal(size=m.nu),
        "vec": vec,
        "other_vec": other_vec,
        "xyaxes": np.concatenate([vec, other_vec]),
        "quat": quat,
        "other_quat": other_quat,
        "mat": reference.rotations.quat_to_mat(quat),
        "table": rng.normal(size=(6, 4)),
        "sizes": rng.uniform(0.5, 1.5, 6),
        "knots": np.linspace(-1.5, 1.5, 6) + rng.uniform(-0.2, 0.2, 6),
        "qposes": draw_states(m, 6, seed)[0],
        "states": np.hstack([qposes, qvels, rng.normal(size=(2, m.na))]),
    }
