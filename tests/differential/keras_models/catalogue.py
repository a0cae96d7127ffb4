"""The classes in keras.layers, and the tensors that each can take."""

import functools
import inspect
import re

LEFT_OUT = {
    "not a layer to apply": "AbstractRNNCell InputLayer InputSpec Layer Wrapper",
    "code or another model in the file": "FlaxLayer JaxLayer Lambda TFSMLayer TorchModuleWrapper",
    "drawn in tokens.py": "HashedCrossing Hashing StringLookup TextVectorization",
    "feature columns": "DenseFeatures",
    "only changes labels, in training": "MaxNumBoundingBoxes",
}
MERGES = {"Add", "Average", "Concatenate", "Dot", "Maximum", "Minimum", "Multiply", "Subtract"}
TAKES_IDS = {"CategoryEncoding", "Embedding", "IntegerLookup", "ReversibleEmbedding"}
RECURRENT = {"ConvLSTM1D", "ConvLSTM2D", "ConvLSTM3D", "GRU", "LSTM", "RNN", "SimpleRNN"}
_SEQUENCE = re.compile("Attention|Bidirectional|^(GRU|LSTM|RNN|SimpleRNN)$|STFT")
# They have weights to mix up, or make, use or change masks, so they are drawn more often.
_FAVOURED = re.compile(
    "Attention|Normalization|Dense|Bidirectional|TimeDistributed|^(GRU|LSTM|RNN|Softmax)$"
)


@functools.cache
def layer_classes(keras):
    """By name. A class with several names is listed once."""
    left_out = " ".join(LEFT_OUT.values()).split()
    classes = (getattr(keras.layers, name) for name in dir(keras.layers))
    named = {cls.__name__: cls for cls in classes if inspect.isclass(cls)}
    return {name: cls for name, cls in sorted(named.items()) if name not in left_out}


def spatial_axes(name):
    found = re.search(r"(\d)D", name)
    return int(found[1]) if found else 2


def takes_rank(cls, rank):
    name = cls.__name__
    if re.search(r"\dD", name):
        return rank == spatial_axes(name) + 2 + name.startswith("ConvLSTM")
    if "image_preprocessing" in cls.__module__ and name != "Rescaling":
        return rank == 4
    if name.endswith(("Cell", "Cells")) or name in ("RepeatVector", "MelSpectrogram"):
        return rank == 2
    if name == "MultiHeadAttention":
        return rank in (3, 4)
    if name == "TimeDistributed":
        return rank > 2
    return rank == 3 if _SEQUENCE.search(name) else True


def weight_of(name, rank):
    if name in MERGES or _FAVOURED.search(name):
        return 3
    # Those of the many layers that take any rank would crowd out the rest.
    return 2 if rank > 3 and re.search(r"\dD", name) else 1


def parameters(function):
    """Without self, *args and **kwargs."""
    found = list(inspect.signature(function).parameters.values())[1:]
    return [p for p in found if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
