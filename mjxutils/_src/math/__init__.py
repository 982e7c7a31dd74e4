"""Mathematics that needs no model: rotations, linear algebra, polygons, splines, norms, colors."""
