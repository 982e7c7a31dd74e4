"""A healthy model, the edits that each give it one finding, and those that follow the advice."""

from tests.mjcf import advice
from tests.mjcf.advice import Case, edited

HEALTHY = """<mujoco><compiler/><option timestep=".002"><flag/></option>
<asset><mesh name="hat" vertex="0 0 0 90 0 0 0 90 0 0 0 90" scale="0.001 0.001 0.001"/></asset>
<worldbody><geom name="floor" type="plane" size="5 5 .1" friction=".01"/>
  <body name="cart" pos="0 0 .1"><freejoint/><geom name="foot" size=".1" friction="1"/>
    <body name="mast" pos="0 0 .2"><joint name="lift" type="slide" range="-.01 .01" damping="9"/>
      <geom name="top" size=".03"/></body></body>
  <body name="arm" pos="2 0 1"><joint name="j" axis="0 1 0" range="-90 90" damping=".1"/>
    <inertial pos=".2 0 0" mass="1" diaginertia=".004 .004 .004"/>
    <geom name="hand" size=".1" pos=".2 0 0"/><site name="s"/></body>
  <body name="rack" pos="4 0 1"><site name="peg"/>
    <geom type="mesh" mesh="hat" contype="0" conaffinity="0"/></body>
</worldbody>
<actuator><position joint="j" kp="30" kv="1" forcerange="-9 9"/></actuator></mujoco>"""
SERVO = '<position joint="j" kp="30" kv="1" forcerange="-9 9"/>'
INERTIAL = '<inertial pos=".2 0 0" mass="1" diaginertia=".004 .004 .004"/>'
HAND = '<geom name="hand" size=".1" pos=".2 0 0"/>'
FLOOR = '<geom name="floor" type="plane" size="5 5 .1" friction=".01"/>'
HAT = 'vertex="0 0 0 90 0 0 0 90 0 0 0 90"'
FLAT = 'vertex="0 0 0 90 0 0 0 90 0 90 90 0" face="0 1 2 1 3 2"'
GHOST = 'contype="0" conaffinity="0"'
RADIANS = ("<compiler/>", '<compiler angle="radian"/>')
SLIPPERY = ('friction="1"', 'friction=".001"')
GRIPPY = 'condim="3" friction="1"'


def case(code, broken, remedies):
    return Case(code, edited(HEALTHY, *broken), remedies)


def adding(section):
    return "</mujoco>", f"{section}</mujoco>"


def contact(element):
    return adding(f"<contact>{element}</contact>")


def pair(first, second, attributes=""):
    return f'<pair geom1="{first}" geom2="{second}" {attributes}/>'


def terrain(size, elevation="0 1 1 0", points=2):
    grid = f'nrow="{points}" ncol="{points}"'
    heights = f'elevation="{elevation}"' if elevation else ""
    return "</asset>\n<worldbody>", (
        f'<hfield name="h" size="{size}" {grid} {heights}/></asset>'
        '<worldbody><geom type="hfield" hfield="h" pos="0 9 0"/>'
    )


def in_world(element):
    return "<worldbody>", f"<worldbody>{element}"


def motor(attributes):
    return SERVO, f"<motor {attributes}/>"


def turret(parent="<body name='base' pos='0 3 1'>", height=0.198, hinge="0 0 1"):
    """A base, and a link whose underside is 2 mm inside it."""
    return in_world(f"""{parent}<geom name="plinth" type="box" size=".2 .2 .1"/>
      <body name="link" pos="0 0 {height}"><joint name="pan" axis="{hinge}"/>
        <geom name="drum" type="box" size=".1 .1 .1"/></body></body>""")


