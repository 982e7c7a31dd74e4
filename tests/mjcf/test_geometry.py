"""Geoms, their meshes and the exported scene."""

import mujoco
import numpy as np
import pytest
import trimesh

from mjxutils import mjcf
from tests.mjcf.files import PIXELS, forward, spec_of, write_project
from tests.oracles import assert_close

GHOST = 'size=".1" contype="0" conaffinity="0"'
PAINT = """<asset><texture name="check" type="2d" builtin="checker" width="4" height="4"/>
  <texture name="dice" builtin="flat" width="4"/><material name="dice" texture="dice"/>
  <material name="tiles" texture="check" texrepeat="2 3" rgba="0 1 0 1"/>
  <material name="meters" texture="check" texrepeat="2 3" texuniform="true"/>
  <hfield name="hill" nrow="3" ncol="2" size=".4 .3 .2 .1" elevation="0 1 .2 0 .7 .3"/>
  <mesh name="gem" vertex="0 0 0 .3 0 0 0 .2 0 0 0 .1" face="0 2 1 0 1 3 0 3 2 1 2 3"/></asset>"""


def test_names_roles_and_colors():
    spec = spec_of(
        f'<geom name="seen" {GHOST} material="tiles"/><geom {GHOST} group="3"/><body><joint/>'
        f'<geom name="paired" {GHOST} material="tiles" rgba="1 0 0 .5"/>'
        '<geom name="solid" size=".1"/></body>',
        PAINT + '<contact><pair geom1="paired" geom2="solid"/></contact>',
    )
    m = spec.compile()
    roles = {
        mjcf.body_name(m.body(i)): [list(map(mjcf.geom_name, geoms)) for geoms in both]
        for i, both in mjcf.build_body_geoms(m).items()
    }
    assert roles == {"world": [["seen"], ["geom_1"]], "body_1": [[], ["paired", "solid"]]}
    assert_close(tuple(mjcf.get_geom_material(m, m.geom("seen"))), (1, 0, [0, 1, 0, 1]))
    assert_close(tuple(mjcf.get_geom_material(m, "paired")), (1, 0, [1, 0, 0, 0.5]))
    assert_close(tuple(mjcf.get_geom_material(m, 3)), (-1, -1, [0.5, 0.5, 0.5, 1]))

    spec.add_texture(name="raw", width=1, height=1).data = b"abc"
    kinds = [mjcf.is_builtin_texture(spec, x) for x in ("check", 1, "raw", mjcf.MJCF_NO_ID)]
    assert kinds == [True, True, False, False]


@pytest.mark.parametrize(
    "geom",
    [
        *(f'type="{x}" size=".1 .2 .3"' for x in ("sphere", "capsule", "ellipsoid", "cylinder")),
        'type="box" size=".1 .2 .3"',
        'type="hfield" hfield="hill"',
        'type="mesh" mesh="gem"',
    ],
)
def test_solids_are_closed_and_lie_on_cs_surface(geom):
    m = spec_of(f"<geom {geom}/>", PAINT).compile()
    d = forward(m)
    mesh = mjcf.get_geom_mesh(m, 0)
    solid = trimesh.Trimesh(mesh.vertices, mesh.faces)
    assert solid.is_volume
    assert (np.sum(solid.face_normals.repeat(3, axis=0) * mesh.normals, axis=1) > 0).all()
    turn = d.geom_xmat.reshape(3, 3)
    for center, normal in zip(solid.triangles_center, solid.face_normals, strict=True):
        start = d.geom_xpos[0] + turn @ (center + 0.01 * normal)
        distance = mujoco.mj_ray(m, d, start, turn @ -normal, None, 1, -1, None)
        assert distance == pytest.approx(0.01, abs=3e-3)


@pytest.mark.parametrize(
    ("size", "material", "uv"),
    [
        ("2 1", "tiles", lambda x, y: [2 * (x + 2) / 4, 3 * (1 - y) / 2]),
        ("2 4", "meters", lambda x, y: [4 * (x + 2) / 4, 12 * (4 - y) / 8]),
        ("0 0", "tiles", lambda x, y: [x - 0.5, -1.5 * y - 0.5]),
        ("0 0", "meters", lambda x, y: [x - 0.5, -1.5 * y - 0.5]),
    ],
)
def test_planes_have_mujocos_uvs(size, material, uv):
    m = spec_of(f'<geom type="plane" size="{size} 1" material="{material}"/>', PAINT).compile()
    mesh = mjcf.get_geom_mesh(m, 0)
    assert_close(mesh.uvs, np.transpose(uv(*mesh.vertices.T[:2])))
    assert_close(trimesh.triangles.normals(mesh.vertices[mesh.faces])[0], np.eye(3)[[2, 2]])


