"""Measures the table of docs/gradients.md: what too few iterations and float32 cost a gradient."""

import jax
import numpy as np
from gradients import STEPS, Standing, cost

import mjxutils as mxu
from mjxutils.cli import report

SETTINGS = [(1, 5), (2, 5), (4, 5), (4, 20), (10, 20), (100, 50)]


def measure(go1: Standing, controls: np.ndarray) -> tuple[np.ndarray, float]:
    """The gradient of the cost, and the worst residual on the way."""

    def observe(d):
        return mxu.get_state(go1.m, d), mxu.solver_residual(go1.m, d)

    def loss(controls):
        states, residuals = go1.ours(go1.start, controls, observe=observe)
        return cost(states), residuals.max()

    return jax.jit(jax.grad(loss, has_aux=True))(controls)


def main() -> None:
    go1 = Standing()
    controls = go1.controls(STEPS)
    expected = go1.true_gradient(controls)
    print("precision  iterations  ls_iterations  residual  error, relative to the largest entry")
    for x64, setting in [*((True, setting) for setting in SETTINGS), (False, SETTINGS[-2])]:
        with jax.enable_x64(x64):
            gradient, residual = measure(Standing(*setting), controls)
            error = np.abs(np.asarray(gradient) - expected).max() / np.abs(expected).max()
            print(
                report.precision(), *setting, f"{residual:.0e}  {error:.0e}", sep="  ", flush=True
            )


if __name__ == "__main__":
    main()
