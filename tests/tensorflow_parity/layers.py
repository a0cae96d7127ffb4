"""Keras's layers, many to a model, as Keras 2 and Keras 3 save them."""

from functools import partial

import keras
import numpy as np
import tensorflow as tf
import tf_keras

from tensorflow_parity.saving import noise, randomize, save_keras

# Padded in front, at the end, in the middle and throughout.
TOKENS = np.array([[0, 0, 3, 1, 4], [1, 5, 9, 0, 0], [2, 0, 6, 0, 5], [0] * 5], np.int32)


def core(k, x):
    n = k.layers
    y, row = n.Dense(6, "tanh")(x), n.Dense(6)(n.Flatten()(x))
    functions = "elu exponential gelu hard_sigmoid mish relu selu sigmoid softmax softplus softsign"
    functions += " swish" + (" hard_silu leaky_relu relu6 log_softmax celu" if k is keras else "")
    outputs = {name: n.Activation(name)(x) for name in functions.split()}
    for name in ["Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate"]:
        outputs[name] = getattr(n, name)()([x, y])
    if k is keras:
        outputs["rms"] = n.RMSNormalization()(x)
    return outputs | {
        "no_bias": n.Dense(3, use_bias=False)(x),
        "layer_as_activation": n.Dense(3, n.LeakyReLU(0.1))(x),
        "einsum": n.EinsumDense("abc,cde->abde", (None, 2, 3), "relu", bias_axes="d")(x),
        "ranks_differ": n.Add()([x, row]),
        "dot": n.Dot((1, 1))([x, y]),
        "cosine": n.Dot(-1, normalize=True)([row, n.Dense(6)(row)]),
        "relu_options": n.ReLU(1.0, 0.1, 0.3)(x),
        "prelu": n.PReLU(shared_axes=[1])(x),
        "elu_layer": n.ELU(0.5)(x),
        "softmax_axes": n.Softmax([1, 2])(x),
        "reshape": n.Reshape((2, -1, 3))(x),
        "permute": n.Permute((2, 1))(x),
        "repeat": n.RepeatVector(3)(row),
        "dropout": n.Dropout(0.5)(x),
        "rescaling": n.Rescaling(0.5, -1)(x),
        "normalization": n.Normalization(mean=list(range(6)), variance=[2] * 6)(x),
        "batch_norm": n.BatchNormalization(axis=1, scale=False)(x),
        "layer_norm": n.LayerNormalization()(x),
        "layer_norm_axes": n.LayerNormalization([1, 2], center=False)(x),
        "group_norm": n.GroupNormalization(2)(x),
        "unit_norm": n.UnitNormalization()(x),
        "each_step": n.TimeDistributed(n.Dense(2))(x),
    }


def spatial(k, x):
    n = k.layers
    line, volume = n.Reshape((72, 4))(x), n.Reshape((3, 6, 4, 4))(x)
    outputs = {}
    for rank, t in enumerate([line, x, volume], 1):
        calls = [("ZeroPadding", [1]), ("Cropping", [1]), ("UpSampling", [2])]
        calls += [("GlobalAveragePooling", []), ("GlobalMaxPooling", [])]
        for pad in ["same", "valid"]:
            calls += [("Conv", [3, 2, 2, pad]), ("MaxPooling", [2, None, pad])]
            calls += [("AveragePooling", [3, 2, pad])]
            outputs[f"transposed{rank}_{pad}"] = getattr(n, f"Conv{rank}DTranspose")(2, 3, 2, pad)(
                t
            )
        if rank < 3:
            calls += [("SeparableConv", [3, 3, 2, "same"]), ("DepthwiseConv", [3, 1, "valid", 2])]
        for index, (name, arguments) in enumerate(calls):
            outputs[f"{name}{rank}_{index}"] = getattr(n, f"{name}{rank}D")(*arguments)(t)
    first = {"data_format": "channels_first"}
    return outputs | {
        "causal": n.Conv1D(3, 3, padding="causal", dilation_rate=2)(line),
        "dilated": n.Conv2D(3, 3, padding="same", dilation_rate=(2, 3), activation="relu")(x),
        "grouped": n.Conv2D(6, 3, groups=2)(x),
        "transposed_sparse": n.Conv2DTranspose(2, 2, 3, "same")(x),
        "transposed_extra": n.Conv2DTranspose(2, 3, 2, output_padding=1)(x),
        "uneven_pad": n.ZeroPadding2D(((0, 1), (2, 0)))(x),
        "bilinear": n.UpSampling2D((2, 3), interpolation="bilinear")(x),
        "resizing": n.Resizing(5, 13)(x),
        "keep_dims": n.GlobalAveragePooling2D(keepdims=True)(x),
        "first_pool": n.GlobalMaxPooling2D(**first)(x),
        "first_pad": n.Flatten(**first)(n.ZeroPadding2D((1, 2), **first)(x)),
    }


def recurrent(k, x):
    n = k.layers
    whole = {"return_sequences": True}
    y, h, c = n.LSTM(3, return_state=True, **whole)(x)
    both = n.Bidirectional(n.LSTM(2, return_state=True), "sum")(x)
    return {
        "lstm": y,
        "cell": c,
        "from_state": n.LSTM(3, go_backwards=True, **whole)(x, initial_state=[h, c]),
        "gru": n.GRU(4, **whole)(x),
        "gru_old": n.GRU(4, reset_after=False, recurrent_activation="hard_sigmoid")(x),
        "simple": n.SimpleRNN(3, "relu", use_bias=False)(x),
        "bidirectional": n.Bidirectional(n.GRU(2, **whole))(x),
        "bidirectional_sum": both[0],
        "backward_cell": both[4],
    }


