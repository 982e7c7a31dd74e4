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


def pair(first, second, height=0.19):
    """A tilted geom that lies on a fixed one."""
    return resting(f'{second} euler="3 2 0"', first, height=height)


IMPLICIT = 'integrator="implicitfast"'
ACROSS = '<joint joint="a" coef="1"/><joint joint="c" coef="2"/>'
GHOST = 'contype="0" conaffinity="0"'
BOX = 'type="box" size=".1 .1 .1"'
MESH = 'type="mesh" mesh="cube"'
LYING = 'type="capsule" size=".1 .3" zaxis="1 0 0"'
PID = '<extension><plugin plugin="mujoco.pid"/></extension>'
VECTOR = '<numeric name="vector" data="0 1 0"/>'
SERVO = 'joint="a" kp="100" kv="10"'


def overhead(shape):
    return f'<body pos="0 1 5"><geom {shape} {GHOST}/></body>'


def contact_sensor(attributes, more="", **others):
    return resting(rest=f'<sensor><contact name="s" {attributes}/></sensor>', **others).replace(
        "<worldbody>", f"<worldbody>{more}"
    )


def balls(name, budget=1, before=""):
    """Three that overlap, under a budget."""
    bodies = (f'<body pos="{x} 0 0"><freejoint/><geom size=".1"/></body>' for x in (0, 0.1, 0.05))
    return world(
        "".join(bodies), f'<custom>{before}<numeric name="{name}" data="{budget}"/></custom>'
    )


def side_site(body_pos, site_pos):
    """A tendon past a cylinder, with a side site that is in another body."""
    bodies = f"""<site name="a" pos="-.5 0 .15"/>
    <body pos="0 0 -.03"><geom name="w" type="cylinder" size=".1 .1" zaxis="0 1 0" {GHOST}/></body>
    <body pos="{body_pos}"><site name="side" pos="{site_pos}"/></body>
    <body pos=".5 0 .1"><joint type="slide"/><geom size=".05"/><site name="b"/></body>"""
    path = '<site site="a"/><geom geom="w" sidesite="side"/><site site="b"/>'
    spring = 'stiffness="100" springlength=".5"'
    return world(bodies, f"<tendon><spatial {spring}>{path}</spatial></tendon>")


REJECTED = [
    ("no-dofs", world('<geom size="1"/>')),
    ("integrator", arm(option='integrator="implicit"')),
    ("integrator", arm(option='integrator="discrete"')),
    ("solver", arm(option='solver="PGS"')),
    ("flag", arm(flag='energy="enable"')),
    ("flag", arm(flag='override="enable"')),
    ("implicit-fluid", arm(option=f'{IMPLICIT} viscosity="1"')),
    ("flex", world('<flexcomp name="rope" count="3 1 1" dim="1" spacing=".1 .1 .1"/>')),
    ("joint-plasticity", arm(joint='stiffness="10" springyield="1"')),
    ("tendon-plasticity", tendon('stiffness="10" springyield="1"')),
    ("capstan", tendon('stiffness="10 1"', BENT)),
    ("actuator-type", driven('joint="a" kp="1"', "pid")),
    ("transmission", driven('body="lower" ctrlrange="0 1"', "adhesion")),
    ("sensor-type", sensing('<distance body1="upper" body2="lower"/>')),
    ("contact-sensor", contact_sensor('body1="load"')),
    ("contact-sensor", contact_sensor('reduce="netforce" data="force"')),
    ("touch-site", resting(rest='<sensor><touch site="skin"/></sensor>')),
    ("rangefinder-materials", sensing('<rangefinder site="post"/>')),
    ("no-collider", pair(BOX, 'type="cylinder" size=".1 .1"')),
    ("mesh-margin", resting(f'{MESH} margin=".01"')),
    (
        "elliptic-frictionless",
        resting('size=".1" condim="1" priority="1"', option='cone="elliptic"'),
    ),
]

