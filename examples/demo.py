"""A humanoid's step beside MJX and MuJoCo's C engine, and a Jacobian beside MJX."""

import sys

import mujoco

from mjxutils.cli import bench, report, step_bench
from mjxutils.cli.robots import HUMANOID, put_robot

BATCH = 1024

report.hide_mjx_deprecations()
mj_model = mujoco.MjModel.from_xml_path(str(HUMANOID))
print(f"{BATCH} humanoids in float32, on {report.environment()['device']}. Times are for one.")
print("The error is the difference from the peer. For the step, it is the median over humanoids.")
print("Compiling takes a minute or two.", flush=True)

step = step_bench.Job("physics step", mj_model, against_c=True)
step_in_mjx, step_in_c = step_bench.compare(step, BATCH)
hand = (mj_model.body("hand_left").id, "body")  # a frame's id and type
(jacobian,) = bench.against_mjx(put_robot(mj_model), hand, BATCH, ["frame Jacobian"])

print(f"\n{bench.results_table([step_in_mjx, jacobian], 'MJX')}")
print(f"\n{bench.results_table([step_in_c], 'C engine')}")

steps_agree = all(result.error <= step_bench.TOLERANCE for result in (step_in_mjx, step_in_c))
if not (steps_agree and jacobian.error <= report.TOLERANCES["float32"]):
    sys.exit("A result differs from its peer's: run `mjxutils check`.")
