import functools

import jax
import numpy as np
import pytest

from mjxutils import motors
from mjxutils.motors import Command
from tests.oracles import assert_close

KEYS = jax.random.split(jax.random.key(0), 2000)


def run(module, state, commands, **options):
    arrived = []
    for command in commands:
        each, state = module.delay_step(state, command, **options)
        arrived.append(each)
    return jax.tree.map(lambda *leaves: np.stack(leaves), *arrived)


@pytest.mark.parametrize(
    ("lag", "options", "expected"),
    [
        (2, {}, [0, 0, 1, 2, 3]),
        (2, {"backfill": True}, [1, 1, 1, 2, 3]),
        (0, {}, [1, 2, 3, 4, 5]),
        (0, {"interp": "cubic"}, [1, 2, 3, 4, 5]),
        (1.5, {}, [0, 0, 1, 2, 3]),
        (1.5, {"interp": "linear"}, [0, 0.5, 1.5, 2.5, 3.5]),
        (0.3 / 0.1 + 1e-15, {}, [0, 0, 0, 1, 2]),
    ],
)
def test_checked_values(lib, lag, options, expected):
    assert_close(run(lib.motors, lib.motors.delay_init(0, lag), range(1, 6), **options), expected)


def test_targets_share_a_lag_that_may_differ_by_motor(lib):
    commands = [Command(pos=[t, t], ff=[-t, -t]) for t in range(4)]
    pos, vel, ff, _ = run(lib.motors, lib.motors.delay_init(commands[0], [0, 2]), commands)
    assert (pos.T.tolist(), vel) == ([[0, 1, 2, 3], [0, 0, 0, 1]], None)
    assert_close(ff, -pos)


@pytest.mark.parametrize("lag", [1.0, 2.0, 2.5, 4.0])
def test_derivative_by_the_lag_on_a_ramp(lag):
    def last(lag):
        def step(state, command):
            return motors.delay_step(state, command, interp="linear")[::-1]

        return jax.lax.scan(step, motors.delay_init(0.0, lag, nsample=4), 3 * np.arange(9.0))[1][-1]

    assert_close(jax.value_and_grad(last)(lag), (3 * (8 - lag), -3))


def random_lags(**options):
    """The lag that each environment's commands really had, at each step."""

    def step(state, item):
        time, key = item
        arrived, state = motors.delay_step(
            motors.randomize_delay(state, key, 1, 4, **options), time
        )
        return state, (time - arrived, state.lag)

    def episode(key):
        items = np.arange(13.0), jax.random.split(key, 13)
        return jax.lax.scan(step, motors.delay_init(0.0, nsample=4), items)[1]

    seen, drawn = jax.device_get(jax.jit(jax.vmap(episode))(KEYS))
    np.testing.assert_array_equal(seen[:, 4:], drawn[:, 4:])
    return drawn


def test_random_lags_are_uniform_and_redrawn_every_step():
    lags = random_lags()
    values, counts = np.unique(lags, return_counts=True)
    assert values.tolist() == [1, 2, 3, 4]
    assert_close(counts / lags.size, [0.25] * 4, 0.01)
    assert_close((np.diff(lags) != 0).mean(), 0.75, 0.01)


def test_period_and_hold():
    lags = random_lags(period=3, hold_probability=0.6)
    changes = (np.diff(lags) != 0).mean(axis=0).reshape(4, 3)
    assert lags.min() == 1
    assert not changes[:, :2].any()
    assert_close(changes[:, 2].mean(), 0.4 * 0.75, 0.02)


def test_reset_forgets_only_its_own_environment():
    fresh = jax.vmap(lambda lag: motors.delay_init(0.0, lag, nsample=2))(np.array([2, 2]))
    step = jax.vmap(functools.partial(motors.delay_step, backfill=True))
    _, state = step(fresh, np.array([1.0, 1.0]))
    arrived, _ = step(motors.reset(state, fresh, [True, False]), np.array([5.0, 5.0]))
    assert arrived.tolist() == [5, 1]


LINE = motors.delay_init(np.zeros(2), nsample=3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: motors.delay_init(0, -1), "zero or more, not -1"),
        (lambda: motors.delay_init(0, 4, nsample=3), "at most nsample, 3, not 4"),
        (lambda: motors.delay_init(Command()), "nothing to delay"),
        (lambda: jax.jit(motors.delay_init)(0, 2), "give nsample"),
        (lambda: motors.delay_step(LINE, np.zeros(3)), r"shape \(3,\), expected \(2,\)"),
        (lambda: motors.delay_step(LINE, Command(0)), "but delay_init was given"),
        (lambda: motors.randomize_delay(LINE, KEYS[0], 0, 4), "max_lag must be at most nsample"),
        (lambda: motors.randomize_delay(LINE, KEYS[0], 2, 1), "max_lag - min_lag"),
        (lambda: motors.randomize_delay(LINE, KEYS[0], 0, 0.02), "whole number"),
        (lambda: motors.randomize_delay(LINE, KEYS[0], 0, 1, period=0), "period must be"),
    ],
)
def test_bad_input_raises(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("sizes", [(7, 6), (3, 3)])
def test_a_pair_of_arrays_stays_a_pair(lib, sizes):
    old, new = (tuple(np.full(size, value) for size in sizes) for value in (1.0, 2.0))
    arrived, _ = lib.motors.delay_step(lib.motors.delay_init(old, 1), new)
    assert isinstance(arrived, tuple)
    assert_close(arrived, old)
