"""The package's shape: its imports, its twins and its examples."""

import ast
import doctest
import importlib
import inspect
import pathlib
import pkgutil
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import mujoco
import pytest
from mujoco import mjx

import mjxutils as mxu
from mjxutils.cli.cases import CASES
from mjxutils.cli.robots import HUMANOID
from scripts import update_docs

ROOT = pathlib.Path(__file__).parents[1]

MAY_IMPORT = {
    "types": set(),
    "_mjx": set(),
    "_checks": set(),
    "numerics": set(),
    **{name: {"numerics"} for name in ("rotations", "norms", "geometry", "linalg", "colors")},
    "actuators": {"numerics"},
    "motors": {"actuators"},
    "mjcf": {"structure"},
    "structure": {"_mjx"},
    "reference": {"structure"},
    "multibody": {"numerics", "structure"},
    "simulation": {"numerics", "structure", "multibody", "_mjx"},
}
MODULES = [
    module.name
    for module in pkgutil.walk_packages(mxu.__path__, "mjxutils.")
    if module.name != "mjxutils.__main__"
]


def public_functions(namespace):
    return [name for name in namespace.__all__ if inspect.isfunction(getattr(namespace, name))]


FUNCTIONS = public_functions(mxu) + [
    f"{namespace}.{name}"
    for namespace in ("rotations", "motors", "norms", "geometry", "linalg", "colors")
    for name in public_functions(getattr(mxu, namespace))
]
RANDOM = {"random_configuration", "motors.randomize_delay", "randomize_model"}
ABOUT_JAX = {"check_gradient", "audit_model", "get_edit_rule", "get_model_into", "make_editable"}
# These follow MJX's contacts, which are not C's.
SIMULATED = {
    *("step", "forward", "solver_residual", "rollout", "linearize", "transition_fd"),
    *("get_constraint_jacobian", "mul_jac_vec", "mul_jac_t_vec"),
    *("is_touching", "get_contact_wrench", "get_center_of_pressure", "get_actuator_power"),
}
WITH_A_TWIN = sorted(set(FUNCTIONS) - RANDOM - ABOUT_JAX)


def test_imports_go_one_way():
    for name in MODULES:
        layer = name.split(".")[1]
        if layer == "cli":
            continue
        nodes = list(ast.walk(ast.parse(inspect.getsource(importlib.import_module(name)))))
        imported = [a.name for n in nodes if isinstance(n, ast.Import) for a in n.names]
        imported += [
            f"{n.module}.{a.name}" for n in nodes if isinstance(n, ast.ImportFrom) for a in n.names
        ]
        layers = {path.split(".")[1] for path in imported if path.startswith("mjxutils.")}
        assert layers <= MAY_IMPORT[layer] | {layer, "types", "_checks"}, name


def find(namespace, name):
    for part in name.split("."):
        namespace = getattr(namespace, part)
    return namespace


@pytest.mark.parametrize("name", WITH_A_TWIN)
def test_twin_takes_the_same_arguments(name):
    def arguments(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    ours, twin = find(mxu, name), find(mxu.reference, name)
    assert ours is not twin
    assert arguments(ours) == arguments(twin)


def test_check_covers_every_jax_function_that_has_a_twin():
    in_jax = {name for name in WITH_A_TWIN if ".structure." not in find(mxu, name).__module__}
    assert set(CASES) == in_jax - SIMULATED - {"linalg.band_nonzeros"}


def test_every_function_is_in_the_manual():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/api/*.md"))
    listed = set(re.findall(r"^::: mjxutils\.([\w.]+)$", manual, re.MULTILINE))
    names = FUNCTIONS + [f"mjcf.{name}" for name in public_functions(mxu.mjcf)]
    assert [name for name in names if name not in listed] == []


def test_the_table_of_other_names_leads_to_ours():
    rows = [line.split(" | ") for line in (ROOT / "docs/names.md").read_text().splitlines()]
    names = re.findall(r"`([\w.]+)`", " ".join(row[1] for row in rows if len(row) > 1))
    assert len(names) > 50
    assert all(callable(find(mxu, name)) for name in names)


def test_importing_loads_no_heavy_package_that_mjx_does_not():
    script = "import sys, mujoco.mjx; old = {*sys.modules}\n"
    script += "import mjxutils; print(*{*sys.modules} - old)"
    loaded = (
        subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1].split()
    )
    packages = {name.split(".")[0] for name in loaded} - sys.stdlib_module_names
    assert packages <= {"mjxutils", "jax", "scipy"}
    assert not [name for name in loaded if name.startswith(("scipy.stats", "scipy.signal"))]


def test_docstring_examples():
    mj_model = mujoco.MjModel.from_xml_path(str(HUMANOID))
    m = mjx.put_model(mj_model)
    d = jax.jit(lambda d: mxu.refresh_kinematics(m, d))(mjx.make_data(mj_model))
    names = {"jax": jax, "jnp": jnp, "mxu": mxu, "m": m, "d": d}
    results = [doctest.testmod(importlib.import_module(name), globs=names) for name in MODULES]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 0


def test_tables_from_the_source_are_current():
    for page, text in update_docs.current_pages():
        assert page.read_text() == text, "run make docs"


PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual_examples(page):
    exec("\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)), {})
