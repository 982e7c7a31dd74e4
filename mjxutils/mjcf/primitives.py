"""Triangle meshes of MuJoCo's primitive shapes, with the texture coordinates that it gives them.

Shapes are built from patches. A patch is an array with one row for each corner of each triangle,
and a row holds the corner's position, normal and UV.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_POSITION = slice(0, 3)
_NORMAL = slice(3, 6)
_UV = slice(6, 8)
_ROW_SIZE = 8

_SEGMENTS = 32  # around a full circle
_MIN_RELATIVE_AREA = 1e-12
_SHARP_EDGE_COSINE = 0.8  # about 37° between a vertex's normal and its face's


class MeshData(NamedTuple):
    """A mesh of `n` triangles that share no vertices, so each corner has its own normal and UV.

    Attributes:
        vertices: The positions in the geom's frame, `(3n, 3)`, in meters.
        faces: The indices of each triangle's vertices, `(n, 3)`.
        normals: The unit normal at each vertex, `(3n, 3)`.
        uvs: The texture coordinates, `(3n, 2)`, or None if there are none. `v` is 0 at the first
            row of a texture's data.

    Example:
        >>> vertices, faces, normals, uvs = mxu.mjcf.get_geom_mesh(mj_model, "floor")
        >>> vertices[faces].shape  # two triangles of three corners
        (2, 3, 3)
    """

    vertices: np.ndarray
    faces: np.ndarray
    normals: np.ndarray
    uvs: np.ndarray | None


def from_corners(vertices: np.ndarray, normals: np.ndarray, uvs: np.ndarray | None) -> MeshData:
    """Returns the mesh in which every three consecutive vertices are a triangle."""
    return MeshData(vertices, np.arange(len(vertices)).reshape(-1, 3), normals, uvs)


def with_sharp_edges(mesh: MeshData) -> MeshData:
    """Uses the face's own normal at the corners where the vertex normal is far from it.

    A mesh's vertex normals are averaged even across sharp edges, which would look rounded.
    """
    face_normals = _area_normals(mesh.vertices.reshape(-1, 3, 3)).repeat(3, axis=0)
    lengths = np.linalg.norm(face_normals, axis=1, keepdims=True)
    alignment = np.sum(face_normals * mesh.normals, axis=1, keepdims=True)
    is_sharp = alignment < _SHARP_EDGE_COSINE * lengths
    unit_face_normals = face_normals / np.where(lengths == 0, 1, lengths)
    return mesh._replace(normals=np.where(is_sharp, unit_face_normals, mesh.normals))


def plane(size: np.ndarray) -> MeshData:
    """Returns a rectangle that faces up, with the half sizes `size[:2]`."""
    return _join(_box_face(size * [1, 1, 0], axis=2, side=1))


def box(size: np.ndarray) -> MeshData:
    """Returns a box with these three half sizes."""
    return _join(*(_box_face(size, axis, side) for axis in range(3) for side in (-1, 1)))


def ellipsoid(size: np.ndarray) -> MeshData:
    """Returns an ellipsoid with these three radii."""
    sphere = _join(_sphere_zone(radius=1, center_z=0, start=0, end=1))
    return sphere._replace(
        vertices=sphere.vertices * size, normals=_normalize(sphere.normals / size)
    )


def capsule(size: np.ndarray) -> MeshData:
    """Returns a capsule along z. `size` is `(radius, radius, half_length)`, unlike `geom_size`."""
    radius, _, half_length = size
    top = _sphere_zone(radius, half_length, start=0, end=0.5)
    bottom = _sphere_zone(radius, -half_length, start=0.5, end=1)
    return _join(top, _tube(radius, half_length), bottom)


def cylinder(size: np.ndarray) -> MeshData:
    """Returns a cylinder along z. `size` is `(radius, radius, half_length)`, unlike `geom_size`."""
    radius, _, half_length = size
    top = _disk(radius, half_length, polar_angle=0)
    bottom = _disk(radius, -half_length, polar_angle=np.pi)
    return _join(_tube(radius, half_length), top, bottom)


def height_field(heights: np.ndarray, size: np.ndarray) -> MeshData:
    """Returns a height field as a closed solid: its surface, four walls and the underside.

    `heights` is `(nrow, ncol)`, from 0 to 1, and `size` is its `hfield_size`. There are no UVs.
    """
    half_x, half_y, top_height, base_depth = size
    num_rows, num_columns = heights.shape
    x, y = np.meshgrid(
        np.linspace(-half_x, half_x, num_columns), np.linspace(-half_y, half_y, num_rows)
    )
    surface = np.stack([x, y, heights * top_height], axis=-1)

    # The underside and the walls are one grid of three rows: the underside's center (repeated), the
    # underside's outline, and the surface's outline.
    rim = np.concatenate([surface[0], surface[1:, -1], surface[-1, -2::-1], surface[-2::-1, 0]])
    base_edge = rim * [1, 1, 0] - [0, 0, base_depth]
    base_center = np.broadcast_to([0, 0, -base_depth], base_edge.shape)
    base = np.stack([base_center, base_edge, rim])

    triangles = np.concatenate([_triangulate(surface), _triangulate(base)]).reshape(-1, 3, 3)
    has_area = _area_normals(triangles).any(axis=1)
    triangles = triangles[has_area]
    normals = _normalize(_area_normals(triangles)).repeat(3, axis=0)
    return from_corners(triangles.reshape(-1, 3), normals, None)


def _area_normals(triangles: np.ndarray) -> np.ndarray:
    """Returns the normals of triangles `(n, 3, 3)`, each as long as twice its triangle's area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def _normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _triangulate(grid: np.ndarray) -> np.ndarray:
    """Splits each cell of a grid `(rows, columns, k)` in two, and returns the corners `(3n, k)`.

    The diagonals run from `(r, c)` to `(r + 1, c + 1)`.
    """
    first = grid[:-1, :-1]
    next_column = grid[:-1, 1:]
    opposite = grid[1:, 1:]
    next_row = grid[1:, :-1]
    corners = np.stack([first, next_column, opposite, first, opposite, next_row], axis=2)
    return corners.reshape(-1, grid.shape[-1])


