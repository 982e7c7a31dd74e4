"""The inputs on which `mjxutils check` calls a function and its twin."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any, TypeAlias

import mujoco
import numpy as np

from mjxutils import reference
from mjxutils._src.model.frames import is_rigid
from mjxutils._src.model.names import element_names
from mjxutils.cli.robots import draw_states
from mjxutils.types import SUPPORTED_FRAMES, FrameType, Model, Ref

# Between them, these have every convention and three ways of sitting on a body.
VIEWS: tuple[tuple[FrameType, Ref], ...] = (
    ("inertial", "local_world_aligned"),
    ("site", "local"),
    ("geom", "world"),
)


class NeedsDataError(Exception):
    """A case needs MJX's own model or `Data`, and MJX refuses this robot."""


@dataclasses.dataclass
class Sample:
    """One random state, with the model and the `Data` of whichever side is being run."""

    m: Model
    data: Any
    qpos: Any
    qvel: Any
    other_qpos: Any
    mocap: dict[str, Any]
    ctrl: Any
    vec: Any
    other_vec: Any
    xyaxes: Any
    quat: Any
    other_quat: Any
    mat: Any
    table: Any  # (6, 4), normal
    sizes: Any  # (6,), about 1
    knots: Any  # (6,), uneven, from about -1.5 to 1.5
    qposes: Any  # (6, nq)
    states: Any  # (2, nq + nv + na)

    @property
    def d(self) -> Any:
        if self.data is None:
            raise NeedsDataError
        return self.data

    @property
    def whole(self) -> Any:
        """The model, for functions that take no `MjModel` in place of MJX's."""
        if self.data is None:
            raise NeedsDataError
        return self.m

    def with_masses(self, factor: Any) -> Any:
        """The model with its masses scaled, and its derived fields stale."""
        if isinstance(self.whole, mujoco.MjModel):
            m = copy.copy(self.m)
            m.body_mass *= factor
            return m
        return self.whole.replace(body_mass=factor * self.m.body_mass)

    def ids(self, kind: str) -> np.ndarray:
        """All elements of a kind."""
        return np.arange(len(element_names(self.m, kind)))

    def frames(self, frame_type: FrameType) -> np.ndarray:
        """All frames of a type, tracking cameras apart."""
        return np.flatnonzero(is_rigid(self.m, frame_type))

    def massive(self) -> np.ndarray:
        """The bodies whose subtrees have mass. C gives the others no velocity."""
        return np.flatnonzero(np.asarray(self.m.body_subtreemass) > 0)

    def mocaps(self) -> np.ndarray:
        """All mocap bodies."""
        return np.flatnonzero(self.m.body_mocapid >= 0)

    def last_joint(self) -> dict[int, Any]:
        """The last joint and its position, if there is one."""
        return {int(j): self.qpos[self.m.jnt_qposadr[j] :] for j in self.ids("joint")[-1:]}

    def stale(self) -> Any:
        """`Data` whose frames belong to another configuration than its `qpos`."""
        if isinstance(self.d, mujoco.MjData):
            return reference.set_joint_qpos(self.m, self.d, self.ids("joint"), self.other_qpos)
        return self.d.replace(qpos=self.other_qpos)

    def by_type(self, function: Callable[..., Any], *state: Any, **options: Any) -> list[Any]:
        """Calls a function on all frames of every type."""
        return [function(self.m, *state, self.frames(t), t, **options) for t in SUPPORTED_FRAMES]

    def by_ref(self, function: Callable[..., Any], *state: Any, **options: Any) -> list[Any]:
        """Calls a function in each convention, on all frames of some type."""
        views = [(t if self.frames(t).size else "body", ref) for t, ref in VIEWS]
        return [function(self.m, *state, self.frames(t), t, ref=ref, **options) for t, ref in views]


Case: TypeAlias = Callable[[Any, Sample], Any]
"""Calls a function, ours or its twin, on a sample."""


def draw_inputs(m: mujoco.MjModel, seed: int) -> dict[str, Any]:
    """The fields of a `Sample`, all but the model, with an `MjData` from the C engine."""
    rng, d = np.random.default_rng(seed), mujoco.MjData(m)
    (d.qpos, other_qpos), (d.qvel, d.qacc) = draw_states(m, 2, seed)
    for field in (d.mocap_pos, d.mocap_quat, d.sensordata):
        field[:] = rng.normal(size=field.shape)
    vec, other_vec = rng.normal(size=(2, 3))
    quat, other_quat = rng.normal(size=(2, 4))
    return {
        "data": reference.refresh_kinematics(m, d),
        "qpos": d.qpos.copy(),
        "qvel": d.qvel.copy(),
        "other_qpos": other_qpos,
        "mocap": {"mocap_pos": d.mocap_pos.copy(), "mocap_quat": d.mocap_quat.copy()},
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
        "states": np.hstack([*draw_states(m, 2, seed), rng.normal(size=(2, m.na))]),
    }
