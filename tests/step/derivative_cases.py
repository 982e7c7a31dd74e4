"""Small models that between them have all that MJX simulates, each with its hard places."""

from tests.audit.audit_cases import ASSETS, GHOST, world

FLOOR = '<geom name="floor" type="plane" size="2 2 .1"/>'
SLOW = 'timestep=".005"'


def on_floor(geom, height, **settings):
    body = f'<body pos="0 0 {height}"><freejoint/><geom name="g" {geom} mass="1"/></body>'
    return world(FLOOR + body, **settings)


def pendulum(joint):
    body = f'<body><joint axis="0 1 0" {joint}/><geom size=".05" pos=".2 0 0" mass="1"/></body>'
    return world(body, option=SLOW)


def ball_joint(joint="", rest=""):
    body = f'<body><joint name="j" type="ball" {joint}/><geom size=".1" mass="1"/></body>'
    return world(body, rest, option=f'{SLOW} gravity="0 0 0"')


BRICK = 'type="box" size=".1 .15 .05"'
LIMITED_HINGE = pendulum('range="-30 30"')
DRY_FRICTION = pendulum('frictionloss=".3"')
BOX_ON_FLOOR = on_floor(BRICK, 0.0498, option=SLOW)
BALL_ON_FLOOR = on_floor('size=".1"', 0.0997, option=SLOW)
FREE_BOX = world(f'<body pos="0 0 1"><freejoint/><geom {BRICK}/></body>', option=SLOW)
BALL_SPRING = ball_joint('stiffness="20"')
BALL_SERVO = ball_joint(rest='<actuator><position joint="j" gear="1 0 0" kp="20"/></actuator>')
SPRUNG_SLIDER = world(
    '<body><joint name="j" type="slide" axis="1 0 0"/><geom size=".1" mass="1"/></body>',
    """<tendon><fixed stiffness="100"><joint joint="j" coef="1"/></fixed></tendon>
    <actuator><motor joint="j" ctrlrange="0 5" forcerange="0 5"/></actuator>""",
)

# A ball in contact that carries an arm: on a limit, with dry friction, and tied by a tendon.
# Its far wheel never touches, and its curve of impedance has a power that is no integer.
_CART = f"""{FLOOR}
<body name="cart" pos="0 0 .0997"><freejoint/>
  <geom name="wheel" size=".1" mass="3" condim="{{condim}}" friction=".8 .02 .01" priority="1"/>
  <geom size=".05" pos="0 0 .5" mass=".1" solimp=".9 .95 .001 .5 2.5"/>
  <site name="skin" size=".12"/>
  <body pos="0 0 .2"><joint name="a" axis="0 1 0" range="1 40" damping=".1" armature=".01"/>
    <geom size=".05" pos=".1 0 0" {GHOST}/><site name="wrist"/>
    <body pos=".2 0 0"><joint name="b" axis="1 0 0" frictionloss=".3" stiffness=".5"/>
      <geom size=".04" pos="0 .05 0" {GHOST}/>
      <body pos=".1 0 0"><joint name="c" type="slide" axis="1 0 0"/><geom size=".04" {GHOST}/>
      </body>
    </body>
  </body>
</body>"""
_CART_REST = """
<tendon><fixed name="belt" range=".001 1" frictionloss=".01" damping=".1">
  <joint joint="a" coef=".1"/><joint joint="b" coef=".2"/></fixed></tendon>
<equality><joint joint1="c" joint2="b" polycoef="0 .1 .2 0 0"/></equality>
<actuator>
  <position joint="a" kp="3" kv=".1"/>
  <general tendon="belt" dyntype="filterexact" dynprm=".05" ctrlrange="-2 2"/>
</actuator>
<sensor>
  <touch site="skin"/><force site="wrist"/><torque site="wrist"/><accelerometer site="skin"/>
  <contact geom1="wheel" data="force" reduce="maxforce"/><subtreeangmom body="cart"/>
</sensor>"""


def cart(option="", condim=3):
    return world(_CART.format(condim=condim), _CART_REST, option=option)


# Springs and servos that are all at zero rotation, and a rangefinder that misses a round geom.
ZERO_ROTATION = world(
    f"""<site name="anchor" pos="0 0 1"/>
<body pos="0 0 1"><joint type="free" stiffness="5"/><geom {BRICK} {GHOST}/><site name="hull"/>
  <site name="eye" zaxis=".1 0 -1"/>
  <body pos=".3 0 0"><joint name="j" type="ball" stiffness="2" range="0 30"/>
    <geom size=".1" pos=".05 0 0" {GHOST}/></body>
</body>
<body pos=".1 .05 0"><joint type="slide"/><geom type="capsule" size=".2 .1" {GHOST}/></body>
<geom size=".1" pos="3 0 0" {GHOST}/>""",
    f"""{ASSETS}<actuator>
  <position jointinparent="j" gear="1 2 3" kp="2"/>
  <position site="hull" refsite="anchor" gear="1 0 1 1 2 3" kp="9"/>
  <motor joint="j" gear="0 1 0" ctrlrange="0 1"/>
</actuator><sensor><rangefinder site="eye" cutoff="5"/><ballquat joint="j"/></sensor>""",
    option='density="1" viscosity=".1"',
)

# A weld to a mocap body and a connect, both met exactly, and a weld that is off.
WELDED = world(
    f"""<body name="handle" mocap="true" pos="0 0 1"/>
<body name="load" pos="0 0 1"><freejoint/><geom {BRICK} pos=".1 0 0" {GHOST}/>
  <body name="flap" pos=".3 0 0"><joint type="ball"/><geom size=".05" pos=".1 0 0" {GHOST}/></body>
</body>""",
    """<equality><weld body1="load" body2="handle"/><connect body1="flap" anchor=".2 0 0"/>
  <weld body1="flap" active="false"/></equality>""",
)

# A muscle round a cylinder, and a cable that drags over a capstan.
CORDS = world(
    f"""<site name="post" pos="-.5 .1 .3"/><site name="side" pos="0 0 .6"/>
<geom name="pulley" type="cylinder" size=".1 .2" pos="0 0 .3" euler="90 0 0" {GHOST}/>
<body><joint axis="0 1 0"/><geom size=".1" pos=".3 0 0" {GHOST}/><site name="bend" pos=".2 .1 .1"/>
  <body pos=".5 0 0"><joint axis="0 1 1"/><geom size=".05" pos=".1 0 0" {GHOST}/>
    <site name="tip" pos=".1 .1 .1"/></body>
</body>""",
    """<tendon>
  <spatial name="cord"><site site="post"/><geom geom="pulley" sidesite="side"/><site site="tip"/>
  </spatial>
  <spatial stiffness="50" damping="1" springlength="0 .5">
    <site site="post"/><site site="bend" capstan=".3"/><site site="tip"/></spatial>
</tendon><actuator><muscle tendon="cord" lengthrange=".5 2" force="50"/></actuator>""",
)

# A ball and a capsule on the side of a cylinder, and another of each far along its axis.
CYLINDERS = world(
    """<geom type="cylinder" size=".1 .1"/>
<body pos=".19 .01 .02"><freejoint/><geom size=".1" conaffinity="0"/></body>
<body pos="-.19 .01 .02"><joint type="slide" axis="1 0 0"/>
  <geom type="capsule" size=".1 .03" euler="70 0 0" conaffinity="0"/></body>
<body pos="0 0 2"><joint type="slide"/><geom size=".1" conaffinity="0"/>
  <geom type="capsule" size=".1 .1" conaffinity="0"/></body>"""
)
