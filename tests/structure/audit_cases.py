"""Small models that each have one feature on which MJX and C part ways, and a way to see it."""

import jax
import mujoco
import numpy as np
from mujoco import mjx

ARM = """
<body name="upper" pos="0 0 2"><joint name="a" axis="0 1 0" {joint}/>
  <geom name="bone" size=".1" pos=".2 0 0" {geom}/><site name="elbow" pos=".3 0 .1"/>
  <body name="lower" pos=".5 0 0"><joint name="b"/><geom size=".1" pos="0 .2 0"/>
    <site name="tip" pos=".1 .2 .1"/></body>
</body>
<site name="post" pos="0 1 3"/>"""
OTHER = '<body name="other" pos="0 3 2"><joint name="c"/><geom size=".1" pos=".1 0 0"/></body>'
CUBE = '<mesh name="cube" builtin="supersphere" params="4 .5 .5" scale=".1 .1 .1"/>'
HILL = '<hfield name="hill" nrow="2" ncol="2" size="1 1 .1 .1" elevation="0 1 1 0"/>'
ASSETS = f'<asset>{CUBE}{HILL}<material name="paint"/></asset>'
FIXED = '<joint joint="a" coef="1"/><joint joint="b" coef="2"/>'
BENT = '<site site="post"/><site site="elbow" capstan=".3"/><site site="tip"/>'


def world(bodies, rest="", option="", flag=""):
    settings = f'<option tolerance="1e-14" {option}><flag {flag}/></option>'
    return f"<mujoco>{settings}<worldbody>{bodies}</worldbody>{rest}</mujoco>"


def arm(rest="", *, joint="", geom="", more="", **settings):
    return world(ARM.format(joint=joint, geom=geom) + more, rest, **settings)


def driven(attributes, tag="motor", **others):
    return arm(f'<actuator><{tag} name="drive" {attributes}/></actuator>', **others)


def tendon(attributes, path=FIXED, rest="", **others):
    tag = "fixed" if "joint" in path else "spatial"
    return arm(f'<tendon><{tag} name="cord" {attributes}>{path}</{tag}></tendon>{rest}', **others)


def resting(geom='size=".1"', floor='type="plane" size="1 1 1"', rest="", height=0.095, **settings):
    body = f'<freejoint/><geom name="top" {geom}/><site name="skin" size=".2 .2" type="cylinder"/>'
    bodies = f'<geom name="floor" {floor}/><body name="load" pos="0 0 {height}">{body}</body>'
    return world(bodies, ASSETS + rest, **settings)


def sensing(sensor, more="", rest=""):
    return arm(f"<sensor>{sensor}</sensor>{rest}", more=more)


def difference(mj_model, steps=3):
    """The largest difference between the engines after a few steps, or MJX's exception."""
    rng, mj_data = np.random.default_rng(0), mujoco.MjData(mj_model)
    mj_data.qvel, mj_data.ctrl = rng.normal(size=mj_model.nv), 1.5
    mj_data.mocap_pos += 0.3
    try:
        m, d = mjx.put_model(mj_model), mjx.make_data(mj_model)
        d = d.replace(qvel=mj_data.qvel.copy(), ctrl=mj_data.ctrl.copy())
        d = d.replace(mocap_pos=mj_data.mocap_pos.copy())
        step = jax.jit(lambda d: mjx.step(m, d))
        for _ in range(steps):
            d = step(jax.device_put(d))
    except (NotImplementedError, TypeError, ValueError, KeyError, IndexError) as error:
        return error
    mujoco.mj_step(mj_model, mj_data, steps)
    fields = ("qvel", "sensordata", "geom_xpos")
    return max(np.abs(getattr(d, f) - getattr(mj_data, f)).max(initial=0) for f in fields)