def attention(k, x):
    n = k.layers

    # MultiHeadAttention may take the masks off its operands, so no two layers share any.
    def pair():
        return n.Dense(6)(x), n.Dense(6)(x)

    y, scores = n.MultiHeadAttention(2, 4, 3)(*pair(), return_attention_scores=True)
    own = n.Dense(6)(x)
    block = n.LayerNormalization()(n.Add()([own, n.MultiHeadAttention(2, 3)(own, own)]))
    causal = n.MultiHeadAttention(3, 2, use_bias=False)
    outputs = {
        "multi_head": y,
        "scores": scores,
        "two_blocks": n.MultiHeadAttention(2, 3)(block, block),
        "causal": causal(*pair(), n.Dense(6)(x), use_causal_mask=True),
        "dot": n.Attention(use_scale=True)([*pair()]),
        "concat": n.Attention(True, "concat")([*pair(), x], use_causal_mask=True),
        "additive": n.AdditiveAttention()([*pair()]),
    }
    if k is keras:
        outputs["grouped"] = n.GroupQueryAttention(3, 4, 2)(*pair())
    return outputs


def masked(k, tokens):
    n = k.layers
    x = n.Dense(6)(n.Embedding(10, 4, mask_zero=True)(tokens))
    return recurrent(k, x) | attention(k, x)


def inline_ops(k, x):
    y = k.layers.Dense(6)(x)
    if k is keras:
        o = keras.ops
        named = [o.mean(x, 1, keepdims=True), o.concatenate([x, y], -1), o.clip(x, -1, 0.5)]
        named += [o.relu(x), o.sum(x), o.pad(x, ((0, 0), (1, 0), (0, 2))), o.gelu(x)]
    else:
        o = tf
        named = [o.reduce_mean(x, 1, True), o.concat([x, y], -1), o.clip_by_value(x, -1, 0.5)]
        named += [o.nn.relu(x), o.reduce_sum(x), o.pad(x, ((0, 0), (1, 0), (0, 2))), o.nn.gelu(x)]
    values = [x + y, 2 - x, x * 0.5, x / (y * y + 1), x**2, -x, x[:, 0], x[..., None, 1::2], *named]
    values += [o.reshape(x, (-1, 3, 10)), o.transpose(x, (0, 2, 1)), o.stack([x, y], 1), o.exp(x)]
    values += [o.where(x > y, x, 0.5), o.cast(x * 3, "int32"), o.split(x, 2, 2)[1]]
    values += [o.matmul(x, o.transpose(y, (0, 2, 1))), o.squeeze(o.expand_dims(x, 1), 1)]
    return {f"op_{index}": value for index, value in enumerate(values)}


def nested(k, x):
    n = k.layers
    shared = n.Dense(6)
    a, b = k.Input((5, 6)), k.Input((5, 6))
    frozen = n.Dense(6, trainable=False)
    inner = k.Model([a, b], [n.BatchNormalization()(frozen(a)), n.Dense(6)(n.Add()([a, b]))])
    chain = k.Sequential([k.Input((5, 6)), n.BatchNormalization(), n.Dense(6, "relu")])
    once, twice = inner([x, shared(x)]), inner([shared(chain(x)), x])
    return {"a": once[1], "b": twice[0], "c": chain(twice[1]), "d": shared(once[0])}


def make_functional(build, x, formats, k, folder):
    k.backend.clear_session()
    given = k.Input(x.shape[1:], dtype=x.dtype.name)
    outputs = build(k, given)
    model = k.Model(given, list(outputs.values()))
    randomize(model)
    save_keras(folder, model, [x], formats, list(outputs))


def make_sequential(k, folder):
    """Its masks are in no file: they follow from the layers."""
    n = k.layers
    model = k.Sequential(
        [
            k.Input((None,), dtype="int32"),
            n.Embedding(10, 4, mask_zero=True),
            n.Bidirectional(n.LSTM(3, return_sequences=True)),
            n.Dropout(0.2),
            n.GRU(3, return_sequences=True),
            n.GlobalAveragePooling1D(),
            n.Dense(2),
        ]
    )
    randomize(model)
    save_keras(folder, model, [TOKENS[:3]], ["keras", "h5", "saved_model"])


FILES, ALL = ["keras", "h5"], ["keras", "h5", "saved_model"]
MAKERS = {}
for version, package in {"keras3": keras, "keras2": tf_keras}.items():
    MAKERS[f"sequential_{version}"] = partial(make_sequential, package)
    for builder, example, saved_as in [
        (core, noise(2, 5, 6), ALL),
        (spatial, noise(2, 8, 9, 4), FILES),
        (recurrent, noise(2, 5, 6), ALL),
        (attention, noise(2, 5, 6), ALL),
        (masked, TOKENS, FILES),
        # Keras 2 cannot write an ellipsis to a .keras file.
        (inline_ops, noise(2, 5, 6), FILES if package is keras else ["h5"]),
        (nested, noise(2, 5, 6), FILES),
    ]:
        name_of_model = f"{builder.__name__}_{version}"
        MAKERS[name_of_model] = partial(make_functional, builder, example, saved_as, package)
