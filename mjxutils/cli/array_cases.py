"""The cases of `mjxutils check` for the functions that take no model."""

import chex
import numpy as np

from mjxutils import motors
from mjxutils.cli.samples import Array, Case, Function, Sample
from mjxutils.types import Command, DCMotorState, DelayState, NormType, PIDState

_NORMS: dict[NormType, dict[str, float]] = {
    NormType.NULL: {},
    NormType.QUADRATIC: {},
    NormType.L22: {"p": 0.5, "q": 3},
    NormType.L2: {"p": 0.5},
    NormType.COSH: {"p": 2},
    NormType.POWER_LOSS: {"p": 3},
    NormType.SMOOTH_ABS_LOSS: {"p": 0.5},
    NormType.SMOOTH_ABS2_LOSS: {"p": 0.5, "q": 3},
    NormType.RECTIFY_LOSS: {"p": 0.5},
}
_PID = motors.PID(kp=3, kd=0.5, ki=2, imax=0.8, slewmax=100)
_MOTOR = motors.DCMotor(
    resistance=2,
    motorconst=0.5,
    inductance=0.02,
    current_rate=300,
    effort_limit=0.8,
    controller=_PID,
    vmax=12,
    thermal=motors.Thermal(resistance=3, capacitance=0.5, tempcoef=0.04, reftemp=20, ambient=25),
    cogging=motors.Cogging(amplitude=0.05, poles=4, phase=0.3),
    lugre=motors.LuGre(stiffness=2, damping=0.1, coulomb=0.05, static=0.08, stribeck=1),
)


def _spline(f: Function, s: Sample, **options: int) -> chex.ArrayTree:
    return [f(s.table, s.knots, s.table, derivative=order, **options) for order in range(3)]


def _inertial_parameters(s: Sample) -> Array:
    """The inertial parameters of a body that is nearly a ball."""
    return s.table.ravel()[:10] / 20 + np.array([1, 0, 0, 0, 2, 0, 2, 0, 0, 2], s.table.dtype)


def _finite_differences(f: Function, s: Sample) -> chex.ArrayTree:
    """Differentiates a polynomial, with a step so long that rounding plays no part."""

    def polynomial(x: Array) -> Array:
        return (x**3).sum() + x[0] * x[1] ** 2

    return [f(polynomial, s.vec, epsilon=0.5, method=method) for method in ("central", "forward")]


def _norms(f: Function, s: Sample) -> chex.ArrayTree:
    return [f(s.table, kind, **parameters) for kind, parameters in _NORMS.items()]


def _polygon(s: Sample) -> dict[str, Array]:
    return {"points": s.table[:, :2], "mask": s.sizes > 0.7}


def _command(s: Sample) -> Command:
    return Command(*s.table[:3])


def _pid_state(s: Sample) -> PIDState:
    return PIDState(*s.table[3:5])


def _dcmotor_step(f: Function, s: Sample) -> chex.ArrayTree:
    state = DCMotorState(_pid_state(s), s.sizes[:4], 0.1 * s.table[5], s.table[5])
    return f(_MOTOR, state, _command(s), s.quat, s.other_quat, 0.01)


def _delay_step(f: Function, s: Sample) -> chex.ArrayTree:
    state = DelayState(s.table, 4 * s.sizes[:4] - 1.5, np.array(1, np.int32))
    return [f(state, s.quat, interp=interp) for interp in ("zoh", "linear", "cubic")]


