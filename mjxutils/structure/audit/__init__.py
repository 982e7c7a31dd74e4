"""Where MJX's JAX back end refuses a model, or simulates it differently from C."""
