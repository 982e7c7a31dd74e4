"""Each rule has a model that is broken in one place, and is healthy once that is fixed."""

import pathlib
import re

import mujoco
import pytest

from mjxutils import mjcf
from mjxutils.cli.robots import HUMANOID
from tests.mjcf.files import spec_of, write_project

HEALTHY = """<mujoco><compiler/><option timestep=".002"><flag/></option>
<asset><mesh name="hat" vertex="0 0 0 90 0 0 0 90 0 0 0 90" scale="0.001 0.001 0.001"/></asset>
<worldbody><geom name="floor" type="plane" size="5 5 .1" friction=".01"/>
  <body name="cart" pos="0 0 .1"><freejoint/><geom name="foot" size=".1" friction="1"/>
    <body name="mast" pos="0 0 .2"><joint type="slide" range="-.01 .01" damping="9"/>
      <geom name="top" size=".03"/></body></body>
  <body name="arm" pos="2 0 1"><joint name="j" axis="0 1 0" range="-90 90" damping=".1"/>
    <inertial pos=".2 0 0" mass="1" diaginertia=".004 .004 .004"/><geom size=".1" pos=".2 0 0"/>
    <site name="s"/></body>
  <body pos="4 0 1"><geom type="mesh" mesh="hat" contype="0" conaffinity="0"/></body>
</worldbody>
<actuator><position joint="j" kp="30" kv="1" forcerange="-9 9"/></actuator></mujoco>"""
SERVO = '<position joint="j" kp="30" kv="1" forcerange="-9 9"/>'


def terrain(size, elevation="0 1 1 0"):
    return "</asset>\n<worldbody>", (
        f'<hfield name="h" nrow="2" ncol="2" size="{size}" elevation="{elevation}"/></asset>'
        '<worldbody><geom type="hfield" hfield="h" pos="0 9 0"/>'
    )


def case(code, broken, fixed=None):
    """Each is the text to replace in `HEALTHY`, and its repose."""
    return pytest.param(code, broken, fixed or (broken[0], broken[0]), id=code)


