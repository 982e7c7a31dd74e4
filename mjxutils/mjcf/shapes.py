"""Triangles for MuJoCo's primitive shapes, with the texture coordinates that it gives them."""

from typing import NamedTuple

import numpy as np

_SEGMENTS = 32


class MeshData(NamedTuple):
    """Triangles that share no corner: `(3n, 3)`, `(n, 3)`, `(3n, 3)`, and `(3n, 2)` or None.

    `v` is 0 at the first row of a texture's data.
    """

    vertices: np.ndarray
    faces: np.ndarray
    normals: np.ndarray
    uvs: np.ndarray | None


def from_corners(vertices: np.ndarray, normals: np.ndarray, uvs: np.ndarray | None) -> MeshData:
    return MeshData(vertices, np.arange(len(vertices)).reshape(-1, 3), normals, uvs)


def _patch(*columns: np.ndarray | float) -> np.ndarray:
    """The corners of a grid's triangles. Its diagonals run from (r, c) to (r + 1, c + 1)."""
    grid = np.stack(np.broadcast_arrays(*columns), axis=-1)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, len(columns))


def _joined(*patches: np.ndarray) -> MeshData:
    """From rows of position, normal and UV. Triangles face their normals, and have an area."""
    corners = np.concatenate(patches).reshape(-1, 3, 8)
    facing = np.sum(_cross(corners[..., :3]) * corners[..., 3:6].sum(axis=1), axis=1)
    corners[facing < 0] = corners[facing < 0, ::-1]
    rows = corners[np.abs(facing) > 1e-12 * np.abs(facing).max()].reshape(-1, 8)
    return from_corners(rows[:, :3], rows[:, 3:6], rows[:, 6:])


def _cross(triangles: np.ndarray) -> np.ndarray:
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def with_sharp_edges(mesh: MeshData) -> MeshData:
    """A mesh's normals are averaged even round its edges, and those give way to the face's."""
    flat = _cross(mesh.vertices.reshape(-1, 3, 3)).repeat(3, axis=0)
    area = np.linalg.norm(flat, axis=1, keepdims=True)
    is_sharp = np.sum(flat * mesh.normals, axis=1, keepdims=True) < 0.8 * area
    return mesh._replace(normals=np.where(is_sharp, flat / np.where(area, area, 1), mesh.normals))


def _face(size: np.ndarray, axis: int, side: int) -> np.ndarray:
    u, v = np.array([0, 1]), np.array([[0], [1]])
    point = [2 * u - 1, 1 - 2 * v]
    point.insert(axis, side)
    return _patch(*(x * s for x, s in zip(point, size, strict=True)), *side * np.eye(3)[axis], u, v)


def _lathe(radius: np.ndarray, height: np.ndarray, polar: np.ndarray) -> np.ndarray:
    """Turns a profile about z. `polar` is its normals' angle from that axis."""
    u, v = np.linspace(0, 1, _SEGMENTS + 1), np.linspace(0, 1, len(height))[:, None]
    x, y = np.cos(2 * np.pi * u), np.sin(2 * np.pi * u)
    r, z, outward, upward = (c[:, None] for c in (radius, height, np.sin(polar), np.cos(polar)))
    return _patch(r * x, r * y, z, outward * x, outward * y, upward, u, v)


def _dome(radius: float, centre: float, start: float, end: float) -> np.ndarray:
    """The part of a sphere between two polar angles, in half turns."""
    polar = np.pi * np.linspace(start, end, round((end - start) * _SEGMENTS / 2) + 1)
    return _lathe(radius * np.sin(polar), centre + radius * np.cos(polar), polar)


def _tube(radius: float, half: float) -> np.ndarray:
    return _lathe(np.full(2, radius), np.array([half, -half]), np.full(2, np.pi / 2))


def plane(size: np.ndarray) -> MeshData:
    return _joined(_face(size * [1, 1, 0], 2, 1))


def box(size: np.ndarray) -> MeshData:
    return _joined(*(_face(size, axis, side) for axis in range(3) for side in (-1, 1)))


def ellipsoid(size: np.ndarray) -> MeshData:
    ball = _joined(_dome(1, 0, 0, 1))
    return ball._replace(vertices=ball.vertices * size, normals=_unit(ball.normals / size))


def capsule(size: np.ndarray) -> MeshData:
    radius, _, half = size
    return _joined(_dome(radius, half, 0, 0.5), _tube(radius, half), _dome(radius, -half, 0.5, 1))


def cylinder(size: np.ndarray) -> MeshData:
    radius, _, half = size
    lids = [
        _lathe(np.array([0, radius]), np.full(2, z), np.full(2, polar))
        for z, polar in ((half, 0), (-half, np.pi))
    ]
    for lid in lids:
        lid[:, 6:] = (lid[:, :2] / radius + 1) / 2
    return _joined(_tube(radius, half), *lids)


def height_field(heights: np.ndarray, size: np.ndarray) -> MeshData:
    """A closed solid: the surface, four walls and the underside. It has no UVs of its own."""
    x, y = np.meshgrid(*(np.linspace(-size[i], size[i], heights.shape[1 - i]) for i in (0, 1)))
    top = np.stack([x, y, heights * size[2]], axis=-1)
    rim = np.concatenate([top[0], top[1:, -1], top[-1, -2::-1], top[-2::-1, 0]])
    foot = rim * [1, 1, 0] - [0, 0, size[3]]
    hub = np.broadcast_to([0, 0, -size[3]], foot.shape)
    grids = (top, np.stack([hub, foot, rim]))
    triangles = np.concatenate([_patch(*np.moveaxis(g, -1, 0)) for g in grids]).reshape(-1, 3, 3)
    triangles = triangles[_cross(triangles).any(axis=1)]
    return from_corners(triangles.reshape(-1, 3), _unit(_cross(triangles)).repeat(3, axis=0), None)
