"""Steps of one op each, with types and attributes drawn from its OpDef."""

import functools
import inspect
import re

import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from differential.sample import RejectedError
from differential.tensorflow_graphs.operands import EVERY_TYPE, Data, Kind, pick_type
from differential.tensorflow_graphs.program import Sketch, Step

# Ops on strings, complex numbers, quantised types or handles, and those with state, are left out by
# their OpDefs. So are those that TensorFlow has removed. These are left out by name, unless
# they have a recipe here. Those of them that libinfer has are drawn in `whole`.
LEFT_OUT = {
    "training only": r"(?!Stop|Prevent).*Grad(ient|[A-Z]\w*)?$|.*BackpropFilter|"
    r"Dilation2DBackprop|CTCLoss|Sdca|"
    r"ComputeAccidentalHits|ConcatOffset|BroadcastGradientArgs|K(MC2|means)|NearestNeighbors|"
    r"BoostedTrees|DrawBoundingBoxes",
    "sparse, ragged or text": r"Sparse(?!MatMul|SoftmaxCross)|.*Ragged|.*Set(Operation|Size)$|"
    r"SetSize|EditDistance|CTC\w+Decoder|DenseCount|Unicode|.*CSR",
    "for other devices, servers or debuggers": r".*TPU|Xla|Collective|Cudnn|Nccl|AllToAll|"
    r"CrossReplica|Batch$|Unbatch|Debug|Copy(Host)?$|CheckPinned|DataFormat|Abort|ImmutableConst|"
    r"ApproxTopK|GenerateBoundingBox|Segment\w+V2|.*SparseCore|GlobalIterId|ConvertToCoo|"
    r"ConvertToList|GetStatsFrom|SortListOf|Relayout",
    "draws random numbers": r"Stateless|Random|Fractional|ExtractGlimpse|SobolSample|Stochastic",
    "the result is not unique": r"Svd|Qr|Eig|SelfAdjointEig|Lu$",
    "complex numbers, or audio, which is made of them": r".*FFT|Complex|Real$|Imag$|Angle|Conj$|"
    r"MatrixLogarithm|AudioSpectrogram|Mfcc",
    "change their operand in place, as a variable's update does": r"Inplace",
    "quantised types": r"(?!Fake|QuantizeAndDeq).*[qQ]uantiz",
    "drawn by the control-flow steps, or part of a TF1 loop": r"Const$|Placeholder|NoOp|Switch|"
    r"Merge|Enter|Exit|NextIteration|LoopCond|ControlTrigger|FakeParam|PyFunc|ParallelConcat",
}
# An op without a recipe gets operands that broadcast. Those that no recipe names are drawn less
# often, since a model seldom has them.
RECIPES = {}
_REAL_ATTRIBUTES = [0.3, 0.001, 1.0, 2.5]


def recipe(names, kind):
    """The function gives the operands, and then perhaps a dictionary of attributes."""

    def register(function):
        RECIPES.update(dict.fromkeys(names.split(), (kind, function)))
        return function

    return register


def _allowed_types(attr):
    listed = [tf.as_dtype(number).name for number in attr.allowed_values.list.type]
    return [name for name in EVERY_TYPE if name in listed or not listed]


def _is_numeric(definition):
    attrs = {attr.name: attr for attr in definition.attr}
    return all(attr.type not in ("func", "list(func)") for attr in definition.attr) and all(
        not arg.is_ref
        and (
            _allowed_types(attrs[arg.type_attr or arg.type_list_attr])
            if not arg.type
            else tf.as_dtype(arg.type).name in EVERY_TYPE
        )
        for arg in [*definition.input_arg, *definition.output_arg]
    )


@functools.cache
def numeric_ops():
    definitions = filter(None, map(op_def_registry.get, sorted(dir(tf.raw_ops))))
    return {
        definition.name: definition
        for definition in definitions
        if _is_numeric(definition)
        and not (definition.is_stateful or definition.HasField("deprecation"))
        and (
            definition.name in RECIPES or not re.match("|".join(LEFT_OUT.values()), definition.name)
        )
    }


def _attribute(draw, attr):
    """A value for an attribute that the recipe left open, or None for its default."""
    if attr.type == "bool":
        return attr.default_value.b != draw.chance(0.4)
    if attr.type == "type":
        return pick_type(draw, _allowed_types(attr))
    if attr.allowed_values.list.s:
        return draw.pick(choice.decode() for choice in attr.allowed_values.list.s)
    if attr.type == "float" and (not attr.HasField("default_value") or draw.chance(0.6)):
        return draw.pick(_REAL_ATTRIBUTES)
    if not attr.HasField("default_value"):
        raise RejectedError(f"no values are known for the attribute {attr.name}")
    return None


def _broadcasting(sketch, definition):
    shape = sketch.shape(empty=True)
    others = definition.input_arg[1:]
    shapes = [shape, *(sketch.broadcasting(shape) for _ in others)]
    return [Data(shape) for shape in (reversed(shapes) if sketch.draw.chance(0.2) else shapes)]


def op_step(draw, program):
    ops = numeric_ops()
    name = draw.pick(ops, [1 if name in RECIPES else 0.08 for name in ops])
    definition = ops[name]
    kind, make = RECIPES.get(name, (Kind.JUMPS_AND_SUMS, None))
    sketch = Sketch(draw, program, kind)
    wanted = list(make(sketch, name) if make else _broadcasting(sketch, definition))
    given = wanted.pop() if wanted and isinstance(wanted[-1], dict) else {}
    attrs = {attr.name: attr for attr in definition.attr}
    types = {
        key: given.pop(key) for key in list(given) if attrs.get(key) and attrs[key].type == "type"
    }

    operands, layout = [], {}
    for arg, asked in zip(definition.input_arg, wanted, strict=False):
        several = bool(arg.number_attr or arg.type_list_attr)
        parts = asked if several else [asked]
        key = arg.type_attr or arg.type_list_attr
        if key and key not in types:
            allowed = _allowed_types(attrs[key])
            inherited = isinstance(parts[0], Data) and sketch.lead_type(allowed)
            types[key] = inherited or pick_type(draw, allowed)
        type_name = types[key] if key else tf.as_dtype(arg.type).name
        first = len(operands)
        operands += [sketch.value(part, type_name) for part in parts]
        layout[arg.name] = slice(first, len(operands)) if several else first

    implied = {
        key
        for arg in definition.input_arg
        for key in (arg.type_attr, arg.type_list_attr, arg.number_attr)
    }
    options = {
        key: given[key] if key in given else types.get(key) or _attribute(draw, attr)
        for key, attr in attrs.items()
        if key not in implied
    }
    options = {key: value for key, value in options.items() if value is not None}

    # Python has its own names for some arguments, in the same order but for those with defaults.
    op = getattr(tf.raw_ops, name)
    parameters = list(inspect.signature(op).parameters)
    ordered = sorted(attrs, key=lambda key: attrs[key].HasField("default_value"))
    renamed = dict(
        zip(
            [key for key in ordered if key not in implied],
            parameters[len(definition.input_arg) :],
            strict=False,
        )
    )
    keywords = {renamed[key]: value for key, value in options.items()}

    def function(*tensors):
        arguments = zip(parameters, layout.values(), strict=False)
        results = op(**{key: list(tensors)[place] for key, place in arguments}, **keywords)
        # A recipe may say how many results mean anything outside training.
        return list(results)[: given["results"]] if "results" in given else results

    return Step(name, str(options), kind, function, operands, sketch.takes_any)
