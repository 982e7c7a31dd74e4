"""Trains the environment of `quadruped.py` with Brax's PPO, and prints the return as it rises.

Brax 0.14 needs a JAX before 0.10: `pip install playground "jax<0.10"`.
"""

import argparse
import functools

from brax.envs.wrappers.training import VmapWrapper
from brax.training.agents.ppo import networks
from brax.training.agents.ppo import train as ppo
from quadruped import Quadruped, default_config


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--impl", choices=["jax", "warp"], default="jax")
    parser.add_argument("--steps", type=int, default=2_000_000, help="control steps in all")
    parser.add_argument("--envs", type=int, default=512, help="a multiple of 8")
    parser.add_argument("--evals", type=int, default=6)
    args = parser.parse_args()

    def report(steps, metrics):
        print(f"{steps:>10} steps: return {metrics['eval/episode_reward']:.2f}", flush=True)

    config = default_config()
    config.impl = args.impl
    config.naconmax = 16 * args.envs
    ppo.train(
        Quadruped(config),
        wrap_env_fn=lambda env, **_: VmapWrapper(env),  # it randomizes and restarts by itself
        num_timesteps=args.steps,
        episode_length=config.episode_length,
        num_envs=args.envs,
        num_eval_envs=min(args.envs, 128),
        num_evals=args.evals,
        deterministic_eval=True,
        unroll_length=20,
        num_minibatches=8,
        batch_size=args.envs // 8,
        num_updates_per_batch=4,
        learning_rate=1e-3,
        max_grad_norm=1.0,
        discounting=0.97,
        entropy_cost=1e-3,
        normalize_observations=True,
        network_factory=functools.partial(
            networks.make_ppo_networks,
            policy_hidden_layer_sizes=(64, 64),
            value_hidden_layer_sizes=(128, 128),
        ),
        progress_fn=report,
    )


if __name__ == "__main__":
    main()
