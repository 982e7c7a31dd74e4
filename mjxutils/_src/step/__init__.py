"""A differentiable physics step, rollouts and linearization."""
