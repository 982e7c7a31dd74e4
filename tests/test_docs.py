"""The docstrings and the manual are complete and current, and their examples run."""

import doctest
import functools
import importlib
import inspect
import pathlib
import re

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils.cli.robots import HUMANOID
from scripts import update_docs
from tests.public_names import CLASSES, FUNCTIONS, MODULES, REFERENCE_FUNCTIONS, find

ROOT = pathlib.Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def documented(member, section):
    """The names that a section of a Google-style docstring lists."""
    found = re.search(rf"^{section}:\n((?: .*\n?)*)", inspect.getdoc(member), re.MULTILINE)
    return re.findall(r"^ {4}\*{0,2}(\w+):", found[1], re.MULTILINE) if found else []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_documents_its_arguments_and_result_with_an_example(name):
    function = find(name)
    signature = inspect.signature(function)
    docstring = inspect.getdoc(function)
    assert documented(function, "Args") == list(signature.parameters)
    assert "\nReturns:\n" in docstring or signature.return_annotation is None
    assert ">>> " in docstring.partition("\nExample:\n")[2]


@pytest.mark.parametrize("name", CLASSES)
def test_class_documents_its_fields(name):
    member = find(name)
    fields = set(inspect.get_annotations(member))
    assert vars(member)["__doc__"]
    assert {x for x in fields if not x.startswith("_")} <= set(documented(member, "Attributes"))


def test_reference_functions_have_docstrings():
    assert [name for name in REFERENCE_FUNCTIONS if not find(name).__doc__] == []


def test_every_function_and_class_is_in_the_manual():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/api/*.md"))
    listed = re.findall(r"^::: mjxutils\.([\w.]+)$", manual, re.MULTILINE)
    shown = [find(name) for name in listed]
    assert [name for name in FUNCTIONS + CLASSES if find(name) not in shown] == []


def test_the_table_of_other_names_leads_to_ours():
    rows = [line.split(" | ") for line in (ROOT / "docs/names.md").read_text().splitlines()]
    names = re.findall(r"`([\w.]+)`", " ".join(row[1] for row in rows if len(row) > 1))
    assert len(names) > 50
    assert all(callable(find(name)) for name in names)


def test_tables_from_the_source_are_current():
    for page, text in update_docs.current_pages():
        assert page.read_text() == text, "run make docs"


@functools.cache
def example_names():
    """What the docstrings' examples may use without defining it."""
    mj_model = mujoco.MjModel.from_xml_path(str(HUMANOID))
    m = mjx.put_model(mj_model)
    d = jax.jit(lambda d: mxu.refresh_kinematics(m, d))(mjx.make_data(mj_model))
    modules = {"jax": jax, "jnp": jnp, "np": np, "mujoco": mujoco, "mjx": mjx, "mxu": mxu}
    return modules | {"mj_model": mj_model, "m": m, "d": d}


def has_examples(module):
    return ">>> " in inspect.getsource(importlib.import_module(module))


# `MjxutilsWarning` names the package as its module, so doctest finds its example there.
WITH_EXAMPLES = [x.removesuffix("._src.user_warnings") for x in MODULES if has_examples(x)]


@pytest.mark.thorough
@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstring_examples(module):
    with jax.enable_x64(False):
        result = doctest.testmod(
            importlib.import_module(module),
            globs=example_names(),
            optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS,
        )
    assert result.attempted > 0
    assert result.failed == 0


@pytest.mark.thorough
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_manual_examples(page):
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), {})
