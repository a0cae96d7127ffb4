#!/usr/bin/env python3
"""Chats with a language model. It needs huggingface_hub, jinja2 and tokenizers 1."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from jinja2.sandbox import SandboxedEnvironment
from numpy.typing import NDArray
from tokenizers import Tokenizer

import libinfer


def sample(logits: NDArray[Any], temperature: float, top_p: float, rng: np.random.Generator) -> int:
    if temperature == 0:
        return int(logits.argmax())
    weights = np.exp((logits - logits.max()).astype(np.float64) / temperature)
    weights /= weights.sum()
    # Those below this bound cannot be among the likeliest; sorting all would take a step.
    likely = np.flatnonzero(weights >= min((1 - top_p) / len(weights), weights.max()))
    likely = likely[np.argsort(-weights[likely])]
    likely = likely[: np.searchsorted(np.cumsum(weights[likely]), top_p) + 1]
    return int(rng.choice(likely, p=weights[likely] / weights[likely].sum()))


class Chat:
    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.options = options
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        config = json.loads((folder / "tokenizer_config.json").read_bytes())
        apart = folder / "chat_template.jinja"
        template = apart.read_text("utf-8") if apart.exists() else config.get("chat_template")
        if not template:
            sys.exit(f"{options.model} has no chat template")
        names = {k: config[k] for k in ("bos_token", "eos_token") if config.get(k)}
        names = {k: v["content"] if isinstance(v, dict) else v for k, v in names.items()}
        environment = SandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        self.template = environment.from_string(template, globals=names)
        self.ends = {self.tokenizer.token_to_id(names["eos_token"])}
        if (settings := folder / "generation_config.json").exists():
            self.ends |= set(np.ravel(json.loads(settings.read_bytes()).get("eos_token_id")))
        model = libinfer.Model.load(folder / options.file)
        self.decoder = libinfer.Decoder(model, max_tokens=options.max_tokens, precision="i8")
        self.rng = np.random.default_rng(options.seed)
        self.messages: list[dict[str, str]] = []
        self.held: list[int] = []

    def answer(self, question: str) -> Iterator[str]:
        self.messages.append({"role": "user", "content": question})
        text = self.template.render(messages=self.messages, add_generation_prompt=True)
        ids = self.tokenizer.encode(text, add_special_tokens=False).ids
        # What the cache has already is not read again.
        pairs = list(zip(self.held, ids[:-1], strict=False))
        same = next((i for i, (a, b) in enumerate(pairs) if a != b), len(pairs))
        self.decoder.rewind(same)
        logits = self.decoder.append(ids[same:])
        self.held = ids
        reply, stream = "", self.tokenizer.decode_stream(skip_special_tokens=True)
        for _ in range(min(self.options.count, self.decoder.max_tokens - len(ids))):
            token = sample(logits, self.options.temperature, self.options.top_p, self.rng)
            if token in self.ends:
                break
            piece = stream.step(token) or ""
            reply += piece
            yield piece
            logits = self.decoder.append(token)
            self.held.append(token)
        self.messages.append({"role": "assistant", "content": reply})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", nargs="?", default="HuggingFaceTB/SmolLM2-360M-Instruct", help="or a folder")
    add("--file", default="onnx/model_q4.onnx", help="within the model (%(default)s)")
    add("--temperature", type=float, default=0.7, help="0 picks the likeliest token (0.7)")
    add("--top-p", type=float, default=0.9, help="the share of the odds to draw from (0.9)")
    add("--count", type=int, default=512, help="the most tokens in an answer (512)")
    add("--max-tokens", type=int, default=4096, help="the most in the conversation (4096)")
    add("--seed", type=int)
    options = parser.parse_args()
    if options.temperature < 0 or not 0 < options.top_p <= 1:
        parser.error("the temperature is 0 or more, and --top-p is over 0 and at most 1")
    folder = Path(options.model)
    if not folder.is_dir():
        wanted = ["*.json", "*.jinja", f"{options.file}*"]
        folder = Path(snapshot_download(options.model, allow_patterns=wanted))
    try:
        chat = Chat(folder, options)
        print("> ", end="", file=sys.stderr, flush=True)
        for line in sys.stdin:
            for piece in chat.answer(line.strip()):
                print(piece, end="", flush=True)
            print(flush=True)
            print("> ", end="", file=sys.stderr, flush=True)
    except libinfer.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
