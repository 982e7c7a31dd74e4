"""Static facts of a model, worked out in NumPy while JAX traces."""
