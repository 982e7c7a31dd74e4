"""Inverse kinematics: a Levenberg-Marquardt search, and the derivative of its solution."""
