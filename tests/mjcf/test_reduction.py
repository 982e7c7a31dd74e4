import warnings

import mujoco
import numpy as np
import pytest

from mjxutils import MjxutilsWarning, mjcf
from mjxutils.cli.robots import draw_states
from tests.mjcf.files import (
    ROBOTS,
    URDF,
    WEDGE,
    compile_unfused,
    forward,
    mass_matrix,
    spec_of,
    write_project,
)
from tests.oracles import assert_close

pytestmark = pytest.mark.filterwarnings("ignore:the dynamics will differ")


def assert_same_dynamics(source, original):
    from_xml = mujoco.MjModel.from_xml_string(mjcf.reduced_xml(source))
    for reduced in (
        mjcf.load_without_meshes(source),
        mjcf.reduced_spec(source).compile(),
        from_xml,
    ):
        assert (reduced.ngeom, reduced.nmesh, reduced.ntex) == (0, 0, 0)
        for field in ("body_mass", "qpos0", "qpos_spring", "jnt_limited", "dof_damping"):
            assert_close(getattr(reduced, field), getattr(original, field))
        for qpos, qvel in zip(*draw_states(original, 3), strict=True):
            ours, theirs = (forward(m, qpos=qpos, qvel=qvel) for m in (reduced, original))
            for field in ("qfrc_bias", "qfrc_gravcomp", "xpos"):
                assert_close(getattr(ours, field), getattr(theirs, field))
        assert_close(reduced.dof_M0, original.dof_M0)


@pytest.mark.parametrize("robot", ROBOTS)
@pytest.mark.thorough
def test_real_robots(robots_folder, robot):
    path = robots_folder / robot
    assert_same_dynamics(path, mujoco.MjModel.from_xml_path(str(path)))


ARM = """<frame pos="0 0 1" euler="10 20 30" {frame}><body name="arm" gravcomp=".3">
  <joint name="a" axis="0 1 0" ref="20" springref="5" range="-30 30" damping="1 .1"/>
  <geom name="bone" type="capsule" fromto="0 0 0 .4 .1 0" size=".05"/><site name="s" pos="0 1 0"/>
  <body name="static" pos=".4 0 0" euler="0 30 0" gravcomp=".3">
    <geom name="knob" size=".1" pos=".1 0 0"/><site name="side" pos="0 0 .5"/></body>
  <body name="hand" pos=".5 0 0"><joint type="ball"/><site name="tip" pos="1 0 0"/>
    <inertial mass="2" pos=".1 0 0" fullinertia=".02 .03 .04 .001 0 0"/><geom size=".1"/></body>
</body></frame>
<body pos="3 0 0"><freejoint/><geom type="box" size=".1 .2 .3" pos=".3 0 0" euler="5 6 7"/></body>
<body mocap="true" pos="5 0 0"><geom size=".1"/></body>"""
REFERENCES = """<contact><pair geom1="bone" geom2="knob"/></contact>
<tendon><spatial name="cord"><site site="s"/><geom geom="knob"/><site site="tip"/></spatial>
</tendon>
<equality><tendon tendon1="cord"/></equality>
<actuator><general name="pull" tendon="cord" dyntype="filter"/>
  <motor name="turn" joint="a" gear="3" armature=".1"/></actuator>
<sensor><framepos objtype="geom" objname="bone"/><actuatorfrc actuator="pull"/>
  <tendonpos tendon="cord"/><jointpos name="angle" joint="a"/></sensor>
<keyframe><key ctrl="1 2" act="3"/></keyframe>"""


@pytest.mark.filterwarnings("ignore:.*settotalmass")
@pytest.mark.parametrize(
    ("compiler", "frame"),
    [
        *((x, "") for x in ("", 'fusestatic="true"', 'boundmass="5" boundinertia=".1"')),
        *((x, "") for x in ('settotalmass="7"', 'inertiafromgeom="true"', 'alignfree="true"')),
        *((x, "") for x in ('balanceinertia="true"', 'discardvisual="true"')),
        ("", 'scale="2" massscale="3"'),
    ],
)
def test_compiler_settings(compiler, frame):
    spec = spec_of(ARM.format(frame=frame), f"<compiler {compiler}/>{REFERENCES}")
    spec.compiler.savecompiled = False
    before = spec.to_xml()
    assert_same_dynamics(spec, spec.copy().compile())
    assert spec.to_xml() == before


