"""The pairs of geoms that may collide, the distances between geoms, and ray casts."""
