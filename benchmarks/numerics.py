"""Splines against interpax, and finite differences against their NumPy twin."""

from collections.abc import Iterator

import interpax
import jax
import mujoco
import numpy as np
from common import BATCH, Section, load, robots_at_hand

import mjxutils as mxu
from mjxutils.cli import bench, timing
from mjxutils.cli.robots import draw_states

# The twin takes up to milliseconds a state.
DIFFERENCES_BATCH = 256


def splines() -> list[bench.Result]:
    """Times are for one query. interpax's "cubic" takes the same slopes as ours."""
    rng = np.random.default_rng(0)

    def knots(*shape: int) -> np.ndarray:
        steps = rng.uniform(0.5, 1.5, shape).cumsum(-1)
        return (steps - steps[..., :1]) / (steps[..., -1:] - steps[..., :1])

    def queries(*shape: int) -> np.ndarray:
        return rng.uniform(0.001, 0.999, shape)

    def race(job: str, x: np.ndarray, xs: np.ndarray, ys: np.ndarray, count: int, in_axes=None):
        # interpax is often faster mapped over its queries than given them all; it gets its best.
        ways = (
            mxu.cubic_interpolation,
            interpax.interp1d,
            jax.vmap(interpax.interp1d, (0, None, None)),
        )
        ours, *theirs = (timing.compile_batched(way, x, xs, ys, in_axes=in_axes) for way in ways)
        duels = [bench.duel(job, ours, peer, count) for peer in theirs]
        return min(duels, key=lambda duel: duel.theirs.median_ns)

    plans, clip = rng.normal(size=(BATCH, 16, 12)), rng.normal(size=(1000, 36))
    track, million = rng.normal(size=10_000), 1_000_000
    return [
        race("plans, shared knots", queries(50), knots(16), plans, 50 * BATCH, (None, None, 0)),
        race("plans, own knots", queries(BATCH, 50), knots(BATCH, 16), plans, 50 * BATCH, 0),
        race("one clip", queries(BATCH), knots(1000), clip, BATCH),
        race("a million queries", queries(million), knots(10_000), track, million),
    ]


def differences(name: str) -> bench.Result:
    """The Jacobian of a site's pose with respect to `qpos`."""
    with jax.enable_x64():
        (mj_model, m, _), site = load(name)
        qpos, _ = draw_states(mj_model, DIFFERENCES_BATCH)
        mj_data = mujoco.MjData(mj_model)

        def jax_pose(q):
            pose = mxu.compute_frame_pose(m, q, site, "site")
            return pose.pos, mxu.rotations.quat_to_mat(pose.quat)

        # The pose's own twin makes an MjData at every call, and would be an easier peer.
        def c_pose(q):
            mj_data.qpos = q
            mujoco.mj_kinematics(mj_model, mj_data)
            return mj_data.site_xpos[site].copy(), mj_data.site_xmat[site].reshape(3, 3).copy()

        def stacked(jacobians):
            return jax.tree.map(lambda *leaves: np.stack(leaves), *jacobians)

        ours = timing.compile_batched(lambda q: mxu.finite_difference_jacobian(jax_pose, q), qpos)
        twin = timing.Contender(
            lambda: [mxu.reference.finite_difference_jacobian(c_pose, q) for q in qpos]
        )
        return bench.duel(name, ours, twin, DIFFERENCES_BATCH, stacked)


def sections() -> Iterator[Section]:
    yield Section("Cubic splines", splines(), "interpax")
    results = [differences(name) for name in robots_at_hand()]
    if results:
        yield Section("Jacobian of a pose by differences", results, "twin", "float64")
