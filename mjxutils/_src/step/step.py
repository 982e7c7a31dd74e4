"""One physics step: forward dynamics, and then integration."""

from mujoco import mjx

from mjxutils._src.compat import warp
from mjxutils._src.step.forward import forward_with_sensors
from mjxutils._src.step.integrators import integrate
from mjxutils._src.step.on_warp import run_on_warp
from mjxutils._src.step.options import read_options, run_stages
from mjxutils.types import Precontact, Solver


def step(
    m: mjx.Model, d: mjx.Data, *, solver: Solver = "auto", precontact: Precontact | None = None
) -> mjx.Data:
    """Advances the simulation by one timestep, like `mjx.step`, with correct derivatives.

    The derivatives hold in forward mode, in reverse mode and to second order: with respect to the
    state, controls, applied forces, mocap poses and model parameters. They are exact where the
    constraint solver has converged, which `solver_residual` shows, and while no contact is made or
    broken. The values are MJX's to rounding, except where MJX has a bug. There they follow
    `mj_step`: the manual's page on gradients lists the cases.

    Args:
        m: An `mjx.Model`. On the Warp back end this is `mjx.step`, which has only values.
        d: The data of one environment. For a batch, use `jax.vmap`.
        solver: `"auto"` takes our Newton solver wherever it applies. `"mjx"` takes MJX's solver and
            factorizations for any model, and batches as `jax.vmap` does.
        precontact: Pairs of geoms with a distance (m), such as `{("finger", "puck"): 0.2}`. While
            such a pair is apart but within it, the derivatives are those of a weak spring between
            the two, where the true ones are zero. This is a surrogate: values do not change.

    Returns:
        The data with the next state. As in MuJoCo, its frames and sensors lag one step behind:
        call `refresh_kinematics` for frames that match `qpos`.

    Raises:
        NotImplementedError: If a derivative is taken on the Warp back end.

    Example:
        A force of 2 N pushes a 2 kg slider for one step of 0.002 s.

        >>> slider = mujoco.MjModel.from_xml_string('''<mujoco><worldbody>
        ...   <body><joint name="x" type="slide" axis="1 0 0"/><geom size="0.1" mass="2"/></body>
        ... </worldbody><actuator><motor joint="x"/></actuator></mujoco>''')
        >>> m, d = mjx.put_model(slider), mjx.make_data(slider)
        >>> d = jax.jit(mxu.step)(m, d.replace(ctrl=jnp.array([2.0])))
        >>> print(d.qvel.round(5))
        [0.002]
    """
    if warp.is_warp(m):
        return run_on_warp(mjx.step, m, d, solver, precontact)
    options = read_options(m, d, solver, precontact)

    def advance(d: mjx.Data) -> mjx.Data:
        return integrate(m, forward_with_sensors(m, d, options), options)

    return run_stages(advance, d, options)
