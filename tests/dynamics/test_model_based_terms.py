"""The terms for model-based control: against Pinocchio, by their identities, and with holds."""

import jax
import numpy as np
import pinocchio as pin
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils import reference
from tests import models
from tests.mjcf.files import spec_of
from tests.oracles import assert_close, differences
from tests.pinocchio_models import to_pinocchio
from tests.tiers import in_tiers

BRANCHES = spec_of(
    """<body pos=".1 .2 .3"><joint type="ball" pos="0 .1 0"/><geom type="box" size=".1 .2 .3"/>
      <body pos=".4 0 0" euler="10 20 30"><joint type="slide" axis="1 1 0"/><joint pos=".1 0 0"/>
        <geom type="box" size=".1 .1 .2" pos="0 .1 .1"/></body>
      <body pos="0 .5 0"><joint axis="1 0 1"/><joint type="ball" pos="0 .3 0"/>
        <geom size=".1" pos=".2 0 0"/>    </body></body>"""
).compile()


@pytest.mark.thorough
def test_against_pinocchio():
    m, d = BRANCHES, models.random_data(BRANCHES)
    model, q, _ = to_pinocchio(m, d)
    data = model.createData()
    v, a = d.qvel, d.qvel[::-1].copy()

    def copied(*arrays):
        return tuple(map(np.array, arrays))

    def symmetric(upper):
        return np.triu(upper) + np.triu(upper, 1).T

    expected = [
        copied(*pin.computeRNEADerivatives(model, data, q, v, a)),
        copied(*pin.computeABADerivatives(model, data, q, v, a)),
        *copied(pin.aba(model, data, q, v, a)),
        *copied(pin.computeCoriolisMatrix(model, data, q, v)),
        *copied(pin.computeCentroidalMap(model, data, q)),
        *copied(pin.dccrba(model, data, q, v) @ v),
    ]
    expected[:2] = [(*x[:2], symmetric(x[2])) for x in expected[:2]]

    @jax.jit
    def ours(qpos):
        return [
            mxu.compute_inverse_dynamics_derivatives(m, qpos, v, a),
            mxu.compute_forward_dynamics_derivatives(m, qpos, v, a),
            mxu.compute_forward_dynamics(m, qpos, v, a),
            mxu.compute_coriolis_matrix(m, qpos, v),
            mxu.compute_centroidal_matrix(m, qpos),
            mxu.compute_centroidal_drift(m, qpos, v),
        ]

    assert_close(ours(d.qpos), expected)


def test_the_reference_coriolis_matrix_has_its_two_properties(zoo):
    m, d = zoo.mj_model, zoo.mj_data
    coriolis = reference.compute_coriolis_matrix(m, d.qpos, d.qvel)
    forces = reference.compute_bias_forces(m, d.qpos, d.qvel)
    assert_close(coriolis @ d.qvel, forces - reference.compute_gravity_torques(m, d.qpos))
    rate = differences(
        lambda t: reference.compute_mass_matrix(
            m, reference.integrate_pos(m, d.qpos, d.qvel, t[0])
        ),
        [0],
    )
    assert_close(coriolis + coriolis.T, rate[..., 0], 1e-8)


HOLDS = {
    "two points of one body": (["upper", "hull", "palm"], "geom", "linear"),
    "a frame twice": (["grip", "grip"], "site", "both"),
    "one orientation": ("hand", "body", "angular"),
    "a fixed frame": ("post", "site", "both"),
}


@pytest.mark.parametrize("hold", in_tiers(HOLDS, quick=0, thorough=2))
def test_held_frames_do_not_accelerate(zoo, hold):
    m, d = zoo.mj_model, zoo.mj_data
    options = dict(zip(["held", "frame_type", "part"], hold, strict=True))
    qfrc = d.qvel[::-1]
    found = jax.jit(lambda *x: mxu.compute_forward_dynamics(m, *x, **options))(d.qpos, d.qvel, qfrc)
    assert_close(found, reference.compute_forward_dynamics(m, d.qpos, d.qvel, qfrc, **options))

    jacobians = reference.compute_frame_jacobian(m, d.qpos, *hold[:2])
    external = sum(np.tensordot(x, y, x.ndim) for x, y in zip(found[1:], jacobians, strict=True))
    assert_close(reference.compute_inverse_dynamics(m, d.qpos, d.qvel, found.qacc), qfrc + external)


