"""URDF files load with all their parts, and with the dynamics of MuJoCo's own loading."""

import shutil
import warnings

import mujoco
import numpy as np
import pytest
import trimesh

from mjxutils import mjcf
from mjxutils.cli.robots import draw_states
from tests.mjcf.files import WEDGE, forward, mass_matrix
from tests.mjcf.urdf_files import (
    BALL,
    inertial,
    joint,
    mesh,
    pendulum,
    robot,
    write,
    write_package,
)
from tests.oracles import assert_close

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def load(tmp_path):
    def load(text, name="robot.urdf", **options):
        write(tmp_path, {name: text})
        return mjcf.load_urdf(tmp_path / name, **options).compile()

    return load


def volume(m, geom):
    return trimesh.Trimesh(*mjcf.get_geom_mesh(m, geom)[:2]).volume


def test_links_visuals_and_dynamics_are_pinocchios(tmp_path):
    pin = pytest.importorskip("pinocchio")
    path = write_package(tmp_path / "arm_description")
    m = mjcf.load_urdf(path).compile()
    theirs = pin.buildModelFromUrdf(str(path))
    their_data = theirs.createData()
    assert [m.joint(i).name for i in range(m.njnt)] == list(theirs.names)[1:]

    (qpos,), (qvel,) = draw_states(m, 1)
    d = forward(m, qpos=qpos, qvel=qvel)
    assert_close(np.triu(mass_matrix(m, d)), np.triu(pin.crba(theirs, their_data, qpos)))
    assert_close(d.qfrc_bias, pin.nonLinearEffects(theirs, their_data, qpos, qvel))
    pin.framesForwardKinematics(theirs, their_data, qpos)
    for link in ("base", "palm", "tool0", "right"):
        pose = their_data.oMf[theirs.getFrameId(link)]
        assert_close(d.body(link).xpos, pose.translation)
        assert_close(d.body(link).xmat, pose.rotation.ravel())

    visuals = pin.buildGeomFromUrdf(theirs, str(path), pin.VISUAL, package_dirs=[str(tmp_path)])
    placed = pin.GeometryData(visuals)
    pin.updateGeometryPlacements(theirs, their_data, visuals, placed, qpos)
    corners = np.vstack([np.zeros(3), np.diag([0.6, 0.2, 0.1])])
    their_center = placed.oMg[0].act(corners.mean(axis=0))
    vertices = mjcf.get_geom_mesh(m, "shell").vertices @ d.geom("shell").xmat.reshape(3, 3).T
    assert_close(
        np.unique(vertices, axis=0).mean(axis=0) + d.geom("shell").xpos, their_center, 1e-6
    )
    assert_close(d.geom("shell_2").xpos, placed.oMg[1].translation)


def test_visuals_are_shown_in_place_of_collision_shapes(tmp_path, capfd):
    m = mjcf.load_urdf(write_package(tmp_path)).compile()
    (visual,), (collision,) = mjcf.build_body_geoms(m)[m.body("upper").id]
    assert (volume(m, visual), volume(m, collision)) == pytest.approx((0.002, 0.001))
    assert (visual.group[0], collision.group[0], m.geom("foot").group[0]) == (1, 3, 0)
    assert visual.rgba.tolist() == [1, 0.5, 0, 1]
    assert capfd.readouterr() == ("", "")


def test_a_mimic_joint_follows_its_leader_also_when_reduced(tmp_path):
    path = write_package(tmp_path)
    for spec in (mjcf.load_urdf(path), mjcf.reduced_spec(path, keep_couplings=True)):
        m = spec.compile()
        d = forward(m, qpos=[0, 0.3, 0.1])
        assert_close(d.efc_pos[: d.ne], [0.1 - (-0.3 + 0.02)])


def random_urdf(rng, compiler):
    """A tree of links with any mix of joints, shapes, and proper or degenerate inertials."""
    inertials = ["", inertial(1), inertial(2), inertial(0, 0.1), inertial(0, 0), inertial(1, 0)]
    kinds = [*["fixed"] * 4, *["revolute"] * 3, "floating", "planar"]
    links = []
    joints = []
    for i in range(rng.integers(2, 7)):
        visual = rng.choice(["", f'<visual name="shape{i}">{BALL}</visual>'])
        collision = rng.choice(["", f'<collision name="shape{i}">{BALL}</collision>'])
        links.append(f'<link name="link{i}">{rng.choice(inertials)}{visual}{collision}</link>')
        if i > 0:
            joints.append(joint(rng.choice(kinds), f"link{rng.integers(i)}", f"link{i}"))
    return robot(*links, *rng.permutation(joints), compiler=compiler), len(links)


