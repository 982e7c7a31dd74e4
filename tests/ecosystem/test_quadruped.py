"""The example environment restarts, agrees between the back ends, and trains with Brax's PPO."""

import pathlib
import re
import runpy
import subprocess
import sys

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest

import mjxutils as mxu
from tests.oracles import assert_close

pytest.importorskip("mujoco_playground")

EXAMPLES = pathlib.Path(__file__).parents[2] / "examples"
Quadruped = runpy.run_path(str(EXAMPLES / "quadruped.py"))["Quadruped"]
ENVIRONMENTS = 16
EPISODE_LENGTH = 12


@pytest.fixture(autouse=True, scope="module")
def float32():
    with jax.enable_x64(False):
        yield


def make(impl):
    options = {"impl": impl, "episode_length": EPISODE_LENGTH, "naconmax": 32 * ENVIRONMENTS}
    env = Quadruped(config_overrides=options)
    keys = jax.random.split(jax.random.key(0), ENVIRONMENTS)
    return jax.jit(jax.vmap(env.reset))(keys), jax.jit(jax.vmap(env.step))


def run_on_jax():
    """Returns the actions, and the states before and after each."""
    state, step = make("jax")
    shape = EPISODE_LENGTH + 1, ENVIRONMENTS, 12
    actions = jnp.array(np.random.default_rng(0).uniform(-0.5, 0.5, shape))
    states = [state]
    for action in actions:
        states.append(step(states[-1], action))
    return actions, states


@pytest.fixture(scope="module")
def run():
    return run_on_jax()


def test_an_episode_ends_and_draws_a_new_model(run):
    _, states = run
    assert [int(x.done.sum()) for x in states[1:]] == [0] * (EPISODE_LENGTH - 1) + [ENVIRONMENTS, 0]
    assert states[EPISODE_LENGTH].info["truncation"].all()
    first, last, new = (states[i].info["episode"]["model"]["body_mass"][:, 1] for i in (0, -3, -2))
    assert (first == last).all()
    assert (first != new).all()
    assert len(np.unique(first)) == ENVIRONMENTS


def repeat_on_warp(actions, states):
    """Takes each step again. Returns a function that gives the largest difference in each."""
    on_warp, step = make("warp")
    assert_close(on_warp.obs, states[0].obs, 1e-5)
    results = []
    for action, state in zip(actions, states, strict=False):
        fields = {x: getattr(state.data, x) for x in ("qpos", "qvel", "qacc_warmstart")}
        results.append(step(state.replace(data=on_warp.data.replace(**fields)), action))

    def errors(read):
        ours, theirs = (np.array([read(x) for x in run]) for run in (states[1:], results))
        assert np.abs(ours).max() > 0.01
        return np.abs(ours - theirs).reshape(len(actions) * ENVIRONMENTS, -1).max(axis=1)

    return errors


def test_warp_agrees_on_a_plane(monkeypatch):
    def add_plane(spec, _, name):
        spec.geom(name).type = mujoco.mjtGeom.mjGEOM_PLANE
        spec.geom(name).hfieldname = ""
        spec.geom(name).size = [0, 0, 1]

    monkeypatch.setattr(mxu.mjcf, "add_terrain", add_plane)
    errors = repeat_on_warp(*run_on_jax())
    assert errors(lambda x: x.metrics["air_time"]).max() < 1e-6
    assert errors(lambda x: x.metrics["stamping"]).max() < 1e-3
    assert np.median(errors(lambda x: x.obs)) < 1e-5  # five iterations do not always converge


@pytest.mark.exhaustive
def test_warp_is_close_on_terrain(run):
    """The two have their own colliders for a height field, so their forces differ."""
    errors = repeat_on_warp(*run)
    assert np.median(errors(lambda x: x.obs)) < 0.01
    assert errors(lambda x: x.reward).max() < 0.005
    assert errors(lambda x: 1.0 * (x.info["episode"]["air_time"] == 0)).mean() < 0.05


@pytest.mark.exhaustive
def test_ppo_raises_the_return():
    command = [sys.executable, EXAMPLES / "quadruped_ppo.py", "--steps=900000"]
    output = subprocess.check_output([*command, "--evals=2"], text=True)
    before, after = map(float, re.findall(r"return (\S+)", output))
    assert after > 1.1 * before
