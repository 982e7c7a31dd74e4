"""Models and states for the tests."""

import pathlib
from typing import NamedTuple

import mujoco
import numpy as np
from mujoco import mjx

JointType = mujoco.mjtJoint

BARKOUR = pathlib.Path(mjx.__file__).parent / "test_data/barkour_v0/assets/barkour_v0_mjx.xml"

ZOO = """
<mujoco>
  <default><geom size=".1" contype="0" conaffinity="0"/></default>
  <worldbody>
    <site name="post" pos="1 2 3"/>
    <body name="base" pos="0 0 1">
      <freejoint name="root"/>
      <geom name="hull" pos=".1 0 0"/>
      <camera name="chase" mode="trackcom" pos="0 -2 1"/>
      <body name="arm" pos=".3 0 .1" euler="10 20 30">
        <joint name="arm/swing" axis="0 1 1" pos=".1 0 .2" ref="20" range="-30 60"/>
        <geom name="upper" type="box" size=".1 .2 .3" pos="0 .1 0" euler="5 0 40"/>
        <body name="hand" pos="0 .4 0">
          <joint name="wrist" type="ball" pos="0 .1 .1" range="0 40"/>
          <joint name="reach" type="slide" axis="1 0 1" ref=".1" range="-.2 .3"/>
          <geom name="palm" type="capsule" fromto="0 0 0 .1 .2 0"/>
          <site name="grip" pos=".1 .2 .3" euler="40 0 10"/>
          <camera name="eye" pos="0 0 .2" euler="0 70 0"/>
          <body name="marker" pos="0 0 .3"/>
        </body>
      </body>
      <body name="tail" pos="-.3 0 0"><joint name="wag" axis="1 0 0"/><geom pos="0 .2 0"/></body>
    </body>
    <body name="handle" mocap="true" pos="0 2 1">
      <body name="tip" pos="0 0 1"><joint name="rail" type="slide"/><geom/></body>
    </body>
  </worldbody>
  <actuator><motor name="lift" joint="arm/swing"/><motor name="push" joint="reach"/></actuator>
  <sensor>
    <accelerometer name="felt" site="grip"/>
    <gyro name="spin" site="grip"/>
    <velocimeter name="speed" site="grip"/>
    <framequat name="attitude" objtype="site" objname="grip"/>
    <framepos name="offset" objtype="site" objname="grip" reftype="geom" refname="upper"/>
    <framequat name="twist" objtype="site" objname="grip" reftype="geom" refname="upper"/>
  </sensor>
  <keyframe><key name="raised" qpos="0 0 2 1 0 0 0 .5 1 0 0 0 .2 .3 .4"/></keyframe>
</mujoco>
"""

MOCAP_CHILD = """
<mujoco>
  <worldbody>
    <body name="handle" mocap="true" pos="0 2 1">
      <body name="tip" pos="0 0 1"><joint/><geom size=".02"/></body>
    </body>
  </worldbody>
</mujoco>
"""

from_xml = mujoco.MjModel.from_xml_string

# MuJoCo allows a body six degrees of freedom, and no rotation after a ball.
_H = JointType.mjJNT_HINGE
_S = JointType.mjJNT_SLIDE
_B = JointType.mjJNT_BALL
_JOINT_SETS = ((), (_H,), (_H,), (_S,), (_B,), (_H, _H), (_S, _H, _S), (_H, _B), (_S, _B, _S))


def random_tree(seed, bodies=12, joints=True):
    """Three trees, from a free, a mocap and an ordinary root, in random order and shape."""
    rng = np.random.default_rng(seed)
    spec = mujoco.MjSpec()
    spec.compiler.degree = False

    def pose():
        return {"pos": rng.uniform(-0.5, 0.5, 3), "quat": rng.normal(size=4)}

    made = []
    for role in [*rng.permutation(["free", "mocap", "root"]), *["child"] * (bodies - 3)]:
        parent = made[rng.integers(len(made))] if role == "child" else spec.worldbody
        body = parent.add_body(mocap=bool(role == "mocap"), **pose())
        if joints and role == "free":
            body.add_freejoint()
        elif joints and role != "mocap":
            for joint_type in _JOINT_SETS[rng.integers(len(_JOINT_SETS))]:
                ref = 0 if joint_type == _B else rng.normal()
                body.add_joint(type=joint_type, axis=rng.normal(size=3), pos=pose()["pos"], ref=ref)
        size = rng.uniform(0.05, 0.2, 3)
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=size, contype=0, conaffinity=0, **pose())
        body.add_site(**pose())
        body.add_camera(**pose())
        made.append(body)
    return spec.compile()


def tree_of(parents):
    """Hinged bodies, each below the earlier one that it names; 0 is the world."""
    spec = mujoco.MjSpec()
    made = [spec.worldbody]
    for i, parent in enumerate(parents):
        body = made[parent].add_body(pos=[0.02, 0.01 * (i % 5), 0.05])
        body.add_joint(axis=np.eye(3)[i % 3])
        body.add_geom(size=[0.02, 0, 0], contype=0, conaffinity=0)
        made.append(body)
    return spec.compile()


class Scene(NamedTuple):
    mj_model: mujoco.MjModel
    mj_data: mujoco.MjData
    m: mjx.Model
    d: mjx.Data


def random_data(mj_model, seed=0):
    rng = np.random.default_rng(seed)
    d = mujoco.MjData(mj_model)
    mujoco.mj_integratePos(mj_model, d.qpos, rng.normal(size=mj_model.nv), 0.7)
    for field in (d.qvel, d.ctrl, d.mocap_pos, d.mocap_quat):
        field[:] = rng.normal(size=field.shape)
    mujoco.mj_forward(mj_model, d)
    return d


def scene(mj_model, seed=0):
    mj_data = random_data(mj_model, seed)
    return Scene(mj_model, mj_data, mjx.put_model(mj_model), mjx.put_data(mj_model, mj_data))


def mocap_of(d):
    return {"mocap_pos": d.mocap_pos, "mocap_quat": d.mocap_quat}
