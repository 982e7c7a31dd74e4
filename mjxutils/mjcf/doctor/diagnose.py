"""`diagnose`: loads a model as far as possible, and runs every check on it."""

import mujoco

from mjxutils._src.compat import versions
from mjxutils._src.user_warnings import warn
from mjxutils._src.validation import check_size
from mjxutils.mjcf.collected_warnings import collected_warnings, distinct_messages
from mjxutils.mjcf.doctor import (
    actuators,
    contacts,
    feet,
    height_fields,
    jams,
    limits,
    scales,
    stability,
)
from mjxutils.mjcf.doctor.context import Context, error, warning
from mjxutils.mjcf.doctor.grouping import group_repeats
from mjxutils.mjcf.doctor.load_failures import as_clause, explain_load_failure
from mjxutils.mjcf.doctor.remedies import with_tried_integrators
from mjxutils.mjcf.sources import (
    PackageDirs,
    Source,
    existing_file,
    existing_folders,
    is_binary,
    read_model,
    read_spec,
)
from mjxutils.types import Finding

_CHECKS = (
    limits.check_range_units,
    limits.check_control_units,
    limits.check_inactive_limits,
    limits.check_start_pose,
    actuators.check_powerless,
    actuators.check_against_friction,
    actuators.check_against_gravity,
    contacts.check_floor,
    contacts.check_penetration,
    jams.check_jammed_joints,
    feet.check_foot_friction,
    scales.check_inertias,
    scales.check_mesh_sizes,
    height_fields.check_height_fields,
    stability.check_stability,
)
_OUT_OF_MEMORY_WARNINGS = [
    int(mujoco.mjtWarning.mjWARN_CONTACTFULL),
    int(mujoco.mjtWarning.mjWARN_CNSTRFULL),
]


def diagnose(
    path: Source, *, keyframe: str | None = None, package_dirs: PackageDirs = ()
) -> list[Finding]:
    """Finds common mistakes in a model, and says where they are and how to fix them.

    It looks for missing files, wrong units, weak actuators, missing contacts and more, and runs
    short simulations to test stability. The findings of `audit_model` are included. A model that
    does not compile gives findings, and not an exception. The command `mjxutils doctor` does the
    same. Several threads may call this function at once.

    Args:
        path: An MJCF, URDF or MJB file, or an `MjSpec`, which is not changed.
        keyframe: The name of the keyframe to start from. By default it is `home`, or else the
            first keyframe, or else `qpos0`.
        package_dirs: More folders in which to find a URDF's packages, as for `load_urdf`.

    Returns:
        The findings, with errors first. An error means that the model will not load or simulate
            as written, in the C engine or in MJX. A warning is true of the model, but may be
            intended. A finding that repeats for more than five elements is given once.

    Raises:
        ValueError: If the file or the keyframe does not exist.

    Example:
        >>> spec = mujoco.MjSpec.from_string(
        ...     '<mujoco><worldbody><body><joint name="knee" range="-1.57 1.57"/>'
        ...     '<geom size=".1"/></body></worldbody></mujoco>'
        ... )
        >>> (finding,) = mxu.mjcf.diagnose(spec)
        >>> finding.code, finding.element
        ('radians-as-degrees', "joint 'knee'")
        >>> finding.problem
        'its range of -1.57 to 1.57 looks like radians, but is read as degrees'
    """
    if not isinstance(path, mujoco.MjSpec):
        existing_file(path)  # a wrong path is the caller's mistake, and not the model's
    package_dirs = existing_folders(package_dirs)
    if not versions.is_available("audit_model"):
        warn(f"the findings about MJX are left out: {versions.needs('audit_model')}")
    with collected_warnings() as caught:
        try:
            spec = None if is_binary(path) else read_spec(path, package_dirs)
            m = read_model(path) if spec is None else spec.compile()
        except (ValueError, mujoco.FatalError) as failure:
            return group_repeats(list(explain_load_failure(path, failure, package_dirs)))
        findings = [
            warning("compiler", "the model", as_clause(message), "Correct what the message names")
            for message in distinct_messages(caught)
        ]
        check_size(m)
        context = Context(m, spec, keyframe)
        # The C engine can crash on these, so nothing is simulated until they are fixed.
        invalid_numbers = list(scales.check_invalid_numbers(context))
        if invalid_numbers:
            return invalid_numbers
        findings += _run_checks(context)
        findings += with_tried_integrators(context, context.audit)
    return sorted(group_repeats(findings), key=lambda finding: finding.severity != "error")


def _run_checks(context: Context) -> list[Finding]:
    """Runs the checks in order, and stops early if the engine fails on this model."""
    findings: list[Finding] = []
    try:
        for check in _CHECKS:
            findings.extend(check(context))
            if context.d.warning.number[_OUT_OF_MEMORY_WARNINGS].any():
                raise mujoco.FatalError("its contacts and constraints do not fit in memory")
    except mujoco.FatalError as failure:
        fix = "If it is out of memory, raise `memory` in <size>"
        findings.append(error("engine", "the model", as_clause(failure), fix))
    return findings