def test_what_stays():
    spec = spec_of(ARM.format(frame=""), REFERENCES)
    m = mjcf.load_without_meshes(spec)
    assert (m.actuator(0).name, m.sensor(0).name) == ("turn", "angle")
    assert (m.nsensor, m.nsite, m.ntendon, m.key_ctrl.tolist()) == (1, 3, 0, [[2]])

    m = mjcf.reduced_spec(spec, keep_sites=["tip", "side"]).compile()
    assert (m.nsite, m.nu, m.nsensor, m.nkey) == (2, 0, 0, 0)
    assert_close(forward(m).site("tip").xpos, forward(spec.compile()).site("tip").xpos)
    with pytest.raises(ValueError, match="nearest are 'tip'"):
        mjcf.reduced_xml(spec, keep_sites="tap")


def test_files_of_every_format(tmp_path):
    project = write_project(tmp_path)
    (tmp_path / "arm.urdf").write_text(URDF)
    for path in (project, tmp_path / "arm.urdf"):
        m = compile_unfused(path)
        mujoco.mj_saveModel(m, str(tmp_path / "saved.mjb"))
        assert_same_dynamics(path, m)
        assert_same_dynamics(tmp_path / "saved.mjb", m)
    assert mjcf.reduced_spec(project).body('bras "é" <1>')


def test_missing_files(tmp_path):
    project = write_project(tmp_path)
    m = mujoco.MjModel.from_xml_path(str(project))
    (tmp_path / "parts/tiles.png").unlink()
    assert_same_dynamics(project, m)

    for name in ("parts/wedge.obj", "more/bit.obj"):
        (tmp_path / name).unlink()
    for reduce in (mjcf.reduced_xml, mjcf.load_without_meshes):
        with pytest.raises(ValueError, match=r"(?=.*wedge\.obj)(?=.*bit\.obj).*missing"):
            reduce(project)


@pytest.mark.parametrize(
    ("inertial", "geom"),
    [('<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>', ""), ("", 'density="0"')],
)
def test_a_mesh_that_gives_no_mass_is_not_read(tmp_path, inertial, geom):
    body = f'<body><joint/>{inertial}<geom size=".1"/><geom type="mesh" mesh="w" {geom}/></body>'
    spec = spec_of(body, f'<asset><mesh name="w" file="{tmp_path}/w.obj"/></asset>')
    (tmp_path / "w.obj").write_text(WEDGE)
    mass = spec.copy().compile().body_mass
    (tmp_path / "w.obj").write_text("a pointer that was never pulled")
    np.testing.assert_equal(mjcf.load_without_meshes(spec).body_mass, mass)


def test_an_attached_model_with_its_own_settings():
    spec = spec_of('<site name="hook"/>')
    child = spec_of(ARM.format(frame=""), '<compiler inertiafromgeom="true"/>')
    spec.attach(child, site="hook", prefix="c")
    assert_same_dynamics(spec, spec.copy().compile())


LINKAGE = """<site name="hook" pos="0 0 1"/>
<body name="upper" gravcomp=".2"><joint name="a" axis="0 1 0" {joint}/>
  <geom name="drum" size=".05" pos=".2 0 0" {geom}/><site name="elbow" pos=".3 0 .1"/>
  <body name="lower" pos=".4 0 0"><joint name="b" axis="1 0 0"/>
    <geom type="box" size=".1 .05 .02" pos=".1 .1 0"/><site name="wrist" pos=".2 .1 0"/>
    <body name="hand" pos=".3 0 0"><joint name="c" type="ball"/><geom size=".05" pos=".1 0 0"/>
      <site name="tip" pos=".2 0 0"/></body></body></body>
<body name="load" pos="2 0 0" euler="10 20 30"><freejoint name="d"/><geom size=".1"/>
  <site name="ring" pos="0 0 .1"/></body>"""
BELT = """<tendon><fixed name="belt" {}><joint joint="a" coef="2"/><joint joint="b" coef="-1"/>
  </fixed></tendon>"""
ROPE = """<tendon><spatial name="rope" {}><site site="hook"/><site site="elbow" {}/>
  <site site="wrist"/>{}</spatial></tendon>"""
ROTOR = '<actuator><motor {} gear="-3" armature=".01" damping=".1 .02 .003"/></actuator>'


def linkage(rest="", joint="", geom=""):
    spec = spec_of(LINKAGE.format(joint=joint, geom=geom), rest)
    spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    return spec


def motion(m):
    """The mass matrix, and the state after a short fall from a random one."""
    (qpos,), (qvel,) = draw_states(m, 1)
    d = forward(m, qpos=qpos, qvel=qvel)
    matrix = mass_matrix(m, d)
    mujoco.mj_step(m, d, 20)
    return np.concatenate([matrix.ravel(), d.qpos, d.qvel])


