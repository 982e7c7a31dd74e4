"""Writes a posed, textured scene as binary glTF."""

import functools
from collections.abc import Collection
from typing import Any

import mujoco
import numpy as np

from mjxutils._src.model.names import resolve_one
from mjxutils._src.validation import check_choice, check_shape, check_values
from mjxutils.mjcf.geoms import MJCF_NO_ID, check_compiled, geom_name, get_geom_material
from mjxutils.mjcf.meshes import get_geom_mesh
from mjxutils.mjcf.sources import PathLike, write_whole
from mjxutils.mjcf.specs import unique_name

_UP = {"y": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]), "z": np.eye(3)}


def export_glb(
    model: mujoco.MjModel,
    path: PathLike,
    *,
    keyframe: str | int | None = None,
    qpos: Any = None,
    groups: Collection[int] = (0, 1, 2),
    up: str = "y",
) -> None:
    """Writes the geoms of `groups`, which by default are those that MuJoCo's viewer shows.

    The pose is `qpos`, or else that of the `keyframe`, or `qpos0`. glTF has y up, so MuJoCo's
    `(x, y, z)` becomes `(x, z, -y)`; `up="z"` keeps the axes. Each geom is a node with its name.
    """
    import trimesh  # only here, since it takes long to import

    check_compiled(model)
    check_choice("up", up, _UP)
    data = mujoco.MjData(model)
    if keyframe is not None:
        mujoco.mj_resetDataKeyframe(model, data, resolve_one(model, "keyframe", keyframe))
    if qpos is not None:
        check_shape("qpos", np.shape(qpos), (model.nq,))
        check_values("qpos", qpos, "finite", np.isfinite)
        data.qpos = qpos
    mujoco.mj_kinematics(model, data)

    @functools.cache
    def material(texture: int, rgba: tuple[float, ...]) -> Any:
        has_alpha = texture != MJCF_NO_ID and model.tex_nchannel[texture] == 4
        return trimesh.visual.material.PBRMaterial(
            baseColorTexture=None if texture == MJCF_NO_ID else _image(model, texture),
            baseColorFactor=np.clip(rgba, 0, 1),
            metallicFactor=0,
            alphaMode="BLEND" if rgba[3] < 1 or has_alpha else "OPAQUE",
        )

    scene = trimesh.Scene()
    taken = {str(scene.graph.base_frame)}
    for i in np.flatnonzero(np.isin(model.geom_group, list(groups))):
        _, texture, rgba = get_geom_material(model, i)
        if rgba[3] == 0:
            continue
        mesh = get_geom_mesh(model, i, plane_size=5 * model.stat.extent)
        # trimesh counts v from the last row.
        uv = None if texture == MJCF_NO_ID or mesh.uvs is None else mesh.uvs * [1, -1] + [0, 1]
        visual = trimesh.visual.TextureVisuals(uv, material(texture, tuple(rgba)))
        solid = trimesh.Trimesh(
            mesh.vertices, mesh.faces, vertex_normals=mesh.normals, visual=visual, process=False
        )
        pose = np.eye(4)
        pose[:3] = _UP[up] @ np.column_stack([data.geom_xmat[i].reshape(3, 3), data.geom_xpos[i]])
        name = unique_name(geom_name(model.geom(i)), taken)
        scene.add_geometry(solid, node_name=name, geom_name=name, transform=pose)
    if not scene.geometry:
        raise ValueError(
            f"no visible geom is in the groups {sorted(groups)}; the model's geoms are in "
            f"{np.unique(model.geom_group).tolist()}"
        )
    write_whole(path, trimesh.exchange.gltf.export_glb(scene, include_normals=True))


def _image(model: mujoco.MjModel, texture: int) -> Any:
    from PIL import Image

    shape = model.tex_height[texture], model.tex_width[texture], model.tex_nchannel[texture]
    pixels = model.tex_data[model.tex_adr[texture] :][: np.prod(shape)]
    if model.tex_adr[texture] < 0 or shape[0] * shape[1] == 0 or pixels.size != np.prod(shape):
        raise ValueError(f"texture {texture} has no pixels: compile without `passthrough`")
    return Image.fromarray(pixels.reshape(shape if shape[2] > 1 else shape[:2]))
