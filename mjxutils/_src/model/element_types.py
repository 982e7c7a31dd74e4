"""Tests of MuJoCo's enum fields: the types of geoms, tendons, transmissions and equalities."""

from typing import SupportsInt

import mujoco
import numpy as np

from mjxutils._src.compat import model_fields
from mjxutils.types import Model

JOINT_TRANSMISSIONS = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))
TENDON_TRANSMISSION = int(mujoco.mjtTrn.mjTRN_TENDON)
SITE_TRANSMISSION = int(mujoco.mjtTrn.mjTRN_SITE)

# The entries of a tendon's path that wrap around a geom.
WRAPPED_GEOMS = (
    mujoco.mjtWrap.mjWRAP_SPHERE,
    mujoco.mjtWrap.mjWRAP_CYLINDER,
    *model_fields.SPOOLS,
)


def is_one_of(values: np.ndarray, *members: SupportsInt) -> np.ndarray:
    """Returns whether each value is one of these members of an enum."""
    return np.isin(values, [int(member) for member in members])


def wrap_tendons(m: Model) -> np.ndarray:
    """Returns the id of the tendon that each entry of the `wrap_*` fields belongs to."""
    return np.repeat(np.arange(m.ntendon), m.tendon_num)


def tendons_with(m: Model, *wrap_types: SupportsInt) -> np.ndarray:
    """Returns whether each tendon's path has an entry of one of these types."""
    tendons = wrap_tendons(m)[is_one_of(m.wrap_type, *wrap_types)]
    return np.isin(np.arange(m.ntendon), tendons)


def is_spatial(m: Model) -> np.ndarray:
    """Returns whether each tendon is spatial. The others are fixed: weighted sums of joints."""
    return ~tendons_with(m, mujoco.mjtWrap.mjWRAP_JOINT)


def body_equalities(m: Model) -> tuple[np.ndarray, np.ndarray]:
    """Returns two masks of the equalities between bodies, not sites: connects, and welds."""
    is_between_bodies = is_one_of(m.eq_objtype, mujoco.mjtObj.mjOBJ_BODY)
    is_connect = is_one_of(m.eq_type, mujoco.mjtEq.mjEQ_CONNECT)
    is_weld = is_one_of(m.eq_type, mujoco.mjtEq.mjEQ_WELD)
    return is_connect & is_between_bodies, is_weld & is_between_bodies


def equality_bodies(m: Model, ids: np.ndarray) -> np.ndarray:
    """Returns the two bodies of some connects or welds, `(2, n)`."""
    bodies = np.stack([m.eq_obj1id[ids], m.eq_obj2id[ids]])
    is_site = is_one_of(m.eq_objtype[ids], mujoco.mjtObj.mjOBJ_SITE)
    bodies[:, is_site] = m.site_bodyid[bodies[:, is_site]]
    return bodies


def is_disabled(m: Model, flag: str) -> bool:
    """Returns whether a flag of `opt.disableflags`, such as `"gravity"`, is set."""
    bit = getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}")
    return bool(m.opt.disableflags & int(bit))


def shape_name(geom_type: SupportsInt) -> str:
    """Returns MJCF's name for a geom type, such as `"capsule"`."""
    return mujoco.mjtGeom(int(geom_type)).name.removeprefix("mjGEOM_").lower()


def is_shape(types: np.ndarray, names: str) -> np.ndarray:
    """Returns whether each geom type is among names with spaces between, such as `"box mesh"`."""
    members = [mujoco.mjtGeom.__members__[f"mjGEOM_{name.upper()}"] for name in names.split()]
    return is_one_of(types, *members)
