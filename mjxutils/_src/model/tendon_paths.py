"""What a tendon's length is a sum of."""

import itertools
from typing import NamedTuple

import mujoco
import numpy as np

from mjxutils._src.model.element_types import is_one_of, wrap_tendons
from mjxutils.types import Model

NO_PULLEY = -1


class TendonPath(NamedTuple):
    """A fixed tendon's joints, or a spatial one's straight pieces. Wrapped geoms are left out.

    Attributes:
        joints: The joints, `(k,)`.
        coefficients: Where in `wrap_prm` each one's coefficient is.
        sites: The ends of each piece, `(n, 2)`.
        pulleys: Where in `wrap_prm` the divisor of each piece's length is, or `NO_PULLEY`.
    """

    joints: np.ndarray
    coefficients: np.ndarray
    sites: np.ndarray
    pulleys: np.ndarray


def tendon_path(m: Model, tendon: int) -> TendonPath:
    entries = np.flatnonzero(wrap_tendons(m) == tendon)
    joints, sites, pulleys = (
        entries[is_one_of(m.wrap_type[entries], kind)]
        for kind in (
            mujoco.mjtWrap.mjWRAP_JOINT,
            mujoco.mjtWrap.mjWRAP_SITE,
            mujoco.mjtWrap.mjWRAP_PULLEY,
        )
    )
    # A pulley starts a new branch of the path.
    branches = np.searchsorted(pulleys, sites)
    continues = branches[1:] == branches[:-1]
    pieces = np.array([*itertools.pairwise(sites)], int).reshape(-1, 2)[continues]
    divisors = np.append(NO_PULLEY, pulleys)[branches[1:][continues]]
    return TendonPath(m.wrap_objid[joints], joints, m.wrap_objid[pieces], divisors)
