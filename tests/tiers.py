"""Spreads a test's cases over `make test`, `make test-thorough` and `make test-exhaustive`.

Nearly all of a test's time goes into compiling, so a case costs as much as the programs that it
adds. Every kind of check runs in CI, which is the first two targets. Further settings of the same
check are exhaustive.
"""

import pytest


def in_tiers(cases, *, quick=1, thorough=0):
    """Parameters of which the first `quick` have no marker, and the next `thorough` have that one.

    The rest are exhaustive. `cases` is a dict by id, or a sequence of values that print as their
    ids. A test that takes several parameters gets each case as one tuple.
    """
    if not isinstance(cases, dict):
        cases = {getattr(case, "__name__", str(case)): case for case in cases}
    parameters = []
    for index, (name, case) in enumerate(cases.items()):
        if index < quick:
            marks = ()
        elif index < quick + thorough:
            marks = pytest.mark.thorough
        else:
            marks = pytest.mark.exhaustive
        parameters.append(pytest.param(case, id=name, marks=marks))
    return parameters


def precisions(first, *, quick=1, thorough=0):
    """A decorator that puts the two cases of the `tolerance` fixture in tiers, `first` first."""
    order = [first, "float32" if first == "float64" else "float64"]
    cases = in_tiers(order, quick=quick, thorough=thorough)
    return pytest.mark.parametrize("tolerance", cases, indirect=True)
