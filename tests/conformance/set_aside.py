"""Tests whose expected values do not follow from the specification."""

import re

# A pattern for the whole of a test's name, and the reason.
SET_ASIDE = {
    r"test_bernoulli.*|test_training_dropout(_default)?(_mask)?": (
        "The expected values are NumPy's random numbers; the specification names no generator."
    ),
    r"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "The expected divisor counts positions past the input although the node has no pads. The "
        "other `ceil_mode` tests do not count them."
    ),
    r"test_dft_inverse(_opset19)?": (
        "Where the exact result is 0, the test expects NumPy's f32 rounding error, 1.9e-7, to "
        "within 1e-7."
    ),
}


def reason_to_set_aside(name: str) -> str | None:
    return next((why for pattern, why in SET_ASIDE.items() if re.fullmatch(pattern, name)), None)
