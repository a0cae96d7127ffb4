#!/bin/bash
# routes.sh ROUTE BUILD: uses libinfer from outside the checkout, as built in the folder BUILD.
#   installed    Installs, moves the tree, and runs the command and two programs built against it.
#   deb          Makes the Debian package, and runs the command unpacked from it.
#   subproject   Configures a parent project, and looks at the commands that it would run.
#   embedded     Builds and runs that parent too, which compiles the whole library again.
set -euo pipefail
source=$(realpath "$(dirname "$0")/../..")
build=$(realpath "$2")
model=$source/examples/digits/model.onnx
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$source/tests/packaging/consumer" .

fail() {
  echo "$1" >&2
  exit 1
}

check_shared_library() {
  [[ $(readelf -d "$1") == *"soname: [libinfer.so.0]"* ]] || fail "wrong soname"
  # Every export is a C function, or bears a name that the public headers mark with INFER_API.
  nm -DC --defined-only --format=just-symbols "$1" | sed -E 's/^infer::(\w+).*/\1/' | sort -u |
    while read -r name; do
      [[ $name == infer_* ]] || grep -rqE "INFER_API .*\b$name\b" moved/include ||
        fail "$name is exported"
    done
}

case $1 in
  installed)
    cmake --install "$build" --prefix first >/dev/null
    mv first moved
    moved/bin/infer bench "$model" --seconds 0
    PKG_CONFIG_PATH=$(find "$work/moved" -name pkgconfig)
    export PKG_CONFIG_PATH
    libraries=$(pkg-config --variable=libdir infer)
    if [ -e "$libraries/libinfer.so" ]; then check_shared_library "$libraries/libinfer.so"; fi

    cmake -S consumer -B out -DCMAKE_PREFIX_PATH="$work/moved"
    cmake --build out
    out/consumer "$model"

    read -ra flags < <(pkg-config --cflags --libs infer)
    "${CXX:-c++}" -std=c++20 consumer/main.cc "${flags[@]}" -o by-pkg-config
    LD_LIBRARY_PATH=$libraries ./by-pkg-config "$model"
    ;;
  deb)
    cpack --config "$build/CPackConfig.cmake" -B .
    [[ $(dpkg-deb --field libinfer_*.deb Depends) == *libhwy* ]] || fail "libhwy is not depended on"
    dpkg-deb --extract libinfer_*.deb root
    root/usr/bin/infer bench "$model" --seconds 0
    ;;
  subproject | embedded)
    cmake -S consumer -B out -DINFER_SOURCE="$source" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${@:3}"
    commands=$(grep '"command"' out/compile_commands.json)
    ! grep -E -- "-c $source/(tests|examples|benchmarks)/" <<<"$commands" || fail "it builds tests"
    ! grep -v consumer/main.cc <<<"$commands" | grep -v -- -O2 || fail "it is not optimised"
    ! grep consumer/main.cc <<<"$commands" | grep -E -- ' -(O|W|f|DNDEBUG)' || fail "flags leak"
    grep -qx 'CMAKE_BUILD_TYPE:STRING=' out/CMakeCache.txt || fail "it sets the build type"
    if [ "$1" = embedded ]; then
      cmake --build out --parallel "$(nproc)"
      out/consumer "$model"
    fi
    ;;
  *) fail "unknown route $1" ;;
esac