@pytest.mark.thorough
def test_four_corners_share_a_weight_and_its_derivative():
    corners = [f'<site pos="{x} {y} -.1"/>' for x in (-0.3, 0.3) for y in (-0.2, 0.2)]
    m = spec_of(f'<body><freejoint/><geom size=".1" mass="4"/>{"".join(corners)}</body>').compile()

    def hold(qfrc):
        return mxu.compute_forward_dynamics(
            m, m.qpos0, np.zeros(6), qfrc, held=range(4), part="linear"
        )

    found, rates = jax.jit(lambda x: jax.jvp(hold, (x,), (np.eye(6)[2],)))(np.zeros(6))
    assert_close((found.qacc, found.force), (np.zeros(6), np.tile([0, 0, 9.81], (4, 1))))
    assert_close(rates.force, np.tile([0, 0, -0.25], (4, 1)))


@pytest.mark.thorough
def test_a_deep_chain_and_several_right_sides():
    m = models.tree_of(range(50))
    m.dof_armature[:] = 0.01
    rhs = np.random.default_rng(0).normal(size=(50, 3))
    found = jax.jit(lambda qpos: mxu.solve_mass_matrix(m, qpos, rhs))(m.qpos0 + 0.1)
    assert_close(found, reference.solve_mass_matrix(m, m.qpos0 + 0.1, rhs))


def springs(flags="", wrap=""):
    return spec_of(
        """<site name="post" pos="0 0 1"/><body pos="1 0 0" gravcomp=".5">
        <joint type="free" stiffness="2 1 .5" damping="1 2 3"/><geom name="hub" size=".1"/>
        <body pos=".3 0 0" gravcomp="2"><joint type="ball" stiffness="3 2 1" damping=".4"/>
          <geom size=".1" pos=".1 0 0"/><site name="elbow"/>
          <body pos=".3 0 0" gravcomp="1"><geom size=".1" pos=".1 0 0"/><site name="tip"/>
            <joint name="a" stiffness="5 -1 2" springref="20" actuatorgravcomp="true"/>
            <joint name="b" type="slide" stiffness="7" damping="0 1"/></body></body></body>""",
        f"""<option><flag {flags}/></option><tendon>
          <fixed name="belt" stiffness="3 1" damping=".5" springlength="-.1 .1">
            <joint joint="a" coef="2"/><joint joint="b" coef="-1"/></fixed>
          <spatial name="cord" stiffness="4" damping="1 0 2"><site site="post"/>{wrap}
            <site site="tip"/><pulley divisor="2"/><site site="post"/><site site="elbow"/></spatial>
        </tendon><actuator><motor joint="a" gear="3" damping=".1 .2 .3"/>
          <motor tendon="belt" gear="-2" damping=".3 .1"/></actuator>""",
    ).compile()


FLAGS = ["", 'spring="disable"', 'damper="disable"', 'gravity="disable"']


@pytest.mark.parametrize("flags", in_tiers(FLAGS, thorough=2))
def test_every_passive_force_and_its_derivative_at_rest(flags):
    m = springs(flags)
    d = models.random_data(m)

    def forces(lib, x):
        return lib.compute_passive_forces(m, lib.integrate_pos(m, m.qpos0, x[: m.nv], 1), x[m.nv :])

    both = jax.jit(lambda x: (forces(mxu, x), jax.jacfwd(lambda x: forces(mxu, x))(x)))
    moved = np.r_[d.qvel[::-1], d.qvel]
    assert_close(both(moved)[0], forces(reference, moved))
    expected = differences(lambda x: forces(reference, x), 0 * moved, 1e-7)
    assert_close(both(0 * moved)[1], expected, 1e-6)


def test_a_spring_that_wraps_is_rejected():
    m = springs(wrap='<geom geom="hub"/>')
    with pytest.raises(NotImplementedError, match="tendon 'cord' is a cable or wraps"):
        mxu.compute_passive_forces(m, m.qpos0, np.zeros(m.nv))


def test_the_regressor_gives_the_joint_forces(zoo):
    m, d = zoo.mj_model, zoo.mj_data
    state = m, d.qpos, d.qvel, d.qvel[::-1]
    regressor = reference.compute_inertial_regressor(*state)
    forces = np.tensordot(regressor, reference.get_inertial_parameters(m))
    assert_close(forces, reference.compute_inverse_dynamics(*state))


