"""The table in docs/versions.md is true: each row works from its version, and raises before it."""

import functools
import pathlib
import re
import warnings

import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.compat import versions
from mjxutils.cli import check
from mjxutils.cli.main import main
from mjxutils.cli.robots import HUMANOID, put_robot
from tests import models
from tests.mjcf.files import URDF, forward, spec_of
from tests.oracles import assert_close

PAGE = pathlib.Path(__file__).parents[2] / "docs" / "versions.md"
ROWS = re.findall(r"^\| .* \| `(.*)` \| (\d+)\.(\d+) \|", PAGE.read_text(), re.MULTILINE)
FIRST_VERSIONS = {example: (int(major), int(minor)) for example, major, minor in ROWS}
OLDEST = min(FIRST_VERSIONS.values())

# A foot of each condim, in an order that JAX 0.8.0 scrambles unless the contact readers prevent it.
STOOL = """<geom name="floor" type="plane" size="2 2 1" condim="1"/>
<body name="stool" pos="0 0 .099"><freejoint/><site name="top"/>
  <geom name="a" size=".1" pos=".3 0 0" condim="4"/>
  <geom name="b" size=".1" pos="0 .3 0" condim="1"/>
  <geom name="c" size=".1" pos="-.3 -.2 0" condim="3"/>
</body>"""
BALL = '<body name="ball"><freejoint/><geom size=".1"/><site name="top"/></body>'


def agrees_with_reference(name, _):
    (outcome,) = check.compare(put_robot(models.from_xml(models.ZOO)), [name])
    assert outcome.error <= 1e-9


def contact_wrenches(_):
    mj_model = spec_of(STOOL, '<option tolerance="1e-15"/>').compile()
    m = mjx.put_model(mj_model)

    def wrenches(lib, m, d):
        return lib.get_contact_wrench(m, d, ["a", "b", "c"], "geom", each=True)

    ours = jax.jit(lambda d: wrenches(mxu, m, mxu.forward(m, d)))(mjx.make_data(mj_model))
    assert_close(ours, wrenches(mxu.reference, mj_model, forward(mj_model)), 1e-7)


def rollout(_):
    mj_model = spec_of('<body><joint axis="0 1 0"/><geom size=".1" pos="1 0 0"/></body>').compile()
    m = mjx.put_model(mj_model)
    controls = np.zeros((3, 0))
    ours = jax.jit(lambda d: mxu.rollout(m, d, controls).outputs)(mjx.make_data(mj_model))
    assert_close(ours, mxu.reference.rollout(mj_model, mujoco.MjData(mj_model), controls).outputs)


def linearize(_):
    mj_model = spec_of('<body><joint axis="0 1 0" damping="1"/><geom size=".1"/></body>').compile()
    ours = jax.jit(mxu.linearize)(mjx.put_model(mj_model), mjx.make_data(mj_model))
    assert_close(ours, mxu.reference.linearize(mj_model, mujoco.MjData(mj_model)), 1e-6)


def randomize_model(_):
    mj_model = spec_of(BALL).compile()
    m = mjx.put_model(mj_model)
    batch, _ = mxu.randomize_model(m, jax.random.key(0), 2, body_mass=mxu.Scale(2, 3))
    expected = mxu.reference.edit_model(mj_model, body_mass=batch.body_mass[1])
    assert_close(batch.body_invweight0[1], expected.body_invweight0)


def edits(field, change, _):
    motor = '<actuator><motor name="push" site="top" gear="1 0 0"/></actuator>'
    mj_model = mxu.make_editable(spec_of(BALL, motor), ["body_ipos"])
    edited = mxu.edit_model(mjx.put_model(mj_model), **{field: change})
    expected = mxu.reference.edit_model(mj_model, **{field: change})
    assert_close(getattr(edited, field), getattr(expected, field))
    assert_close(edited.dof_invweight0, expected.dof_invweight0)


def reference_pid(_):
    state = mxu.motors.pid_init(np.zeros(1))
    arguments = mxu.motors.PID(kp=3.0), state, mxu.motors.Command(pos=np.ones(1)), [0.0], [0.0], 0.1
    assert_close(mxu.reference.motors.pid_step(*arguments)[0], [3.0])


def split_free_joint(_):
    spec = spec_of(BALL, '<actuator><motor site="top" gear="1 0 0"/></actuator>')
    mxu.mjcf.split_free_joint(spec, "ball")
    assert spec.compile().njnt == 6


