"""Adds a URDF's visuals to its spec, and leaves out those that MuJoCo cannot compile."""

import collections
import os
import pathlib
import re
from collections.abc import Mapping

import mujoco

from mjxutils._src.model.names import abridged
from mjxutils._src.user_warnings import warn
from mjxutils.mjcf.geoms import COLLISION_GROUP
from mjxutils.mjcf.specs import copy_settings, unique_name
from mjxutils.mjcf.urdf import text as urdf_text
from mjxutils.mjcf.urdf.packages import MISSING_PACKAGE_FIX


def remove_visuals(spec: mujoco.MjSpec) -> None:
    """Deletes the visuals that MuJoCo parsed because the file sets `discardvisual="false"`."""
    for geom in spec.geoms:
        if not geom.contype and not geom.conaffinity:
            spec.delete(geom)
    in_use = {geom.meshname for geom in spec.geoms}
    for mesh in spec.meshes:
        if mesh.name not in in_use:
            spec.delete(mesh)


def add_visuals(spec: mujoco.MjSpec, text: bytes, paths: Mapping[str, str]) -> None:
    """Adds the visuals in place, as geoms without mass or collisions.

    They are parsed apart from the rest, so that they cannot take the name of a collision shape or
    make the robot fail to load. `paths` has the file for each URI.
    """
    spec.compiler.discardvisual = False
    try:
        source = mujoco.MjSpec.from_string(urdf_text.visuals_only(text))
    except ValueError as error:
        warn(f"left out all visuals: {' '.join(str(error).split())}")
        return
    for mesh in source.meshes:
        file = paths.get(mesh.file, mesh.file)
        mesh.file = os.path.basename(file) if spec.strippath else file
        # A visual needs no volume, and may be flat.
        mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL

    geom_names = {geom.name for geom in spec.geoms}
    left_out = collections.defaultdict(list)
    for visual in source.geoms:
        link = spec.body(visual.parent.name)
        mesh = source.mesh(visual.meshname) if visual.meshname else None
        problem = _find_problem(spec, visual, mesh)
        if problem:
            left_out[problem].append(mesh.file if mesh else f"a shape of link {link.name!r}")
            continue
        _hide_collision_shapes(spec, link)
        geom = link.add_geom()
        copy_settings(visual, geom)
        if name := visual.name.partition(":")[2]:
            geom.name = unique_name(name, geom_names)
        if mesh:
            geom.meshname = _find_or_add_mesh(spec, mesh)

    if textures := urdf_text.filenames(text, "texture"):
        left_out["MuJoCo reads no textures from URDF"] = textures
    for problem, parts in left_out.items():
        listed = abridged(list(dict.fromkeys(parts)))
        warn(f"left out of the visuals: {listed}. {problem}")


def _find_problem(
    spec: mujoco.MjSpec, visual: mujoco.MjsGeom, mesh: mujoco.MjsMesh | None
) -> str | None:
    """Compiles one visual alone, and returns why that fails, in words that fit similar ones."""
    trial = mujoco.MjSpec()
    trial.modelfiledir = spec.modelfiledir
    trial.meshdir = spec.meshdir
    copy_settings(visual, trial.worldbody.add_geom())
    if mesh:
        copy_settings(mesh, trial.add_mesh(name=mesh.name))
    try:
        trial.compile()
    except ValueError as error:
        message = str(error).splitlines()[0].removeprefix("Error: ")
        if mesh and mesh.file.startswith("package://"):
            return f"The file was not found. {MISSING_PACKAGE_FIX}"
        if "Error opening file" in message:
            return "There is no such file"
        if mesh and "no decoder found" in message:
            suffix = pathlib.PurePath(mesh.file).suffix.lower()
            return f"MuJoCo cannot read {suffix} files. Convert them to STL or OBJ"
        return "MuJoCo reports: " + re.sub(r" '.*'", "", message)
    return None


def _hide_collision_shapes(spec: mujoco.MjSpec, link: mujoco.MjsBody) -> None:
    """Moves them to the group that viewers and `export_glb` do not show, if no mass changes."""
    first, last = spec.compiler.inertiagrouprange
    for geom in link.geoms:
        keeps_mass = (first <= geom.group <= last) == (first <= COLLISION_GROUP <= last)
        if geom.contype and keeps_mass:
            geom.group = COLLISION_GROUP


def _find_or_add_mesh(spec: mujoco.MjSpec, mesh: mujoco.MjsMesh) -> str:
    """Returns the name of the spec's mesh with this file and scale."""
    for existing in spec.meshes:
        if existing.file == mesh.file and (existing.scale == mesh.scale).all():
            return existing.name
    name = unique_name(mesh.name, {existing.name for existing in spec.meshes})
    copy_settings(mesh, spec.add_mesh(name=name))
    return name
