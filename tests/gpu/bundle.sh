#!/bin/sh
# bundle.sh FOLDER FILE...: packs programs and modules into FOLDER.tar.gz, with check.py and all the
# libraries that they need, but for those of the C and C++ runtimes and of a GPU's vendor.
set -eu
bundle=$1
shift
cases=/usr/share/libonnx-testdata/data

rm -rf "$bundle" "$bundle.tar.gz"
mkdir -p "$bundle/bin" "$bundle/lib"
cp "$@" "$bundle/bin"
strip --strip-debug "$bundle"/bin/*
cp tests/gpu/*.py tests/bench/peers/train_with_pytorch.py "$bundle"

# Open MPI is the machine's own, and must not get our copies of what it needs.
needed=$(for file; do [ "${file##*/}" = pixmill-mpi.so ] || ldd "$file"; done)
if echo "$needed" | grep 'not found' >&2; then exit 1; fi
echo "$needed" | awk '$2 == "=>" { print $3 }' | sort -u |
    grep -Ev '/(lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|cuda|nccl)\.so|ld-linux)' |
    xargs cp -L -t "$bundle/lib"

if [ -d "$cases/node" ]; then cp -R "$cases/node" "$bundle/onnx"; fi

tar -czf "$bundle.partial" -C "$(dirname "$bundle")" "$(basename "$bundle")"
mv "$bundle.partial" "$bundle.tar.gz"
rm -rf "$bundle"
du -h "$bundle.tar.gz"
