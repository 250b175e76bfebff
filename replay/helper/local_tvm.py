"""The user's TVM, as a child of `tvtriage replay`.

Usage: python local_tvm.py serve|build|cost-model FOLDER

FOLDER holds task.json and the bundle's files. Descriptor 3 is a socket to replay. On it goes one
line of JSON when TVM is ready, or cannot be made so; then either the RPC session, or one more line
with the outcome of the stage.
"""

from __future__ import annotations

import importlib
import json
import logging
import os
import pickle
import platform
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, Callable

CHANNEL = 3
META_SCHEDULE = "tvm.s_tir.meta_schedule"


class NotReadyError(Exception):
    pass


class Request:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.task = json.loads((folder / "task.json").read_bytes())
        self.notes: list[str] = []
        self.tvm = importlib.import_module("tvm")

    def custom_parts(self, role: str) -> dict[str, Any]:
        """The user's own functions, which capture pickled."""
        names = ", ".join(self.task["settings"].get(role, {}).get("custom", {}))
        if not names:
            return {}
        path = self.folder / "task" / f"{role}.pickle"
        if not path.exists():
            raise NotReadyError(f"the run's own {names} could not be saved in the bundle")
        # Pickled functions are byte code, which crashes any other release of Python.
        recorded = self.task["settings"].get("python_version", "").split(".")[:2]
        if recorded != list(platform.python_version_tuple()[:2]):
            version = ".".join(recorded)
            raise NotReadyError(f"the run's own {names} needs Python {version}; pass --python")
        return dict(pickle.loads(path.read_bytes()))

    def module(self, name: str) -> Any:
        try:
            return self.tvm.ir.load_json((self.folder / name).read_text(encoding="utf-8"))
        except (RuntimeError, ValueError, TypeError) as error:
            recorded = self.task["settings"].get("tvm_version")
            raise NotReadyError(
                f"TVM {self.tvm.__version__} cannot load the IR that TVM {recorded} saved"
            ) from error

    def target(self) -> Any:
        return self.tvm.target.Target(self.task["target"])


def prepare_serve(request: Request) -> Callable[[], None]:
    server = importlib.import_module("tvm.rpc.server")
    try:
        request.custom_parts("runner").get("initializer", lambda: None)()
    except Exception as error:
        request.notes.append(f"The runner's initializer did not run: {error}")
    server.logger.setLevel(logging.ERROR)
    work = server._server_env([])

    def serve() -> None:
        server._ffi_api.ServerLoop(CHANNEL)
        work.remove()

    return serve


def prepare_build(request: Request) -> Callable[[], None]:
    ms = importlib.import_module(META_SCHEDULE)
    parts = request.custom_parts("builder")
    module, target = request.module("candidate/ir.json"), request.target()
    parts.get("initializer", lambda: None)()

    def build() -> None:
        if "builder" not in parts:
            worker = ms.builder.local_builder._worker_func
            worker(parts.get("f_build"), parts.get("f_export"), module, target, None)
            return
        (result,) = parts["builder"].build([ms.builder.BuilderInput(module, target)])
        if result.error_msg is not None:
            send(error=str(result.error_msg))

    return build


def prepare_cost_model(request: Request) -> Callable[[], None]:
    ms = importlib.import_module(META_SCHEDULE)
    extractor = request.custom_parts("extractor").get("extractor")
    if extractor is None:
        options = request.task["settings"].get("extractor", {}).get("options", {})
        extractor = ms.feature_extractor.PerStoreFeature(**options)
    module, workload = request.module("candidate/ir.json"), request.module("task/workload.json")
    # TuneContext would import every tensor intrinsic, which is slow. Only scheduling needs them.
    sys.modules.setdefault("tvm.s_tir.tensor_intrin", ModuleType("tensor_intrin"))
    context = ms.TuneContext(workload, target=request.target(), num_threads=1)
    schedule = importlib.import_module("tvm.s_tir").Schedule(module)
    candidate = ms.MeasureCandidate(schedule, ms.arg_info.ArgInfo.from_entry_func(module))

    def extract() -> None:
        extractor.extract_from(context, [candidate])

    return extract


def send(**message: Any) -> None:
    with open(CHANNEL, "wb", closefd=False) as channel:
        channel.write(json.dumps(message, ensure_ascii=False).encode("utf-8", "replace") + b"\n")


def main() -> None:
    mode, folder = sys.argv[1:]
    os.set_inheritable(CHANNEL, False)  # Or a linker that outlived us would hide our death.
    prepare = {"serve": prepare_serve, "build": prepare_build, "cost-model": prepare_cost_model}
    try:
        request = Request(Path(folder))
        stage = prepare[mode](request)
    except NotReadyError as error:
        return send(not_ready=str(error))
    except Exception as error:
        return send(not_ready=f"{sys.executable}: {type(error).__name__}: {error}")
    send(tvm_version=request.tvm.__version__, notes=request.notes)
    if mode == "serve":
        return stage()
    try:
        stage()
    except Exception:
        return send(error=traceback.format_exc())
    return send()


if __name__ == "__main__":
    main()