SMALL = '<size memory="3K"/>'
BELT = '<tendon><fixed name="t" frictionloss="9"><joint joint="j" coef="1"/></fixed></tendon>'
RADIANS = '<compiler angle="radian"/>'
STIFF = (SERVO, '<position joint="j" kp="30" kv="99"/>')
CASES = [
    case("compile", ('mass="1"', 'mass="0"')),
    case("compile", terrain("1 1 1 0"), terrain("1 1 1 .1")),
    case("compile", ("</worldbody>", "")),
    case("absurd-number", ("4 0 1", "4e30 0 1")),
    case("absurd-number", ('".002"', '"0"')),
    case("actuator-off", ('kp="30"', 'kp="0"')),
    case("degrees-as-radians", ('kv="1"', 'kv="1" ctrlrange="-90 90"')),
    case("limit-off", ('damping=".1"', 'actuatorfrcrange="9 -9"')),
    case(
        "cannot-move",
        (SERVO, '<motor tendon="t" ctrlrange="-1 1"/>', "<actuator>", BELT + "<actuator>"),
    ),
    case("compiler", ("<compiler/>", '<compiler settotalmass="7"/>')),
    case("engine", ("<compiler/>", SMALL, 'pos="0 0 .1"', 'pos="0 0 .099"')),
    case("missing-asset", ("<asset>", '<asset><mesh file="gone.stl"/>')),
    case("actuator-damping", ('kv="1"', 'kv="1" damping="1"')),
    case(
        "radians-as-degrees",
        ("-90 90", "-1.57 1.57"),
        ("-90 90", "-1.57 1.57", "<compiler/>", RADIANS),
    ),
    case(
        "degrees-as-radians",
        ("<compiler/>", RADIANS),
        ("-90 90", "-1.57 1.57", "<compiler/>", RADIANS),
    ),
    case("limit-off", ("-90 90", "90 -90")),
    case("limit-off", ('kv="1"', 'kv="1" forcelimited="false"')),
    case("limit-off", ("<flag/>", '<flag limit="disable"/>')),
    case("starts-beyond-limit", ("-90 90", "10 90")),
    case("actuator-off", ("<flag/>", '<flag actuation="disable"/>')),
    case("actuator-powerless", ('kv="1"', 'kv="1" gear="0 1"')),
    case("actuator-powerless", ('kp="30" kv="1"', 'kp="0"')),
    case("actuator-powerless", ('<position joint="j"', '<position site="s"')),
    case(
        "cannot-move",
        ('damping=".1"', 'frictionloss="10"'),
        ('damping=".1"', 'frictionloss="10"', "-9 9", "-20 20"),
    ),
    case(
        "cannot-hold",
        (SERVO, '<motor joint="j" ctrlrange="-1 1"/>'),
        (SERVO, '<motor joint="j" ctrlrange="-1 1" gear="2"/>'),
    ),
    case("servo-sags", ('kp="30"', 'kp="2"'), ('kp="30"', 'kp="2"', '"arm"', '"arm" gravcomp="1"')),
    case("unstable", STIFF, (*STIFF, "<option", '<option integrator="implicitfast"')),
    case(
        "unstable",
        ('damping="9"', 'stiffness="1e6"'),
        ('damping="9"', 'stiffness="1e6" armature="9"'),
    ),
    case("chatter", ('kv="1"', 'kv="99"'), ('kv="1"', 'kv="99"', '".002"', '".0005"')),
    case(
        "no-floor",
        (
            '<geom name="floor" type="plane" size="5 5 .1" friction=".01"/>',
            "",
            '<body pos="4 0 1">',
            '<body pos="4 0 1"><joint/>',
        ),
    ),
    case("falls-through-floor", ('type="plane"', 'type="plane" contype="2" conaffinity="2"')),
    case("falls-through-floor", ("<flag/>", '<flag contact="disable"/>')),
    case("misses-floor", ('"top"', '"top" contype="0" conaffinity="0"')),
    case("penetration", ('pos="0 0 .1"', 'pos="0 0 .08"')),
    case("frictionless-foot", ('friction="1"', 'friction="0"')),
    case("frictionless-foot", ('friction="1"', 'condim="1" priority="1"')),
    case("too-dense", (".004 .004 .004", "4e-6 4e-6 4e-6")),
    case("inertia-too-large", (".004 .004 .004", "4 4 4")),
    case("too-light", ('"foot"', '"foot" density="1"', '"top"', '"top" density="1"')),
    case("mesh-scale", ("0.001 0.001 0.001", "1 1 1")),
    case("mesh-scale", ("0.001 0.001 0.001", "1e-6 1e-6 1e-6")),
    case("hfield-flat", terrain("1 1 1 .1", "0 0 0 0"), terrain("1 1 1 .1")),
    case("hfield-steep", terrain("1 1 10 .1"), terrain("1 1 .1 .1")),
    case("hfield-rescaled", terrain("1 1 1 .1", "0 .2 0 0"), terrain("1 1 .2 .1", "0 .2 0 0")),
    case("hfield-fine", terrain(".005 .005 .001 .1"), terrain("1 1 .001 .1")),
]


def findings(tmp_path, edits):
    xml = HEALTHY
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in xml
        xml = xml.replace(old, new, 1)
    (tmp_path / "model.xml").write_text(xml)
    return [x for x in mjcf.diagnose(tmp_path / "model.xml") if x.code != "height-field"]


@pytest.mark.parametrize(("code", "broken", "fixed"), CASES)
def test_rule(tmp_path, monkeypatch, capfd, code, broken, fixed):
    monkeypatch.chdir(tmp_path)
    assert {finding.code for finding in findings(tmp_path, broken)} == {code}
    assert findings(tmp_path, fixed) == []
    assert capfd.readouterr() == ("", "")
    assert [path.name for path in tmp_path.iterdir()] == ["model.xml"]


def test_every_rule_is_tested_and_in_the_manual():
    folder = pathlib.Path(mjcf.__file__).parent
    source = "".join(path.read_text() for path in folder.glob("doctor/*.py"))
    codes = set(re.findall(r'(?:error|warning)\(\s*"([a-z-]+)"', source))
    assert codes == {each.id for each in CASES} - {"actuator-damping"}
    manual = (pathlib.Path(__file__).parents[2] / "docs/doctor.md").read_text()
    assert [code for code in codes if f"`{code}`" not in manual] == []


def test_an_explosion_comes_with_fixes_that_were_tried(tmp_path):
    (finding,) = findings(tmp_path, STIFF)
    assert (finding.severity, finding.element) == ("error", "joint 'j'")
    assert 'integrator="implicitfast" or timestep="0.0005"' in finding.fix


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
