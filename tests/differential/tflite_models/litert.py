"""LiteRT's answers, and how far ours may lie from them."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from differential.sample import Expected, RejectedError, Trial

# With XNNPACK, and with its own optimised and plain kernels.
KERNEL_SETS = [
    OpResolverType.AUTO,
    OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    OpResolverType.BUILTIN_REF,
]
_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def ops_in(content):
    codes = schema.ModelT.InitFromPackedBuf(content).operatorCodes or []
    return [
        code.customCode.decode()
        if code.customCode
        else _NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]
        for code in codes
    ]


def run(content, feeds, kernels):
    """The outputs for each list of inputs in turn, or None if these kernels cannot run it."""
    try:
        interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
        results, shapes = [], None
        for arrays in feeds:
            ports = interpreter.get_input_details()
            if shapes != (shapes := [array.shape for array in arrays]):
                for port, shape in zip(ports, shapes, strict=True):
                    if tuple(port["shape"]) != shape:
                        interpreter.resize_tensor_input(port["index"], shape)
                interpreter.allocate_tensors()
            for port, array in zip(ports, arrays, strict=True):
                interpreter.set_tensor(port["index"], array)
            interpreter.invoke()
            results.append(
                [interpreter.get_tensor(p["index"]) for p in interpreter.get_output_details()]
            )
    except (RuntimeError, ValueError):
        return None
    return results


def trials_for(content, feeds, steps=0, share=0.0):
    """Ours may lie from the first answer as far again as the others do, and besides by `steps`,
    which may be a list by output, and a `share` of the largest value."""
    answers = [answer for kernels in KERNEL_SETS if (answer := run(content, feeds, kernels))]
    if not answers:
        raise RejectedError(f"LiteRT cannot run {ops_in(content)}")
    trials = []
    for number, arrays in enumerate(feeds):
        outputs = []
        for port, (first, *others) in enumerate(
            zip(*(answer[number] for answer in answers), strict=True)
        ):
            expected = Expected.of_sums(first)
            if first.dtype.kind in "fiu":
                wide = first.astype("f8")
                spread = max((np.abs(other - wide).max(initial=0) for other in others), default=0)
                given = steps[port] if isinstance(steps, list) else steps
                expected.slack = (
                    expected.slack + 2 * spread + given + share * np.abs(wide).max(initial=0)
                )
            outputs.append(expected)
        trials.append(Trial(arrays, outputs))
    return trials
