"""For each of the audit's fixes, a model that gets it, and the edits that follow it."""

from tests.audit.audit_cases import (
    ACROSS,
    ASSETS,
    BENT,
    BOX,
    GHOST,
    IMPLICIT,
    LYING,
    MESH,
    OTHER,
    PID,
    SERVO,
    VECTOR,
    arm,
    balls,
    contact_sensor,
    driven,
    overhead,
    pair,
    resting,
    sensing,
    side_site,
    tendon,
    world,
)
from tests.mjcf.advice import INTEGRATOR, PASSIVE_KV, Case, edited

BALL = 'size=".1"'
CYLINDER = 'type="cylinder" size=".1 .1"'
CAPSULE = 'type="capsule" size=".05 .05"'
ELLIPSOID = 'type="ellipsoid" size=".1 .2 .1"'
PAIR = '<contact><pair geom1="top" geom2="floor" {}/></contact>'
PLUGIN = '<plugin plugin="mujoco.pid" joint="a"><config key="kp" value="9"/></plugin>'
ROPE = '<flexcomp name="rope" count="3 1 1" dim="1" spacing=".1 .1 .1"/>'
GUESTS = '<body mocap="true" pos="5 0 -.3"><geom size=".1"/></body>'
WELD = '<equality><weld body1="other" body2="lower"/></equality>'
TO_SPHERE = {"with spheres": (BOX, BALL)}


def removing(text):
    return text, ""


def on_joint(attributes):
    return '<joint name="a"', f'<joint name="a" {attributes}'


def with_stiff_servo(xml):
    """Adds a servo that explodes if its reader merely switches to an explicit integrator."""
    wrist = '<body pos="9 0 1"><joint name="wrist"/><geom size=".05"/></body>'
    servo = '<actuator><position joint="wrist" kp="50" kv="2"/></actuator>'
    return edited(xml, "</worldbody>", f"{wrist}</worldbody>{servo}")


REJECTED = [
    Case(
        "no-dofs", world('<body><geom size="1"/></body>'), {"a joint": ("<geom", "<joint/><geom")}
    ),
    Case("integrator", with_stiff_servo(arm(option='integrator="implicit"')), INTEGRATOR),
    Case(  # where implicitfast has no fluid
        "integrator",
        with_stiff_servo(arm(option='integrator="discrete" viscosity=".1"')),
        INTEGRATOR,
    ),
    Case("solver", arm(option='solver="PGS"'), {"Newton": ("PGS", "Newton"), "CG": ("PGS", "CG")}),
    Case("flag", arm(flag='energy="enable"'), {"Disable": ("enable", "disable")}),
    Case(
        "implicit-fluid",
        with_stiff_servo(arm(option=f'{IMPLICIT} viscosity="1"')),
        {"to zero": removing('viscosity="1"')} | INTEGRATOR,
    ),
    Case("flex", world(ROPE), {"rigid bodies": (ROPE, OTHER)}),
    Case(
        "joint-plasticity",
        arm(joint='stiffness="10" springyield="1"'),
        {"Remove": removing('springyield="1"')},
    ),
    Case(
        "tendon-plasticity",
        tendon('stiffness="10" springyield="1"'),
        {"Remove": removing('springyield="1"')},
    ),
    Case(
        "capstan",
        tendon('stiffness="10 1"', BENT),
        {"its capstan friction": removing('capstan=".3"'), "the feature": ("10 1", "10")},
    ),
    Case(
        "actuator-type",
        driven('joint="a" kp="90"', "pid"),
        {"a motor": ("<pid", "<motor", 'kp="90"', "")},
    ),
    Case(
        "transmission",
        edited(tendon(""), "</mujoco>", '<actuator><general body="lower"/></actuator></mujoco>'),
        {
            "a joint": ('body="lower"', 'joint="b"'),
            "a tendon": ('body="lower"', 'tendon="cord"'),
            "a site": ('body="lower"', 'site="tip"'),
        },
    ),
    Case(
        "sensor-type",
        sensing('<distance body1="upper" body2="lower"/>'),
        {"Remove": removing('<distance body1="upper" body2="lower"/>')},
    ),
    Case(
        "contact-sensor",
        contact_sensor('body1="load" reduce="netforce" data="force"'),
        {
            "geom1.*mindist": ('body1="load"', 'geom1="top"', "netforce", "mindist"),
            "geom1.*maxforce": ('body1="load"', 'geom1="top"', "netforce", "maxforce"),
        },
    ),
    Case(
        "touch-site",
        resting(rest='<sensor><touch site="skin"/></sensor>'),
        {
            shape: ('".2 .2" type="cylinder"', f'".2 .2 .2" type="{shape}"')
            for shape in ("box", "capsule", "ellipsoid", "sphere")
        },
    ),
    Case(
        "rangefinder-materials",
        sensing('<rangefinder site="post"/>'),
        {"Add a material": ("<sensor>", '<asset><material name="m"/></asset><sensor>')},
    ),
    Case(
        "no-collider",
        resting(CYLINDER, BOX, PAIR.format(""), height=0.2),
        {
            "with a capsule": (CYLINDER, CAPSULE),
            # The load needs something else to land on.
            "keep them apart": (
                *removing(PAIR.format("")),
                *(BOX, f'{BOX} {GHOST}/><geom type="plane" size="1 1 1"'),
            ),
        },
    ),
    Case("mesh-margin", resting(f'{MESH} margin=".01"'), {"both geoms": removing('margin=".01"')}),
    Case(
        "mesh-margin",
        resting(MESH, rest=PAIR.format('margin=".01"')),
        {"their <pair>": ('margin=".01"', 'margin="0"')},
    ),
    Case(
        "elliptic-frictionless",
        resting('size=".1" condim="1" priority="1"', option='cone="elliptic"'),
        {
            "pyramidal": ("elliptic", "pyramidal"),
            "condim to 3": ('condim="1"', 'condim="3" friction=".001"'),
        },
    ),
]