LOAD_FAILURES = [
    case(
        "compile",
        (INERTIAL, "", HAND, ""),
        {"a geom": ("<site", HAND + "<site"), "an <inertial>": ("<site", INERTIAL + "<site")},
    ),
    case("compile", terrain("1 1 1 0"), {"above zero": ("1 1 1 0", "1 1 1 .1")}),
    case("compile", ("</worldbody>", ""), {"Correct": ("<actuator>", "</worldbody><actuator>")}),
    case("compile", (HAT, 'file="hat.dae"'), {"STL or OBJ": ("hat.dae", "hat.obj")}),
    case(
        "compile",
        ('range="-90 90"', 'limited="true"'),
        {
            "Give it a range": ('limited="true"', 'limited="true" range="-90 90"'),
            "drop limited": ('limited="true"', ""),
        },
    ),
    case(
        "compile",
        (
            *("<compiler/>", '<compiler autolimits="false"/>'),
            *('range="-.01 .01"', "", 'forcerange="-9 9"', ""),
        ),
        {
            'Add limited="true"': ('name="j"', 'name="j" limited="true"'),
            "remove autolimits": ('autolimits="false"', ""),
        },
    ),
    case(
        "compile",
        adding('<default class="a"/>'),
        {"Nest the class": ('<default class="a"/>', '<default><default class="a"/></default>')},
    ),
    case(
        "compile",
        ('"hand"', '"hand" class="b"', *adding('<default><default class="a"/></default>')),
        {
            "Define the class": ("<default>", '<default><default class="b"/>'),
            "correct its name": ('class="b"', 'class="a"'),
        },
    ),
    case(
        "compile",
        ('diaginertia=".004 .004 .004"', 'euler="1 0 0" fullinertia=".004 .004 .004 0 0 0"'),
        {"Remove the orientation": ('euler="1 0 0"', "")},
    ),
    case(
        "compile",
        (".004 .004 .004", ".001 .001 .01"),
        {
            "Correct the inertia": (".001 .001", ".006 .006"),
            "balanceinertia": ("<compiler/>", '<compiler balanceinertia="true"/>'),
        },
    ),
    case(
        "compile",
        ("<asset>", '<asset><texture type="skybox" builtin="flat"/>'),
        {"a width and a height": ('"flat"', '"flat" width="2" height="2"')},
    ),
    case("compile", (HAT, FLAT), {'inertia="shell"': (FLAT, FLAT + ' inertia="shell"')}),
    case(
        "compile",
        (HAT, FLAT + ' inertia="shell"', GHOST, ""),
        {"a thin box": ('type="mesh" mesh="hat"', 'type="box" size=".04 .04 .001"')},
    ),
    case(
        "compile",
        (HAT, FLAT, GHOST, f'{GHOST} shellinertia="true"'),
        {"Remove shellinertia": ('shellinertia="true"', "", FLAT, FLAT + ' inertia="shell"')},
    ),
    case(
        "missing-asset",
        (HAT, 'file="cap.obj"'),
        {
            "Correct its file": ("cap.obj", "hat.obj"),
            "meshdir": ("<compiler/>", '<compiler meshdir="parts"/>'),
        },
    ),
    case("absurd-number", ("4 0 1", "4e30 0 1"), {"Correct the number": ("4e30", "4")}),
    case("absurd-number", ('".002"', '"0"'), {'timestep="0.002"': ('step="0"', 'step="0.002"')}),
    case(
        "compiler",
        ("<compiler/>", '<compiler settotalmass="7"/>'),
        {"what the message names": ('settotalmass="7"', "")},
    ),
    case(
        "engine",
        ("<compiler/>", '<size memory="3K"/>', 'pos="0 0 .1"', 'pos="0 0 .099"'),
        {"raise `memory`": ("3K", "1M")},
    ),
]

LIMITS = [
    case(
        "radians-as-degrees",
        ("-90 90", "-1.57 1.57"),
        {"in degrees": ("-1.57 1.57", "-90 90"), 'angle="radian"': RADIANS},
    ),
    case(  # radians would break the other joint
        "radians-as-degrees",
        ('type="slide" range="-.01 .01"', 'range="-1.57 1.57"'),
        {"in degrees": ("-1.57 1.57", "-90 90")},
    ),
    case("degrees-as-radians", RADIANS, {"in radians": ("-90 90", "-1.57 1.57")}),
    case(
        "degrees-as-radians",
        ('kv="1"', 'kv="1" ctrlrange="-89 89"'),
        {
            "in radians": ("-89 89", "-1.55 1.55"),
            "replace it with inheritrange": ('ctrlrange="-89 89"', 'inheritrange="1"'),
        },
    ),
    case(
        "limit-off",
        ("-90 90", "90 -90"),
        {'first bound less.* limited="true"': ('"90 -90"', '"-90 90" limited="true"')},
    ),
    case(
        "limit-off",
        ('damping=".1"', 'actuatorfrcrange="8 8"'),
        {'actuatorfrclimited="true"': ('"8 8"', '"-8 8" actuatorfrclimited="true"')},
    ),
    case(
        "limit-off",
        ('kv="1"', 'kv="1" forcelimited="false"'),
        {'forcelimited="true"': ('"false"', '"true"')},
    ),
    case("limit-off", ("<flag/>", '<flag limit="disable"/>'), {"Enable": ("disable", "enable")}),
    case(
        "starts-beyond-limit",
        ("-90 90", "10 90"),
        {
            "a keyframe": adding('<keyframe><key qpos="0 0 .1 1 0 0 0 0 .5"/></keyframe>'),
            "widen the range": ("10 90", "0 90"),
        },
    ),
]