DIFFERENT = [
    ("sleep", arm(option='sleep_tolerance="100"', flag='sleep="enable"')),
    ("noslip", arm(joint='frictionloss="1000"', option='noslip_iterations="5"')),
    ("actuator-armature", driven('joint="a" armature="1"')),
    ("actuator-damping", driven('joint="a" damping="1"')),
    ("actuator-delay", driven('joint="a" delay=".006" nsample="4"')),
    ("actuator-actearly", driven('joint="a" dyntype="filter" actearly="true"', "general")),
    (
        "actuator-plugin",
        arm(
            f'{PID}<actuator><plugin plugin="mujoco.pid" joint="a">'
            '<config key="kp" value="9"/></plugin></actuator>'
        ),
    ),
    ("actuator-group", driven('joint="a" group="2"', option='actuatorgroupdisable="2"')),
    (
        "actuator-gravcomp",
        arm(joint='actuatorgravcomp="true"').replace('"upper"', '"upper" gravcomp="1"'),
    ),
    ("mocap-child", world(f'<body mocap="true">{OTHER}</body>')),
    ("joint-polynomial", arm(joint='damping="0 5"')),
    ("joint-polynomial", arm(joint='stiffness="0 5" springref="30"')),
    ("tendon-polynomial", tendon('damping="0 5"')),
    ("ellipsoid-fluid", arm(geom='fluidshape="ellipsoid"', option='viscosity="1"')),
    ("equality-bias", arm('<equality><connect body1="lower" anchor="0 .3 0"/></equality>')),
    ("equality-bias", arm('<equality><weld body1="lower"/></equality>')),
    ("joint-margin", arm(joint='range="-1 1" margin=".5"')),
    ("tendon-margin", tendon('range="-.01 .01" margin=".5"')),
    ("side-site", side_site("0 0 .3", "0 0 0")),
    ("side-site", side_site("0 0 .3", "0 0 -.3")),
    ("contact-budget-order", balls("max_contact_points", -1, VECTOR)),
    ("contact-budget-order", balls("max_geom_pairs", -1, VECTOR)),
    ("surface-velocity", resting('size=".1" surfacevel="1 0 0 0 0 0"')),
    ("adhesion", resting('size=".1" adhesion="100" gap=".1"', height=0.11)),
    ("joint-solref", arm(joint='range="1 2" solreflimit=".1 -1"')),
    ("equality-solref", arm('<equality><joint joint1="a" solref=".1 -1"/></equality>')),
    ("geom-solref", resting('size=".1" solref=".1 -1" priority="1"')),
    ("joint-solref", arm(joint='frictionloss="99" solreffriction="-100 1"')),
    ("tendon-solref", tendon('range="1 2" solreflimit="-100 1"')),
    (
        "pair-solref",
        resting(rest='<contact><pair geom1="top" geom2="floor" solref="-100 1"/></contact>'),
    ),
    (
        "implicit-saturation",
        tendon(
            'actuatorfrclimited="true" actuatorfrcrange="-.1 .1"',
            rest='<actuator><velocity tendon="cord" kv="50"/></actuator>',
            option=IMPLICIT,
        ),
    ),
    (
        "contact-sensor-sign",
        contact_sensor(
            'geom1="floor" geom2="top" data="normal" reduce="mindist"', floor=BOX, height=0.19
        ),
    ),
    ("disabled-damper", arm(joint='damping="9"', flag='damper="disable"')),
    ("tendon-armature", tendon('armature="1"', ACROSS, more=OTHER)),
    ("implicit-free-body", resting(f'type="box" size=".1 .2 .4" {GHOST}', option=IMPLICIT)),
    ("implicit-tendon", tendon('damping="9"', ACROSS, more=OTHER, option=IMPLICIT)),
    (
        "implicit-muscle",
        driven('joint="a" lengthrange="-1 1" force="900"', "muscle", option=IMPLICIT),
    ),
    (
        "implicit-actuator",
        tendon(
            "",
            ACROSS,
            '<actuator><velocity tendon="cord" kv="9"/></actuator>',
            more=OTHER,
            option=IMPLICIT,
        ),
    ),
    ("implicit-saturation", driven(f'{SERVO} forcerange="-1 1"', "position", option=IMPLICIT)),
    (
        "implicit-saturation",
        driven(SERVO, "position", joint='actuatorfrcrange="-1 1"', option=IMPLICIT),
    ),
    ("implicit-saturation", driven('joint="a" kv="9" ctrlrange="0 1"', "damper", option=IMPLICIT)),
    ("sensor-type", resting(rest='<sensor><tactile mesh="cube" geom="top"/></sensor>')),
    ("sensor-timing", sensing('<jointvel joint="a" delay=".004" nsample="4"/>')),
    ("sensor-timing", sensing('<jointvel joint="a" interval="1" nsample="4"/>')),
    (
        "tendon-wrench",
        tendon(
            'stiffness="9" springlength="1"',
            '<site site="post"/><site site="tip"/>',
            '<sensor><force site="tip"/></sensor>',
        ),
    ),
    (
        "rangefinder-data",
        sensing('<rangefinder site="post" data="dist point"/>', overhead(BOX), ASSETS),
    ),
    (
        "rangefinder-data",
        sensing(
            '<rangefinder camera="c"/>', '<camera name="c" pos=".2 0 4" resolution="2 2"/>', ASSETS
        ),
    ),
    (
        "rangefinder-shapes",
        sensing('<rangefinder site="post"/>', overhead('type="cylinder" size="1 1"'), ASSETS),
    ),
    ("contact-sensor-order", contact_sensor('geom1="top" data="pos"', OTHER)),
    ("contact-sensor-gap", contact_sensor("", geom='size=".1" gap=".5"', height=0.3)),
    (
        "contact-sensor-mocap",
        contact_sensor("", '<body mocap="true" pos="5 0 -.3"><geom size=".1"/></body>'),
    ),
    ("plane-convex", resting(f'{BOX} euler="1 0 0"')),
    ("flat-cylinder", resting('type="cylinder" size=".1 .1" euler="89 0 0"')),
    ("parallel-capsules", resting(LYING, LYING, height=0.19)),
    ("curved", pair('type="ellipsoid" size=".3 .2 .1"', 'type="ellipsoid" size=".1 .2 .1"')),
    ("convex", pair(BOX, BOX)),
    ("height-field", resting('size=".1"', 'type="hfield" hfield="hill"', height=0.12)),
    ("contact-budget", balls("max_contact_points")),
    ("contact-budget", balls("max_geom_pairs")),
]

