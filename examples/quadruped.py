"""A MuJoCo Playground environment: the Barkour quadruped tracks a velocity on generated terrain.

Each episode draws its own masses, friction, motor strengths and delay. Episodes restart by
themselves, so the environment needs no wrapper but `jax.vmap`. It needs `pip install playground`.
"""

import pathlib

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from ml_collections import config_dict
from mujoco import mjx
from mujoco_playground import MjxEnv, State

import mjxutils as mxu
from mjxutils import motors, terrain

XML = pathlib.Path(mjx.__file__).parent / "test_data/barkour_v0/assets/barkour_v0_mjx.xml"
FEET = ["*front_left_foot", "*hind_right_foot", "*front_right_foot", "*hind_left_foot"]
TROT = np.array([1, 1, -1, -1])  # diagonal feet swing together
VARIATIONS = {
    "body_mass": [mxu.Scale(0.9, 1.1), mxu.Shift(0, 1, names="chassis")],
    "geom_friction": mxu.Resample(0.6, 1.2, names=["*_foot", "hfield_floor"], shared=True),
    "dof_damping": mxu.Scale(0.8, 1.2),
}
REWARD_WEIGHTS = {
    **{"speed": 1.5, "turning": 0.5, "gait": 0.5, "air_time": 2.0},
    **{"tilt": -5.0, "crouch": -100.0, "jerk": -0.02, "stamping": -0.1},
}


def default_config():
    return config_dict.create(
        ctrl_dt=0.02,
        sim_dt=0.004,
        episode_length=250,
        impl="jax",
        naconmax=16 * 1024,  # on Warp, the contacts of all environments together
        difficulties=(0.0, 0.15, 0.3),
        min_command=(0.0, -0.2, -0.5),  # forward and to the left in m/s, and turning in rad/s
        max_command=(0.7, 0.2, 0.5),
        push_speed=0.3,  # m/s, about once a second
    )


