"""The sweep's cases, with sizes from BERT, ResNet, YOLO, Whisper and speech synthesis."""

from collections.abc import Iterator

import numpy as np
from onnx import TensorProto

from comparison.op_model import OpCase, case

TOKENS = "[1,128,384]"
IMAGE = "[1,64,56,56]"
SCORES = "[1,12,128,128]"
X, Y = f"f32{TOKENS}", f"f32{IMAGE}"
U8, I8 = np.uint8(128), np.int8(0)


def functions() -> Iterator[OpCase]:
    anywhere = """Abs Asinh Atan Ceil Celu Cos Cosh Elu Erf Exp Floor Gelu HardSigmoid HardSwish
        Identity IsInf IsNaN LeakyRelu Mish Neg Relu Round Selu Shrink Sigmoid Sign Sin Sinh
        Softplus Softsign Tan Tanh ThresholdedRelu ms.FastGelu ms.QuickGelu"""
    ranges = dict.fromkeys(anywhere.split(), "") | {"Acosh": "1:9"}
    ranges |= dict.fromkeys(["Acos", "Asin", "Atanh"], "-0.9:0.9")
    ranges |= dict.fromkeys(["Log", "Reciprocal", "Sqrt"], "0.1:9")
    for op, bounds in ranges.items():
        yield from (case(op, x + bounds) for x in (X, Y))
    yield from (case(op, f"f16{TOKENS}") for op in ("Relu", "Sigmoid", "Tanh"))
    yield from (
        case(op, f"{t}{TOKENS}") for op in ("Abs", "Neg", "BitwiseNot") for t in ("i32", "i64")
    )
    yield from (case("Not", f"bool{shape}") for shape in (TOKENS, SCORES))
    yield from (case("Clip", x, 0.0, 1.0) for x in (X, Y))
    casts = [
        ("f32", "FLOAT16"),
        ("f16", "FLOAT"),
        ("i64", "FLOAT"),
        ("u8", "FLOAT"),
        ("f32", "INT32"),
        ("f32", "INT64"),
        ("bool", "FLOAT"),
        ("i64", "INT32"),
        ("f32", "BOOL"),
    ]
    yield from (case("Cast", source + IMAGE, to=getattr(TensorProto, to)) for source, to in casts)


def arithmetic() -> Iterator[OpCase]:
    for op in [
        "Add",
        "Sub",
        "Mul",
        "Div",
        "Min",
        "Max",
        "Equal",
        "Less",
        "Greater",
        "LessOrEqual",
        "GreaterOrEqual",
    ]:
        yield case(op, X, "f32[384]1:2")
        yield case(op, Y, "f32[1,64,1,1]1:2")
        yield case(op, f"i64{TOKENS}", f"i64{TOKENS}")
    yield case("Add", f"f16{TOKENS}", f"f16{TOKENS}")
    yield case("Mul", "f32[1,224,224,3]", "=f32[3]")
    for op in ["And", "Or", "Xor"]:
        yield from (case(op, f"bool{SCORES}", b) for b in (f"bool{SCORES}", "bool[1,1,1,128]"))
    for op in ["BitwiseAnd", "BitwiseOr", "BitwiseXor", "Mod"]:
        yield from (case(op, t + TOKENS, t + TOKENS) for t in ("i32", "i64"))
    yield from (
        case("BitShift", t + TOKENS, f"={t}[1]1:5", direction="LEFT") for t in ("u8", "u32")
    )
    yield case("Mod", X, X + "1:2", fmod=1)
    yield from (case("Pow", X + "0.1:3", exponent) for exponent in (2.0, 0.3, X))
    yield from (case("PRelu", x, slope) for x, slope in [(X, "=f32[384]"), (Y, "=f32[64,1,1]")])
    yield from (case(op, x, x, x) for op in ("Sum", "Mean") for x in (X, Y))
    yield case("Where", "bool[1,1,128,128]", f"f32{SCORES}", -1e4)
    yield from (case("Where", f"bool{TOKENS}", t + TOKENS, t + TOKENS) for t in ("f32", "i64"))


