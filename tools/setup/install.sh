#!/bin/sh
# For `make install` and `make uninstall`, which put the folders in the environment.
#     install.sh install BUILD LIBRARIES...    with what the static library needs
#     install.sh uninstall
set -eu
umask 022

for folder in "${PREFIX:-/}" "$BINDIR" "$LIBDIR" "$INCLUDEDIR" "$MANDIR" "$PKGCONFIGDIR" "$COMPLETIONDIR"; do
    case $folder in
    /*) ;;
    *) echo "Folders to install in must be absolute, and '$folder' is not." >&2 && exit 2 ;;
    esac
done

version=$(sed -n 's/^#define PX_VERSION "\(.*\)"$/\1/p' include/pixmill/core.h)
lib=$DESTDIR$LIBDIR
modules=$lib/pixmill
headers=$DESTDIR$INCLUDEDIR/pixmill
command=$DESTDIR$BINDIR/pixmill
pc_file=$DESTDIR$PKGCONFIGDIR/pixmill.pc
man_page=$DESTDIR$MANDIR/man1/pixmill.1
completion=$DESTDIR$COMPLETIONDIR/pixmill

# Patterns, so that the modules and headers of another build or release go too.
remove_files() {
    rm -f "$command" "$modules/pixmill" "$modules"/pixmill-*.so "$headers"/*.h "$pc_file" \
        "$lib/libpixmill.a" "$lib/libpixmill.so" "$lib/$SONAME" "$lib/$SONAME".* \
        "$man_page" "$completion"
}

# A folder as pkg-config wants it: below ${prefix} where it can be, so that the tree may move.
pc_path() {
    case $1 in
    "$PREFIX"/*) printf '%s' "\${prefix}" && set -- "${1#"$PREFIX"}" ;;
    esac
    printf '%s\n' "$1" | sed 's/[ #"'\''\\]/\\&/g'
}

# A program with the static library finds the modules through its run path.
describe_for_pkg_config() {
    cat <<END
prefix=$(pc_path "$PREFIX")
libdir=$(pc_path "$LIBDIR")
includedir=$(pc_path "$INCLUDEDIR")
moduledir=\${libdir}/pixmill

Name: Pixmill
Description: Checked image datasets, fast loading and training
Version: $version
Cflags: -I\${includedir}
Libs: -L\${libdir} -lpixmill
Libs.private: -Wl,-rpath,\${libdir} $*
END
}

# Whether this is no staged install, and the dynamic linker's cache covers the library's folder.
is_cached() {
    [ -z "$DESTDIR" ] && ldconfig -vNX 2>/dev/null | sed -n 's|^\(/[^:]*\):.*|\1|p' |
        xargs -r realpath | grep -qxF "$(realpath -m "$LIBDIR")"
}

copy_files() {
    build=$1
    shift
    mkdir -p "$modules" "$headers" "${command%/*}" "${pc_file%/*}" "${man_page%/*}" "${completion%/*}"
    remove_files
    install -m 644 include/pixmill/*.h "$headers"
    install -m 644 "$build/libpixmill.a" "$lib"
    install -m 755 "$build/$SONAME" "$lib/$SONAME.${version#*.}"
    ln -s "$SONAME.${version#*.}" "$lib/$SONAME"
    ln -s "$SONAME" "$lib/libpixmill.so"
    # The command lies among the modules, and so finds them wherever the folders are.
    install -m 755 "$build/pixmill" "$build"/pixmill-*.so "$modules"
    ln -sr "$modules/pixmill" "$command"
    describe_for_pkg_config "$@" >"$pc_file"
    $RUN "$build/pixmill" --man-page >"$man_page"
    $RUN "$build/pixmill" --bash-completion >"$completion"
}

PATH=$PATH:/usr/sbin:/sbin
if [ "$1" = install ]; then
    shift
    copy_files "$@"
    echo "Installed Pixmill $version as $command"
else
    remove_files
    rmdir "$modules" "$headers" 2>/dev/null || true
fi
if is_cached; then ldconfig || echo "Run ldconfig as root, so that programs find the library." >&2; fi
