"""Generators of terrain, and their conversion to a model's height field."""