def physics(m):
    (qpos,), (qvel,) = draw_states(m, 1)
    d = forward(m, qpos=qpos, qvel=qvel)
    joints = [m.joint(i).name for i in range(m.njnt)]
    contacts = {frozenset(m.geom(i).name for i in pair) for pair in d.contact.geom}
    return (joints, contacts), np.concatenate([m.qpos0, mass_matrix(m, d).ravel(), d.qfrc_bias])


@pytest.mark.usefixtures("quiet_engine")
@pytest.mark.parametrize(
    "compiler",
    [
        "",
        'boundmass=".1" boundinertia=".01"',
        'boundmass=".1"',
        'boundinertia=".01"',
        'inertiafromgeom="true"',
        'inertiagrouprange="0 1"',
        'settotalmass="5"',
    ],
)
def test_joints_dynamics_and_contacts_are_mujocos(load, compiler):
    warnings.simplefilter("ignore")  # the degenerate links get warnings
    compared = 0
    for seed in range(100 if compiler else 400):
        text, num_links = random_urdf(np.random.default_rng(seed), compiler)
        try:
            original = mujoco.MjModel.from_xml_string(text)
        except ValueError:
            continue
        m = load(text)
        (names, numbers), (their_names, their_numbers) = physics(m), physics(original)
        assert names == their_names
        assert_close(numbers, their_numbers, 1e-6)  # fusing finds principal axes to this accuracy
        if compiler not in ('boundmass=".1"', 'boundinertia=".01"'):
            assert {m.body(i).name for i in range(1, m.nbody)} == {
                f"link{i}" for i in range(num_links)
            }
        compared += 1
    assert compared > 30


def test_a_link_above_a_floating_joint_keeps_its_pose(load):
    links = f'<link name="map"/><link name="odom"/><link name="base">{inertial()}</link>'
    m = load(robot(links, joint("fixed", "map", "odom"), joint("floating", "odom", "base")))
    assert_close(forward(m).body("odom").xpos, [0.1, 0, 0.3])


def test_what_keeps_the_dynamics_unchanged_is_reported(load):
    def arm(tool, compiler=""):
        links = f'<link name="a"/><link name="b">{inertial()}</link><link name="tool">{tool}</link>'
        joints = joint("revolute", "a", "b") + joint("fixed", "b", "tool")
        return robot(links, joints, compiler=compiler)

    with pytest.warns(UserWarning, match="inertia of fixed links that have no mass: 'tool'"):
        load(arm(inertial(0, 0.1)))
    with pytest.warns(UserWarning, match='Set fusestatic="false"'):
        load(arm("", 'boundinertia=".01"'))


@pytest.mark.parametrize(
    ("compiler", "nbody", "ngeom"),
    [
        ('discardvisual="true"', 7, 2),
        ("fusestatic = 'true'", 4, 4),
        ('discardvisual="false" fusestatic="false"', 7, 4),
        ('/><!-- <compiler discardvisual="true" fusestatic="true"/> --><option', 7, 4),
    ],
)
def test_the_files_own_settings_win(tmp_path, compiler, nbody, ngeom):
    m = mjcf.load_urdf(write_package(tmp_path, compiler)).compile()
    assert (m.nbody, m.ngeom) == (nbody, ngeom)


def test_strippath_takes_all_meshes_from_meshdir(tmp_path):
    m = mjcf.load_urdf(write_package(tmp_path, 'strippath="true" meshdir="../visual"')).compile()
    assert (m.nmesh, volume(m, "shell")) == (1, pytest.approx(0.002))