IGNORED = [
    Case("sleep", arm(flag='sleep="enable"'), {"Disable": ("enable", "disable")}),
    Case(
        "noslip",
        resting(option='noslip_iterations="5"'),
        {"elliptic": ('noslip_iterations="5"', 'cone="elliptic" impratio="10"')},
    ),
    Case(
        "noslip",
        resting('size=".1" condim="1" priority="1"', option='noslip_iterations="5"'),
        {"^Set it to 0$": ('iterations="5"', 'iterations="0"')},
    ),
    Case(
        "contact-budget-order",
        balls("max_geom_pairs", -1, VECTOR),
        {"the first numerics": (VECTOR, "", "</custom>", f"{VECTOR}</custom>")},
    ),
    Case(
        "actuator-armature",
        driven('joint="a" gear="2" armature="1"'),
        {"to the joint": (*removing('armature="1"'), *on_joint('armature="4"'))},
    ),
    Case(
        "actuator-damping",
        driven('joint="a" gear="2" damping="1 5"'),
        {"its linear term": (*removing('damping="1 5"'), *on_joint('damping="4"'))},
    ),
    Case(
        "actuator-delay",
        driven('joint="a" delay=".006" nsample="4"'),
        {"Remove it": removing('delay=".006"')},
    ),
    Case(
        "actuator-actearly",
        driven('joint="a" dyntype="filter" actearly="true"', "general"),
        {"Turn it off": ("true", "false")},
    ),
    Case(
        "actuator-plugin",
        arm(f"{PID}<actuator>{PLUGIN}</actuator>"),
        {"a motor": (PLUGIN, '<motor joint="a"/>')},
    ),
    Case(
        "actuator-group",
        driven('joint="a" group="2"', option='actuatorgroupdisable="2"'),
        {
            "Remove it": removing('<motor name="drive" joint="a" group="2"/>'),
            "enable its group": removing('actuatorgroupdisable="2"'),
        },
    ),
    Case(
        "actuator-gravcomp",
        edited(arm(joint='actuatorgravcomp="true"'), '"upper"', '"upper" gravcomp="1"'),
        {"Turn it off": ("true", "false")},
    ),
    Case(
        "mocap-child",
        arm(more='<body mocap="true"><body pos="1 0 0"><geom size=".2"/></body></body>'),
        {
            "Move its geoms": (
                '<body pos="1 0 0"><geom',
                '<geom pos="1 0 0"',
                '".2"/></body>',
                '".2"/>',
            ),
            "with joints": (' mocap="true">', '><joint type="slide" axis="1 0 0"/>'),
        },
    ),
    Case("joint-polynomial", arm(joint='damping="1 5"'), {"Remove": ("1 5", "1")}),
    Case("tendon-polynomial", tendon('damping="1 5"'), {"Remove": ("1 5", "1")}),
    Case(
        "ellipsoid-fluid",
        arm(geom='fluidshape="ellipsoid"', option='viscosity="1"'),
        {"Remove": removing('fluidshape="ellipsoid"')},
    ),
    Case(
        "equality-bias",
        arm(WELD, more=edited(OTHER, '<joint name="c"/>', "<freejoint/>")),
        {
            "nested bodies": (
                *(WELD, "", "<freejoint/>", ""),
                *('</body>\n</body>\n<site name="post" pos="0 1 3"/>', ""),
                *("</worldbody>", "</body></body></worldbody>"),
            )
        },
    ),
    Case("joint-margin", arm(joint='range="-9 9" margin=".5"'), {"less": ('n=".5"', 'n=".1"')}),
    Case("tendon-margin", tendon('range="-.2 .2" margin=".5"'), {"less": ('n=".5"', 'n=".1"')}),
    Case(
        "surface-velocity",
        resting(floor='size=".1" pos="0 0 -.1" surfacevel="0 0 0 0 0 1"'),
        {
            "with a joint": (
                *(
                    '<geom name="floor"',
                    '<geom type="plane" size="1 1 1" pos="0 0 -1"/><body><joint/><geom',
                ),
                *('surfacevel="0 0 0 0 0 1"/>', "/></body>"),
            )
        },
    ),
    Case("adhesion", resting('size=".1" adhesion="9"'), {"both geoms": removing('adhesion="9"')}),
    Case(
        "adhesion",
        resting(rest=PAIR.format('adhesion="9"')),
        {"their <pair>": ('adhesion="9"', 'adhesion="0"')},
    ),
    Case(
        "box-margin",
        resting(f'{BOX} margin=".01"'),
        TO_SPHERE | {"the margin to 0": removing('margin=".01"')},
    ),
    *(
        Case(
            f"{kind}-solref",
            xml,
            {"both numbers positive": (".1 -1", ".1 1"), "neither": (".1 -1", "-1000 -50")},
        )
        for kind, xml in {
            "joint": arm(joint='range="-9 9" solreflimit=".1 -1"'),
            "tendon": tendon('range="-1 1" solreflimit=".1 -1"'),
            "equality": arm('<equality><joint joint1="a" solref=".1 -1"/></equality>'),
            "geom": resting('size=".1" solref=".1 -1"'),
            "pair": resting(rest=PAIR.format('solref=".1 -1"')),
        }.items()
    ),
    Case(
        "side-site",
        side_site("0 0 .3", "0 0 0"),
        {
            "into the geom's body": (
                *removing('<site name="side" pos="0 0 0"/>'),
                *('<geom name="w"', '<site name="side" pos="0 0 .33"/><geom name="w"'),
            )
        },
    ),
]

