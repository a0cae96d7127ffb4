"""Finds the speech in a WAV file."""

import json
import sys
import wave

import numpy as np
import torch
from silero_vad import get_speech_timestamps, load_silero_vad

with wave.open(sys.argv[1]) as file:
    samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)
audio = torch.from_numpy(samples / np.float32(32768))
spans = get_speech_timestamps(audio, load_silero_vad(onnx=True))
print(json.dumps([f"{span['start']} to {span['end']}" for span in spans]))
