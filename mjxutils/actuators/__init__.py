"""Gearbox physics and motor models, on arrays alone."""
