#!/bin/sh
# sh tests/ports/avx512.sh KERNEL [UNIT_TEST[:PATTERN]...]
# Runs unit tests on an emulated processor with AVX-512: Bochs boots the Linux image KERNEL, with
# no disk or network, and with the tests and their libraries in memory. See docs/portability.md.
set -eu
[ -r "${1:-}" ] || { echo "usage: sh $0 KERNEL [UNIT_TEST[:PATTERN]...]" >&2; exit 2; }
kernel=$1
shift
[ $# -gt 0 ] || set -- 'ops:*reference' 'cpu:*gradients*' 'cpu:*accurate*' cpu_shapes
build=${BUILD:-build}
work=$build/ports/avx512
root=$work/root

programs="$build/pixmill $(for test; do echo "$build/tests/${test%%:*}"; done | sort -u)"
make -s BUILD="$build" all $programs
programs="$programs $(find "$build"/pixmill-*.so -name '*-openblas.so' -o -name '*-onednn.so')"

rm -rf "$work"
mkdir -p "$root/bin" "$root/dev" "$root/proc" "$root/tmp" "$root/libraries" "$work/disc"
cp $programs "$(command -v busybox)" "$root/bin"
strip --strip-debug "$root"/bin/*
cp --parents /lib64/ld-linux-x86-64.so.2 "$root"
ldd $programs | awk '$2 == "=>" && !seen[$1]++ { print $3 }' | xargs cp -t "$root/libraries"

cat >"$root/init" <<EOF
#!/bin/busybox sh
export LD_LIBRARY_PATH=/libraries $(env | grep -E '^(PIXMILL_TEST_[A-Z]*|ONEDNN_VERBOSE)=' | xargs)
busybox mount -t proc proc /proc
pixmill devices | busybox grep ^cpu
set -f
for test in $*; do
    case \$test in *:*) pattern=\${test#*:} ;; *) pattern=* ;; esac
    PIXMILL_TEST_FILTER=\$pattern \${test%%:*} || failed=1
done
[ \$failed ] || echo 'All passed.'
busybox sleep 1 # for the serial port to drain
busybox poweroff -f
EOF
chmod +x "$root/init"
(cd "$root" && find . | cpio --quiet -o -H newc) >"$work/disc/initrd"

cp "$kernel" "$work/disc/linux"
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 "$work/disc"
# Linux finds Bochs's compacted XSAVE area inconsistent, and would then turn AVX off altogether.
echo 'default linux initrd=initrd console=ttyS0,115200 quiet mitigations=off' \
    'clearcpuid=xsaves,xsavec cryptomgr.notests' >"$work/disc/isolinux.cfg"
cd "$work"
genisoimage -quiet -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table -o disc.iso disc

cat >bochsrc <<EOF
cpu: model=corei7_skylake_x, ips=200000000, reset_on_triple_fault=0
memory: guest=1024, host=1024
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console.log
display_library: term
speaker: enabled=0
sound: driver=dummy
log: bochs.log
panic: action=fatal
EOF
# Debian's Bochs starts in its debugger, and always ends with a failure.
echo continue | TERM=dumb timeout "${TIME_LIMIT:-1800}" bochs -q -f bochsrc >screen.log 2>&1 || true
cat console.log
grep -q 'AVX-512' console.log && grep -q 'All passed' console.log
