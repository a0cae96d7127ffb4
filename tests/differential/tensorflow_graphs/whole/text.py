"""Ops on strings."""

import numpy as np
import tensorflow as tf

from differential.tensorflow_graphs.operands import EVERY_TYPE
from differential.tensorflow_graphs.whole.scene import recipe

_SEPARATORS = ["", " ", ",", "<>", ", ", "é"]
_PATTERNS = [
    r"\s+",
    "a*",
    "",
    ".",
    r"(\w)(\w)",
    "^.|.$",
    r"[[:punct:]]",
    r"\pL+",
    "(?i)dog.*",
    ".*",
]
_NUMERALS = [
    *b"0 -0 +7 007 -1 -2147483648 2147483648 4294967295 9223372036854775807 1.5 -.5e1".split(),
    *b"18446744073709551615 1e40 1e-50 inf -Infinity NaN 0x1A 0x1p-2 1,5 1f +-1".split(),
    *(b"", b" 12 ", b"1 2", b"\t3\n", b"0.1" + b"0" * 40 + b"1"),
]


@recipe("strings.strip strings.lower strings.upper strings.length io.encode_base64", 2)
def _each(s, name):
    options = {}
    if "lower" in name or "upper" in name:
        options["encoding"] = s.pick(["", "utf-8"])
    if "length" in name:
        options["unit"] = s.pick(["BYTE", "UTF8_CHAR"])
    dtype = s.pick(["string", "bytes"])

    def make(*dims):
        # With an encoding, TensorFlow drops what follows a zero byte.
        plain = np.vectorize(lambda text: text.replace(b"\0", b""), [object])
        return plain(s.values(dims, dtype)) if options.get("encoding") else s.values(dims, dtype)

    return s.call(name, s.feed(make, *s.shape()), **options)


@recipe("io.decode_base64", 0.5)
def _from_base64(s, name):
    def text():
        letters = [
            s.among("AQgw09-_zZ" * 9 + "+/ =.\n") for _ in range(s.among([0, 2, 3, 4, 7, 8]))
        ]
        return "".join(letters) + s.among(["", "", "=" * (-len(letters) % 4)])

    return s.call(name, s.feed(lambda *dims: s.array(dims, text), *s.shape(0, 1)))


@recipe("strings.join strings.reduce_join strings.unsorted_segment_join", 2)
def _join(s, name):
    shape, separator = s.shape(1), s.pick(_SEPARATORS)
    x = s.tensor(shape, "bytes")
    if "reduce" in name:
        axes = [a - len(shape) * s.chance(0.3) for a in s.draw.shuffled(range(len(shape)))]
        axes = s.pick([None, axes[0], s.draw.subset(axes)])
        return s.call(name, x, axes, separator=separator)
    if "segment" in name:
        ids = s.tensor(shape[: s.integer(1, len(shape))], s.pick(["int32", "int64"]), (0, 2))
        return s.call(name, x, ids, s.tensor([], "int32", (3, 5), 0.5), separator)
    others = [s.tensor(s.pick([shape, []]), "bytes") for _ in range(s.integer(0, 2))]
    return s.call(name, s.draw.shuffled([x, *others]), separator)


@recipe("strings.split strings.bytes_split raw_ops.StringSplit raw_ops.StringSplitV2", 3)
def _split(s, name):
    x = s.tensor(s.shape(1, 1) if "raw" in name else s.shape(0, 2), "bytes", (0, 7))
    if "bytes" in name:
        return s.call(name, x)
    options = {} if name == "raw_ops.StringSplit" else {"maxsplit": s.pick([-1, 0, 1, 2])}
    return s.call(name, x, s.pick(_SEPARATORS), **options)


@recipe("strings.regex_replace strings.regex_full_match")
def _regex(s, name):
    x, pattern = s.tensor(s.shape(), s.pick(["string", "bytes"])), s.pick(_PATTERNS)
    pattern = s.feed(lambda: pattern, fixed=1) if s.chance(0.3) else pattern
    rewrite = [s.pick(["", "x", r"<\0>", r"\2\1", r"\\"])] if "replace" in name else []
    return s.call(name, x, pattern, *rewrite)


@recipe("strings.substr")
def _substr(s, name):
    shape, dtype = s.shape(0, 2), s.pick(["int32", "int64"])
    x = s.tensor(shape, s.pick(["string", "bytes"]), (2, 6))
    own, least = s.pick([[], shape, shape[-1:]]), s.pick([0, -2])
    s.fails_alike = least == 0
    starts, lengths = s.tensor(own, dtype, (-2, 2)), s.tensor(own, dtype, (least, 6))
    return s.call(name, x, starts, lengths, unit=s.pick(["BYTE", "UTF8_CHAR"]))


