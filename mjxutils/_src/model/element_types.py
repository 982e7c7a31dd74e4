"""Sorts a model's tendons, actuators and equalities into kinds. MuJoCo's enums become integers."""

from typing import SupportsInt

import mujoco
import numpy as np

from mjxutils.types import Model

_Trn, _Wrap = mujoco.mjtTrn, mujoco.mjtWrap

JOINT_TRANSMISSIONS = (int(_Trn.mjTRN_JOINT), int(_Trn.mjTRN_JOINTINPARENT))
TENDON_TRANSMISSION = int(_Trn.mjTRN_TENDON)
SITE_TRANSMISSION = int(_Trn.mjTRN_SITE)
WRAPPED_GEOMS = (_Wrap.mjWRAP_SPHERE, _Wrap.mjWRAP_CYLINDER, _Wrap.mjWRAP_SPOOL)


def is_one_of(values: np.ndarray, *members: SupportsInt) -> np.ndarray:
    """Whether each value is one of an enum's members."""
    return np.isin(values, [int(member) for member in members])


def wrap_tendons(m: Model) -> np.ndarray:
    """The tendon of each entry of the `wrap_*` fields."""
    return np.repeat(np.arange(m.ntendon), m.tendon_num)


def tendons_with(m: Model, *wrap_types: SupportsInt) -> np.ndarray:
    """For each tendon, whether its path has an entry of one of these types."""
    return np.isin(np.arange(m.ntendon), wrap_tendons(m)[is_one_of(m.wrap_type, *wrap_types)])


def is_spatial(m: Model) -> np.ndarray:
    return ~tendons_with(m, _Wrap.mjWRAP_JOINT)


def body_equalities(m: Model) -> tuple[np.ndarray, np.ndarray]:
    """For each equality, whether it connects two bodies, and whether it welds two."""
    of_bodies = is_one_of(m.eq_objtype, mujoco.mjtObj.mjOBJ_BODY)
    connects, welds = (
        is_one_of(m.eq_type, t) for t in (mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD)
    )
    return connects & of_bodies, welds & of_bodies


def is_disabled(m: Model, flag: str) -> bool:
    return bool(m.opt.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}")))


def shape_name(geom_type: SupportsInt) -> str:
    """As MJCF calls it."""
    return mujoco.mjtGeom(int(geom_type)).name.removeprefix("mjGEOM_").lower()


def is_shape(types: np.ndarray, names: str) -> np.ndarray:
    members = mujoco.mjtGeom.__members__
    return np.isin(types, [int(members[f"mjGEOM_{name.upper()}"]) for name in names.split()])
