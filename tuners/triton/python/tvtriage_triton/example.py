"""The kernel that `doctor` takes through each step: y = 2x + 1."""

from __future__ import annotations

from typing import Any, Iterator

import triton

from tvtriage.adapter import Case, Program, Server

from . import compiler
from .launch import Launch, LoadedLaunch

_SIZE = 1024
_SOURCE = """\
import triton
import triton.language as tl


@triton.jit
def example(x, y, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, 2 * tl.load(x + at) + 1)
"""


def _launch_for(target: dict[str, Any]) -> Launch:
    vector = {"dtype": "float32", "shape": [_SIZE], "strides": [1], "offset": 0}
    return Launch(
        _SOURCE,
        "example",
        {"x": "tensors[0]", "y": "tensors[1]", "BLOCK": "128"},
        positional=2,
        tensors=[{**vector, "name": name, "storage": n} for n, name in enumerate("xy")],
        storages=[{"bytes": 4 * _SIZE, "alignment": 0}] * 2,
        target=target,
        grid=[_SIZE // 128],
    )


def survey_device(_case: Case, _server: Server | None) -> dict[str, Any]:
    if compiler.is_interpreting():
        return {"proposed_target": compiler.INTERPRETER}
    try:
        return {"proposed_target": compiler.active_target()}
    except Exception:  # The compiler can still be tested, and the `device` step then fails.
        return {"proposed_target": compiler.target_named("sm_80")}


def read_target(case: Case) -> tuple[dict[str, Any], bool]:
    return compiler.target_named(case.target), False


def check_target(_case: Case) -> None:
    """A script names no target, since Triton asks the GPU."""


def example(case: Case, _loads_here: bool) -> Iterator[tuple[str, Program | None]]:
    launch = _launch_for(compiler.target_named(case.target))
    loaded = LoadedLaunch(launch)
    kernel = loaded.compile()
    yield (f"for {compiler.name_of(launch.target)}" if kernel else "none is needed"), None
    # With a GPU that the driver cannot use, its own error says more than "no device".
    if not loaded.has_device:
        _raise_fault_of_driver()
    arguments = [{"dtype": each["dtype"], "shape": each["shape"]} for each in launch.tensors]
    program = Program(str(launch.saved()), "example", arguments, target=launch.target)
    program.device_type = {"cuda": 2, "rocm": 10}.get(launch.target["kind"], 1)
    yield (f"{len(kernel.kernel):,} bytes of GPU code" if kernel else "none is needed"), program


def _raise_fault_of_driver() -> None:
    for backend in triton.backends.backends.values():
        try:
            is_active = backend.driver.is_active()
        except ImportError:  # Older releases ask PyTorch.
            continue
        if is_active:
            backend.driver()


def tune_example(case: Case, _server: Server | None) -> str:
    if compiler.is_interpreting():
        return "not tried: Triton's own timer needs a GPU"
    import torch

    kernel = LoadedLaunch(_launch_for(compiler.target_named(case.target))).kernel
    tuned = triton.autotune([triton.Config({"BLOCK": each}) for each in (128, 256)], [])(kernel)
    x = torch.zeros(_SIZE, device="cuda")
    tuned[lambda meta: (_SIZE // meta["BLOCK"],)](x, torch.empty_like(x))
    return "the autotuner timed 2 configs"