def test_parameters_and_coordinates_are_in_pinocchios_order(lib):
    coordinates = np.random.default_rng(0).normal(0, 0.5, 10)
    parameters = pin.LogCholeskyParameters(coordinates).toDynamicParameters()
    assert_close(lib.inertial_parameters_from_log_cholesky(coordinates), parameters)
    assert_close(lib.inertial_parameters_to_log_cholesky(parameters), coordinates)
    edited = reference.set_inertial_parameters(BRANCHES, parameters, 2)
    inertia = pin.Inertia.FromDynamicParameters(parameters)
    assert_close(edited.body_ipos[2], inertia.lever)
    assert_close(lib.get_inertial_parameters(edited)[2], parameters)
    with pytest.raises(ValueError, match="no real body"):
        lib.inertial_parameters_to_log_cholesky([1, 0, 0, 0, 1, 0, 1, 0, 0, 3])


def test_points_and_massless_bodies_have_coordinates():
    parameters = np.array([[2, 2, 0, 0, 0, 0, 2, 0, 0, 2], np.zeros(10)], float)
    coordinates = mxu.inertial_parameters_to_log_cholesky(parameters)
    assert_close(mxu.inertial_parameters_from_log_cholesky(coordinates), parameters)


def wrist():
    """Its last body is a ball, so all its principal moments are equal."""
    return spec_of(
        """<body><joint axis="1 0 0"/><geom type="capsule" fromto="0 0 0 0 .3 0" size=".05"/>
        <body pos="0 .3 0"><joint axis="0 1 0"/><joint/><geom size=".1" pos=".1 .05 .2"/>
        </body></body>"""
    ).compile()


def test_writing_parameters_and_their_derivative_at_equal_moments(tolerance):
    mj_model = wrist()
    m = mjx.put_model(mj_model)
    d = models.random_data(mj_model)
    state = d.qpos, d.qvel, d.qvel[::-1]

    def forces(parameters):
        edited = mxu.set_inertial_parameters(m, parameters)
        return mxu.compute_inverse_dynamics(edited, *state), edited

    both = jax.jit(jax.jacrev(forces, has_aux=True))
    nominal = reference.get_inertial_parameters(mj_model)
    jacobian, _ = both(nominal)
    expected = reference.compute_inertial_regressor(mj_model, *state)
    assert_close(jacobian, expected, 1e-5 if tolerance < 1e-6 else 3e-3)

    other = reference.inertial_parameters_from_log_cholesky(
        np.sin(np.arange(30)).reshape(3, 10) / 2
    )
    _, edited = both(other)
    expected = reference.set_inertial_parameters(mj_model, other)
    for field in ("body_mass", "body_ipos", "body_inertia", "dof_invweight0"):
        assert_close(getattr(edited, field), getattr(expected, field), tolerance)
    assert_close(mxu.get_inertial_parameters(edited)[1:], other[1:], tolerance)

    # A thin rod keeps its small moment, and a point's inertia has a derivative.
    rod, point = [1, 0, 0, 0, 0.1, 0, 0.1, 0, 0, 2e-6], [2, 0.2, 0, 0, 0, 0, 0.02, 0, 0, 0.02]
    jacobian, edited = both(np.array([np.zeros(10), rod, point]))
    assert_close(edited.body_inertia[1, 2] / 2e-6, 1, tolerance)
    expected = reference.compute_inertial_regressor(mj_model, *state)
    assert_close(jacobian[:, 2], expected[:, 2], 1e-5 if tolerance < 1e-6 else 3e-3)


@pytest.mark.thorough
def test_random_bodies_are_real_and_near_the_nominal_one():
    m = mjx.put_model(wrist())

    def draw(size):
        shift = mxu.Shift(-size, size, names=[2])
        return mxu.randomize_model(m, jax.random.key(0), 200, inertial_parameters=shift)[0]

    draw = jax.jit(draw)
    wild, slight = draw(2.0), draw(0.01)
    moments = np.array(wild.body_inertia[:, 2])
    assert (wild.body_mass[:, 2] > 0).all()
    assert (2 * moments.max(axis=1) <= moments.sum(axis=1)).all()
    assert_close(wild.body_inertia[:, 1], np.tile(m.body_inertia[1], (200, 1)))
    assert_close(np.log(slight.body_mass[:, 2] / m.body_mass[2]).max(), 0.02, 1e-3)
    # The center moves in units of the ball's spread, which is its radius over the root of five.
    assert_close(np.abs(slight.body_ipos[:, 2] - m.body_ipos[2]).max(), 0.001 / 5**0.5, 1e-5)
    with pytest.raises(ValueError, match="varies body_mass too"):
        mxu.sample_model_fields(
            m, jax.random.key(0), inertial_parameters=mxu.Shift(0, 1), body_mass=mxu.Scale(1, 2)
        )
