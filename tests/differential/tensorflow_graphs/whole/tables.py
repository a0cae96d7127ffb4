"""Tables that constants, assets and checkpoints fill."""

import numpy as np
import tensorflow as tf

from differential.tensorflow_graphs.whole.scene import recipe

_Column = tf.lookup.TextFileIndex


def _keys(s, dtype):
    found = s.values([s.integer(1, 12)], dtype, (1, 1) if dtype == "string" else None)
    return np.unique(found)


def _lookups(s, table, dtype, may_be_sparse):
    operand = s.sparse if may_be_sparse and s.chance(0.2) else s.tensor
    keys = operand(s.shape(1), dtype, (1, 1) if dtype == "string" else None)
    return s.call(lambda x: (table.lookup(x), table.size()), keys)


def _static(s, initializer, key_type, value_type):
    if value_type == "int64" and key_type != "int32" and s.chance(0.4):
        table = tf.lookup.StaticVocabularyTable(initializer, s.integer(1, 5))
    else:
        table = tf.lookup.StaticHashTable(initializer, s.values([], value_type).tolist())
    return _lookups(s, s.keep(table), key_type, True)


@recipe("table_of_constants", 1.5)
def _of_constants(s, name):
    key_type = s.pick(["string", "int64", "int32"])
    value_type = s.pick(
        ["int64", "string", "float32", "int32", "float64", "bool"], [4, 3, 1, 1, 1, 1]
    )
    keys = _keys(s, key_type)
    initializer = tf.lookup.KeyValueTensorInitializer(keys, s.values(keys.shape, value_type))
    return _static(s, initializer, key_type, value_type)


@recipe("table_of_an_asset")
def _of_an_asset(s, name):
    delimiter = s.pick([b"\t", b","])
    words = s.draw.shuffled([b"a", b"cat", "é".encode(), b"12", b" ", b"Dog"])
    lines = [
        delimiter.join([word, b"%d" % (7 - 2 * i), b"%d.5" % i]) for i, word in enumerate(words)
    ]
    columns = [
        (0, "string"),
        (1, "int64"),
        (_Column.LINE_NUMBER, "int64"),
        (_Column.WHOLE_LINE, "string"),
    ]
    (key, key_type), (value, value_type) = s.pick(columns), s.pick([*columns, (2, "float32")])
    if _Column.WHOLE_LINE in (key, value) and max(key, value) < 0:
        lines = words
    options = {"vocab_size": s.pick([None, 4, 6]), "value_index_offset": s.pick([0, 2])}
    s.notes.append(f"columns {key} and {value}, {options}")
    initializer = tf.lookup.TextFileInitializer(
        s.asset(lines),
        tf.as_dtype(key_type),
        key,
        tf.as_dtype(value_type),
        value,
        delimiter=delimiter,
        **options,
    )
    return _static(s, initializer, key_type, value_type)


@recipe("MutableHashTable", 0.2, versions=(2,))
def _of_a_checkpoint(s, name):
    key_type, value_type = s.pick(["string", "int64"]), s.pick(["int64", "float32"])
    item = s.pick([[], [2]])
    table = tf.lookup.experimental.MutableHashTable(
        key_type, value_type, s.values(item, value_type)
    )
    keys = _keys(s, key_type)
    table.insert(keys, s.values([len(keys), *item], value_type))
    table.remove(keys[: s.integer(0, 1)])
    return _lookups(s, s.keep(table), key_type, False)


@recipe("io.read_file", 0.1, versions=(2,))
def _read_file(s, name):
    asset = s.keep(tf.saved_model.Asset(s.asset([b"one", b"two"])))
    return s.call(lambda x: tf.io.read_file(asset) + x, s.tensor(s.shape(), "string"))
