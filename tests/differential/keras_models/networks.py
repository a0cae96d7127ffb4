"""Sequential and Functional models of either Keras: nested, masked, frozen, shared and stateful."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from differential.keras_models import catalogue
from differential.keras_models.options import VOCABULARY, NoValuesError, Options, randomize
from differential.keras_models.saving import rejecting, save, save_stateful
from differential.sample import RejectedError, Sample

_POLICIES = {"float32": 22, "mixed_float16": 1, "float64": 1, "mixed_bfloat16": 0.5, "float16": 0.3}
# An export takes longer than all else together, and holds TensorFlow's ops, not Keras's layers.
_EXPORTED_SHARE = 0.06
_MOST_VALUES = 600
# The batch, and any other open dimension.
_TRIAL_SIZES = [(2, 4), (3, 5)]
_STATEFUL_SIZES = [(2, 4), (2, 1), (2, 5)]


@dataclass
class _Source:
    tensor: object
    content: str  # "reals", "padded" for reals with steps of zeros, "ids" or "flags".

    def array(self, rng, batch, steps):
        shape = [size or (steps if axis else batch) for axis, size in enumerate(self.tensor.shape)]
        if self.content == "flags":
            values = rng.random(shape) < 0.65
        elif self.content == "ids":
            values = rng.integers(0, VOCABULARY, shape) * (rng.random(shape) < 0.7)
        else:
            # Quarters give ties and zeros.
            values = rng.normal(size=shape) * rng.choice([1, 1, 1, 1, 8, 0.02])
            values = np.round(values * 4) / 4 if rng.random() < 0.2 else values
        if self.content == "padded":
            values = values * (rng.random([*shape[:-1], 1]) < 0.65)
        return values.astype(tf.as_dtype(self.tensor.dtype).as_numpy_dtype)


def _shown(value):
    return list(map(_shown, value)) if isinstance(value, list) else getattr(value, "name", value)


def _why_undefined(layer, sources):
    """Where Keras's own result is an accident."""
    name = type(layer).__name__
    # It casts to its operand's type, which a symbolic tensor may misstate.
    unsigned = any(tf.as_dtype(source.tensor.dtype).is_unsigned for source in sources)
    if name == "SpectralNormalization" and unsigned:
        return "a negative real has no unsigned value"
    if name == "LayerNormalization" and np.size(layer.axis) == 0:
        return "normalising over no axis leaves only rounding"
    return None


class _Network:
    """What the models that make up one sample have in common."""

    def __init__(self, keras, masked, mixes_policies, stateful):
        self.keras, self.masked, self._mixes_policies = keras, masked, mixes_policies
        self.stateful = stateful
        self.keras3 = keras.__name__ == "keras"
        self.classes = catalogue.layer_classes(keras)
        self.lines = []
        self.fine_tuned = False
        self.calls = []  # Each layer that took one tensor, with the shape of that, for sharing.

    def candidates(self, shape, lone):
        def fits(name, cls):
            several = name in catalogue.MERGES or "Attention" in name or "Cell" in name
            return catalogue.takes_rank(cls, len(shape)) and not (lone and several)

        names = [name for name, cls in self.classes.items() if fits(name, cls)]
        if self.stateful:
            wanted = {*catalogue.RECURRENT, "Add", "Bidirectional", "Dense"}
            return [name for name in names if name in wanted]
        return [name for name in names if name not in catalogue.TAKES_IDS]

    def layer(self, draw, names, shape, **fixed):
        """Of one of these classes, or for None of any that takes one tensor."""
        if names is None and draw.chance(0.25):
            return self.model(draw, shape, "float32", 1)
        names = [name for name in names or self.candidates(shape, True) if name in self.classes]
        name = draw.pick(names, [catalogue.weight_of(name, len(shape)) for name in names])

        def inner(names, shape, **fixed):
            return self.layer(draw, names, shape, **fixed)

        options = Options(self.keras, draw, self.classes[name], shape, inner).drawn(fixed)
        if self.stateful and name in catalogue.RECURRENT:
            options["stateful"] = True
        if self._mixes_policies and draw.chance(0.3):
            options["dtype"] = draw.pick(["float32", "float64", "mixed_float16"])
        if draw.chance(0.05):
            options["trainable"] = False
        with rejecting():
            layer = self.classes[name](**options)
        shown = (f"{key}={_shown(value)!r}" for key, value in options.items())
        self.lines.append(f"{layer.name} = {name}({', '.join(shown)})")
        return layer

    def model(self, draw, shape, dtype, depth):
        """An inner model, in one of the states that fine-tuning leaves."""
        scope = _Scope(self, depth, chain=draw.chance(0.5))
        batch = shape[0] if self.stateful else None
        scope.grow(draw, scope.input(shape[1:], dtype, "reals", batch), 1, 3)
        model = scope.finish()
        freezing = draw.pick(["none", "all", "thaw the last", "one layer"])
        if freezing in ("all", "thaw the last"):
            model.trainable = False
        if freezing == "thaw the last":
            model.layers[-1].trainable = True
            self.fine_tuned = True
        if freezing == "one layer":
            draw.pick(model.layers).trainable = False
        self.lines.append(f"{model.name} = {type(model).__name__} of those, frozen: {freezing}")
        return model


