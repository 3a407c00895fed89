#!/bin/sh
# sh tests/ports/aarch64.sh ROOT [VARIABLE=VALUE...]
# Runs check.sh cross-compiled, under QEMU. ROOT has Debian's arm64 libraries and their headers.
set -eu
triple=aarch64-linux-gnu
[ -d "${1:-}/usr/lib/$triple" ] || { echo "usage: sh $0 ROOT [VARIABLE=VALUE...]" >&2; exit 2; }
root=$(realpath "$1")
shift
lib=$root/usr/lib/$triple
libraries=$lib:$root/lib/$triple:$lib/openblas-pthread
packages=$lib/pkgconfig:$lib/openblas-pthread/pkgconfig:$root/usr/share/pkgconfig

export RUN="qemu-aarch64 -L $root -E LD_LIBRARY_PATH=$libraries"
exec sh tests/ports/check.sh build/ports/aarch64 CC=$triple-gcc AR=$triple-ar \
    PKG_CONFIG="env PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$packages pkg-config" \
    CPPFLAGS="-idirafter $root/usr/include -idirafter $root/usr/include/$triple" \
    LDFLAGS="-L$lib -Wl,-rpath-link,$libraries" "$@"
