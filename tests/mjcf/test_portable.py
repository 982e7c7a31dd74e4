import os
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest

from mjxutils import mjcf
from mjxutils.cli.robots import draw_states
from mjxutils.mjcf.portable import flatten
from tests.mjcf.files import ROBOTS, URDF, WEDGE, compile_unfused, forward, spec_of, write_project
from tests.oracles import assert_close

PARAMETERS = """body_mass body_inertia body_pos body_ipos jnt_axis jnt_range jnt_limited dof_damping
dof_armature dof_frictionloss geom_size geom_pos geom_friction geom_solref geom_contype geom_rgba
actuator_gainprm actuator_biasprm actuator_gear actuator_ctrllimited actuator_forcerange eq_data
tendon_range mesh_vert key_qpos"""


def convert(path, folder, **options):
    """Checks the physics of the written file, and gives its tree."""
    result = mjcf.portable_xml(path, directory=folder, **options)
    (folder / "out.xml").write_bytes(result.xml.encode())
    ours, theirs = mujoco.MjModel.from_xml_path(str(folder / "out.xml")), compile_unfused(path)
    for field in PARAMETERS.split():
        assert_close(getattr(ours, field), getattr(theirs, field), 1e-7)
    (qpos,), (qvel,) = draw_states(theirs, 1)
    new, old = (forward(m, qpos=qpos, qvel=qvel, ctrl=3) for m in (ours, theirs))
    for field in ("qacc_smooth", "geom_xmat", "site_xpos", "cam_xmat", "light_xdir"):
        assert_close(getattr(new, field), getattr(old, field), 1e-7)
    return result, ElementTree.fromstring(result.xml)


def check_rules(root, target):
    assert not any(x.tag in ("include", "default", "frame") for x in root.iter())
    assert not any({"class", "childclass"} & x.attrib.keys() for x in root.iter())
    assert not any(os.path.isabs(x.get("file", "")) for x in root.iter())
    joints = root.findall(".//body/joint")
    geoms = root.findall("worldbody//geom")
    if target != "mujoco":
        assert root.find(".//freejoint") is None
    if target == "isaac":
        for elements in (geoms, root.findall("asset/mesh")):
            assert len({x.attrib["name"] for x in elements} - {""}) == len(elements)
        assert all(len(mesh.attrib["scale"].split()) == 3 for mesh in root.findall("asset/mesh"))
        assert all(joint.attrib["limited"] in ("true", "false") for joint in joints)
    if target == "zeno":
        assert root.find("compiler").attrib["angle"] == "radian"
        assert all("axis" in x.attrib for x in joints if x.attrib["type"] in ("hinge", "slide"))
        assert all({"mass", "friction", "type"} <= geom.attrib.keys() for geom in geoms)
        for actuator in root.findall("actuator/*"):
            if actuator.tag in ("motor", "position", "velocity"):
                is_unlimited = actuator.attrib["ctrlrange"] == "-inf inf"
                assert is_unlimited == (actuator.get("ctrllimited") == "false")


@pytest.mark.parametrize("target", ["mujoco", "isaac", "zeno"])
@pytest.mark.parametrize("robot", ROBOTS)
@pytest.mark.thorough
def test_real_robots(robots_folder, tmp_path, robot, target):
    check_rules(convert(robots_folder / robot, tmp_path, target=target)[1], target)


@pytest.fixture
def project(tmp_path):
    return write_project(tmp_path / "my project")


@pytest.mark.parametrize("target", ["mujoco", "isaac", "zeno"])
def test_a_project_and_a_urdf(project, tmp_path, target):
    result, root = convert(project, tmp_path, target=target)
    check_rules(root, target)
    assert "Licence: ours" in result.xml
    assert root.find("custom/text").get("data") == "one <two>\nthree"
    assert root.find("worldbody/body").get("name") == 'bras "é" <1>'
    tags = [x.tag for x in root.find("actuator")]
    assert tags == ["position", "motor", "velocity", "general"]

    (tmp_path / "arm.urdf").write_text(URDF)
    check_rules(convert(tmp_path / "arm.urdf", tmp_path, target=target)[1], target)


def test_isaac(project, tmp_path):
    result, root = convert(project, tmp_path, target="isaac")
    assert [x.get("scale") for x in root.findall("asset/mesh")] == ["2 2 2", "1 1 1"]
    limits = [x.get("limited") for x in root.findall(".//body/joint")]
    assert limits == ["true", "true", "false", "true", "false"]
    assert dict(result.changes)["wrote out name"][:2] == [
        "geom 'world_geom'",
        "geom 'world_geom_2'",
    ]
    assert result.unsupported == []


def test_zeno(project, tmp_path):
    result, root = convert(project, tmp_path, target="zeno")
    assert root.find(".//joint[@name='b']").get("axis") == "0 0 1"
    assert root.find("option").attrib == {"timestep": "0.002", "gravity": "0 0 -9.81"}
    assert root.find(".//geom[@type='capsule']").get("fromto")
    ball = root.findall("worldbody/body")[1].find("geom")
    assert float(ball.get("mass")) == pytest.approx(4.18879)
    hand = root.findall(".//body[@name='hand']/geom")
    assert sum(float(geom.get("mass")) for geom in hand) == pytest.approx(2)

    outside = dict(result.unsupported)
    assert outside["ref of <joint>"] == ["joint 'b'"]
    assert outside["limited of <joint>"] == ["joint 'c'"]
    assert outside["<inertial> in <body>"] == ["inertial in body 'hand'"]
    assert {"<geom> of type ellipsoid", "<touch> in <sensor>", "<general> in <actuator>"} < {
        *outside
    }
    assert not [what for what in outside if "jointpos" in what or "fixed" in what]


