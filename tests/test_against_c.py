"""Every function beside MuJoCo's C engine, under jit and vmap, in both precisions."""

import functools
import zlib

import jax
import mujoco
import numpy as np
import pytest

from mjxutils.cli import check, samples
from mjxutils.cli.cases import CASES, MODEL_CASES
from mjxutils.cli.check import compare
from mjxutils.cli.report import relative_error
from mjxutils.cli.robots import put_robot
from mjxutils.mjcf.sources import read_model
from tests import models

ROBOTS = [
    "g1/g1.xml",
    "cassie/cassie.xml",
    "shadow_hand/scene_right.xml",
    "go1/go1.xml",
    "anymal_c/anymal_c.xml",
    "panda/panda_cube.xml",
    "iiwa14/iiwa14.xml",
    "skydio_x2/scene.xml",
    "myo_finger/legacy/finger/myofinger_v0.xml",
    "dm_hopper/hopper.xml",
    "dm_cartpole/cartpole.xml",
]


def assert_agrees(mj_model, tolerance, names=MODEL_CASES):
    robot = put_robot(mj_model)
    assert not robot.refusal
    errors = {name: error for name, error, _ in compare(robot, names) if error is not None}
    assert {name: error for name, error in errors.items() if not error <= tolerance} == {}
    return errors


@pytest.fixture
def one_convention(request, monkeypatch):
    """Spreads the conventions over the tests, since each is a program of its own to compile."""
    turn = zlib.crc32(request.node.name.encode()) % len(samples.VIEWS)
    monkeypatch.setattr(samples, "VIEWS", samples.VIEWS[turn : turn + 1])


@pytest.mark.usefixtures("one_convention")
@pytest.mark.parametrize("path", ROBOTS)
@pytest.mark.thorough
def test_real_robots(robots_folder, path, tolerance):
    errors = assert_agrees(read_model(robots_folder / path), tolerance)
    assert set(MODEL_CASES) - set(errors) <= {
        "move_mocap_to_frame",
        "get_sensor_data",
        "compute_limit_distances",
    }


@pytest.mark.usefixtures("one_convention")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.thorough
def test_random_trees(seed, tolerance):
    assert "compute_frame_jacobian_dot" in assert_agrees(models.random_tree(seed), tolerance)


@pytest.mark.parametrize("name", CASES)
def test_every_case_on_one_model(name, tolerance):
    """With the same program: new values do not retrace it, and a NaN stays in its environment."""
    robot, (inputs, batch) = zoo_and_batch(tolerance)
    program = check.batched(robot, name)
    results = program(batch)
    assert any(x.size for x in jax.tree.leaves(results))
    assert relative_error(results, check.twin_results(robot, name, inputs)) <= tolerance

    def poison(x):
        return x.at[0].set(np.nan) if x.dtype.kind == "f" else x

    poisoned = jax.device_put(jax.tree.map(poison, batch))
    with jax.no_tracing():
        others = program(poisoned)
    for before, after in zip(*map(jax.tree.leaves, (results, others)), strict=True):
        np.testing.assert_array_equal(np.asarray(before)[1:], np.asarray(after)[1:])


@functools.cache
def zoo_and_batch(precision):
    robot = put_robot(models.from_xml(models.ZOO))
    return robot, check.draw_batch(robot)


@pytest.mark.parametrize(
    "make",
    [lambda: models.random_tree(0, 6, joints=False), lambda: mujoco.MjSpec().compile()],
    ids=["no joints", "empty"],
)
@pytest.mark.thorough
def test_models_that_cannot_move(make, tolerance):
    assert "compute_frame_velocity" in assert_agrees(make(), tolerance)
