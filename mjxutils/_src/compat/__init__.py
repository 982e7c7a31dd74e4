"""MJX's private parts, and what differs between versions of JAX."""
