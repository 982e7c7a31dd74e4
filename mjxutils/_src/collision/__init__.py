"""The pairs of geoms that may collide, and ray casts against primitives, meshes and terrain."""
