#!/bin/sh
# Installs the peers in a private environment, and runs the benchmarks there.
# Usage: run.sh BUILD_FOLDER PHOTOS; JOBS may name some jobs, and PEERS another environment.
set -eu
build=$1 photos=$2 here=$(dirname "$0")
peers=${PEERS:-$build/peers}

if [ ! -d "$photos" ]; then
    echo "Usage: make bench PHOTOS=folder-of-jpegs" >&2
    exit 2
fi
if ! cmp -s "$here/requirements.txt" "$peers/installed.txt"; then
    echo "Installing the peers in $peers; this takes a few minutes and several GB."
    "${PYTHON:-python3}" -m venv "$peers"
    "$peers/bin/pip" install --quiet -r "$here/requirements.txt"
    cp "$here/requirements.txt" "$peers/installed.txt"
fi
# shellcheck disable=SC2086
exec "$peers/bin/python" "$here/bench.py" "$build/pixmill" "$photos" ${JOBS:-}
