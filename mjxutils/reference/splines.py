"""Reference for the splines, by SciPy's piecewise polynomials."""

import bisect
import itertools

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import BSpline, CubicHermiteSpline, PPoly

from mjxutils._src.validation import (
    check_b_spline,
    check_count,
    check_knots,
    check_qpos_spline,
    check_rows,
)
from mjxutils.reference import rotations
from mjxutils.reference.c_interface import check_model
from mjxutils.reference.manifold import differentiate_pos, integrate_pos
from mjxutils.reference.model_structure import get_joint_indices
from mjxutils.types import Interval, Spline, Values


def linear_range(t0: ArrayLike, t_step: ArrayLike, n: int) -> np.ndarray:
    """Reference for `mxu.linear_range`: `t0 + i * t_step` for each `i` below `n`."""
    check_count("n", n)
    return np.asarray(t0, float)[..., None] + np.multiply.outer(t_step, np.arange(n))


def find_interval(sequence: Values, value: ArrayLike) -> Interval[np.ndarray]:
    """Reference for `mxu.find_interval`, by Python's `bisect`."""
    check_knots("sequence", sequence)
    knots = np.asarray(sequence, float).tolist()
    counts = [bisect.bisect_right(knots, x) for x in np.ravel(value).tolist()]
    knots_passed = np.array(counts, int).reshape(np.shape(value))
    return Interval(np.maximum(knots_passed - 1, 0), np.minimum(knots_passed, len(knots) - 1))


def _read_spline(xs: Values, ys: ArrayLike, derivative: int) -> tuple[np.ndarray, np.ndarray]:
    check_count("derivative", derivative)
    check_knots("xs", xs)
    knots = np.asarray(xs, float)
    table = np.asarray(ys)
    check_rows("ys", table.shape, len(knots))
    return knots, table


def zero_order_hold(x: ArrayLike, xs: Values, ys: ArrayLike, *, derivative: int = 0) -> np.ndarray:
    """Reference for `mxu.zero_order_hold`: the row of `ys` at the lower knot of `find_interval`."""
    knots, table = _read_spline(xs, ys, derivative)
    if derivative:
        table = np.zeros_like(table)
    result = np.array(table[find_interval(knots, x).lower])
    if table.dtype.kind == "f":
        result[np.isnan(x)] = np.nan
    return result


def linear_interpolation(
    x: ArrayLike, xs: Values, ys: ArrayLike, *, derivative: int = 0
) -> np.ndarray:
    """Reference for `mxu.linear_interpolation`, by SciPy's `PPoly`."""
    return _interpolate(x, *_read_spline(xs, ys, derivative), "linear", derivative)


def cubic_interpolation(
    x: ArrayLike, xs: Values, ys: ArrayLike, *, derivative: int = 0
) -> np.ndarray:
    """Reference for `mxu.cubic_interpolation`, by SciPy's `CubicHermiteSpline`."""
    return _interpolate(x, *_read_spline(xs, ys, derivative), "cubic", derivative)


def _interpolate(
    x: ArrayLike, xs: np.ndarray, ys: np.ndarray, method: Spline, derivative: int
) -> np.ndarray:
    """Evaluates a separate SciPy spline on each run of knots between two repeated knots."""
    x = np.asarray(x, float)
    ys = ys.astype(float)
    # Outside every run, the value is that of the nearest knot.
    result = zero_order_hold(x, xs, ys, derivative=derivative)
    lower = find_interval(xs, x).lower
    run_starts = np.flatnonzero(np.diff(xs) == 0) + 1
    for run in np.split(np.arange(len(xs)), run_starts):
        if len(run) == 1:
            continue
        knots = xs[run]
        table = ys[run]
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
    xs: Values,
    qposes: ArrayLike,
    *,
    method: Spline = "linear",
    derivative: int = 0,
) -> np.ndarray:
    """Reference for `mxu.interpolate_qpos`, as a cumulative spline.

    Starting from the first configuration, it applies a fraction of each knot-to-knot displacement
    in turn, with `mj_integratePos`. That fraction is the scalar spline through values that are 0
    before the displacement and 1 after it.
    """
    check_model(m)
    check_knots("xs", xs)
    times = np.asarray(x, float)
    knots = np.asarray(xs, float)
    table = np.asarray(qposes, float)
    check_qpos_spline(table.shape, (len(knots), m.nq), method, derivative)
    displacements = [differentiate_pos(m, a, b, 1) for a, b in itertools.pairwise(table)]
    unit_steps = np.tri(len(knots), len(displacements), -1)
    joints = [get_joint_indices(m, joint) for joint in range(m.njnt)]
    quaternion_joints = [joint for joint in joints if len(joint.qpos) > 1]

    def evaluate(time: float) -> np.ndarray:
        fractions, rates, accelerations = (
            _interpolate(time, knots, unit_steps, method, order) for order in range(3)
        )
        qpos = integrate_pos(m, table[0], np.zeros(m.nv), 0)  # This normalizes the quaternions.
        qvel = np.zeros(m.nv)
        qacc = np.zeros(m.nv)
        for i, displacement in enumerate(displacements):
            qpos = integrate_pos(m, qpos, displacement, fractions[i])
            # Angular velocities are in body axes, which this displacement has just turned.
            for joint in quaternion_joints:
                dofs = joint.dof[-3:]
                to_new_axes = rotations.quat_exp(-fractions[i] * displacement[dofs])
                qvel[dofs] = rotations.rotate(qvel[dofs], to_new_axes)
                qacc[dofs] = rotations.rotate(qacc[dofs], to_new_axes)
                qacc[dofs] += np.cross(qvel[dofs], rates[i] * displacement[dofs])
            qvel += rates[i] * displacement
            qacc += accelerations[i] * displacement

        # Each quaternion takes the sign that it has at the preceding knot.
        preceding = table[find_interval(knots, time).lower]
        for joint in quaternion_joints:
            entries = joint.qpos[-4:]
            if qpos[entries] @ preceding[entries] < 0:
                qpos[entries] *= -1
        return (qpos, qvel, qacc)[derivative]

    width = m.nv if derivative else m.nq
    return np.reshape([evaluate(time) for time in times.ravel()], (*times.shape, width))


def b_spline(
    x: ArrayLike,
    xs: Values,
    ys: ArrayLike,
    *,
    degree: int = 3,
    derivative: int = 0,
    at_rest: int = 0,
) -> np.ndarray:
    """Reference for `mxu.b_spline`, by `scipy.interpolate.BSpline`."""
    queries = np.asarray(x, float)
    knots = np.asarray(xs, float)
    points = np.asarray(ys, float)
    count = check_b_spline(knots, points.shape, degree, derivative, at_rest)
    if len(knots) != count:  # only the two ends were given
        knots = np.linspace(knots[0], knots[1], count)
    padding = [(at_rest, at_rest)] + [(0, 0)] * (points.ndim - 1)
    spline = BSpline(np.pad(knots, degree, "edge"), np.pad(points, padding, "edge"), degree)
    values = spline(queries.clip(knots[0], knots[-1]), min(derivative, degree))
    if derivative:
        values[(queries < knots[0]) | (queries > knots[-1]) | (derivative > degree)] = 0
    return values
