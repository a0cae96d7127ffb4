"""Functional models made of Keras 3's functions: keras.ops and keras.activations."""

import inspect

import keras
import numpy as np

from differential.keras_models import inline_ops, saving

FORMATS = [name for name in saving.FORMATS if name != "tfjs"]

# The families that libinfer refuses for now.
LEFT_OUT = {
    "they take Python code": r"cond|switch|map|(associative_)?scan|\w+_loop|vectorize\w*|jvp",
    "complex numbers": r"i?r?fft2?|i?stft|polar|view_as_\w+",
    "matrix decompositions": r"cholesky\w*|eigh?|inv|pinv|lu_factor|qr|svd|solve\w*|lstsq|s?logdet"
    r"|matrix_rank",
    "losses, metrics and other aids to training": r"ctc_\w+|\w+crossentropy|psnr|ssim|in_top_k",
    "warps and filters of images": r"\w+_transform|map_coordinates|scale_and_translate"
    r"|gaussian_blur|sobel_edges",
    "Bessel functions": r"i0|kaiser",
}


def _functions(prefix, module):
    """Those that make a node of a model, as opposed to a constant."""
    return {
        f"{prefix}.{name}": function
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if prefix == "activations" or "symbolic" in inspect.getsource(function)
    }


FUNCTIONS = inline_ops.without(
    {
        **inline_ops.OPERATORS,
        **_functions("ops", keras.ops),
        **_functions("image", keras.ops.image),
        **_functions("activations", keras.activations),
    },
    LEFT_OUT
    | {"the order of its result is unspecified": r"argpartition"}
    | {"they are no functions of tensors": r"get|(de)?serialize|convert_to_numpy|ndim"},
)


def _is_sound(name, args, kwargs, results):
    """False where the TensorFlow back end departs from Keras's manual and its other back ends."""
    if name.endswith(".add"):
        # It takes any operand with one long axis for a bias of the channels.
        with np.errstate(all="ignore"):
            total = np.add(*(np.asarray(x, "f8") for x in args))
            integral = results[0].dtype.kind in "iu"
            return total.shape == results[0].shape and (
                integral or np.allclose(total, results[0], 0.01, 0.01)
            )
    if name == "ops.unravel_index":
        # It pairs the sizes with the wrong axes for anything but a vector.
        return np.ndim(args[0]) == 1
    if name == "ops.saturate_cast" and np.asarray(args[0]).dtype.kind != "f":
        # It casts the ends of a real type to the operand's, where they overflow.
        return results[0].dtype.kind != "f"
    if name.endswith(("median", "quantile", "percentile")):
        # It gives an infinite neighbour a weight of zero, and so NaN.
        return not np.isinf(np.asarray(args[0], "f8")).any()
    if name == "ops.geomspace":
        return all(np.all(end) for end in args)  # A series through zero is not defined.
    if name == "ops.rot90":
        # It scrambles a half turn of what is not square.
        return np.array_equal(np.rot90(*args, **kwargs), results[0])
    return True


def generate(draw, folder, formats):
    sample = inline_ops.generate(keras, FUNCTIONS, draw, folder, formats, _is_sound)
    files = {file.format: file for file in sample.files}
    # From an .h5 file Keras loads an op as the layer of the same name, where there is one.
    if {"keras", "h5"} <= set(files):
        files["h5"].trials = files["keras"].trials
    return sample
