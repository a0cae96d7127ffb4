"""Saves a model of either Keras in each format, with what that Keras makes of each file."""

import contextlib
import json

import h5py
import numpy as np
import tensorflow as tf

from differential.sample import RELATIVE, Expected, RejectedError, Saved, Trial, is_real, nudge

FORMATS = ["keras", "h5", "tfjs", "saved_model"]


@contextlib.contextmanager
def rejecting():
    """Around the framework's own calls."""
    try:
        yield
    except Exception as error:
        lines = [line.strip() for line in str(error).replace("\x1b[1m", "").splitlines()]
        cause = next((x for x in lines if x and not x.startswith("Exception encountered")), "")
        raise RejectedError(f"{type(error).__name__}: {cause}") from error


def _call(model, tensors):
    given = tensors if len(tensors) > 1 else tensors[0]
    if type(model).__name__ != "Sequential" and isinstance(model.input, dict):
        given = tf.nest.pack_sequence_as(model.input, tensors)
    return tf.nest.flatten(model(given, training=False))


def _keeps_state(layer):
    return any(getattr(x, "stateful", False) for x in layer._flatten_layers())


def _reset_states(model):
    for layer in model._flatten_layers():
        if getattr(layer, "stateful", False) and hasattr(layer, "cell"):
            for state in tf.nest.flatten(layer.states):
                state.assign(tf.zeros_like(state))


def _in_turn(model, function, arrays):
    """`arrays` are the inputs of one call or of several in a row, from the state after loading."""
    count = len(model.inputs)
    _reset_states(model)
    return [y for at in range(0, len(arrays), count) for y in function(arrays[at : at + count])]


def _run(model, arrays):
    return _in_turn(model, lambda given: _call(model, list(map(tf.constant, given))), arrays)


def _answers(function, arrays):
    with rejecting():
        return [np.asarray(result) for result in function(arrays)]


def _same(these, those):
    return len(these) == len(those) and all(
        (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())
        for a, b in zip(these, those, strict=True)
    )


@contextlib.contextmanager
def _in_single_precision(model):
    """How far a 16-bit model is from this shows what its own rounding does to its results."""
    layers = [x for x in model._flatten_layers() if str(x.compute_dtype).endswith("float16")]
    policies = [layer.dtype_policy for layer in layers]

    def assign(layer, policy):
        getattr(layer, "_set_dtype_policy", lambda p: setattr(layer, "dtype_policy", p))(policy)

    try:
        for layer in layers:
            assign(layer, "float32")
        yield
    finally:
        for layer, policy in zip(layers, policies, strict=True):
            assign(layer, policy)


def _moves_with_weights(model, inputs):
    """What rounding inside the model does to each result. Ids, unlike reals, cannot be nudged."""
    weights = model.get_weights()
    before = [_answers(lambda x: _run(model, x), each) for each in inputs]
    rng = np.random.default_rng(0)
    try:
        model.set_weights([nudge(weight, rng) for weight in weights])
        after = [_answers(lambda x: _run(model, x), each) for each in inputs]
    finally:
        model.set_weights(weights)
    return [list(zip(*pair, strict=True)) for pair in zip(before, after, strict=True)]


