"""The rules of `diagnose`, by what they look at."""
