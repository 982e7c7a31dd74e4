"""Access to MJX's private parts, and workarounds for differences between versions of JAX."""
