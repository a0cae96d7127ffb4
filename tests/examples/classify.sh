#!/bin/sh
# classify.sh PROGRAM MODEL: a picture that is blue where the crop falls, and red around it.
set -eu
{
  printf 'P6 320 240 255\n'
  awk 'BEGIN { for (y = 0; y < 240; ++y) for (x = 0; x < 320; ++x)
    printf (x >= 55 && x < 265 && y >= 15 && y < 225) ? "11z" : "z11" }'
} >picture.ppm
printf 'red\ngreen\nblue\n' >colours.txt
exec "$1" "$2" picture.ppm colours.txt
