"""Ground height, contact forces and observations for legged robots."""
