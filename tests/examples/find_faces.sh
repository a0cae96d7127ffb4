#!/bin/sh
# find_faces.sh PROGRAM WANTED: runs the example on the photograph that MTCNN's case has.
set -eu
model=$2/tflite/face-detection-f16/model.tflite
if [ ! -e "$model" ]; then
  echo "skipped, since there is no $model"
  exit
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# The photograph is 150 x 128 x 3 whole numbers, as f32.
{
  echo "P6 128 150 255"
  tail -c $((150 * 128 * 12)) "$2/tensorflow/mtcnn/input_0.npy" | od -An -v -f |
    LC_ALL=C awk '{ for (i = 1; i <= NF; ++i) printf "%c", $i < 1 ? 1 : int($i) }'
} >"$work/photo.ppm"
"$1" "$model" "$work/photo.ppm"
