"""A model with every field that may be edited, and random edits of all of them."""

import mujoco
import numpy as np

from mjxutils._src.editing.edit_rules import EDITABLE
from mjxutils._src.editing.field_access import read_field
from mjxutils._src.editing.locked_rows import locks

RIG = """
<mujoco>
  <option tolerance="1e-14" density="1" viscosity=".01" wind="1 1 1"/>
  <default><geom contype="0" conaffinity="0"/></default>
  <asset>
    <material name="paint"/>
    <hfield name="hill" nrow="2" ncol="2" size="1 1 .1 .1" elevation="0 1 1 0"/>
  </asset>
  <worldbody>
    <geom name="floor" type="plane" size="3 3 1" conaffinity="1"/>
    <geom type="hfield" hfield="hill" pos="9 9 0"/>
    <site name="post" pos="-.5 .1 1.6"/>
    <body name="cart" pos="1 0 .09">
      <freejoint name="root"/>
      <geom name="wheel" size=".1" contype="1"/>
      <geom name="skid" type="capsule" size=".1 .2" pos=".3 .1 .005" euler="90 0 0"/>
      <camera name="chase" mode="trackcom" pos="0 -2 1" euler="60 0 0"/>
    </body>
    <body name="upper" pos=".1 .1 1" euler="5 10 15" gravcomp=".5">
      <joint name="shoulder" axis="0 1 .2" pos=".02 .01 .03" ref="10" range="12 60" armature=".1"
        damping=".3" stiffness="2" frictionloss=".1" actuatorfrcrange="-50 50"/>
      <geom type="box" size=".2 .05 .04" pos=".2 0 0"/>
      <geom name="pulley" type="cylinder" size=".1 .2" pos=".05 0 .32" euler="90 0 0"/>
      <site name="side" pos=".05 0 .7"/><site name="elbow" pos=".3 .1 .1"/>
      <body name="lower" pos=".4 .1 0">
        <joint name="flex" axis="0 1 0"/><joint name="reach" type="slide" axis="1 0 .1"/>
        <geom type="ellipsoid" size=".1 .05 .07" pos=".1 .02 0"/>
        <site name="tip" pos=".2 0 .05"/>
        <camera name="eye" pos="0 0 .2" mode="targetbody" target="cart"/>
        <body name="hand" pos=".3 0 0">
          <joint name="wrist" type="ball"/><geom size=".05" pos=".05 0 0"/><site name="palm"/>
        </body>
      </body>
    </body>
    <body name="handle" mocap="true" pos="0 2 1"/>
    <body name="bob" pos=".2 2 1"><freejoint/><geom size=".05" pos=".02 0 0"/></body>
  </worldbody>
  <contact><pair name="skid" geom1="floor" geom2="skid" margin=".001"/></contact>
  <equality>
    <connect name="link" body1="hand" body2="cart" anchor=".1 0 0" active="{linked}"/>
    <weld name="grasp" body1="bob" body2="handle" anchor=".1 0 .1" active="{linked}"/>
    <weld name="posed" body1="bob" body2="lower" relpose="0 0 1 1 1 0 0" active="false"/>
    <joint joint1="flex" joint2="shoulder"/><tendon tendon1="belt" active="false"/>
  </equality>
  <tendon>
    <fixed name="belt" armature=".05" frictionloss=".1" range="-1 .1" actuatorfrclimited="true"
      actuatorfrcrange="-9 9">
      <joint joint="shoulder" coef="1"/><joint joint="flex" coef="2"/>
    </fixed>
    <spatial name="cord" stiffness="5" damping=".1" springlength=".5 .6">
      <site site="post"/><geom geom="pulley" sidesite="side"/><site site="tip"/>
    </spatial>
    <spatial name="rope" stiffness="5" springlength=".5">
      <site site="post"/><site site="elbow" {capstan}/><site site="palm"/>
    </spatial>
  </tendon>
  <actuator>
    <muscle name="biceps" tendon="cord" lengthrange=".5 2"/>
    <position name="servo" joint="shoulder" kp="10" kv="1" ctrlrange="-1 1" forcerange="-9 9"/>
    <velocity name="drive" joint="flex" kv="2"/>
    <intvelocity tendon="belt" actrange="-1 1"/>
    <motor name="jet" site="palm" gear="1 2 3 .1 .2 .3"/>
  </actuator>
  <sensor><subtreelinvel body="upper" cutoff="9"/></sensor>
</mujoco>
"""


def rig_xml(*, linked):
    """Connects and welds are where MJX's step differs from C's even before an edit."""
    capstan = 'capstan=".2"' if "wrap_capstan" in EDITABLE else ""
    return RIG.format(linked=str(linked).lower(), capstan=capstan)


def rig(*, linked):
    return mujoco.MjModel.from_xml_string(rig_xml(linked=linked))


def random_edits(m, seed):
    """Moves each unlocked entry of each editable field by up to 3 %, or 0.003 if it is a pose."""
    rng = np.random.default_rng(seed)
    edits = {}
    for field in EDITABLE:
        old = np.array(read_field(m, field))
        new = old * rng.uniform(0.97, 1, old.shape[:1] + (1,) * (old.ndim - 1))
        if field.endswith(("pos", "quat", "axis", "qpos0", "_spring")):
            new = old + rng.uniform(-0.003, 0.003, old.shape)
        if field.startswith(("body_", "jnt_")):
            new[0] = old[0]  # the world's, and a free joint's
        if field == "jnt_pos":
            new[m.jnt_type == 0] = 0
        if field == "eq_data":
            new = old.copy()
            new[:, :3] += rng.uniform(-0.01, 0.01, (m.neq, 3))
        if field.endswith(("_margin", "_solreffriction", "_sensorsize")):
            new = old + 0.001  # from zero
        for lock in locks(m, field):
            new = np.where(lock.rows, old.T, new.T).T
        edits[field] = new.astype(old.dtype)
    return edits
