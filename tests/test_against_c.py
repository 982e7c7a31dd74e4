"""Every function beside MuJoCo's C engine, under jit and vmap, in both precisions.

Each pair of a function and a model is a program to compile. So every function runs on one small
model in both precisions, and the larger models each take a part of the functions.
"""

import functools

import chex
import jax
import mujoco
import numpy as np
import pytest

from mjxutils.cli import check, report, samples
from mjxutils.cli.cases import CASES, MODEL_CASES
from mjxutils.cli.errors import measure_error
from mjxutils.cli.robots import put_robot
from mjxutils.mjcf.sources import read_model
from tests import models
from tests.tiers import in_tiers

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
# Not every model has a mocap body, a sensor or a limit.
MAY_BE_SKIPPED = {"move_mocap_to_frame", "get_sensor_data", "compute_limit_distances"}

PART_COUNT = 4


def model_parts(count, in_ci):
    """Each part of each model, by index. CI takes part 0 of the first few models."""
    cases = {
        f"{index}-{part}": (index, part) for part in range(PART_COUNT) for index in range(count)
    }
    return in_tiers(cases, quick=0, thorough=in_ci)


def assert_agrees(mj_model, names, precision):
    """Returns the names that were compared."""
    with jax.enable_x64(precision == "float64"):
        robot = put_robot(mj_model)
        assert not robot.rejection
        outcomes = [outcome for outcome in check.compare(robot, names) if outcome.error is not None]
    assert [x for x in outcomes if not x.error <= report.TOLERANCES[precision]] == []
    return {outcome.name for outcome in outcomes}


def assert_part_agrees(mj_model, index, part, monkeypatch):
    """Compares a quarter of the functions. The quarter and the precision rotate with the index.

    Over four models in a row, part 0 alone has every function.
    """
    names = list(MODEL_CASES)[(index + part) % PART_COUNT :: PART_COUNT]
    precision = ("float32", "float64")[(index // PART_COUNT + part) % 2]
    monkeypatch.setattr(samples, "VIEWS", (samples.VIEWS[index % len(samples.VIEWS)],))
    skipped = set(names) - assert_agrees(mj_model, names, precision)
    assert skipped <= MAY_BE_SKIPPED | (set() if mj_model.nu else {"set_actuator_ctrl"})


@pytest.mark.parametrize("case", model_parts(len(ROBOTS), in_ci=PART_COUNT))
def test_real_robots(robots_folder, case, monkeypatch):
    index, part = case
    assert_part_agrees(read_model(robots_folder / ROBOTS[index]), index, part, monkeypatch)


@pytest.mark.parametrize("case", model_parts(3, in_ci=2))
def test_random_trees(case, monkeypatch):
    seed, part = case
    assert_part_agrees(models.random_tree(seed), seed, part, monkeypatch)


@pytest.mark.thorough
def test_a_fingertip_keeps_its_digits_in_float32(robots_folder):
    with jax.enable_x64(False):
        hand = put_robot(read_model(robots_folder / "shadow_hand/scene_right.xml"))
        states, batch = check.draw_batch(hand)
        matrices = check.batched(hand, "compute_mass_matrix")(batch)
    expected = check.reference_results("compute_mass_matrix", states)
    assert report.diagonal_error(matrices, expected) <= report.TOLERANCES["float32"]


def cases_and_precisions():
    """In CI, the functions of a model get float32 on the real robots instead."""
    for name in CASES:
        yield pytest.param(name, "float64", id=f"float64-{name}")
        marks = [pytest.mark.exhaustive] * (name in MODEL_CASES)
        yield pytest.param(name, "float32", id=f"float32-{name}", marks=marks)


@pytest.mark.parametrize(
    ("name", "tolerance"), list(cases_and_precisions()), indirect=["tolerance"]
)
def test_every_case_on_one_model(name, tolerance):
    """With the same program: new values do not retrace it, and a NaN stays in its environment."""
    robot, states, batch = zoo_and_batch(report.precision())
    program = check.batched(robot, name)
    results = program(batch)
    expected = check.reference_results(name, states)
    assert any(x.size for x in jax.tree.leaves(results))
    chex.assert_trees_all_equal_structs(results, expected)
    assert measure_error(name, states, results, expected) <= tolerance

    with jax.no_tracing():
        poisoned = program(with_nan_in_first_state(report.precision()))
    chex.assert_trees_all_equal(without_first_state(poisoned), without_first_state(results))


@functools.cache
def zoo_and_batch(precision):
    robot = put_robot(models.from_xml(models.ZOO))
    return robot, *check.draw_batch(robot)


@functools.cache
def with_nan_in_first_state(precision):
    def poison(x):
        x = np.array(x)
        if x.dtype.kind == "f":
            x[0] = np.nan
        return x

    *_, batch = zoo_and_batch(precision)
    return jax.device_put(jax.tree.map(poison, batch))


def without_first_state(tree):
    return jax.tree.map(lambda x: np.asarray(x)[1:], tree)


@pytest.mark.thorough
def test_a_model_without_joints():
    model = models.random_tree(0, 6, joints=False)
    assert "compute_frame_velocity" in assert_agrees(model, MODEL_CASES, "float32")


@pytest.mark.thorough
def test_an_empty_model():
    model = mujoco.MjSpec().compile()
    assert "compute_frame_velocity" in assert_agrees(model, MODEL_CASES, "float64")
