"""How ops round, which decides what they are given and how closely they are compared."""


def _ops(names):
    return set(names.split())


# A rounding difference in an operand could grow to any size, so they get only exact ones.
JUMPING = _ops(
    """ArgMax ArgMin BitCast Cast CastLike Ceil Compress DynamicQuantizeLinear Equal Floor Greater
    GreaterOrEqual Hardmax Less LessOrEqual MaxPool Mod NonMaxSuppression NonZero OneHot
    QuantizeLinear Round Shrink Sign ThresholdedRelu TopK Unique IsInf IsNaN"""
)

# They only move or choose values, and round none.
MOVING = _ops(
    """Abs CenterCropPad Clip Compress Concat Constant ConstantOfShape DepthToSpace Dropout Expand
    EyeLike Flatten Gather GatherElements GatherND Identity Max Min Neg Pad Relu Reshape
    ReverseSequence Shape Size Slice SpaceToDepth Split Squeeze TensorScatter Tile Transpose Trilu
    Unsqueeze Where"""
)
SELECTING = _ops("GlobalMaxPool MaxRoiPool MaxUnpool ReduceMax ReduceMin")

# Nothing cancels in them, so each value is held to its own size, far into the tails.
POINTWISE = _ops(
    """Acos Acosh Add Asin Asinh Atan Atanh Celu Cos Cosh Div Elu Erf Exp Expm1 LeakyRelu Log Log1p
    Mish Mul PRelu Pow Reciprocal Selu Sigmoid Sin Sinh Softplus Softsign Sqrt Sub Swish Tan
    Tanh"""
)

# The specification says what they do with NaN, infinities and the largest integers.
TAKING_EXTREMES = (
    MOVING
    | POINTWISE
    | _ops(
        """BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast CastLike Ceil Equal Floor
        Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual Mod NonZero Round"""
    )
) - {"Pow"}

# The types of their operands are part of what they compute.
TYPED = _ops(
    """BitCast Cast CastLike Clip Constant ConstantOfShape DequantizeLinear EyeLike
    QuantizeLinear"""
)

# Their coordinates or coefficients are f32 whatever the type of the values.
IN_SINGLE_PRECISION = _ops("BlackmanWindow GridSample HammingWindow HannWindow Resize Upsample")

# The oracle rounds many times on the way to each value.
ROUGH = _ops("DFT GridSample Resize STFT Upsample")

# ONNX Runtime's results are accurate as a share of one, however small they are.
NEAR_ONE = _ops("GRU LSTM RNN SoftmaxCrossEntropyLoss")

# Their meaning changed between opsets, but not their attributes or operands.
SPELLED_ALIKE = _ops("Hardmax LogSoftmax RoiAlign Softmax")


def is_exact(op):
    return op in MOVING or op in SELECTING or op in JUMPING


def rounds_to_integers(step):
    """Whether its integers are rounded from inexact reals, and so may be one step apart."""
    if step.op in ("Resize", "Upsample"):
        return any(a.name == "mode" and a.s != b"nearest" for a in step.nodes[0].attribute)
    return step.op.startswith("QLinear") or step.op == "QGemm"
