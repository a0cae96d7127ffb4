"""SmolLM2-135M as ONNX with a past, with the ports that Optimum gives such a file."""

import warnings
from typing import Any

import torch
from torch import nn

from comparison.export import save_inputs
from comparison.workloads import Workload

PAST = 128


class WithPast(nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, ids: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        from transformers import DynamicCache

        cache = DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
            cache.layers[layer].keys, cache.layers[layer].values = past[2 * layer : 2 * layer + 2]
        # Tracing would fix the sizes in the mask that Transformers makes.
        keys = torch.arange(mask.shape[1])
        seen = keys[None] <= keys[past[0].shape[2] :, None]
        bias = torch.where(seen & mask[:, None, None].bool(), 0, torch.finfo(torch.float32).min)
        logits = self.network(ids, bias, positions, cache, use_cache=True).logits
        return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))


def make_smollm2(workload: Workload) -> None:
    """Its inputs are one step after PAST tokens."""
    from transformers import AutoModelForCausalLM

    network = AutoModelForCausalLM.from_pretrained(
        "HuggingFaceTB/SmolLM2-135M-Instruct", dtype=torch.float32, attn_implementation="eager"
    ).eval()
    ids = torch.randint(100, 5000, [1, PAST + 2])
    mask, positions = torch.ones_like(ids), torch.arange(PAST + 2)[None]
    with torch.no_grad():
        cache = network(ids[:, :PAST], use_cache=True).past_key_values
    past = [x for layer in cache.layers for x in (layer.keys, layer.values)]
    save_inputs(workload, [ids[:, PAST:-1], mask[:, :-1], positions[:, PAST:-1], *past])

    parts = [f"{layer}.{part}" for layer in range(len(past) // 2) for part in ("key", "value")]
    tokens = {0: "batch_size", 1: "sequence_length"}
    inputs = {
        "input_ids": tokens,
        "attention_mask": {0: "batch_size", 1: "total_length"},
        "position_ids": tokens,
    }
    inputs |= {f"past_key_values.{part}": {0: "batch_size", 2: "past_length"} for part in parts}
    outputs = {"logits": tokens} | {
        f"present.{part}": {0: "batch_size", 2: "total_length"} for part in parts
    }
    partial = workload.model.with_suffix(".partial")
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            WithPast(network),
            (ids[:, PAST:], mask, positions[:, PAST:], *past),
            str(partial),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=inputs | outputs,
            opset_version=17,
            dynamo=False,
        )
    partial.rename(workload.model)
