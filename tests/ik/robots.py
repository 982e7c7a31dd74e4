"""Planar arms and linkages, whose links are 0.3 m long."""

import mujoco
import numpy as np

from mjxutils import reference
from mjxutils.reference.ik_errors import with_only_equalities
from mjxutils.reference.kinematics_from_qpos import posed_data
from tests.mjcf.files import spec_of

BENT = np.array([0.1, 0.3, 0.5])


def planar(count, rest="", beside="", ranges=None):
    """An arm with the site "tip". `beside` goes into the world before it, and `rest` after that."""
    links = [
        f"""<body name="link{i}" pos=".3 0 0"><joint name="j{i}" range="{limits}"/>
        <geom name="ball{i}" size=".05"/><geom type="capsule" fromto="0 0 0 .3 0 0" size=".02"/>
        <site name="end{i}" pos=".3 .05 0"/>"""
        for i, limits in enumerate(ranges or ["-170 170"] * count)
    ]
    arm = "".join(links) + '<site name="tip" pos=".3 0 0"/>' + "</body>" * count
    return spec_of(beside + arm, rest).compile()


POST = planar(3, "", '<geom name="post" type="capsule" pos=".57 .13 0" size=".05 .3"/>')
AROUND = np.array([1.2, -0.3, -0.3])

_CRANK = """<body pos=".3 .3 0"><joint/><geom size=".01"/><body pos=".3 0 0"><joint/>
  <geom size=".01"/><body name="rod" pos=".3 0 0"><joint/><geom size=".01"/>
  <site name="rod" pos="0 -.25 0"/></body></body></body>"""
_TENDONS = """<tendon><fixed name="belt"><joint joint="j0" coef=".1"/><joint joint="j1" coef="-.2"/>
  </fixed><spatial name="cord"><site site="end0"/><site site="end1"/><pulley divisor="2"/>
  <site site="end0"/><site site="end1"/><site site="end2"/></spatial></tendon>"""


def _linkage(equality, beside="", rest=""):
    return planar(3, f"{rest}<equality>{equality}</equality>", beside), [1.0, 0.35, 0]


LINKAGES = {
    "joint": _linkage('<joint joint1="j2" joint2="j1" polycoef=".1 1 .2 0 .1"/>'),
    "weld": _linkage('<weld body1="rod" body2="link1" anchor=".1 .1 0"/>', _CRANK),
    "tendon": _linkage('<tendon tendon1="cord" tendon2="belt" polycoef=".03 .5"/>', rest=_TENDONS),
    "connect": _linkage('<connect site1="end1" site2="rod"/>', _CRANK),
}
"""Each with a target for the tip."""


def equality_gaps(m, qpos):
    m = with_only_equalities(m)
    d = posed_data(m, qpos=qpos)
    mujoco.mj_fwdPosition(m, d)
    return np.abs(d.efc_pos)


def tip(m, qpos):
    return reference.compute_frame_pose(m, qpos, "tip", "site").pos
