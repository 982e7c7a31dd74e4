"""Treats a model's field as a table, and tells which element each row belongs to."""

import math

import numpy as np

from mjxutils._src.model.addresses import qpos_width
from mjxutils._src.model.element_types import wrap_tendons
from mjxutils._src.model.names import describe, element_names
from mjxutils.types import Model

_ELEMENT_KIND_BY_PREFIX = {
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
    """Returns the kind of element that owns a field's rows, such as `"joint"` for `dof_damping`.

    It is None for options, and for elements whose names `mjx.Model` does not keep.
    """
    prefix = field.split("_")[0]
    return _ELEMENT_KIND_BY_PREFIX.get(prefix)


def row_owners(m: Model, field: str) -> np.ndarray:
    """Returns, for each row of a field, the id of the element that it belongs to."""
    kind = element_kind(field)
    if kind is None:
        raise ValueError(f"{field} has no named elements: give values for the whole field")
    if field.startswith("dof_"):
        return m.dof_jntid
    if field.startswith("qpos"):
        return np.repeat(np.arange(m.njnt), [qpos_width(joint_type) for joint_type in m.jnt_type])
    if field.startswith("wrap_"):
        return wrap_tendons(m)
    return np.arange(len(element_names(m, kind)))


def describe_row(m: Model, field: str, row: int) -> str:
    """Names a row for an error message, as in `body_mass of body 'torso'`."""
    kind = element_kind(field)
    if kind is None:
        return field
    return f"{field} of {describe(m, kind, row_owners(m, field)[row])}"


def is_parameter_list(field: str) -> bool:
    """Whether a row lists different parameters, as `geom_friction` does, and is not a vector."""
    return any(part in field for part in ("_friction", "_sol", "prm", "_gear", "eq_data"))


def table_shape(field: str, shape: tuple[int, ...]) -> tuple[int, int]:
    """Returns a field's numbers of rows and columns. An option counts as one row."""
    if field.startswith("opt."):
        return 1, math.prod(shape)
    return shape[0], math.prod(shape[1:])
