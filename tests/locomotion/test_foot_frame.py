import functools

import jax
import numpy as np
import pytest

import mjxutils as mxu
from tests.oracles import assert_close, differences, flat

reference = mxu.reference.geometry
UP = np.array([0.0, 0, 1])


def rectangle(length, width, rise=0.0):
    return np.array([[a * length, b * width, a * rise] for a in (1, -1) for b in (1, -1)], float)


@pytest.mark.parametrize(
    ("body", "feet", "x", "z"),
    [
        (UP, rectangle(2, 1), [1, 0, 0], UP),
        (-UP, rectangle(2, 1), [1, 0, 0], -UP),
        (UP, rectangle(2, 1, 1), [0.8944272, 0, 0.4472136], [-0.4472136, 0, 0.8944272]),
        (UP, rectangle(1, 2), [0, 1, 0], UP),
        (UP, rectangle(1, 1), [1, 0, 0], UP),
        (UP, rectangle(0, 1), [0, 1, 0], UP),
        (UP, rectangle(2, 0, 1), [0.8944272, 0, 0.4472136], [-0.4472136, 0, 0.8944272]),
        (UP, rectangle(0, 0), [1, 0, 0], UP),
    ],
)
def test_checked_frames(lib, body, feet, x, z):
    shift = np.array([0.1, 0.7, -0.3])
    pos, mat, quat = lib.geometry.foot_frame(body + shift, feet + shift)
    assert_close((pos, mat), (shift, np.column_stack([x, np.cross(z, x), z])), 1e-7)
    assert_close(mxu.reference.rotations.quat_to_mat(quat), mat)


def test_no_feet_and_a_given_forward(lib):
    pos, mat, _ = lib.geometry.foot_frame([1, 2, 3], rectangle(2, 1), mask=[False] * 4)
    assert_close((pos, mat), ([1, 2, 3], np.eye(3)))
    mat = lib.geometry.foot_frame(UP, rectangle(2, 1), forward=[-3, 4, 9]).mat
    assert_close(mat[:, 0], [-0.6, 0.8, 0])


@jax.jit
def jacobian(feet):
    return jax.jacrev(lambda z: flat(mxu.geometry.foot_frame(UP, z.reshape(4, 3)), jax.numpy))(feet)


@pytest.mark.parametrize("sides", [(1, 1), (1, 1.1), (1, 2), (2, 1, 1)])
def test_derivatives_from_a_square_to_an_oblong(sides):
    feet = rectangle(*sides).ravel()
    expected = differences(lambda z: flat(reference.foot_frame(UP, z.reshape(4, 3))), feet, 1e-4)
    assert_close(jacobian(feet), expected, 1e-8)


@jax.jit
@functools.partial(jax.vmap, in_axes=(0, 0, None))
@functools.partial(jax.grad, has_aux=True)
def gradients_and_rotations(feet, mask, body):
    frame = mxu.geometry.foot_frame(body, feet, mask=mask)
    return frame.quat.sum(), frame.mat


@pytest.mark.parametrize("scale", [1.0, 2.0**-60, 2.0**60])
def test_any_feet_give_a_rotation_with_a_derivative(scale, tolerance):

    rng = np.random.default_rng(0)
    feet = scale * np.concatenate([rng.integers(0, 2, (200, 4, 3)), rng.normal(size=(100, 4, 3))])
    masks = rng.uniform(size=(300, 4)) < 0.7
    body = scale * np.array([0.3, 0.4, 5])
    gradients, mats = jax.device_get(gradients_and_rotations(feet, masks, body))
    assert np.isfinite(gradients).all()
    assert_close(
        (mats @ mats.mT, np.linalg.det(mats)),
        (np.tile(np.eye(3), (300, 1, 1)), np.ones(300)),
        tolerance,
    )
    expected = [
        reference.foot_frame(body, f, mask=mask).mat
        for f, mask in zip(feet[200:], masks[200:], strict=True)
    ]
    assert_close(mats[200:], np.array(expected), tolerance)
