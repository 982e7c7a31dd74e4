"""The helpers and the actuator factories."""

import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

from mjxutils import mjcf
from tests.mjcf.files import forward, spec_of
from tests.oracles import assert_close


def test_joint_helpers():
    settings = ["", 'range="-1 1"', 'range="1 -1"', 'range="0 1" limited="false"']
    settings += ['type="ball" range="0 1"', 'type="free" range="0 1"']
    spec = spec_of("".join(f'<body><joint {x}/><geom size="1"/></body>' for x in settings))
    assert list(map(mjcf.is_joint_limited, spec.joints)) == spec.compile().jnt_limited.tolist()
    assert mjcf.get_free_joint(spec) == spec.joints[5]
    assert mjcf.get_non_free_joints(spec) == tuple(spec.joints[:5])
    assert mjcf.get_free_joint(mujoco.MjSpec()) is None

    assert forward(spec.compile()).ncon
    for geom in spec.geoms:
        mjcf.disable_collision(geom)
    assert not forward(spec.compile()).ncon


def test_shadows_and_reflections():
    scene = mujoco.MjvScene(mujoco.MjSpec().compile(), 1)
    before = scene.flags.copy()
    mjcf.disable_shadows_and_reflections(scene)
    changed = [mujoco.mjRNDSTRING[i][0] for i in np.flatnonzero(before != scene.flags)]
    assert changed == ["Shadow", "Reflection"]


def rig():
    """One degree of freedom, seen as a joint, a tendon and a site. Its defaults are in the way."""
    return spec_of(
        '<site name="base"/><body><joint name="joint" range="-30 90" armature=".5"/>'
        '<geom size=".1"/><site name="site"/></body>',
        '<default><general dyntype="filter" gainprm="9" ctrlrange="0 .1" forcerange="0 .1" '
        'gear="7 7" armature="1"/></default>'
        '<tendon><fixed name="tendon" range="-1 3"><joint joint="joint" coef="1"/></fixed>'
        "</tendon>",
    )


MOTOR = mjcf.create_motor_actuator
SERVO = mjcf.create_position_actuator
WHEEL = mjcf.create_velocity_actuator
PD = {"stiffness": 10, "damping": 2}
# At a position of 0.2, a speed of 0.5 and a control of 3.
TORQUES = [
    (MOTOR, {"effort_limit": 5}, 1, 3),
    (MOTOR, {"effort_limit": 2}, 2, 4),
    (SERVO, PD, 1, 27),
    (SERVO, PD, -2, -72),
    (SERVO, {**PD, "effort_limit": 5}, 2, 10),
    (WHEEL, {"damping": 2}, 2, 8),
    (WHEEL, {"damping": 2, "effort_limit": 3}, 1, 3),
]


@pytest.mark.thorough
def test_forces_in_c_and_in_mjx():
    spec = rig()
    expected = []

    def add(create, kind, torque, **options):
        actuator = create(spec, kind.value, transmission=kind, **options)
        assert actuator.name == kind.value
        actuator.name = str(len(expected))
        expected.append(torque)

    joint, tendon, site = mjcf.TransmissionType
    for create, options, gear, torque in TORQUES:
        for kind in (joint, tendon):
            add(create, kind, torque, gear=gear, **options)
        refsite = {"refsite": "base"} if create is SERVO else {}
        add(create, site, torque, gear=[0, 0, 0, 0, 0, gear], **options, **refsite)
    add(SERVO, joint, 10 * (np.pi / 2 - 0.2) - 1, inheritrange=1, **PD)
    add(SERVO, joint, -2 * (10 * (np.pi / 3 + 0.4) + 2), inheritrange=1, gear=-2, **PD)
    add(SERVO, tendon, 17, inheritrange=0.5, **PD)

    m = spec.compile()
    d = forward(m, qpos=0.2, qvel=0.5, ctrl=3)
    in_mjx = jax.jit(mjx.forward)(mjx.put_model(m), mjx.put_data(m, d))
    for result in (d, in_mjx):
        assert_close(result.actuator_force * m.actuator_gear[:, [0, 5]].sum(axis=1), expected)
        assert_close(result.qfrc_actuator, [sum(expected)])
    assert_close((m.dof_armature, m.actuator_armature.max()), ([0.5], 0))


def test_armature_and_friction_go_to_the_target():
    spec = rig()
    MOTOR(spec, "joint", effort_limit=1, armature=0, frictionloss=2)
    WHEEL(spec, "tendon", damping=1, armature=3, frictionloss=4, transmission="tendon")
    m = spec.compile()
    assert [*m.dof_armature, *m.dof_frictionloss] == [0, 2]
    assert [*m.tendon_armature, *m.tendon_frictionloss] == [3, 4]
    assert [*m.actuator_ctrlrange[0], *m.actuator_forcerange[0]] == [-1, 1, -1, 1]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("jiont", {}, "nearest are 'joint'"),
        ("joint", {"transmission": "body"}, "transmission must be"),
        ("joint", {"effort_limit": 0, "armature": 9}, "effort_limit must be positive"),
        ("joint", {"gear": [1, 2]}, "gear of up to 1"),
        ("joint", {"gear": 0}, "not all zero"),
        ("joint", {"refsite": "base"}, "refsite"),
        ("site", {"transmission": "site"}, "refsite"),
        ("site", {"transmission": "site", "refsite": "base", "armature": 1}, "no armature"),
        ("site", {"transmission": "site", "refsite": "base", "inheritrange": 1}, "needs a hinge"),
    ],
)
def test_an_error_leaves_the_spec_alone(name, options, message):
    spec = rig()
    with pytest.raises(ValueError, match=message):
        SERVO(spec, name, **PD, **options)
    assert (spec.actuators, spec.joints[0].armature) == ([], 0.5)