BELT = '<tendon><fixed name="t" frictionloss="9"><joint joint="j" coef="1"/></fixed></tendon>'
ACTUATORS = [
    case(
        "actuator-off",
        ('kp="30"', 'kp="0"'),
        {
            "Set kp": ('kp="0"', 'kp="30"'),
            "gainprm": ("<position", "<general", 'kp="0" kv="1"', 'gainprm="2"'),
        },
    ),
    case(
        "actuator-off",
        ("<flag/>", '<flag actuation="disable"/>'),
        {"Enable": ("disable", "enable")},
    ),
    case("actuator-powerless", ('kv="1"', 'kv="1" gear="0 1"'), {"its gear": ('"0 1"', '"1"')}),
    case(
        "actuator-powerless",
        ('kp="30" kv="1"', 'kp="0"'),
        {
            "Set kp": ('kp="0"', 'kp="30"'),
            "gainprm": ("<position", "<general", 'kp="0"', 'gainprm="1"'),
        },
    ),
    case(
        "actuator-powerless",
        (SERVO, '<velocity joint="j" kv="0"/>'),
        {
            "kv for a velocity servo": ('kv="0"', 'kv="1"'),
            "gainprm": ("<velocity", "<general", 'kv="0"', 'gainprm="1"'),
        },
    ),
    case(
        "actuator-powerless",
        ('<position joint="j"', '<position site="s"'),
        {"a refsite": ('site="s"', 'site="s" refsite="peg"')},
    ),
    case(
        "actuator-powerless",
        motor('site="peg"'),
        {"on a moving body": ('<site name="peg"/>', "", 'name="s"', 'name="peg"')},
    ),
    case(
        "cannot-move",
        (*motor('tendon="t" ctrlrange="-1 1"'), *adding(BELT)),
        {"the ctrlrange": ("-1 1", "-12 12"), "the gear": ("<motor", '<motor gear="12"')},
    ),
    case(
        "cannot-move",
        ('damping=".1"', 'frictionloss="10"'),
        {"^Widen the forcerange$": ("-9 9", "-20 20")},
    ),
    case(
        "cannot-hold",
        motor('joint="j" ctrlrange="-1 1" forcerange="-9 9"'),
        {
            "Widen the ctrlrange(,|$)": ("-1 1", "-2 2"),
            "the gear": ("<motor", '<motor gear="2"'),
        },
    ),
    case(  # no gear gets past the joint's own limit
        "cannot-hold",
        (*motor('joint="j" ctrlrange="-1 1"'), 'damping=".1"', 'actuatorfrcrange="-1.5 1.5"'),
        {"the ctrlrange and the actuatorfrcrange$": ("-1 1", "-2 2", "-1.5 1.5", "-2 2")},
    ),
    case(  # nor makes a motor pull the other way
        "cannot-hold",
        motor('joint="j" ctrlrange="0 9"'),
        {"the ctrlrange$": ('"0 9"', '"-9 9"')},
    ),
    case(
        "servo-sags",
        ('kp="30"', 'kp="2"'),
        {"Raise kp": ('kp="2"', 'kp="9"'), "gravcomp": ('"arm"', '"arm" gravcomp="1"')},
    ),
]

