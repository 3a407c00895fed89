#!/bin/sh
# Builds a wheel that carries its libraries. Usage: wheel.sh PYTHON_OF_THE_TOOLS OUTPUT_FOLDER
set -eu
python=$1 output=$2
plain=$(mktemp -d)
trap 'rm -rf "$plain"' EXIT

# These must match the machine's drivers or its cluster, so they are the machine's own.
left_out=
for library in cuda cudart cublas cublasLt cudnn nvrtc nccl OpenCL mpi mpich; do
    left_out="$left_out --exclude lib$library.so*"
done

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$plain" .
set -- "$plain"/*.whl
set -f
# shellcheck disable=SC2086
AUDITWHEEL_ZIP_COMPRESSION_LEVEL=0 PATH=$(dirname "$python"):$PATH \
    "$python" -m auditwheel repair $left_out --wheel-dir "$plain/repaired" "$1"
set +f
"$python" tools/python/add_licences.py "$plain"/repaired/*.whl "$output"
