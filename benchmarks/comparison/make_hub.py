"""The networks that are exported as their users would, from Hugging Face's checkpoints."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torchvision import models

from comparison.export import export
from comparison.make_pretrained import IMAGENET_MEAN, IMAGENET_STD, TEXT, classifier_input
from comparison.workloads import Workload


class First(nn.Module):
    """Takes its arguments in order, and gives a model's main result."""

    def __init__(self, model: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model = model
        self.names = names

    def forward(self, *values: torch.Tensor) -> Any:
        return self.model(**dict(zip(self.names, values, strict=True)))[0]


def pretrained(kind: str, source: str) -> Any:
    import transformers  # Slow to import.

    return getattr(transformers, kind).from_pretrained(source)


def export_model(workload: Workload, model: nn.Module, **inputs: torch.Tensor) -> None:
    names = list(inputs)
    export(workload, First(model, names), *inputs.values(), input_names=names)


def make_text(kind: str, source: str, tokens: int, workload: Workload) -> None:
    tokenizer = pretrained("AutoTokenizer", source)
    ids = tokenizer(TEXT * 8, max_length=tokens, truncation=True, return_tensors="pt").input_ids
    model = pretrained(kind, source)
    model.config.use_cache = False
    export_model(workload, model, input_ids=ids, attention_mask=torch.ones_like(ids))


def make_image(kind: str, source: str, workload: Workload) -> None:
    model = pretrained(kind, source)
    export_model(workload, model, pixel_values=classifier_input(IMAGENET_MEAN, IMAGENET_STD))


def make_wav2vec2(workload: Workload) -> None:
    model = pretrained("Wav2Vec2ForCTC", "facebook/wav2vec2-base-960h")
    export_model(workload, model, input_values=torch.randn(1, 32000))


def make_resnet18(workload: Workload) -> None:
    network = models.resnet18()
    network.load_state_dict(
        load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    )
    export(workload, network, classifier_input(IMAGENET_MEAN, IMAGENET_STD))


CLASSIFIER = "AutoModelForSequenceClassification"
MAKERS: dict[str, Callable[[Workload], None]] = {
    "hub_distilbert_sst2": partial(
        make_text, CLASSIFIER, "distilbert/distilbert-base-uncased-finetuned-sst-2-english", 48
    ),
    "hub_reranker": partial(make_text, CLASSIFIER, "cross-encoder/ms-marco-MiniLM-L6-v2", 200),
    "hub_mpnet": partial(make_text, "AutoModel", "sentence-transformers/all-mpnet-base-v2", 64),
    "hub_e5_small": partial(make_text, "AutoModel", "intfloat/e5-small-v2", 300),
    "hub_bert_ner": partial(
        make_text, "AutoModelForTokenClassification", "dslim/bert-base-NER", 27
    ),
    "hub_t5_encoder": partial(make_text, "T5EncoderModel", "google-t5/t5-small", 100),
    "hub_distilgpt2": partial(make_text, "AutoModelForCausalLM", "distilbert/distilgpt2", 40),
    "hub_dinov2": partial(make_image, "AutoModel", "facebook/dinov2-small"),
    "hub_resnet18": make_resnet18,
    "hub_wav2vec2": make_wav2vec2,
}
