"""`diagnose` and its checks, which are grouped by what they look at."""