INTEGRATORS = [
    Case(
        "disabled-damper",
        arm(joint='damping="9"', flag='damper="disable"'),
        {"eulerdamp": ("<flag", '<flag eulerdamp="disable"')},
    ),
    Case(
        "tendon-armature",
        tendon('armature="1"', ACROSS, more=OTHER),
        {'jacobian="sparse"': ("<option", '<option jacobian="sparse"')},
    ),
    *(
        Case(code, with_stiff_servo(xml), INTEGRATOR)
        for code, xml in {
            "implicit-free-body": resting(ELLIPSOID, option=IMPLICIT),
            "implicit-tendon": tendon('damping="9"', ACROSS, more=OTHER, option=IMPLICIT),
            "implicit-muscle": driven('joint="a" lengthrange="-9 9"', "muscle", option=IMPLICIT),
            "implicit-actuator": tendon(
                "",
                ACROSS,
                '<actuator><velocity tendon="cord" kv="9"/></actuator>',
                more=OTHER,
                option=IMPLICIT,
            ),
            "implicit-saturation": driven(
                'joint="a" kv="9" ctrlrange="0 1"', "damper", option=IMPLICIT
            ),
        }.items()
    ),
    Case(
        "implicit-saturation",
        with_stiff_servo(
            driven(f'{SERVO} gear="2" forcerange="-90 90"', "position", option=IMPLICIT)
        ),
        PASSIVE_KV | INTEGRATOR,
    ),
    Case(
        "implicit-saturation",
        tendon(
            'actuatorfrclimited="true" actuatorfrcrange="-90 90"',
            rest='<actuator><velocity tendon="cord" kv="500"/></actuator>',
            option=IMPLICIT,
        ),
        INTEGRATOR,
    ),
]

