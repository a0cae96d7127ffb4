"""Values for the attributes that need not fit anything else."""

from conformance.driver import DTYPES

from differential.onnx_graphs.schemas import code_of
from differential.sample import RejectedError

_FLAGS = """align_corners center_point_box count_include_pad detect_negative detect_positive
    exclusive input_forget interleaved is_case_sensitive is_causal keepdims largest
    linear_before_reset noop_with_empty_axes periodic reverse saturate select_last_index
    storage_order upper"""
_TYPES = [code_of(dtype) for dtype in DTYPES]

# By name, or by op and name.
_VALUES = {
    **dict.fromkeys(_FLAGS.split(), (0, 1)),
    "alpha": (0.5, 2.0, 0.1, 1.0, -0.75),
    "approximate": ("none", "tanh"),
    "beta": (0.5, 2.0, 0.0, 1.0, -0.25),
    "bias": (1.5, 0.25, 2.0),
    "case_change_action": ("NONE", "LOWER", "UPPER"),
    "chunk_size": (64, 2),
    "delimiter": ("", " ", "a", ", ", "é"),
    "direction": ("LEFT", "RIGHT"),
    "dtype": [code_of(dtype) for dtype in DTYPES if dtype.kind != "O"],
    "epsilon": (1e-5, 0.1, 1e-3, 1e-12),
    "fmod": (0, 1),
    "gamma": (1.0, 3.0, -0.5),
    "k": (0, 1, -1, 7),
    "lambd": (0.5, 0.0, 1.25),
    "maxsplit": (0, 1, 2),
    "momentum": (0.9, 0.25),
    "output_datatype": (1, 11, 10, 16),
    "p": (2, 1, 3),
    "ratio": (0.5, 0.0),
    "round_mode": ("up", "down", "nearest"),
    "seed": (0, 7),
    "stash_type": (1,),
    "to": _TYPES,
    ("CausalConvWithState", "activation"): ("none", "silu", "swish"),
    ("Celu", "alpha"): (0.5, 2.0, 1.0),
    ("LRN", "alpha"): (0.5, 1e-4, 2.0),
    ("LRN", "beta"): (0.5, 0.75, 1.0),
    ("LRN", "size"): (3, 1, 5, 2, 4),
    ("LpNormalization", "p"): (2, 1),
    ("TopK", "sorted"): (1,),  # Otherwise any order is right.
    ("Unique", "sorted"): (0, 1),
}


def free_values(op, name):
    if found := _VALUES.get((op, name), _VALUES.get(name)):
        return found
    raise RejectedError(f"no values for the attribute {name} of {op}")