# Near misses, on which the engines agree.
SAME = [
    driven(SERVO, "position", option=IMPLICIT),
    driven(f'{SERVO} forcerange="-1 1" nsample="2"', "position"),
    tendon('armature="1" damping="9" frictionloss="1"', option=IMPLICIT),
    tendon('armature="1" damping="9"', ACROSS, more=OTHER, option='jacobian="sparse"'),
    arm(joint='damping="9"', flag='damper="disable" eulerdamp="disable"'),
    arm('<equality><joint joint1="a" joint2="b"/></equality>', joint='range="1 2"'),
    resting('size=".1" condim="6" margin=".02" gap=".01"', option=f'{IMPLICIT} cone="elliptic"'),
    resting(f'{LYING} solmix="5" solref=".1 1"'),
    resting('size=".1"', BOX, height=0.19),
    resting('type="ellipsoid" size=".1 .2 .1" euler="5 0 0"'),
    contact_sensor('geom1="top" data="found force pos" reduce="mindist"', OTHER),
    sensing('<rangefinder site="post"/>', overhead(BOX), ASSETS),
    resting('size=".1" adhesion="100"', 'type="plane" size="1 1 1" priority="1"'),
    tendon(
        'stiffness="9" springlength=".1"',
        '<site site="elbow"/><site site="tip"/>',
        '<sensor><force site="elbow"/><torque site="elbow"/></sensor>',
    ),
]


def difference(mj_model):
    """The largest difference between the engines after a few steps, or MJX's exception."""
    steps = 30 if mj_model.opt.enableflags & mujoco.mjtEnableBit.mjENBL_SLEEP else 3
    rng = np.random.default_rng(0)
    mj_data = mujoco.MjData(mj_model)
    mj_data.qvel = -rng.normal(size=mj_model.nv)
    mj_data.ctrl = 1.5
    mj_data.mocap_pos += 0.3
    try:
        m = mjx.put_model(mj_model)
        d = mjx.make_data(mj_model)
        d = d.replace(qvel=mj_data.qvel.copy(), ctrl=mj_data.ctrl.copy())
        d = d.replace(mocap_pos=mj_data.mocap_pos.copy())

        @jax.jit
        def step(d):
            # The result keeps the argument's types, or the second call would compile again.
            return jax.tree.map(lambda new, old: new.astype(old.dtype), mjx.step(m, d), d)

        d = jax.device_put(jax.device_get(d), jax.devices()[0])
        for _ in range(steps):
            d = step(d)
    except (NotImplementedError, TypeError, ValueError, KeyError, IndexError) as error:
        return error
    mujoco.mj_step(mj_model, mj_data, steps)
    fields = ("qvel", "sensordata", "geom_xpos")
    return max(np.abs(getattr(d, f) - getattr(mj_data, f)).max(initial=0) for f in fields)
