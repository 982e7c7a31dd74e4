"""`mjxutils inspect`: what a model has, and where it is stored."""

import collections
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.model.element_types import shape_name
from mjxutils._src.model.names import abridged
from mjxutils._src.validation import check_size
from mjxutils.cli.report import one_line
from mjxutils.mjcf.geoms import body_name, geom_name

Record = dict[str, Any]
_TARGETS = {"joint": "joint", "jointinparent": "joint", "tendon": "tendon", "body": "body"}


def _word(enum: Any, value: int) -> str:
    return enum(value).name.split("_", 1)[1].lower()


def _name(m: mujoco.MjModel, kind: str, i: int) -> str:
    return mujoco.mj_id2name(m, mujoco.mju_str2Type(kind), i) or f"{kind}_{i}"


def _range(is_limited: Any, bounds: np.ndarray) -> list[float | None] | None:
    """JSON has no infinity."""
    return [x if np.isfinite(x) else None for x in bounds.tolist()] if is_limited else None


def _body(m: mujoco.MjModel, i: int) -> Record:
    joints = [
        {
            "name": _name(m, "joint", j),
            "type": _word(mujoco.mjtJoint, m.jnt_type[j]),
            "qpos": int(m.jnt_qposadr[j]),
            "dof": int(m.jnt_dofadr[j]),
            "range": _range(m.jnt_limited[j], m.jnt_range[j]),
        }
        for j in range(m.body_jntadr[i], m.body_jntadr[i] + m.body_jntnum[i])
    ]
    return {
        "name": body_name(m.body(i)),
        "parent": int(m.body_parentid[i]) if i else None,
        "mass": float(m.body_mass[i]),
        "mocap": bool(m.body_mocapid[i] >= 0),
        "joints": joints,
    }


def _actuator(m: mujoco.MjModel, i: int) -> Record:
    transmission, control = _word(mujoco.mjtTrn, m.actuator_trntype[i]), m.actuator_ctrladr[i]
    has_input, kind = m.actuator_ctrlnum[i] > 0, _TARGETS.get(transmission, "site")
    if transmission == "so3" and m.actuator_trnid[i, 1] < 0:
        kind = "joint"
    return {
        "name": _name(m, "actuator", i),
        "transmission": transmission,
        "target": _name(m, kind, m.actuator_trnid[i, 0]),
        "ctrl": int(control) if has_input else None,
        "ctrlrange": _range(m.actuator_ctrllimited[control], m.actuator_ctrlrange[control])
        if has_input
        else None,
        "forcerange": _range(m.actuator_forcelimited[i], m.actuator_forcerange[i]),
    }


def _sensor(m: mujoco.MjModel, i: int) -> Record:
    kind = mujoco.mju_type2Str(m.sensor_objtype[i])
    return {
        "name": _name(m, "sensor", i),
        "type": _word(mujoco.mjtSensor, m.sensor_type[i]),
        "object": _name(m, kind, m.sensor_objid[i]) if kind else None,
        "address": int(m.sensor_adr[i]),
        "size": int(m.sensor_dim[i]),
    }


def describe_model(m: mujoco.MjModel) -> Record:
    """Each list is by id, and `parent`, `body` and `collides_with` hold ids."""
    check_size(m)
    pairs, partners = GeomPairs.of(m), collections.defaultdict(set)
    for first, second in pairs.geoms.tolist() if pairs.active else ():
        partners[first].add(second)
        partners[second].add(first)
    geoms = [
        {
            "name": geom_name(m.geom(i)),
            "type": shape_name(m.geom_type[i]),
            "body": int(m.geom_bodyid[i]),
            "collides_with": sorted(partners[i]),
        }
        for i in range(m.ngeom)
    ]
    return {
        "sizes": {size: int(getattr(m, size)) for size in ("nq", "nv", "nu", "na", "nsensordata")},
        "mass": float(m.body_mass.sum()),
        "bodies": [_body(m, i) for i in range(m.nbody)],
        "actuators": [_actuator(m, i) for i in range(m.nactuator)],
        "sensors": [_sensor(m, i) for i in range(m.nsensor)],
        "geoms": geoms,
    }


def _fields(record: Record) -> str:
    def show(value: Any) -> str:
        if isinstance(value, list):
            return " to ".join("any" if x is None else f"{x:.4g}" for x in value)
        return one_line(value)

    rest = [f"{key} {show(x)}" for key, x in record.items() if key != "name" and x is not None]
    return f"{one_line(record['name'])}: {', '.join(rest)}"


def as_lines(model: Record, most: int = 6) -> Iterator[str]:
    sizes = ", ".join(f"{name} {size}" for name, size in model["sizes"].items())
    yield f"{sizes}, mass {model['mass']:.4g} kg\n\nBodies"
    indents: list[str] = []
    for body in model["bodies"]:
        indents.append("  " + (indents[body["parent"]] if indents else ""))
        mocap = ", mocap" if body["mocap"] else ""
        yield f"{indents[-1]}{one_line(body['name'])}: {body['mass']:.4g} kg{mocap}"
        yield from (f"{indents[-1]}  - joint {_fields(joint)}" for joint in body["joints"])
    for section in ("actuators", "sensors"):
        if model[section]:
            yield f"\n{section.capitalize()}"
            yield from (f"  {_fields(record)}" for record in model[section])

    geoms = model["geoms"]
    colliding = [geom for geom in geoms if geom["collides_with"]]
    yield f"\nGeoms that can collide: {len(colliding)} of {len(geoms)}"
    for geom in colliding:
        others = [geoms[i]["name"] for i in geom["collides_with"]]
        owner = model["bodies"][geom["body"]]["name"]
        yield "  " + one_line(
            f"{geom['name']}, a {geom['type']} of {owner}: {abridged(others, most)}"
        )
