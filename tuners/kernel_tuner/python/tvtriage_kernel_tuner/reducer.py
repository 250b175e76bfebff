"""For `reduce`: sets a failing config back towards one that passed.

A step is one parameter in which the two differ. The state lists the steps that are left.
"""

from __future__ import annotations

import inspect
import json
import math
import pprint
import runpy
import textwrap
from typing import Any, Callable

from kernel_tuner import util

from tvtriage.adapter import Case, NotRunError
from tvtriage.reducing import Reducer, Reduction, Variant

from . import standalone
from .call import Call

_COMPILE_ONLY = """\
def test_bug(at_step=lambda step: None):
    at_step("build")
    compile_with_nvcc(CALL, instance_of(CALL, SOURCE, PARAMS), {arch!r})
"""
_BUILD = """\
def test_bug(at_step=lambda step: None):
    config = Config(CALL, SOURCE, PARAMS)
    at_step("build")
    config.compile()
"""
_INPUTS = """\
def inputs():
    chance = np.random.RandomState(0)
    return [
{arrays}    ]


"""
_RUN = """\
    config.allocate(inputs())
    at_step("run")
    config.launch()
"""
_RUN_WITH_ALARM = """\
    config.allocate(inputs())
    at_step("run")
    signal.alarm({seconds})  # It hangs.
    config.launch()
    signal.alarm(0)
"""
_CHECK = """\
    outputs = config.outputs()
    right = Config(CALL, SOURCE, {passing!r})
    right.compile()
    right.allocate(inputs())
    right.launch()
    at_step("check")
    for got, wanted in zip(outputs, right.outputs()):
        if not np.allclose(got, wanted, rtol={tolerance}, atol={tolerance}, equal_nan=True):
            raise RuntimeError(f"Kernel result verification failed for: {{PARAMS}}")
"""


def _literal(text: str) -> str:
    if "'''" in text or not text.endswith("\n"):
        return repr(text)
    return f"r'''{text}'''"


class ConfigReducer(Reducer):
    def __init__(self, case: Case, step: str, hang_seconds: float) -> None:
        self._call, self._arguments = Call.of(case), case.program.arguments
        self._step, self._hang_seconds = step, math.ceil(hang_seconds)
        self._restrictions = case.settings.get("restrictions", [])
        self._passing = self._call.params
        self._has_pass = case.has("nearest_pass/call.json") and not self._call.options["is_fixed"]
        if self._has_pass:
            self._passing = json.loads(case.text("nearest_pass/call.json"))["params"]
        if step != "build" and (self._call.arch or self._call.options["obstacle"]):
            raise NotRunError(self._call.options["obstacle"] or "there is no GPU to launch it")
        self._compares = self._has_pass and case.has("candidate/reference.json")
        self.reductions = [Reduction("steps", len, self._set_back, in_chunks=True)]

    @staticmethod
    def _set_back(state: list[str], places: range) -> list[str]:
        return [name for place, name in enumerate(state) if place not in places]

    def _params(self, state: list[str]) -> dict[str, Any]:
        return {**self._passing, **{name: self._call.params[name] for name in state}}

    def first_variants(self) -> list[Variant]:
        own = self._call.params
        variant = self.variant_of([name for name in own if own[name] != self._passing[name]])
        if self._has_pass:
            variant.note = "Each step is a parameter in which it differs from a config that passed."
        elif self._call.options["is_fixed"]:
            variant.note = "Its parameters stay as they are, since the script's functions use them."
        else:
            variant.note = "No config of its task passed, so there is none to compare it with."
        return [variant]

    def variant_of(self, state: list[str]) -> Variant:
        if not util.check_restrictions(self._restrictions, self._params(state), False):
            raise ValueError("the script's restrictions bar this config")
        script = self.final_script(state, [], None)
        return Variant(state, script, [len(state)], list(state), self._compares)

    def run(self, path: str, mark: Callable[[str, str], None], _disabled: list[str]) -> None:
        runpy.run_path(path)["test_bug"](lambda step: mark(step, ""))

    def _array_line(self, number: int) -> str:
        dtype, shape = self._arguments[number]["dtype"], tuple(self._arguments[number]["shape"])
        # The script may be shared, so it holds no recorded values.
        if dtype.startswith("float"):
            return f"        chance.uniform(0.1, 1, {shape}).astype({dtype!r}),\n"
        return f"        np.zeros({shape}, {dtype!r}),\n"

    def _test(self) -> str:
        if self._call.arch:
            return _COMPILE_ONLY.format(arch=self._call.arch)
        if self._step == "build":
            return _BUILD
        arrays = "".join(map(self._array_line, range(len(self._arguments))))
        test = _INPUTS.format(arrays=arrays) + _BUILD
        if self._hang_seconds:
            return "import signal\n\n\n" + test + _RUN_WITH_ALARM.format(seconds=self._hang_seconds)
        is_narrow = any(each["dtype"] == "float16" for each in self._arguments)
        check = _CHECK.format(passing=self._passing, tolerance=2e-2 if is_narrow else 1e-3)
        return test + _RUN + (check if self._compares else "")

    def _parameter_lines(self, state: list[str], culprit: int | None) -> str:
        lines = ""
        for name, value in self._params(state).items():
            lines += f"    {name!r}: {value!r},"
            if name in state:
                lines += f"  # the config that passed has {self._passing[name]!r}"
            if culprit is not None and name == state[culprit]:
                lines += "; this is the step at fault"
            lines += "\n"
        return lines

    def final_script(self, state: list[str], heading: list[str], culprit: int | None) -> str:
        comment = "".join(f"# {line}\n" for each in heading for line in textwrap.wrap(each, 96))
        _, future, helpers = inspect.getsource(standalone).split("\n\n", 2)
        imports, _, helpers = helpers.partition("OCLGRIND_FAULT")
        parts = [
            f"{comment}{future}\n\n{imports}PARAMS = {{\n{self._parameter_lines(state, culprit)}}}",
            f"SOURCE = {_literal(self._call.source)}",
            f"CALL = {pprint.pformat(self._call.options, width=90)}\n",
            self._test(),
            f"# The rest only compiles and launches a config.\n\nOCLGRIND_FAULT{helpers}",
            'if __name__ == "__main__":\n    test_bug()\n',
        ]
        return "\n\n".join(parts)


def reducer(case: Case, step: str, runs_here: bool, hang_seconds: float) -> Reducer | None:
    return ConfigReducer(case, step, hang_seconds) if runs_here or step == "build" else None
