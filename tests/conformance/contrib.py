#!/usr/bin/env python3
"""Checks the ops of com.microsoft, and 4-bit tensors, against ONNX Runtime."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, product
from typing import Any

import ml_dtypes
import numpy as np
from driver import Array
from versus_runtime import Fed, Sample, check_all, one_node

RANDOM = np.random.default_rng(0)


def real(*shape: int, dtype: str = "f4") -> Array:
    return RANDOM.uniform(-1, 1, shape).astype(dtype)


def whole(low: int, high: int, *shape: int, dtype: Any = "i4") -> Array:
    return RANDOM.integers(low, high, shape).astype(dtype)


def x(*shape: int) -> Fed:
    return Fed(real(*shape))


def ms(op: str, *operands: Any, **attributes: Any) -> Sample:
    return one_node(f"com.microsoft.{op}", list(operands), **attributes)


def fused() -> Iterator[Sample]:
    yield from (ms(op, x(2, 5, 8)) for op in ("Gelu", "FastGelu", "QuickGelu"))
    yield from (ms(op, x(2, 5, 8), real(8)) for op in ("BiasGelu", "FastGelu"))
    parameters = {
        "Relu": [],
        "Tanh": [],
        "Sigmoid": [],
        "LeakyRelu": [0.1],
        "Clip": [-0.5, 1.0],
        "HardSigmoid": [0.3, 0.4],
    }
    for (name, values), residual in product(parameters.items(), [None, x(2, 4, 5, 5)]):
        given = {"activation_params": values} if values else {}
        yield ms(
            "FusedConv",
            x(2, 3, 5, 5),
            real(4, 3, 3, 3),
            real(4),
            residual,
            pads=[1] * 4,
            activation=name,
            **given,
        )
    gemms: dict[str, dict[str, float]] = {
        name: {} for name in ("Relu", "Softplus", "Softsign", "Tanh")
    }
    gemms |= {name: {"activation_alpha": 0.3} for name in ("Elu", "LeakyRelu", "ThresholdedRelu")}
    gemms["Selu"] = {"activation_alpha": 1.5, "activation_gamma": 1.1}
    for name, more in gemms.items():
        yield ms("FusedGemm", x(3, 6), real(4, 6), real(4), transB=1, activation=name, **more)
    for a, b, batch in product([0, 1], repeat=3):
        yield ms(
            "FusedMatMul",
            x(3, 3, 3, 3),
            x(3, 3, 3, 3),
            transA=a,
            transB=b,
            transBatchA=batch,
            transBatchB=batch * a,
            alpha=0.5,
        )
    for skip, bias in product([x(2, 5, 8), x(1, 5, 8), x(5, 8)], [None, real(8)]):
        yield ms(
            "SkipLayerNormalization", x(2, 5, 8), skip, real(8), real(8), bias, outputs="y,,,sum"
        )
        yield ms(
            "SkipSimplifiedLayerNormalization",
            x(2, 5, 8),
            skip,
            real(8),
            bias,
            outputs="y,,,sum",
            epsilon=0.1,
        )
    yield one_node("SimplifiedLayerNormalization", [x(2, 5, 8), real(8)], epsilon=0.1)
    ids, kinds, mask = Fed(whole(0, 9, 2, 5)), Fed(whole(0, 2, 2, 5)), Fed(np.tri(2, 5, 2, "i4"))
    tables = [real(9, 8), real(7, 8), real(2, 8), real(8), real(8)]
    yield ms("EmbedLayerNormalization", ids, kinds, *tables, mask, outputs="y,count,sum")
    yield ms(
        "EmbedLayerNormalization",
        ids,
        None,
        *tables[:2],
        None,
        *tables[3:],
        None,
        Fed(whole(0, 7, 2, 5)),
        outputs="y,count",
    )
    integers = [whole(0, 256, *table.shape, dtype="u1") for table in tables]
    yield ms(
        "QEmbedLayerNormalization",
        ids,
        kinds,
        *integers,
        mask,
        *[np.float32(0.1)] * 5,
        *[np.uint8(120)] * 5,
        outputs="y,count",
    )
    yield from (
        ms("CDist", x(3, 4), real(5, 4), metric=metric) for metric in ("euclidean", "sqeuclidean")
    )


def attention() -> Iterator[Sample]:
    lengths = Fed(np.array([3, 5], "i4"))
    masks = [
        None,
        lengths,
        Fed(np.array([4, 5, 1, 2], "i4")),
        Fed(np.tri(2, 5, 2, "i4")),
        Fed(np.tri(5, dtype="i4")[None].repeat(2, 0)),
    ]
    for mask, bias in product(masks, [None, x(1, 2, 5, 5)]):
        yield ms("Attention", x(2, 5, 8), real(8, 24), real(24), mask, None, bias, num_heads=2)
        if mask is not masks[2]:
            yield ms(
                "MultiHeadAttention",
                x(2, 5, 8),
                x(2, 5, 8),
                x(2, 5, 12),
                real(28),
                mask,
                bias,
                num_heads=2,
                scale=0.3,
            )
    yield ms(
        "Attention", x(2, 5, 8), real(8, 28), real(28), num_heads=2, qkv_hidden_sizes=[8, 8, 12]
    )
    yield ms("MultiHeadAttention", x(2, 3, 8), x(2, 2, 7, 4), x(2, 2, 7, 4), num_heads=2)
    yield ms(
        "MultiHeadAttention", x(2, 1, 8), x(2, 5, 8), x(2, 5, 8), num_heads=2, unidirectional=1
    )
    # The first query of a sequence that is padded on the left sees no key that counts.
    halves = [Fed(real(1, 4, 8, dtype="f2")), real(8, 24, dtype="f2"), real(24, dtype="f2")]
    padded, lowest = Fed(np.array([[0, 1, 1, 1]], "i4")), float(np.finfo("f4").min)
    sample = ms(
        "Attention",
        *halves,
        padded,
        num_heads=2,
        unidirectional=1,
        mask_filter_value=lowest,
        tolerance=2e-3,
    )
    yield replace(sample, skipped_rows=1)
    for causal, tokens in product([0, 1], [1, 3]):
        options: dict[str, Any] = {"num_heads": 2, "unidirectional": causal}
        yield ms(
            "Attention",
            x(2, tokens, 8),
            real(8, 24),
            real(24),
            None,
            x(2, 2, 2, 4, 4),
            outputs="y,present",
            **options,
        )
        new = [x(2, tokens, 8) for _ in range(3)]
        yield ms(
            "MultiHeadAttention",
            *new,
            None,
            None,
            None,
            x(2, 2, 4, 4),
            x(2, 2, 4, 4),
            outputs="y,k,v",
            **options,
        )
        integers = [
            Fed(whole(0, 256, 2, 5, 8, dtype="u1")),
            whole(-60, 60, 8, 24, dtype="i1"),
            real(24),
        ]
        yield ms(
            "QAttention",
            *integers,
            np.float32(0.01),
            real(24) / 50,
            lengths,
            np.uint8(128),
            whole(0, 1, 24, dtype="i1"),
            **options,
        )
    for interleaved, positions in product([0, 1], [whole(0, 9, 2, 3, dtype="i8"), np.array([4])]):
        for data, part in product([x(2, 3, 16), x(2, 2, 3, 8)], [0, 4]):
            tables = [real(9, part // 2 or 4) for _ in range(2)]
            given = {"rotary_embedding_dim": part, "num_heads": 2} if part else {}
            yield ms(
                "RotaryEmbedding", data, Fed(positions), *tables, interleaved=interleaved, **given
            )


def grouped_attention() -> Iterator[Sample]:
    variants: list[dict[str, Any]] = [
        {},
        {"local_window_size": 2},
        {"softcap": 0.5, "scale": 0.7},
        {"smooth_softmax": 1},
        {"do_rotary": 1},
        {"do_rotary": 1, "rotary_interleaved": 1},
    ]
    for options, (past, tokens), packed in product(
        variants, [(0, 4), (5, 1), (5, 3)], [False, True]
    ):
        batch = 1 if past and tokens > 1 else 2
        new = (
            [x(batch, tokens, 256), None, None]
            if packed
            else [x(batch, tokens, n) for n in (128, 64, 64)]
        )
        caches = [x(batch, 2, past, 32), x(batch, 2, past, 32)]
        sizes = [Fed(np.full(batch, past + tokens - 1, "i4")), Fed(np.array(past + tokens, "i4"))]
        tables = [real(16, 8), real(16, 8)] if "do_rotary" in options else [None, None]
        heads = {"num_heads": 4, "kv_num_heads": 2, "outputs": "y,k,v"}
        yield ms("GroupQueryAttention", *new, *caches, *sizes, *tables, **heads, **options)
        if not options:
            yield ms(
                "GroupQueryAttention",
                *new,
                *caches,
                *sizes,
                None,
                None,
                None,
                x(batch, 4, tokens, past + tokens),
                real(4),
                **heads,
            )
    # A cache of a fixed size, with sequences of two lengths in it.
    filled = np.arange(9)[:, None] < np.array([2, 5])[:, None, None, None]
    caches = [Fed(real(2, 2, 9, 32) * filled) for _ in range(2)]
    sizes = [Fed(np.array([2, 5], "i4")), Fed(np.array(6, "i4"))]
    yield ms(
        "GroupQueryAttention",
        x(2, 1, 256),
        None,
        None,
        *caches,
        *sizes,
        real(16, 16),
        real(16, 16),
        do_rotary=1,
        num_heads=4,
        kv_num_heads=2,
        outputs="y,k,v",
    )


def quantized() -> Iterator[Sample]:
    weights = whole(-60, 60, 16, 20, dtype="i1")
    for scale, zero in [(np.float32(0.1), None), (real(20), whole(-3, 3, 20, dtype="i1"))]:
        yield ms("DynamicQuantizeMatMul", x(2, 3, 16), weights, scale, zero, real(20))
        yield ms(
            "MatMulIntegerToFloat",
            Fed(whole(0, 256, 3, 16, dtype="u1")),
            weights,
            Fed(real(1)),
            scale,
            Fed(np.array([7], "u1")),
            zero,
            real(20),
        )
    for shape in [(2,), (2, 32)]:
        grid = [np.abs(real(*shape)) / 100, np.zeros(shape, "i1")]
        matrices = [whole(-60, 60, 2, size, 32, dtype="i1") for size in (6, 8)]
        # ONNX Runtime rounds the activations too.
        yield ms(
            "DynamicQuantizeLSTM",
            x(4, 2, 6),
            *matrices,
            real(2, 64),
            *[None] * 4,
            *grid,
            *grid,
            outputs="y,h,c",
            tolerance=0.02,
            hidden_size=8,
            direction="bidirectional",
        )
    yield ms(
        "NhwcMaxPool",
        Fed(whole(0, 256, 1, 6, 6, 3, dtype="u1")),
        kernel_shape=[3, 3],
        strides=[2, 2],
    )
    yield ms(
        "MatMulInteger16",
        Fed(whole(-999, 999, 3, 4, dtype="i2")),
        whole(-999, 999, 4, 2, dtype="i2"),
    )


def blocks() -> Iterator[Sample]:
    for bits, (depth, block), rows, zeros in product(
        [2, 4, 8], [(96, 32), (704, 128), (37, 16)], [1, 9], [False, True]
    ):
        count = -(-depth // block)
        codes = whole(0, 256, 40, count, block * bits // 8, dtype="u1")
        points = whole(0, 256, 40, -(-count * bits // 8), dtype="u1") if zeros else None
        yield ms(
            "MatMulNBits",
            x(rows, depth),
            codes,
            real(40, count),
            points,
            None,
            real(40),
            K=depth,
            N=40,
            bits=bits,
            block_size=block,
        )
    codes, sizes = whole(0, 256, 24, 2, 16, dtype="u1"), {"K": 64, "N": 24, "block_size": 32}
    yield ms("MatMulNBits", x(3, 64), codes, real(48), real(48) * 8, **sizes)
    yield ms(
        "MatMulNBits",
        x(3, 64),
        codes,
        real(48),
        None,
        whole(0, 2, 64),
        **sizes,
    )
    yield ms(
        "MatMulNBits",
        Fed(real(3, 64, dtype="f2")),
        codes,
        real(48, dtype="f2"),
        tolerance=2e-3,
        **sizes,
    )
    for kind, depth, rows in product([0, 1], [128, 25], [1, 9]):
        codes = whole(0, 256, -(-depth * 21 // 2), dtype="u1")
        yield ms(
            "MatMulBnb4",
            x(rows, depth),
            codes,
            real(-(-depth * 21 // 64)),
            K=depth,
            N=21,
            block_size=64,
            quant_type=kind,
        )
    indices = Fed(whole(-9, 9, 2, 3, dtype="i8"))
    yield ms(
        "GatherBlockQuantized",
        whole(0, 256, 9, 8, dtype="u1"),
        indices,
        real(9, 1),
        block_size=2**30,
    )
    for zeros in (False, True):
        for bits in (4, 8):
            points = whole(0, 256, 9, -(-3 * bits // 8), dtype="u1") if zeros else None
            yield ms(
                "GatherBlockQuantized",
                whole(0, 256, 9, 6 * bits, dtype="u1"),
                indices,
                real(9, 3),
                points,
                bits=bits,
                block_size=16,
            )
        for dtype, low in [(ml_dtypes.int4, -8), (ml_dtypes.uint4, 0)]:
            points = whole(low, low + 16, 9, 3, dtype=dtype) if zeros else None
            table = whole(low, low + 16, 9, 41, dtype=dtype)
            yield ms("GatherBlockQuantized", table, indices, real(9, 3), points, block_size=16)
            yield one_node("DequantizeLinear", [table, real(9, 3), points], axis=1, block_size=16)
            yield one_node(
                "DequantizeLinear",
                [table.T, real(3, 9), points if points is None else points.T],
                axis=0,
                block_size=16,
            )
            yield one_node("DequantizeLinear", [table, real(9)], axis=0)


if __name__ == "__main__":
    check_all(__doc__, chain(fused(), attention(), grouped_attention(), quantized(), blocks()))
