"""The inputs and the comparison of --check, which every back end and reproduce.py share."""

import os
import signal
import sys

import numpy as np
import pytest
from harness import ROOT

sys.path.insert(0, str(ROOT / "python"))
from tvtriage.adapter import NotRunError, StepFailedError
from tvtriage.check import Expectation
from tvtriage.tensors import seeded_inputs


def verdict(dtype, output, expected, storage=None):
    arguments = [{"dtype": dtype, "shape": [2, len(output) // 2]}]

    def reference(asked_for, _inputs):
        if asked_for != arguments:
            raise NotRunError("it cannot run in float32")
        return [np.array(expected, storage or dtype)]

    try:
        Expectation(arguments, reference).compare([np.array(output, storage or dtype)])
    except StepFailedError as error:
        return str(error)
    return "no error"


def test_the_first_index_that_differs_is_named():
    assert "at index [1, 0]: 3.0999999 instead of 3 (2 of 4 elements" in verdict(
        "float32", [1, 2, 3.1, np.nan], [1, 2, 3, 4]
    )
    assert "-3 instead of -4" in verdict("int8", [0, -3], [0, -4])
    assert "[1, 0]" in verdict("int64", [0, 2**60 + 1], [0, 2**60])


def test_rounding_near_zero_and_answers_that_are_no_number_pass():
    assert verdict("float32", [100.01, 0.001, -100, 7], [100, 0, -100, np.nan]) == "no error"


def test_the_tolerance_fits_the_type():
    # The bits of one, and of a little more.
    assert verdict("float16", [0x3C00, 0x3C0A], [0x3C00, 0x3C00], "uint16") == "no error"
    far_off = verdict("float16", [0x3C00, 0x3D00], [0x3C00, 0x3C00], "uint16")
    assert "from the 16-bit reference at index [1, 0]: 1.25 instead of 1" in far_off
    assert verdict("bfloat16", [0x3F80, 0x3F88], [0x3F80, 0x3F80], "uint16") == "no error"
    assert "2 instead of 1" in verdict("bfloat16", [0x3F80, 0x4000], [0x3F80, 0x3F80], "uint16")
    assert "tolerance 1e-09" in verdict("float64", [1, 1.000001], [1, 1])


def test_inputs_follow_the_seed_and_are_never_zero():
    shapes = {"float32": [1000], "bool": [3], "int8x4": [2], "bfloat16": []}
    arguments = [{"dtype": dtype, "shape": shape} for dtype, shape in shapes.items()]

    def as_bytes(seed):
        return [each.tobytes() for each in seeded_inputs(arguments, seed)]

    assert as_bytes(1) == as_bytes(1) != as_bytes(2)
    assert as_bytes(1) != as_bytes(2**40 + 1)
    assert [len(each) for each in as_bytes(1)] == [4000, 3, 8, 2]
    values = seeded_inputs(arguments, 1)[0]
    assert (values.min(), values.max(), np.count_nonzero(values)) == (-1, 1, 1000)


def test_what_cannot_be_filled_or_compared_is_refused():
    with pytest.raises(NotRunError, match="2 GiB"):
        seeded_inputs([{"dtype": "float32", "shape": [2**40, 2**40]}])
    with pytest.raises(NotRunError, match="float8_e5m2"):
        Expectation([{"dtype": "float8_e5m2", "shape": [1]}], lambda _, inputs: inputs)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("reference", "reason"),
    [
        (lambda *_: os.kill(os.getpid(), signal.SIGKILL), "workload was killed by SIGKILL"),
        (lambda *_: 1 / 0, "workload failed: ZeroDivisionError"),
        (lambda *_: [np.zeros(5, "float32")], "do not have the sizes of the arguments"),
        (lambda _, inputs: [inputs[0] * np.nan], "not finite numbers"),
    ],
)
def test_a_fault_of_the_reference_is_not_the_candidates(reference, reason):
    with pytest.raises(NotRunError, match=f"--check has no reference: .*{reason}"):
        Expectation([{"dtype": "float32", "shape": [4]}], reference)
