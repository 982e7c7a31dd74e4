"""Rewrites a model as one plain MJCF file, which other simulators can import."""
