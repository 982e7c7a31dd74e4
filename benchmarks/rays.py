"""A lidar and a depth camera on a robot in rough terrain, against the C engine's rays."""

from collections.abc import Iterator

import jax
import mujoco
import mujoco.batch
import numpy as np
from common import BARKOUR, GO1, Section, is_available
from mujoco import mjx

import mjxutils as mxu
from mjxutils import terrain
from mjxutils.cli import bench, timing

BATCH = 256
MOUNT = np.array([0.3, 0, 0.15])  # in the frame of the base

# The error is the share of rays that differ.
# Float32 moves a hit along a surface that the ray only grazes, or onto the next triangle.
TOLERANCE = 1e-3


def fan(azimuths: np.ndarray, elevations: np.ndarray) -> np.ndarray:
    """Unit directions on a grid of angles in degrees."""
    azimuth, elevation = (np.radians(x).ravel() for x in np.meshgrid(azimuths, elevations))
    level = np.cos(elevation)
    return np.column_stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])


SENSORS = {
    "lidar": fan(np.arange(64) * 360 / 64, np.linspace(-45, 15, 16)),
    "depth camera": fan(np.linspace(-43, 43, 32), np.linspace(-59, -1, 32)),
}


def compare(robot: str, path: str, floor: str, sensor: str) -> bench.Result:
    """Both sides start from `qpos`. The rays are placed in the world before the clock starts."""
    kinds = [terrain.noise, terrain.slope, terrain.stairs, terrain.steps]
    ground = terrain.curriculum(jax.random.key(0), kinds, np.linspace(0.25, 1, 4))
    spec = mujoco.MjSpec.from_file(path)
    mxu.mjcf.add_terrain(spec, ground, floor)
    mj_model = spec.compile()
    m, d = mjx.put_model(mj_model), mjx.make_data(mj_model)

    def stand(key: jax.Array, xy: jax.Array) -> jax.Array:
        qpos = mxu.random_configuration(m, key, around=0, heading=(-np.pi, np.pi))
        return mxu.place_on_ground(m, d.replace(qpos=qpos.at[:2].set(xy))).qpos

    spots = np.random.default_rng(0).uniform(-7.5, 7.5, (BATCH, 2))
    qpos = jax.jit(jax.vmap(stand))(jax.random.split(jax.random.key(0), BATCH), spots)
    quats = qpos[:, None, 3:7]
    origins = np.array(qpos[:, None, :3] + mxu.rotations.rotate(MOUNT, quats), float)
    directions = np.array(mxu.rotations.rotate(SENSORS[sensor], quats), float)

    def cast(qpos: jax.Array, origins: jax.Array, directions: jax.Array) -> mxu.RayHits:
        return mxu.cast_rays(
            m, mxu.refresh_kinematics(m, d.replace(qpos=qpos)), origins, directions
        )

    ours = timing.compile_batched(cast, qpos, origins, directions)
    engine = mujoco.batch.Batch(mj_model, BATCH)
    engine.bind("qpos")[:] = qpos
    theirs = timing.Candidate(lambda: engine.ray(origins, directions, normal=True))

    found, expected = ours.call(), mxu.RayHits(*theirs.call())
    agrees = np.isclose(found.distance, expected.distance, rtol=1e-4, atol=1e-4)
    agrees &= (found.geom_id > 0) == (expected.geom_id > 0)  # some of Go1's geoms coincide
    agrees &= np.abs(found.normal - expected.normal).max(axis=-1) < 1e-2
    times = timing.measure([ours, theirs], agrees.size)
    return bench.Result(f"{sensor}, {robot}", *times, 1 - float(agrees.mean()))


def sections() -> Iterator[Section]:
    robots = {"Barkour's 29 meshes": (BARKOUR, "hfield_floor")}
    if is_available("Go1", GO1):
        robots = {"Go1's 37 primitives": (GO1, "floor")} | robots
    results = [
        compare(robot, str(path), floor, sensor)
        for robot, (path, floor) in robots.items()
        for sensor in SENSORS
    ]
    yield Section("1024 rays on terrain", results, "mujoco.batch", tolerance=TOLERANCE, unit="ray")
