"""The ops and weights that TensorFlow's converter writes seldom or no more. Each recipe fills a
writer, and gives a function that draws the inputs, and how far the outputs may be off."""

import numpy as np
from flatbuffers import flexbuffers

from differential.sample import Sample, Saved
from differential.tflite_models import litert
from differential.tflite_models.writer import Writer

FORMATS = ["tflite"]


def _reals(rng, *shape):
    return rng.normal(size=shape).astype("f4")


def _state(w, *shape):
    return w.tensor(shape, isVariable=True)


def lstm(draw, w, rng):
    kind = draw.pick(["UnidirectionalSequence", "BidirectionalSequence", ""])
    steps, batch, width, units = (
        draw.integer(1, 6),
        draw.integer(1, 3),
        draw.integer(1, 9),
        draw.pick([4, 20, 70]),
    )
    coupled, peeps, projects = (draw.chance(0.25) for _ in range(3))
    size = 5 if projects else units

    def weights(*shape, present=True):
        return w.constant(_reals(rng, *shape) / shape[-1] ** 0.3) if present else -1

    def by_gate(*shape, gates=4, present=True):
        return [
            weights(*shape, present=present and (gate > 0 or not coupled)) for gate in range(gates)
        ]

    def direction():
        cell = (
            by_gate(units, width)
            + by_gate(units, size)
            + by_gate(units, gates=3, present=peeps)
            + by_gate(units)
        )
        return [
            *cell,
            weights(size, units, present=projects),
            weights(size, present=projects and draw.chance(0.5)),
        ]

    def states():
        return [_state(w, batch, size), _state(w, batch, units)]

    options = {
        "fusedActivationFunction": draw.pick([4, 3]),
        "cellClip": draw.pick([0, 10, 0.5]),
        "projClip": draw.pick([0, 0.3]),
    }
    shape, outputs = [batch, width], [w.tensor()]
    if kind:
        options["timeMajor"] = draw.chance(0.5)
        shape = [steps, batch, width] if options["timeMajor"] else [batch, steps, width]
    inputs = [w.input(shape), *direction()]
    if kind.startswith("Bi"):
        # LiteRT misplaces the merged outputs of a batch that comes before time.
        options["mergeOutputs"] = (options["timeMajor"] or batch == 1) and draw.chance(0.5)
        inputs += direction() + states() + states() + 9 * [-1]
        outputs += [] if options["mergeOutputs"] else [w.tensor()]
    else:
        inputs += states() + by_gate(units, present=draw.chance(0.25))
    name = kind.replace("Sequence", "_sequence_").upper() + "LSTM"
    w.op(name, inputs, outputs, kind + "LSTM", **options)
    w.give(*outputs)
    return lambda: [_reals(rng, *shape)], {"share": 1e-5}


def rnn(draw, w, rng):
    batch, width, units = draw.integer(1, 3), draw.integer(1, 9), draw.pick([4, 40])
    name, table = draw.pick(
        [
            ("RNN", "RNN"),
            ("UNIDIRECTIONAL_SEQUENCE_RNN", "SequenceRNN"),
            ("BIDIRECTIONAL_SEQUENCE_RNN", "BidirectionalSequenceRNN"),
        ]
    )

    def direction():
        parts = [w.constant(_reals(rng, units, *rest) / 6) for rest in ([width], [units], [])]
        return [*parts, _state(w, batch, units)]

    options, shape, outputs = (
        {"fusedActivationFunction": draw.integer(0, 4)},
        [batch, width],
        [w.tensor()],
    )
    if name != "RNN":
        options["timeMajor"] = draw.chance(0.5)
        shape = [4, batch, width] if options["timeMajor"] else [batch, 4, width]
    inputs = [w.input(shape), *direction()]
    if name.startswith("BI"):
        inputs += direction() + 3 * [-1]
        outputs.append(w.tensor())
    w.op(name, inputs, outputs, table, **options)
    w.give(*outputs)
    return lambda: [_reals(rng, *shape)], {"share": 1e-5}


def svdf(draw, w, rng):
    batch, rank, units, memory = (draw.integer(1, 3) for _ in range(4))
    parts = [
        w.constant(_reals(rng, *shape))
        for shape in ([rank * units, 5], [rank * units, memory], [units])
    ]
    inputs = [w.input([batch, 5]), *parts, _state(w, batch, memory * rank * units)]
    w.give(
        w.op(
            "SVDF",
            inputs,
            [w.tensor()],
            "SVDF",
            rank=rank,
            fusedActivationFunction=draw.pick([0, 1]),
        )
    )
    return lambda: [_reals(rng, batch, 5)], {}


