#!/bin/sh
# Usage: check_install.sh PYTHON
# Installs the last commit outside the checkout, runs `mjxutils check` on a real robot, and
# differentiates a rollout: from a wheel with the oldest dependencies that we allow, and from a git
# URL with the newest.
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
    env/bin/python -m pip install --quiet --prefer-binary --only-binary numpy,scipy,pillow "$@"
    env/bin/mjxutils check ${robot:+"$robot"} --only 'compute_[bfm]*'
    env/bin/python source/examples/sharding.py
    [ -z "$robot" ] || env/bin/mjxutils export "$robot" --output robot.glb
}

git clone --quiet "$checkout" source
"$python" -m pip wheel --quiet --no-deps ./source
"$python" -c '
import tomllib
for wanted in tomllib.load(open("source/pyproject.toml", "rb"))["project"]["dependencies"]:
    print(wanted.replace(">=", "=="))' >oldest.txt
install_and_check mjxutils-*.whl --constraint oldest.txt
install_and_check "git+file://$scratch/source"
