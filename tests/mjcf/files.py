"""Model files for the tests of the model tools."""

import mujoco
import numpy as np
from PIL import Image, PngImagePlugin

ROBOTS = [
    *("iiwa14/iiwa14.xml", "g1/g1.xml", "go1/go1.xml", "panda/panda_cube.xml"),
    *("cassie/cassie.xml", "anymal_c/anymal_c.xml", "shadow_hand/scene_right.xml"),
    *("skydio_x2/scene.xml", "myo_finger/legacy/finger/myofinger_v0.xml"),
    *("dm_hopper/hopper.xml", "dm_cartpole/cartpole.xml"),
]

WEDGE = """v 0 0 0\nv .3 0 0\nv 0 .2 0\nv 0 0 .1\nvt 0 0\nvt 1 0\nvt 0 1
f 1/1 3/2 2/3\nf 1/1 2/2 4/3\nf 1/1 4/2 3/3\nf 2/1 3/2 4/3\n"""
PIXELS = np.arange(48, dtype=np.uint8).reshape(4, 4, 3) * 5

URDF = """<robot name="arm"><link name="base"/>
  <link name="arm"><inertial><mass value="2"/><origin xyz=".1 0 0"/>
    <inertia ixx=".1" iyy=".1" izz=".1" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><geometry><sphere radius=".3"/></geometry></collision></link>
  <link name="tool"><collision><geometry><box size=".1 .1 .2"/></geometry></collision></link>
  <joint name="elbow" type="revolute"><parent link="base"/><child link="arm"/><axis xyz="0 1 0"/>
    <limit lower="-1" upper="1" effort="50" velocity="1"/></joint>
  <joint name="bolt" type="fixed"><parent link="arm"/><child link="tool"/>
    <origin xyz=".4 0 0" rpy=".1 .2 .3"/></joint>
</robot>"""

_MAIN = """<mujoco model="crâne"><!-- Licence: ours -->
  <compiler eulerseq="zyx" meshdir="parts" texturedir="parts"/><include file="more/classes.xml"/>
  <asset>
    <mesh file="wedge.obj" class="big"/><model name="tool" file="more/tool.xml"/>
    <texture name="tiles" type="2d" file="tiles.png"/><material name="tiles" texture="tiles"/>
    <texture name="dice" fileup="tiles.png"/><hfield name="hill" file="tiles.png" size="1 1 .1 .1"/>
  </asset>
  <worldbody>
    <geom type="plane" size="2 2 .1" material="tiles"/>
    <geom type="hfield" hfield="hill" pos="4 0 0"/>
    <frame pos="0 0 1" euler="30 20 0"><light/><camera name="eye"/>
      <body name="bras &quot;é&quot; &lt;1&gt;" childclass="limb">
        <frame pos=".1 0 0" euler="10 0 40"><joint name="a"/><site name="s"/></frame>
        <geom fromto="0 0 0 .3 0 .1"/><geom type="mesh" mesh="wedge"/>
        <body name="hand" pos=".5 0 0">
          <joint name="b" axis="0 0 1" ref="5"/><joint name="c" type="slide" limited="false"/>
          <inertial pos="0 0 0" mass="2" fullinertia=".02 .03 .04 .001 0 0"/>
          <geom name="palm" type="box" size=".1 .1 .1"/><geom type="ellipsoid" size=".1 .2 .1"/>
          <site name="tip"/><attach model="tool" body="bit" prefix="tool/"/>
        </body>
      </body>
    </frame>
    <body pos="2 2 1"><freejoint/><geom size=".1"/></body>
  </worldbody>
  <tendon><fixed name="belt" range="-1 1"><joint joint="a" coef="1"/></fixed></tendon>
  <equality><joint joint1="a" joint2="b"/><tendon tendon1="belt" active="false"/></equality>
  <actuator>
    <position joint="a" dampratio="1" inheritrange="1"/><motor tendon="belt" gear="2"/>
    <velocity jointinparent="b" kv=".1" ctrlrange="-2 2"/><intvelocity joint="b" actrange="-1 1"/>
  </actuator>
  <sensor><jointpos joint="a"/><tendonpos tendon="belt"/><touch site="tip"/></sensor>
  <custom><tuple name="all"><element objtype="joint" objname="a"/></tuple>
    <text name="note"><![CDATA[one <two>
three]]></text></custom>
  <keyframe><key name="bent" qpos=".1 .2 0 0 2 2 1 1 0 0 0"/></keyframe>
</mujoco>"""
_CLASSES = """<mujoco><default><joint damping=".5"/><geom friction=".7"/><position kp="20"/>
  <default class="big"><mesh scale="2 2 2"/></default>
  <default class="limb"><joint axis="0 1 0" range="-40 50"/><geom type="capsule" size=".04"/>
  </default>
</default></mujoco>"""
_TOOL = """<mujoco><compiler angle="radian"/><asset><mesh name="bit" file="bit.obj"/></asset>
  <worldbody><body name="bit" pos=".3 0 0"><joint name="spin" range="-1 1"/>
    <geom type="mesh" mesh="bit"/></body></worldbody></mujoco>"""


def save_srgb(pixels, path):
    """Without this chunk, MuJoCo takes a PNG's colors as linear."""
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"sRGB", b"\0")
    Image.fromarray(pixels).save(path, pnginfo=chunks)


def write_project(folder, encode=str.encode):
    """A model in several files and folders, with classes, frames and an attached model."""
    files = {
        "main.xml": _MAIN,
        "more/classes.xml": _CLASSES,
        "more/tool.xml": _TOOL,
    }
    for name, text in {**files, "more/bit.obj": WEDGE, "parts/wedge.obj": WEDGE}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encode(text) if name in files else text.encode())
    save_srgb(PIXELS, folder / "parts/tiles.png")
    return folder / "main.xml"


def compile_unfused(path):
    """MuJoCo's own model of a file, with the links on a URDF's fixed joints."""
    spec = mujoco.MjSpec.from_file(str(path))
    spec.compiler.fusestatic = False
    return spec.compile()


def mass_matrix(m, d):
    matrix = np.zeros((m.nv, m.nv))
    mujoco.mj_fullM(m, d, matrix)
    return matrix


def spec_of(bodies, rest=""):
    return mujoco.MjSpec.from_string(f"<mujoco><worldbody>{bodies}</worldbody>{rest}</mujoco>")


def forward(m, **state):
    d = mujoco.MjData(m)
    for field, value in state.items():
        setattr(d, field, value)
    mujoco.mj_forward(m, d)
    return d