def export_glb(folder):
    paint = '<texture name="t" type="2d" builtin="checker" width="4" height="4"/>'
    paint += '<material name="paint" texture="t"/>'
    spec = spec_of('<geom size="1" material="paint"/>', f"<asset>{paint}</asset>")
    mxu.mjcf.export_glb(spec.compile(), folder / "ball.glb")
    assert b"image/png" in (folder / "ball.glb").read_bytes()


def diagnose(_):
    arm = '<body><joint name="j" axis="0 1 0"/><geom size=".1" pos="1 0 0"/></body>'
    spec = spec_of(arm, '<actuator><motor joint="j" forcerange="-1 1"/></actuator>')
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert [finding.code for finding in mxu.mjcf.diagnose(spec)] == ["cannot-hold"]
    is_warned = any("audit_model needs MuJoCo 4.2" in str(each.message) for each in caught)
    assert is_warned == (FIRST_VERSIONS["audit_model"] > versions.MUJOCO)


def rewrites(to_xml, _):
    assert_close(
        models.from_xml(to_xml(spec_of(STOOL))).body_mass, spec_of(STOOL).compile().body_mass
    )


def load_urdf(folder):
    (folder / "arm.urdf").write_text(URDF)
    assert mxu.mjcf.load_urdf(folder / "arm.urdf").compile().body("tool").id > 0


def audit_model(_):
    found = mxu.audit_model(spec_of(BALL, '<option integrator="implicit"/>').compile())
    assert [finding.severity for finding in found] == ["error"]


# The other examples have a case in `mjxutils check`.
CALLS = {
    "get_contact_wrench": contact_wrenches,
    "rollout": rollout,
    "linearize": linearize,
    "randomize_model": randomize_model,
    "edit_model(actuator_lengthrange=...)": functools.partial(
        edits, "actuator_lengthrange", {"push": [1, 2]}
    ),
    "edit_model(body_ipos=...)": functools.partial(edits, "body_ipos", {"ball": [0.1, 0, 0]}),
    "edit_model(site_size=...)": functools.partial(edits, "site_size", {"top": [1, 1, 1]}),
    "reference.motors.pid_step": reference_pid,
    "mjcf.split_free_joint": split_free_joint,
    "mjcf.export_glb": export_glb,
    "mjcf.diagnose": diagnose,
    "mjcf.reduced_xml": functools.partial(rewrites, mxu.mjcf.reduced_xml),
    "mjcf.portable_xml": functools.partial(rewrites, lambda x: mxu.mjcf.portable_xml(x).xml),
    "mjcf.load_urdf": load_urdf,
    "audit_model": audit_model,
}


def test_every_call_has_a_row():
    assert set(CALLS) < set(FIRST_VERSIONS)


# In CI, `make test-install` runs the rows of the oldest version on that version.
ROWS_IN_TIERS = [
    pytest.param(row, marks=pytest.mark.thorough if first > OLDEST else pytest.mark.exhaustive)
    for row, first in FIRST_VERSIONS.items()
]


@pytest.mark.parametrize("example", ROWS_IN_TIERS)
def test_a_row_works_from_its_version(example, tmp_path):
    if FIRST_VERSIONS[example] > versions.MUJOCO:
        pytest.skip("the next test checks its error")
    CALLS.get(example, functools.partial(agrees_with_reference, example))(tmp_path)


@pytest.mark.parametrize("example", [x for x, first in FIRST_VERSIONS.items() if first > OLDEST])
def test_a_row_names_its_version_before_that(example, tmp_path, monkeypatch):
    """On a version that is new enough, this pretends to be the one before the row's."""
    major, minor = FIRST_VERSIONS[example]
    monkeypatch.setattr(versions, "MUJOCO", min(versions.MUJOCO, (major, minor - 1)))
    # A locked row of a field is a bad value, whatever its cause.
    error = ValueError if "body_ipos" in example else NotImplementedError
    with pytest.raises(error, match=rf"needs MuJoCo {major}\.{minor} or later"):
        CALLS[example](tmp_path)


def test_the_commands_on_the_oldest_version(monkeypatch, capsys):
    monkeypatch.setattr(versions, "MUJOCO", OLDEST)
    assert main(["inspect", str(HUMANOID)]) == 0
    assert main(["check", "--only", "motors.pid_step"]) == 0
    assert "skipped: reference.motors.pid_step needs MuJoCo 3.16" in capsys.readouterr().out
    assert main(["reduce", str(HUMANOID)]) == 2
    assert capsys.readouterr().err.startswith("mjxutils: reducing a model needs MuJoCo 3.16")
