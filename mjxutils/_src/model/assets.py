"""Reads one mesh or height field out of the arrays in which a model keeps them all."""

import numpy as np

from mjxutils._src.compat import model_fields
from mjxutils._src.model.inputs import parameter
from mjxutils.types import Array, Model


def mesh_vertices(m: Model, mesh: int) -> np.ndarray:
    """Returns a mesh's vertices in the frame of its geoms, `(n, 3)`."""
    return m.mesh_vert[m.mesh_vertadr[mesh] :][: m.mesh_vertnum[mesh]]


def hull_vertices(m: Model, mesh: int) -> np.ndarray:
    """Returns the vertices that a mesh collides with, which `maxhullvert` may have thinned out."""
    vertices = mesh_vertices(m, mesh)
    if m.mesh_graphadr[mesh] < 0:
        return vertices
    graph = m.mesh_graph[m.mesh_graphadr[mesh] :]
    count = graph[0]
    return vertices[graph[2 + count : 2 + 2 * count]]


def mesh_triangles(m: Model, mesh: int) -> np.ndarray:
    """Returns the corners of a mesh's triangles, `(n, 3, 3)`."""
    faces = m.mesh_face[m.mesh_faceadr[mesh] :][: model_fields.mesh_face_counts(m)[mesh]]
    return mesh_vertices(m, mesh)[faces]


def height_field_span(m: Model, field: int) -> tuple[slice, tuple[int, int]]:
    """Returns where a height field lies in `hfield_data`, and its numbers of rows and columns."""
    nrow, ncol = int(m.hfield_nrow[field]), int(m.hfield_ncol[field])
    start = int(m.hfield_adr[field])
    return slice(start, start + nrow * ncol), (nrow, ncol)


def height_field_data(m: Model, field: int, dtype: np.dtype) -> tuple[Array, list[float]]:
    """Returns a height field's `hfield_data`, `(nrow, ncol)`, and its `hfield_size`."""
    span, shape = height_field_span(m, field)
    return parameter(m, "hfield_data", dtype)[span].reshape(shape), m.hfield_size[field].tolist()