def test_zeno_limits_tendons_and_reports_what_it_does_not_read():
    spec = spec_of(
        """<site name="hook" pos="0 0 1"/><body name="arm"><joint name="a" damping="1 2"/>
          <joint name="b" axis="1 0 0"/><geom size=".1"/><site name="eye" pos=".1 0 0"/></body>""",
        """<tendon><fixed name="belt" stiffness="1 2" armature=".1">
          <joint joint="a" coef="1"/></fixed>
          <spatial name="rope" range="0 2" stiffness="3" springlength=".5">
            <site site="hook"/><site site="eye"/></spatial></tendon>
        <equality><weld body1="arm" torquescale="2"/><connect site1="hook" site2="eye"/>
          <connect body1="arm" anchor="0 0 1"/><joint joint1="a" joint2="b" polycoef="0 2 0 0 0"/>
          <joint joint1="b" solref=".1 1"/><tendon tendon1="belt" tendon2="rope"/></equality>
        <actuator><position joint="a" kp="5" ctrlrange="-1 1" ctrllimited="true" gear="2"/>
          <velocity joint="a" kv="5" ctrlrange="-1 1"/>
          <position name="servo" joint="b" kv="1" forcerange="-1 1"/>
          <motor site="eye" gear="0 0 1" ctrlrange="0 1"/></actuator>""",
    )
    result = mjcf.portable_xml(spec, target="zeno")
    tendons = ElementTree.fromstring(result.xml).findall("tendon/*")
    assert [tendon.get("limited") for tendon in tendons] == ["false", "true"]
    assert dict(result.unsupported) == {
        "damping of <joint> with more than one number": ["joint 'a'"],
        "stiffness of <fixed> with more than one number": ["fixed 'belt'"],
        "armature of <fixed>": ["fixed 'belt'"],
        "springlength of <spatial>": ["spatial 'rope'"],
        "torquescale of <weld> in <equality>": ["weld on 'arm'"],
        "site1 of <connect> in <equality>": ["connect on 'hook'"],
        "site2 of <connect> in <equality>": ["connect on 'hook'"],
        "solref of <joint> in <equality>": ["joint on 'b'"],
        "tendon2 of <tendon> in <equality>": ["tendon on 'belt'"],
        "name of <position>": ["position 'servo'"],
        "kv of <position>": ["position 'servo'"],
        "forcerange of <position>": ["position 'servo'"],
        "ctrllimited of <position>": ["position 'servo'"],
        "site of <motor>": ["motor on 'eye'"],
        "gear of <motor> with more than one number": ["motor on 'eye'"],
        "<motor> without a joint": ["motor on 'eye'"],
    }


def test_renaming(project, tmp_path):
    names = {"a": "b", "b": '<"a">', "belt": "strap"}
    convert(project, tmp_path, target="isaac", rename=names)
    m, old = (mujoco.MjModel.from_xml_path(str(x)) for x in (tmp_path / "out.xml", project))
    assert (m.joint(0).name, m.joint(1).name, m.tendon(0).name) == tuple(names.values())
    np.testing.assert_equal(m.tuple_objid, old.tuple_objid)
    for names, message in (({"z": "y"}, "no joint or tendon"), ({"a": "b"}, "2 joints named 'b'")):
        with pytest.raises(ValueError, match=message):
            mjcf.portable_xml(project, rename=names)


def test_without_a_directory_paths_work_anywhere(project):
    assert mujoco.MjModel.from_xml_string(mjcf.portable_xml(project).xml).nmesh == 2


def test_a_spec_with_files_in_memory_and_a_scaled_frame():
    body = '<frame scale="2"><body><joint/><geom type="mesh" mesh="w"/></body></frame>'
    spec = spec_of(body, '<asset><mesh file="w.obj"/></asset>')
    spec.assets = {"w.obj": WEDGE.encode()}
    result = mjcf.portable_xml(spec, target="zeno")
    assert "<frame> in <worldbody>" in dict(result.unsupported)
    assert_close(mujoco.MjModel.from_xml_string(result.xml, spec.assets).body_mass, [0, 8], 1e-6)
    assert spec.meshes[0].file == "w.obj"


def test_changed_physics_is_rejected(project, monkeypatch):
    monkeypatch.setattr(flatten, "_apply_pose", lambda *args: None)
    with pytest.raises(ValueError, match=r"body_pos.*would change"):
        mjcf.portable_xml(project)


def test_a_model_attached_from_a_relative_path(project, monkeypatch):
    monkeypatch.chdir(project.parent)
    spec = spec_of('<site name="s"/>')
    spec.attach(mujoco.MjSpec.from_file("more/tool.xml"), site="s", prefix="t")
    assert mujoco.MjModel.from_xml_string(mjcf.portable_xml(spec).xml).nmesh == 1


@pytest.mark.filterwarnings("ignore:.*settotalmass")
def test_zeno_with_a_total_mass_and_a_plugin():
    spec = spec_of(
        '<body><joint name="j"/><geom size=".1"/><body><geom size="1"/>'
        '<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/></body></body>',
        '<compiler settotalmass="3"/><extension><plugin plugin="mujoco.pid"><instance name="p"/>'
        '</plugin></extension><actuator><plugin joint="j" instance="p"/></actuator>',
    )
    geoms = ElementTree.fromstring(mjcf.portable_xml(spec, target="zeno").xml).iter("geom")
    assert_close([float(geom.get("mass")) for geom in geoms], spec.compile().body_mass[1:])
