"""Nested branches and loops, in either version's form, with lists and effects inside them."""

import numpy as np
import tensorflow as tf

from differential.tensorflow_graphs.whole.scene import recipe

v1 = tf.compat.v1


class _Nest:
    """Draws functions from a vector and a count to a vector as long. Their values stay whole
    numbers, so that no branch hangs on rounding."""

    def __init__(self, s, effects):
        self.s, s.changes = s, effects
        self.variables = [
            s.variable(np.float32(i), s.version == 1 and s.chance(0.4))
            for i in range(2 if effects else 1)
        ]
        self.predicates = {}  # Those that several branches may have in common.
        self.kinds = ["plain", "read", "check"] + ["write"] * 3 * effects

    def block(self, draw, depth):
        parts, lines = zip(*(self._part(step, depth) for step in draw.steps(1, 2)), strict=True)

        def run(x, n):
            for part in parts:
                x = part(x, n)
            return x

        return run, "; ".join(lines)

    def _part(self, draw, depth):
        nested = ["cond", "cond", "while", "while", "case", "map", "scan", "array"] if depth else []
        kind, number = draw.pick(self.kinds + nested * 2), draw.integer(1, 3)
        if kind not in nested:
            variable, way = draw.pick(self.variables), draw.pick(["assign", "assign_add"])
            return lambda x, n: self._leaf(kind, x, n, number, variable, way), f"{kind} {number}"
        blocks = [self.block(draw, depth - 1) for _ in range(2 if kind in ("cond", "case") else 1)]
        test = draw.pick(["count", "sum", "constant", "flag", "shared"], [3, 3, 1, 2, 3])
        bodies, make = [block[0] for block in blocks], getattr(self, f"_{kind}")
        text = " | ".join(block[1] for block in blocks)
        return lambda x, n: make(x, n, number, test, *bodies), f"{kind} {test} {number} ({text})"

    @staticmethod
    def _leaf(kind, x, n, number, variable, way):
        if kind == "plain":
            return (x[::-1] * number + tf.cast(n, x.dtype)) % 7
        if kind == "check":
            with tf.control_dependencies(
                [tf.Assert(n > -9, [x]), v1.assert_less(x, 1e9), tf.print(x)]
            ):
                return v1.Print(x, [n]) if number == 1 else tf.identity(x)
        with tf.control_dependencies([x]):
            if kind == "read":
                # The sum makes a copy, which a later write cannot reach.
                return (x + (variable.read_value() + 0)) % 7
            done = getattr(variable, way)(tf.reduce_sum(x) + number)
        with tf.control_dependencies([done]):
            return tf.identity(x)

    def _index(self, x, n, number, test):
        if test in self.predicates:
            return tf.cast(self.predicates[test], tf.int32) * 2
        if test == "sum":
            return tf.cast(tf.reduce_sum(x), tf.int32) % 4
        return n if test == "count" else tf.constant(number)

    def _cond(self, x, n, number, test, first, second):
        taken = (
            self.predicates[test]
            if test in self.predicates
            else self._index(x, n, number, test) < 2
        )
        y, extra = tf.cond(taken, lambda: (first(x, n), 1.0), lambda: (second(x, n + 1), x[0]))
        return (y + extra) % 7 if number == 1 else y

    def _case(self, x, n, number, test, first, second):
        index, branches = (
            self._index(x, n, number, test),
            [lambda: first(x, n), lambda: second(x, n)],
        )
        if number == 1:
            return tf.switch_case(index, branches, lambda: x)
        return tf.case(
            [(tf.equal(index, i), way) for i, way in enumerate(branches)], lambda: x, number == 2
        )

    def _while(self, x, n, number, test, body):
        def step(i, y, unused):
            y = body(y, i)
            with tf.control_dependencies([y]):
                return i + 1, y, unused + 1

        trips, open_shapes = self._index(x, n, number, test), [[], [None], []]
        shapes = [tf.TensorShape(shape) for shape in open_shapes]
        most = 2 if number == 3 else None
        return tf.while_loop(
            lambda i, *_: i < trips, step, [0, x, 0.0], shapes, 1, maximum_iterations=most
        )[1]

    def _map(self, x, n, number, test, body):
        # In TensorFlow 1 only data orders the trips.
        if self.s.changes:
            return self._scan(x, n, number, test, body)
        return tf.reduce_sum(tf.map_fn(lambda row: body(row, n), tf.stack([x, x + 1])), 0) % 7

    def _scan(self, x, n, number, test, body):
        def step(total, row):
            return tf.reshape(body(total + row, n), tf.shape(total))

        return tf.reduce_max(tf.scan(step, tf.stack([x, x + 1]), x, reverse=number == 1), 0)

    def _array(self, x, n, number, test, body):
        def step(i, y, items):
            y = body(y, i)
            return (
                i + 1,
                y,
                tf.cond(i < number, lambda: items.write(i, y), lambda: items.write(i, x)),
            )

        items = tf.TensorArray(x.dtype, 0, dynamic_size=True)
        shapes = [tf.TensorShape(shape) for shape in ([], [None], None)]
        trips = tf.maximum(self._index(x, n, number, test), 1)
        items = tf.while_loop(lambda i, *_: i < trips, step, [0, x, items], shapes)[2]
        return tf.reshape(tf.reduce_sum(items.stack(), 0) % 7, [-1])


