"""`mjxutils inspect`: summarizes a model's elements, and their addresses in `qpos` and the like.

The typed dicts here are the command's JSON output.
"""

from collections.abc import Iterator, Mapping
from typing import TypeAlias, TypedDict

import mujoco
import numpy as np

from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.compat import model_fields
from mjxutils._src.model.element_types import shape_name
from mjxutils._src.model.names import abridged
from mjxutils._src.validation import check_size
from mjxutils.cli.report import one_line
from mjxutils.mjcf.geoms import body_name, geom_name

Range: TypeAlias = list[float | None] | None
"""A lower and an upper bound, or None without limits. An infinite bound is None too, for JSON."""

_MAX_LISTED_GEOMS = 6
_TARGET_KIND_BY_TRANSMISSION = {
    "joint": "joint",
    "jointinparent": "joint",
    "tendon": "tendon",
    "body": "body",
}


class JointSummary(TypedDict):
    name: str
    type: str
    qpos: int
    dof: int
    range: Range


class BodySummary(TypedDict):
    name: str
    parent: int | None
    mass: float
    mocap: bool
    joints: list[JointSummary]


class ActuatorSummary(TypedDict):
    name: str
    transmission: str
    target: str
    ctrl: int | None
    ctrlrange: Range
    forcerange: Range


class SensorSummary(TypedDict):
    name: str
    type: str
    object: str | None
    address: int
    size: int


class GeomSummary(TypedDict):
    name: str
    type: str
    body: int
    collides_with: list[int]


class ModelSummary(TypedDict):
    """Each list is indexed by id. `parent`, `body` and `collides_with` hold ids."""

    sizes: dict[str, int]
    mass: float
    bodies: list[BodySummary]
    actuators: list[ActuatorSummary]
    sensors: list[SensorSummary]
    geoms: list[GeomSummary]


def summarize(m: mujoco.MjModel) -> ModelSummary:
    """Returns what `mjxutils inspect --json` prints."""
    check_size(m)
    return {
        "sizes": {size: int(getattr(m, size)) for size in ("nq", "nv", "nu", "na", "nsensordata")},
        "mass": float(m.body_mass.sum()),
        "bodies": [_body(m, i) for i in range(m.nbody)],
        "actuators": [_actuator(m, i) for i in range(model_fields.count_actuators(m))],
        "sensors": [_sensor(m, i) for i in range(m.nsensor)],
        "geoms": _geoms(m),
    }


def _body(m: mujoco.MjModel, i: int) -> BodySummary:
    joint_ids = range(m.body_jntadr[i], m.body_jntadr[i] + m.body_jntnum[i])
    return {
        "name": body_name(m.body(i)),
        "parent": None if i == 0 else int(m.body_parentid[i]),
        "mass": float(m.body_mass[i]),
        "mocap": bool(m.body_mocapid[i] >= 0),
        "joints": [_joint(m, joint_id) for joint_id in joint_ids],
    }


def _joint(m: mujoco.MjModel, i: int) -> JointSummary:
    return {
        "name": _name(m, "joint", i),
        "type": _short_name(mujoco.mjtJoint(m.jnt_type[i]).name),
        "qpos": int(m.jnt_qposadr[i]),
        "dof": int(m.jnt_dofadr[i]),
        "range": _range(m.jnt_limited[i], m.jnt_range[i]),
    }


def _actuator(m: mujoco.MjModel, i: int) -> ActuatorSummary:
    transmission = _short_name(mujoco.mjtTrn(m.actuator_trntype[i]).name)
    target_kind = _TARGET_KIND_BY_TRANSMISSION.get(transmission, "site")
    if transmission == "so3" and m.actuator_trnid[i, 1] < 0:  # without a refsite, a ball joint
        target_kind = "joint"
    ctrl = None
    ctrlrange = None
    if model_fields.control_counts(m)[i] > 0:
        ctrl = int(model_fields.first_controls(m)[i])
        ctrlrange = _range(m.actuator_ctrllimited[ctrl], m.actuator_ctrlrange[ctrl])
    return {
        "name": _name(m, "actuator", i),
        "transmission": transmission,
        "target": _name(m, target_kind, m.actuator_trnid[i, 0]),
        "ctrl": ctrl,
        "ctrlrange": ctrlrange,
        "forcerange": _range(m.actuator_forcelimited[i], m.actuator_forcerange[i]),
    }


