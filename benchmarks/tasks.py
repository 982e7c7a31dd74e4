"""Inverse kinematics against mink, and height scans against C's rays."""

from collections.abc import Callable, Iterator, Sequence

import jax
import mujoco
import mujoco.batch
import numpy as np
from common import BATCH, Section, available_robots, import_peer, load
from mujoco import mjx

import mjxutils as mxu
from mjxutils.cli import bench, timing

# A pose counts as solved within these, in meters and radians.
DISTANCE = 1e-3
ANGLE = 1e-2

TOLERANCES = {"position_tolerance": 0.99 * DISTANCE, "orientation_tolerance": 0.99 * ANGLE}

RESTARTS = 16
MINK_SAMPLE = 256
MINK_STEPS = 12
WAYS = ("a batch", "vmap")


def poses_at(m: mujoco.MjModel, site: int, qposes: np.ndarray) -> mxu.Pose:
    poses = jax.vmap(lambda qpos: mxu.compute_frame_pose(m, qpos, site, "site"))(qposes)
    return mxu.Pose(*(np.array(x, float) for x in poses))


def solved_share(
    m: mujoco.MjModel,
    site: int,
    qposes: np.ndarray,
    targets: mxu.Pose,
    is_allowed: Callable[[np.ndarray], bool] = lambda _: True,
) -> float:
    """The share of solutions that are within the limits and, by C's kinematics, on target."""
    d = mujoco.MjData(m)
    quat = np.zeros(4)
    rotation = np.zeros(3)
    solved = 0
    low, high = m.jnt_range.T
    for qpos, target_pos, target_quat in zip(np.asarray(qposes), *targets, strict=False):
        d.qpos = qpos
        mujoco.mj_kinematics(m, d)
        mujoco.mju_mat2Quat(quat, d.site_xmat[site])
        mujoco.mju_subQuat(rotation, quat, target_quat)
        is_near = (
            np.linalg.norm(d.site_xpos[site] - target_pos) <= DISTANCE
            and np.linalg.norm(rotation) <= ANGLE
        )
        if is_near and np.minimum(d.qpos - low, high - d.qpos).min() > -1e-6 and is_allowed(qpos):
            solved += 1
    return solved / len(qposes)


def mink_in_a_loop(
    m: mujoco.MjModel,
    site: int,
    targets: mxu.Pose,
    sample: int = MINK_SAMPLE,
    other_limits: Sequence[object] = (),
    is_allowed: Callable[[np.ndarray], bool] = lambda _: True,
) -> timing.Candidate:
    """As in its examples, with restarts, and the fastest damping and steps of eight tried."""
    mink = import_peer("mink")
    configuration = mink.Configuration(m)
    limits = [mink.ConfigurationLimit(m), *other_limits]
    task = mink.FrameTask(m.site(site).name, "site", 1.0, 1.0, lm_damping=0.01)
    drawn = np.random.default_rng(1).uniform(*m.jnt_range.T, (8 * RESTARTS, m.nq))
    starts = [m.key_qpos[0], *filter(is_allowed, drawn)][: RESTARTS + 1]

    def solve(pos: np.ndarray, quat: np.ndarray) -> np.ndarray:
        task.set_target(mink.SE3(np.r_[quat, pos]))
        for start in starts:
            configuration.update(start)
            for _ in range(MINK_STEPS):
                error = task.compute_error(configuration)
                if error[:3] @ error[:3] < DISTANCE**2 and error[3:] @ error[3:] < ANGLE**2:
                    if is_allowed(configuration.q):
                        return configuration.q
                    break
                velocity = mink.solve_ik(configuration, [task], 1.0, "daqp", 1e-5, limits=limits)
                configuration.integrate_inplace(velocity, 1.0)
        return configuration.q

    return timing.Candidate(lambda: np.array([*map(solve, *(x[:sample] for x in targets))]))


def inverse_kinematics(batch: int = BATCH, ways: Sequence[str] = WAYS) -> list[bench.Result]:
    """Times are for a solved pose."""
    if not import_peer("mink"):
        return []
    (m, _, _), (site, _) = load("iiwa")
    goals = np.random.default_rng(0).uniform(*m.jnt_range.T, (batch, m.nq))
    targets = poses_at(m, site, goals)

    def solve(pos: jax.Array, quat: jax.Array) -> mxu.IKResult:
        return mxu.solve_ik(m, m.key_qpos[0], site, "site", pos, quat, **TOLERANCES)

    axes = [0 if way == "vmap" else None for way in ways]
    candidates = [timing.compile_batched(solve, *targets, in_axes=x) for x in axes]
    shares = [solved_share(m, site, x.call().qpos, targets) for x in candidates]
    counts = [share * batch for share in shares]
    candidates.append(mink_in_a_loop(m, site, targets))
    mink_share = solved_share(m, site, candidates[-1].call(), targets)
    *ours, theirs = timing.measure(candidates, [*counts, mink_share * min(batch, MINK_SAMPLE)])
    return [
        bench.Result(f"{way}: {share:.1%} solved, mink {mink_share:.1%}", time, theirs)
        for way, share, time in zip(ways, shares, ours, strict=True)
    ]


def height_scan(batch: int = BATCH) -> list[bench.Result]:
    """The rays' origins are computed for C before the clock starts."""
    spec = mujoco.MjSpec.from_string(
        """<mujoco><asset><hfield name="h" nrow="256" ncol="256" size="10 10 .3 .1"/></asset>
        <worldbody><geom type="hfield" hfield="h"/>
        <body name="base"><freejoint/><geom size=".1" group="3"/></body></worldbody></mujoco>"""
    )
    rng = np.random.default_rng(0)
    spec.hfield("h").userdata = rng.uniform(size=256**2)
    mj_model = spec.compile()
    m = mjx.put_model(mj_model)
    d = mjx.make_data(mj_model)
    xs = np.linspace(-0.8, 0.8, 17)
    ys = np.linspace(-0.5, 0.5, 11)
    yaw = rng.uniform(-3, 3, batch)
    pos = rng.uniform([-8, -8, 0.3], [8, 8, 0.6], (batch, 3))
    qpos = np.c_[pos, np.cos(yaw / 2), np.zeros((batch, 2)), np.sin(yaw / 2)]
    ours = timing.compile_batched(
        lambda qpos: mxu.height_scan(m, d.replace(qpos=qpos), "base", "body", xs, ys), qpos
    )

    grid = np.add.outer(xs, 1j * ys).ravel() * np.exp(1j * yaw)[:, None]
    starts = pos[:, None] + np.stack([grid.real, grid.imag, np.full(grid.shape, 0.5)], axis=-1)
    engine = mujoco.batch.Batch(mj_model, batch)
    theirs = timing.Candidate(lambda: engine.ray(starts, [0, 0, -1], [1, 0, 0, 0, 0, 0])[0])

    def to_ours(distances: np.ndarray) -> list[np.ndarray]:
        return [x.reshape(batch, 17, 11) for x in (starts[..., 2] - distances, distances >= 0)]

    return [bench.compare("187 points on 256 by 256", ours, theirs, batch, to_ours)]


def sections(ways: Sequence[str] = WAYS) -> Iterator[Section]:
    if "iiwa" in available_robots():
        results = inverse_kinematics(ways=ways)
        yield Section("Inverse kinematics of iiwa", results, "mink", unit="solved pose")
    yield Section("Height scan", height_scan(), "mujoco.batch", unit="scan")
