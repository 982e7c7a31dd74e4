"""A scene with two of every convex shape, and their distances by brute force."""

import itertools

import mujoco
import numpy as np
import scipy.optimize

from mjxutils._src.model.element_types import shape_name

SOLIDS = ["sphere", "capsule", "ellipsoid", "cylinder", "box", "mesh"]


def two_of_each():
    """A plane, then two rows of free solids. One mesh is round, and the other has flat caps."""
    rng = np.random.default_rng(0)
    spec = mujoco.MjSpec()
    points = rng.normal(size=(200, 3))
    points *= [0.1, 0.15, 0.2] / np.linalg.norm(points, axis=1, keepdims=True)
    spec.add_mesh(name="pebble", uservert=points.ravel())
    rim = np.exp(2j * np.pi * np.arange(40) / 40)
    caps = [np.c_[r * rim.real, r * rim.imag, np.full(40, z)] for r, z in [(0.1, 0), (0.15, 0.2)]]
    spec.add_mesh(name="cup", uservert=np.ravel(caps))
    ghost = {"contype": 0, "conaffinity": 0}
    spec.worldbody.add_geom(name="floor", type=mujoco.mjtGeom.mjGEOM_PLANE, size=[1, 1, 1], **ghost)
    for mesh, solid in itertools.product(["pebble", "cup"], SOLIDS):
        body = spec.worldbody.add_body()
        body.add_freejoint()
        body.add_geom(
            type=mujoco.mjtGeom.__members__[f"mjGEOM_{solid.upper()}"],
            size=rng.uniform(0.05, 0.2, 3),
            meshname=mesh if solid == "mesh" else "",
            contype=solid == "mesh",  # so that the compiler makes its hull
            conaffinity=0,
        )
    return spec.compile()


EVERY_PAIR = np.array([*itertools.product(range(7), range(7, 13)), (7, 0)])


def random_poses(count, spread, seed=0):
    rng = np.random.default_rng(seed)
    quats = rng.normal(size=(count, 12, 4))
    quats /= np.linalg.norm(quats, axis=-1, keepdims=True)
    return np.dstack([spread * rng.normal(size=(count, 12, 3)), quats]).reshape(count, -1)


def aligned_poses(count):
    """Faces are parallel, axes cross, and centers coincide."""
    rng = np.random.default_rng(0)
    turns = np.array([[2**0.5, 0, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 1]]) / 2**0.5
    centers = rng.choice([0, 0, 0, 0.1, -0.3], (count, 12, 3))
    centers[0] = 0
    return np.dstack([centers, turns[rng.integers(4, size=(count, 12))]]).reshape(count, -1)


def reach(m, d, geom, directions):
    """How far a geom reaches along unit vectors. A plane only reaches along its normal."""
    local = directions @ d.geom_xmat[geom].reshape(3, 3)
    size, mesh = m.geom_size[geom], m.geom_dataid[geom]
    match shape_name(m.geom_type[geom]):
        case "plane":
            extent = np.where(local[..., 2] > 1 - 1e-6, 0, np.inf)
        case "sphere":
            extent = size[0]
        case "capsule":
            extent = size[0] + size[1] * np.abs(local[..., 2])
        case "ellipsoid":
            extent = np.linalg.norm(size * local, axis=-1)
        case "cylinder":
            extent = size[0] * np.hypot(local[..., 0], local[..., 1]) + size[1] * abs(local[..., 2])
        case "box":
            extent = np.abs(local) @ size
        case "mesh":
            vertices = m.mesh_vert[m.mesh_vertadr[mesh] :][: m.mesh_vertnum[mesh]]
            extent = (local @ vertices.T).max(axis=-1)
    return directions @ d.geom_xpos[geom] + extent


def gap(m, d, pair, directions):
    """The gap between two geoms along directions. The signed distance is the widest gap."""
    directions = directions / np.linalg.norm(directions, axis=-1, keepdims=True)
    return -reach(m, d, pair[0], directions) - reach(m, d, pair[1], -directions)


def brute_force(m, d, pair, hints):
    """The widest gap, from many random directions and some given ones, each then refined."""
    directions = np.random.default_rng(0).normal(size=(5000, 3))
    best = directions[np.argsort(-gap(m, d, pair, directions))[:3]]
    options = {"xatol": 1e-9, "fatol": 1e-11}
    return -min(
        scipy.optimize.minimize(
            lambda x: -gap(m, d, pair, x), start, method="Nelder-Mead", options=options
        ).fun
        for start in [*best, *(hint for hint in hints if hint.any())]
    )
