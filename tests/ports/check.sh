#!/bin/sh
# sh tests/ports/check.sh FOLDER [VARIABLE=VALUE...]
# Builds in FOLDER with other variables for make, such as CC=clang, runs the unit tests whose
# results might depend on them, and compares pixels with the usual build's. RUN names an emulator.
set -eu
[ $# -gt 0 ] || { echo "usage: sh $0 FOLDER [VARIABLE=VALUE...]" >&2; exit 2; }
folder=$1
shift
units=$(cd tests/unit && ls core/test_*.c store/test_*.c record/test_*.c codec/test_*.c \
    transforms/test_*.c datasets/test_loader*.c train/test_ops.c train/test_cpu*.c |
    sed 's|.*/test_\(.*\)\.c|unit-\1|')

make -s build/pixmill
make -k WERROR=1 BUILD="$folder" "$@" all $units
python3 tests/ports/same_pixels.py build/pixmill ${RUN:-} "$folder/pixmill"
