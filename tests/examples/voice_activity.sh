#!/bin/sh
# voice_activity.sh PROGRAM MODEL: runs it on a synthesised sentence, in stereo, between silences.
set -eu
if [ ! -f "$2" ] || ! command -v flite >/dev/null || ! command -v sox >/dev/null; then
  echo "skipped: needs flite, sox and $2"
  exit
fi
flite -voice slt -t "the ferry left an hour late" sentence.wav
sox -R sentence.wav -c 2 recording.wav pad 1 1
exec "$1" "$2" recording.wav