def detection(draw, w, rng):
    """There are always enough boxes, since LiteRT leaves the spare places unset."""
    classes, count = draw.integer(1, 5), 300
    columns = classes + draw.integer(0, 1)
    options = {
        "max_detections": draw.integer(1, 8),
        "max_classes_per_detection": 1,
        "use_regular_nms": draw.chance(0.5),
        "detections_per_class": draw.pick([100, 2]),
        "nms_score_threshold": draw.pick([0.0, 0.3]),
        "nms_iou_threshold": draw.pick([0.6, 0.2]),
        "num_classes": classes,
        "_output_quantized": True,
    } | {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    if not options["use_regular_nms"]:
        options["max_classes_per_detection"] = draw.integer(1, classes)
    anchors = rng.uniform([0, 0, 0.1, 0.1], [1, 1, 0.4, 0.4], [count, 4]).astype("f4")
    inputs = [w.input([1, count, 4]), w.input([1, count, columns]), w.constant(anchors)]
    w.give(*(w.tensor() for _ in range(4)))
    w.op("TFLite_Detection_PostProcess", inputs, w.graph.outputs, custom=flexbuffers.Dumps(options))
    return lambda: [_reals(rng, 1, count, 4), rng.random([1, count, columns], "f4")], {}


def unsigned(draw, w, rng):
    """As the first converter wrote them, with a zero point for the weights too."""
    channels, width, size, stride = (
        draw.pick([8, 3, 32]),
        draw.pick([16, 5]),
        draw.pick([3, 1]),
        draw.pick([1, 2]),
    )
    kind = draw.pick(
        [
            "CONV_2D",
            "DEPTHWISE_CONV_2D",
            "FULLY_CONNECTED",
            "AVERAGE_POOL_2D",
            "ADD",
            "CONCATENATION",
        ]
    )
    shape = [1, 7, 6, channels]
    grid = {"dtype": "uint8", "scale": 0.02, "zero": draw.pick([128, 0, 97])}
    x = w.input(shape, **grid)
    y = w.tensor(dtype="uint8", scale=0.07, zero=120)

    def weights(count, *dims):
        values = w.constant(
            rng.integers(0, 256, dims, "u1"), scale=0.004, zero=draw.pick([131, 110])
        )
        return [
            x,
            values,
            w.constant(
                rng.integers(-5000, 5000, count, "i4"), scale=np.float32(0.02) * np.float32(0.004)
            ),
        ]

    window = {
        "padding": draw.pick([0, 1]),
        "strideH": stride,
        "strideW": 1,
        "fusedActivationFunction": draw.pick([0, 3]),
    }
    if kind == "CONV_2D":
        w.op(kind, weights(width, width, size, size, channels), [y], "Conv2D", **window)
    elif kind == "DEPTHWISE_CONV_2D":
        times = draw.pick([1, 2])
        w.op(
            kind,
            weights(channels * times, 1, size, size, channels * times),
            [y],
            "DepthwiseConv2D",
            depthMultiplier=times,
            **window,
        )
    elif kind == "FULLY_CONNECTED":
        w.op(kind, weights(width, width, 6 * channels), [y], "FullyConnected")
    elif kind == "AVERAGE_POOL_2D":
        y = w.op(
            kind, [x], [w.tensor(**grid)], "Pool2D", filterHeight=size, filterWidth=2, **window
        )
    else:
        other = w.constant(rng.integers(0, 256, shape, "u1"), scale=0.05, zero=100)
        w.op(kind, [x, other], [y], kind.title())
    w.give(y)
    return lambda: [rng.integers(0, 256, shape, "u1")], {"steps": 1}


def four_bits(draw, w, rng):
    rows, depth, width = draw.pick([1, 5]), draw.pick([64, 128]), draw.pick([16, 8, 40])
    codes = rng.integers(-7, 8, [width, depth], "i1")
    kind = draw.pick(["blocks", "channels", "lookup", "lookup of bytes"])
    scales = {} if kind == "blocks" else {"scale": rng.uniform(0.01, 0.05, width)}
    weights = w.constant(codes, "int8" if "bytes" in kind else "int4", **scales)
    if kind == "blocks":
        w.in_blocks(weights, rng.uniform(0.01, 0.05, [width, depth // 32]).astype("f2"), 32)
    if "lookup" in kind:
        w.give(w.op("EMBEDDING_LOOKUP", [w.input([rows], "int32"), weights], [w.tensor()]))
        return lambda: [rng.integers(0, width, rows, "i4")], {}
    inputs = [w.input([rows, depth]), weights, w.constant(_reals(rng, width))]
    w.give(w.op("FULLY_CONNECTED", inputs, [w.tensor([rows, width])], "FullyConnected"))
    return lambda: [_reals(rng, rows, depth)], {"share": 0.015}


def variable(draw, w, rng):
    """A total, which a loop within a composite adds to."""

    def handle():
        return w.op(
            "VAR_HANDLE",
            [],
            [w.tensor(dtype="resource")],
            "VarHandle",
            sharedName="total",
            container="",
        )

    def scalar(value):
        return w.constant(np.array(value, "i4"))

    def loop_inputs():
        return [w.input(dtype="int32"), w.input([3]), w.input(dtype="resource")]

    w.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)
    inputs = [w.input(dtype="int32"), w.input([3]), handle()]
    results = [w.tensor(dtype="int32"), w.tensor([3]), w.tensor(dtype="resource")]
    w.op("WHILE", inputs, results, "While", condSubgraphIndex=2, bodySubgraphIndex=3)
    w.give(w.op("READ_VARIABLE", [results[2] if draw.chance(0.5) else handle()], [w.tensor([3])]))
    w.begin()
    w.op("ASSIGN_VARIABLE", [handle(), w.constant(_reals(rng, 3))], [])
    w.begin()
    w.give(w.op("GREATER", [loop_inputs()[0], scalar(0)], [w.tensor(dtype="bool")]))
    w.begin()
    count, x, given = loop_inputs()
    total = given if draw.chance(0.5) else handle()
    old = w.op("READ_VARIABLE", [total], [w.tensor([3])])
    odd = w.op("EQUAL", [count, scalar(2)], [w.tensor(dtype="bool")])
    w.op(
        "ASSIGN_VARIABLE",
        [
            total,
            w.op(
                "IF", [odd, old, x], [w.tensor([3])], "If", thenSubgraphIndex=4, elseSubgraphIndex=5
            ),
        ],
        [],
    )
    w.give(w.op("SUB", [count, scalar(1)], [w.tensor(dtype="int32")], "Sub"), x, given)
    w.begin()
    w.give(
        w.op(
            "STABLEHLO_COMPOSITE",
            [w.input([3]), w.input([3])],
            [w.tensor([3])],
            "StableHLOComposite",
            name="test.sum",
            compositeAttributes=np.frombuffer(flexbuffers.Dumps({}), "u1"),
            decompositionSubgraphIndex=6,
        )
    )
    for name in ("MUL", "ADD"):
        w.begin()
        w.give(w.op(name, [w.input([3]), w.input([3])], [w.tensor([3])], name.title()))
    return lambda: [np.array(rng.integers(0, 4), "i4"), _reals(rng, 3)], {}


def table(draw, w, rng):
    def handle():
        return w.op(
            "HASHTABLE",
            [],
            [w.tensor([1], "resource")],
            "Hashtable",
            tableId=7,
            keyDtype=4,
            valueDtype=5,
        )

    w.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)
    inputs = [handle(), w.input([5], "int64"), w.constant(np.array([b"none"]))]
    w.give(w.op("HASHTABLE_FIND", inputs, [w.tensor(dtype="bytes")]))
    w.give(w.op("HASHTABLE_SIZE", inputs[:1], [w.tensor([1], "int64")]))
    w.begin()
    w.op(
        "HASHTABLE_IMPORT",
        [handle(), w.constant(np.int64([3, 0, 1])), w.constant(np.array([b"a", b"", b"ccc"]))],
        [],
    )
    return lambda: [rng.integers(0, 5, 5)], {}


def rearrangement(draw, w, rng):
    shape = [draw.integer(2, 5) for _ in range(draw.integer(1, 3))]
    x, y = w.input(shape), w.tensor()
    kind = draw.pick(["DYNAMIC_UPDATE_SLICE", "DILATE", "STABLEHLO_PAD", "STRIDED_SLICE"])

    def ints(low, high):
        return [draw.integer(low, high) for _ in shape]

    filler = w.constant(np.array(9, "f4"))
    if kind == "DYNAMIC_UPDATE_SLICE":
        update = w.constant(_reals(rng, *(draw.integer(1, size) for size in shape)))
        w.op(kind, [x, update, w.constant(np.int32(ints(-1, 5)))], [y])
    elif kind == "DILATE":
        w.op(kind, [x, w.constant(np.int32(ints(1, 3))), filler], [y])
    elif kind == "STABLEHLO_PAD":
        w.op(
            kind,
            [x, filler],
            [y],
            "StablehloPad",
            edgePaddingLow=ints(0, 2),
            edgePaddingHigh=ints(-1, 2),
            interiorPadding=ints(0, 2),
        )
    else:
        # LiteRT reads past the tensor if the lengths reach beyond it.
        starts = [draw.integer(0, size - 1) for size in shape]
        lengths = [draw.integer(1, size - at) for size, at in zip(shape, starts, strict=True)]
        bounds = [w.constant(np.int32(values)) for values in (starts, lengths, ints(1, 2))]
        w.op(kind, [x, *bounds], [y], "StridedSlice", offset=True)
    w.give(y)
    return lambda: [_reals(rng, *shape)], {}


def _combine(w, name):
    w.begin()
    given = [w.input(), w.input()]
    w.give(
        w.op(name, given, [w.tensor()], name.title() if name == "ADD" else None)
        if name
        else given[1]
    )


def scatter(draw, w, rng):
    axis, shape = draw.integer(0, 2), [3, 4, 5]
    updates = [2 if i == axis else size for i, size in enumerate(shape)]
    inputs = [w.input(shape), w.input([2, 1], "int32"), w.input(updates)]
    axes = {
        "insertedWindowDims": [axis],
        "scatterDimsToOperandDims": [axis],
        "updateWindowDims": [i for i in range(3) if i != axis],
    }
    w.give(
        w.op(
            "STABLEHLO_SCATTER",
            inputs,
            [w.tensor(shape)],
            "StablehloScatter",
            indexVectorDim=1,
            updateComputationSubgraphIndex=1,
            **axes,
        )
    )
    _combine(w, draw.pick([None, "STABLEHLO_ADD", "STABLEHLO_MAXIMUM"]))
    return lambda: [
        _reals(rng, *shape),
        rng.permutation(3)[:2, None].astype("i4"),
        _reals(rng, *updates),
    ], {}


def window(draw, w, rng):
    shape = [2, 7, 8]
    lists = {
        name: [1, draw.integer(1, 2), draw.integer(1, 3)]
        for name in ("windowDimensions", "windowStrides", "baseDilations", "windowDilations")
    }
    padding = [0, 0, *(draw.integer(0, 2) for _ in range(4))]
    inputs = [w.input(shape), w.constant(np.array(0, "f4"))]
    w.give(
        w.op(
            "STABLEHLO_REDUCE_WINDOW",
            inputs,
            [w.tensor()],
            "StablehloReduceWindow",
            padding=padding,
            bodySubgraphIndex=1,
            **lists,
        )
    )
    _combine(w, draw.pick(["ADD", "MAXIMUM"]))
    return lambda: [_reals(rng, *shape)], {}


def rotation(draw, w, rng):
    size = draw.pick([8, 64, 128])
    options = flexbuffers.Dumps({"hadamard_size": size, "random_binary_vector": size * [1]})
    w.give(w.op("aeq.hadamard_rotation", [w.input([3, 256])], [w.tensor([3, 256])], custom=options))
    return lambda: [_reals(rng, 3, 256)], {}


def speech(draw, w, rng):
    options = {
        "window_size": draw.pick([480, 256]),
        "stride": 160,
        "magnitude_squared": draw.chance(0.5),
    }
    spectra = w.op(
        "AudioSpectrogram", [w.input([1600, 1])], [w.tensor()], custom=flexbuffers.Dumps(options)
    )
    options = {
        "lower_frequency_limit": 20.5,
        "upper_frequency_limit": 4000,
        "filterbank_channel_count": 40,
        "dct_coefficient_count": 10,
    }
    w.give(
        w.op(
            "Mfcc",
            [spectra, w.constant(np.int32([16000]))],
            [w.tensor()],
            custom=flexbuffers.Dumps(options),
        )
    )
    return lambda: [_reals(rng, 1600, 1)], {}


def transposed_with_bias(draw, w, rng):
    """XNNPACK has this one of MediaPipe's."""
    size, shape = draw.pick([2, 4]), [1, 2 * draw.integer(1, 4), 4, 8]
    inputs = [w.input(shape), w.constant(_reals(rng, 3, size, size, 8)), w.constant(_reals(rng, 3))]
    y = w.tensor([1, 2 * shape[1], 8, 3])
    w.give(w.op("Convolution2DTransposeBias", inputs, [y], custom=np.int32([1, 2, 2]).tobytes()))
    return lambda: [_reals(rng, *shape)], {}


RECIPES = [
    lstm,
    lstm,
    rnn,
    svdf,
    detection,
    unsigned,
    unsigned,
    four_bits,
    variable,
    table,
    rearrangement,
    scatter,
    window,
    rotation,
    speech,
    transposed_with_bias,
]


def generate(draw, folder, formats):
    recipe, writer = draw.pick(RECIPES), Writer()
    draw_inputs, leeway = recipe(draw, writer, draw.numpy())
    content = writer.content()
    (folder / "model.tflite").write_bytes(content)
    trials = litert.trials_for(content, [draw_inputs() for _ in range(3)], **leeway)
    kinds = litert.ops_in(content)
    return Sample(f"{recipe.__name__}: {kinds}", [Saved("tflite", "model.tflite", trials)], kinds)
