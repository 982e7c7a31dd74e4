"""The tasks that a caller sets: a frame's position, orientation or axis, and the center of mass."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np

from mjxutils._src.ik.task import Rows, Scene, Task, task
from mjxutils._src.kinematics.frames import concrete_frames
from mjxutils._src.kinematics.jacobians import com_jacobian, mass_shares
from mjxutils._src.math import vectors
from mjxutils._src.math.static_indexing import take
from mjxutils._src.math.vectors import PoseTuple
from mjxutils._src.model.frames import frame_bodies
from mjxutils._src.model.ik_structure import WORLD, reference_bodies
from mjxutils._src.model.tree import relative_motion, subtree_mask
from mjxutils.types import FrameType, Model


@dataclasses.dataclass(frozen=True)
class TargetFrames:
    """The frames that have targets, and the frames in which those are given."""

    frame_type: FrameType
    ids: tuple[int, ...]
    reference_type: FrameType
    references: tuple[int, ...]

    def bodies(self, m: Model) -> np.ndarray:
        """Returns the bodies of the references and those of the frames, `(2, n)`."""
        references = reference_bodies(m, self.reference_type, np.array(self.references))
        return np.stack([references, frame_bodies(m, self.frame_type)[np.array(self.ids)]])

    def poses(self, scene: Scene) -> PoseTuple:
        return scene.poses(concrete_frames(scene.m, self.ids, self.frame_type))

    def reference_poses(self, scene: Scene) -> PoseTuple | None:
        """Returns None if every target is given in the world."""
        is_world = np.equal(self.references, WORLD)
        if is_world.all():
            return None
        ids = np.where(is_world, max(self.references), self.references)
        poses = scene.poses(concrete_frames(scene.m, ids, self.reference_type))
        return vectors.where(is_world, vectors.origin(scene.qpos.dtype), poses)

    def signs(self, m: Model) -> np.ndarray:
        return relative_motion(m, *self.bodies(m))


@task
class FrameTask(Task):
    frames: TargetFrames
    weight: jax.Array

    def bodies(self, m: Model) -> np.ndarray:
        return self.frames.bodies(m).ravel()


@task
class Position(FrameTask):
    def evaluate(self, scene: Scene, target: jax.Array) -> list[Rows]:
        pos = self.frames.poses(scene).pos
        goal = vectors.split(target)
        if reference := self.frames.reference_poses(scene):
            goal = vectors.add(reference.pos, vectors.rotate(goal, reference.quat))
        jacobian = scene.linear(pos, self.frames.signs(scene.m))
        return [Rows(vectors.sub(goal, pos), jacobian, is_length=True, weight=self.weight)]


@task
class Orientation(FrameTask):
    def evaluate(self, scene: Scene, target: jax.Array) -> list[Rows]:
        goal = vectors.split(target)
        if reference := self.frames.reference_poses(scene):
            goal = vectors.multiply(reference.quat, goal)
        turn = vectors.multiply(goal, vectors.conjugate(self.frames.poses(scene).quat))
        return [Rows.of_rotation(turn, scene.angular(self.frames.signs(scene.m)), self.weight)]


@task
class Direction(FrameTask):
    """An axis of each frame points in a direction. The frame may turn about that axis."""

    axis: jax.Array

    def evaluate(self, scene: Scene, target: jax.Array) -> list[Rows]:
        axis = vectors.rotate(vectors.split(self.axis), self.frames.poses(scene).quat)
        goal = vectors.split(target)
        if reference := self.frames.reference_poses(scene):
            goal = vectors.rotate(goal, reference.quat)
        cosine = vectors.dot(axis, goal)
        is_opposite = 1 + cosine < 10 * jnp.finfo(cosine.dtype).eps
        pivot = vectors.select(is_opposite, vectors.perpendicular(axis), vectors.cross(axis, goal))
        turn = vectors.normalize((1 + cosine, *pivot))

        angular = scene.angular(self.frames.signs(scene.m))
        along = tuple(x[:, None] for x in axis)
        tilt = vectors.sub(angular, vectors.scale(vectors.dot(angular, along), along))
        return [Rows.of_rotation(turn, tilt, self.weight)]


@task
class CenterOfMass(Task):
    """Its items are x, y and z, so that each has a weight of its own."""

    root: int
    weight: jax.Array

    def bodies(self, m: Model) -> np.ndarray:
        return np.flatnonzero(subtree_mask(m)[self.root])

    def evaluate(self, scene: Scene, target: jax.Array) -> list[Rows]:
        m = scene.m
        bodies = self.bodies(m)
        centers = scene.poses(concrete_frames(m, bodies, "inertial")).pos
        shares = mass_shares(m, np.array(self.root), bodies, target.dtype)
        com = jnp.stack([jnp.sum(shares * x) for x in centers])
        jacobian = take(com_jacobian(m, scene.axes, bodies, centers, shares), scene.dofs)
        return [Rows((target - com,), (jacobian,), is_length=True, weight=self.weight)]
