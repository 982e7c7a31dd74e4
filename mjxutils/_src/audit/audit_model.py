"""`audit_model`: runs every rule, and names the elements that each one applies to."""

from collections.abc import Iterator

import mujoco
import numpy as np

from mjxutils._src.audit import colliders, ignored, integrators, sensors, unsupported
from mjxutils._src.audit.rules import Rule
from mjxutils._src.collision.geom_pairs import GEOM_TYPES, GeomPairs
from mjxutils._src.compat import versions
from mjxutils._src.model.element_types import shape_name
from mjxutils._src.model.names import describe_each
from mjxutils._src.validation import check_size
from mjxutils.types import Finding, Severity


def audit_model(mj_model: mujoco.MjModel) -> list[Finding]:
    """Lists every known reason why MJX would reject a model or differ from the C engine on it.

    It covers MJX's JAX back end. `mjx.put_model` raises for the first unsupported feature only,
    and accepts some others that it then ignores. This function reports all of them at once.

    It reads the model and simulates nothing, so a finding means that the two engines can differ
    in some state. Pairs of geoms with the same problem and the same shapes share one finding.

    Args:
        mj_model: The compiled model. An `mjx.Model` will not do, because it has lost the fields
            that MJX ignores.

    Returns:
        The findings, with errors first. An error is a feature that MJX rejects, ignores or
            computes differently. A warning is a difference in which contacts the engines find.

    Raises:
        TypeError: If `mj_model` is not an `MjModel`.

    Example:
        >>> spec = mujoco.MjSpec.from_string(
        ...     '<mujoco><worldbody><body><joint name="j"/><geom size="1"/></body></worldbody>'
        ...     '<actuator><motor name="drive" joint="j" armature=".1"/></actuator></mujoco>'
        ... )
        >>> (finding,) = mxu.audit_model(spec.compile())
        >>> finding.code, finding.element, finding.problem
        ('actuator-armature', "actuator 'drive'", 'MJX ignores its armature')
    """
    if not isinstance(mj_model, mujoco.MjModel):
        raise TypeError(
            f"audit_model needs an MjModel, not {type(mj_model).__name__}: an MjSpec must be "
            "compiled, and an mjx.Model has lost the fields that MJX ignores"
        )
    versions.require("audit_model")
    check_size(mj_model)
    pairs = GeomPairs.of(mj_model)
    findings = []
    for severity, rule in all_rules(mj_model, pairs):
        for element in _describe_elements(mj_model, pairs, rule):
            findings.append(Finding(severity, rule.code, element, rule.problem, rule.fix))
    return findings


def all_rules(m: mujoco.MjModel, pairs: GeomPairs) -> Iterator[tuple[Severity, Rule]]:
    """Yields every rule with its severity, whether or not it applies to this model."""
    errors = (
        *unsupported.option_rules(m),
        *unsupported.element_rules(m),
        *unsupported.sensor_rules(m, pairs),
        *unsupported.contact_rules(m, pairs),
        *ignored.option_rules(m, pairs),
        *ignored.actuator_rules(m),
        *ignored.body_rules(m),
        *ignored.constraint_rules(m, pairs),
        *ignored.tendon_rules(m),
        *integrators.integrator_rules(m),
        *sensors.sensor_rules(m, pairs),
    )
    for rule in errors:
        yield "error", rule
    for rule in colliders.collider_rules(m, pairs):
        yield "warning", rule


def _describe_elements(m: mujoco.MjModel, pairs: GeomPairs, rule: Rule) -> list[str]:
    """Names the elements that a rule applies to, with one entry for each finding."""
    ids = np.flatnonzero(rule.applies)
    if not ids.size:
        return []
    if rule.kind == "model":
        return ["the model"]
    if rule.kind == "contact":
        return _describe_pairs(m, pairs.select(ids))
    labels = describe_each(m, rule.kind)
    return [labels[i] for i in ids]


def _describe_pairs(m: mujoco.MjModel, pairs: GeomPairs) -> list[str]:
    """Names the first pair of each combination of shapes, and says how many there are."""
    combinations = pairs.types[:, 0] * len(GEOM_TYPES) + pairs.types[:, 1]
    _, first, counts = np.unique(combinations, return_index=True, return_counts=True)
    labels = describe_each(m, "geom")
    descriptions = []
    for pair, count in zip(first, counts, strict=True):
        geoms = " and ".join(labels[geom] for geom in pairs.geoms[pair])
        shapes = " and ".join(shape_name(geom_type) for geom_type in pairs.types[pair])
        how_many = f", one of {count} such pairs" if count > 1 else ""
        descriptions.append(f"{geoms} ({shapes}{how_many})")
    return descriptions
