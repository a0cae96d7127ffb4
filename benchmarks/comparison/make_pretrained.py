"""The workloads that start from published weights, fetched from Hugging Face."""

import shutil
from collections.abc import Callable
from functools import partial

import numpy as np
import onnx
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from torch import nn
from torchvision import models, transforms

from comparison.export import export, export_batched, save_inputs
from comparison.workloads import SILERO, Workload

IMAGENET_MEAN = [0.485, 0.456, 0.406]
IMAGENET_STD = [0.229, 0.224, 0.225]
TEXT = (
    "The ferry left the harbour an hour late because fog had settled over the strait. "
    "Most passengers stayed below, where a small kitchen sold soup and bread, while a few stood "
    "at the rail and listened for the bell on the outer buoy. "
)


MEAN_POOLING = """
pooling (float[b, s, 384] last_hidden_state, int64[b, s] attention_mask)
    => (float[batch_size, 384] embedding) {
    mask_of_reals = Cast <to = 1> (attention_mask)
    token_weights = Unsqueeze <axes = [-1]> (mask_of_reals)
    weighted = Mul (last_hidden_state, token_weights)
    total = ReduceSum <axes = [1], keepdims = 0> (weighted)
    tokens = ReduceSum <axes = [1], keepdims = 0> (token_weights)
    embedding = Div (total, tokens)
}
"""


def photograph() -> Image.Image:
    from sklearn.datasets import load_sample_image  # Slow to import, like transformers below.

    return Image.fromarray(load_sample_image("china.jpg"))


def classifier_input(mean: list[float], std: list[float]) -> torch.Tensor:
    crop = transforms.CenterCrop(224)(transforms.Resize(256)(photograph()))
    return transforms.Normalize(mean, std)(transforms.ToTensor()(crop))[None]


def resnet50_weights() -> dict[str, torch.Tensor]:
    """timm names this network's tensors as torchvision does."""
    return dict(load_file(hf_hub_download("timm/resnet50.a1_in1k", "model.safetensors")))


def make_resnet50(workload: Workload) -> None:
    network = models.resnet50()
    network.load_state_dict(resnet50_weights())
    labels = models.ResNet50_Weights.DEFAULT.meta["categories"]  # For examples/classify.
    workload.model.with_suffix(".labels.txt").write_text("\n".join(labels))
    export_batched(workload, network, classifier_input(IMAGENET_MEAN, IMAGENET_STD))


def make_minilm(tokens: int, workload: Workload) -> None:
    from tokenizers import Tokenizer

    source = "Xenova/all-MiniLM-L6-v2"
    tokenizer = Tokenizer.from_file(hf_hub_download(source, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(tokens)
    ids = np.array([tokenizer.encode(TEXT * 4).ids], dtype=np.int64)
    save_inputs(workload, [ids, np.ones_like(ids), np.zeros_like(ids)])
    shutil.copyfile(hf_hub_download(source, "onnx/model.onnx"), workload.model)


def make_padded_batch(pooled: bool, workload: Workload) -> None:
    """32 sentences of 8 to 128 tokens. Pooling is Sentence Transformers' mean under the mask."""
    make_minilm(128, workload)
    unfinished = workload.model.rename(workload.model.with_suffix(".partial"))
    lengths = np.linspace(8, 128, 32).round()[np.random.default_rng(0).permutation(32)]
    mask = (np.arange(128) < lengths[:, None]).astype(np.int64)
    save_inputs(workload, [np.load(workload.input(0)) * mask, mask, np.zeros_like(mask)])
    if pooled:
        model = onnx.load(unfinished)
        pooling = onnx.parser.parse_graph(MEAN_POOLING)
        model.graph.node.extend(pooling.node)
        model.graph.output[0].CopyFrom(pooling.output[0])
        onnx.save(model, unfinished, format="protobuf")
    unfinished.rename(workload.model)


def make_vit(dynamo: bool, workload: Workload) -> None:
    from transformers import ViTForImageClassification

    network = ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    network.register_forward_hook(lambda _module, _inputs, result: result.logits)
    x = classifier_input([0.5] * 3, [0.5] * 3)
    if dynamo:
        export(workload, network, x, dynamo=True, opset_version=None, external_data=False)
    else:
        export_batched(workload, network, x)


def make_silero(workload: Workload) -> None:
    save_inputs(workload, [np.load(path) for path in sorted(SILERO.glob("input_*.npy"))])
    shutil.copyfile(SILERO / "model.onnx", workload.model)


def fit_background(network: nn.Module, busy: torch.Tensor, blank: torch.Tensor) -> None:
    """Makes every region of the blank image background, and the busy one's anything else."""
    scorer = network.roi_heads.box_predictor.cls_score
    seen: list[torch.Tensor] = []
    with scorer.register_forward_pre_hook(lambda _module, inputs: seen.append(inputs[0])):
        network(busy)
        network(blank)
    # Scores far apart, so that rounding cannot change their order.
    nn.init.normal_(scorer.weight)
    scorer.weight *= 1.5 / (seen[0] @ scorer.weight.T).std(dim=0).mean()
    scorer.bias.copy_(-scorer.weight @ seen[0].mean(dim=0))
    x = torch.cat(seen).double()
    wanted = torch.cat([torch.zeros(len(seen[0])), torch.full([len(seen[1])], 40)]).double()
    centred = x - x.mean(dim=0)
    gram = centred.T @ centred
    ridge = torch.eye(len(gram)) * gram.diag().mean() * 0.01
    weights = torch.linalg.solve(gram + ridge, centred.T @ wanted)
    scorer.weight[0] = weights
    scorer.bias[0] = wanted.mean() - x.mean(dim=0) @ weights


def make_faster_rcnn(workload: Workload) -> None:
    """A pretrained backbone under seeded heads."""
    busy = transforms.ToTensor()(photograph())[None]
    blank = torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1).expand_as(busy).contiguous()
    network = models.detection.fasterrcnn_resnet50_fpn(
        weights_backbone=None, min_size=480, max_size=640
    ).eval()
    network.backbone.body.load_state_dict(resnet50_weights(), strict=False)
    with torch.no_grad():
        fit_background(network, busy, blank)
        many, none = (len(network(image)[0]["scores"]) for image in (busy, blank))
    if many < 20 or none > 0:
        raise RuntimeError(f"the photograph gives {many} boxes, and the blank image {none}")
    names = ["boxes", "labels", "scores"]
    axes = {name: {0: "detections"} for name in names}
    np.save(workload.blank_input, blank.numpy())
    export(workload, network, busy, output_names=names, dynamic_axes=axes)


MAKERS: dict[str, Callable[[Workload], None]] = {
    "resnet50_pretrained": make_resnet50,
    "minilm_16": partial(make_minilm, 16),
    "minilm_128": partial(make_minilm, 128),
    "padded_hidden": partial(make_padded_batch, False),
    "padded_pooled": partial(make_padded_batch, True),
    "vit_torchscript": partial(make_vit, False),
    "vit_dynamo": partial(make_vit, True),
    "silero": make_silero,
    "faster_rcnn": make_faster_rcnn,
}
