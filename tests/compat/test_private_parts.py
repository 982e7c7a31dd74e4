"""A newer MJX warns once, and one that lacks a private part raises only where that is needed."""

import subprocess
import sys
import warnings

import jax
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils._src.compat import mjx_private, private_parts, versions
from tests.models import from_xml
from tests.step.derivative_cases import LIMITED_HINGE

WITHOUT_A_MODULE = """
import sys
from mujoco import mjx
del mjx._src.collision_driver
sys.modules["mujoco.mjx._src.collision_driver"] = None
import mjxutils
"""


@pytest.fixture
def hinge():
    mj_model = from_xml(LIMITED_HINGE)
    return mjx.put_model(mj_model), mjx.make_data(mj_model)


def test_the_import_needs_no_private_part():
    subprocess.run([sys.executable, "-c", WITHOUT_A_MODULE], check=True)


def test_a_missing_function_is_named(hinge, monkeypatch):
    monkeypatch.delattr("mujoco.mjx._src.constraint.make_efc_type")
    with pytest.raises(
        NotImplementedError, match=r"mujoco-mjx .* has no constraint\.make_efc_type"
    ):
        jax.eval_shape(lambda: mxu.forward(*hinge))


def test_a_missing_field_is_named(hinge):
    _, d = hinge
    with pytest.raises(NotImplementedError, match=r"has no Data\._impl\.moved"):
        mjx_private.with_fields(d, moved=d.qpos)


def test_a_newer_mjx_warns_once_where_its_private_parts_are_used(hinge, monkeypatch):
    m, d = hinge
    monkeypatch.setattr(versions, "MUJOCO", (4, 3))
    private_parts._warn_once_if_untested.cache_clear()
    with warnings.catch_warnings(action="error", category=mxu.MjxutilsWarning):
        jax.eval_shape(lambda: mxu.compute_mass_matrix(m, d.qpos))
    with pytest.warns(mxu.MjxutilsWarning, match="not tested with mujoco-mjx") as caught:
        jax.eval_shape(lambda: mxu.step(m, mxu.forward(m, d)))
    assert [each.filename for each in caught if each.category is mxu.MjxutilsWarning] == [__file__]
