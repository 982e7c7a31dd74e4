"""Which element each row of a model's field belongs to, and how a value fills a row."""

import math

import numpy as np

from mjxutils._src.model.addresses import qpos_width
from mjxutils._src.model.element_types import wrap_tendons
from mjxutils._src.model.names import describe, element_names, resolve_one
from mjxutils.types import Element, Model

_KINDS = {
    "body": "body",
    "jnt": "joint",
    "dof": "joint",
    "qpos0": "joint",
    "qpos": "joint",
    "geom": "geom",
    "site": "site",
    "cam": "camera",
    "pair": "pair",
    "eq": "equality",
    "tendon": "tendon",
    "wrap": "tendon",
    "actuator": "actuator",
    "sensor": "sensor",
}


def element_kind(field: str) -> str | None:
    """None for options, and for elements whose names `mjx.Model` does not keep."""
    return _KINDS.get(field.split("_")[0])


def row_owners(m: Model, field: str) -> np.ndarray:
    """For each row of a field, the id of its element."""
    kind = element_kind(field)
    if kind is None:
        raise ValueError(f"{field} has no named elements: edit it whole")
    if field.startswith("dof_"):
        return m.dof_jntid
    if field.startswith("qpos"):
        return np.repeat(np.arange(m.njnt), [qpos_width(joint_type) for joint_type in m.jnt_type])
    if field.startswith("wrap_"):
        return wrap_tendons(m)
    return np.arange(len(element_names(m, kind)))


def rows_of(m: Model, field: str, element: Element) -> np.ndarray:
    owners = row_owners(m, field)
    return np.flatnonzero(owners == resolve_one(m, str(element_kind(field)), element))


def describe_row(m: Model, field: str, row: int) -> str:
    """As a message should call it: `body_mass of body 'torso'`."""
    kind = element_kind(field)
    return f"{field} of {describe(m, kind, row_owners(m, field)[row])}" if kind else field


def is_parameter_list(field: str) -> bool:
    """Whether a row is unlike numbers, of which the first few may be given alone, as in MJCF."""
    return any(word in field for word in ("_friction", "_sol", "prm", "_gear", "eq_data"))


def table_shape(field: str, shape: tuple[int, ...]) -> tuple[int, int]:
    """A field's rows and columns. An option is one row."""
    return (1, math.prod(shape)) if field.startswith("opt.") else (shape[0], math.prod(shape[1:]))
