"""Keeps a URDF's links on fixed joints as bodies, with the dynamics that fusing them gives."""

import collections

import mujoco
import numpy as np

from mjxutils._src.model.addresses import FREE
from mjxutils._src.user_warnings import warn


def keep_fixed_links(spec: mujoco.MjSpec) -> None:
    """Turns `fusestatic` off in place. A link that has to be fused leaves an empty body behind."""
    links_by_carrier = _fixed_links_by_carrier(spec)
    to_fuse = _links_above_floating_joints(spec)
    if spec.compiler.settotalmass > 0:  # which does not count links that are fused with the world
        to_fuse |= {link.name for link in links_by_carrier[spec.worldbody.name]}
    has_bounds = spec.compiler.boundmass > 0 or spec.compiler.boundinertia > 0
    for carrier_name, links in links_by_carrier.items():
        carrier = spec.body(carrier_name)
        if not carrier.joints or not _inertia_needs_fusing(spec, [carrier, *links]):
            continue
        if has_bounds:  # even an empty body would add inertia
            warn(
                "fused the links on fixed joints, because the file's boundmass or boundinertia "
                'would change the dynamics otherwise. Set fusestatic="false" to keep them'
            )
            return
        to_fuse |= {link.name for link in links}

    spec.compiler.fusestatic = False
    _clear_inertia_without_mass(spec, links_by_carrier)
    if to_fuse:
        _fuse(spec, to_fuse)


def _fixed_links_by_carrier(spec: mujoco.MjSpec) -> dict[str, list[mujoco.MjsBody]]:
    """Groups the fixed links by their carrier: the nearest moving link above, or the world."""
    groups = collections.defaultdict(list)
    carriers: dict[str, str] = {}
    for body in spec.bodies[1:]:
        if not body.joints:
            carriers[body.name] = carriers.get(body.parent.name, body.parent.name)
            groups[carriers[body.name]].append(body)
    return groups


def _clear_inertia_without_mass(
    spec: mujoco.MjSpec, links_by_carrier: dict[str, list[mujoco.MjsBody]]
) -> None:
    """Fusing ignores such an inertia. It is usually a placeholder, and far too large."""
    if spec.compiler.boundmass > 0:  # then every link has mass
        return
    cleared = []
    for carrier_name, links in links_by_carrier.items():
        if carrier_name == spec.worldbody.name:  # these never move
            continue
        for link in links:
            if link.explicitinertial and link.mass == 0 and _principal_inertia(link).any():
                link.fullinertia[0] = np.nan  # which means "not given"
                link.inertia = [0, 0, 0]
                cleared.append(repr(link.name))
    if cleared:
        warn(f"ignored the inertia of fixed links that have no mass: {', '.join(cleared)}")


def _principal_inertia(link: mujoco.MjsBody) -> np.ndarray:
    if np.isnan(link.fullinertia).any():
        return link.inertia
    return np.linalg.eigvalsh(link.fullinertia[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]])


def _inertia_needs_fusing(spec: mujoco.MjSpec, links: list[mujoco.MjsBody]) -> bool:
    """Whether links that move as one would have another inertia, or none, as separate bodies."""
    if spec.compiler.inertiafromgeom == mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE:
        # A separate link without shapes would fall back on its <inertial>.
        return any(link.explicitinertial and not _has_solid_shape(link) for link in links)
    if spec.compiler.boundinertia > 0:
        # Fusing drops the inertia that this bound gives to a link without mass.
        return spec.compiler.boundmass == 0 and not all(map(_has_full_inertia, links))
    # MuJoCo wants a full inertia in one body, and does not add up point masses for that.
    return not any(map(_has_full_inertia, links))


def _has_full_inertia(link: mujoco.MjsBody) -> bool:
    if link.explicitinertial:
        return link.mass > 0 and _principal_inertia(link).min() > 0
    return _has_solid_shape(link)


def _has_solid_shape(link: mujoco.MjsBody) -> bool:
    return any(geom.density > 0 for geom in link.geoms)


def _links_above_floating_joints(spec: mujoco.MjSpec) -> set[str]:
    """In MuJoCo, only a child of the world can have a free joint."""
    names = set()
    for joint in spec.joints:
        if int(joint.type) != FREE:
            continue
        link = joint.parent.parent
        while link.name != spec.worldbody.name and not link.joints:
            names.add(link.name)
            link = link.parent
    return names


def _fuse(spec: mujoco.MjSpec, names: set[str]) -> None:
    """Fuses these links with their parents, and leaves an empty body with each name and pose."""
    stand_ins = {name: spec.body(name).add_body() for name in sorted(names)}
    for body in spec.bodies[1:]:
        body.fuse = body.name in names
    spec.fuse_static()
    for body in spec.bodies[1:]:
        body.fuse = True  # the default
    for name, body in stand_ins.items():
        body.name = name