class _Scope:
    """One model, while its layers are added. A chain becomes a Sequential."""

    def __init__(self, network, depth, chain):
        self._network, self._keras = network, network.keras
        self._depth, self.chain = depth, chain
        self.sources = []
        self._layers = []
        self._tensors = []
        self._read = set()

    def input(self, shape, dtype, content, batch=None):
        tensor = self._keras.Input(tuple(shape), batch_size=batch, dtype=dtype)
        self.sources.append(_Source(tensor, content))
        self._network.lines.append(f"Input({tuple(tensor.shape)}, {dtype}) of {content}")
        return tensor

    def apply(self, layer, *args, **kwargs):
        with rejecting():
            results = tf.nest.flatten(layer(*args, **kwargs))
        for y in results:
            sizes = [size if size is not None else 4 for size in y.shape[1:]]
            if not 1 < len(y.shape) < 7 or not 0 < np.prod(sizes) <= _MOST_VALUES or min(sizes) < 1:
                raise RejectedError("a result is empty or large")
        if reason := _why_undefined(layer, self.sources):
            raise RejectedError(reason)
        if self.chain and len(results) > 1:
            raise RejectedError("a Sequential takes one result")
        operands = [x for x in tf.nest.flatten([args, kwargs]) if hasattr(x, "_keras_history")]
        self._read.update(map(id, operands))
        self._tensors += results
        self._layers.append(layer)
        names = [x._keras_history[0].name for x in operands]
        plain = {k: v if isinstance(v, bool) else "..." for k, v in kwargs.items()}
        self._network.lines.append(f"{layer.name}({names}, {plain}) -> {tuple(results[0].shape)}")
        return results[0]

    def grow(self, draw, x, least, most):
        """A step that Keras does not accept leaves no trace."""
        lines, calls = self._network.lines, self._network.calls
        for step in draw.steps(least, most):
            lists = (lines, calls, self.sources, self._layers, self._tensors)
            lengths, read = [len(items) for items in lists], set(self._read)
            try:
                branches = self._tensors and not self.chain and step.chance(0.25)
                x = self._step(step, step.pick(self._tensors) if branches else x)
            except RejectedError:
                self._read = read
                for items, length in zip(lists, lengths, strict=True):
                    del items[length:]

    def finish(self):
        if not self._layers:
            raise RejectedError("it accepted none of the layers")
        inputs = [source.tensor for source in self.sources]
        outputs = [y for y in self._tensors if id(y) not in self._read]
        with rejecting():
            if self.chain:
                return self._keras.Sequential([inputs[0], *self._layers])
            if self._depth:
                return self._keras.Model(inputs[0], self._tensors[-1])
            # This layer's result tells which steps the mask kept.
            pool = self._keras.layers.GlobalAveragePooling1D
            shows = [y for y in outputs if len(y.shape) == 3 and self._network.masked]
            outputs += [pool()(y) for y in shows if "float" in str(y.dtype)]
            return self._keras.Model(inputs if len(inputs) > 1 else inputs[0], outputs)

    def _step(self, draw, x):
        network, shape = self._network, tuple(x.shape)
        weights = [20, 4, 15, 0, 0] if network.stateful else [20, 3, 3, 1, 8 * self._depth]
        kind = draw.pick(["layer", "model", "shared", "plain op", "weights"], weights)
        earlier = [layer for layer, given in network.calls if given[1:] == shape[1:]]
        if kind == "shared" and (
            earlier := [e for e in earlier if not self.chain or e not in self._layers]
        ):
            return self.apply(draw.pick(earlier), x)
        if kind == "plain op" and not self.chain:
            return self._plain_op(draw, x)
        if kind == "model" and self._depth < 2:
            layer = network.model(draw, shape, tf.as_dtype(x.dtype).name, self._depth + 1)
        elif kind == "weights":
            # Weights of one shape would load in any order.
            name = draw.pick(["Dense", "BatchNormalization"])
            layer = network.layer(
                draw, [name], shape, **({"units": shape[-1]} if name == "Dense" else {})
            )
        else:
            layer = network.layer(draw, network.candidates(shape, self.chain), shape)
        args, kwargs = self._arguments(draw, layer, x)
        y = self.apply(layer, *args, **kwargs)
        if len(args) == 1 and args[0] is x:
            network.calls.append((layer, shape))
        parts = [
            getattr(layer, name, None) for name in ("forward_layer", "backward_layer", "layer")
        ]
        if (parts := [part for part in parts if part is not None]) and draw.chance(0.3):
            draw.pick([layer, *parts]).trainable = False
        return y

    def _plain_op(self, draw, x):
        cast = self._keras.ops.cast if self._network.keras3 else tf.cast
        forms = {"x * 2": lambda: x * 2, "x + x": lambda: x + x, "cast": lambda: cast(x, x.dtype)}
        form = draw.pick(forms)
        with rejecting():
            y = forms[form]()
        if y is not x:
            self._read.add(id(x))
            self._tensors.append(y)
            self._network.lines.append(f"{form} of {x._keras_history[0].name}")
        return y

    def _fresh(self, shape, content="reals", dtype="float32"):
        if self._depth:
            raise RejectedError("an inner model has one input")
        return self.input(shape[1:], "bool" if content == "flags" else dtype, content, shape[0])

    def _partner(self, draw, x, shapes=()):
        """A tensor like x, or a new input of its shape or one of the others."""
        alike = [y for y in self._tensors if tuple(y.shape) == tuple(x.shape) and y is not x]
        if self._depth or draw.chance(0.4):
            return draw.pick([*alike, x])
        shape = draw.pick([tuple(x.shape), *shapes])
        if self._network.masked and len(shape) > 2 and draw.chance(0.6):
            return self.apply(self._keras.layers.Masking(), self._fresh(shape, "padded"))
        return self._fresh(shape)

    def _arguments(self, draw, layer, x):
        name, shape = type(layer).__name__, tuple(x.shape)
        if self.chain:
            return [x], {}
        wanted = [p.name for p in catalogue.parameters(layer.call)]
        longer = [(shape[0], 3, *shape[2:])]
        args, kwargs = [x], {}
        if name in catalogue.MERGES:
            count = 1 if name in ("Dot", "Subtract") else draw.integer(1, 2)
            smaller = [(*shape[:-1], 1), (shape[0], *shape[2:])][: len(shape) - 1]
            others = () if name in ("Dot", "Concatenate") else smaller
            args = [draw.shuffled([x, *(self._partner(draw, x, others) for _ in range(count))])]
        elif "Attention" in name:
            value = self._partner(draw, x, longer)
            keys = [self._partner(draw, value)] if draw.chance(0.3) else []
            args = [x, value, *keys] if "value" in wanted else [[x, value, *keys]]
            masks = {"query_mask": shape[:-1], "attention_mask": (*shape[:2], value.shape[1])}
            masks |= dict.fromkeys(("value_mask", "key_mask"), tuple(value.shape)[:-1])
            for option, mask_shape in masks.items():
                if option in wanted and len(shape) == 3 and draw.chance(0.15):
                    kwargs[option] = self._fresh(mask_shape, "flags")
        elif "states" in wanted:
            args.append(
                tf.nest.map_structure(lambda size: self._fresh((shape[0], size)), layer.state_size)
            )
        elif "initial_state" in wanted and len(shape) == 3 and draw.chance(0.25):
            parts = (
                [layer.forward_layer, layer.backward_layer] if name == "Bidirectional" else [layer]
            )
            sizes = tf.nest.flatten([part.cell.state_size for part in parts])
            kwargs["initial_state"] = [self._fresh((shape[0], size)) for size in sizes]
        if (
            "mask" in wanted
            and args[0] is x
            and len(shape) > 2
            and not self._depth
            and draw.chance(0.2)
        ):
            whole = name in ("Softmax", "GroupNormalization")
            kwargs["mask"] = self._fresh(shape if whole else shape[:2], "flags")
        for flag in ("use_causal_mask", "return_attention_scores"):
            if flag in wanted and draw.chance(0.3):
                kwargs[flag] = True
        return args, kwargs


