"""The workloads that are files as people get them: from Hugging Face, or from the usual tools."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download

from comparison.export import save_inputs
from comparison.make_pretrained import make_minilm
from comparison.workloads import MINILM_FORMS, Workload


def convert_minilm(form: str, path: Path) -> None:
    """In place, with the tools and options of Transformers.js and Optimum."""
    from onnxruntime import quantization  # Slow to import, like the others below.
    from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
    from onnxruntime.transformers import float16, optimizer

    if form in ("int8", "uint8"):
        kind = quantization.QuantType.QInt8 if form == "int8" else quantization.QuantType.QUInt8
        quantization.quantize_dynamic(
            path, path, weight_type=kind, per_channel=True, reduce_range=True
        )
        return
    model = onnx.load(path)
    if form == "optimized":
        model = optimizer.optimize_model(str(path), "bert", 12, 384).model
    if form in ("q4", "q4f16", "bnb4"):
        tool = (
            MatMulBnb4Quantizer(model, 1, 64)
            if form == "bnb4"
            else MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True)
        )
        tool.process()
        model = tool.model.model
    if form in ("fp16", "q4f16"):
        model = float16.convert_float_to_float16(
            model, keep_io_types=True, disable_shape_infer=True
        )
    onnx.save(model, path)


def make_minilm_as(form: str, workload: Workload) -> None:
    make_minilm(128, workload)
    unfinished = workload.model.rename(workload.model.with_suffix(".partial.onnx"))
    if form == "quantized":
        shutil.copyfile(
            hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"), unfinished
        )
    else:
        convert_minilm(form, unfinished)
    unfinished.rename(workload.model)


def noise(*shape: int) -> np.typing.NDArray[np.float32]:
    return np.random.default_rng(0).uniform(-1, 1, shape).astype("f4")


def phonemes(count: int) -> np.typing.NDArray[np.int64]:
    return np.random.default_rng(0).integers(14, 60, (1, count))


def make_whisper_encoder(workload: Workload) -> None:
    save_inputs(workload, [noise(1, 80, 3000)])
    shutil.copyfile(
        hf_hub_download("Xenova/whisper-tiny", "onnx/encoder_model.onnx"), workload.model
    )


def make_whisper_decoder(workload: Workload) -> None:
    """One step, after 20 tokens."""
    caches = [noise(1, 6, length, 64) for length in (20, 20, 1500, 1500)] * 4
    save_inputs(workload, [np.array([[440]]), noise(1, 1500, 384), *caches, np.array([True])])
    shutil.copyfile(
        hf_hub_download("Xenova/whisper-tiny", "onnx/decoder_model_merged.onnx"), workload.model
    )


def make_piper(workload: Workload) -> None:
    """With no noise, so that engines can agree."""
    save_inputs(workload, [phonemes(60), np.array([60]), np.array([0, 1, 0], "f4")])
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    shutil.copyfile(hf_hub_download("rhasspy/piper-voices", voice), workload.model)


def make_kokoro(file: str, workload: Workload) -> None:
    save_inputs(workload, [phonemes(16), noise(1, 256) / 10, np.ones(1, "f4")])
    shutil.copyfile(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", file), workload.model)


def make_basic_pitch(workload: Workload) -> None:
    """Spotify's package holds the model, and needs much that is of no use here."""
    save_inputs(workload, [noise(1, 43844, 1)])
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--target", folder, "basic-pitch==0.4.0"], check=True)
        shutil.copyfile(f"{folder}/basic_pitch/saved_models/icassp_2022/nmp.onnx", workload.model)


def make_forest(boosted: bool, workload: Workload) -> None:
    from skl2onnx import to_onnx
    from sklearn import datasets, ensemble

    x, y = datasets.make_classification(3000, 30, n_informative=15, n_classes=3, random_state=0)
    x = x.astype("f4")
    if boosted:
        forest = ensemble.GradientBoostingRegressor(
            n_estimators=500, max_depth=6, max_features=5, random_state=0
        )
    else:
        forest = ensemble.RandomForestClassifier(100, random_state=0)
    forest.fit(x[:2000], y[:2000])
    save_inputs(workload, [x[2000:]])
    onnx.save(
        to_onnx(forest, x[:1], options=None if boosted else {"zipmap": False}), workload.model
    )


MAKERS: dict[str, Callable[[Workload], None]] = {
    **{f"minilm_as_{form}": partial(make_minilm_as, form) for form in MINILM_FORMS},
    "whisper_encoder": make_whisper_encoder,
    "whisper_decoder": make_whisper_decoder,
    "piper": make_piper,
    "basic_pitch": make_basic_pitch,
    "kokoro": partial(make_kokoro, "onnx/model.onnx"),
    "kokoro_quantized": partial(make_kokoro, "onnx/model_quantized.onnx"),
    "random_forest_100": partial(make_forest, False),
    "boosted_500": partial(make_forest, True),
}
