"""Rigid-body dynamics and their derivatives, from a state alone and without contacts."""