def _start(draw, network, scope, policy):
    """The first input, and for one with masks or ids the layer that takes it."""
    batch = 2 if network.stateful or draw.chance(0.1) else None
    rank = (
        3 if network.masked and draw.chance(0.85) else draw.pick([2, 3, 4, 5, 6], [4, 5, 9, 3, 0.3])
    )
    if network.stateful:
        rank = draw.pick([3, 4, 5], [8, 1, 1])
    shape = [draw.pick([3, 4, 5, 2, 1], [4, 4, 2, 1, 0.5]) for _ in range(rank - 1)]
    if rank > 4:
        shape = [min(size, 3) for size in shape]
    if rank == 4 and draw.chance(0.4):
        shape[-1] = 3
    if rank > 2 and draw.chance(0.2):
        shape[0] = None
    if draw.chance(0.4 if network.masked else 0.08):
        dtype = draw.pick(["int32", "int64", "float32", "uint8"])
        ids = scope.input(shape[:-1] or [1], dtype, "ids", batch)
        names = [n for n in sorted(catalogue.TAKES_IDS) if "Embedding" in n or not network.masked]
        fixed = {"mask_zero": True} if network.masked else {}
        layer = network.layer(draw, names, tuple(ids.shape), **fixed)
        y = scope.apply(layer, ids)
        if type(layer).__name__ == "ReversibleEmbedding" and not scope.chain and draw.chance(0.5):
            return scope.apply(layer, y, reverse=True)
        return y
    own = policy if policy == "float64" else "float32"
    dtype = draw.pick([own, "float64", "float16", "int32", "uint8"], [40, 1, 1, 1, 1])
    content = "ids" if "int" in dtype else "padded" if network.masked else "reals"
    x = scope.input(shape, dtype, content, batch)
    return scope.apply(network.layer(draw, ["Masking"], tuple(x.shape)), x) if network.masked else x


