#!/bin/bash
# routes.sh ROUTE BUILD: uses libinfer from outside the checkout, as built in the folder BUILD.
#   installed     Installs, moves the tree, and runs the command and programs built against it.
#   deb           Makes the Debian package, and runs the command unpacked from it.
#   subdirectory  Runs a parent project that links the archive through add_subdirectory.
#   fetched       Runs one that links the shared library through FetchContent, from a git URL.
#   pip           Installs the Python package from a git URL, in a new environment, and runs it.
#   wheel         Makes the portable wheel, and installs it with the pip on the PATH.
#   configured    Configures a fresh copy with the manual's own command.
#   plain         The same, and then builds and installs it, which takes too long for CI.
# The four before those borrow the library's objects from BUILD, which must be a unity build.
set -euo pipefail
source=$(realpath "$(dirname "$0")/../..")
build=$(realpath "$2")
model=$source/examples/digits/model.onnx
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
for project in consumer c_consumer; do
  cp -r "$source/tests/packaging/$project" .
  cp "$source/examples/digits/digits_in_c.c" "$project"
done
export CMAKE_GENERATOR=Ninja
launcher="$source/tests/packaging/borrow-object.sh;$build"

fail() {
  echo "$1" >&2
  exit 1
}

check_shared_library() {
  [[ $(readelf -d "$1") == *"soname: [libinfer.so.0]"* ]] || fail "wrong soname"
  # Every export is a C function, Abseil's Status, or bears a name that the public headers mark with
  # INFER_API.
  nm -DC --defined-only --format=just-symbols "$1" | grep -vE '^absl::.*(Status|status|Error|Errno|Throw)' | sed -E 's/^infer::(\w+).*/\1/' | sort -u |
    while read -r name; do
      [[ $name == infer_* ]] || grep -rqE "INFER_API .*\b$name\b" moved/include ||
        fail "$name is exported"
    done
}

# The working tree as it is, committed or not.
make_repository() {
  git init --quiet --initial-branch=main repository
  git -C "$source" --git-dir="$work/repository/.git" --work-tree=. add .
  git -C repository -c user.name=test -c user.email=test commit --quiet --message=libinfer
}

run_consumers() {
  cmake --build out
  out/consumer "$model"
  out/c_consumer "$model"
}

# run_parent [CMAKE OPTION]...
run_parent() {
  cmake -S consumer -B out -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_UNITY_BUILD=ON \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" "$@" >/dev/null
  local commands own='consumer\.dir/'
  commands=$(grep '"command"' out/compile_commands.json)
  ! grep -E "infer-build/(tests|examples|benchmarks)/" <<<"$commands" || fail "it builds tests"
  ! grep -v "$own" <<<"$commands" | grep -v -- -O2 || fail "it is not optimised"
  ! grep "$own" <<<"$commands" | grep -E -- ' -(O|W|f|DNDEBUG)' || fail "flags leak"
  grep -qx 'CMAKE_BUILD_TYPE:STRING=' out/CMakeCache.txt || fail "it sets the build type"
  run_consumers
}

# refuses MESSAGE COMMAND...: the command fails, with one error, which says that and names the C API.
refuses() {
  ! "${@:2}" >refusal 2>&1 || fail "$* succeeded"
  [[ $(grep -ci 'error[: ]' refusal) == 1 && $(tr -s ' \n' ' ' <refusal) == *"$1"*"C API"* ]] ||
    fail "$(<refusal)"
}

# The system's Abseil under another release's number stands in for that release.
check_other_toolchains() {
  local compile=("${CXX:-c++}" -fsyntax-only -Imoved/include consumer/main.cc) headers
  refuses "needs C++20" "${compile[@]}" -std=c++17
  headers=$(pkg-config --variable=includedir absl_base)
  mkdir -p other/absl/base other/lib/cmake/absl
  sed -E 's/(define ABSL_LTS_RELEASE_VERSION) .*/\1 20990101/' "$headers/absl/base/config.h" \
    >other/absl/base/config.h
  refuses "another Abseil" "${compile[@]}" -std=c++20 -Iother
  touch other/lib/cmake/absl/abslConfig.cmake
  echo 'set(PACKAGE_VERSION 20990101)' >other/lib/cmake/absl/abslConfigVersion.cmake
  refuses "has Abseil 20990101" cmake -S consumer -B refused -DCMAKE_PREFIX_PATH="$work/moved;$work/other"
}

