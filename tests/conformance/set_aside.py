"""Tests whose expected values do not follow from the specification."""

import re

# A pattern for the whole of a test's name, and the reason.
SET_ASIDE = {
    r"test_bernoulli.*|test_training_dropout(_default)?(_mask)?": (
        "The expected values are NumPy's random numbers; the specification names no generator."
    ),
}


def reason_to_set_aside(name: str) -> str | None:
    return next((why for pattern, why in SET_ASIDE.items() if re.fullmatch(pattern, name)), None)
