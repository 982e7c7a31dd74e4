"""Where the C engine's physics has changed. Our functions follow the version that is installed."""

from mjxutils._src.compat.versions import MUJOCO

STATIC_BODIES_FEEL_GRAVITY = MUJOCO >= (4, 1)
"""Before, `mj_objectAcceleration` gave zero for a body that no joint moves, as if it fell."""

HAS_CABLES = MUJOCO >= (4, 1)
"""Whether a spatial tendon with a spring length from 0 to more than 0 only pulls."""

TURNS_SITES_IN_THEIR_BODY = MUJOCO >= (3, 15)
"""Before, an actuator between two sites multiplied their quaternions and the bodies' in reverse."""

RK4_AVERAGES_IN_ONE_TANGENT_SPACE = MUJOCO >= (4, 1)
"""Before, RK4 took the mean of its stages' angular velocities, each in its own frame."""

SOLVES_FREE_BODIES_APART = MUJOCO >= (3, 11)
"""Whether implicitfast gives a free body the entries that the mass matrix has no room for."""

IS_EXPLICIT_ACROSS_BRANCHES = MUJOCO >= (4, 2)
"""Whether implicitfast leaves out all the damping of a tendon or actuator that spans branches.

Before, it left out only the entries between the branches.
"""
