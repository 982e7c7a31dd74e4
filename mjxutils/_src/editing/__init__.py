"""Model edits that keep the derived fields up to date, and domain randomization."""
