#!/usr/bin/env python3
"""Exports a small seeded decoder of each family with Optimum, and checks it against Transformers.

Each is also converted as Transformers.js does. Those files may be no further from the f32 model
than ONNX Runtime's results on them are, give or take the noise of so few tokens.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16
from optimum.exporters.onnx import onnx_export_from_model

import libinfer

TOLERANCE = 2e-5  # Of the largest logit.
NOISE = 1.1
TOKENS, WORDS, WIDTH = 200, 200, 64
IDS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "vocab_size": WORDS}
SIZES = IDS | {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 4}
GPT = SIZES | {"initializer_range": 0.2, "max_position_embeddings": 512}
LLAMA = GPT | {"intermediate_size": 96, "num_key_value_heads": 2, "head_dim": 16}
WINDOWED = LLAMA | {"sliding_window": 8}
FAMILIES: dict[str, dict[str, Any]] = {
    "gpt2": GPT,
    "gpt_neox": GPT | {"intermediate_size": 96},
    "opt": GPT | {"ffn_dim": 96, "word_embed_proj_dim": WIDTH},
    "phi": GPT | {"intermediate_size": 96},
    **dict.fromkeys(["llama", "qwen2", "qwen3", "gemma", "phi3"], LLAMA),
    **dict.fromkeys(["mistral", "gemma2", "gemma3_text"], WINDOWED),
    "t5": SIZES | {"d_kv": 16, "d_ff": 96, "decoder_start_token_id": 0},
    "whisper": IDS
    | {"d_model": WIDTH, "decoder_start_token_id": 1, "begin_suppress_tokens": None}
    | {f"{side}_attention_heads": 4 for side in ("encoder", "decoder")},
}
TASKS = {
    "t5": (transformers.AutoModelForSeq2SeqLM, "text2text-generation"),
    "whisper": (transformers.AutoModelForSpeechSeq2Seq, "automatic-speech-recognition"),
}


def in_four_bits(model: Any) -> Any:
    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
    quantizer.process()
    return quantizer.model.model


def narrow_forms(path: Path) -> Iterator[Path]:
    changes: dict[str, Callable[[Any], Any]] = {
        "fp16": lambda model: convert_float_to_float16(model, keep_io_types=True),
        "q4": in_four_bits,
        "q4f16": lambda model: convert_float_to_float16(in_four_bits(model), keep_io_types=True),
    }
    for name, change in changes.items():
        onnx.save(change(onnx.load(path)), path.with_stem(name))
        yield path.with_stem(name)
    quantize_dynamic(path, path.with_stem("int8"))
    yield path.with_stem("int8")


def ours(path: Path, ids: Any, states: Any) -> Any:
    """Token by token, after pieces of several lengths that are rewound."""
    decoder = libinfer.Decoder(libinfer.Model.load(path), max_tokens=TOKENS)
    if states is not None:
        decoder.feed({"encoder_hidden_states": states})
    for piece in np.split(ids[::-1], [1, 3, 10]):
        decoder.append(piece)
    decoder.reset()
    decoder.append(ids[:150])
    decoder.rewind(20)
    return np.array([decoder.append(token) for token in ids[20:]])


def theirs(path: Path, ids: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    ports = session.get_inputs()
    past = {
        p.name: np.zeros([1, p.shape[1], 0, p.shape[3]], "f") for p in ports if "past" in p.name
    }
    rows = []
    for start, end in [(0, 20), *((i, i + 1) for i in range(20, TOKENS))]:
        given = {"input_ids": ids[None, start:end], "attention_mask": np.ones((1, end), np.int64)}
        given |= {"position_ids": np.arange(start, end)[None]} | past
        logits, *present = session.run(None, {port.name: given[port.name] for port in ports})
        past = dict(zip(past, present, strict=True))
        rows.append(logits[0, -1])
    return np.array(rows[1:])


def check(family: str, folder: Path) -> Iterator[tuple[str, bool]]:
    torch.manual_seed(0)
    kind, task = TASKS.get(family, (transformers.AutoModelForCausalLM, "text-generation"))
    network = kind.from_config(transformers.AutoConfig.for_model(family, **FAMILIES[family])).eval()
    ids = torch.randint(3, WORDS, [1, TOKENS])
    states = torch.randn(1, 23, WIDTH) if family in TASKS else None
    with torch.no_grad():
        given = {"decoder_input_ids": ids, "encoder_outputs": (states,)}
        exact = network(**given if family in TASKS else {"input_ids": ids}).logits[0, 20:].numpy()
    onnx_export_from_model(network, folder, task=f"{task}-with-past", do_validation=False)
    names = ["decoder_model", "decoder_model_merged"] if family in TASKS else ["model"]
    for name in names:
        logits = ours(folder / f"{name}.onnx", ids[0].numpy(), states)
        error = np.abs(logits - exact).max() / np.abs(exact).max()
        same = np.array_equal(logits.argmax(axis=1), exact.argmax(axis=1))
        yield f"{name}: {error:.1e}", error < TOLERANCE and same
    for path in narrow_forms(folder / "model.onnx") if family not in TASKS else []:
        own = np.std(ours(path, ids[0].numpy(), None) - exact)
        peers = np.std(theirs(path, ids[0].numpy()) - exact)
        yield f"{path.stem}: {own:.2e}, and ONNX Runtime {peers:.2e}", own < NOISE * peers


def main() -> int:
    failures = 0
    for family in sys.argv[1:] or FAMILIES:
        with tempfile.TemporaryDirectory() as folder:
            for line, passes in check(family, Path(folder)):
                print(f"{'ok   ' if passes else 'WRONG'} {family} {line}", flush=True)
                failures += not passes
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
