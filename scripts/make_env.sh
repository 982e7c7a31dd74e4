#!/bin/sh
# Usage: make_env.sh FOLDER [PYTHON [REQUIREMENT...]]
# Makes an environment with the package in it. Without PYTHON it tries those on the PATH and
# under pyenv, newest first, since the newest may lack venv or have no wheels of JAX or MuJoCo.
set -eu
folder=$1
chosen=${2:-}
shift $(($# < 2 ? $# : 2))

candidates() {
    if [ -n "$chosen" ]; then
        echo "$chosen"
        return
    fi
    IFS=:
    for bin in $PATH "${PYENV_ROOT:-$HOME/.pyenv}"/versions/*/bin; do
        for python in "$bin"/python3 "$bin"/python3.[1-9][0-9]; do
            if [ -x "$python" ]; then echo "$python"; fi
        done
    done
}

# Prints the minor version and the real path, if the interpreter runs and is new enough.
describe='import os, sys
assert sys.version_info >= (3, 11)
print(sys.version_info[1], os.path.realpath(sys.executable))'

usable=$(candidates | while read -r python; do
    "$python" -c "$describe" 2>/dev/null || true
done | sort -u | sort -rn)

while read -r minor python; do
    [ -n "$python" ] || continue
    echo "Installing into $folder with Python 3.$minor" >&2
    if "$python" -m venv --clear "$folder" &&
        "$folder/bin/python" -m pip install -qq --prefer-binary --editable . "$@" </dev/null; then
        exit 0
    fi
done <<LIST
$usable
LIST

echo "Could not install with ${chosen:-any Python here}: it takes Python 3.11 or later, with venv." >&2
exit 1
