"""Speaks a few sentences, with no noise, so that engines can agree."""

import json

from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

name = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
voice = PiperVoice.load(
    *(hf_hub_download("rhasspy/piper-voices", name + end) for end in ("", ".json"))
)
text = "The ferry leaves at nine. Bring a coat, since the wind is cold. We will be back by dusk."
chunks = voice.synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
print(json.dumps([chunk.audio_float_array[::50].tolist() for chunk in chunks]))
