"""iLQR against the Riccati recursion and SciPy, and on a swing-up and a hop that C replays."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
import scipy.optimize
from mujoco import mjx

import mjxutils as mxu
from mjxutils import ILQRStatus, reference
from mjxutils._src.control.riccati import Quadratic, solve_box_qp
from tests.mjcf.files import spec_of
from tests.oracles import assert_close

SLIDERS = spec_of(
    """<body><joint name="a" type="slide" axis="1 0 0" stiffness="3"/><geom size=".1" mass="2"/>
    <body><joint name="b" type="slide" axis="1 1 0" damping=".5"/><geom size=".1" mass="1"/>
    </body></body>""",
    """<option timestep=".05"/><actuator><motor joint="a"/>
    <general joint="b" dyntype="filter" dynprm=".2"/></actuator>""",
).compile()
STEPS = 12
SUBSTEPS = 2
START = np.array([1, -0.5, 0, 0.3, 0])
UNLIMITED = np.tile([-np.inf, np.inf], (2, 1))


@jax.jit
def regulate(start, guess, limits, mass):
    """Three problems at once, each with its own start, guess, limits and model."""

    def solve(start, guess, limits, mass):
        m = mxu.edit_model(mjx.put_model(SLIDERS), body_mass={1: mass})
        return mxu.ilqr(
            m,
            mxu.set_state(m, mjx.make_data(SLIDERS), start),
            guess,
            lambda state, ctrl, t: state @ state + 0.01 * (t + 1) * ctrl @ ctrl,
            lambda state: 10 * state @ state,
            substeps=SUBSTEPS,
            control_limits=limits,
        )

    return jax.vmap(solve)(start, guess, limits, mass)


def solve_three(starts=START, guesses=0.0, limits=UNLIMITED, masses=2.0):
    shapes = (5,), (STEPS, 2), (2, 2), ()
    inputs = zip((starts, guesses, limits, masses), shapes, strict=True)
    return regulate(*(np.broadcast_to(x, (3, *shape)).astype(float) for x, shape in inputs))


def control_step(mass=2.0):
    m = reference.edit_model(SLIDERS, body_mass={1: mass})
    a, b = reference.linearize(m, mujoco.MjData(m))
    return a @ a, a @ b + b


def test_a_linear_system_gives_the_riccati_solution_in_one_iteration():
    masses = [1.0, 2.0, 5.0]
    found = solve_three(guesses=np.ones((STEPS, 2)), masses=masses)
    for i, mass in enumerate(masses):
        a, b = control_step(mass)
        value, gains = 10 * np.eye(5), []
        for t in reversed(range(STEPS)):
            gain = -np.linalg.solve(0.01 * (t + 1) * np.eye(2) + b.T @ value @ b, b.T @ value @ a)
            value = np.eye(5) + a.T @ value @ (a + b @ gain)
            gains.insert(0, gain)
        assert_close(found.gains[i], np.array(gains), 1e-7)
        assert_close(found.controls[i, 0], gains[0] @ START, 1e-7)
        assert_close(found.costs[i, 1:], np.full(50, START @ value @ START), 1e-7)
    assert (found.status == ILQRStatus.CONVERGED).all()


def test_control_limits_give_the_constrained_optimum():
    a, b = control_step()

    def residuals(flat):
        state, rows = START, []
        for t, ctrl in enumerate(flat.reshape(STEPS, 2)):
            rows += [state, (0.01 * (t + 1)) ** 0.5 * ctrl]
            state = a @ state + b @ ctrl
        return np.concatenate([*rows, 10**0.5 * state])

    offset = residuals(np.zeros(2 * STEPS))
    matrix = np.transpose([residuals(unit) - offset for unit in np.eye(2 * STEPS)])
    best = scipy.optimize.lsq_linear(matrix, -offset, (-0.5, 1), "bvls")
    assert np.count_nonzero(best.active_mask) > 5
    found = solve_three(limits=[[-0.5, 1]] * 2)
    assert_close(found.costs[0, -1], 2 * best.cost, 1e-6)
    assert_close(found.controls[0], best.x.reshape(STEPS, 2), 1e-2)
    is_at_a_limit = np.isin(found.controls[0], (-0.5, 1))
    assert (found.gains[0].any(axis=-1) == ~is_at_a_limit).all()


def test_bad_problems_give_no_nan_and_harm_no_other():
    guesses = np.zeros((3, STEPS, 2))
    guesses[1, 3] = np.nan
    found = solve_three([START * np.nan, START, START], guesses)
    assert found.status.tolist() == [ILQRStatus.DIVERGED, *[ILQRStatus.CONVERGED] * 2]
    assert not any(np.isnan(x).any() for x in found)
    assert_close(found.controls[1], found.controls[2])

    again = solve_three(guesses=found.controls[2])
    assert_close(again.costs[0], np.full(51, found.costs[2, -1]), 1e-12)


@jax.jit
def iterate_once(start, guess, norm_weight):
    """As in MPC. The norm has no derivative where the controls are zero."""
    m = mjx.put_model(SLIDERS)
    return mxu.ilqr(
        m,
        mxu.set_state(m, mjx.make_data(SLIDERS), start),
        guess,
        lambda x, u, t: x @ x + 0.01 * u @ u + norm_weight * jnp.sqrt(u @ u),
        lambda x: 0,
        shift=3,
        iterations=1,
        control_limits=np.array([[-1.0, 1], [-2, 2]]),
    )


@pytest.mark.thorough
def test_a_shifted_result_is_applied_with_its_feedback():
    rng = np.random.default_rng(0)
    shapes = (STEPS, 2), (STEPS + 1, 5), (STEPS, 2, 5)
    controls, states, gains = (0.1 * rng.normal(size=shape) for shape in shapes)
    plan = iterate_once(START, mxu.ILQRResult(controls, states, gains, None, None), 0.0)
    a, b = reference.linearize(SLIDERS, mujoco.MjData(SLIDERS))
    state, cost = START, 0
    for t in range(3, STEPS + 3):
        last = min(t, STEPS - 1)
        ctrl = controls[last] + gains[last] @ (state - states[min(t, STEPS)])
        cost += state @ state + 0.01 * ctrl @ ctrl
        state = a @ state + b @ ctrl
    assert_close(plan.costs[0], cost, 1e-7)
    is_inside = np.abs(plan.controls) < [1, 2]
    assert (plan.status, is_inside.all()) == (ILQRStatus.MAX_ITERATIONS, False)
    assert (plan.gains.any(axis=-1) == is_inside)[:-2].all()  # the last controls change no cost

    at_rest = mxu.ILQRResult(0 * controls, states, 0 * gains, None, None)
    assert iterate_once(START, at_rest, 1.0).status == ILQRStatus.NOT_DIFFERENTIABLE


def test_the_box_qp_against_scipy():
    rng = np.random.default_rng(0)
    matrices, targets = rng.normal(size=(200, 7, 6)), 2 * rng.normal(size=(200, 7))
    costs = Quadratic(-np.einsum("bij,bi->bj", matrices, targets), matrices.mT @ matrices)
    low, high = jnp.full(6, -0.3), jnp.array([0, 0.2, 1, 1, np.inf, np.inf])
    found, _ = jax.jit(jax.vmap(lambda cost: solve_box_qp(cost, low, high)))(costs)
    expected = [
        scipy.optimize.lsq_linear(*problem, (low, high), "bvls").x
        for problem in zip(matrices, targets, strict=True)
    ]
    assert_close(found, np.array(expected), 1e-8)


def assert_c_replays(mj_model, mj_data, plan, substeps, tolerance):
    assert (np.diff(plan.costs) <= 0).all()
    assert np.abs(plan.controls).max() <= 1
    states = []
    for ctrl, gain, planned in zip(plan.controls, plan.gains, plan.states, strict=False):
        miss = reference.state_difference(mj_model, planned, reference.get_state(mj_model, mj_data))
        mj_data.ctrl = ctrl + gain @ miss
        mujoco.mj_step(mj_model, mj_data, substeps)
        states.append(reference.get_state(mj_model, mj_data))
    assert_close(plan.states[1:], np.array(states), tolerance)


@pytest.mark.exhaustive  # the trajectory notebook swings up a cart-pole in CI
def test_the_cart_pole_swings_up_in_float32(robots_folder):
    mj_model = mujoco.MjModel.from_xml_path(str(robots_folder / "dm_cartpole/cartpole.xml"))
    mj_model.opt.enableflags = 0
    mj_data = mujoco.MjData(mj_model)
    mj_data.qpos[1] = np.pi

    def miss(state):
        return state**2 @ jnp.array([1, 1, 0.1, 0.1])

    with jax.enable_x64(False):
        m, d = mjx.put_model(mj_model), mjx.put_data(mj_model, mj_data)
        problem = (
            np.zeros((250, 1)),
            lambda x, u, t: 0.1 * (miss(x) + u @ u),
            lambda x: 1e3 * miss(x),
        )
        plan = jax.jit(lambda d: mxu.ilqr(m, d, *problem, iterations=200))(d)
    assert np.abs(plan.states[-1]).max() < 0.02
    assert np.abs(plan.controls).max() == 1
    assert_c_replays(mj_model, mj_data, plan, 1, 1e-3)


STANCE = np.array([0, -0.12, 0.1, 0, -0.5, 0.8, -0.4])


def key_poses_of_a_hop():
    """The states of 60 steps, roughly: crouch, stretch, tuck the leg, land and stand."""
    times = [0, 15, 26, 34, 43, 48]
    forward = [0, 0.05, 0.2, 0.35, 0.475, 0.5]
    up = [0, -0.12, 0.1, 0.15, 0, 0]
    bend = [0, 0.6, -0.6, 1, 0, 0]
    poses = STANCE + np.c_[forward, up, np.zeros(6), np.outer(bend, [0, -0.6, 1, -0.4])]
    qposes = reference.linear_interpolation(np.arange(61), times, poses)
    return jnp.hstack([qposes, np.gradient(qposes, 0.02, axis=0)])


@pytest.mark.thorough
def test_the_hopper_hops_forward(robots_folder):
    mj_model = mujoco.MjModel.from_xml_path(str(robots_folder / "dm_hopper/hopper.xml"))
    mj_data = mujoco.MjData(mj_model)
    mj_data.qpos = STANCE
    m, d = mjx.put_model(mj_model), mjx.put_data(mj_model, mj_data)
    wanted = key_poses_of_a_hop()

    def miss(state, t):
        return (state - wanted[t]) ** 2 @ np.r_[100, 100, 100, 50, 50, 50, 20, [0.003] * 7]

    @jax.jit
    def improve(guess, solimp, margin):
        softened = m.replace(
            geom_solimp=jnp.tile(solimp, (m.ngeom, 1)),
            jnt_solimp=jnp.tile(solimp, (m.njnt, 1)),
            geom_margin=m.geom_margin.at[0].set(margin),
        )
        costs = (lambda x, u, t: miss(x, t) + 0.1 * u @ u), (lambda x: 5 * miss(x, 60))
        return mxu.ilqr(softened, d, guess, *costs, substeps=4, iterations=30)

    # The guess is a PD controller that stands still. Contacts start soft, and end as the model's.
    gains = np.tile(np.kron([[-5, -0.2]], np.eye(7)[3:]), (60, 1, 1))
    standing = np.tile(np.r_[STANCE, np.zeros(7)], (61, 1))
    plan = mxu.ILQRResult(np.zeros((60, 4)), standing, gains, np.zeros(31), np.int32(0))
    for width, margin in [(0.1, 0.04), (0.02, 0.01)]:
        plan = improve(plan, np.array([0, 0.95, width, 0.5, 2]), margin)
    plan = jax.device_get(improve(plan, mj_model.geom_solimp[0], 0.0))

    pairs = [["floor", name] for name in ("foot", "thigh", "pelvis", "torso")]
    qposes = plan.states[:, :7]
    heights = np.array([reference.compute_geom_distances(mj_model, x, pairs)[0] for x in qposes])
    start, end = (reference.compute_frame_pose(mj_model, x, "foot", "body") for x in qposes[::60])
    assert end.pos[0] - start.pos[0] > 0.15
    assert np.count_nonzero(heights[:, 0] > 0.01) >= 4  # it flies for 80 ms or more
    assert heights[-1, 0] < 0.005  # and lands
    assert heights[:, 1:].min() > 0.15  # upright
    assert_c_replays(mj_model, mj_data, plan, 4, 1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guess": np.zeros((3, 1))}, "controls has shape"),
        ({"guess": np.zeros((0, 2))}, "and at least one"),
        ({"running_cost": lambda x, u, t: u}, "running_cost must return a scalar"),
        ({"running_cost": lambda x, u, t: None}, "running_cost must return a scalar, not None"),
        ({"final_cost": lambda x: (1.0, 2.0)}, "final_cost must return a scalar"),
        ({"control_limits": [0, 1]}, "control_limits has shape"),
        ({"control_limits": [[1, 0], [0, 1]]}, "high - low of control_limits"),
    ],
)
def test_bad_input_raises(options, message):
    arguments = {"guess": np.zeros((3, 2)), "running_cost": lambda x, u, t: u @ u} | options
    with pytest.raises(ValueError, match=message):
        mxu.ilqr(mjx.put_model(SLIDERS), mjx.make_data(SLIDERS), **arguments)
