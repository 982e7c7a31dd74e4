"""The triangle mesh of any geom, with the texture coordinates that MuJoCo draws it with."""

import mujoco
import numpy as np

from mjxutils._src.model.element_types import shape_name
from mjxutils.mjcf import primitives
from mjxutils.mjcf.geoms import MJCF_NO_ID, Geom, check_compiled, get_geom_material, resolve_geom
from mjxutils.mjcf.primitives import MeshData

# The directions in which u and v grow on each face of an OpenGL cube map: +x, -x, +y, -y, +z, -z.
_CUBE_U = np.array([[0, 0, -1], [0, 0, 1], [1, 0, 0], [1, 0, 0], [1, 0, 0], [-1, 0, 0]])
_CUBE_V = np.array([[0, -1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1], [0, -1, 0], [0, -1, 0]])

# The entries of `geom_size` that apply along x, y and z, where those are not the first three.
_SIZE_ALONG_AXES = {"sphere": [0, 0, 0], "capsule": [0, 0, 1], "cylinder": [0, 0, 1]}

_TEXTURE_2D = int(mujoco.mjtTexture.mjTEXTURE_2D)

_PRIMITIVES = {
    "sphere": primitives.ellipsoid,
    "ellipsoid": primitives.ellipsoid,
    "capsule": primitives.capsule,
    "cylinder": primitives.cylinder,
    "box": primitives.box,
}


def get_mesh_data(model: mujoco.MjModel, mesh_id: int) -> MeshData:
    """Returns a mesh asset's triangles, with a vertex, a normal and a UV for each corner.

    MuJoCo indexes vertices, normals and texture coordinates separately. Most renderers need one
    index for all three, which this function gives.

    Args:
        model: The compiled model.
        mesh_id: The id of the mesh, such as a mesh geom's `geom_dataid`.

    Returns:
        The mesh in the frame of the geoms that use it. `uvs` is None if it has none.

    Raises:
        ValueError: If the id is out of range.

    Example:
        >>> model = mujoco.MjModel.from_xml_string(
        ...     '<mujoco><asset><mesh name="wedge" vertex="0 0 0  1 0 0  0 1 0  0 0 1"/></asset>'
        ...     '<worldbody><geom type="mesh" mesh="wedge"/></worldbody></mujoco>'
        ... )
        >>> mesh = mxu.mjcf.get_mesh_data(model, model.mesh("wedge").id)
        >>> mesh.vertices.shape, mesh.faces.shape
        ((12, 3), (4, 3))
    """
    check_compiled(model)
    if not 0 <= mesh_id < model.nmesh:
        raise ValueError(f"mesh id {mesh_id} is out of range: the model has {model.nmesh}")
    first_face = model.mesh_faceadr[mesh_id]
    faces = slice(first_face, first_face + model.mesh_facenum[mesh_id])

    vertex_ids = model.mesh_vertadr[mesh_id] + model.mesh_face[faces].ravel()
    normal_ids = model.mesh_normaladr[mesh_id] + model.mesh_facenormal[faces].ravel()
    uvs = None
    if model.mesh_texcoordadr[mesh_id] != MJCF_NO_ID:
        uv_ids = model.mesh_texcoordadr[mesh_id] + model.mesh_facetexcoord[faces].ravel()
        uvs = model.mesh_texcoord[uv_ids]
    return primitives.from_corners(model.mesh_vert[vertex_ids], model.mesh_normal[normal_ids], uvs)


