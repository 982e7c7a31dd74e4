"""The rows of MuJoCo's soft constraints (Todorov, 2014). Start with `rows.py` and `assemble.py`."""
