#!/bin/sh
# Usage: check_install.sh PYTHON
# Installs the last commit outside the checkout, and runs `mjxutils check` on a real robot: from a
# wheel with the oldest dependencies that we allow, which also get the tests of every version, and
# from a git URL with the newest, which also differentiate a sharded rollout.
set -eu
python=$1
checkout=$(cd "$(dirname "$0")/.." && pwd)
robot=${MJXUTILS_MODELS:-$checkout/../shared/models}/iiwa14/iiwa14.xml
[ -f "$robot" ] || robot=
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

install_and_check() {
    "$python" -m venv --clear env
    env/bin/python -m pip install -qq --prefer-binary --only-binary numpy,scipy,pillow "$@"
    env/bin/mjxutils check ${robot:+"$robot"} --only 'compute_[bfm]*'
    [ -z "$robot" ] || env/bin/mjxutils export "$robot" --output robot.glb
}

git clone --quiet "$checkout" source
"$python" -m pip wheel --quiet --no-deps ./source
"$python" -c '
import tomllib
for wanted in tomllib.load(open("source/pyproject.toml", "rb"))["project"]["dependencies"]:
    print(wanted.replace(">=", "=="))' >oldest.txt
install_and_check mjxutils-*.whl pytest --constraint oldest.txt
(cd source && sh scripts/check_versions.sh ../env/bin/python --quiet)
install_and_check "git+file://$scratch/source"
env/bin/python source/examples/sharding.py