def get_geom_mesh(model: mujoco.MjModel, geom: Geom, *, plane_size: float = 10.0) -> MeshData:
    """Returns a geom of any type as a triangle mesh, for use in another renderer.

    The UVs index the columns and rows of the texture's data, with the material's repeats applied.
    MuJoCo stores a cube texture as a column of faces, and each triangle is mapped to one of them.

    Args:
        model: The compiled model.
        geom: A name, an id, or what `model.geom(...)` returns.
        plane_size: The half size to give an infinite plane, in meters.

    Returns:
        The mesh in the geom's own frame.

    Example:
        >>> mesh = mxu.mjcf.get_geom_mesh(mj_model, "head")  # a sphere
        >>> np.linalg.norm(mesh.vertices, axis=1).max().round(3).item()
        0.09
    """
    geom_id = resolve_geom(model, geom)
    shape = shape_name(model.geom_type[geom_id])
    asset_id = model.geom_dataid[geom_id]
    size = model.geom_size[geom_id, _SIZE_ALONG_AXES.get(shape, [0, 1, 2])]
    if shape in ("mesh", "sdf"):
        mesh = primitives.with_sharp_edges(get_mesh_data(model, asset_id))
    elif shape == "hfield":
        mesh = primitives.height_field(model.hfield(asset_id).data, model.hfield_size[asset_id])
    elif shape == "plane":
        mesh = primitives.plane(np.where(size > 0, size, plane_size))
    else:
        mesh = _PRIMITIVES[shape](size)

    material_id, texture_id, _ = get_geom_material(model, geom_id)
    if material_id == MJCF_NO_ID:
        return mesh
    is_uniform = bool(model.mat_texuniform[material_id])
    if texture_id == MJCF_NO_ID or model.tex_type[texture_id] == _TEXTURE_2D:
        uvs = _flat_uvs(mesh, shape, size, model.mat_texrepeat[material_id], is_uniform)
    else:
        directions = _cube_directions(mesh, shape, size, is_uniform)
        uvs = _cube_uvs(directions, model.tex_width[texture_id], model.tex_height[texture_id])
    return mesh._replace(uvs=uvs)


def _flat_uvs(
    mesh: MeshData, shape: str, size: np.ndarray, texrepeat: np.ndarray, is_uniform: bool
) -> np.ndarray:
    """Returns the UVs for a 2D texture. With `texuniform`, it repeats by length and not by geom."""
    half_sizes = np.where(size > 0, size, 1)[:2]
    repeat = np.where(texrepeat > 0, texrepeat, 1)
    projected = mesh.vertices[:, :2] * [0.5, -0.5] * repeat  # the texture, projected along z
    if mesh.uvs is None:
        if not is_uniform:
            projected = projected / half_sizes
        return projected - 0.5

    uvs = mesh.uvs * repeat
    if is_uniform:
        uvs = uvs * half_sizes
    is_infinite = (shape == "plane") & (size[:2] == 0)
    return np.where(is_infinite, projected - 0.5, uvs)


def _cube_directions(mesh: MeshData, shape: str, size: np.ndarray, is_uniform: bool) -> np.ndarray:
    """Returns the direction in which each vertex looks up its color in a cube texture."""
    half_sizes = np.where(size > 0, size, 1)
    directions = mesh.vertices.copy()
    if is_uniform:
        directions = directions * half_sizes
    if shape not in ("mesh", "sdf", "hfield"):
        directions = directions / half_sizes  # MuJoCo draws a primitive as a scaled unit shape
    if shape == "plane":
        directions[:, 2] = np.abs(directions).max()  # a plane gets the top face
    return directions


def _cube_uvs(directions: np.ndarray, width: int, height: int) -> np.ndarray:
    """Projects each triangle onto the face of a cube texture that its center points at."""
    centers = directions.reshape(-1, 3, 3).sum(axis=1).repeat(3, axis=0)
    corners = np.arange(len(directions))
    axis = np.abs(centers).argmax(axis=1)
    face = np.where(centers[corners, axis] < 0, 2 * axis + 1, 2 * axis)

    u = np.sum(directions * _CUBE_U[face], axis=1)
    v = np.sum(directions * _CUBE_V[face], axis=1)
    depth = np.maximum(np.abs(directions[corners, axis]), mujoco.mjMINVAL)
    uvs = (np.stack([u, v], axis=1) / depth[:, None] + 1) / 2
    # Stay half a pixel from the edge, or the next face's pixels would bleed in.
    uvs = uvs.clip(0.5 / width, 1 - 0.5 / width)
    if height == width:  # one image serves all six faces
        return uvs
    return (uvs + np.outer(face, [0, 1])) / [1, 6]
