"""Exports a posed, textured scene as binary glTF (GLB).

trimesh and Pillow are imported only when they are needed, because importing them is slow.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING

import mujoco
import numpy as np

from mjxutils._src.model.names import resolve_one
from mjxutils._src.validation import check_choice, check_shape, check_values
from mjxutils.mjcf.geoms import MJCF_NO_ID, check_compiled, geom_name, get_geom_material
from mjxutils.mjcf.meshes import get_geom_mesh
from mjxutils.mjcf.sources import PathLike, write_atomically
from mjxutils.mjcf.specs import unique_name
from mjxutils.types import Values

if TYPE_CHECKING:
    from PIL import Image
    from trimesh.visual.material import PBRMaterial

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
    """Writes a model's geoms in one pose, with their colors and textures, as a GLB file.

    Each geom becomes a node with its name. Sites, tendons, flexes, skins and lights are left out.
    The command `mjxutils export` does the same.

    Args:
        model: The compiled model.
        path: The file to write. If writing fails, an existing file is left as it was.
        keyframe: The name or id of the keyframe to pose the model in. By default, `qpos0` is used.
        qpos: The configuration, `(nq,)`. It takes precedence over the keyframe's.
        groups: The geom groups to export. By default, those that MuJoCo's viewer shows.
        up: The file's up axis. `"y"` is glTF's convention, and turns MuJoCo's `(x, y, z)` into
            `(x, z, -y)`. `"z"` keeps MuJoCo's axes.

    Returns:
        Nothing. The result is the file.

    Raises:
        ValueError: If the groups hold no visible geom.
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
    materials: dict[tuple[float, ...], PBRMaterial] = {}  # so that each image is stored once
    for geom_id in np.flatnonzero(np.isin(model.geom_group, list(groups))):
        _, texture_id, rgba = get_geom_material(model, geom_id)
        if rgba[3] == 0:
            continue
        look = (texture_id, *rgba)
        if look not in materials:
            materials[look] = _material(model, texture_id, rgba)

        mesh = get_geom_mesh(model, geom_id, plane_size=_PLANE_SIZE_IN_EXTENTS * model.stat.extent)
        uvs = None
        if texture_id != MJCF_NO_ID and mesh.uvs is not None:
            uvs = mesh.uvs * [1, -1] + [0, 1]  # trimesh counts v from the last row
        geometry = trimesh.Trimesh(
            mesh.vertices,
            mesh.faces,
            vertex_normals=mesh.normals,
            visual=trimesh.visual.TextureVisuals(uvs, materials[look]),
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
    write_atomically(path, trimesh.exchange.gltf.export_glb(scene, include_normals=True))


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


def _material(model: mujoco.MjModel, texture_id: int, rgba: np.ndarray) -> "PBRMaterial":
    from trimesh.visual.material import PBRMaterial

    has_texture = texture_id != MJCF_NO_ID
    has_alpha_channel = has_texture and model.tex_nchannel[texture_id] == 4
    return PBRMaterial(
        baseColorTexture=_texture_image(model, texture_id) if has_texture else None,
        baseColorFactor=np.clip(rgba, 0, 1),
        metallicFactor=0,
        alphaMode="BLEND" if rgba[3] < 1 or has_alpha_channel else "OPAQUE",
    )


def _texture_image(model: mujoco.MjModel, texture_id: int) -> "Image.Image":
    from PIL import Image

    height = model.tex_height[texture_id]
    width = model.tex_width[texture_id]
    channels = model.tex_nchannel[texture_id]
    start = model.tex_adr[texture_id]
    size = height * width * channels
    pixels = model.tex_data[start : start + size]
    if start < 0 or height * width == 0 or pixels.size != size:
        raise ValueError(f"texture {texture_id} has no pixels: compile without `passthrough`")
    shape = (height, width, channels) if channels > 1 else (height, width)
    return Image.fromarray(pixels.reshape(shape))
