"""The workloads whose weights are seeded random numbers."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import nn
from torchvision import models

from comparison.export import export, export_batched
from comparison.workloads import Workload


def make_one_op(workload: Workload) -> None:
    export(workload, nn.ReLU(), torch.tensor([0.5]))


def make_mlp_elu(workload: Workload) -> None:
    first = [nn.Linear(300, 200), nn.ELU(), nn.Flatten()]
    module = nn.Sequential(*first, nn.Linear(200, 50), nn.ELU(), nn.Linear(50, 20))
    export(workload, module, torch.randn(1, 1, 300))


def make_mlp_batch(workload: Workload) -> None:
    hidden = [nn.Linear(1, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()]
    export(workload, nn.Sequential(*hidden, nn.Linear(128, 1)), torch.randn(10000, 1))


def make_conv7_sum(workload: Workload) -> None:
    conv = nn.Conv2d(3, 32, 7)
    conv.register_forward_hook(lambda _module, _inputs, y: y.sum())
    x = torch.rand(100, 3, 100, 100)
    # How a peer orders 28 million f32 additions shows in its result, so none is the reference.
    with torch.no_grad():
        exact = sum(float(conv.double()(image)) for image in x.double())
    np.save(workload.output(0), np.float32(exact))
    export(workload, conv.float(), x)


def odd_channels() -> nn.Module:
    """No channel count is a multiple of any vector's width."""
    layers: list[nn.Module] = []
    width = 3
    for out, size, stride, groups in [
        (19, 5, 2, 1),
        (37, 3, 1, 1),
        (37, 3, 2, 37),
        (75, 1, 1, 1),
        (75, 3, 1, 1),
        (111, 3, 2, 3),
        (149, 3, 1, 1),
        (301, 1, 1, 1),
    ]:
        conv = nn.Conv2d(width, out, size, stride, size // 2, groups=groups, bias=False)
        layers += [conv, nn.BatchNorm2d(out), nn.ReLU()]
        width = out
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 43))


def make_network(build: Callable[[], nn.Module], size: tuple[int, int], workload: Workload) -> None:
    """Activations keep unit scale through all layers, and about half of a ReLU's are zero.

    With the default initialisation they would fade to nothing, and any answer would pass.
    """
    network = build().eval()
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        elif isinstance(layer, nn.BatchNorm2d):
            nn.init.uniform_(layer.weight, 0.7, 1.3)
            nn.init.normal_(layer.bias, 0, 0.2)
            layer.momentum = 1.0
            layer.train()
    with torch.no_grad():
        network(torch.randn(4, 3, *size))
    export_batched(workload, network, torch.randn(1, 3, *size))


def network(build: Callable[[], nn.Module], height: int, width: int) -> Callable[[Workload], None]:
    return partial(make_network, build, (height, width))


def make_swin(workload: Workload) -> None:
    export(workload, models.swin_t(), torch.randn(1, 3, 224, 224))


def make_convnext(workload: Workload) -> None:
    export(workload, models.convnext_tiny(layer_scale=0.5), torch.randn(1, 3, 224, 224))


MAKERS: dict[str, Callable[[Workload], None]] = {
    "one_op": make_one_op,
    "mlp_elu": make_mlp_elu,
    "mlp_batch": make_mlp_batch,
    "conv7_sum": make_conv7_sum,
    "mobilenet_v2": network(models.mobilenet_v2, 224, 224),
    "resnet50": network(models.resnet50, 224, 224),
    "inception_v3": network(
        partial(models.inception_v3, aux_logits=False, init_weights=False), 299, 299
    ),
    "alexnet": network(models.alexnet, 224, 224),
    "resnet18_160x192": network(models.resnet18, 160, 192),
    "vgg11": network(models.vgg11, 224, 224),
    "squeezenet1_1": network(models.squeezenet1_1, 224, 224),
    "efficientnet_b0": network(models.efficientnet_b0, 224, 224),
    "densenet121": network(models.densenet121, 224, 224),
    "shufflenet_v2": network(models.shufflenet_v2_x1_0, 224, 224),
    "swin_t": make_swin,
    "resnext50": network(models.resnext50_32x4d, 224, 224),
    "regnet_y_400mf": network(models.regnet_y_400mf, 224, 224),
    "mobilenet_v3": network(models.mobilenet_v3_large, 224, 224),
    "convnext_tiny": make_convnext,
    "odd_channels": network(odd_channels, 150, 202),
}
