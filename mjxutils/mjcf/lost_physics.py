"""Says which forces a model loses, besides contacts and control, when it is reduced."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.model.element_types import WRAPPED_GEOMS, is_one_of, is_spatial, tendons_with
from mjxutils._src.model.names import abridged, describe
from mjxutils.mjcf.rebuild import affects_motion, has_passive_physics

_Bias = mujoco.mjtBias


def lost_with_geoms(m: mujoco.MjModel) -> Iterator[str]:
    """Yields a message for each kind of force that needs geoms."""
    yield from _report(
        m,
        "tendon",
        tendons_with(m, *WRAPPED_GEOMS) & affects_motion(m),
        "the springs, damping, friction, limits and equalities of tendons that wrap a geom",
    )
    is_in_fluid = m.opt.density > 0 or m.opt.viscosity > 0
    yield from _report(
        m,
        "geom",
        is_in_fluid & (m.geom_fluid[:, 0] > 0),
        "the ellipsoid fluid model, which the simpler one of each body's inertia replaces",
    )


def lost_in_rebuilding(m: mujoco.MjModel, *, keep_couplings: bool) -> Iterator[str]:
    """Yields a message for each kind of force that `rebuild` leaves out."""
    yield from lost_with_geoms(m)
    if not keep_couplings:
        what = "the couplings that --keep-couplings, or keep_couplings=True in Python, would keep"
        is_lost = is_spatial(m) & has_passive_physics(m) & ~tendons_with(m, *WRAPPED_GEOMS)
        yield from _report(m, "tendon", is_lost, what)
        yield from _report(m, "equality", np.ones(m.neq, bool), what)
    yield from _report(m, "flex", np.ones(m.nflex, bool), "the forces and constraints of flexes")
    yield from _report(m, "body", m.body_plugin >= 0, "the forces of plugins")

    # An affine bias without a gain is a spring or a damper, and not a servo.
    is_spring = is_one_of(m.actuator_biastype, _Bias.mjBIAS_AFFINE) & m.actuator_biasprm.any(axis=1)
    is_spring &= ~m.actuator_gainprm.any(axis=1)
    has_own_forces = is_one_of(m.actuator_biastype, _Bias.mjBIAS_MUSCLE, _Bias.mjBIAS_DCMOTOR)
    has_own_forces |= is_spring
    yield from _report(m, "actuator", has_own_forces, "the passive forces of actuators")


def _report(m: mujoco.MjModel, kind: str, is_lost: np.ndarray, what: str) -> Iterator[str]:
    elements = [describe(m, kind, i) for i in np.flatnonzero(is_lost).tolist()]
    if elements:
        yield f"the dynamics will differ without {what}: {abridged(elements)}"
