"""MJCF for other simulators: one file, with nothing left to defaults or inheritance."""
