"""Small models for the tests of `check` and `bench`."""

PENDULUM = """<mujoco><worldbody><body name="arm" pos="0 0 1"><joint axis="0 1 0"/>
  <geom size=".1" pos=".5 0 0"/><site name="bob" pos=".5 0 0"/></body></worldbody></mujoco>"""
UNSUPPORTED = PENDULUM.replace(
    "</mujoco>", '<actuator><adhesion body="arm" ctrlrange="0 1"/></actuator></mujoco>'
)
