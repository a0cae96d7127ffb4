"""The programs of tensorflow_graphs, converted. LiteRT must agree with TensorFlow on one, unless it
has Flex ops, which LiteRT's package lacks."""

import re

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from differential.sample import RejectedError, as_array, is_real
from differential.tensorflow_graphs.generator import sample_in
from differential.tflite_models import litert

FORMATS = ["tflite"]
# Only LiteRT could tell whether the converter has kept the meaning of these.
_ALTERED = re.compile(
    r"raw_ops\.If|FakeQuant|[Ee]xpm1|[Ll]og1p|log_sigmoid|NonMaxSuppression|TensorScatterUpdate"
)


def _has_infinity(saved):
    """The converter replaces one among the constants with the largest number."""
    values = [as_array(output.value) for trial in saved.trials for output in trial.outputs]
    return any(is_real(value.dtype) and not np.isfinite(value).all() for value in values)


def _write(export, folder):
    def serve(*inputs):
        weights = {value: tf.constant(value.array) for value in export.program.having("variable")}
        return export.results(dict(zip(export.specs, inputs, strict=True)) | weights)

    function = tf.function(serve, autograph=False).get_concrete_function(*export.specs.values())
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module())
    converter.target_spec.supported_ops = [
        tf.lite.OpsSet.TFLITE_BUILTINS,
        tf.lite.OpsSet.SELECT_TF_OPS,
    ]
    try:
        (folder / "model.tflite").write_bytes(converter.convert())
    except Exception as error:  # Its own has no public name.
        raise RejectedError(f"the converter fails: {str(error)[:200]}") from error
    return "model.tflite", None


def _agrees(content, saved):
    interpreter = Interpreter(
        model_content=content, experimental_op_resolver_type=litert.KERNEL_SETS[1]
    )
    runner = interpreter.get_signature_runner()
    for trial in saved.trials:
        results = runner(**dict(zip(saved.input_names, trial.inputs, strict=True)))
        for name, expected in zip(saved.output_names, trial.outputs, strict=True):
            if expected.mismatch(as_array(results[name])):
                return False
    return True


def generate(draw, folder, formats):
    sample = sample_in("tflite", _write, draw, folder)
    content = (folder / "model.tflite").read_bytes()
    sample.kinds = litert.ops_in(content)
    sample.description += f"\nconverted to {sample.kinds}"
    if any(kind.startswith("Flex") for kind in sample.kinds):
        if _ALTERED.search(sample.description) or _has_infinity(sample.files[0]):
            raise RejectedError("the converter may have changed what it means")
        return sample
    try:
        if _agrees(content, sample.files[0]):
            return sample
    except (RuntimeError, ValueError, KeyError) as error:
        raise RejectedError(f"LiteRT fails: {error}") from error
    raise RejectedError("LiteRT differs from TensorFlow")