IMPLICITFAST = {'integrator="implicitfast"': ("<option", '<option integrator="implicitfast"')}
SPRING = '<tendon><fixed stiffness="1e5"><joint joint="j" coef="1"/></fixed></tendon>'
WHIP = """<mujoco><option timestep=".005" gravity="0 0 0"/>
<default><geom type="capsule" size=".005" density="300"/><motor ctrlrange="-.5 .5"/></default>
<worldbody><body><joint name="shoulder" axis="1 0 0"/><geom fromto="0 0 0 0 0 -.06"/>
  <body pos="0 0 -.06"><joint name="j" axis="1 0 0"/><geom fromto="0 0 0 0 0 -.04"/></body></body>
</worldbody><actuator><motor joint="shoulder"/><motor joint="j"/></actuator></mujoco>"""
STACK = """<mujoco><option iterations="1" ls_iterations="1" impratio="100"/>
<default><geom type="box" size=".1 .1 .1" mass="1"/></default>
<worldbody><geom type="plane" size="1 1 1"/>
  <body pos="0 0 .1"><freejoint/><geom/></body><body pos="0 0 .3"><freejoint/><geom/></body>
</worldbody></mujoco>"""
MORE_ITERATIONS = {
    'iterations="100" ls_iterations="50"': ('"1" ls_iterations="1"', '"100" ls_iterations="50"')
}
SERVO_REMEDIES = advice.TIMESTEP | advice.PASSIVE_KV | advice.ARMATURE | advice.GAINS
STABILITY = [
    case(
        "unstable", (SERVO, '<position joint="j" kp="30" kv="99"/>'), IMPLICITFAST | SERVO_REMEDIES
    ),
    # With a force limit, implicitfast would bring `implicit-saturation`.
    case("chatter", ('kv="1"', 'kv="99"'), SERVO_REMEDIES),
    case(  # and lower gains would bring `servo-sags`
        "chatter",
        ('kp="30" kv="1"', 'kp="5" kv="99"'),
        advice.TIMESTEP | advice.PASSIVE_KV | advice.ARMATURE,
    ),
    case(
        "unstable",
        ('damping=".1"', 'stiffness="1e5"'),
        advice.TIMESTEP | advice.ARMATURE | advice.STIFFNESS,
    ),
    case("unstable", adding(SPRING), advice.TIMESTEP | advice.ARMATURE | advice.STIFFNESS),
    case(
        "unstable",
        ('damping=".1"', 'damping="-1e6"', "<option", '<option integrator="RK4"'),
        {"negative damping": ("-1e6", ".1")},
    ),
    case(
        "unstable",
        adding('<keyframe><key qvel="0 0 1e6 0 0 0 0 0"/></keyframe>'),
        {"huge speed": ("1e6", "1")},
    ),
    case(  # two faults, which no single option cures
        "unstable",
        (SERVO, '<velocity joint="j" kv="1e6"/>', 'damping="9"', 'stiffness="1e6"'),
        advice.BOTH_OPTIONS | advice.ARMATURE,
    ),
    Case("chatter", STACK, MORE_ITERATIONS | advice.TIMESTEP),
    Case("unstable-when-driven", WHIP, advice.ARMATURE | advice.GAINS),
]