def _patch(*components: ArrayLike) -> np.ndarray:
    """Returns a patch from the eight components of its rows, which broadcast to a grid."""
    return _triangulate(np.stack(np.broadcast_arrays(*components), axis=-1))


def _join(*patches: np.ndarray) -> MeshData:
    """Joins patches, orders each triangle's corners by its normals, and drops empty triangles."""
    triangles = np.concatenate(patches).reshape(-1, 3, _ROW_SIZE)
    summed_normals = triangles[..., _NORMAL].sum(axis=1)
    signed_area = np.sum(_area_normals(triangles[..., _POSITION]) * summed_normals, axis=1)
    faces_inward = signed_area < 0
    triangles[faces_inward] = triangles[faces_inward, ::-1]
    has_area = np.abs(signed_area) > _MIN_RELATIVE_AREA * np.abs(signed_area).max()
    corners = triangles[has_area].reshape(-1, _ROW_SIZE)
    return from_corners(corners[:, _POSITION], corners[:, _NORMAL], corners[:, _UV])


def _box_face(size: np.ndarray, axis: int, side: int) -> np.ndarray:
    """Returns the face of a box at the positive (`side=1`) or negative (-1) end of `axis`."""
    u = np.array([0, 1])
    v = np.array([[0], [1]])
    on_unit_cube = [2 * u - 1, 1 - 2 * v]
    on_unit_cube.insert(axis, np.array(side))
    position = [x * half_size for x, half_size in zip(on_unit_cube, size, strict=True)]
    normal = side * np.eye(3)[axis]
    return _patch(*position, *normal, u, v)


def _revolve(radii: np.ndarray, heights: np.ndarray, polar_angles: np.ndarray) -> np.ndarray:
    """Revolves a profile about z. `polar_angles` are between z and the normal at each point."""
    u = np.linspace(0, 1, _SEGMENTS + 1)
    v = np.linspace(0, 1, len(heights))[:, None]
    cos = np.cos(2 * np.pi * u)
    sin = np.sin(2 * np.pi * u)
    outward = np.sin(polar_angles)[:, None]
    upward = np.cos(polar_angles)[:, None]
    position = (radii[:, None] * cos, radii[:, None] * sin, heights[:, None])
    normal = (outward * cos, outward * sin, upward)
    return _patch(*position, *normal, u, v)


def _sphere_zone(radius: float, center_z: float, start: float, end: float) -> np.ndarray:
    """Returns the part of a sphere between the polar angles `start * π` and `end * π`."""
    num_rings = round((end - start) * _SEGMENTS / 2) + 1
    angles = np.pi * np.linspace(start, end, num_rings)
    return _revolve(radius * np.sin(angles), center_z + radius * np.cos(angles), angles)


def _tube(radius: float, half_length: float) -> np.ndarray:
    heights = np.array([half_length, -half_length])
    return _revolve(np.full(2, radius), heights, np.full(2, np.pi / 2))


def _disk(radius: float, height: float, polar_angle: float) -> np.ndarray:
    """Returns a cylinder's cap, onto which the texture is projected from above."""
    disk = _revolve(np.array([0, radius]), np.full(2, height), np.full(2, polar_angle))
    disk[:, _UV] = (disk[:, :2] / radius + 1) / 2
    return disk
