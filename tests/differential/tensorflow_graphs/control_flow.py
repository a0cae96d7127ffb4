"""Steps with branches, loops and TensorArrays."""

import tensorflow as tf

from differential.tensorflow_graphs.composites import composite_step
from differential.tensorflow_graphs.operands import EVERY_TYPE, NUMBERS, REALS, Data, Given, Kind

FLOWS = {}
_BODIES = {
    "tanh": tf.tanh,
    "softmax": lambda x: tf.nn.softmax(tf.reshape(x, [-1]))[0] * x,
    "centre": lambda x: x - tf.reduce_mean(x),
}


def _flow(name, kind, types=REALS):
    def register(function):
        FLOWS[name] = (kind, types, function)
        return function

    return register


def _count(s, least, most):
    return Given(s.size(least, most), "int32")


@_flow("cond", Kind.MOVES, NUMBERS)
def _cond(s, name):
    def call(x, flag, other):
        def inner():
            return tf.cond(other, lambda: tf.concat([x, x], 0), lambda: x[:1])

        return tf.cond(flag, inner, lambda: x[::-1])

    flags = [Given(s.draw.chance(0.5), "bool") for _ in "ab"]
    return Data(s.shape(1)), *flags, {"call": call}


@_flow("raw_ops.If", Kind.MOVES, NUMBERS)
def _raw_if(s, name):
    """A predicate of any type and shape."""

    def call(x, predicate):
        spec = tf.TensorSpec(None, x.dtype)
        first, second = (
            tf.function(branch, autograph=False).get_concrete_function(spec)
            for branch in (lambda x: x[:1], lambda x: x[1:])
        )
        for branch in () if tf.executing_eagerly() else (first, second):
            branch.add_to_graph()
        arguments = {"then_branch": first, "else_branch": second}
        return tf.raw_ops.StatelessIf(cond=predicate, input=[x], Tout=[x.dtype], **arguments)

    shape = s.draw.pick([(), (1,), (0,), (2,), (1, 1)])
    predicate = Data(shape, (0, 1), s.draw.pick(["bool", "int32", "int64", "uint8"]))
    return Data(s.shape(1)), predicate, {"call": call}


@_flow("switch_case", Kind.MOVES, EVERY_TYPE)
def _switch_case(s, name):
    def call(x, index, count):
        return tf.switch_case(index, [lambda n=n: x[n:] for n in range(count)])

    return Data(s.shape(1)), _count(s, -1, 5), {"call": call, "count": s.size()}


@_flow("while_loop", Kind.SUMS)
def _while_loop(s, name):
    def call(x, weight, trips, body, most):
        def step(i, x):
            return i + 1, _BODIES[body](x) * weight

        return tf.while_loop(lambda i, _: i < trips, step, [0, x], maximum_iterations=most)

    shape = s.shape()
    options = {"call": call, "body": s.draw.pick(_BODIES), "most": s.draw.pick([None, 2])}
    return Data(shape), Data(shape, (-1, 1)), _count(s, 0, 4), options


@_flow("growing_loop", Kind.MOVES, NUMBERS)
def _growing_loop(s, name):
    def call(x, trips):
        def step(i, y):
            return i + 1, tf.cond(tf.equal(i % 2, 0), lambda: tf.concat([y, x], 0), lambda: y[::-1])

        open_shapes = [tf.TensorShape([]), tf.TensorShape([None]).concatenate(x.shape[1:])]
        return tf.while_loop(lambda i, _: i < trips, step, [0, x], open_shapes)[1]

    return Data(s.shape(1, 3)), _count(s, 0, 4), {"call": call}


@_flow("map_fn", Kind.SUMS)
def _map_fn(s, name):
    def call(x, body, nested=False, infer_shape=True):
        def each(row):
            return tf.map_fn(_BODIES[body], row) if nested else _BODIES[body](row)

        return tf.map_fn(each, x, infer_shape=infer_shape)

    return Data(s.shape(2)), {"call": call, "body": s.draw.pick(_BODIES)}


@_flow("scan", Kind.SUMS)
def _scan(s, name):
    def call(x, start, way, reverse=False):
        options = {"reverse": reverse} if way == "scan" else {}
        return getattr(tf, way)(lambda total, row: tf.tanh(total) + row, x, start, **options)

    shape = s.shape(1)
    return (
        Data(shape),
        Data(shape[1:]),
        {"call": call, "way": s.draw.pick(["scan", "foldl", "foldr"])},
    )


@_flow("array_in_a_loop", Kind.MOVES, EVERY_TYPE)
def _array_in_a_loop(s, name):
    def call(x, result, dynamic_size=False, infer_shape=True):
        count = tf.shape(x)[0]
        rows = tf.TensorArray(x.dtype, count).unstack(x)
        size = 0 if dynamic_size else count
        new = tf.TensorArray(x.dtype, size, dynamic_size, infer_shape=infer_shape)

        def step(i, array):
            return i + 1, array.write(i, rows.read(count - 1 - i))

        filled = tf.while_loop(lambda i, _: i < count, step, [0, new])[1]
        return filled.gather([0, 0]) if result == "gather" else getattr(filled, result)()

    return Data(s.shape(2)), {
        "call": call,
        "result": s.draw.pick(["stack", "concat", "size", "gather"]),
    }


@_flow("array_of_odd_items", Kind.MOVES, EVERY_TYPE)
def _array_of_odd_items(s, name):
    def call(x, lengths, order, read):
        array = tf.TensorArray(x.dtype, len(lengths), infer_shape=False, clear_after_read=False)
        for index in order:
            array = array.write(index, x[: lengths[index]])
        return array.concat() if read is None else array.read(read)

    lengths = [s.size(0, 3) for _ in range(s.size(1, 3))]
    order = s.draw.shuffled(range(len(lengths)))
    options = {"lengths": lengths, "order": order, "read": s.draw.pick([None, *order])}
    return Data(s.shape(1, 3)), {"call": call} | options


@_flow("array_with_gaps", Kind.MOVES, NUMBERS)
def _array_with_gaps(s, name):
    def call(x, index, scatter=False):
        array = tf.TensorArray(x.dtype, 4, element_shape=x.shape)
        array = array.scatter([3, 1], tf.stack([x, x])) if scatter else array
        return array.write(index, x[::-1]).stack()

    return Data(s.shape(1, 3)), _count(s, 0, 3), {"call": call}


def flow_step(draw, program):
    return composite_step(draw, program, FLOWS)


def wrapped(draw, step):
    """The same step, perhaps inside a function or a branch."""
    inner = step.function
    way = draw.pick(["", "in a function", "in a branch"], [14, 1, 1])

    def function(*tensors):
        if tf.executing_eagerly():
            return inner(*tensors)
        if way == "in a function":
            return tf.function(lambda: tf.nest.flatten(inner(*tensors)), autograph=False)()

        def zeros():
            return [tf.zeros_like(result) for result in tf.nest.flatten(inner(*tensors))]

        always = tf.size(tensors[0]) >= 0
        return tf.cond(always, lambda: tf.nest.flatten(inner(*tensors)), zeros)

    if way:
        step.function, step.options = function, f"{step.options} {way}"
    return step
