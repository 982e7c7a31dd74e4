"""The frames that connect and weld equalities hold together."""

import mujoco
import numpy as np

from mjxutils._src.math import vectors
from mjxutils._src.math.vectors import IDENTITY, PoseTuple
from mjxutils._src.model.element_types import equality_bodies, is_one_of
from mjxutils._src.model.inputs import parameter
from mjxutils.types import Model


def equality_frames(
    m: Model, ids: np.ndarray, dtype: np.dtype
) -> list[tuple[np.ndarray, PoseTuple]]:
    """For each side of some connects or welds, returns the bodies and the frames on them."""
    data = vectors.split(parameter(m, "eq_data", dtype)[ids])
    is_weld = is_one_of(m.eq_type[ids], mujoco.mjtEq.mjEQ_WELD)
    identity = tuple(np.full(len(ids), x, dtype) for x in IDENTITY)
    offsets = [
        vectors.where(is_weld, PoseTuple(data[3:6], data[6:10]), PoseTuple(data[:3], identity)),
        PoseTuple(vectors.select(is_weld, data[:3], data[3:6]), identity),
    ]
    is_site = is_one_of(m.eq_objtype[ids], mujoco.mjtObj.mjOBJ_SITE)
    if is_site.any():
        tables = [parameter(m, field, dtype) for field in ("site_pos", "site_quat")]
        for side, objects in enumerate((m.eq_obj1id, m.eq_obj2id)):
            sites = np.where(is_site, objects[ids], 0)
            on_sites = PoseTuple(*(vectors.split(table[sites]) for table in tables))
            offsets[side] = vectors.where(is_site, on_sites, offsets[side])
    return list(zip(equality_bodies(m, ids), offsets, strict=True))
