"""Ground height, contact forces, foot frames and observations for legged robots."""
