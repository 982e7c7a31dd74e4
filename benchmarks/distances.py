"""Distances between geoms against C's sensors, and collision-free IK against mink."""

from collections.abc import Iterator

import jax
import mujoco
import mujoco.batch
import numpy as np
import tasks
from common import BATCH, MODELS, ROBOTS, Section, import_peer, is_available

import mjxutils as mxu
from mjxutils._src.model.element_types import is_shape
from mjxutils.cli import bench, timing
from mjxutils.cli.robots import draw_states

IIWA = ROBOTS["iiwa"][0]
CONVEX = {
    "ANYmal": MODELS / "anymal_c/anymal_c.xml",
    "Shadow Hand": MODELS / "shadow_hand/scene_right.xml",
}

# Centers and half-sizes: two posts, a shelf and a wall.
OBSTACLES = [
    ([0.45, 0.25, 0.4], [0.04, 0.04, 0.4]),
    ([-0.3, -0.4, 0.5], [0.04, 0.04, 0.5]),
    ([0.55, -0.3, 0.6], [0.15, 0.2, 0.02]),
    ([-0.55, 0.35, 0.3], [0.03, 0.25, 0.3]),
]
CLEARANCE = 0.01
MINK_SAMPLE = 64

# The error is the share of distances that differ by more than 0.1 mm.
TOLERANCE = 1e-3


def iiwa_among_obstacles() -> mujoco.MjSpec:
    spec = mujoco.MjSpec.from_file(str(IIWA))
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[2, 2, 1])
    for pos, size in OBSTACLES:
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, pos=pos, size=size)
    return spec


def compare(robot: str, spec: mujoco.MjSpec, shapes: str = "") -> bench.Result:
    """Both sides start from `qpos`. For C, all that the sensors do not need is disabled."""
    m = spec.compile()
    pairs = mxu.get_geom_pairs(m)
    if shapes:
        pairs = pairs[is_shape(m.geom_type[pairs], shapes).all(axis=1)]
    qpos, _ = draw_states(m, BATCH, 0)
    ours = timing.compile_batched(lambda x: mxu.compute_geom_distances(m, x, pairs).distance, qpos)

    for sensor in list(spec.sensors):
        spec.delete(sensor)
    for i, geom in enumerate(spec.geoms):
        geom.name = geom.name or f"geom {i}"
    names = {geom.id: geom.name for geom in spec.geoms}
    for first, second in pairs:
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_GEOMDIST,
            objtype=mujoco.mjtObj.mjOBJ_GEOM,
            objname=names[first],
            reftype=mujoco.mjtObj.mjOBJ_GEOM,
            refname=names[second],
            cutoff=10,
        )
    bits = mujoco.mjtDisableBit
    spec.option.disableflags = bits.mjDSBL_CONSTRAINT | bits.mjDSBL_CONTACT | bits.mjDSBL_ACTUATION
    engine = mujoco.batch.Batch(spec.compile(), BATCH)
    engine.bind("qpos")[:] = qpos
    expected = engine.bind("sensordata")
    theirs = timing.Candidate(engine.forward)

    theirs.call()
    differs = ~(np.abs(ours.call() - expected) < 1e-4)
    job = f"{robot}: {len(pairs)} pairs, {(expected < 0).mean():.1%} overlap"
    return bench.Result(job, *timing.measure([ours, theirs], differs.size), float(differs.mean()))


def collision_free_ik() -> list[bench.Result]:
    """Each target is the pose at a configuration that has the clearance. C judges the solutions."""
    if not (mink := import_peer("mink")):
        return []
    m = iiwa_among_obstacles().compile()
    site, pairs = m.site("attachment_site").id, mxu.get_geom_pairs(m)
    goals = np.random.default_rng(0).uniform(*m.jnt_range.T, (4 * BATCH, m.nq))
    distances = jax.vmap(lambda qpos: mxu.compute_geom_distances(m, qpos, pairs).distance)(goals)
    goals = goals[distances.min(axis=1) > CLEARANCE][:BATCH]
    assert len(goals) == BATCH
    targets = tasks.poses_at(m, site, goals)

    def solve(pos: jax.Array, quat: jax.Array) -> mxu.IKResult:
        options = {"avoid": pairs, "clearance": CLEARANCE, **tasks.TOLERANCES}
        return mxu.solve_ik(m, m.key_qpos[0], site, "site", pos, quat, **options)

    ours = timing.compile_batched(solve, *targets, in_axes=None)
    result = ours.call()
    d = mujoco.MjData(m)

    def is_free(qpos: np.ndarray) -> bool:
        d.qpos = qpos
        mujoco.mj_fwdPosition(m, d)
        return d.ncon == 0

    assert all(map(is_free, np.asarray(result.qpos)[result.success])), "C finds a collision"
    limit = mink.CollisionAvoidanceLimit(
        m,
        [([first], [second]) for first, second in pairs.tolist()],
        minimum_distance_from_collisions=CLEARANCE,
        collision_detection_distance=0.1,
    )
    theirs = tasks.mink_in_a_loop(m, site, targets, MINK_SAMPLE, [limit], is_free)
    share, mink_share = (
        tasks.solved_share(m, site, qposes, targets, is_free)
        for qposes in (result.qpos, theirs.call())
    )
    times = timing.measure([ours, theirs], [share * BATCH, mink_share * MINK_SAMPLE])
    return [bench.Result(f"{len(pairs)} pairs: {share:.1%} solved, mink {mink_share:.1%}", *times)]


def sections() -> Iterator[Section]:
    has_iiwa = is_available("iiwa", IIWA)
    results = [compare("iiwa among obstacles", iiwa_among_obstacles())] if has_iiwa else []
    for robot, path in CONVEX.items():
        if is_available(robot, path):
            results.append(compare(robot, mujoco.MjSpec.from_file(str(path)), "box cylinder mesh"))
    yield Section("Distances", results, "mujoco.batch", tolerance=TOLERANCE, unit="pair")
    if has_iiwa:
        yield Section("Collision-free IK of iiwa", collision_free_ik(), "mink", unit="solved pose")
