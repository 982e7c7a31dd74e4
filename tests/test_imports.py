"""Imports go one way, and importing the package is cheap."""

import ast
import graphlib
import importlib
import inspect
import subprocess
import sys

from tests.public_names import MODULES

# For each folder of `_src` or public module, what it may import besides itself.
# The table in docs/architecture.md says the same.
EVERYONE_MAY_IMPORT = {"types", "validation", "user_warnings", "compat"}
MAY_IMPORT = {
    "types": set(),
    "validation": set(),
    "user_warnings": set(),
    "compat": set(),
    "math": set(),
    "model": {"math"},
    "batching": {"math"},
    "finite_diff": {"math"},
    "motors": {"math", "batching"},
    "kinematics": {"math", "model"},
    "collision": {"math", "model", "kinematics", "batching"},
    "terrain": {"math", "model"},
    "dynamics": {"math", "model", "kinematics", "batching"},
    "control": {"math", "model", "step"},
    "ik": {"math", "model", "kinematics", "batching", "collision"},
    "locomotion": {"math", "model", "kinematics", "collision"},
    "step": {"math", "model", "kinematics", "dynamics", "finite_diff", "batching", "collision"},
    "editing": {"math", "model", "kinematics", "dynamics", "collision"},
    "audit": {"model", "collision"},
    "mjcf": {"model", "collision", "audit"},
    "reference": {"model", "editing"},  # for names and lists of fields, never for arithmetic
    **{namespace: {"math"} for namespace in ("rotations", "norms", "linalg", "colors")},
    "geometry": {"math", "locomotion"},
}


def layer(module):
    return module.removeprefix("mjxutils.").removeprefix("_src.").split(".")[0]


def imported_modules(module):
    for node in ast.walk(ast.parse(inspect.getsource(importlib.import_module(module)))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_layers_have_no_cycle():
    graphlib.TopologicalSorter(MAY_IMPORT).prepare()


def test_imports_go_one_way():
    violations = []
    for module in MODULES:
        own = layer(module)
        if own in ("cli", "_src"):
            continue
        allowed = MAY_IMPORT[own] | EVERYONE_MAY_IMPORT | {own}
        for imported in imported_modules(module):
            if imported.startswith("mjxutils.") and layer(imported) not in allowed:
                violations.append(f"{module} imports {imported}")
    assert violations == []


def test_importing_loads_no_heavy_package_that_mjx_does_not():
    script = "import sys, mujoco.mjx; old = {*sys.modules}\n"
    script += "import mjxutils; print(*{*sys.modules} - old)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    loaded = output.splitlines()[-1].split()
    packages = {name.split(".")[0] for name in loaded} - sys.stdlib_module_names
    chex_and_its_needs = {"chex", "absl", "toolz", "tlz", "typing_extensions"}
    assert packages <= {"mjxutils", "jax", "scipy", *chex_and_its_needs}
    assert not [name for name in loaded if name.startswith(("scipy.stats", "scipy.signal"))]