ARRAY_CASES: dict[str, Case] = {
    "linear_range": lambda f, s: f(s.vec, s.other_vec, 5),
    "find_interval": lambda f, s: f(s.knots, s.table),
    "zero_order_hold": _spline,
    "linear_interpolation": _spline,
    "cubic_interpolation": _spline,
    "b_spline": lambda f, s: _spline(f, s, at_rest=1),
    "inertial_parameters_from_log_cholesky": lambda f, s: f(s.table.ravel()[:10] / 2),
    "inertial_parameters_to_log_cholesky": lambda f, s: f(_inertial_parameters(s)),
    "finite_difference_gradient": _finite_differences,
    "finite_difference_jacobian": _finite_differences,
    "finite_difference_hessian": _finite_differences,
    "reflected_inertia": lambda f, s: f(s.sizes, s.knots),
    "reflected_inertia_two_stage": lambda f, s: f(s.sizes[:3], (1, *s.sizes[3:5])),
    "rpm_to_rad": lambda f, s: f(s.vec),
    "reflect_rotary_to_linear": lambda f, s: f(*s.sizes[:3], -s.sizes[3]),
    "pd_gains": lambda f, s: f(*s.sizes[:3]),
    "update_air_time": lambda f, s: f(s.sizes, s.knots > 0, 0.02),
    "reset_where": lambda f, s: f(s.sizes > 1, s.quat, s.table),
    "free_to_split_qpos": lambda f, s: f(s.table.ravel()[:7]),
    "split_to_free_qpos": lambda f, s: f(s.sizes),
    "free_to_split_qvel": lambda f, s: f(s.sizes / 2, s.table[:, 0]),
    "free_to_split_qacc": lambda f, s: f(s.sizes / 2, s.table[:, 0], s.table[:, 1]),
    "free_to_split_qfrc": lambda f, s: f(s.sizes / 2, s.table[:, 0]),
    "split_to_free_qvel": lambda f, s: f(s.sizes / 2, s.table[:, 0]),
    "split_to_free_qacc": lambda f, s: f(s.sizes / 2, s.table[:, 0], s.table[:, 1]),
    "split_to_free_qfrc": lambda f, s: f(s.sizes / 2, s.table[:, 0]),
    "colors.rgb_to_hsv": lambda f, s: f(s.table[:, :3] % 1),
    "colors.hsv_to_rgb": lambda f, s: f(s.table[:, :3] % 1),
    "colors.darken_rgba": lambda f, s: f(s.table % 1),
    "colors.lighten_rgba": lambda f, s: f(s.table % 1),
    "colors.adjust_saturation": lambda f, s: f(s.table % 1, s.sizes),
    "rotations.normalize_quat": lambda f, s: f(s.quat),
    "rotations.quat_mul": lambda f, s: f(s.quat, s.other_quat),
    "rotations.quat_inv": lambda f, s: f(s.quat),
    "rotations.rotate": lambda f, s: f(s.vec, s.quat),
    "rotations.quat_exp": lambda f, s: f(s.vec),
    "rotations.quat_log": lambda f, s: f(s.quat),
    "rotations.slerp": lambda f, s: f(s.quat, s.other_quat, 0.3),
    "rotations.quat_to_mat": lambda f, s: f(s.quat),
    "rotations.mat_to_quat": lambda f, s: f(s.mat),
    "rotations.axis_angle_to_quat": lambda f, s: f(s.vec, s.other_vec[0]),
    "rotations.quat_to_axis_angle": lambda f, s: f(s.quat),
    "rotations.euler_to_quat": lambda f, s: f(s.vec, "xYz"),
    "rotations.quat_to_euler": lambda f, s: f(s.quat, "zyx"),
    "rotations.euler_to_mat": lambda f, s: f(s.vec, "XYZ"),
    "rotations.mat_to_euler": lambda f, s: f(s.mat, "ZXZ"),
    "rotations.xyaxes_to_quat": lambda f, s: f(s.xyaxes),
    "rotations.zaxis_to_quat": lambda f, s: f(s.vec),
    "rotations.heading": lambda f, s: f(s.quat),
    "motors.ideal_pd": lambda f, s: f(_command(s), *s.table[3:5], kp=3, kd=0.5, effort_limit=4),
    "motors.limit_torque_speed": lambda f, s: f(
        *s.table[:2], stall_torque=1, no_load_speed=0.8, effort_limit=0.7
    ),
    "motors.pid_init": lambda f, s: f(s.vec),
    "motors.pid_step": lambda f, s: f(_PID, _pid_state(s), _command(s), s.quat, s.other_quat, 0.01),
    "motors.dcmotor_init": lambda f, s: f(s.vec),
    "motors.dcmotor_step": _dcmotor_step,
    "motors.delay_init": lambda f, s: f(_command(s), 2),
    "motors.delay_step": _delay_step,
    "motors.reset": lambda f, s: f(s.table, s.quat, s.sizes > 1),
    "norms.norm": _norms,
    "norms.norm_gradient": _norms,
    "norms.norm_hessian": _norms,
    "geometry.project_to_segment": lambda f, s: f(s.table, s.quat, s.other_quat),
    "geometry.hull_2d": lambda f, s: f(**_polygon(s)),
    "geometry.nearest_in_hull": lambda f, s: f(s.table[:, 2:], **_polygon(s)),
    "geometry.support_margin": lambda f, s: f(s.table[:, 2:], **_polygon(s), if_empty=-1),
    "geometry.foot_frame": lambda f, s: f(s.vec, s.table[:, :3], mask=s.sizes > 0.7),
    "linalg.set_block": lambda f, s: f(s.table, s.mat, 2, 1, scale=s.sizes[0]),
    "linalg.add_block": lambda f, s: f(s.table, s.mat, 2, 1, scale=s.sizes[0]),
    "linalg.set_block_in_band": lambda f, s: f(s.table, s.mat, 2, scale=s.sizes[0], row_skip=1),
    "linalg.dense_to_block_band": lambda f, s: f(s.table[:4], 1, 2),
    "linalg.dense_to_band": lambda f, s: f(s.table[:4], 3),
    "linalg.band_to_dense": lambda f, s: f(s.table),
    "linalg.determinant3": lambda f, s: f(s.table[:3, :3]),
    "linalg.inverse3": lambda f, s: f(s.mat * s.sizes[:3]),
    "linalg.principal_eigenvector4": lambda f, s: f(s.table[:4] + s.table[:4].T),
    "linalg.log_scale": lambda f, s: f(100 * s.sizes[0], s.sizes[1], 5),
    "linalg.quat_mean": lambda f, s: f(s.table, weights=s.sizes),
    "linalg.solve_wahba": lambda f, s: f(s.table[:, :3], s.table[:, 1:], weights=s.sizes),
}
