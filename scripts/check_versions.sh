#!/bin/sh
# Usage: check_versions.sh PYTHON [PYTEST_ARGUMENTS]
# In a checkout, runs the tests that must pass on every supported version of MuJoCo and JAX.
set -eu
python=$1
shift
exec "$python" -m pytest tests/compat tests/batching tests/test_promotion.py "$@"
