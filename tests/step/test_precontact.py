"""The surrogate derivative between geoms that do not touch."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from tests.models import from_xml
from tests.oracles import assert_close
from tests.tiers import in_tiers

# Two balls of 2 kg on a rail, 10 cm apart.
RAIL = """<mujoco><option gravity="0 0 0" timestep=".002"/><worldbody>
  <geom name="ghost" size=".1" pos="0 5 0" contype="0" conaffinity="0"/>
  <geom name="wall" type="box" size=".1 .1 .1" pos="0 -5 0" contype="2" conaffinity="2"/>
  <body><joint type="slide" axis="1 0 0"/><geom name="finger" size=".05" mass="2"/></body>
  <body pos=".2 0 0"><joint type="slide" axis="1 0 0"/><geom name="ball" size=".05" mass="2"/>
    <geom name="crate" type="box" size="1 1 1" pos="0 -3 0" mass="0" contype="2" conaffinity="2"/>
  </body>
</worldbody></mujoco>"""


def put(xml):
    mj_model = from_xml(xml)
    return mjx.put_model(mj_model), mjx.make_data(mj_model)


def test_it_is_a_fading_spring_that_changes_no_value():
    m, d = put(RAIL.replace('contype="2" conaffinity="2"', 'contype="0" conaffinity="0"'))

    @jax.jit
    def with_and_without(qpos, distance):
        moving = d.replace(qpos=qpos, qvel=jnp.array([1.0, 0.0]))
        return [
            (mxu.step(m, moving, precontact=x).qvel, mxu.linearize(m, moving, precontact=x).A)
            for x in ({("ball", "finger"): distance}, None)
        ]

    (qvel, a), (true_qvel, true_a) = with_and_without(jnp.zeros(2), 0.2)
    np.testing.assert_array_equal(qvel, true_qvel)
    assert true_a[3, 0] == 0
    # At half the distance it has a quarter of its stiffness and damping.
    inverse_mass = m.body_invweight0[1:, 0].sum()
    expected = 0.002 / 4 / inverse_mass / 2 * np.array([100, -100, 20, -20])
    assert_close((a - true_a)[2:], np.stack([-expected, expected]))

    out_of_reach, touching = (jnp.zeros(2), 0.09), (jnp.array([0.101, 0.0]), 0.2)
    for arguments in (out_of_reach, touching):
        assert_close(*with_and_without(*arguments))


@pytest.mark.parametrize(
    ("precontact", "error", "message"),
    [
        ([("finger", "ball")], TypeError, "must map pairs of geoms to distances"),
        ({"finger": 0.1}, TypeError, "must map pairs of geoms to distances"),
        ({("finger", "ball"): 0}, ValueError, "must be positive"),
        ({("finger", "bal"): 0.1}, ValueError, "ball"),
        ({("finger", "ghost"): 0.1}, ValueError, "never collide"),
        ({("wall", "crate"): 0.1}, ValueError, "a box and a box have no distance"),
    ],
)
def test_bad_pairs(precontact, error, message):
    with pytest.raises(error, match=message):
        mxu.step(*put(RAIL), precontact=precontact)


# A servo moves a round pusher in the plane. The object slides, with dry friction, 10 cm ahead.
TABLE = """<mujoco><option timestep=".005" integrator="implicitfast" cone="elliptic"/><worldbody>
  <geom type="plane" size="1 1 .1" friction=".4" contype="2" conaffinity="2"/>
  <body pos="-.17 0 .02"><joint name="x" type="slide" axis="1 0 0"/>
    <joint name="y" type="slide" axis="0 1 0"/>
    <geom name="pusher" size=".02" mass=".5" friction=".4"/></body>
  <body pos="0 0 .0199"><freejoint/>
    <geom name="object" {shape} mass=".2" friction=".4" contype="3" conaffinity="3"/></body>
</worldbody><actuator>
  <position joint="x" kp="200" kv="30"/><position joint="y" kp="200" kv="30"/>
</actuator></mujoco>"""
SHAPES = {"puck": 'type="cylinder" size=".05 .02"', "box": 'type="box" size=".05 .05 .02"'}


@pytest.mark.parametrize("shape", in_tiers(SHAPES, quick=0))
def test_a_pusher_finds_an_object_from_a_cost_on_the_object_alone(shape):
    m, d = put(TABLE.format(shape=shape))
    goal = np.array([0.1, 0])

    @jax.jit
    @functools.partial(jax.jacrev, has_aux=True)
    def jacobian_and_miss(velocities, distance):
        targets = 0.1 * jnp.cumsum(velocities.reshape(-1, 2), axis=0)
        run = mxu.rollout(m, d, targets, substeps=20, precontact={("pusher", "object"): distance})
        miss = run.data.qpos[2:4] - goal
        return miss, miss

    velocities = np.zeros(30)
    out_of_reach, _ = jacobian_and_miss(velocities, 0.05)
    assert not out_of_reach.any()

    # The surrogate gives a direction and no scale, so the Gauss-Newton steps are bounded.
    # The damping is absolute: a centered push is unstable sideways, so that derivative can be huge.
    for _ in range(30):
        jacobian, miss = jacobian_and_miss(velocities, 0.2)
        left, gains, right = np.linalg.svd(jacobian, full_matrices=False)
        change = (np.asarray(miss) @ left * gains / (gains**2 + 1e-8)) @ right
        velocities -= change * 0.02 / max(0.02, np.abs(change).max())
    assert np.linalg.norm(miss) < 0.02
