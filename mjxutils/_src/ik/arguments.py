"""Turns the arguments that `solve_ik` and `solve_differential_ik` share into tasks."""

import dataclasses
import functools
from collections.abc import Hashable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from mjxutils._src.ik.equalities import Closures, JointCouplings, TendonCouplings
from mjxutils._src.ik.inequalities import BallLimits, Clearance, clearance_tolerance
from mjxutils._src.ik.problem import Goal, Problem, Settings
from mjxutils._src.ik.targets import CenterOfMass, Direction, Orientation, Position, TargetFrames
from mjxutils._src.ik.task import Task
from mjxutils._src.kinematics.links import read_configuration
from mjxutils._src.math import vectors
from mjxutils._src.math.arrays import as_floats, stop_gradient
from mjxutils._src.model.addresses import BALL, SLIDE
from mjxutils._src.model.element_types import is_one_of
from mjxutils._src.model.fingerprint import kinematic_fingerprint
from mjxutils._src.model.frames import frame_bodies, frame_fields
from mjxutils._src.model.ik_arguments import Arrays, Weights, check_ik_arrays
from mjxutils._src.model.ik_structure import CLOSURES, Names, Structure, resolve_structure
from mjxutils._src.model.inputs import parameter
from mjxutils._src.model.tree import subtree_mask
from mjxutils._src.validation import check_model
from mjxutils.types import FrameType, Model, PoseError, Values


@dataclasses.dataclass(frozen=True, eq=False)
class Setup:
    """What decides a solver's program, with the tasks. It is compared by value, as `jit` needs."""

    m: Model
    structure: Structure
    limits: bool

    def problem(self, settings: Settings) -> Problem:
        return Problem(self.m, self.structure.joints, self.limits, settings)

    @functools.cached_property
    def _key(self) -> Hashable:
        structure = repr([np.asarray(x).tolist() for x in self.structure])
        with_shapes = self.structure.pairs.size > 0
        return kinematic_fingerprint(self.m, with_shapes), structure, self.limits

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Setup) and self._key == other._key


class Request(NamedTuple):
    """A checked call. `qpos` and the goal have a leading batch axis, even if it had none."""

    setup: Setup
    settings: Settings
    qpos: jax.Array
    goal: Goal
    is_batch: bool


def read_request(
    m: Model,
    names: Names,
    arrays: Arrays,
    weights: Weights,
    *,
    limits: bool,
    tolerances: tuple[float, float],
    mocap: tuple[Values | None, Values | None],
    clearance_rows: int,
) -> Request:
    """Checks the arguments, and gives all arrays the precision of `qpos`."""
    check_model(m)
    structure = resolve_structure(m, names, arrays.com is not None, arrays.posture is not None)
    dtype = as_floats(arrays.qpos)[0].dtype

    def read(values: Values | None) -> jax.Array | None:
        return None if values is None else as_floats(values)[0].astype(dtype)

    batch_shape, shapes = check_ik_arrays(m, names, structure, arrays, weights)
    arrays = Arrays(
        *(
            None if x is None else jnp.broadcast_to(x, (*(batch_shape or (1,)), *shape))
            for x, shape in zip(map(read, arrays), shapes, strict=True)
        )
    )
    weights = Weights(*map(read, weights))
    state = read_configuration(m, arrays.qpos[0], *mocap)
    distance, angle = (jnp.asarray(x, dtype) for x in tolerances)

    aim = weights.clearance + 2 * clearance_tolerance(distance)
    tasks = [
        *_targets(names, structure, arrays, weights),
        *((task, None) for task in _constraints(m, structure, limits, aim, clearance_rows)),
    ]
    settings = Settings(
        tasks=tuple(task for task, _ in tasks),
        length=_robot_size(stop_gradient(m), names.frame_type, structure, dtype),
        tolerance=PoseError(distance, 4 * jnp.sin(jnp.minimum(angle, np.pi) / 4)),
        mocap=(state.mocap_pos, state.mocap_quat),
    )
    goal = Goal(tuple(target for _, target in tasks), arrays.posture)
    return Request(
        Setup(m, structure, bool(limits)), settings, arrays.qpos, goal, bool(batch_shape)
    )


