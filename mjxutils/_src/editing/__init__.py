"""Model edits that keep the derived constants right, and domain randomization."""
