"""Which geoms may collide, and where rays meet shapes."""
