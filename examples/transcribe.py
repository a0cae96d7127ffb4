#!/usr/bin/env python3
"""Turns speech into text with Whisper. It needs huggingface_hub, soundfile and tokenizers 1."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

import libinfer

RATE = 16000
WINDOW = 400
HOP = 160
CLIP = 30 * RATE  # Whisper hears so many samples at a time.


def at_whispers_rate(samples: NDArray[Any], rate: int) -> NDArray[Any]:
    count = round(len(samples) * RATE / rate)
    if rate == RATE or count == 0:
        return samples[:count]
    return np.fft.irfft(np.fft.rfft(samples), count) * (count / len(samples))


def mel_filters(count: int) -> NDArray[Any]:
    """Triangles of equal area on Slaney's scale, which is linear up to 15 mels, or 1 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, count + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * step))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.array([np.interp(hertz, c, [0, 2 / (c[2] - c[0]), 0]) for c in corners])


def log_mel(clip: NDArray[Any], count: int) -> NDArray[Any]:
    padded = np.pad(np.pad(clip, (0, CLIP - len(clip))), WINDOW // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[:-1:HOP]
    power = np.abs(np.fft.rfft(frames * np.hanning(WINDOW + 1)[:-1])) ** 2
    levels = np.log10(np.maximum(mel_filters(count) @ power.T, 1e-10))
    features: NDArray[Any] = (np.maximum(levels, levels.max() - 8) + 4) / 4
    return features[None].astype(np.float32)


def tokens_heard(decoder: libinfer.Decoder, settings: dict[str, Any]) -> list[int]:
    prompt = [settings["no_timestamps_token_id"]]
    logits = decoder.append(settings["decoder_start_token_id"])
    if languages := settings.get("lang_to_id"):
        language = max(languages.values(), key=lambda token: logits[token])
        prompt = [language, settings["task_to_id"]["transcribe"], *prompt]
    logits = decoder.append(prompt)
    logits[settings["begin_suppress_tokens"]] = -np.inf
    end = settings["eos_token_id"]
    tokens: list[int] = []
    while len(decoder) < decoder.max_tokens:
        logits[settings["suppress_tokens"]] = -np.inf
        token = int(logits[: end + 1].argmax())  # The others are no text.
        if token == end:
            break
        tokens.append(token)
        logits = decoder.append(token)
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path, help="a WAV file")
    parser.add_argument("--model", default="Xenova/whisper-tiny", help="or a folder (%(default)s)")
    parser.add_argument("--variant", default="", help="the end of the files' names: _quantized")
    options = parser.parse_args()
    files = [
        f"onnx/{part}{options.variant}.onnx" for part in ("encoder_model", "decoder_model_merged")
    ]
    try:
        channels, rate = soundfile.read(options.recording, always_2d=True)
        folder = Path(options.model)
        if not folder.is_dir():
            wanted = ["*.json", *(f"{file}*" for file in files)]
            folder = Path(snapshot_download(options.model, allow_patterns=wanted))
        encoder = libinfer.Session(libinfer.Model.load(folder / files[0]))
        decoder = libinfer.Decoder(libinfer.Model.load(folder / files[1]), max_tokens=448)
    except (libinfer.Error, soundfile.SoundFileError) as error:
        sys.exit(str(error))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    settings = json.loads((folder / "generation_config.json").read_bytes())
    mels = json.loads((folder / "config.json").read_bytes())["num_mel_bins"]
    samples = at_whispers_rate(channels.mean(axis=1), rate)
    for start in range(0, len(samples), CLIP):
        states = encoder.run(log_mel(samples[start : start + CLIP], mels))["last_hidden_state"]
        decoder.reset()
        decoder.feed({"encoder_hidden_states": states})
        print(tokenizer.decode(tokens_heard(decoder, settings)).strip(), flush=True)


if __name__ == "__main__":
    main()
