"""`audit_model`: runs every rule, and names the elements that each applies to."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.audit import ignored, unsupported
from mjxutils._src.audit.colliders import colliders
from mjxutils._src.audit.integrators import integration
from mjxutils._src.audit.rules import Rule
from mjxutils._src.audit.sensors import sensing
from mjxutils._src.collision.geom_pairs import GeomPairs
from mjxutils._src.model.element_types import shape_name
from mjxutils._src.model.names import describe
from mjxutils._src.validation import check_size
from mjxutils.types import Finding, Severity


def audit_model(mj_model: mujoco.MjModel) -> list[Finding]:
    """Every known reason why MJX's JAX back end would refuse a model, or differ from C on it.

    Errors come first. Warnings are the shapes for which the two engines find different contacts.
    It reads the model and runs nothing, so a finding says that the engines can differ, in some
    state. Pairs of geoms are many, so one finding stands for all with the same problem and shapes.

    >>> import mujoco
    >>> spec = mujoco.MjSpec.from_string(
    ...     '<mujoco><worldbody><body><joint name="j"/><geom size="1"/></body></worldbody>'
    ...     '<actuator><motor name="drive" joint="j" armature=".1"/></actuator></mujoco>'
    ... )
    >>> [(finding.code, finding.element) for finding in mxu.audit_model(spec.compile())]
    [('actuator-armature', "actuator 'drive'")]
    """
    if not isinstance(mj_model, mujoco.MjModel):
        raise TypeError(
            f"audit_model needs an MjModel, not {type(mj_model).__name__}: an MjSpec must be "
            "compiled, and an mjx.Model has lost the fields that MJX ignores"
        )
    check_size(mj_model)
    pairs = GeomPairs.of(mj_model)
    return [
        Finding(severity, rule.code, element, rule.problem, rule.mend)
        for severity, rule in all_rules(mj_model, pairs)
        for element in _elements(mj_model, pairs, rule)
    ]


def all_rules(m: mujoco.MjModel, pairs: GeomPairs) -> list[tuple[Severity, Rule]]:
    errors = (
        *unsupported.options(m),
        *unsupported.elements(m),
        *unsupported.sensors(m, pairs),
        *unsupported.contacts(m, pairs),
        *ignored.options(m),
        *ignored.actuators(m),
        *ignored.bodies(m),
        *ignored.constraints(m, pairs),
        *integration(m),
        *sensing(m, pairs),
    )
    return [("error", x) for x in errors] + [("warning", x) for x in colliders(m, pairs)]


def _elements(m: mujoco.MjModel, pairs: GeomPairs, rule: Rule) -> Iterator[str]:
    ids = np.flatnonzero(rule.applies)
    if rule.kind != "contact":
        yield from (
            "the model" if rule.kind == "model" else describe(m, rule.kind, int(i)) for i in ids
        )
        return
    _, firsts, counts = np.unique(pairs.types[ids], axis=0, return_index=True, return_counts=True)
    for pair, count in zip(ids[firsts], counts, strict=True):
        geoms = " and ".join(describe(m, "geom", geom) for geom in pairs.geoms[pair])
        shapes = map(shape_name, pairs.types[pair])
        among = f", one of {count} such pairs" if count > 1 else ""
        yield f"{geoms} ({' and '.join(shapes)}{among})"
