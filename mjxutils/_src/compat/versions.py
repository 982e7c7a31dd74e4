"""The installed version of MuJoCo, and the features that need a newer one than the package does.

The table in docs/versions.md says the same, and a test holds the two together.
"""

import mujoco

MUJOCO = tuple(int(number) for number in mujoco.__version__.split(".")[:2])
"""The major and minor version, which MJX shares with the C engine."""

_FIRST_VERSION = {
    # Before, MJX keeps these fields in the model's static structure.
    "editing actuator_lengthrange": (3, 7),
    "editing cam_sensorsize": (4, 2),
    "editing sensor_cutoff": (4, 2),
    "editing site_size": (4, 2),
    "editing wrap_prm": (4, 2),
    "unlocking a simple body": (3, 11),
    "stepping a servo on a ball joint or a site's rotation": (3, 14),
    "reducing a model": (3, 16),
    "portable_xml": (3, 17),
    "reading URDF": (4, 1),
    "audit_model": (4, 2),
    "reference.motors.pid_step": (3, 16),
    "reference.motors.dcmotor_step": (3, 16),
}


class VersionError(NotImplementedError):
    """A function does not work with the installed version of MuJoCo or MJX."""


def is_available(feature: str) -> bool:
    """Returns whether the installed MuJoCo is new enough for a feature in the table above."""
    return _FIRST_VERSION[feature] <= MUJOCO


def is_static(field: str) -> bool:
    """Returns whether this MJX cannot trace a field of the model, and a newer one can."""
    return f"editing {field}" in _FIRST_VERSION and not is_available(f"editing {field}")


def require(feature: str) -> None:
    """Raises unless the installed MuJoCo is new enough for a feature in the table above."""
    if not is_available(feature):
        raise VersionError(needs(feature))


def needs(feature: str) -> str:
    """Returns the message that names the version to install."""
    version = "{}.{}".format(*_FIRST_VERSION[feature])
    return (
        f"{feature} needs MuJoCo {version} or later, but {mujoco.__version__} is installed. "
        f'Upgrade with: pip install "mujoco-mjx>={version}"'
    )