case $1 in
  installed)
    cmake --install "$build" --prefix first >/dev/null
    mv first moved
    moved/bin/infer bench "$model" --seconds 0
    PKG_CONFIG_PATH=$(find "$work/moved" -name pkgconfig)
    export PKG_CONFIG_PATH
    libraries=$(pkg-config --variable=libdir infer)
    shared=OFF
    if [ -e "$libraries/libinfer.so" ]; then
      shared=ON
      check_shared_library "$libraries/libinfer.so"
    fi

    cmake -S consumer -B out -DCMAKE_PREFIX_PATH="$work/moved"
    run_consumers
    out/payload_consumer
    if [[ $shared == ON && -e $build/CMakeFiles/abseil.o ]]; then
      (($(ldd out/consumer | wc -l) <= 10)) || fail "a program loads more than ten libraries"
    fi
    check_other_toolchains
    cmake -S c_consumer -B c -DCMAKE_PREFIX_PATH="$work/moved" --no-warn-unused-cli \
      -DCMAKE_DISABLE_FIND_PACKAGE_absl="$shared"
    cmake --build c
    c/c_consumer "$model"

    read -ra flags < <(pkg-config --cflags --libs infer)
    "${CXX:-c++}" -std=c++20 consumer/main.cc "${flags[@]}" -o by-pkg-config
    LD_LIBRARY_PATH=$libraries ./by-pkg-config "$model"
    read -ra flags < <(pkg-config --cflags --libs infer-c)
    [[ $shared == OFF || ${flags[*]} != *absl* ]] || fail "C programs are given Abseil"
    "${CC:-cc}" -std=c99 consumer/digits_in_c.c "${flags[@]}" -o c-by-pkg-config
    LD_LIBRARY_PATH=$libraries ./c-by-pkg-config "$model"
    if [[ $shared == ON ]]; then
      c/static_consumer "$model"
      read -ra flags < <(pkg-config --cflags --libs infer-static)
      "${CC:-cc}" -std=c99 consumer/digits_in_c.c "${flags[@]}" -o static-by-pkg-config
      ./static-by-pkg-config "$model"
    fi
    ;;
  deb)
    cpack --config "$build/CPackConfig.cmake" -B .
    [[ $(dpkg-deb --field libinfer_*.deb Depends) == *libabsl* ]] || fail "Abseil is not depended on"
    dpkg-deb --extract libinfer_*.deb root
    root/usr/bin/infer bench "$model" --seconds 0
    if [ -e "$build/infer-server" ]; then
      [[ $(dpkg-deb --field libinfer_*.deb Depends) == *libgrpc* ]] || fail "gRPC is not depended on"
      root/usr/bin/infer-server --version
    fi
    ;;
  subdirectory)
    run_parent -DINFER_SOURCE="$source"
    [ -e out/infer-build/libinfer.a ] || fail "it is not static"
    ;;
  fetched)
    make_repository
    run_parent -DINFER_GIT_URL="file://$work/repository" -DBUILD_SHARED_LIBS=ON
    [ -e out/_deps/infer-build/libinfer.so ] || fail "it is not shared"
    ;;
  pip)
    make_repository
    /usr/bin/python3 -m venv environment
    CMAKE_CXX_COMPILER_LAUNCHER=$launcher environment/bin/pip install --quiet \
      "git+file://$work/repository" --config-settings=cmake.define.INFER_WERROR=ON
    environment/bin/infer bench "$model" --seconds 0
    ;;
  wheel)
    CMAKE_CXX_COMPILER_LAUNCHER=$launcher "$source/scripts/wheel" . >log 2>&1 || fail "$(<log)"
    wheel=$(echo libinfer-*-cp311-abi3-manylinux_*.whl)
    (($(stat --format=%s "$wheel") < 10000000)) || fail "the wheel has grown past 10 MB"
    pip install --quiet --no-deps --force-reinstall "$wheel"
    ;;
  configured | plain)
    make_repository
    git clone --quiet repository clone
    command=$(grep -m 1 '^cmake ' clone/docs/building.md)
    if [[ $1 == configured ]]; then
      (cd clone && env -u CMAKE_GENERATOR sh -c "${command%% &&*}" >/dev/null)
      [[ -f clone/build/Makefile ]] || fail "it configured nothing"
      exit
    fi
    (cd clone && env -u CMAKE_GENERATOR DESTDIR="$work/root" CMAKE_BUILD_PARALLEL_LEVEL="$(nproc)" \
      sh -c "$command" >/dev/null)
    root/usr/local/bin/infer bench "$model" --seconds 0
    cmake -S consumer -B out -DCMAKE_PREFIX_PATH="$work/root/usr/local"
    run_consumers
    ;;
  *) fail "unknown route $1" ;;
esac
