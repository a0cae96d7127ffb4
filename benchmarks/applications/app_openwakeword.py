"""Listens for wake words in a WAV file, 80 ms at a time."""

import json
import sys
import wave

import numpy as np
from openwakeword.model import Model

with wave.open(sys.argv[1]) as file:
    samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)
np.random.seed(0)  # It starts its buffers with noise.
model = Model()
frames = (samples[start : start + 1280] for start in range(0, len(samples) - 1280, 1280))
print(json.dumps([[float(score) for score in model.predict(frame).values()] for frame in frames]))
