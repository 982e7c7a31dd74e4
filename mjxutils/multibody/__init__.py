"""Kinematics of a model in JAX: frames, Jacobians and configurations."""
