"""`mjxutils check` passes right results, and fails wrong ones."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest

import mjxutils as mxu
from mjxutils.cli import check, report
from mjxutils.cli.errors import measure_error
from mjxutils.cli.main import main
from mjxutils.cli.robots import put_robot
from mjxutils.cli.samples import Sample, draw_inputs
from tests import models
from tests.cli.robot_files import PENDULUM, UNSUPPORTED

# A heavy arm with a light finger, whose inertia is far below the float32 tolerance.
ARM = """<mujoco><worldbody>
  <body><joint axis="0 1 0"/><geom pos=".2 0 0" size=".05"/>
    <body name="finger" pos=".3 0 0"><joint axis="0 1 0"/><geom pos=".005 0 0" size=".004"/></body>
  </body>
  <body name="target" mocap="true"/>
</worldbody></mujoco>"""


@pytest.fixture
def few_cases(monkeypatch):
    for name in set(check.CASES) - {"compute_com", "get_frame_pose", "get_sensor_data"}:
        monkeypatch.delitem(check.CASES, name)


@pytest.mark.usefixtures("few_cases")
def test_check_passes_on_the_default_robot(capsys):
    assert main(["check"]) == 0
    assert capsys.readouterr().out.endswith("2 passed, 0 failed, 1 skipped\n")


@pytest.mark.usefixtures("few_cases")
@pytest.mark.parametrize("fault", [1e-6, np.nan])
def test_check_fails_on_a_wrong_function(write, monkeypatch, capsys, fault):
    right = mxu.compute_com
    monkeypatch.setattr(mxu, "compute_com", lambda *a, **k: right(*a, **k) + fault)
    assert main(["check", write(), "--x64"]) == 1
    (row,) = [line for line in capsys.readouterr().out.splitlines() if "FAILED" in line]
    assert row.startswith("compute_com")


@pytest.mark.usefixtures("few_cases")
def test_check_does_what_it_can_on_a_robot_that_mjx_rejects(write, capsys):
    assert main(["check", write(UNSUPPORTED)]) == 0
    out = capsys.readouterr().out
    assert "MJX rejects this model" in out
    assert "skipped: MJX rejects the model" in out
    assert "1 passed" in out


@pytest.mark.usefixtures("few_cases")
def test_check_passes_on_offsets_that_c_would_round_away(write):
    assert main(["check", write(PENDULUM.replace(".5 0 0", "5e-7 0 0")), "--x64"]) == 0


def test_check_measures_the_distances_of_meshes_that_collide():
    vertices = "0 0 0  1 0 0  0 1 0  0 0 1"
    m = mujoco.MjModel.from_xml_string(f"""<mujoco>
      <asset><mesh name="hull" vertex="{vertices}"/>
        <mesh name="shell" vertex="{vertices}" face="0 2 1  0 1 3  0 3 2  1 2 3"/></asset>
      <worldbody><geom type="mesh" mesh="hull"/><body><joint/><geom size="1"/>
        <geom type="mesh" mesh="shell" contype="0" conaffinity="0"/></body></worldbody>
    </mujoco>""")
    m = put_robot(m).mj_model
    assert Sample(m, **draw_inputs(m, 0)).geom_pairs().tolist() == [[0, 1]]


def check_with_fault(monkeypatch, path, name, spoil):
    """The exit status of checking a function whose results are spoiled."""
    right = getattr(mxu, name)
    monkeypatch.setattr(mxu, name, lambda *args, **kwargs: spoil(right(*args, **kwargs)))
    return main(["check", path, "--only", name])


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("compute_mass_matrix", lambda matrix: matrix.at[1, 1].set(0)),
        ("compute_gravity_torques", lambda forces: forces.at[1].set(0)),
        ("compute_base_velocity", lambda velocity: jax.tree.map(jnp.zeros_like, velocity)),
    ],
    ids=["a finger's inertia", "a finger's weight", "a velocity, beside a mocap body"],
)
def test_check_fails_on_a_zero_in_place_of(write, monkeypatch, name, spoil):
    with jax.enable_x64(False):
        assert main(["check", write(ARM), "--only", name]) == 0
        assert check_with_fault(monkeypatch, write(ARM), name, spoil) == 1


def test_check_fails_when_ik_claims_a_success_that_it_did_not_have(write, monkeypatch):
    def stay_at_start(m, qpos, *args, **kwargs):
        zero = jnp.zeros(())
        return mxu.IKResult(qpos, mxu.PoseError(zero, zero), jnp.array(True))

    monkeypatch.setattr(mxu, "solve_ik", stay_at_start)
    assert main(["check", write(ARM), "--only", "solve_ik"]) == 1


def test_ik_is_judged_by_the_pose_that_it_reaches():
    mj_model = models.from_xml(ARM)
    sample = Sample(mj_model, **draw_inputs(mj_model, 0))

    def error(offset=0.0, reported_angle=0.0, success=True):
        errors = mxu.PoseError(np.zeros(1), np.array([reported_angle]))
        qpos = sample.qpos + np.array([[0, offset]])
        result = mxu.IKResult(qpos, errors, np.array([success]))
        return measure_error("solve_ik", [sample], result, result)

    assert error() < 1e-12
    assert error(offset=5e-4, reported_angle=5e-4) < 1e-12
    assert error(offset=5e-4) == pytest.approx(5e-4)  # the reported error is false
    assert error(offset=0.1, reported_angle=0.1) == pytest.approx(0.099)  # it is too large
    assert error(success=False) == np.inf  # although the reference failed too


def test_a_ray_may_name_either_of_two_geoms_that_share_a_surface():
    mj_model = models.from_xml("""
    <mujoco><worldbody>
      <geom size="20"/> <geom size="20"/> <geom size="30"/>
      <body><joint/><geom size=".1" rgba="0 0 0 0"/></body>
    </worldbody></mujoco>""")
    samples = [Sample(mj_model, **draw_inputs(mj_model, 0))]
    expected = check.reference_results("cast_rays", samples)

    def error(geom):
        named = expected._replace(geom_id=np.full_like(expected.geom_id, geom))
        return measure_error("cast_rays", samples, named, expected)

    assert error(0) == error(1) == 0
    assert error(2) > 0.1
    assert error(-1) == np.inf


def test_relative_error():
    assert report.relative_error(np.array([0.5, 0.0]), np.array([0.25, 0.0])) == 0.25
    assert report.relative_error(np.array([101.0, 2.0]), np.array([100.0, 0.0])) == 0.02
    assert report.relative_error(np.zeros((3, 2)), np.zeros((2, 3))) == np.inf


def test_diagonal_error():
    expected = np.array([[4.0, 0.0], [0.0, 1e-8]])
    assert report.diagonal_error(np.diag([4.0, 0.0]), expected) == pytest.approx(1)
    assert report.diagonal_error(expected + np.eye(2)[::-1] * 1e-6, expected) == pytest.approx(5e-3)
    assert report.diagonal_error(expected * np.nan, expected) == np.inf
