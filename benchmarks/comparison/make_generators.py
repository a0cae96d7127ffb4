"""A Llama model of the hub, in the files that the engines for decoders read."""

import ctypes
import json
import subprocess
import sys
from pathlib import Path

import gguf
import llama_cpp
import numpy as np
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file


def write_gguf(source: Path, path: Path) -> None:
    """In f32, and with no tokeniser."""
    config = json.loads((source / "config.json").read_bytes())
    heads, layers = config["num_attention_heads"], config["num_hidden_layers"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
    for name, tensor in load_file(source / "model.safetensors").items():
        values = tensor.float().numpy()
        if "q_proj" in name or "k_proj" in name:  # llama.cpp turns neighbours, and not halves.
            halves = values.reshape(-1, 2, config["hidden_size"] // heads // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        writer.add_tensor(str(names.get_name(name, [".weight"])), np.ascontiguousarray(values))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def with_all_digits(source: Path, folder: Path) -> Path:
    """A copy whose weights are nudged, so that they fit no 16 bits."""
    folder.mkdir(exist_ok=True)
    for file in source.glob("*.json"):
        (folder / file.name).write_text(file.read_text().replace('"bfloat16"', '"float32"'))
    weights = load_file(source / "model.safetensors")
    nudged = {name: tensor.to(torch.float32) * (1 + 2**-20) for name, tensor in weights.items()}
    save_file(nudged, folder / "model.safetensors", {"format": "pt"})
    return folder


def make(name: str, folder: Path) -> None:
    """The folders int4, f32 and f32-nudged, as onnxruntime-genai builds them, and q4_0.gguf."""
    source = Path(snapshot_download(name, allow_patterns=["*.json", "*.txt", "*.safetensors"]))
    folder.mkdir(parents=True, exist_ok=True)
    nudged = with_all_digits(source, folder / "nudged")
    for form, precision, weights in [
        ("int4", "int4", source),
        ("f32", "fp32", source),
        ("f32-nudged", "fp32", nudged),
    ]:
        builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-e", "cpu"]
        places = ["-i", str(weights), "-o", str(folder / form), "-c", str(folder / "cache")]
        subprocess.run([*builder, *places, "-p", precision], check=True, capture_output=True)
    write_gguf(source, folder / "f32.gguf")
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0
    paths = [bytes(folder / file) for file in ("f32.gguf", "q4_0.gguf")]
    if llama_cpp.llama_model_quantize(*paths, ctypes.byref(settings)) != 0:
        sys.exit("llama.cpp could not quantise the model")
    (folder / "f32.gguf").unlink()