def _quantize(draw, keras, model, lines):
    """Only layers that a model holds itself: Keras does not restore or apply the others' scales."""
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            _quantize(draw, keras, layer, lines)
        elif hasattr(layer, "variable_serialization_spec") and not layer.quantization_mode:
            configs = keras.quantizers
            mode, config = draw.pick(
                [
                    ("int8", None),
                    ("int8", configs.Int8QuantizationConfig(activation_quantizer=None)),
                    ("int4", None),
                    ("int4", configs.Int4QuantizationConfig(block_size=2)),
                    ("int4", configs.Int4QuantizationConfig(block_size=-1)),
                    ("float8", None),
                ][
                    : 6
                    if "float8" in layer.variable_serialization_spec and not layer.lora_enabled
                    else 5
                ]
            )
            with rejecting():
                layer.quantize(mode, config=config)
                lines.append(f"{layer.name}.quantize({mode}, {config and config.get_config()})")


def generate(keras, draw, folder, formats, stateful=False):
    policy = draw.pick(_POLICIES, _POLICIES.values())
    keras.mixed_precision.set_global_policy(policy)
    mixes_policies = draw.chance(0.05)
    network = _Network(keras, draw.chance(0.4), mixes_policies, stateful)
    network.lines.append(f"policy {policy}")
    scope = _Scope(network, 0, chain=draw.chance(0.2))
    try:
        scope.grow(draw, _start(draw, network, scope, policy), 1, 4)
    except NoValuesError as error:
        raise RejectedError(str(error)) from error
    model = scope.finish()
    rng = draw.numpy()
    randomize(model, rng)
    if network.keras3 and policy == "float32" and not mixes_policies and draw.chance(0.2):
        _quantize(draw, keras, model, network.lines)
    if network.fine_tuned:
        # The files then hold an optimiser's state too.
        with rejecting():
            model.compile("adam", "mse")
            model.optimizer.build(model.trainable_variables)
    fixed_batch = scope.sources[0].tensor.shape[0]
    inputs = [
        [source.array(rng, fixed_batch or batch, steps) for source in scope.sources]
        for batch, steps in (_STATEFUL_SIZES if stateful else _TRIAL_SIZES)
    ]
    if not draw.chance(_EXPORTED_SHARE) and list(formats) != ["saved_model"]:
        formats = [name for name in formats if name != "saved_model"]
    kinds = sorted({type(layer).__name__ for layer in model._flatten_layers()})
    files = (save_stateful if stateful else save)(keras, model, folder, formats, inputs)
    return Sample("\n".join(network.lines), files, kinds + ["stateful"] * stateful)
