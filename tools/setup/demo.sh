#!/bin/sh
# Packs Fashion-MNIST, trains `cnn` on it and prints the test accuracy.
# Usage: demo.sh PIXMILL OUTPUT_FOLDER
set -eu
pixmill=$1 out=$2
data=${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}

if [ ! -d "$data" ]; then
    echo "$data is missing: run \`make setup demo\`, or set FASHION_MNIST to its folder." >&2
    exit 1
fi

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show "$pixmill" pack "$data/train-images-idx3-ubyte.gz" "$out/train.lmdb" --force
show "$pixmill" pack "$data/t10k-images-idx3-ubyte.gz" "$out/test.lmdb" --force
show "$pixmill" train "$out/train.lmdb" --val "$out/test.lmdb" --model cnn --epochs 2 \
    --out "$out/run" --force