class _Oracle:
    """Makes trials of a function from arrays to results."""

    def __init__(self, model, inputs):
        self._inputs = inputs
        types = {layer.compute_dtype for layer in model._flatten_layers()} | {"float64"}
        self._coarsest = max(types & set(RELATIVE), key=RELATIVE.get)
        self._known = []
        has_ids = any(array.dtype.kind in "iu" for array in inputs[0]) and model.weights
        self._moves = _moves_with_weights(model, inputs) if has_ids else [[]] * len(inputs)
        self._unrounded = [None] * len(inputs)
        if RELATIVE[self._coarsest] > RELATIVE["float32"]:
            with contextlib.suppress(RejectedError), _in_single_precision(model):
                self._unrounded = [_answers(lambda x: _run(model, x), each) for each in inputs]

    def trials(self, function):
        """A function that repeats an earlier one's answers is taken to be the same."""
        answers = [_answers(function, arrays) for arrays in self._inputs]
        for known, trials in self._known:
            if all(map(_same, known, answers)):
                return trials
        cases = zip(self._inputs, answers, self._unrounded, strict=True)
        trials = [self._trial(function, *case) for case in cases]
        for trial, moves in zip(trials, self._moves, strict=True):
            for expected, (before, after) in zip(trial.outputs, moves, strict=False):
                if before.shape == after.shape == expected.value.shape:
                    slack = Expected.of_sums(before, after).slack
                    # Where values near 1 cancel, some come out the same by chance.
                    noise = min(slack.max(initial=0), 1e-6) if is_real(before.dtype) else 0
                    expected.slack = np.maximum(expected.slack, np.maximum(slack, noise))
        self._known.append((answers, trials))
        return trials

    def _nudged(self, array, rng):
        if array.dtype.kind != "f" or RELATIVE[self._coarsest] <= RELATIVE[array.dtype.name]:
            return nudge(array, rng)
        coarse = tf.as_dtype(self._coarsest).as_numpy_dtype
        return nudge(array.astype(coarse), rng).astype(array.dtype)

    def _trial(self, function, arrays, answers, unrounded):
        rng = np.random.default_rng(0)
        near = _answers(function, [self._nudged(array, rng) for array in arrays])
        outputs = []
        for answer, *others in zip(answers, near, unrounded or near, strict=True):
            expected = Expected.of_sums(answer, *(x for x in others if x.shape == answer.shape))
            share = RELATIVE[self._coarsest]
            # Keras rounds each step of a layer to the layer's type, whatever the result's type is.
            if answer.dtype.name in RELATIVE and self._coarsest != "float64":
                sizes = np.abs(answer.astype("f8"))
                largest = sizes[np.isfinite(sizes)].max(initial=0)
                if self._coarsest != "float32":
                    expected.slack = expected.slack + share * largest
                elif answer.dtype == np.float64:
                    expected.slack = expected.slack + share * (sizes + largest / 10)
            outputs.append(expected)
        return Trial(list(arrays), outputs)


def _misread(loaded, model):
    """Whether the loader of .h5 files made another model than the file describes.

    It hands out weights by position even where it has restored other `trainable` flags, and in
    Keras 3 it drops a list of axes and a lora_alpha.
    """
    pairs = list(zip(model._flatten_layers(), loaded._flatten_layers(), strict=False))
    if any(type(ours) is not type(theirs) for ours, theirs in pairs):
        # It has made two of a shared layer.
        named = {layer.name: layer for layer in model._flatten_layers()}
        pairs = [
            (named[x.name], x)
            for x in loaded._flatten_layers()
            if type(named.get(x.name)) is type(x)
        ]
    for ours, theirs in pairs:
        options = ("axis", "lora_alpha")
        if any(
            np.ravel(getattr(ours, o, 0)).tolist() != np.ravel(getattr(theirs, o, 0)).tolist()
            for o in options
        ):
            return True
        is_leaf = len(list(ours._flatten_layers())) == 1
        if is_leaf and not _same(ours.get_weights(), theirs.get_weights()):
            return True
    return False


def _shares_state_between_models(model):
    """An .h5 file makes two layers of such a one, so it does not describe the model in memory."""
    models = [x for x in model._flatten_layers() if hasattr(x, "layers")]
    held = [id(layer) for inner in models for layer in inner.layers if _keeps_state(layer)]
    return len(set(held)) < len(held)


def _save_whole(keras, model, path, oracle):
    """None if the format cannot hold the model."""
    try:
        model.save(str(path))
    except Exception:
        return None
    described = path.suffix != ".h5" or not _shares_state_between_models(model)
    try:
        loaded = keras.models.load_model(str(path), compile=False)
        # The loader of .h5 files forgets this for the layers of inner models.
        for layer in loaded._flatten_layers():
            if type(layer).__name__ == "Normalization":
                layer.finalize_state()
        if path.suffix == ".h5" and _misread(loaded, model):
            if not described:
                return None
            loaded = model
        return oracle.trials(lambda arrays: _run(loaded, arrays))
    except Exception:
        # Keras cannot read all that it writes. The file still describes the model in memory, unless
        # saving has merged a LoRA into quantised weights and rounded them anew.
        if not described or any(
            getattr(x, "lora_enabled", False) and x.quantization_mode
            for x in model._flatten_layers()
        ):
            return None
        return oracle.trials(lambda arrays: _run(model, arrays))


