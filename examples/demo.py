"""A humanoid's step and a Jacobian: timed beside MJX and MuJoCo's C engine, and checked."""

import mujoco

from mjxutils.cli import bench, report, step_bench
from mjxutils.cli.robots import HUMANOID, put_robot

BATCH = 1024

mj_model = mujoco.MjModel.from_xml_path(str(HUMANOID))
print(f"{BATCH} humanoids in float32, on {report.environment()['device']}.")
print("Times are for one humanoid. The error is the difference from the peer's result.")
print("Compiling takes a minute or two.", flush=True)

step = step_bench.Job("physics step", mj_model, against_c=True)
step_in_mjx, step_in_c = step_bench.compare(step, BATCH)
hand = (mj_model.body("hand_left").id, "body")  # a frame's id and type
jacobian = bench.against_mjx(put_robot(mj_model), hand, BATCH, ["frame Jacobian"])

print(f"\n{bench.results_table([step_in_mjx, *jacobian], 'MJX')}")
print(f"\n{bench.results_table([step_in_c], 'C engine')}")
