"""The triangles of any geom, with the texture coordinates by which MuJoCo draws it."""

from typing import Any

import mujoco
import numpy as np

from mjxutils._src.model.element_types import shape_name
from mjxutils.mjcf import shapes
from mjxutils.mjcf.geoms import MJCF_NO_ID, check_compiled, geom_id, get_geom_material
from mjxutils.mjcf.shapes import MeshData

# OpenGL's cube faces, +x -x +y -y +z -z: the directions in which u and v grow on each.
_CUBE_U = np.array([[0, 0, -1], [0, 0, 1], [1, 0, 0], [1, 0, 0], [1, 0, 0], [-1, 0, 0]])
_CUBE_V = np.array([[0, -1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1], [0, -1, 0], [0, -1, 0]])
_ROUND = {"sphere": [0, 0, 0], "capsule": [0, 0, 1], "cylinder": [0, 0, 1]}


def get_mesh_data(model: mujoco.MjModel, mesh_id: int) -> MeshData:
    """A mesh with a vertex, normal and UV for each corner, in the frame of its geoms."""
    check_compiled(model)
    if not 0 <= mesh_id < model.nmesh:
        raise ValueError(f"mesh id {mesh_id} is out of range: the model has {model.nmesh}")
    start = model.mesh_faceadr[mesh_id]
    faces = slice(start, start + model.mesh_facenum[mesh_id])

    def at_corners(field: str, indices: np.ndarray) -> Any:
        first = getattr(model, f"mesh_{field}adr")[mesh_id]
        if first == MJCF_NO_ID:
            return None
        return getattr(model, f"mesh_{field}")[first + indices[faces].ravel()]

    return shapes.from_corners(
        at_corners("vert", model.mesh_face),
        at_corners("normal", model.mesh_facenormal),
        at_corners("texcoord", model.mesh_facetexcoord),
    )


def get_geom_mesh(model: mujoco.MjModel, geom: Any, *, plane_size: float = 10.0) -> MeshData:
    """Any geom as triangles in its own frame. An infinite plane gets the half size `plane_size`.

    The UVs index the rows and columns of its texture's data, with the material's repeats applied.
    A cube texture, which MuJoCo stores as a column of faces, is given one face for each triangle.
    """
    i = geom_id(model, geom)
    shape, asset = shape_name(model.geom_type[i]), model.geom_dataid[i]
    size = model.geom_size[i, _ROUND.get(shape, [0, 1, 2])]
    if shape in ("mesh", "sdf"):
        mesh = shapes.with_sharp_edges(get_mesh_data(model, asset))
    elif shape == "hfield":
        mesh = shapes.height_field(model.hfield(asset).data, model.hfield_size[asset])
    elif shape == "plane":
        mesh = shapes.plane(np.where(size > 0, size, plane_size))
    else:
        mesh = getattr(shapes, shape.replace("sphere", "ellipsoid"))(size)

    material, texture, _ = get_geom_material(model, i)
    if material == MJCF_NO_ID:
        return mesh
    is_uniform, is_asset = model.mat_texuniform[material], shape in ("mesh", "sdf", "hfield")
    size = np.where(size > 0, size, 1)
    if texture != MJCF_NO_ID and model.tex_type[texture] != int(mujoco.mjtTexture.mjTEXTURE_2D):
        rays = mesh.vertices * (size if is_uniform else 1) / (1 if is_asset else size)
        if shape == "plane":
            rays[:, 2] = np.abs(rays).max()
        return mesh._replace(
            uvs=_on_cube(rays, model.tex_width[texture], model.tex_height[texture])
        )

    repeat = np.where(model.mat_texrepeat[material] > 0, model.mat_texrepeat[material], 1)
    per_metre = mesh.vertices[:, :2] * [0.5, -0.5] * repeat
    if mesh.uvs is None:
        return mesh._replace(uvs=per_metre / (1 if is_uniform else size[:2]) - 0.5)
    uvs = mesh.uvs * repeat * (size[:2] if is_uniform else 1)
    is_infinite = (shape == "plane") & (model.geom_size[i, :2] == 0)
    return mesh._replace(uvs=np.where(is_infinite, per_metre - 0.5, uvs))


def _on_cube(rays: np.ndarray, width: int, height: int) -> np.ndarray:
    centres = rays.reshape(-1, 3, 3).sum(axis=1).repeat(3, axis=0)
    rows, axis = np.arange(len(rays)), np.abs(centres).argmax(axis=1)
    face = 2 * axis + (centres[rows, axis] < 0)
    across = np.stack([np.sum(rays * way[face], axis=1) for way in (_CUBE_U, _CUBE_V)], axis=1)
    uvs = (across / np.maximum(np.abs(rays[rows, axis, None]), mujoco.mjMINVAL) + 1) / 2
    uvs = uvs.clip(0.5 / width, 1 - 0.5 / width)  # or the next face would bleed in
    return uvs if height == width else (uvs + np.outer(face, [0, 1])) / [1, 6]
