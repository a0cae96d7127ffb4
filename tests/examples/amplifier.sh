#!/bin/bash
# amplifier.sh LV2_FOLDER HOST: the plug-in needs only the C library and shows only its entry point.
# A real host runs it, and HOST holds two copies of it to what that host got.
set -euo pipefail
if ! command -v lv2apply >/dev/null || ! command -v sox >/dev/null; then
  echo "skipped: needs lv2apply and sox"
  exit
fi
plugin=$1/amplifier.lv2/amplifier.so
[[ $(nm -D --defined-only --format=just-symbols "$plugin") == lv2_descriptor ]]
others=$(readelf -d "$plugin" | grep NEEDED | grep -Ev '\[(libc|libm|libgcc_s|ld-linux.*)\.so' || true)
[[ -z $others ]]

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
sox -R -n -r 48000 -c 1 -e floating-point -b 32 in.wav synth 0.2 pluck 110 gain -6
LV2_PATH=$1 lv2apply -i in.wav -o out.wav urn:libinfer:amplifier
sox in.wav in.f32
sox out.wav out.f32
cp "$plugin" other.so
"$2" in.f32 out.f32 "$plugin" "$work/other.so"
