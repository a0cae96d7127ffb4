#!/bin/sh
# emulated_cpu.sh CPU INSTRUCTION_SET INFER MODEL: on that CPU, the model runs with those kernels.
set -eu
if ! command -v qemu-x86_64 >/dev/null; then
  echo "this needs the package qemu-user"
  exit 77
fi
unset INFER_MAX_ISA
qemu-x86_64 -cpu "$1" "$3" info | grep -x "instruction set *$2"
qemu-x86_64 -cpu "$1" "$3" bench "$4" --seconds 0 --threads 1
