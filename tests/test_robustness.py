"""Every JAX function, given each kind of bad argument that it can be given."""

import inspect
import pathlib
import re
import traceback

import chex
import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest

import mjxutils as mxu
from mjxutils._src import validation
from mjxutils.cli.cases import CASES
from mjxutils.mjcf import sources
from tests.calls import NAMES, valid_call, with_traced_floats
from tests.tiers import in_tiers

SELECTIONS = {"frame_name", "base_name", "mocap_name", "body", "name", "other_name", "key_name"}
SELECTIONS |= {"joints", "joint_name", "sensors", "actuators"}
CHOICES = {"frame_type", "base_type", "set_type", "ref", "method", "interp", "seq"}
# Where the last axis may have any length.
ANY_LENGTH = {"x", "xs", "ys", "sequence", "angle", "rpm", "band", "max_value", "min_value"}
ANY_LENGTH |= {"difficulties"}
ELEMENTWISE = {"find_interval", "reflect_rotary_to_linear", "pd_gains"}
ELEMENTWISE |= {"motors.pid_init", "motors.dcmotor_init", "linalg.set_block", "linalg.add_block"}
STEPPING = {"forward", "step", "rollout", "linearize", "transition_fd"}
STEP_INPUTS = "ctrl", "act", "qfrc_applied", "xfrc_applied", "qacc_warmstart", "mocap_pos"


def faults(name, parameter, value):
    """Each bad value, and the words of which the error must have one."""
    if parameter == "m":
        yield "robot.xml", ["m must be"]
    elif parameter == "d":
        yield jax.tree.map(lambda x: jnp.stack([x, x]), value), ["vmap"]
        yield value.qpos, ["d must be"]
        for field in STEP_INPUTS if name in STEPPING else ():
            yield value.replace(**{field: jnp.ones(23)}), [f"d.{field}"]
    elif parameter in SELECTIONS and name != "linalg.solve_wahba":
        yield "nonesuch", ["nonesuch"]
        yield -1, ["-1"]
        yield 999, ["999"]
        yield 1.5, ["1.5"]
    elif parameter in CHOICES:
        yield "nonesuch", ["nonesuch"]
    elif isinstance(value, jax.Array) and value.dtype == np.float32:
        yield "text", [parameter, "text", "str"]
        yield value.astype(np.complex64), [parameter, "complex"]
        if parameter not in ANY_LENGTH and name not in ELEMENTWISE:
            yield jnp.ones((*value.shape[:-1], 23)), [parameter, "23"]


def outcome(function, bound, parameter, bad):
    changed = inspect.BoundArguments(bound.signature, bound.arguments | {parameter: bad})
    try:
        jax.eval_shape(lambda: function(*changed.args, **changed.kwargs))
    except (ValueError, TypeError) as error:
        return error
    return None


@pytest.mark.parametrize("name", NAMES)
def test_bad_arguments_raise_with_their_cause(name):
    function, bound = valid_call(name)
    unclear = {}
    for parameter, value in bound.arguments.items():
        for bad, words in faults(name, parameter, value):
            error = outcome(function, bound, parameter, bad)
            if not any(word in str(error) for word in words):
                unclear[parameter, words[-1]] = str(error)[:80]
    assert unclear == {}


@pytest.mark.parametrize("name", NAMES)
def test_an_empty_selection_raises_or_gives_nothing(name):
    function, bound = valid_call(name)
    for parameter in SELECTIONS & bound.arguments.keys():
        error = outcome(function, bound, parameter, [])
        if error:
            raised_in = pathlib.Path(traceback.extract_tb(error.__traceback__)[-1].filename)
            assert "mjxutils" in raised_in.parts[-4:], error


@pytest.mark.parametrize("name", ["rollout", "norms.norm", "compute_inverse_dynamics"])
def test_vmap_over_numpy_arrays_inside_jit(name):
    """These pass their arguments straight to a custom derivative rule."""
    with jax.enable_x64(False):
        call, leaves = with_traced_floats(*valid_call(name))
        assert jax.eval_shape(lambda: jax.vmap(call)(*(np.array([x]) for x in leaves)))


# These compile most of a step each. CI takes `step` itself.
LIKE_STEP = sorted(STEPPING - {"step"})
NOT_IN_CASES = [
    x for x in NAMES if x not in (*CASES, *LIKE_STEP) and not re.search("random|sample", x)
]


@pytest.mark.parametrize(
    "name", in_tiers([*NOT_IN_CASES, *LIKE_STEP], quick=0, thorough=len(NOT_IN_CASES))
)
def test_new_values_do_not_retrace_and_a_nan_stays_where_it_is(name):
    """For the functions that `test_every_case_on_one_model` leaves out."""
    with jax.enable_x64(False):
        call, leaves = with_traced_floats(*valid_call(name))
        program = jax.jit(jax.vmap(call))
        clean = [jnp.stack([x, x]) for x in leaves]
        poisoned = [x.at[0].set(np.nan) if x.dtype.kind == "f" else x for x in clean]
        before = program(*clean)
        with jax.no_tracing():
            after = program(*poisoned)
    assert before
    chex.assert_trees_all_equal([x[1] for x in before], [x[1] for x in after])


def chain(links):
    spec = mujoco.MjSpec()
    body = spec.worldbody
    for _ in range(links):
        body = body.add_body()
    return spec


def test_the_limits_of_size(monkeypatch, tmp_path):
    monkeypatch.setattr(validation, "MAX_DEPTH", 5)
    mxu.get_body_children(chain(5).compile(), 0)
    with pytest.raises(ValueError, match="6 bodies deep, and the limit is 5"):
        mxu.compute_com(chain(6).compile(), [])

    wide = mujoco.MjSpec()
    for _ in range(validation.MAX_BODIES):
        wide.worldbody.add_body()
    with pytest.raises(ValueError, match="5001 bodies, and the limit is 5000"):
        mxu.compute_com(wide.compile(), [])
    with pytest.raises(ValueError, match="5001 bodies"):
        mxu.audit_model(wide.compile())

    knots = jax.ShapeDtypeStruct((validation.MAX_KNOTS + 1,), np.float32)
    with pytest.raises(ValueError, match="the limit is 10000000"):
        jax.eval_shape(mxu.linear_interpolation, 0.0, knots, knots)

    with (tmp_path / "huge.xml").open("wb") as file:
        file.truncate(sources.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="the limit is 1024 MB"):
        mxu.mjcf.diagnose(tmp_path / "huge.xml")


@pytest.mark.parametrize(
    "write", [mxu.mjcf.reduced_xml, lambda spec: mxu.mjcf.portable_xml(spec).xml]
)
def test_the_deepest_mjcf_that_we_write_loads(write):
    limit = validation.MAX_DEPTH_IN_XML
    assert mujoco.MjModel.from_xml_string(write(chain(limit))).nbody == limit + 1
    with pytest.raises(ValueError, match=f"the limit is {limit} in MJCF"):
        write(chain(limit + 1))