@pytest.mark.parametrize(
    ("uri", "file"),
    [
        ("package://bot/m/a.obj", "src/bot/m/a.obj"),
        ("package://hand/m/a.obj", "src/hand/m/a.obj"),
        ("package://m/a.obj", "src/bot/urdf/m/a.obj"),
        ("package://renamed/m/a.obj", "src/bot/m/a.obj"),
        ("package://bot/é &amp; ü/a.obj", "src/bot/é & ü/a.obj"),
        ("file://{}/my%20parts/a.obj", "my parts/a.obj"),
        ("../m/a.obj", "src/bot/m/a.obj"),
    ],
)
def test_where_meshes_are_found(load, tmp_path, uri, file):
    write(tmp_path, {file: WEDGE})
    uri = uri.format(tmp_path)
    m = load(pendulum(mesh("visual", uri) + mesh("collision", uri)), "src/bot/urdf/robot.xml")
    assert (m.ngeom, m.nmesh) == (2, 1)


def test_a_package_in_another_folder(tmp_path):
    path = shutil.copy(write_package(tmp_path / "ws/download"), tmp_path)
    with pytest.warns(UserWarning, match="package://arm_description/.*package_dirs="):
        mjcf.load_urdf(path)
    with pytest.warns(UserWarning, match="visual"), pytest.raises(ValueError, match="package-dir"):
        mjcf.portable_xml(path)
    assert mjcf.load_without_meshes(path).body("tool0")  # which needs no mesh, and does not warn

    assert mjcf.load_urdf(path, package_dirs=tmp_path / "ws/download").compile().nmesh == 2
    (tmp_path / "ws/download").rename(tmp_path / "ws/arm_description")
    assert mjcf.load_urdf(path, package_dirs=[tmp_path / "ws"]).compile().nmesh == 2
    with pytest.raises(ValueError, match="nowhere: no such folder"):
        mjcf.load_urdf(path, package_dirs=["nowhere"])


def test_a_mesh_of_another_package_is_not_taken_from_this_one(load, tmp_path):
    write(tmp_path, {"bot/a.obj": WEDGE})
    visuals = mesh("visual", "package://bot/a.obj") + mesh("visual", "package://camera/a.obj")
    with pytest.warns(UserWarning, match="package://camera/a.obj"):
        assert load(pendulum(visuals), "bot/robot.urdf").ngeom == 1


@pytest.mark.parametrize(
    ("visual", "message"),
    [
        (mesh("visual", "shell.dae"), r"shell\.dae\. MuJoCo cannot read \.dae files"),
        (mesh("visual", "gone.stl"), r"gone\.stl\. There is no such file"),
        (mesh("visual", "text.stl"), r"text\.stl.*ASCII"),
        ('<visual><geometry><box size="0 0 0"/></geometry></visual>', "link 'arm'.*size"),
        ("<visual><geometry><cone/></geometry></visual>", "all visuals.*line 4"),
    ],
    ids=["dae", "missing", "ascii", "empty", "unknown"],
)
def test_a_visual_that_mujoco_cannot_read_is_left_out(load, tmp_path, visual, message):
    write(tmp_path, {"shell.dae": "<COLLADA/>", "text.stl": "solid part\nendsolid part\n" * 9})
    with pytest.warns(UserWarning, match=message):
        m = load(pendulum(f"{visual}<collision>{BALL}</collision>"))
    assert m.geom_group.tolist() == [0]  # the collision shape is shown instead


def test_a_flat_visual_stays_and_a_texture_is_reported(load, tmp_path):
    write(tmp_path, {"decal.obj": "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nf 1 2 3\nf 2 4 3\n"})
    logo = '<material name="logo"><texture filename="logo.png"/></material></visual>'
    with pytest.warns(UserWarning, match=r"logo\.png\. MuJoCo reads no textures"):
        m = load(pendulum(mesh("visual", "decal.obj").replace("</visual>", logo)))
    assert m.mesh_facenum.tolist() == [2]


def test_xml_that_only_mujoco_accepts(tmp_path):
    text = pendulum(f"<!-- -- modèle -- --><visual>{BALL}</visual><sensor:camera/>")
    (tmp_path / "arm.URDF").write_bytes(b"\n" + text.encode("latin-1"))
    assert mjcf.load_urdf(tmp_path / "arm.URDF").compile().ngeom == 1


def test_mjcf_is_rejected(load):
    with pytest.raises(ValueError, match=r"scene\.xml is not a URDF"):
        load("<!-- <robot> --><mujoco/>", "scene.xml")
