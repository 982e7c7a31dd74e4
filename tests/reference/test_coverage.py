"""Each function has a reference implementation with its arguments, and a case in `check`."""

import inspect

import pytest

import mjxutils as mxu
from mjxutils.cli.cases import CASES
from tests.public_names import FUNCTIONS, find

RANDOM = {
    "random_configuration",
    "motors.randomize_delay",
    "randomize_model",
    "sample_model_fields",
}
# These are checked by what the C engine finds afterwards.
BY_PROPERTIES = {"place_on_ground", "solve_differential_ik", "get_geom_pairs", "ilqr"}
ABOUT_JAX = {"check_gradient", "audit_model", "get_edit_rule", "get_model_into", "make_editable"}
WITH_A_REFERENCE = [
    name
    for name in FUNCTIONS
    if name not in RANDOM | BY_PROPERTIES | ABOUT_JAX and not name.startswith(("mjcf.", "terrain."))
]
# These follow MJX's contacts, which differ from C's on some models, so `check` leaves them out.
SIMULATED = {
    *("step", "forward", "solver_residual", "rollout", "linearize", "transition_fd"),
    *("get_constraint_jacobian", "mul_jac_vec", "mul_jac_t_vec"),
    *("is_touching", "get_contact_wrench", "get_center_of_pressure", "get_actuator_power"),
}
# This needs a model that `make_editable` has unlocked.
UNLOCKED = {"set_inertial_parameters"}
# These use NumPy alone, so they have nothing that could differ between devices.
STATIC = {
    "dof_width",
    "get_body_children",
    "get_body_geom_ids",
    "get_freejoint_dims",
    "get_joint_indices",
    "get_subtree_body_ids",
    "get_subtree_geom_ids",
    "qpos_width",
    "linalg.band_nonzeros",
}


def arguments(function):
    return [(x.name, x.kind, x.default) for x in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("name", WITH_A_REFERENCE)
def test_reference_takes_the_same_arguments(name):
    assert find(name) is not find(name, mxu.reference)
    assert arguments(find(name)) == arguments(find(name, mxu.reference))


def test_check_covers_every_jax_function_that_has_a_reference():
    assert set(CASES) == set(WITH_A_REFERENCE) - SIMULATED - STATIC - UNLOCKED
