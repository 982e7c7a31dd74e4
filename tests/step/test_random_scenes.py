"""On random scenes, a step equals the C engine's unless a finding of `audit_model` says why not."""

import copy
from typing import NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.audit.audit_model import all_rules
from mjxutils._src.collision.geom_pairs import GeomPairs
from tests.models import from_xml
from tests.oracles import assert_close
from tests.step.random_scenes import Scene
from tests.tiers import in_tiers

pytestmark = pytest.mark.usefixtures("quiet_engine")

# These findings are true of `mjx.step` only, so they excuse nothing.
FIXED = {"disabled-damper", "tendon-armature", "implicit-tendon", "implicit-actuator"}
SCENES = 150
INPUTS = [
    "qpos",
    "qvel",
    "act",
    "ctrl",
    "qfrc_applied",
    "xfrc_applied",
    "eq_active",
    "qacc_warmstart",
]


def explanations(mj_model, mj_data):
    """The codes of the findings that bear on this state, at which `mj_forward` has run."""
    pairs = GeomPairs.of(mj_model)
    in_contact = np.sort(mj_data.contact.geom, axis=1)[mj_data.contact.efc_address >= 0]
    contacts = (np.sort(pairs.geoms, axis=1)[:, None] == in_contact).all(axis=2).sum(axis=1)
    is_exact = pairs.between("plane", "box") | pairs.between("sphere", "cylinder")
    is_runge_kutta = mj_model.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4
    in_this_state = {
        "parallel-capsules": contacts > 1,
        "flat-cylinder": contacts > 3,
        "equality-bias": mj_data.eq_active & (mj_data.qvel.any() or is_runge_kutta),
    }
    codes = set()
    for _, rule in all_rules(mj_model, pairs):
        applies = rule.applies & in_this_state.get(rule.code, True)
        if rule.kind == "contact":
            applies = applies & (contacts > 0) & ~is_exact
        if np.any(applies):
            codes.add(rule.code)
    return codes - FIXED


def is_well_posed(mj_model, mj_data):
    """Whether C's last solve converged, with no constraint so hard that rounding decides it."""
    inertial = np.zeros(mj_model.nv)
    solution = mj_data.qacc_warmstart if mj_data.time else mj_data.qacc
    mujoco.mj_mulM(mj_model, mj_data, inertial, solution)
    forces = np.array([mj_data.qfrc_smooth, mj_data.qfrc_constraint])
    has_converged = np.abs(inertial - forces.sum(axis=0)).max() <= 1e-11 * np.abs(forces).max()
    is_tame = np.abs(solution).max() < 1e6 and not mj_data.warning.number.any()
    return has_converged and is_tame and mj_data.efc_D.max(initial=0) < 1e9


class Outcome(NamedTuple):
    ours: list
    in_c: list
    explanations: set
    has_contact_force: bool
    is_well_posed: bool


def stepper(structure):
    """Returns a function that steps a seed's scene in both engines, always with one program."""
    template = mjx.put_model(from_xml(Scene(structure).xml))
    blank = mjx.make_data(template)

    @jax.jit
    def step(parameters, inputs):
        m = jax.tree.unflatten(jax.tree.structure(template), parameters)
        d = mxu.step(m, blank.replace(**inputs))
        return [d.qpos, d.qvel, d.act]

    def run(seed):
        scene = Scene(structure, seed)
        mj_model = from_xml(scene.xml)
        mj_data = scene.state(mj_model)
        inputs = {name: jnp.array(getattr(mj_data, name)) for name in INPUTS}
        ours = step(jax.tree.leaves(mjx.put_model(mj_model)), inputs)
        start = copy.copy(mj_data)
        mujoco.mj_forward(mj_model, start)
        mujoco.mj_step(mj_model, mj_data)
        rows = start.contact.efc_address
        has_contact_force = start.efc_force[rows[rows >= 0]].any()
        in_c = [mj_data.qpos, mj_data.qvel, mj_data.act]
        is_posed = is_well_posed(mj_model, start) and is_well_posed(mj_model, mj_data)
        return Outcome(ours, in_c, explanations(mj_model, start), has_contact_force, is_posed)

    return run


# Structures in which most scenes have no finding. The first five have every integrator and cone.
STRUCTURES = [10, 1, 18, 3, 14, 8, 12, 15, 16, 17, 23, 28, 31]


@pytest.mark.parametrize("structure", in_tiers(STRUCTURES, quick=1))
def test_every_difference_has_a_finding(structure):
    run = stepper(structure)
    compared = in_contact = 0
    for seed in range(SCENES):
        outcome = run(seed)
        if outcome.explanations or not outcome.is_well_posed:
            continue
        try:
            assert_close(outcome.ours, outcome.in_c)
        except AssertionError as error:
            raise AssertionError(f"Scene({structure}, {seed}) differs from C") from error
        compared += 1
        in_contact += outcome.has_contact_force
    assert compared > SCENES / 2
    assert in_contact > SCENES / 3