PASSIVE_PHYSICS = {
    "rotor on a hinge": {"rest": ROTOR.format('joint="a"')},
    "rotor on a ball": {"rest": ROTOR.format('jointinparent="c"')},
    "two rotors on a free joint": {"rest": 2 * ROTOR.format('joint="d"')},
    "rotor on a belt": {"rest": BELT.format("") + ROTOR.format('tendon="belt"')},
    "rotor on a cable": {
        "rest": ROPE.format('stiffness="5" springlength="0 2"', "", "")
        + ROTOR.format('tendon="rope"')
    },
    "yielding joint": {"joint": 'stiffness="10" springref="60" springyield="5"'},
    "yielding belt": {"rest": BELT.format('stiffness="9 1" springlength=".1 .2" springyield=".1"')},
    "belt with limits": {"rest": BELT.format('range="-.01 .01" margin=".1" solreflimit=".1 1"')},
    "belt with friction": {"rest": BELT.format('frictionloss="2" armature=".1"')},
    "pulley": {
        "rest": ROPE.format(
            'damping="3"', "", '<pulley divisor="2"/><site site="tip"/><site site="ring"/>'
        )
    },
    "capstan": {"rest": ROPE.format('stiffness="50" tensionref="first"', 'capstan=".5"', "")},
    "wind": {"rest": '<option density="900" viscosity=".1" wind="1 2 3"/>'},
    "mimic": {"rest": '<equality><joint joint1="b" joint2="a" polycoef=".1 2 0 0 0"/></equality>'},
    "locked belt": {"rest": BELT.format("") + '<equality><tendon tendon1="belt"/></equality>'},
    "loops": {
        "rest": """<equality><connect body1="hand" anchor=".1 0 0" solref=".05 1"/>
          <weld body1="load" body2="lower" anchor=".1 .2 0" torquescale=".5"/>
          <weld body1="upper" active="false"/></equality>"""
    },
    "loop of sites": {"rest": '<equality><connect site1="tip" site2="ring"/></equality>'},
    "solver": {
        "rest": """<option solver="CG" iterations="1"><flag diagexact="enable"/></option>
          <equality><connect body1="hand" anchor=".1 0 0"/></equality>"""
    },
}


@pytest.mark.parametrize("case", PASSIVE_PHYSICS)
def test_passive_physics_is_kept(case, tmp_path):
    original = linkage(**PASSIVE_PHYSICS[case]).compile()
    mujoco.mj_saveModel(original, str(tmp_path / "saved.mjb"))
    with warnings.catch_warnings(action="error"):
        xml = mjcf.reduced_xml(tmp_path / "saved.mjb", keep_couplings=True)
    assert_close(motion(mujoco.MjModel.from_xml_string(xml)), motion(original))
    assert not np.allclose(motion(original), motion(linkage().compile()))

    # By default there are no equalities and no further sites, and a warning if that matters.
    with warnings.catch_warnings(record=True, action="always") as caught:
        plain = mjcf.reduced_spec(tmp_path / "saved.mjb").compile()
    assert (plain.neq, plain.nsite) == (0, 0)
    is_same = np.allclose(motion(plain), motion(original), rtol=0, atol=1e-9)
    assert ["keep_couplings" in str(x.message) for x in caught] == ([] if is_same else [True])


WRAPPED = """<tendon><spatial name="cord" damping="1">
  <site site="hook"/><geom geom="drum"/><site site="wrist"/></spatial></tendon>"""
CLOTH = """<deformable><flex name="band" dim="1" body="upper load" vertex="0 0 0 0 0 0"
  element="0 1"><edge stiffness="5"/></flex></deformable>"""


@pytest.mark.parametrize(
    ("parts", "message", "needs_geoms"),
    [
        ({"rest": WRAPPED}, "wrap a geom: tendon 'cord'", True),
        (
            {"rest": '<option density="1"/>', "geom": 'fluidshape="ellipsoid"'},
            "ellipsoid fluid model.*geom 'drum'",
            True,
        ),
        ({"rest": CLOTH}, "flex 'band'", False),
        (
            {"rest": '<actuator><muscle name="biceps" joint="a" lengthrange="-1 1"/></actuator>'},
            "passive forces of actuators: actuator 'biceps'",
            False,
        ),
    ],
)
def test_what_is_lost_is_reported(parts, message, needs_geoms):
    with pytest.warns(MjxutilsWarning, match=message):
        mjcf.reduced_spec(linkage(**parts))
    with warnings.catch_warnings(record=True, action="always") as caught:
        mjcf.load_without_meshes(linkage(**parts))
    assert len(caught) == needs_geoms


def test_a_tendon_that_only_transmits_goes_without_a_warning():
    spec = linkage(ROPE.format("", "", "") + '<actuator><position tendon="rope"/></actuator>')
    with warnings.catch_warnings(action="error"):
        m = mjcf.reduced_spec(spec, keep_couplings=True).compile()
    assert (m.ntendon, m.nsite) == (0, 0)