def _sensor(m: mujoco.MjModel, i: int) -> SensorSummary:
    object_kind = mujoco.mju_type2Str(m.sensor_objtype[i])
    return {
        "name": _name(m, "sensor", i),
        "type": _short_name(mujoco.mjtSensor(m.sensor_type[i]).name),
        "object": _name(m, object_kind, m.sensor_objid[i]) if object_kind else None,
        "address": int(m.sensor_adr[i]),
        "size": int(m.sensor_dim[i]),
    }


def _geoms(m: mujoco.MjModel) -> list[GeomSummary]:
    partners = _partners(m)
    return [
        {
            "name": geom_name(m.geom(i)),
            "type": shape_name(m.geom_type[i]),
            "body": int(m.geom_bodyid[i]),
            "collides_with": partners[i],
        }
        for i in range(m.ngeom)
    ]


def _partners(m: mujoco.MjModel) -> list[list[int]]:
    """Returns, for each geom, the geoms that it can collide with, in increasing order."""
    pairs = GeomPairs.of(m)
    first, second = pairs.geoms.T if pairs.active else np.zeros((2, 0), int)
    # Sorting one key for each ordered pair sorts by geom, and then by partner.
    keys = np.sort(np.concatenate([first * m.ngeom + second, second * m.ngeom + first]))
    keys = keys[np.diff(keys, prepend=-1) > 0]  # two <pair>s may have the same geoms
    starts = np.searchsorted(keys, np.arange(m.ngeom + 1) * m.ngeom)
    ids = np.arange(m.ngeom).astype(object)  # so that all lists share the same Python integers
    return [ids[keys[starts[i] : starts[i + 1]] - i * m.ngeom].tolist() for i in range(m.ngeom)]


def _short_name(enum_name: str) -> str:
    """Turns `mjJNT_HINGE` into `hinge`."""
    return enum_name.split("_", 1)[1].lower()


def _name(m: mujoco.MjModel, kind: str, i: int) -> str:
    return mujoco.mj_id2name(m, mujoco.mju_str2Type(kind), i) or f"{kind}_{i}"


def _range(is_limited: bool, bounds: np.ndarray) -> Range:
    if not is_limited:
        return None
    return [bound if np.isfinite(bound) else None for bound in bounds.tolist()]


def format_summary(summary: ModelSummary) -> Iterator[str]:
    """Yields the lines that `mjxutils inspect` prints."""
    sizes = ", ".join(f"{name} {size}" for name, size in summary["sizes"].items())
    yield f"{sizes}, mass {summary['mass']:.4g} kg"
    yield "\nBodies"
    yield from _format_tree(summary["bodies"])
    for title, records in (("Actuators", summary["actuators"]), ("Sensors", summary["sensors"])):
        if records:
            yield f"\n{title}"
        for record in records:
            yield f"  {_format_record(record)}"
    yield from _format_collisions(summary)


def _format_tree(bodies: list[BodySummary]) -> Iterator[str]:
    indents: list[str] = []
    for body in bodies:
        parent = body["parent"]
        indent = "  " if parent is None else indents[parent] + "  "
        indents.append(indent)
        mocap = ", mocap" if body["mocap"] else ""
        yield f"{indent}{one_line(body['name'])}: {body['mass']:.4g} kg{mocap}"
        for joint in body["joints"]:
            yield f"{indent}  - joint {_format_record(joint)}"


def _format_collisions(summary: ModelSummary) -> Iterator[str]:
    geoms = summary["geoms"]
    colliding = [geom for geom in geoms if geom["collides_with"]]
    yield f"\nGeoms that can collide: {len(colliding)} of {len(geoms)}"
    names = np.array([geom["name"] for geom in geoms], object)
    for geom in colliding:
        body = summary["bodies"][geom["body"]]["name"]
        partners = abridged(names[geom["collides_with"]].tolist(), _MAX_LISTED_GEOMS)
        yield "  " + one_line(f"{geom['name']}, a {geom['type']} of {body}: {partners}")


def _format_record(record: Mapping[str, object]) -> str:
    """Formats an element as `name: key value, key value`, without the values that are None."""
    fields = [
        f"{key} {_format_value(value)}"
        for key, value in record.items()
        if key != "name" and value is not None
    ]
    return f"{one_line(record['name'])}: {', '.join(fields)}"


def _format_value(value: object) -> str:
    if isinstance(value, list):  # a range
        return " to ".join("any" if bound is None else f"{bound:.4g}" for bound in value)
    return one_line(value)
