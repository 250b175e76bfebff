"""Turns one instance of a kernel into the files and details of a candidate."""

from __future__ import annotations

import json
import os
import re
from typing import Any

from kernel_tuner import util
from kernel_tuner.accuracy import Tunable

from tvtriage.events import plain

from ..devices import kind_of
from .arrays import IndexValues, describe
from .includes import values_of, with_headers

_SHARED_ARRAY = re.compile(r"\b(?:__shared__|__local|local)\s[^;(){}=]*?(\[[^;]*\])\s*;")
_OCLGRIND_CHECKS = ("OCLGRIND_DATA_RACES", "OCLGRIND_UNINITIALIZED")


def _has_function(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    return any(map(_has_function, value)) if isinstance(value, (list, tuple)) else callable(value)


def _opencl_device(backend: Any) -> dict[str, Any]:
    return {
        "name": backend.name,
        "platform": backend.env["platform_name"],
        "local_bytes": backend.ctx.devices[0].local_mem_size,
        "threads": backend.max_threads,
        "checks": [name for name in _OCLGRIND_CHECKS if os.environ.get(name) == "1"],
    }


class Description:
    def __init__(self, backend: Any, options: Any, instance: Any) -> None:
        self._backend, self._options, self._instance = backend, options, instance
        self._source = instance.kernel_source
        self._flags = [str(each) for each in backend.compiler_options or []]
        self._described = [describe(each) for each in instance.arguments]
        given = zip(instance.arguments, self._described)
        self._arrays = [argument for argument, each in given if each and "shape" in each]
        self._arrays += (options.cmem_args or {}).values()
        self._prepared = self._whole(instance.kernel_string)
        self.call = self._call()
        self.template = self._prepared
        if not self.call["is_fixed"]:
            self.template = self._whole(self._source.get_kernel_string(0, instance.params))

    def _whole(self, text: str) -> str:
        whole = with_headers(text, self._flags)
        # Kernel Tuner gives C linkage only to a source that has these words nowhere.
        if self._source.lang == "C" and 'extern "C"' in whole and 'extern "C"' not in text:
            return f'extern "C" {{\n#line 1\n{whole}\n}}\n'
        return whole

    def _obstacle(self) -> str:
        if self._options.texmem_args:
            return "its textures are not recorded"
        return "the type of one of its arguments is unknown" if None in self._described else ""

    def _call(self) -> dict[str, Any]:
        """What `standalone.Config` takes."""
        options, instance, source = self._options, self._instance, self._source
        variable = {
            "kernel_name": options.kernel_name,
            "problem_size": options.problem_size,
            "grid_div": [options.grid_div_x, options.grid_div_y, options.grid_div_z],
            "defines": source.defines,
            "smem_args": options.smem_args,
        }
        is_fixed = _has_function([variable, source.kernel_sources]) or any(
            isinstance(each, Tunable) for each in options.arguments
        )
        if is_fixed:
            variable = {
                "kernel_name": instance.name,
                "problem_size": instance.grid,
                "grid_div": [["1"]] * 3,
                "defines": {},
                "smem_args": options.smem_args
                and util.get_smem_args(options.smem_args, instance.params),
            }
        call = {
            **variable,
            "params": instance.params,
            "is_fixed": is_fixed,
            "lang": source.lang,
            "suffix": source.get_user_suffix(),
            "block_size_names": options.block_size_names,
            "compiler": self._compiler(),
            "compiler_options": self._flags,
            "arguments": self._described,
            "cmem_args": list(options.cmem_args or ()),
            "device": _opencl_device(self._backend) if source.lang == "OPENCL" else {},
            "obstacle": self._obstacle(),
        }
        return dict(plain(call))

    def _compiler(self) -> str | None:
        """The C back end turns to nvcc only once it compiles."""
        compiler: str | None = getattr(self._backend, "compiler", None)
        is_cuda = compiler == "g++" and "__global__" in self._instance.kernel_string
        return "nvcc" if is_cuda and self._backend.nvcc_available else compiler

    def shared_memory_factors(self) -> list[str]:
        """Each parameter in a shared array's size, as often as one term multiplies by it."""
        sizes = "+".join(_SHARED_ARRAY.findall(self._prepared))
        terms = [re.findall(r"\w+", term) for term in re.split(r"[-+?:]", sizes)]
        powers = {name: max(term.count(name) for term in terms) for name in self._instance.params}
        return [name for name, power in powers.items() for _ in range(power)]

    def files(self, index_values: IndexValues) -> dict[str, str]:
        files = {"kernel.txt": self.template, "call.json": json.dumps(self.call, indent=1) + "\n"}
        kind = kind_of(self._source.lang)
        name = {"opencl": "device.cl", "cuda": "device.cu", "rocm": "device.hip"}.get(kind)
        # A replay on the bare driver passes no options.
        macros = (each.partition("=") for each in values_of("-D", self._flags))
        defines = "".join(f"#define {macro} {value or 1}\n" for macro, _, value in macros)
        files[f"source/{name or 'host.cc'}"] = defines + self._prepared
        values = index_values.of(self._arrays)
        if values:
            files["values.json"] = json.dumps({"tensor_values": values})
        return files

    def as_reference(self) -> str:
        source = {"source": self.template} if self.call["is_fixed"] else {}
        return json.dumps({**self.call, **source}, indent=1) + "\n"

    def arguments(self) -> list[Any]:
        shapes = [describe(each) or {"dtype": "uint8"} for each in self._arrays]
        return [{"dtype": each["dtype"], "shape": each.get("shape", [])} for each in shapes]

    def launches(self, **figures: int) -> list[dict[str, Any]]:
        """None for host code, which makes its own."""
        if kind_of(self._source.lang) == "c":
            return []
        instance, numbers = self._instance, iter(range(len(self._arrays)))
        shared = util.get_smem_args(self._options.smem_args or {}, instance.params).get("size", 0)
        parameters = [
            {"argument": next(numbers)} if each and "shape" in each else each or {}
            for each in self._described
        ]
        launch = {"kernel": instance.name, "grid": instance.grid, "block": instance.threads}
        return [{**launch, "dynamic_shared_bytes": shared, "parameters": parameters, **figures}]
