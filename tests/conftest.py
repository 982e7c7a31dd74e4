import gc
import os
import pathlib

import jax
import mujoco
import pytest

import mjxutils  # (first, so that it silences MJX's notices)
from tests import models

# Tests check values, not speed, so XLA is spared the optimization that would take their time.
_FLAGS = ["--xla_backend_optimization_level=0", os.environ.get("XLA_FLAGS", "")]
if jax.__version__ == "0.12.2":  # XLA aborts on a flag that it does not know
    _FLAGS.insert(0, "--xla_cpu_use_new_xtile_lowering=false")
os.environ["XLA_FLAGS"] = " ".join(_FLAGS)
jax.config.update("jax_enable_x64", True)
# JAX keeps what it traces, which the collector would otherwise search over and over.
gc.set_threshold(100_000)

_DEFAULT_MODELS = pathlib.Path(__file__).parents[2] / "shared" / "models"


@pytest.fixture(scope="session")
def robots_folder():
    folder = pathlib.Path(os.environ.get("MJXUTILS_MODELS", _DEFAULT_MODELS))
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"the real robots are not in {folder}: set MJXUTILS_MODELS")
    return folder


@pytest.fixture(scope="session")
def zoo():
    """The small model that has one of everything, in both engines, at a random state."""
    return models.scene(models.from_xml(models.ZOO))


@pytest.fixture(params=["float64", "float32"])
def tolerance(request):
    """Runs a test in each precision, and gives the error that is promised for it."""
    with jax.enable_x64(request.param == "float64"):
        yield {"float64": 1e-9, "float32": 1e-4}[request.param]


@pytest.fixture(params=[mjxutils, mjxutils.reference], ids=["jax", "reference"])
def lib(request):
    """Runs a test on the JAX functions and on their reference implementations."""
    return request.param


@pytest.fixture
def quiet_engine():
    """Or C would write its warnings about a model into a log file."""
    mujoco.set_mju_user_warning(lambda _: None)
    yield
    mujoco.set_mju_user_warning(None)