def movements() -> Iterator[OpCase]:
    for t in ("f32", "u8"):
        yield case("Transpose", t + IMAGE, perm=[0, 2, 3, 1])
        yield case("Transpose", f"{t}[1,224,224,3]", perm=[0, 3, 1, 2])
        yield case("Slice", f"{t}[1,3,320,320]", [0, 0], [320, 320], [2, 3], [2, 2])
        yield case("Pad", t + IMAGE, [0, 0, 1, 1, 0, 0, 1, 1])
        yield case("Concat", t + IMAGE, t + IMAGE, axis=1)
    yield from (
        case("Transpose", f"{t}[1,128,12,32]", perm=p)
        for t in ("f32", "f16")
        for p in ([0, 2, 1, 3], [0, 2, 3, 1])
    )
    yield case("Slice", "f32[1,128,1152]", [384], [768], [2])
    yield from (case("Pad", Y, [0, 0, 3, 3, 0, 0, 3, 3], mode=mode) for mode in ("reflect", "edge"))
    yield case("Concat", "f32[1,8400,2]", "f32[1,8400,2]", axis=2)
    yield from (case("Split", x, axis=axis, outputs=2) for x, axis in [(X, 2), (Y, 1)])
    yield from (
        case("Tile", x, r)
        for x, r in [("f32[1,128,32]", [1, 1, 12]), ("f32[1,16,56,56]", [4, 1, 1, 1])]
    )
    yield from (case("Expand", x, [1, 12, 128, 128]) for x in ("f32[1,1,1,128]", "f32[1,12,128,1]"))
    yield from (case("DepthToSpace", Y, blocksize=2, mode=mode) for mode in ("DCR", "CRD"))
    yield from (case("SpaceToDepth", x, blocksize=2) for x in (Y, "f32[1,3,320,320]"))
    yield from (case("Trilu", x) for x in (f"f32{SCORES}", "i64[512,512]"))
    for x in (X, Y):
        yield from [
            case("Reshape", x, [-1, 64]),
            case("Flatten", x),
            case("Squeeze", x, [0]),
            case("Unsqueeze", x, [0]),
            case("Shape", x),
            case("Size", x),
            case("Dropout", x),
        ]
    yield from (case("CenterCropPad", "f32[256,256,3]", [side, side, 3]) for side in (224, 288))
    yield from (case("ReverseSequence", f"f32[{n},8,256]", f"i64[8]1:{n}") for n in (32, 128))
    yield from (
        case("Col2Im", f"f32[1,{9 * c},784]", [28, 28], [3, 3], pads=[1] * 4) for c in (8, 32)
    )


def indexing() -> Iterator[OpCase]:
    yield case("Gather", "=f32[30522,384]", "i64[1,128]0:30522")
    yield case("Gather", X, "i64[96]0:384", axis=2)
    yield case("Gather", Y, "i32[32]0:64", axis=1)
    yield from (case("GatherElements", X, f"i64{TOKENS}0:128", axis=axis) for axis in (1, 2))
    yield case("GatherND", "f32[128,128,64]", "i64[2000,2]0:128")
    yield case("GatherND", Y, "i64[5000,4]0:1")
    yield case("ScatterND", "f32[2048,64]", np.arange(0, 2048, 4)[:, None], "f32[512,64]")
    yield case("ScatterND", "f32[2048,64]", "i64[4096,1]0:2048", "f32[4096,64]", reduction="add")
    yield case("ScatterElements", X, "i64[1,128,1]0:384", "f32[1,128,1]", axis=2)
    yield case(
        "ScatterElements", "f32[1024,32]", "i64[4096,32]0:1024", "f32[4096,32]", reduction="add"
    )
    yield from (
        case("OneHot", f"i64[{n}]0:{depth}", [depth], [0.0, 1.0])
        for n, depth in [(128, 1000), (4096, 21)]
    )
    yield from (case("NonZero", x) for x in ("bool[256,256]", "f32[8400]"))
    yield from (case("Compress", x, "bool[128]", axis=1) for x in (X, "f32[64,128]"))
    yield from (case("Unique", x) for x in ("i64[512]", "f32[8400]"))


