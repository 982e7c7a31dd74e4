"""A differentiable physics step, rollouts and linearization.

Start with `step.py` and `forward.py`. `newton.py` is the constraint solver, and
`solver_derivative.py` its derivative.
"""