class Quadruped(MjxEnv):
    xml_path = str(XML)
    action_size = 12
    mj_model = property(lambda self: self._mj_model)
    mjx_model = property(lambda self: self._mjx_model)

    def __init__(self, config=None, config_overrides=None):
        super().__init__(config or default_config(), config_overrides)
        config = self._config
        kinds = [terrain.noise, terrain.slope, terrain.stairs, terrain.steps]
        ground = terrain.curriculum(jax.random.key(0), kinds, config.difficulties, size=6)
        self._spawn_points = ground.spawn_points.reshape(-1, 3)

        spec = mujoco.MjSpec.from_file(self.xml_path)
        spec.option.timestep = config.sim_dt
        spec.option.iterations = 5  # with fewer, contact forces and gradients are wrong
        if config.impl == "warp":  # it stops each environment by itself, and complains at a limit
            spec.option.iterations = spec.option.ls_iterations = 50
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR
        for geom in spec.geoms:
            if geom.type == mujoco.mjtGeom.mjGEOM_SPHERE:
                geom.name = f"{geom.parent.name}_foot"
        mxu.mjcf.add_terrain(spec, ground, "hfield_floor")
        self._stance = np.array(spec.key("standing").ctrl)
        self._servos = mxu.mjcf.servos_to_motors(spec)
        self._joints = [actuator.target for actuator in spec.actuators]
        self._mj_model = spec.compile()
        self._mjx_model = mjx.put_model(self._mj_model, impl=config.impl)
        sizes = {"naconmax": config.naconmax, "njmax": 80} if config.impl == "warp" else {}
        self._blank = mjx.make_data(self._mj_model, impl=config.impl, **sizes)

    def reset(self, rng):
        rng, key = jax.random.split(rng)
        d, episode = self._new_episode(key)
        zero = jnp.zeros(())
        info = {"rng": rng, "episode": episode, **self._for_brax(zero, zero, zero)}
        metrics = dict.fromkeys(REWARD_WEIGHTS, zero)
        return State(d, self._observe(d, episode), zero, zero, metrics, info)

    def step(self, state, action):
        rng, push_key, kick_key, reset_key = jax.random.split(state.info["rng"], 4)
        episode = state.info["episode"]
        m = self._mjx_model.tree_replace(episode["model"])
        kick = self._config.push_speed * jax.random.normal(kick_key, (2,))
        kick *= jax.random.bernoulli(push_key, self.dt)
        d = state.data.replace(qvel=state.data.qvel.at[:2].add(kick))

        def motor_loop(d, target, delay):
            target, delay = motors.delay_step(delay, target)
            joints = mxu.get_joint_qpos(m, d, self._joints), mxu.get_joint_qvel(m, d, self._joints)
            gains = {"kp": episode["strength"] * self._servos.kp, "kd": self._servos.kd}
            return motors.ideal_pd(motors.Command(pos=target), *joints, **gains), delay

        target = self._stance + 0.4 * action
        d, delay, diverged = self.simulate(m, d, target, motor_loop, episode["delay"])
        touching = mxu.is_touching(m, d, FEET, "geom", each=True)
        air_time, flights = mxu.update_air_time(episode["air_time"], touching, self.dt)
        terms = self._rewards(m, d, episode, action, flights)
        reward = self.dt * sum(REWARD_WEIGHTS[name] * term for name, term in terms.items())

        steps = episode["steps"] + 1
        ground = mxu.ground_height(m, d, d.qpos[:3])
        has_fallen = (mxu.compute_projected_gravity(m, d.qpos)[2] > -0.5) | diverged
        has_fallen |= ground.hit & (d.qpos[2] < ground.height + 0.08)
        done = has_fallen | ~ground.hit | (steps >= self._config.episode_length)
        episode = episode | {"delay": delay, "air_time": air_time, "action": action, "steps": steps}
        d, episode = mxu.reset_where(done, self._new_episode(reset_key), (d, episode))

        done, has_fallen = done.astype(reward.dtype), has_fallen.astype(reward.dtype)
        info = state.info | {"rng": rng, "episode": episode}
        info |= self._for_brax(steps, done, done - has_fallen)
        return State(d, self._observe(d, episode), reward, done, state.metrics | terms, info)

    def simulate(self, m, d, target, motor_loop, delay):
        """Runs one control step. Returns the data, the delay line and whether it diverged."""
        run = mxu.rollout(
            m, d, target[None], substeps=self.n_substeps, controller=motor_loop, carry=delay
        )
        return run.data, run.carry, run.diverged

    def _new_episode(self, key):
        m, config = self._mjx_model, self._config
        keys = jax.random.split(key, 6)
        qpos = mxu.random_configuration(m, keys[0], around="standing", heading=(-np.pi, np.pi))
        qpos = qpos.at[:3].add(jax.random.choice(keys[1], self._spawn_points))
        low, high = jnp.array([config.min_command, config.max_command])
        delay = motors.delay_init(self._stance, nsample=4)
        return mxu.place_on_ground(m, self._blank.replace(qpos=qpos)), {
            "model": mxu.sample_model_fields(m, keys[2], inertia_follows_mass=True, **VARIATIONS),
            "strength": jax.random.uniform(keys[3], (12,), minval=0.9, maxval=1.1),
            "delay": motors.randomize_delay(delay, keys[4], min_lag=0, max_lag=3),
            "command": jax.random.uniform(keys[5], (3,), minval=low, maxval=high),
            "air_time": jnp.zeros(4),
            "action": jnp.zeros(12),
            "steps": jnp.zeros(()),
        }

    def _clock(self, episode):
        phase = 2 * jnp.pi * 2.5 * self.dt * episode["steps"]  # 2.5 strides a second
        return jnp.stack([jnp.sin(phase), jnp.cos(phase)])

    def _observe(self, d, episode):
        m = self._mjx_model
        scan = mxu.height_scan(m, d, "chassis", "body", [-0.2, 0, 0.2, 0.4], [-0.15, 0, 0.15])
        linear, angular = mxu.compute_base_velocity(m, d.qpos, d.qvel)
        return jnp.concatenate(
            [
                *(linear, 0.25 * angular, mxu.compute_projected_gravity(m, d.qpos)),
                mxu.get_joint_qpos(m, d, self._joints) - self._stance,
                0.05 * mxu.get_joint_qvel(m, d, self._joints),
                5 * (d.qpos[2] - 0.2 - scan.height.ravel()),
                *(episode["action"], episode["command"], self._clock(episode)),
            ]
        )

    def _rewards(self, m, d, episode, action, flights):
        command = episode["command"]
        linear, angular = mxu.compute_base_velocity(m, d.qpos, d.qvel)
        points = jnp.vstack([d.qpos[:3], mxu.compute_frame_pose(m, d.qpos, FEET, "geom").pos])
        clearance = points[:, 2] - mxu.ground_height(m, d, points).height
        wanted = 0.014 + 0.05 * jnp.maximum(TROT * self._clock(episode)[0], 0)
        foot_forces = mxu.get_contact_wrench(m, d, FEET, "geom", each=True).force
        return {
            "speed": jnp.exp(-jnp.sum((linear[:2] - command[:2]) ** 2) / 0.2),
            "turning": jnp.exp(-((angular[2] - command[2]) ** 2) / 0.3),
            "gait": jnp.exp(-jnp.sum((clearance[1:] - wanted) ** 2) / 0.003),
            "air_time": jnp.sum(jnp.where(flights > 0, jnp.minimum(flights, 0.2) - 0.1, 0)),
            "tilt": jnp.sum(mxu.compute_projected_gravity(m, d.qpos)[:2] ** 2),
            "crouch": (clearance[0] - 0.2) ** 2,
            "jerk": jnp.sum((action - episode["action"]) ** 2),
            "stamping": jnp.sum(jnp.maximum(foot_forces[:, 2] / 100 - 1, 0)),
        }

    def _for_brax(self, steps, done, truncation):
        """Returns what Brax's trainers read from `info`, and its own wrappers would put there."""
        info = {"steps": steps, "truncation": truncation, "episode_done": done}
        return info | {"episode_metrics": {}}