def reductions() -> Iterator[OpCase]:
    for kind in ["Mean", "Max", "Min", "Prod", "L1", "L2", "LogSum", "LogSumExp", "SumSquare"]:
        for x, axes in [(X, [2]), (Y, [2, 3]), (Y, [1])]:
            yield case(f"Reduce{kind}", x + "0.9:1.1", axes=axes)
    yield from (
        case("ReduceSum", x, axes)
        for x, axes in [
            (X, [1]),
            ("f32[8,64,28,28]", [0, 2, 3]),
            ("f32[8400,4]", [1]),
            (f"i64{TOKENS}", [2]),
        ]
    )
    for op in ["ArgMax", "ArgMin", "Softmax", "LogSoftmax", "Hardmax"]:
        for x, axis in [(f"f32{SCORES}", 3), ("f32[1,21,128,128]", 1), ("f32[1,50257]", 1)]:
            yield case(op, x, axis=axis)
    yield from (
        case("TopK", x, [k], outputs=2)
        for x, k in [("f32[1,1000]", 5), ("f32[1,50257]", 50), ("f32[1,25200]", 1000)]
    )
    yield from (
        case("CumSum", x, np.int64(axis)) for x, axis in [(X, 1), (X, 2), ("i64[8,512]", 1)]
    )
    for boxes, classes in [(1000, 1), (8400, 20)]:
        yield case(
            "NonMaxSuppression",
            f"f32[1,{boxes},4]0:1",
            f"f32[1,{classes},{boxes}]0:1",
            [100],
            [0.5],
            [0.7],
        )
    channel = "=f32[64]0.5:1"
    for x in (Y, "f32[1,64,4000]"):
        yield case("BatchNormalization", x, *[channel] * 4)
        yield case("InstanceNormalization", x, channel, channel)
        yield from [
            case("GlobalAveragePool", x),
            case("GlobalMaxPool", x),
            case("LpNormalization", x, axis=1),
        ]
    yield from (
        case("LayerNormalization", t + TOKENS, f"={t}[384]", f"={t}[384]") for t in ("f32", "f16")
    )
    yield from (case("RMSNormalization", f"f32[1,{n},576]", "=f32[576]") for n in (1, 128))
    yield from (
        case("ms.SkipLayerNormalization", x, x, "=f32[384]", "=f32[384]")
        for x in (X, "f32[1,16,384]")
    )
    yield from (case("MeanVarianceNormalization", x) for x in (Y, "f32[4,3,128,128]"))
    yield from (case("LRN", x, size=5) for x in (Y, "f32[1,256,13,13]"))


def windows() -> Iterator[OpCase]:
    yield case("Conv", Y, "=f32[64,64,3,3]", pads=[1] * 4)
    yield case("Conv", Y, "=f32[64,64,3,3]", dilations=[2, 2])
    yield case("Conv", Y, "=f32[64,1,3,3]", group=64)
    yield from (
        case("Conv", "f32[1,128,28,28]", f"=f32[128,{128 // g},3,3]", group=g) for g in (4, 32)
    )
    yield case("Conv", "f32[1,128,2000]", "=f32[128,128,7]", dilations=[3])
    yield case("Conv", "f32[1,256,500]", "=f32[256,1,31]", group=256)
    yield case("Conv", "f32[1,1,16000]", "=f32[64,1,10]", strides=[5])
    yield case("Conv", "f32[1,32,8,28,28]", "=f32[32,32,3,3,3]", pads=[1] * 6)
    yield case("Conv", "f32[1,32,8,28,28]", "=f32[32,1,3,3,3]", group=32)
    yield case("Conv", f"f16{IMAGE}", "=f16[128,64,1,1]")
    yield case("ConvTranspose", "f32[1,64,28,28]", "=f32[64,32,4,4]", strides=[2, 2])
    yield case("ConvTranspose", "f32[1,256,300]", "=f32[256,128,16]", strides=[8])
    yield case("ConvTranspose", "f32[1,32,8,14,14]", "=f32[32,16,2,2,2]", strides=[2, 2, 2])
    yield case("ConvTranspose", "f32[1,64,28,28]", "=f32[64,1,4,4]", group=64, strides=[2, 2])
    for op in ("MaxPool", "AveragePool", "LpPool"):
        for x, axes in [(Y, 2), ("f32[1,64,4000]", 1), ("f32[1,32,8,28,28]", 3)]:
            yield case(op, x, kernel_shape=[3] * axes, strides=[2] * axes)
    yield case("MaxPool", f"u8{IMAGE}", kernel_shape=[3, 3], strides=[2, 2])
    for mode in ("nearest", "linear", "cubic"):
        yield case("Resize", Y, None, [1.0, 1, 2, 2], mode=mode)
        yield case("Resize", "f32[1,3,480,640]", None, None, [1, 3, 224, 224], mode=mode)
    yield from (case("GridSample", x, "f32[1,56,56,2]-1:1") for x in (Y, "f32[1,3,224,224]"))
    yield from (
        case(
            "RoiAlign",
            Y,
            f"f32[{n},4]0:56",
            f"i64[{n}]0:1",
            output_height=7,
            output_width=7,
            sampling_ratio=2,
        )
        for n in (10, 100)
    )
    yield from (case("AffineGrid", "f32[1,2,3]", [1, 3, n, n]) for n in (56, 224))
    yield from (case("DFT", f"f32[100,{n},1]", onesided=1) for n in (400, 512))
    yield from (case("STFT", "f32[1,16000,1]", np.int64(160), f"=f32[{n}]") for n in (400, 512))