@recipe("strings.to_hash_bucket strings.to_hash_bucket_fast strings.to_hash_bucket_strong")
def _hash(s, name):
    key = [[s.pick([0, 7, -5, 2**63 - 1]) for _ in "ab"]] if "strong" in name else []
    x = s.tensor(s.shape(), "bytes", (0, s.pick([3, 60])))
    return s.call(name, x, s.pick([1, 10, 1000003, 2**63 - 1]), *key)


@recipe("strings.as_string", 2)
def _as_string(s, name):
    dtype = s.pick([*EVERY_TYPE, "string"])
    options = {"width": s.pick([-1, 0, 3, 9]), "fill": s.pick(["", "0", " ", "+", "-", "#"])}
    odd = [0, -0.0, 1e-7, 123456789, 0.5, 2.5, np.inf, -np.inf, np.nan, 100000, 1e6]

    def make(*dims):
        values = s.values(dims, dtype)
        if "float" not in dtype:
            return values
        return np.where(s.rng.random(dims) < 0.5, s.rng.choice(odd, dims), values).astype(
            values.dtype
        )

    style = s.pick(["", "scientific", "shortest"]) if "float" in dtype else ""
    options |= {key: key == style for key in ("scientific", "shortest")}
    options["precision"] = s.pick([-1, 0, 3, 12]) if "float" in dtype else -1
    return s.call(name, s.feed(make, *s.shape()), **options)


@recipe("strings.to_number")
def _to_number(s, name):
    s.slack = 0
    x = s.feed(lambda *dims: s.array(dims, lambda: s.among(_NUMERALS)), *s.pick([[], [1], [2]]))
    return s.call(name, x, s.pick(["float32", "float64", "int32", "int64", "uint32", "uint64"]))


@recipe("strings.ngrams", 1.5)
def _ngrams(s, name):
    x = s.ragged(s.size(0), "string", (1, 1)) if s.chance(0.7) else s.tensor(s.shape(1), "string")
    pad = s.pick([None, "_", ("<", ">")])
    widths = s.pick([2, 1, 5, [1, 2], [3, 1], [4, 6]])
    width = s.pick([None, 1, 3]) if pad else None
    return s.call(name, x, widths, s.pick(_SEPARATORS), pad, width)


@recipe(
    "strings.unicode_decode strings.unicode_split strings.unicode_decode_with_offsets "
    "strings.unicode_encode strings.unicode_transcode",
    3,
)
def _unicode(s, name):
    options = {"errors": s.pick(["replace", "ignore", "strict"])}
    options["replacement_char"] = s.pick([0xFFFD, 63])
    if name.endswith("encode"):
        between = s.pick([(0, 300), (0xD700, 0xE100), (0xFDC0, 0x10010), (-9, 0x120000)])
        return s.call(name, s.ragged(s.size(0), "int32", between), "UTF-8", **options)
    x = s.tensor(s.shape(0, 2), s.pick(["string", "bytes"]))
    return s.call(name, x, *["UTF-8"] * (1 + ("transcode" in name)), **options)


def _moves(x, y, ids):
    flat = tf.reshape(x, [-1])
    return {
        "compare": lambda: [
            tf.equal(x, y),
            tf.not_equal(x, y),
            tf.where(tf.equal(x, y), x, "no"),
            x + y,
        ],
        "join": lambda: [tf.concat([x, y], 0), tf.stack([x, y], -1), tf.tile(flat, [2])],
        "turn": lambda: [tf.transpose(x), x[::-1], tf.roll(x, 1, 0), tf.reverse(x, [-1])],
        "pick": lambda: [
            tf.gather(flat, ids),
            tf.boolean_mask(x, tf.not_equal(x, "")),
            tf.gather_nd(x, [[0]]),
        ],
        "fill": lambda: [tf.zeros_like(x), tf.fill([2], flat[0]), tf.one_hot(ids, 2, "on", "off")],
        "pad": lambda: [tf.pad(flat, [[1, 2]], constant_values="?"), tf.pad(flat, [[1, 0]])],
        "unique": lambda: [
            tf.unique_with_counts(flat),
            tf.compat.v1.setdiff1d(flat, y[0]),
        ],
        "scatter": lambda: tf.tensor_scatter_nd_update(flat, [[0]], flat[-1:]),
        "map": lambda: tf.map_fn(lambda row: row + "!", x),
        "parts": lambda: tf.dynamic_partition(flat, tf.strings.length(flat) % 2, 2),
    }


@recipe("compare join turn pick fill pad unique scatter map parts", 3, prefix="strings_")
def _string_moves(s, name):
    shape = s.shape(2, 2, empty=False)
    x, y = (s.tensor(shape, "bytes", (0, 1)) for _ in "xy")
    ids = s.tensor([s.size(0)], "int32", (0, 0))
    return s.call(lambda *tensors: _moves(*tensors)[name](), x, y, ids)
