"""The workloads' names, and where their files lie."""

from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
SILERO = REPOSITORY.parent / "shared/models/onnx-silero-vad"

NETWORKS = ["mobilenet_v2", "resnet50", "inception_v3", "alexnet"]
SETS = {
    "core": ["one_op", "mlp_elu", "mlp_batch", "conv7_sum", *NETWORKS],
    "networks": NETWORKS,
    "tensorflow": ["mlp_elu", "conv7_sum", "inception_v3"],
    "bf16": ["resnet50_pretrained", "inception_v3", "mobilenet_v2", "alexnet", "minilm_128"],
    "int8": ["resnet50_pretrained_int8", "mobilenet_v2_int8", "minilm_128_int8"],
    # No kernel or cost rule was tuned on these.
    "untuned": [
        "resnet18_160x192",
        "vgg11",
        "squeezenet1_1",
        "efficientnet_b0",
        "densenet121",
        "shufflenet_v2",
        "odd_channels",
    ],
    "real": [
        "resnet50_pretrained",
        "minilm_16",
        "minilm_128",
        "vit_torchscript",
        "vit_dynamo",
        "silero",
        "faster_rcnn",
        "smollm2",
    ],
}
SETS["all"] = SETS["core"] + SETS["untuned"] + SETS["real"] + SETS["int8"]
# As people download or export them.
MINILM_FORMS = ["f32", "fp16", "int8", "uint8", "quantized", "q4", "q4f16", "bnb4", "optimized"]
SETS["files"] = [
    *(f"minilm_as_{form}" for form in MINILM_FORMS),
    *["whisper_encoder", "whisper_decoder", "piper", "kokoro", "kokoro_quantized"],
]
SETS["forests"] = ["random_forest_100", "boosted_500"]
SETS["odd"] = [
    *["swin_t", "convnext_tiny", "resnext50", "regnet_y_400mf", "mobilenet_v3", "basic_pitch"],
    *["padded_hidden", "padded_pooled"],
]
# These are only ever measured: nobody profiles them to choose what to work on.
SETS["hub"] = [
    *["hub_distilbert_sst2", "hub_reranker", "hub_mpnet", "hub_e5_small", "hub_bert_ner"],
    *["hub_t5_encoder", "hub_distilgpt2", "hub_dinov2", "hub_resnet18", "hub_wav2vec2"],
]
KNOWN = SETS["all"] + SETS["odd"] + SETS["hub"] + SETS["files"] + SETS["forests"]
# What fits in a few minutes.
SETS["default"] = [
    *SETS["core"],
    *["resnet18_160x192", "squeezenet1_1", "efficientnet_b0", "odd_channels"],
    *["minilm_16", "minilm_128", "vit_torchscript", "silero", "faster_rcnn"],
    "resnet50_pretrained",
    *SETS["int8"],
]


@dataclass(frozen=True)
class Workload:
    """NAME.onnx, with NAME.input_0.npy and so on beside it, in the order of the model's inputs.

    NAME.output_0.npy and so on, where they exist, are answers more exact than a peer's.
    """

    model: Path

    @property
    def name(self) -> str:
        return self.model.stem

    @property
    def source(self) -> "Workload":
        """The f32 workload that this one was quantised from, or else this one."""
        stem = self.name.removesuffix("_int8") if self.belongs_to("int8") else self.name
        return Workload(self.model.with_stem(stem))

    def belongs_to(self, name_of_set: str) -> bool:
        return self.name in SETS[name_of_set]

    def input(self, index: int) -> Path:
        return self.model.with_suffix(f".input_{index}.npy")

    @property
    def blank_input(self) -> Path:
        """For a detector: an image in which it finds nothing."""
        return self.model.with_suffix(".blank.npy")

    def output(self, index: int) -> Path:
        return self.model.with_suffix(f".output_{index}.npy")


def select(words: list[str], folder: Path) -> list[Workload]:
    """Each word is a set, a workload or the path of an ONNX file."""
    models: list[Path] = []
    for word in words:
        if word.endswith(".onnx"):
            if not Path(word).is_file():
                raise SystemExit(f"{word}: no such file")
            models.append(Path(word).absolute())
        elif word in SETS or word in KNOWN:
            models += [folder / f"{name}.onnx" for name in SETS.get(word, [word])]
        else:
            known = ", ".join([*SETS, *KNOWN])
            raise SystemExit(f"unknown workload '{word}'; expected an .onnx file or one of {known}")
    return [Workload(model) for model in dict.fromkeys(models)]
