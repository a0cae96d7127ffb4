"""Embeds sentences one by one with MiniLM, and continues a text with SmolLM2, which the
first run exports beside the file that it is given."""

import json
import sys
from pathlib import Path

from huggingface_hub import snapshot_download
from optimum.onnxruntime import ORTModelForCausalLM, ORTModelForFeatureExtraction
from transformers import AutoTokenizer

place = {"subfolder": "onnx", "file_name": "model.onnx"}
name = snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=["*.json", "onnx/model.onnx"])
encoder, tokenize = (
    ORTModelForFeatureExtraction.from_pretrained(name, **place),
    AutoTokenizer.from_pretrained(name),
)
sentences = (
    tokenize(f"Parcel {n} went {'north and then ' * (n % 7)}home.", return_tensors="pt")
    for n in range(100)
)
vectors = [encoder(**sentence).last_hidden_state[0, 0, :16].tolist() for sentence in sentences]

name, exported = "HuggingFaceTB/SmolLM2-135M-Instruct", Path(sys.argv[1]).with_name("smollm2")
if not exported.exists():
    ORTModelForCausalLM.from_pretrained(name, export=True).save_pretrained(exported)
    AutoTokenizer.from_pretrained(name).save_pretrained(exported)
decoder, tokenize = (
    ORTModelForCausalLM.from_pretrained(exported),
    AutoTokenizer.from_pretrained(exported),
)
tokens = decoder.generate(
    **tokenize("The tide turns when", return_tensors="pt"), min_new_tokens=64, max_new_tokens=64
)
print(json.dumps([vectors, tokenize.decode(tokens[0])]))