def test_each_side_of_a_box_gets_its_face_of_a_cube_texture():
    m = spec_of('<geom type="box" size="1 2 3" material="dice"/>', PAINT).compile()
    mesh = mjcf.get_geom_mesh(m, 0)
    sides = np.kron(np.eye(3), [[1], [-1]])
    assert_close(sides[(mesh.uvs[:, 1] * 6).astype(int)], mesh.normals)


def test_mesh_data(tmp_path):
    m = mujoco.MjModel.from_xml_path(str(write_project(tmp_path)))
    vertices, faces, normals, uvs = mjcf.get_mesh_data(m, 1)
    assert (vertices.shape, normals.shape) == ((12, 3), (12, 3))
    assert trimesh.Trimesh(vertices, faces).volume == pytest.approx(0.001)
    assert_close(uvs[:3], np.array([[0, 1], [1, 1], [0, 0]]))  # OBJ counts v from the last row
    assert mjcf.get_mesh_data(spec_of("", PAINT).compile(), 0).uvs is None
    with pytest.raises(ValueError, match="-1 is out of range"):
        mjcf.get_mesh_data(m, -1)


@pytest.mark.parametrize("up", ["y", "z"])
def test_an_export_loads_back(tmp_path, up):
    m = mujoco.MjModel.from_xml_path(str(write_project(tmp_path)))
    mjcf.export_glb(m, tmp_path / "scene.glb", qpos=m.key_qpos[0], up=up)
    scene = trimesh.load(tmp_path / "scene.glb")
    d = forward(m, qpos=m.key_qpos[0])
    assert len(scene.geometry) == m.ngeom
    to_mujoco = np.eye(3) if up == "z" else np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    assert_close(np.sort(scene.bounds @ to_mujoco.T, axis=0)[:, 0], [-2, 5], 1e-6)
    pose = to_mujoco @ scene.graph["palm"][0][:3]
    assert_close(pose, np.c_[d.geom("palm").xmat.reshape(3, 3), d.geom("palm").xpos], 1e-6)

    floor = scene.geometry["geom_0"]
    np.testing.assert_equal(np.array(floor.visual.material.baseColorTexture), PIXELS)
    far_left = (floor.vertices[:, :2] @ [-1, 1]).argmax()
    assert floor.visual.uv[far_left].tolist() == [0, 1]  # the first pixel, as trimesh counts


def test_an_empty_export_is_rejected(tmp_path):
    with pytest.raises(ValueError, match=r"geoms are in \[3\]"):
        mjcf.export_glb(spec_of('<geom size="1" group="3"/>').compile(), tmp_path / "scene.glb")
    assert not list(tmp_path.iterdir())


def test_a_keyframe_places_mocap_bodies(tmp_path):
    spec = spec_of(
        '<body mocap="true"><geom size="1"/></body>', '<keyframe><key mpos="1 2 3"/></keyframe>'
    )
    mjcf.export_glb(spec.compile(), tmp_path / "scene.glb", keyframe=0, up="z")
    assert_close(trimesh.load(tmp_path / "scene.glb").centroid, [1, 2, 3], 1e-6)


@pytest.mark.parametrize("groups", [(0, 1, 2), (5,)])
def test_groups_are_those_of_mujocos_viewer(tmp_path, groups):
    geoms = "".join(f'<geom name="in {x}" size="1" group="{x}"/>' for x in (-1, 0, 3, 5, 9))
    m = spec_of(geoms).compile()
    option = mujoco.MjvOption()
    option.geomgroup = np.isin(range(6), groups)
    scene = mujoco.MjvScene(m, 10)
    everything = mujoco.mjtCatBit.mjCAT_ALL
    mujoco.mjv_updateScene(m, forward(m), option, None, mujoco.MjvCamera(), everything, scene)
    mjcf.export_glb(m, tmp_path / "scene.glb", groups=groups)
    drawn = {m.geom(geom.objid).name for geom in scene.geoms[: scene.ngeom]}
    assert set(trimesh.load(tmp_path / "scene.glb").geometry) == drawn


def test_a_flex_is_reported(tmp_path):
    m = spec_of(
        '<geom size="1"/><flexcomp name="f" count="2 2 1" dim="2">'
        '<edge equality="true"/></flexcomp>'
    ).compile()
    with pytest.warns(UserWarning, match="left out the model's flexes"):
        mjcf.export_glb(m, tmp_path / "scene.glb")