SENSORS = [
    Case(
        "sensor-timing",
        sensing('<jointvel joint="a" delay=".004" nsample="4"/>'),
        {"Remove them": removing('delay=".004"')},
    ),
    Case(
        "tendon-wrench",
        tendon(
            'stiffness="9"',
            '<site site="elbow"/><site site="tip"/>',
            '<sensor><force site="tip"/></sensor>',
        ),
        {
            "Move the sensor": ('<force site="tip"', '<force site="elbow"'),
            "a fixed tendon": (
                *("<spatial", "<fixed", "</spatial", "</fixed"),
                *('<site site="elbow"/><site site="tip"/>', '<joint joint="b" coef=".1"/>'),
            ),
        },
    ),
    Case(
        "rangefinder-data",
        sensing('<rangefinder site="post" data="dist point"/>', rest=ASSETS),
        {"only for dist": ("dist point", "dist")},
    ),
    Case(
        "rangefinder-shapes",
        sensing('<rangefinder site="post"/>', overhead(CYLINDER), ASSETS),
        {
            "capsules": (CYLINDER, CAPSULE),
            "boxes": (CYLINDER, BOX),
            "meshes": (CYLINDER, MESH),
            "an alpha of 0": (CYLINDER, f'{CYLINDER} rgba="1 1 1 0"'),
        },
    ),
    Case(
        "contact-sensor-order",
        contact_sensor('geom1="top" data="pos"', OTHER),
        {how: ('data="pos"', f'data="pos" reduce="{how}"') for how in ("mindist", "maxforce")},
    ),
    Case(
        "contact-sensor-sign",
        contact_sensor(
            'geom1="floor" geom2="top" data="normal" reduce="mindist"', floor=BOX, height=0.2
        ),
        {
            "only geom1": removing('geom2="top"'),
            "the other order": (
                *removing(f'<geom name="floor" {BOX}/>'),
                *("</worldbody>", f'<body><geom name="floor" {BOX}/></body></worldbody>'),
            ),
        },
    ),
    Case(
        "contact-sensor-gap",
        contact_sensor("", geom='size=".1" gap=".5"'),
        {"the gap to 0": removing('gap=".5"')},
    ),
    Case(
        "contact-sensor-mocap",
        contact_sensor("", GUESTS),
        {"contype and conaffinity": ('<geom size=".1"/>', f'<geom size=".1" {GHOST}/>')},
    ),
]

COLLIDERS = [
    Case("plane-convex", resting(BOX), TO_SPHERE),
    Case("flat-cylinder", resting(CYLINDER), {"a capsule": (CYLINDER, CAPSULE)}),
    Case("parallel-capsules", resting(LYING, LYING, height=0.2), {"spheres": (LYING, BALL)}),
    Case("curved", pair(ELLIPSOID, CYLINDER, 0.21), {"spheres": (ELLIPSOID, BALL, CYLINDER, BALL)}),
    Case("convex", pair(BOX, BOX, 0.21), TO_SPHERE),
    Case(
        "height-field",
        resting(floor='type="hfield" hfield="hill"', height=0.3),
        {"a plane": ('type="hfield" hfield="hill"', 'type="plane" size="1 1 1"')},
    ),
    Case(
        "contact-budget",
        balls("max_contact_points"),
        {"remove it": removing('<numeric name="max_contact_points" data="1"/>')},
    ),
]

CASES = REJECTED + IGNORED + INTEGRATORS + SENSORS + COLLIDERS
