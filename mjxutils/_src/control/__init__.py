"""Optimal control on top of the step."""
