"""A model is a few steps, each an op or a public function, and is saved in one form."""

import numpy as np
import tensorflow as tf

from differential.sample import RejectedError, Sample, Saved, Trial
from differential.tensorflow_graphs import array_recipes, math_recipes, saving  # noqa: F401
from differential.tensorflow_graphs.composites import composite_step
from differential.tensorflow_graphs.control_flow import flow_step, wrapped
from differential.tensorflow_graphs.program import REJECTIONS, Program
from differential.tensorflow_graphs.registry import op_step
from differential.tensorflow_graphs.whole import generator as whole

# Each with its share. TensorFlow 2 takes several times as long to write a model.
_WRITERS = {
    "frozen_1": (saving.frozen_1, 8),
    "saved_model_1": (saving.saved_model_1, 5),
    "saved_model_2": (saving.saved_model_2, 4),
    "frozen_2": (saving.frozen_2, 1),
    "tfjs": (saving.tfjs, 2),
}
FORMATS = list(_WRITERS)
_ATTEMPTS = 4
_SHARE_OF_WHOLE = 0.35


def _draw_program(draw):
    program, rejection = Program(), None
    for part in draw.steps(1, 4):
        make = part.pick([op_step, composite_step, flow_step], [20, 6, 1.5])
        for _ in range(_ATTEMPTS):
            try:
                program.add(wrapped(part, make(part, program)))
                break
            except RejectedError as error:
                rejection = error
    if not program.steps:
        raise rejection
    return program


def _resized(value, open_size, new_size, rng):
    if not value.remake:
        return value.array
    return value.remake(rng, [new_size if dim == open_size else dim for dim in value.array.shape])


def _trials(draw, program, outputs, open_size):
    """The second has new values, and another size for the open dimensions if the ops allow that."""
    inputs, rng = program.having("input"), draw.numpy()
    first = {value: value.array for value in inputs}
    trials = [Trial(list(first.values()), program.answers(first, outputs, rng))]
    for size in [draw.pick([open_size + 1, open_size + 2, 1]), open_size]:
        arrays = {value: _resized(value, open_size, size, rng) for value in inputs}
        try:
            return [*trials, Trial(list(arrays.values()), program.answers(arrays, outputs, rng))]
        except RejectedError:
            continue
    return trials


def _spec(draw, value, open_size):
    shape = value.array.shape
    if value.remake:
        shape = [None if dim == open_size or draw.chance(0.05) else dim for dim in shape]
        shape = None if draw.chance(0.01) else shape
    return tf.TensorSpec(shape, tf.as_dtype(value.array.dtype), value.name)


def generate(draw, folder, formats):
    if set(formats) & set(whole.FORMATS) and draw.chance(_SHARE_OF_WHOLE):
        return whole.generate(draw, folder, formats)
    form = draw.pick(formats, [_WRITERS[name][1] for name in formats])
    return sample_in(form, _WRITERS[form][0], draw, folder)


def sample_in(form, write, draw, folder):
    """`write` is as those in saving.py."""
    with np.errstate(all="ignore"):
        program = _draw_program(draw)
        inputs = program.having("input")
        read = {operand for step in program.steps for operand in step.operands}
        outputs = [v for v in program.having("result") if v not in read or draw.chance(0.2)]
        if not form.startswith("saved_model"):
            outputs += inputs  # Without a signature, an input that is not read is no input.
        sizes = sorted({dim for value in inputs if value.remake for dim in value.array.shape})
        open_size = draw.pick(sizes) if sizes and draw.chance(0.6) else -9
        trials = _trials(draw, program, outputs, open_size)

    specs = {value: _spec(draw, value, open_size) for value in inputs}
    export = saving.Export(draw, program, specs, outputs)
    try:
        path, renamed = write(export, folder)
    except (*REJECTIONS, AssertionError, AttributeError) as error:
        raise RejectedError(f"{form}: {type(error).__name__}: {error}") from error
    names = [f"output_{i}" for i in range(len(outputs))]
    names = [renamed[name] for name in names] if renamed else names
    lines = [
        *map(str, program.steps),
        f"inputs: {', '.join(f'{spec.name} {spec.shape}' for spec in specs.values())}",
        f"outputs: {', '.join(value.name for value in outputs)}",
        *export.notes,
    ]
    saved = Saved(form, path, trials, [value.name for value in inputs], names)
    return Sample("\n".join(lines), [saved], [step.name for step in program.steps])
