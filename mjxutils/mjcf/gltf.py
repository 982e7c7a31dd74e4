"""Exports a posed, textured scene as binary glTF (GLB).

trimesh and Pillow are imported only when they are needed, because importing them is slow.
"""

from collections.abc import Collection

import mujoco
import numpy as np

from mjxutils._src.model.names import resolve_one
from mjxutils._src.user_warnings import warn
from mjxutils._src.validation import check_choice, check_shape, check_values
from mjxutils.mjcf.atomic_write import write_atomically
from mjxutils.mjcf.geoms import MJCF_NO_ID, check_compiled, geom_name, get_geom_material
from mjxutils.mjcf.gltf_materials import Materials
from mjxutils.mjcf.meshes import get_geom_mesh
from mjxutils.mjcf.sources import PathLike
from mjxutils.mjcf.specs import unique_name
from mjxutils.types import Values

_ROTATION_FOR_UP_AXIS = {"y": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]), "z": np.eye(3)}
_PLANE_SIZE_IN_EXTENTS = 5


def export_glb(
    model: mujoco.MjModel,
    path: PathLike,
    *,
    keyframe: str | int | None = None,
    qpos: Values | None = None,
    groups: Collection[int] = (0, 1, 2),
    up: str = "y",
) -> None:
    """Writes a model's geoms in one pose, with their materials and textures, as a GLB file.

    Each geom becomes a node with its name. Sites, tendons and lights are left out, and so are
    flexes and skins, with a warning. The command `mjxutils export` does the same.

    Args:
        model: The compiled model.
        path: The file to write. If writing fails, an existing file is left as it was.
        keyframe: The name or id of the keyframe to pose the model in. By default, `qpos0` is used.
        qpos: The configuration, `(nq,)`. It takes precedence over the keyframe's.
        groups: The geom groups to export. By default, those that MuJoCo's viewer shows. As there,
            a group below 0 counts as 0, and one above 5 as 5.
        up: The file's up axis. `"y"` is glTF's convention, and turns MuJoCo's `(x, y, z)` into
            `(x, z, -y)`. `"z"` keeps MuJoCo's axes.

    Returns:
        Nothing. The result is the file.

    Raises:
        ValueError: If the groups hold no visible geom, or if the file of a texture that is held
            by reference cannot be read.
        OSError: If the file cannot be written.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "humanoid.glb")
        ...     mxu.mjcf.export_glb(mj_model, path)
        ...     path.read_bytes()[:4]
        b'glTF'
    """
    import trimesh

    check_compiled(model)
    check_choice("up", up, _ROTATION_FOR_UP_AXIS)
    data = _posed_data(model, keyframe, qpos)

    scene = trimesh.Scene()
    taken_names = {str(scene.graph.base_frame)}
    materials = Materials(model)
    # MuJoCo's viewer shows a geom whose group is out of range with the nearest group.
    shown_with = np.clip(model.geom_group, 0, mujoco.mjNGROUP - 1)
    is_wanted = np.isin(model.geom_group, list(groups)) | np.isin(shown_with, list(groups))
    for geom_id in np.flatnonzero(is_wanted):
        look = get_geom_material(model, geom_id)
        if look.rgba[3] == 0:
            continue
        mesh = get_geom_mesh(model, geom_id, plane_size=_PLANE_SIZE_IN_EXTENTS * model.stat.extent)
        uvs = None
        has_material = look.material_id != MJCF_NO_ID
        has_texture = has_material and (model.mat_texid[look.material_id] != MJCF_NO_ID).any()
        if has_texture and mesh.uvs is not None:
            uvs = mesh.uvs * [1, -1] + [0, 1]  # trimesh counts v from the last row
        geometry = trimesh.Trimesh(
            mesh.vertices,
            mesh.faces,
            vertex_normals=mesh.normals,
            visual=trimesh.visual.TextureVisuals(uvs, materials.get(look)),
            process=False,
        )

        pose = np.column_stack([data.geom_xmat[geom_id].reshape(3, 3), data.geom_xpos[geom_id]])
        transform = np.eye(4)
        transform[:3] = _ROTATION_FOR_UP_AXIS[up] @ pose
        name = unique_name(geom_name(model.geom(geom_id)), taken_names)
        scene.add_geometry(geometry, node_name=name, geom_name=name, transform=transform)

    if not scene.geometry:
        raise ValueError(
            f"no visible geom is in the groups {sorted(groups)}; the model's geoms are in "
            f"{np.unique(model.geom_group).tolist()}"
        )
    if model.nflex or model.nskin:
        warn("left out the model's flexes and skins: only geoms are exported")
    content = trimesh.exchange.gltf.export_glb(
        scene, include_normals=True, tree_postprocessor=materials.finish
    )
    write_atomically(path, content)


def _posed_data(
    model: mujoco.MjModel, keyframe: str | int | None, qpos: Values | None
) -> mujoco.MjData:
    data = mujoco.MjData(model)
    if keyframe is not None:
        mujoco.mj_resetDataKeyframe(model, data, resolve_one(model, "keyframe", keyframe))
    if qpos is not None:
        check_shape("qpos", np.shape(qpos), (model.nq,))
        check_values("qpos", qpos, "finite", np.isfinite)
        data.qpos = qpos
    mujoco.mj_kinematics(model, data)
    return data
