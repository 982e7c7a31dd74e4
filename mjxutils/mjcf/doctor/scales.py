"""Checks for invalid numbers, and for masses, inertias and meshes that are in the wrong unit."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.model.element_types import is_shape
from mjxutils.mjcf.doctor.context import Context, error, warning
from mjxutils.types import Finding

_AIR_DENSITY = 1.2  # kg/m³
_MAX_DENSITY = 1e5  # kg/m³, several times that of any metal
_MIN_MESH_SIZE = 1e-3  # m
_MAX_MESH_SIZE = 20  # m
_MIN_MASS_FRACTION = 0.01  # of its tree's mass; a lighter body is a harmless placeholder

_SIMULATED_PREFIXES = (
    "body_",
    "jnt_",
    "dof_",
    "geom_",
    "site_",
    "hfield_",
    "mesh_vert",
    "key_",
    "actuator_",
)
_LENGTH_SUFFIXES = ("pos", "size", "vert", "margin")


def check_invalid_numbers(context: Context) -> Iterator[Finding]:
    """Reports a timestep that is not positive, and each field's first NaN or huge length."""
    m = context.m
    if not 0 < m.opt.timestep < np.inf:
        problem = f"its timestep is {m.opt.timestep:g}"
        yield error("absurd-number", "the model", problem, 'Set timestep="0.002" in <option>')
    for field in dir(m):
        if not field.startswith(_SIMULATED_PREFIXES):
            continue
        values = getattr(m, field)
        if not isinstance(values, np.ndarray) or values.dtype.kind != "f":
            continue
        is_invalid = np.isnan(values)
        if field.endswith(_LENGTH_SUFFIXES):
            is_invalid |= np.abs(values) > mujoco.mjMAXVAL
        if is_invalid.any():
            row = np.argwhere(is_invalid)[0, 0]
            problem = f"{field}[{row}] is {values[is_invalid][0]:g}"
            yield error("absurd-number", "the model", problem, "Correct the number it came from")


def check_inertias(context: Context) -> Iterator[Finding]:
    """Reports bodies whose mass and inertia imply an impossible density or size."""
    m = context.m
    geoms_of_welds = _geoms_of_welds(m)
    is_heavy_enough = m.body_mass > _MIN_MASS_FRACTION * m.body_subtreemass[m.body_rootid]
    for body in np.flatnonzero(context.body_can_move & is_heavy_enough).tolist():
        element = context.describe("body", body)
        mass = m.body_mass[body]
        inertia = m.body_inertia[body]
        # Only the largest moment is used, because a plate or a rod can be arbitrarily thin.
        gyration_radius = np.sqrt(inertia.max() / mass)
        density = mass / max(_sphere_volume(gyration_radius), mujoco.mjMINVAL)
        geom_radius = _radius_of_geoms(context, body, geoms_of_welds[m.body_weldid[body]])
        box_volume = _box_volume(mass, inertia)
        if density > _MAX_DENSITY:
            yield warning(
                "too-dense",
                element,
                f"{mass:.3g} kg with so little inertia implies a density of {density:.2g} kg/m³",
                "Give the mass in kg and the inertia in kg m²",
            )
        elif geom_radius > 0 and gyration_radius > 2 * geom_radius:
            yield warning(
                "inertia-too-large",
                element,
                f"its inertia puts the mass {gyration_radius:.2g} m from the center, but its geoms "
                f"reach only {geom_radius:.2g} m",
                "Give the inertia in kg m², or remove <inertial> to derive it from the geoms",
            )
        elif mass < box_volume * _AIR_DENSITY:
            yield warning(
                "too-light",
                element,
                f"{mass:.3g} kg in about {box_volume:.2g} m³ is lighter than air",
                "Give the mass in kg, or the density in kg/m³",
            )


def _sphere_volume(gyration_radius: float) -> float:
    """Returns the volume of the solid sphere with this radius of gyration: `I = 2/5 m r²`."""
    radius = gyration_radius * 2.5**0.5
    return 4 / 3 * np.pi * radius**3


def _box_volume(mass: float, inertia: np.ndarray) -> float:
    """Returns the volume of the solid box with this mass and these principal moments."""
    squared_sides = 6 * (inertia.sum() - 2 * inertia) / mass
    return np.prod(np.sqrt(np.maximum(squared_sides, 0)))


def _geoms_of_welds(m: mujoco.MjModel) -> list[list[int]]:
    """Returns, for each body, the geoms of the bodies whose `body_weldid` it is."""
    geoms: list[list[int]] = [[] for _ in range(m.nbody)]
    for geom, weld in enumerate(m.body_weldid[m.geom_bodyid]):
        geoms[weld].append(geom)
    return geoms


def _radius_of_geoms(context: Context, body: int, geoms: list[int]) -> float:
    """Returns how far some geoms reach from a body's center of mass."""
    distances = np.linalg.norm(context.d.geom_xpos[geoms] - context.d.xipos[body], axis=1)
    return (distances + context.m.geom_rbound[geoms]).max(initial=0)


def check_mesh_sizes(context: Context) -> Iterator[Finding]:
    """Reports meshes that are probably a thousand times too large or too small."""
    m = context.m
    # The world's own meshes are skipped, since scenery can be large.
    is_mesh_of_body = is_shape(m.geom_type, "mesh") & (m.geom_bodyid > 0)
    for mesh in np.unique(m.geom_dataid[is_mesh_of_body]):
        start = m.mesh_vertadr[mesh]
        vertices = m.mesh_vert[start : start + m.mesh_vertnum[mesh]]
        size = np.ptp(vertices, axis=0).max()
        if _MIN_MESH_SIZE <= size <= _MAX_MESH_SIZE:
            continue
        factor = 0.001 if size > _MAX_MESH_SIZE else 1000
        scale = " ".join(f"{x:g}" for x in m.mesh_scale[mesh] * factor)
        yield warning(
            "mesh-scale",
            f"mesh {m.mesh(mesh).name!r}",
            f"it is {size:.3g} m long",
            f'If that is a mix-up of meters and millimeters, set scale="{scale}"',
        )
