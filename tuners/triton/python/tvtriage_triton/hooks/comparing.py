"""`capture --check`: runs each config once on copies of the same inputs, and compares them."""

from __future__ import annotations

import copy
import ctypes
import dataclasses
import functools
import json
import math
import sys
from typing import Any, Callable

import numpy as np
import triton

from tvtriage.events import emit

from ..compiler import INTERPRETER
from ..memory import ALIGNMENT, HostBuffer, TorchBuffer, changed_between
from .outputs import Difference, Results, tolerance_of
from .source import is_tensor
from .tensors import Tensors, is_torch
from .trial import Task, Trial


def _with_tensors(value: Any, replace: Callable[[Any], Any]) -> Any:
    is_descriptor = dataclasses.is_dataclass(value) and hasattr(value, "base")
    if is_descriptor or isinstance(value, triton.TensorWrapper):
        value = copy.copy(value)
        value.base = replace(value.base)
        return value
    if isinstance(value, tuple):
        items = [_with_tensors(each, replace) for each in value]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    return replace(value) if is_tensor(value) else value


def _contents_of(tensor: Any, span: tuple[int, int]) -> Any:
    if not is_torch(tensor):
        return np.frombuffer(bytearray(ctypes.string_at(span[0], span[1] - span[0])), "uint8")
    torch = sys.modules["torch"]
    whole = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())
    if whole.numel() != span[1] - span[0]:
        raise ValueError("two of its tensors' storages overlap")
    return whole.to("cpu", copy=True).numpy()


class Comparison:
    def __init__(self, autotuner: Any, task: Task, args: Any, meta: dict[str, Any]) -> None:
        self._autotuner, self._task, self._args, self._meta = autotuner, task, args, meta
        self._tensors = Tensors()
        self._tried: list[tuple[Trial, Any]] = []
        self._strays: list[tuple[Trial, Any]] = []  # They wrote outside a tensor.
        self._fastest: tuple[float, Any] = (math.inf, None)
        self._results: list[Results] = []  # for each storage
        self._obstacle = ""
        try:
            self._copy_inputs()
        except Exception as error:
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        self._obstacle = f"{type(error).__name__}: {error}".partition("\n")[0][:200]

    def _copy_inputs(self) -> None:
        named = {**dict(zip(self._autotuner.arg_names, self._args)), **self._meta}
        for name, value in named.items():
            _with_tensors(value, lambda each, name=name: self._tensors.add(name, each))  # type: ignore[misc]
        self._described, self._spans = self._tensors.layout()
        objects = self._tensors.objects
        on_host = self._task.target == INTERPRETER and all(
            t["shape"] is not None for t in self._described
        )
        if not on_host and not all(map(is_torch, objects)):
            self._obstacle = "only PyTorch's tensors can be copied"
            return
        numbers = [each["storage"] for each in self._described]
        self._firsts = [numbers.index(storage) for storage in range(len(self._spans))]
        self._tolerance = tolerance_of([each["dtype"] for each in self._described])
        self._results = [
            Results(self._described[first], _contents_of(objects[first], span))
            for first, span in zip(self._firsts, self._spans)
        ]

    def _new_buffers(self) -> list[HostBuffer]:
        buffers = []
        for results, first, span in zip(self._results, self._firsts, self._spans):
            tensor, alignment = self._tensors.objects[first], span[0] % ALIGNMENT
            buffers.append(
                TorchBuffer(results.before, alignment, tensor.device)
                if is_torch(tensor)
                else HostBuffer(results.before, alignment)
            )
        return buffers

    def _launch(self, config: Any, buffers: list[HostBuffer]) -> None:
        """As the autotuner does, with its hooks."""
        pairs = zip(self._tensors.objects, self._described)
        copies = {id(tensor): buffers[each["storage"]].tensor(each) for tensor, each in pairs}
        args = _with_tensors(tuple(self._args), lambda each: copies[id(each)])
        kwargs = {n: _with_tensors(v, lambda each: copies[id(each)]) for n, v in self._meta.items()}
        kwargs.update(config.all_kwargs())
        autotuner = self._autotuner
        named = {**dict(zip(autotuner.arg_names, args)), **kwargs}
        for_hooks = args if hasattr(autotuner, "key_idx") else named
        if config.pre_hook:
            config.pre_hook(named)
        autotuner.pre_hook(for_hooks)
        try:
            autotuner.fn.run(*args, **kwargs)
            self._outputs = [each.read().copy() for each in buffers]
        finally:
            autotuner.post_hook(for_hooks, exception=None)

    def try_config(self, trial: Trial, config: Any, milliseconds: float) -> bool:
        """False if that has shown it to fail, which is then recorded."""
        if milliseconds < self._fastest[0]:
            self._fastest = milliseconds, config
        if self._obstacle:
            return True
        trial.enter("check")
        try:
            buffers = self._new_buffers()
            self._launch(config, buffers)
            for buffer, results in zip(buffers, self._results):
                if buffer.has_stray_write():
                    trial.fail_with(f"the kernel writes outside `{results.name}`", "run")
                    emit("detail", candidate=trial.key, run_seconds=[milliseconds / 1000])
                    self._strays.append((trial, config))
                    return False
            if trial.uses_tf32:  # It has the precision of float16, and some configs may not use it.
                self._tolerance = max(self._tolerance, tolerance_of(["float16"]))
            for results, output in zip(self._results, self._outputs):
                results.add(len(self._tried), str(config.kwargs), output, self._tolerance)
            self._tried.append((trial, config))
        except Exception as error:
            self._give_up(error)
        trial.step = "run"
        return True

    def _is_stray(self, storage: int, output: Any) -> bool:
        """A kernel may rightly reach beyond a view, so this counts only if most do not."""
        tensors = [each for each in self._described if each["storage"] == storage]
        return output is None or changed_between(self._results[storage].before, output, tensors)

    def conclude(self, is_guarded: bool) -> list[Any]:
        """Records what was found, and gives the configs that are wrong."""
        differences: dict[int, Difference] = {}
        storages = range(len(self._results) if self._tried else 0)
        stays_within = not any(self._is_stray(n, self._results[n].usual()) for n in storages)
        for number in storages:
            is_stray = (
                functools.partial(self._is_stray, number) if stays_within else lambda _: False
            )
            differences = {
                **self._results[number].differences(self._tolerance, is_stray),
                **differences,
            }
        right = [trial for place, (trial, _) in enumerate(self._tried) if place not in differences]
        for place, (trial, _) in enumerate(self._tried + self._strays):
            other = next((each for each in right if each is not trial), None)
            if other is not None:
                reference = {
                    "arguments": other.arguments,
                    "grid": other.grid,
                    "stays_within_tensors": stays_within,
                }
                emit(
                    "detail", {"reference.json": json.dumps(reference) + "\n"}, candidate=trial.key
                )
            if place in differences:
                trial.fail_with(differences[place].text, "check")
        if not self._obstacle and len(self._tried) < 2:
            self._obstacle = "fewer than two configs ran"
        if not self._obstacle and not any(each.has_changed for each in self._results):
            self._obstacle = "no config changed any of its tensors"
        wrong = [config for _, config in self._strays]
        wrong += [self._tried[place][1] for place, each in differences.items() if each.is_outvoted]
        check = {
            "compared": len(self._tried) + len(self._strays),
            "obstacle": self._obstacle,
            "wrong_winner": not is_guarded and any(each is self._fastest[1] for each in wrong),
        }
        emit("settings", task_key=self._task.key, settings={"check": check})
        return wrong
