"""Writes a variant as a script that needs only TVM and NumPy."""

from __future__ import annotations

import json
import re
import textwrap
from typing import Any

import tvm

from tvtriage import tensors

from .. import syntax
from .state import State

_IS_NEW = hasattr(tvm, "s_tir")
_SPELLING = {
    "dialect": "tirx" if hasattr(tvm, "tirx") else "tir",
    "s_tir": "tvm.s_tir" if _IS_NEW else "tvm.tir",
    "ms_home": "tvm.s_tir" if _IS_NEW else "tvm",
    "build": "tvm.tirx.build" if hasattr(tvm, "tirx") else "tvm.build",
    "tensor": "tvm.runtime.tensor" if hasattr(tvm.runtime, "tensor") else "tvm.nd.array",
}

_SKIP_INTRINSICS = """
# TuneContext would import every tensor intrinsic, which is slow.
sys.modules.setdefault("{s_tir}.tensor_intrin", types.ModuleType("tensor_intrin"))"""

_COST_MODEL = """
def test_schedule():
    sch = schedule()
    context = ms.TuneContext(main, target=TARGET, num_threads=1)
    ms.feature_extractor.PerStoreFeature().extract_from(context, [ms.MeasureCandidate(sch, [])])
"""

_BUILD = """
def test_schedule():
    {build}({module}, target=TARGET)
"""

_PLAIN_RUN = """
def run(kernel, arguments, device):
    tensors = [{tensor}(each, device) for each in arguments.values()]
    kernel(*tensors)
    return [each.numpy().astype("float64") for each in tensors]

"""

_RUN_WITH_MARGINS = """
def run(kernel, arguments, device):
    # Each argument is followed by a margin, which the kernel must leave as it is.
    padded = [np.resize(each, 2 * each.size + 1024) for each in arguments.values()]
    tensors = [{tensor}(each, device) for each in padded]
    views = [tensor._create_view(each.shape) for tensor, each in zip(tensors, arguments.values())]
    kernel(*views)
    for (name, each), before, after in zip(arguments.items(), padded, tensors):
        assert all((after.numpy() == before)[each.size :]), f"the kernel writes outside `{{name}}`"
{outputs}
"""

_OUTPUTS = '    return [each.numpy().astype("float64") for each in views]\n'

_TEST_START = """
def test_schedule():
    random = np.random.RandomState(0)
    arguments = {{
{arguments}
    }}"""

_RUN = """
    kernel = {build}(schedule().mod, target=TARGET){limit}
    run(kernel, arguments, {device})
"""

_COMPARE = """
    expected = run({build}(main, target="llvm"), arguments, tvm.cpu())
    kernel = {build}(schedule().mod, target=TARGET)
    actual = run(kernel, arguments, {device})
    for got, wanted in zip(actual, expected):
        np.testing.assert_allclose(got, wanted, {rtol:g}, {rtol:g} * np.nanmean(abs(wanted)))
"""

# The step that each line of `test_schedule` takes, by a word in it. The first that fits decides.
STEPS_BY_WORD = {
    "expected = ": "",
    "extract_from": "cost-model",
    "schedule().mod": "build",
    "run(kernel": "run",
    "got, wanted": "check",
}


def _literal(value: Any) -> str:
    return syntax.source_of(syntax.expression(repr(value)))


def _random_values(buffer: syntax.Buffer, positive: bool) -> str:
    """Sums of such floats are exact in any order. Integers may be indices or divisors."""
    steps, shape = tensors.element_of(buffer._asdict()).input_steps, tuple(buffer.shape)
    if not steps:
        low, high = (0, 2) if buffer.dtype == "bool" else (1, 4)
        return f'random.randint({low}, {high}, {shape}).astype("{buffer.dtype}")'
    values = f"random.randint({1 if positive else -steps}, {steps + 1}, {shape}) / {steps}"
    return f'({values}).astype("{buffer.dtype}")'


def _test_that_runs(state: State, with_margins: bool) -> str:
    buffers = syntax.arguments_of(syntax.function_in(state["workload"]))
    kind, seconds = state["target"]["kind"], state["seconds"]
    lines = [
        f"        {json.dumps(each.name)}: {_random_values(each, state['positive'])},"
        for each in buffers
    ]
    template = _RUN_WITH_MARGINS if with_margins else _PLAIN_RUN
    template += _TEST_START + (_COMPARE if state["test"] == "compare" else _RUN)
    return template.format(
        arguments="\n".join(lines),
        outputs=_OUTPUTS if state["test"] == "compare" else "",
        device="tvm.cpu()" if kind == "llvm" else f"tvm.device({json.dumps(kind)})",
        rtol=max(tensors.element_of(each._asdict()).tolerance for each in buffers),
        limit=f"\n    signal.alarm({seconds})  # Ends the process if it hangs." if seconds else "",
        **_SPELLING,
    ) + ("    signal.alarm(0)\n" if seconds and state["test"] == "run" else "")


def _test(state: State, with_margins: bool) -> str:
    if state["test"] == "cost-model":
        return _COST_MODEL
    if state["test"] != "build":
        return _test_that_runs(state, with_margins)
    module = "schedule().mod"
    if "layout_rewrite_preproc" in str(state["lines"]):  # As MetaSchedule's builder does.
        module = "{s_tir}.transform.RemoveWeightLayoutRewriteBlock(True)(schedule().mod)".format(
            **_SPELLING
        )
    return _BUILD.format(module=module, **_SPELLING)


def _imports(body: str) -> str:
    standard = [
        f"import {each}" for each in ("signal", "sys", "types") if re.search(rf"\b{each}\.", body)
    ]
    lines = [*standard, *([""] if standard else [])]
    lines += ["import numpy as np"] * ("np." in body) + ["import tvm"]
    lines += ["import {s_tir}.tensor_intrin"] * ("sch.tensorize(" in body)
    lines += ["from {ms_home} import meta_schedule as ms"] * ("ms.TuneContext" in body)
    lines += ["from tvm.script import {dialect} as T"]
    lines += ["from tvm.tirx.layout import Axis"] * ("Axis." in body)
    return "\n".join(lines).format(**_SPELLING)


def script_of(state: State, heading: list[str] | None = None, culprit: int | None = None) -> str:
    """One with a `heading` is for people, and has margins only if a run is all that it tests."""
    lines, step = [], -1
    for line, is_step in state["lines"]:
        step += is_step
        lines.append(f"    {line}{'  # the step at fault' if is_step and step == culprit else ''}")
    test = _test(state, with_margins=heading is None or state["test"] == "run")
    schedule = [
        "def schedule():",
        "    sch = {s_tir}.Schedule(main)".format(**_SPELLING),
        *lines,
        "    return sch",
    ]
    constants = f"TARGET = tvm.target.Target({_literal(state['target'])})"
    if state["test"] == "cost-model" and not any("sch.tensorize(" in each for each in lines):
        constants += _SKIP_INTRINSICS.format(**_SPELLING)
    ending = 'if __name__ == "__main__":\n    test_schedule()\n'
    body = "\n\n\n".join([constants, state["workload"], "\n".join(schedule), test.strip(), ending])
    paragraphs = [
        textwrap.fill(each.replace("\\", "/").replace('"', "'"), 96) for each in heading or ()
    ]
    docstring = '"""' + "\n\n".join(paragraphs) + '\n"""\n\n' if paragraphs else ""
    return f"{docstring}{_imports(body)}\n\n{body}"