@recipe("nested_flow nested_effects", 4)
def _nested(s, name):
    nest, s.nests = _Nest(s, "effects" in name), False
    body, text = nest.block(s.draw, s.pick([1, 2, 3], [4, 3, 0.5]))
    s.notes += [text, *(type(variable).__name__ for variable in nest.variables)]
    x = s.feed(lambda count: s.values([count], "int32", (0, 6)).astype("f4"), s.size(1, 4))

    def call(x, n, flag):
        nest.predicates = {"flag": flag, "shared": n < 2}
        return body(x, n)

    return s.call(call, x, s.tensor([], "int32", (0, 3)), s.tensor([], "bool"))


@recipe("array_concat array_split array_scatter array_of_structures", 2)
def _arrays(s, name):
    def concat(x, lengths, dynamic_size=False, in_loop=True):
        count = tf.size(lengths) if in_loop else 2
        items = tf.TensorArray(
            x.dtype, 0 if dynamic_size else count, dynamic_size, infer_shape=False
        )
        if not in_loop:
            return items.write(1, x[: lengths[0]]).write(0, x).concat()
        step = lambda i, items: (i + 1, items.write(i, x[: lengths[i]]))  # noqa: E731
        return tf.while_loop(lambda i, _: i < count, step, [0, items])[1].concat()

    def split(x, lengths, read=False):
        rows = tf.gather(x, tf.range(tf.reduce_sum(lengths)) % tf.shape(x)[0])
        items = tf.TensorArray(x.dtype, tf.size(lengths), infer_shape=False).split(rows, lengths)
        return items.read(tf.size(lengths) - 1) if read else items.concat()

    def scatter(x, lengths, dynamic_size=False, infer_shape=True):
        count = tf.shape(x)[0]
        items = tf.TensorArray(
            x.dtype, 0 if dynamic_size else count, dynamic_size, False, infer_shape=infer_shape
        )
        items = items.scatter(tf.range(count)[::-1], x)
        return items.gather(lengths % count), items.size(), items.stack()

    def structures(x, lengths, infer_shape=True):
        def each(length):
            return tf.shape(x[:length]), x[0]

        return tf.map_fn(
            each, lengths, fn_output_signature=(tf.int32, x.dtype), infer_shape=infer_shape
        )

    x = s.tensor(s.shape(1, 3, empty=False), s.pick(["float32", "int32", "string", "bool"]))
    way = {"concat": concat, "split": split, "scatter": scatter}.get(name[6:], structures)
    return s.call(way, x, s.tensor([s.size(1, 4)], "int32", (0, 3)))


class _Cell:
    """A gated cell, with what dynamic_rnn asks of one."""

    state_size = output_size = 3

    def __init__(self, s):
        self._weights = s.variable(s.values([5, 6]), s.chance(0.5))

    def zero_state(self, batch, dtype):
        return tf.zeros([batch, 3], dtype)

    def __call__(self, x, state):
        gate, new = tf.split(tf.concat([x, state], 1) @ self._weights, 2, 1)
        state += tf.sigmoid(gate) * (tf.tanh(new) - state)
        return state, state


@recipe("dynamic_rnn bidirectional_dynamic_rnn", 0.5, versions=(1,))
def _rnn(s, name):
    cells = [_Cell(s) for _ in range(1 + name.startswith("bi"))]
    batch, steps, time_major, s.slack = s.size(), s.size(2), s.chance(0.3), 10
    x = s.tensor([steps, batch, 2] if time_major else [batch, steps, 2])
    lengths = s.tensor([batch], "int32", (0, 2)) if s.chance(0.6) else None
    return s.call(
        f"compat.v1.nn.{name}", *cells, x, lengths, dtype=tf.float32, time_major=time_major
    )
