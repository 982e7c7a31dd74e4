"""Checks the model and the `Data` that a step is given."""

import numpy as np
from mujoco import mjx

from mjxutils._src.compat import warp
from mjxutils._src.model.inputs import check_data
from mjxutils._src.validation import check_shape


def check_step_inputs(m: mjx.Model, d: mjx.Data) -> None:
    """Runs `check_data`, and checks the other fields that a step reads.

    MJX would silently broadcast a field of the wrong shape.
    """
    warp.check_jax_or_warp_model(m)
    check_data(m, d)
    if d.impl != m.impl:
        raise ValueError(f"m is on the {m.impl.value} back end, and d on {d.impl.value}")
    expected_shapes = {
        "ctrl": (m.nu,),
        "act": (m.na,),
        "qfrc_applied": (m.nv,),
        "xfrc_applied": (m.nbody, 6),
        "qacc_warmstart": (m.nv,),
        "mocap_pos": (m.nmocap, 3),
        "mocap_quat": (m.nmocap, 4),
    }
    for field, shape in expected_shapes.items():
        check_shape(f"d.{field}", np.shape(getattr(d, field)), shape)
