"""Twins of the splines, by SciPy's piecewise polynomials."""

import bisect
import itertools

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline, PPoly

from mjxutils._src.validation import check_count, check_knots, check_qpos_spline, check_rows
from mjxutils.reference import rotations
from mjxutils.reference.arrays import check_model
from mjxutils.reference.manifold import differentiate_pos, integrate_pos
from mjxutils.reference.structure import get_joint_indices
from mjxutils.types import Interval, Spline


def linear_range(t0: ArrayLike, t_step: ArrayLike, n: int) -> np.ndarray:
    """`t0 + i * t_step`."""
    check_count("n", n)
    return np.asarray(t0, float)[..., None] + np.multiply.outer(t_step, np.arange(n))


def find_interval(sequence: ArrayLike, value: ArrayLike) -> Interval[np.ndarray]:
    """By Python's `bisect`."""
    check_knots("sequence", sequence)
    knots = np.asarray(sequence, float).tolist()
    counts = [bisect.bisect_right(knots, x) for x in np.ravel(value).tolist()]
    passed = np.array(counts, int).reshape(np.shape(value))
    return Interval(np.maximum(passed - 1, 0), np.minimum(passed, len(knots) - 1))


def _read(xs: ArrayLike, ys: ArrayLike, derivative: int) -> tuple[np.ndarray, np.ndarray]:
    check_count("derivative", derivative)
    check_knots("xs", xs)
    knots, table = np.asarray(xs, float), np.asarray(ys)
    check_rows("ys", table.shape, len(knots))
    return knots, table


def zero_order_hold(
    x: ArrayLike, xs: ArrayLike, ys: ArrayLike, *, derivative: int = 0
) -> np.ndarray:
    """The row of `find_interval`'s lower knot."""
    knots, table = _read(xs, ys, derivative)
    held = np.array((np.zeros_like(table) if derivative else table)[find_interval(knots, x).lower])
    if table.dtype.kind == "f":
        held[np.isnan(x)] = np.nan
    return held


def linear_interpolation(
    x: ArrayLike, xs: ArrayLike, ys: ArrayLike, *, derivative: int = 0
) -> np.ndarray:
    """A `PPoly` for each run of knots between jumps."""
    return _interpolate(x, *_read(xs, ys, derivative), "linear", derivative)


def cubic_interpolation(
    x: ArrayLike, xs: ArrayLike, ys: ArrayLike, *, derivative: int = 0
) -> np.ndarray:
    """A `CubicHermiteSpline` for each run of knots between jumps."""
    return _interpolate(x, *_read(xs, ys, derivative), "cubic", derivative)


def _interpolate(
    x: ArrayLike, xs: np.ndarray, ys: np.ndarray, method: Spline, derivative: int
) -> np.ndarray:
    x, ys = np.asarray(x, float), ys.astype(float)
    result = zero_order_hold(x, xs, ys, derivative=derivative)
    lower = find_interval(xs, x).lower
    for run in np.split(np.arange(len(xs)), np.flatnonzero(np.diff(xs) == 0) + 1):
        if len(run) == 1:
            continue
        knots, table = xs[run], ys[run]
        secants = (np.diff(table, axis=0).T / np.diff(knots)).T
        if method == "linear":
            spline = PPoly(np.stack([secants, table[:-1]]), knots)
        else:
            padded = np.concatenate([secants[:1], secants, secants[-1:]])
            spline = CubicHermiteSpline(knots, table, (padded[:-1] + padded[1:]) / 2)
        inside = np.isin(lower, run) & (knots[0] <= x) & (x <= knots[-1])
        result[inside] = spline(x[inside], derivative)
    return result


def interpolate_qpos(
    m: mujoco.MjModel,
    x: ArrayLike,
    xs: ArrayLike,
    qposes: ArrayLike,
    *,
    method: Spline = "linear",
    derivative: int = 0,
) -> np.ndarray:
    """Takes a share of every step between knots in turn, by `mj_integratePos`.

    A step's share is the spline through a unit step there.
    """
    check_model(m)
    check_knots("xs", xs)
    x, knots, table = (np.asarray(each, float) for each in (x, xs, qposes))
    check_qpos_spline(table.shape, (len(knots), m.nq), method, derivative)
    steps = [differentiate_pos(m, a, b, 1) for a, b in itertools.pairwise(table)]
    joints = [get_joint_indices(m, joint) for joint in range(m.njnt)]
    turning = [(at.qpos[-4:], at.dof[-3:]) for at in joints if len(at.qpos) > 1]

    def at(time: float) -> np.ndarray:
        unit_steps = np.tri(len(knots), len(steps), -1)
        shares = (_interpolate(time, knots, unit_steps, method, order) for order in range(3))
        qpos, qvel, qacc = (
            integrate_pos(m, table[0], np.zeros(m.nv), 0),
            np.zeros(m.nv),
            np.zeros(m.nv),
        )
        for step, share, rate, acceleration in zip(steps, *shares, strict=True):
            qpos = integrate_pos(m, qpos, step, share)
            for _, dofs in turning:
                back = rotations.quat_exp(-share * step[dofs])
                qvel[dofs], qacc[dofs] = rotations.rotate([qvel[dofs], qacc[dofs]], back)
                qacc[dofs] += np.cross(qvel[dofs], rate * step[dofs])
            qvel, qacc = qvel + rate * step, qacc + acceleration * step
        for quat, _ in turning:
            if qpos[quat] @ table[find_interval(knots, time).lower, quat] < 0:
                qpos[quat] *= -1
        return (qpos, qvel, qacc)[derivative]

    return np.reshape([at(time) for time in x.ravel()], (*x.shape, m.nv if derivative else m.nq))
