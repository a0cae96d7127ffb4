import numpy as np
import pytest

from libinfer import InvalidArgumentError, _arrays


@pytest.mark.parametrize(
    ("value", "element_type", "wanted"),
    [
        ([1, 2**63 + 1], "u64", [1, 2**63 + 1]),
        ([[0], [2**64 - 1]], "u64", [[0], [2**64 - 1]]),
        ([2**53 + 1, 2.0], "i64", [2**53 + 1, 2]),
        ([np.int64(-1), np.uint64(2**53 + 1)], "i64", [-1, 2**53 + 1]),
        ([np.array([2**53 + 1]), np.array([3.0])], "i64", [[2**53 + 1], [3]]),
        (3.0, "u8", 3),
        ([], "i32", []),
        ([1.0, 0], "bool", [True, False]),
        ([2**70, 1], "f32", [2.0**70, 1]),
    ],
)
def test_numbers_take_the_ports_type_unchanged(value, element_type, wanted):
    array = _arrays.dense(value, element_type, "x")
    assert (array.dtype, array.tolist()) == (_arrays.dtype_of(element_type), wanted)


@pytest.mark.parametrize(
    ("value", "element_type"),
    [
        ([-1, 2**63], "u64"),
        ([1, 2**63], "i64"),
        ([2**63], "i64"),
        ([2.0**63], "i64"),
        ([2**64], "u64"),
        ([2**60, 0.5], "i64"),
        ([float("nan")], "i32"),
        ([float("inf")], "i32"),
        ([256], "u8"),
        ([256.0], "u8"),
        ([2.0], "bool"),
        ([10**400], "f64"),
    ],
)
def test_numbers_that_the_type_cannot_hold_are_refused(value, element_type):
    with pytest.raises(InvalidArgumentError, match="cannot hold"):
        _arrays.dense(value, element_type, "x")


@pytest.mark.parametrize("value", [["1"], [None, 1]])
def test_what_is_no_number_is_refused(value):
    with pytest.raises(InvalidArgumentError, match="is int64, not"):
        _arrays.dense(value, "i64", "x")


def test_a_constants_integers_stay_integers():
    array = _arrays.copy_of([1, 2**63 + 1], "c")
    assert (array.dtype, array.tolist()) == (np.uint64, [1, 2**63 + 1])
    assert _arrays.copy_of([1, 2.5], "c").tolist() == [1, 2.5]
    with pytest.raises(InvalidArgumentError, match="no one type"):
        _arrays.copy_of([-1, 2**63], "c")
