"""The doctor finds each fault and nothing else, and each piece of its advice cures the model."""

import pathlib
import re

import mujoco
import numpy as np
import pytest
from PIL import Image

from mjxutils import mjcf
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils.cli.robots import HUMANOID
from mjxutils.mjcf.doctor.context import Context
from mjxutils.mjcf.doctor.feet import sliding_friction
from mjxutils.mjcf.doctor.load_failures import FIX_BY_MESSAGE
from mjxutils.mjcf.doctor.simulation import find_instability
from tests.mjcf import advice
from tests.mjcf.advice import diagnose_text, edited, follow_each_alternative
from tests.mjcf.doctor_cases import CASES, FLAT, GHOST, HEALTHY, SERVO, WHIP, turret
from tests.mjcf.files import PIXELS, WEDGE, forward, spec_of, write_project

# The audit's findings that these models have, with or without their fault.
UNRELATED = {"height-field", "convex", "plane-convex", "flag"}


def codes(findings):
    return {finding.code for finding in findings} - UNRELATED


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with the files that the cases refer to."""
    (tmp_path / "parts").mkdir()
    for name in ("hat.obj", "hat.dae", "parts/cap.obj"):
        (tmp_path / name).write_text(WEDGE.replace(".", "9"))
    Image.fromarray(PIXELS).save(tmp_path / "hill.png")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("case", CASES, ids=[case.code for case in CASES])
def test_a_fault_is_found_and_each_fix_cures_it(folder, capfd, case):
    findings = diagnose_text(folder, case.xml)
    assert codes(findings) == {case.code}
    fix = next(finding.fix for finding in findings if finding.code == case.code)
    for alternative, remaining in follow_each_alternative(folder, case, fix):
        assert codes(remaining) == set(), alternative
    assert capfd.readouterr() == ("", "")
    assert not (folder / "MUJOCO_LOG.TXT").exists()


def test_every_rule_is_tested_and_in_the_manual():
    folder = pathlib.Path(mjcf.__file__).parent
    source = "".join(path.read_text() for path in folder.glob("doctor/*.py"))
    stated = set(re.findall(r'(?:error|warning)\(\s*"([a-z-]+)"', source))
    assert stated == {case.code for case in CASES}
    manual = (pathlib.Path(__file__).parents[2] / "docs/doctor.md").read_text()
    assert [code for code in stated if f"`{code}`" not in manual] == []


def test_every_fix_of_a_compiler_error_is_tested(folder):
    failing = [case.xml for case in CASES if case.code == "compile"]
    assert {diagnose_text(folder, xml)[0].fix for xml in failing} >= set(FIX_BY_MESSAGE.values())


def test_an_explosion_comes_with_fixes_that_were_tried(folder):
    (finding,) = diagnose_text(folder, edited(HEALTHY, SERVO, '<velocity joint="j" kv="99"/>'))
    assert (finding.severity, finding.element) == ("error", "joint 'j'")
    assert 'integrator="implicitfast" or timestep="0.0005"' in finding.fix


def diverges_in_c(spec, seed):
    m = spec.compile()
    d = mujoco.MjData(m)
    for ctrl in np.random.default_rng(seed).uniform(*m.actuator_ctrlrange.T, (500, m.nu)):
        d.ctrl = ctrl
        mujoco.mj_step(m, d, 4)
    return d.warning[mujoco.mjtWarning.mjWARN_BADQACC].number > 0


@pytest.mark.parametrize("remedy", [advice.ARMATURE, advice.GAINS], ids=["armature", "gains"])
def test_a_fix_holds_under_other_controls(quiet_engine, remedy):
    spec = mujoco.MjSpec.from_string(WHIP)
    assert diverges_in_c(spec, seed=1)
    (finding,) = mjcf.diagnose(spec)
    ((pattern, apply),) = remedy.items()
    apply(spec, re.search(pattern, finding.fix))
    assert not any(diverges_in_c(spec, seed) for seed in (1, 2, 3))


def test_a_chain_too_deep_for_the_full_simulation_is_still_checked(quiet_engine):
    spec = mujoco.MjSpec()
    body = spec.worldbody
    for _ in range(420):
        body = body.add_body(pos=[0, 0, -0.1])
        joint = body.add_joint(axis=[0, 1, 0], armature=0.01)
        body.add_geom(size=[0.03, 0, 0], contype=0, conaffinity=0)
    joint.stiffness[0] = 1e7
    m = spec.compile()
    instability = find_instability(Context(m, None, None), m)
    assert (instability.kind, instability.dof) == ("explodes", 419)


def test_a_fast_rotor_does_not_explode():
    rotor = '<body><joint name="j"/><geom size=".01"/></body>'
    spec = spec_of(rotor, '<actuator><motor joint="j" ctrlrange="0 1"/></actuator>')
    assert mjcf.diagnose(spec) == []


def turns_in_c(m):
    """Whether the direction of a small torque makes a difference to the joint `pan`."""
    angles = []
    for torque in (-0.2, 0.2):
        d = mujoco.MjData(m)
        d.qfrc_applied[m.joint("pan").dofadr] = torque
        mujoco.mj_step(m, d, 100)
        angles.append(d.joint("pan").qpos[0])
    return np.ptp(angles) > 0.01


MOVING_BASE = "<body name='base' pos='0 3 1'><joint type='slide' axis='1 0 0'/>"


@pytest.mark.parametrize(
    ("edits", "is_jammed"),
    [
        (turret(), True),
        (turret(height=0.19999), True),
        ((*turret(), "<option", '<option cone="elliptic"'), True),
        ((*turret(), "<compiler", '<compiler fusestatic="true"'), True),
        ((*turret(MOVING_BASE), "<flag", '<flag filterparent="disable"'), True),
        (turret(MOVING_BASE), False),
        ((*turret(), '"drum"', '"drum" condim="1" priority="1"'), False),
        ((*turret(hinge="1 0 0"), '"pan"', '"pan" pos="0 .15 -.1"'), False),  # a lid
        ((*turret(hinge="1 0 0"), '"pan"', '"pan" pos="0 .15 0"'), True),  # a lid that wedges
    ],
)
def test_a_joint_is_said_to_be_jammed_if_it_is_in_c(edits, is_jammed):
    spec = mujoco.MjSpec.from_string(edited(HEALTHY, *edits, "<option", '<option gravity="0 0 0"'))
    assert turns_in_c(spec.copy().compile()) != is_jammed
    jammed = [x.element for x in mjcf.diagnose(spec) if x.code == "jammed-joint"]
    assert jammed == ["joint 'pan'"] * is_jammed


def test_a_planar_robot_that_starts_in_the_floor_is_not_jammed():
    joints = '<joint type="slide" axis="1 0 0"/><joint type="slide"/><joint axis="0 1 0"/>'
    body = f'<body pos="0 0 .098">{joints}<geom size=".1"/></body>'
    assert mjcf.diagnose(spec_of('<geom type="plane" size="1 1 1"/>' + body)) == []


@pytest.mark.parametrize("fricmix", ["max", "min", "geometric"])
def test_friction_is_mixed_as_in_c(fricmix):
    settings = ['friction=".2"', 'friction=".9"', 'friction=".1" priority="1"', 'priority="-1"', ""]
    balls = "".join(
        f'<body pos="{i} 0 .09"><freejoint/><geom name="{i}" size=".1" {setting}/></body>'
        for i, setting in enumerate(settings)
    )
    pair = '<contact><pair geom1="floor" geom2="4" friction=".7 .7"/></contact>'
    floor = '<geom name="floor" type="plane" size="1 1 1" friction=".5"/>'
    m = spec_of(floor + balls, f'<option fricmix="{fricmix}"/>{pair}').compile()
    pairs = GeomPairs.of(m).involving(np.arange(m.ngeom) == 0)
    contacts = forward(m).contact
    in_c = dict(zip(contacts.geom[:, 1], contacts.friction[:, 0], strict=True))
    np.testing.assert_allclose(sliding_friction(m, pairs), [in_c[i] for i in pairs.geoms[:, 1]])


@pytest.mark.parametrize(
    ("slippery", "axle", "reported"),
    [
        ("skid", "", ""),
        ("skid idler", "", ""),
        ("skid left", "", "left"),
        ("skid left right idler", "", "left right idler"),
        ("skid", 'range="-30 30"', "skid"),  # these are legs
        ("skid", 'pos="0 0 .03"', "skid"),
    ],
)
def test_a_caster_may_slide_but_a_driven_wheel_or_a_foot_may_not(slippery, axle, reported):
    def ball(name, pos="0 0 0"):
        friction = 'condim="1" priority="1"' if name in slippery else ""
        return f'<geom name="{name}" pos="{pos}" size=".04" {friction}/>'

    wheels = "".join(
        f'<body pos="{pos} 0"><joint name="{name}" axis="0 1 0" {axle}/>{ball(name)}</body>'
        for name, pos in {"left": "0 .2", "right": "0 -.2", "idler": "-.3 0"}.items()
    )
    spec = spec_of(
        '<geom type="plane" size="1 1 1"/>'
        f'<body pos="0 0 .04"><freejoint/>{ball("skid", ".3 0 0")}{wheels}</body>',
        '<actuator><motor joint="left"/><motor joint="right"/></actuator>',
    )
    found = [x.element for x in mjcf.diagnose(spec) if x.code == "frictionless-foot"]
    assert found == [f"geom {name!r}" for name in reported.split()]


def meshes(count, mesh, geom=""):
    assets = "".join(f'<mesh name="m{i}" {mesh.format(i + 1)}/>' for i in range(count))
    geoms = "".join(f'<geom type="mesh" mesh="m{i}" {GHOST} {geom}/>' for i in range(count))
    return spec_of(f'<body name="case">{geoms}</body>', f"<asset>{assets}</asset>")


def test_an_old_shellinertia_is_named_with_its_geom_and_mesh():
    (finding,) = mjcf.diagnose(meshes(1, FLAT, 'shellinertia="true"'))
    assert finding.element == "geom 0 of body 'case'"
    assert re.search("shellinertia.*'m0'", finding.problem)
    (finding,) = mjcf.diagnose(meshes(12, FLAT, 'shellinertia="true"'))
    assert finding.element.endswith("geom 3 of body 'case' and 8 more")


def test_a_finding_for_many_elements_is_given_once():
    in_millimeters = 'vertex="0 0 0 90 0 0 0 90 0 0 0 {}00"'
    few = mjcf.diagnose(meshes(5, in_millimeters))
    assert [x.code for x in few].count("mesh-scale") == 5
    (finding,) = [x for x in mjcf.diagnose(meshes(9, in_millimeters)) if x.code == "mesh-scale"]
    assert finding.element == "mesh 'm0', mesh 'm1', mesh 'm2', mesh 'm3' and 5 more"
    assert finding.problem.endswith("m long (the first of 9 such findings)")

    (finding,) = mjcf.diagnose(meshes(9, 'file="part{}.stl"'))
    assert re.findall(r"part(\d)\.stl", finding.problem) == list("123456789")


def test_all_missing_files_are_named(tmp_path):
    project = write_project(tmp_path)
    gone = [tmp_path / name for name in ("parts/wedge.obj", "more/bit.obj", "parts/tiles.png")]
    for path in gone:
        path.unlink()
    found = mjcf.diagnose(project)
    assert {x.problem.split()[-1] for x in found} == {
        "parts/wedge.obj",
        "bit.obj",
        "parts/tiles.png",
    }
    assert len(found) == 5


BALL = '<body name="b" pos="0 0 1"><freejoint/><geom size=".1"/></body>'


@pytest.mark.parametrize(
    ("bodies", "rest"),
    [
        (BALL, '<equality><weld body1="b"/></equality>'),
        (BALL.replace('"b"', '"b" gravcomp="1"'), ""),
        (BALL, '<option><flag gravity="disable"/></option>'),
        (
            BALL + '<geom type="plane" size="1 1 1" contype="0" conaffinity="0"/><geom size=".5"/>',
            "",
        ),
        (
            '<geom type="plane" size="1 1 1"/><flexcomp name="f" dim="1" count="3 1 1" pos="0 0 1">'
            '<edge equality="true"/></flexcomp>',
            "",
        ),
    ],
)
def test_what_is_supported_is_not_said_to_fall(bodies, rest):
    assert [x for x in mjcf.diagnose(spec_of(bodies, rest)) if "floor" in x.code] == []


def test_an_impact_is_no_chatter():
    assert "chatter" not in {x.code for x in mjcf.diagnose(HUMANOID.with_name("01_humanoids.xml"))}


def test_the_start_pose():
    keys = '<keyframe><key name="deep" qpos="0"/><key name="home" qpos="1"/></keyframe>'
    spec = spec_of(
        '<geom size="1"/><body pos="0 0 1.5"><joint type="slide"/><geom size="1"/></body>', keys
    )
    assert mjcf.diagnose(spec) == []
    assert [x.problem for x in mjcf.diagnose(spec, keyframe="deep")] == [
        "at keyframe 'deep' they overlap by 500 mm"
    ]


@pytest.mark.parametrize(
    "robot", ["iiwa14/iiwa14.xml", "g1/g1.xml", "go1/go1.xml", "dm_hopper/hopper.xml"]
)
def test_real_robots_have_no_error(robots_folder, tmp_path, robot):
    found = mjcf.diagnose(robots_folder / robot)
    assert [finding for finding in found if finding.severity == "error"] == []
    mujoco.mj_saveModel(
        mujoco.MjModel.from_xml_path(str(robots_folder / robot)), str(tmp_path / "r.mjb")
    )
    assert mjcf.diagnose(tmp_path / "r.mjb") == [x for x in found if x.code != "compiler"]
