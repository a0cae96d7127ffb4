#!/bin/bash
# borrow-object.sh BUILD COMPILER ARGUMENT...: a compiler launcher for Ninja. Where BUILD has already
# compiled one of the library's objects, it takes that one, so that a route costs seconds and not a
# whole build. It compiles anything else.
set -euo pipefail
build=$1
shift
previous=
for word; do
  case $previous in
    -o) object=$word ;;
    -MF) dependencies=$word ;;
  esac
  previous=$word
done
built=$build/${object#*infer-build/}
[[ $built == */infer_*.dir/* && $built != */infer_python.dir/* && -f $built ]] || exec "$@"
ln -sf "$built" "$object"
echo "$object:" >"$dependencies"