def _targets(
    names: Names, structure: Structure, arrays: Arrays, weights: Weights
) -> list[tuple[Task, jax.Array]]:
    frames = TargetFrames(
        names.frame_type,
        _static(structure.frames),
        names.relative_type or names.frame_type,
        _static(structure.references),
    )

    def by_frame(values: jax.Array) -> jax.Array:
        return values.reshape(len(values), len(frames.ids), -1)

    def unit(values: jax.Array) -> jax.Array:
        return vectors.stack(vectors.normalize(vectors.split(values)))

    tasks: list[tuple[Task, jax.Array]] = []
    if arrays.pos is not None:
        tasks.append((Position(frames, weights.position), by_frame(arrays.pos)))
    if arrays.quat is not None:
        tasks.append((Orientation(frames, weights.orientation), by_frame(unit(arrays.quat))))
    if arrays.direction is not None:
        pointing = Direction(frames, weights.direction, unit(weights.axis))
        tasks.append((pointing, by_frame(unit(arrays.direction))))
    if structure.com_body is not None:
        tasks.append((CenterOfMass(structure.com_body, weights.com), arrays.com))
    return tasks


def _constraints(
    m: Model, structure: Structure, limits: bool, distance: jax.Array, clearance_rows: int
) -> list[Task]:
    tasks: list[Task] = []
    for kind, types in (
        (Closures, CLOSURES),
        (JointCouplings, [mujoco.mjtEq.mjEQ_JOINT]),
        (TendonCouplings, [mujoco.mjtEq.mjEQ_TENDON]),
    ):
        ids = structure.equalities[is_one_of(m.eq_type[structure.equalities], *types)]
        if ids.size:
            tasks.append(kind(_static(ids)))

    joints = structure.joints
    balls = joints[(m.jnt_type[joints] == BALL) & m.jnt_limited[joints].astype(bool)]
    if limits and balls.size:
        tasks.append(BallLimits(_static(balls)))
    if structure.pairs.size:
        pairs = tuple(map(_static, structure.pairs))
        if distance.ndim:
            distance = distance[structure.is_pair_kept]
        tasks.append(Clearance(pairs, clearance_rows, distance))
    return tasks


def _static(array: np.ndarray) -> tuple:
    return tuple(array.ravel().tolist())


def _robot_size(
    m: Model, frame_type: FrameType, structure: Structure, dtype: np.dtype
) -> jax.Array:
    """Returns the length of the longest chain from a joint that may turn to a target, or 1 m."""

    def lengths(field: str) -> jax.Array:
        return jnp.linalg.norm(parameter(m, field, dtype), axis=1)

    frames = structure.frames.ravel()
    ends = frame_bodies(m, frame_type)[frames]
    fields = frame_fields(frame_type).offset
    offsets = jnp.zeros(len(frames), dtype) if fields is None else lengths(fields[0])[frames]
    if structure.com_body is not None:
        masses = np.flatnonzero(subtree_mask(m)[structure.com_body])
        ends, offsets = np.append(ends, masses), jnp.append(offsets, lengths("body_ipos")[masses])

    turning = structure.joints[m.jnt_type[structure.joints] != SLIDE]
    is_turned = subtree_mask(m)[m.jnt_bodyid[turning]].any(axis=0)
    links = jnp.where(is_turned[m.body_parentid], lengths("body_pos"), 0)
    links = links.at[m.jnt_bodyid[turning]].add(lengths("jnt_pos")[turning])
    chains = jnp.where(subtree_mask(m)[:, ends], links[:, None], 0).sum(axis=0)
    longest = jnp.where(is_turned[ends], chains + offsets, 0).max()
    return jnp.where(longest > 0, longest, 1)
