"""One valid call of every public JAX function, for the tests that take them all in turn."""

import functools
import inspect
import operator

import jax
import numpy as np
from mujoco import mjx

import mjxutils as mxu
from mjxutils.cli.cases import CASES
from mjxutils.cli.robots import put_robot
from mjxutils.cli.samples import Sample, draw_inputs
from tests import models
from tests.step.derivative_cases import cart

_WHEEL = "wheel", "geom", "floor"
OTHERS = {
    **dict.fromkeys(
        ("step", "forward", "solver_residual", "linearize", "transition_fd"),
        lambda f, s: f(s.m, s.d),
    ),
    **dict.fromkeys(("get_constraint_jacobian", "get_actuator_power"), lambda f, s: f(s.m, s.d)),
    **dict.fromkeys(
        ("is_touching", "get_contact_wrench", "get_center_of_pressure"),
        lambda f, s: f(s.m, s.d, *_WHEEL),
    ),
    "rollout": lambda f, s: f(s.m, s.d, s.table[:, :2]),
    "set_inertial_parameters": lambda f, s: f(s.m, mxu.get_inertial_parameters(s.m)[2], 2),
    "mul_jac_vec": lambda f, s: f(s.m, s.d, s.qvel),
    "mul_jac_t_vec": lambda f, s: f(s.m, s.d, s.d._impl.efc_force),
    "random_configuration": lambda f, s: f(s.m, jax.random.key(0)),
    "randomize_model": lambda f, s: f(s.m, jax.random.key(0), 2, body_mass=mxu.Scale(1, 2)),
    "sample_model_fields": lambda f, s: f(s.m, jax.random.key(0), body_mass=mxu.Scale(1, 2)),
    "solve_differential_ik": lambda f, s: f(s.m, s.qpos, "wheel", "geom", s.vec, dt=s.sizes[0]),
    "place_on_ground": lambda f, s: f(s.m, s.d),
    **dict.fromkeys(
        (f"terrain.{kind}" for kind in ("noise", "slope", "stairs", "steps", "gaps")),
        lambda f, s: f(jax.random.key(0), s.sizes[0] / 2, size=2),
    ),
    "terrain.curriculum": lambda f, s: f(jax.random.key(0), [mxu.terrain.steps], s.sizes[:2] / 2),
    "motors.randomize_delay": lambda f, s: f(
        mxu.motors.delay_init(s.vec, 2), jax.random.key(0), 0, 2
    ),
}
NAMES = [*CASES, *OTHERS]


class _RecordedError(Exception):
    """Carries the arguments of a case's first call out of it."""


@functools.cache
def _sample(has_contact):
    mj_model = models.from_xml(cart() if has_contact else models.ZOO)
    inputs = draw_inputs(mj_model, 0)
    with jax.enable_x64(False):
        m = mjx.put_model(mj_model) if has_contact else put_robot(mj_model).model
        return Sample(
            m, **jax.device_put({**inputs, "data": mjx.put_data(mj_model, inputs["data"])})
        )


def valid_call(name):
    """The function, and its arguments by name. The states in them are float32."""
    function = operator.attrgetter(name)(mxu)

    def record(*args, **kwargs):
        raise _RecordedError(inspect.signature(function).bind(*args, **kwargs))

    try:
        with jax.enable_x64(False):
            (CASES | OTHERS)[name](record, _sample(name in OTHERS))
    except _RecordedError as recorded:
        return function, recorded.args[0]


def with_traced_floats(function, bound):
    """The call as a function of its arrays of floats, and those. The model is closed over."""

    def is_state(value):
        leaves = jax.tree.leaves(value)
        has_floats = any(isinstance(x, jax.Array) and x.dtype == np.float32 for x in leaves)
        return has_floats and not isinstance(value, mjx.Model)

    names = [name for name, value in bound.arguments.items() if is_state(value)]
    leaves, tree = jax.tree.flatten([bound.arguments[name] for name in names])

    def call(*leaves):
        arguments = bound.arguments | dict(
            zip(names, jax.tree.unflatten(tree, leaves), strict=True)
        )
        traced = inspect.BoundArguments(bound.signature, arguments)
        results = jax.tree.leaves(function(*traced.args, **traced.kwargs))
        return [x for x in results if isinstance(x, jax.Array)]

    return call, leaves