def _convert_to_tfjs(source, folder):
    """Lays an .h5 file out as TensorFlow.js's converter does. False if two weights share a name."""
    with h5py.File(source) as file:
        topology = {key: file.attrs[key] for key in ("keras_version", "backend")}
        topology["model_config"] = json.loads(file.attrs["model_config"])
        weights = [
            (name.removesuffix(":0"), np.asarray(group[name]))
            for group in file["model_weights"].values()
            for name in group.attrs["weight_names"]
        ]
    if len(dict(weights)) < len(weights) or any(w.dtype != np.float32 for _, w in weights):
        return False
    entries = [{"name": name, "shape": w.shape, "dtype": "float32"} for name, w in weights]
    manifest = [{"paths": ["shard.bin"], "weights": entries}]
    folder.mkdir()
    (folder / "shard.bin").write_bytes(b"".join(w.tobytes() for _, w in weights))
    model = {"format": "layers-model", "modelTopology": topology, "weightsManifest": manifest}
    (folder / "model.json").write_text(json.dumps(model))
    return True


def _export(keras, model, path, oracle):
    specs = [tf.TensorSpec(x.shape, x.dtype, f"input_{i}") for i, x in enumerate(model.inputs)]

    def serve(*tensors):
        return {f"output_{i}": y for i, y in enumerate(_call(model, list(tensors)))}

    _reset_states(model)
    try:
        archive = keras.export.ExportArchive()
        archive.track(model)
        endpoint = archive.add_endpoint("serve", serve, specs)
        archive.write_out(str(path))
    except Exception:
        return None
    endpoint = endpoint or archive.serve  # Keras 2 does not return it.
    names = [f"output_{i}" for i in range(len(model.outputs))]

    def served(arrays):
        results = endpoint(*arrays)
        return [results[name] for name in names]

    try:
        trials = oracle.trials(lambda arrays: _in_turn(model, served, arrays))
    except RejectedError:
        return None
    return Saved("saved_model", path.name, trials, [spec.name for spec in specs], names)


def save(keras, model, folder, formats, inputs):
    """Gives a Saved for each of the formats that can hold the model, which must be built.

    `keras` is the module, and `inputs` has a list of arrays for each trial.
    """
    oracle = _Oracle(model, inputs)
    oracle.trials(lambda arrays: _run(model, arrays))
    files = []
    for suffix in ("keras", "h5"):
        path = folder / f"model.{suffix}"
        if suffix in formats and (trials := _save_whole(keras, model, path, oracle)):
            files.append(Saved(suffix, path.name, trials))
    # TensorFlow.js reads Keras 2's configurations only.
    convertible = keras.__name__.startswith("tf_keras") and files and files[-1].format == "h5"
    if "tfjs" in formats and convertible and _convert_to_tfjs(path, folder / "tfjs"):
        files.append(Saved("tfjs", "tfjs", files[-1].trials))
    if "saved_model" in formats and (
        saved := _export(keras, model, folder / "saved_model", oracle)
    ):
        files.append(saved)
    if not files:
        raise RejectedError("no format can hold the model")
    return files


def save_stateful(keras, model, folder, formats, inputs):
    """As `save`, where each trial starts from the state that the last one left."""

    def part(items, index):
        size = len(items) // len(inputs)
        return items[index * size : (index + 1) * size]

    files = save(keras, model, folder, formats, [[x for arrays in inputs for x in arrays]])
    for saved in files:
        (whole,) = saved.trials
        saved.trials = [Trial(arrays, part(whole.outputs, i)) for i, arrays in enumerate(inputs)]
    return files
