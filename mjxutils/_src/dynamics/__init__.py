"""The mass matrix and inverse dynamics, from `qpos`, `qvel` and `qacc` alone."""
