"""Functional models of Keras 2 made of TensorFlow's functions, which it wraps in TFOpLambda."""

import inspect

import tensorflow as tf
import tf_keras

from differential.keras_models import inline_ops, saving

FORMATS = saving.FORMATS

# The families that libinfer refuses for now.
LEFT_OUT = {
    "they take Python code": r"cond|case|switch_case|map_fn|scan|fold[lr]|\w+_loop|\w*py_function"
    r"|numpy_function|vectorized_map|with_space_to_batch",
    "complex numbers": r"complex|angle|i?r?fftnd",
    "strings, and encoded images": r"as_string|(de|en)code_\w+|\w*jpeg\w*|fingerprint",
    "matrix decompositions": r"cholesky\w*|eig\w*|inv|pinv|lu\w*|qr|svd|\w*solve\w*|lstsq|s?logdet"
    r"|matrix_rank|expm|logm|sqrtm|matrix_square_root",
    "sparse and ragged tensors": r"\w*(sparse|ragged)\w*|edit_distance",
    "losses, metrics and other aids to training": r"(?!stop_gradient)\w*(random|dropout|ctc|_loss"
    r"|sample|backprop|gradient|[aA]ssert|cross_entropy|psnr|ssim|global_norm|fractional)\w*"
    r"|in_top_k|confusion_matrix|compute_accidental_hits|collapse_repeated|print|no_op|timestamp"
    r"|tuple|check_pinned|sufficient_statistics|normalize_moments|total_variation",
    "approximate searches and solvers": r"approx_\w+|isotonic_regression",
    "Bessel, beta, gamma and zeta functions": r"bessel_\w+|betainc|lbeta|igammac?|polygamma|zeta",
    "boxes, warps and filters of images": r"\w*(non_max_suppression|bounding_box_|_boxes)\w*"
    r"|adjust_(hue|saturation)|crop_and_resize|extract_glimpse|sobel_edges|dilation2d|erosion2d",
}
MODULES = {
    "tf": tf,
    "math": tf.math,
    "nn": tf.nn,
    "linalg": tf.linalg,
    "image": tf.image,
    "bitwise": tf.bitwise,
}


def _dispatching():
    """Keras can record the functions that TensorFlow offers to dispatchers, each under one name."""
    names = {
        function: f"{prefix}.{name}"
        for prefix, module in MODULES.items()
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if hasattr(function, "_tf_fallback_dispatchers")
    }
    return {name: function for function, name in names.items()}


FUNCTIONS = inline_ops.without(
    {**inline_ops.OPERATORS, **_dispatching()},
    LEFT_OUT | {"Keras 2 saves them without some operands": r"einsum|meshgrid|ne"},
)


def generate(draw, folder, formats):
    return inline_ops.generate(tf_keras, FUNCTIONS, draw, folder, formats)
