"""Masses, inertias, meshes and height fields that are probably in the wrong unit."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.model.element_types import is_shape
from mjxutils.mjcf.doctor.patient import Patient, error, warning
from mjxutils.types import Finding

_AIR, _BEYOND_ANY_METAL = 1.2, 1e5  # kg/m³
_SMALLEST_MESH, _LARGEST_MESH = 1e-3, 20  # metres
_SIMULATED = (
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
_LENGTHS = ("pos", "size", "vert", "margin")
_CLIFF = np.tan(np.radians(75))


def absurd_numbers(p: Patient) -> Iterator[Finding]:
    """C can crash on these, so nothing may be simulated until they are mended."""
    m = p.m
    if not 0 < m.opt.timestep < np.inf:
        problem = f"its time step is {m.opt.timestep:g}"
        yield error("absurd-number", "the model", problem, 'Set timestep="0.002" in <option>')
    for field in dir(m):
        values = getattr(m, field) if field.startswith(_SIMULATED) else None
        if isinstance(values, np.ndarray) and values.dtype.kind == "f":
            is_bad = np.isnan(values)
            if field.endswith(_LENGTHS):
                is_bad |= np.abs(values) > mujoco.mjMAXVAL
            for row in np.nonzero(is_bad)[0][:1]:
                problem = f"{field}[{row}] is {values[is_bad][0]:g}"
                yield error(
                    "absurd-number", "the model", problem, "Correct the number it came from"
                )


def inertias(p: Patient) -> Iterator[Finding]:
    m = p.m
    # Placeholders, which weigh next to nothing, do no harm.
    counts = p.moves & (m.body_mass > 0.01 * m.body_subtreemass[m.body_rootid])
    for i in np.flatnonzero(counts):
        element, mass, inertia = p.name("body", i), m.body_mass[i], m.body_inertia[i]
        # From the largest moment alone, since a plate or a rod may be as thin as it likes.
        gyration = np.sqrt(inertia.max() / mass)
        densest = mass / max(4 / 3 * np.pi * (gyration * 2.5**0.5) ** 3, mujoco.mjMINVAL)
        geoms = m.body_weldid[m.geom_bodyid] == m.body_weldid[i]
        offsets = np.linalg.norm(p.d.geom_xpos[geoms] - p.d.xipos[i], axis=1)
        reach = (offsets + m.geom_rbound[geoms]).max(initial=0)
        if densest > _BEYOND_ANY_METAL:
            problem = f"{mass:.3g} kg with so little inertia takes a density of {densest:.2g} kg/m³"
            yield warning(
                "too-dense", element, problem, "Give the mass in kg and the inertia in kg m²"
            )
        elif gyration > 2 * reach > 0:
            problem = (
                f"its inertia puts the mass {gyration:.2g} m from the centre, and its geoms reach "
                f"{reach:.2g} m"
            )
            mend = "Give the inertia in kg m², or remove <inertial> to derive it from the geoms"
            yield warning("inertia-too-large", element, problem, mend)
        elif (volume := _box_volume(mass, inertia)) * _AIR > mass:
            problem = f"{mass:.3g} kg in about {volume:.2g} m³ is lighter than air"
            yield warning("too-light", element, problem, "Give the mass in kg, or density in kg/m³")


def _box_volume(mass: float, inertia: np.ndarray) -> float:
    """That of the solid box with this inertia."""
    return np.prod(np.sqrt(np.maximum(6 * (inertia.sum() - 2 * inertia) / mass, 0)))


def meshes(p: Patient) -> Iterator[Finding]:
    m = p.m
    on_robots = is_shape(m.geom_type, "mesh") & (m.geom_bodyid > 0)
    for i in np.unique(m.geom_dataid[on_robots]):
        vertices = m.mesh_vert[m.mesh_vertadr[i] :][: m.mesh_vertnum[i]]
        size = np.ptp(vertices, axis=0).max()
        if not _SMALLEST_MESH <= size <= _LARGEST_MESH:
            factor = 0.001 if size > _LARGEST_MESH else 1000
            scale = " ".join(f"{x:g}" for x in m.mesh_scale[i] * factor)
            mend = f'If that is a mix-up of metres and millimetres, set scale="{scale}"'
            yield warning(
                "mesh-scale", f"mesh {m.mesh(i).name!r}", f"it is {size:.3g} m long", mend
            )


def height_fields(p: Patient) -> Iterator[Finding]:
    m = p.m
    for field in map(m.hfield, range(m.nhfield)):
        element, heights = f"hfield {field.name!r}", field.data * field.size[2]
        cell = 2 * field.size[1::-1] / np.maximum(np.array(heights.shape) - 1, 1)
        slopes = np.concatenate(
            [np.abs(np.diff(heights, axis=i)).ravel() / cell[i] for i in (0, 1)]
        )
        if not np.ptp(heights):
            mend = "Give it a file or `elevation`, or fill hfield_data before mjx.put_model"
            yield warning("hfield-flat", element, "all its heights are the same", mend)
        elif np.mean(slopes > _CLIFF) > 0.25:
            problem = f"it rises {field.size[2]:g} m over cells of {cell.min():.2g} m, in cliffs"
            mend = "Its size is (half x, half y, top height, base thickness): lower the third"
            yield warning("hfield-steep", element, problem, mend)
        written = p.spec and p.spec.hfield(field.name)
        span = np.ptp(written.userdata) if written and len(written.userdata) else 0
        if 0 < span < 1 and not np.isclose(span, field.size[2], rtol=0.01):
            problem = f"its elevations span {span:.3g}, and are stretched to {field.size[2]:g} m"
            mend = f"If they are in metres, make the third number of its size {span:.6g}"
            yield warning("hfield-rescaled", element, problem, mend)
        own = is_shape(m.geom_type, "hfield") & (m.geom_dataid == field.id)
        others = p.pairs.geoms[own[p.pairs.geoms[:, 0]], 1]
        widths = 2 * np.sort(m.geom_aabb[others, 3:], axis=1)[:, 1:]
        if (
            crowded := others[2 * widths.prod(axis=1) / cell.prod() > 4 * mujoco.mjMAXCONPAIR]
        ).size:
            problem = (
                f"{p.geom(crowded[0])} covers so many of its cells that it may exceed the "
                f"{mujoco.mjMAXCONPAIR} contacts that MuJoCo keeps for a pair"
            )
            yield warning(
                "hfield-fine", element, problem, "Use fewer rows and columns, or a larger size"
            )