BOTH_PAIRS = contact(pair("floor", "foot") + pair("floor", "top"))
POST = in_world('<body name="post" pos="2.2 0 1.15"><geom name="knob" size=".1"/></body>')
EXCLUDE_POST = contact('<exclude body1="post" body2="arm"/>')
EXCLUDE_BASE = contact('<exclude body1="base" body2="link"/>')
CONTACTS = [
    case(
        "no-floor",
        (FLOOR, "", '<site name="peg"/>', "<joint/>"),
        {"Add a plane": in_world(FLOOR)},
    ),
    case(
        "falls-through-floor",
        ('"plane"', '"plane" contype="2" conaffinity="0"'),
        {
            "Add a <pair>": BOTH_PAIRS,
            "add 4 to their contype": (
                *('"2" conaffinity="0"', '"2" conaffinity="4"'),
                *('"foot"', '"foot" contype="5"', '"top"', '"top" contype="5"'),
            ),
        },
    ),
    case(
        "falls-through-floor",
        contact('<exclude body1="world" body2="cart"/><exclude body1="world" body2="mast"/>'),
        {"Add a <pair>": BOTH_PAIRS},
    ),
    case(
        "falls-through-floor",
        ("<flag/>", '<flag contact="disable"/>'),
        {"Enable the flag contact": ("disable", "enable")},
    ),
    case(
        "misses-floor",
        ('"top"', f'"top" {GHOST}'),
        {
            "Add a <pair>": contact(pair("floor", "top")),
            "add 2 to their contype": (
                *('"top" contype="0"', '"top" contype="2"'),
                *('"plane"', '"plane" conaffinity="3"'),
            ),
        },
    ),
    case("penetration", ('pos="0 0 .1"', 'pos="0 0 .08"'), {"apart$": ("0 0 .08", "0 0 .1")}),
    case("penetration", POST, {"apart": ("1.15", "1.25"), "<exclude>": EXCLUDE_POST}),
    case(
        "penetration",
        (*POST, *contact(pair("knob", "hand"))),
        {
            "apart": ("1.15", "1.25"),
            "remove their <pair> and <exclude>": (pair("knob", "hand"), "", *EXCLUDE_POST),
        },
    ),
    case("jammed-joint", turret(), {"a gap": ("0.198", "0.201"), "<exclude>": EXCLUDE_BASE}),
    case("frictionless-foot", SLIPPERY, {"on it$": ('friction=".001"', GRIPPY)}),
    case(
        "frictionless-foot",
        ('friction="1"', 'condim="1" priority="1"'),
        {"on it$": ('condim="1"', GRIPPY)},
    ),
    case(
        "frictionless-foot",
        ('"plane"', '"plane" priority="1"'),
        {"on the floor": ('friction=".01"', GRIPPY)},
    ),
    case(
        "frictionless-foot",
        (*SLIPPERY, "<option", '<option fricmix="min"'),
        {"on both geoms": ('friction=".01"', GRIPPY, 'friction=".001"', GRIPPY)},
    ),
    case(
        "frictionless-foot",
        contact(pair("foot", "floor", 'condim="1"')),
        {"on their <pair>": ('condim="1"', 'condim="3" friction="1 1"')},
    ),
    case(
        "frictionless-foot",
        ("<option", '<option o_friction="0 0 0 0 0"', "<flag", '<flag override="enable"'),
        {"o_friction": ("0 0 0 0 0", "1 1 0 0 0")},
    ),
]

SCALES = [
    case(
        "too-dense",
        ('mass="1"', 'mass="1000"', SERVO, ""),
        {"the mass in kg": ('mass="1000"', 'mass="1"')},
    ),
    case(
        "inertia-too-large",
        (".004 .004 .004", "4 4 4"),
        {
            "in kg m²": ("4 4 4", ".004 .004 .004"),
            "remove <inertial>": (edited(INERTIAL, ".004 .004 .004", "4 4 4"), ""),
        },
    ),
    case(
        "too-light",
        ('"foot"', '"foot" density="1"', '"top"', '"top" density="1"'),
        {
            "the mass in kg": ('density="1"', 'mass="4"', 'density="1"', 'mass=".1"'),
            "the density": ('density="1"', 'density="1000"') * 2,
        },
    ),
    case(
        "mesh-scale",
        ("0.001 0.001 0.001", "1 1 1"),
        {'scale="0.001 0.001 0.001"': ('"1 1 1"', '"0.001 0.001 0.001"')},
    ),
    case(
        "mesh-scale",
        ("0.001 0.001 0.001", "1e-6 1e-6 1e-6"),
        {'scale="0.001 0.001 0.001"': ("1e-6 1e-6 1e-6", "0.001 0.001 0.001")},
    ),
    case(
        "hfield-flat",
        terrain("1 1 1 .1", ""),
        {
            "a file": ('nrow="2" ncol="2"', 'file="hill.png"'),
            "`elevation`": ('ncol="2"', 'ncol="2" elevation="0 1 1 0"'),
        },
    ),
    case("hfield-steep", terrain("1 1 10 .1"), {"lower the third": ("1 1 10", "1 1 1")}),
    case(
        "hfield-rescaled", terrain("1 1 1 .1", "0 .2 0 0"), {"size 0.2": ("1 1 1 .1", "1 1 .2 .1")}
    ),
    case(
        "hfield-fine",
        terrain(".015 .015 .001 .1", "0 1 1 1 0 0 0 1 0", points=3),
        {
            "fewer rows": ('"3" ncol="3"', '"2" ncol="2"', "0 1 1 1 0 0 0 1 0", "0 1 1 0"),
            "a larger size": (".015 .015", "1 1"),
        },
    ),
]

CASES = LOAD_FAILURES + LIMITS + ACTUATORS + STABILITY + CONTACTS + SCALES