def products() -> Iterator[OpCase]:
    for rows in (1, 128):
        x = f"[{rows},384]"
        yield from (case("MatMul", t + x, f"={t}[384,1536]") for t in ("f32", "f16"))
        yield case("Gemm", "f32" + x, "=f32[1536,384]", "=f32[1536]", transB=1)
        yield case("MatMulInteger", "u8" + x, "=i8[384,1536]-60:60", U8)
        yield case("QLinearMatMul", "u8" + x, 0.1, U8, "=i8[384,1536]-60:60", 0.1, I8, 64.0, U8)
        yield case("ms.DynamicQuantizeMatMul", "f32" + x, "=i8[384,1536]-60:60", 0.1)
        sizes = {"K": 384, "N": 1536}
        yield case(
            "ms.MatMulNBits",
            "f32" + x,
            "=u8[1536,12,16]0:256",
            "=f32[18432]",
            block_size=32,
            **sizes,
        )
        yield case(
            "ms.MatMulBnb4",
            "f32" + x,
            "=u8[294912]0:256",
            "=f32[9216]",
            block_size=64,
            quant_type=1,
            **sizes,
        )
    yield case("MatMul", "f32[12,128,32]", "f32[12,32,128]")
    yield case("Einsum", "f32[12,128,32]", "f32[12,128,32]", equation="hqd,hkd->hqk")
    yield case("Einsum", "f32[100,64]", "f32[64,56,56]", equation="qc,chw->qhw")
    for weights, group in [("=i8[64,64,3,3]-60:60", 1), ("=i8[64,1,3,3]-60:60", 64)]:
        yield case("QLinearConv", f"u8{IMAGE}", 0.1, U8, weights, 0.1, I8, 64.0, U8, group=group)
    yield from (
        case("ConvInteger", x, w, U8)
        for x, w in [(f"u8{IMAGE}", "=u8[64,64,3,3]"), ("u8[1,128,2000]", "=u8[128,128,7]")]
    )
    for x in (TOKENS, IMAGE):
        yield from [
            case("QuantizeLinear", "f32" + x, 0.1, U8),
            case("DequantizeLinear", "u8" + x, 0.1, U8),
        ]
        yield case("DynamicQuantizeLinear", "f32" + x, outputs=3)
        yield case("ms.QLinearAdd", "u8" + x, 0.1, U8, "u8" + x, 0.1, U8, 0.3, U8)
    for op, gates in [("LSTM", 4), ("GRU", 3), ("RNN", 1)]:
        for steps, size in [(1, 128), (100, 256)]:
            weights = f"=f32[1,{gates * size},{size}]-0.05:0.05"
            yield case(op, f"f32[{steps},1,{size}]", weights, weights, hidden_size=size)
    for x in (X, "f32[1,512,384]"):
        yield case("ms.MultiHeadAttention", x, x, x, num_heads=12)
        yield case("Attention", x, x, x, q_num_heads=12, kv_num_heads=12, is_causal=1)
    for n in (1, 128):
        yield case("ms.RotaryEmbedding", f"f32[1,{n},576]", f"i64[1,{n}]", *["=f32[128,32]"] * 2)
    yield from (case("Det", f"f32[{n},3,3]") for n in (16, 1000))


def all_cases() -> list[OpCase]:
    families = [functions, arithmetic, movements, indexing, reductions, windows, products]
    return [each for family in families for each in family()]
