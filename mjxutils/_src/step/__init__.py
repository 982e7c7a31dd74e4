"""A differentiable physics step, rollouts and linearization.

Start with `step.py` and `forward.py`. Most other files replace a stage of MJX's pipeline with one
that has the same values and better derivatives.
"""
