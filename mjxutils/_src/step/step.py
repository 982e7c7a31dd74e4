"""One physics step: forward dynamics, and then integration."""

import jax
from mujoco import mjx

from mjxutils._src.step.forward import forward
from mjxutils._src.step.inputs import check_step_inputs
from mjxutils._src.step.integrators import integrate
from mjxutils._src.step.solver import SOLUTION_NAME


def step(m: mjx.Model, d: mjx.Data) -> mjx.Data:
    """Advances the simulation by one timestep, like `mjx.step`, with correct derivatives.

    The derivatives hold in forward mode, in reverse mode and to second order: with respect to the
    state, controls, applied forces, mocap poses and model parameters. They are exact where the
    constraint solver has converged, which `solver_residual` shows, and while no contact is made or
    broken. The values are MJX's to rounding, except that the children of a mocap body follow it,
    as they do in `mj_step`.

    Args:
        m: An `mjx.Model` on the JAX back end.
        d: The data of one environment. For a batch, use `jax.vmap`.

    Returns:
        The data with the next state. As in MuJoCo, its frames and sensors lag one step behind:
        call `refresh_kinematics` for frames that match `qpos`.

    Raises:
        NotImplementedError: If the model is on another back end.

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
    check_step_inputs(m, d)

    def advance(d: mjx.Data) -> mjx.Data:
        d = forward(m, d)
        with jax.default_matmul_precision("highest"):
            return integrate(m, d)

    # Reverse mode stores only the state and the solver's solution, and recomputes the rest. That
    # is also faster, since storing hundreds of small arrays costs more than their arithmetic.
    policy = jax.checkpoint_policies.save_only_these_names(SOLUTION_NAME)
    return jax.checkpoint(advance, prevent_cse=False, policy=policy)(d)
