"""Where MJX's JAX back end rejects a model, or simulates it differently from the C engine."""
