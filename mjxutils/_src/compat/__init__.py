"""Access to MJX's private parts, and every difference between versions of JAX and MuJoCo."""
