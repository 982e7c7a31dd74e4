"""The comparison that the other tests rely on fails when it should."""

import numpy as np
import pytest

import mjxutils as mxu
from tests.oracles import assert_close

POS = np.array([1.0, 2, 3])
QUAT = np.array([1.0, 0, 0, 0])
POSE = mxu.Pose(POS, QUAT)
MISMATCHES = {
    "another named tuple": (mxu.types.Wrench(POS, QUAT), POSE),
    "another named tuple in a list": ([mxu.types.Wrench(POS, QUAT)], [POSE]),
    "a plain tuple for a named one": ((POS, QUAT), POSE),
    "another key": ({"pos": POS}, {"position": POS}),
    "another nesting": ((POS, (POS, POS)), ((POS, POS), POS)),
    "another length": (POSE, (POS,)),
    "a shape that broadcasts": (POS[None], POS),
    "a small leaf beside a large one": ((1e9 * POS, QUAT + 1e-8), (1e9 * POS, QUAT)),
    "NaN on both sides": (np.nan * POS, np.nan * POS),
}


@pytest.mark.parametrize(("actual", "expected"), MISMATCHES.values(), ids=MISMATCHES)
def test_a_mismatch_fails(actual, expected):
    with pytest.raises(AssertionError):
        assert_close(actual, expected)


@pytest.mark.parametrize("expected", [POSE, (POS, QUAT), [[1, 2, 3], [1, 0, 0, 0]]])
def test_a_named_tuple_matches_its_type_or_a_literal(expected):
    assert_close(mxu.Pose(POS + 1e-9, QUAT), expected)
