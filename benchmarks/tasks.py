"""Inverse kinematics against mink, and height scans against C's rays."""

from collections.abc import Iterator

import jax
import mujoco
import mujoco.batch
import numpy as np
from common import BATCH, Section, load, peer, robots_at_hand
from mujoco import mjx

import mjxutils as mxu
from mjxutils.cli import bench, timing

DISTANCE, ANGLE = 1e-3, 1e-2
MINK_SAMPLE, MINK_STEPS, RESTARTS = 256, 12, 16


def solved_share(m: mujoco.MjModel, site: int, qposes: np.ndarray, targets: mxu.Pose) -> float:
    """By C's kinematics, and within the limits."""
    d, quat, turn, solved = mujoco.MjData(m), np.zeros(4), np.zeros(3), 0
    low, high = m.jnt_range.T
    for d.qpos, target_pos, target_quat in zip(np.asarray(qposes), *targets, strict=False):
        mujoco.mj_kinematics(m, d)
        mujoco.mju_mat2Quat(quat, d.site_xmat[site])
        mujoco.mju_subQuat(turn, quat, target_quat)
        is_near = (
            np.linalg.norm(d.site_xpos[site] - target_pos) <= DISTANCE
            and np.linalg.norm(turn) <= ANGLE
        )
        solved += is_near and np.minimum(d.qpos - low, high - d.qpos).min() > -1e-6
    return solved / len(qposes)


def mink_in_a_loop(m: mujoco.MjModel, site: int, targets: mxu.Pose) -> timing.Contender:
    """As in its examples, with restarts, and the fastest damping and steps of eight tried."""
    mink = peer("mink")
    configuration, limits = mink.Configuration(m), [mink.ConfigurationLimit(m)]
    task = mink.FrameTask(m.site(site).name, "site", 1.0, 1.0, lm_damping=0.01)
    starts = [m.key_qpos[0], *np.random.default_rng(1).uniform(*m.jnt_range.T, (RESTARTS, m.nq))]

    def solve(pos: np.ndarray, quat: np.ndarray) -> np.ndarray:
        task.set_target(mink.SE3(np.r_[quat, pos]))
        for start in starts:
            configuration.update(start)
            for _ in range(MINK_STEPS):
                error = task.compute_error(configuration)
                if error[:3] @ error[:3] < DISTANCE**2 and error[3:] @ error[3:] < ANGLE**2:
                    return configuration.q
                velocity = mink.solve_ik(configuration, [task], 1.0, "daqp", 1e-5, limits=limits)
                configuration.integrate_inplace(velocity, 1.0)
        return configuration.q

    return timing.Contender(lambda: np.array([*map(solve, *(x[:MINK_SAMPLE] for x in targets))]))


def inverse_kinematics(batch: int = BATCH, ways=("a batch", "vmap")) -> list[bench.Result]:
    """Times are for a solved pose."""
    if not peer("mink"):
        return []
    (m, _, _), (site, _) = load("iiwa")
    goals = np.random.default_rng(0).uniform(*m.jnt_range.T, (batch, m.nq))
    poses = jax.vmap(lambda qpos: mxu.compute_frame_pose(m, qpos, site, "site"))(goals)
    targets = mxu.Pose(*(np.array(x, float) for x in poses))

    def solve(pos: jax.Array, quat: jax.Array) -> mxu.IKResult:
        tolerances = {"position_tolerance": 0.99 * DISTANCE, "orientation_tolerance": 0.99 * ANGLE}
        return mxu.solve_ik(m, m.key_qpos[0], site, "site", pos, quat, **tolerances)

    axes = [0 if way == "vmap" else None for way in ways]
    contenders = [timing.compile_batched(solve, *targets, in_axes=x) for x in axes]
    shares = [solved_share(m, site, x.call().qpos, targets) for x in contenders]
    counts = [share * batch for share in shares]
    contenders.append(mink_in_a_loop(m, site, targets))
    mink_share = solved_share(m, site, contenders[-1].call(), targets)
    *ours, theirs = timing.race(contenders, [*counts, mink_share * min(batch, MINK_SAMPLE)])
    return [
        bench.Result(f"{way}: {share:.1%} solved, mink {mink_share:.1%}", time, theirs)
        for way, share, time in zip(ways, shares, ours, strict=True)
    ]


def height_scan(batch: int = BATCH) -> list[bench.Result]:
    """C is handed the rays' origins free of charge."""
    spec = mujoco.MjSpec.from_string(
        """<mujoco><asset><hfield name="h" nrow="256" ncol="256" size="10 10 .3 .1"/></asset>
        <worldbody><geom type="hfield" hfield="h"/>
        <body name="base"><freejoint/><geom size=".1" group="3"/></body></worldbody></mujoco>"""
    )
    rng = np.random.default_rng(0)
    spec.hfield("h").userdata = rng.uniform(size=256**2)
    mj_model = spec.compile()
    m, d = mjx.put_model(mj_model), mjx.make_data(mj_model)
    xs, ys, yaw = np.linspace(-0.8, 0.8, 17), np.linspace(-0.5, 0.5, 11), rng.uniform(-3, 3, batch)
    pos = rng.uniform([-8, -8, 0.3], [8, 8, 0.6], (batch, 3))
    qpos = np.c_[pos, np.cos(yaw / 2), np.zeros((batch, 2)), np.sin(yaw / 2)]
    ours = timing.compile_batched(
        lambda qpos: mxu.height_scan(m, d.replace(qpos=qpos), "base", "body", xs, ys), qpos
    )

    grid = np.add.outer(xs, 1j * ys).ravel() * np.exp(1j * yaw)[:, None]
    starts = pos[:, None] + np.stack([grid.real, grid.imag, np.full(grid.shape, 0.5)], axis=-1)
    engine = mujoco.batch.Batch(mj_model, batch)
    theirs = timing.Contender(lambda: engine.ray(starts, [0, 0, -1], [1, 0, 0, 0, 0, 0])[0])

    def to_ours(distances: np.ndarray) -> list[np.ndarray]:
        return [x.reshape(batch, 17, 11) for x in (starts[..., 2] - distances, distances >= 0)]

    return [bench.duel("187 points on 256 by 256", ours, theirs, batch, to_ours)]


def sections() -> Iterator[Section]:
    if "iiwa" in robots_at_hand() and (results := inverse_kinematics()):
        yield Section("Inverse kinematics of iiwa", results, "mink", unit="solved pose")
    yield Section("Height scan", height_scan(), "mujoco.batch", unit="scan")
