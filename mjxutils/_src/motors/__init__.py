"""Gearing, servos, DC motors and command delay, on plain arrays."""
