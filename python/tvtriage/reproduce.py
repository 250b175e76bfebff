"""Repeats a candidate's failure with TVM alone. Run it where you unpacked the zip.

It runs code from the zip, so trust the sender first.
"""

from __future__ import annotations

import argparse
import faulthandler
import importlib
import json
import pickle
import platform
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tvm

HERE = Path(__file__).resolve().parent


def meta_schedule() -> Any:
    return importlib.import_module(
        "tvm.s_tir.meta_schedule" if hasattr(tvm, "s_tir") else "tvm.meta_schedule"
    )


def own_functions(task: Any, role: str) -> Any:
    path = HERE / f"tasks/{task['id']}/{role}.pickle"
    same_python = task["settings"].get("python_version", "").split(".")[:2] == list(
        platform.python_version_tuple()[:2]
    )
    try:
        return pickle.loads(path.read_bytes()) if path.exists() and same_python else {}
    except ImportError as error:
        print(f"The run's own {role} is not used ({error}), so the result may differ.")
        return {}


def extract_features(task: Any, module: Any) -> None:
    ms = meta_schedule()
    workload = tvm.ir.load_json((HERE / f"tasks/{task['id']}/workload.json").read_text("utf-8"))
    context = ms.TuneContext(workload, target=tvm.target.Target(task["target"]), num_threads=1)
    schedule = (tvm.s_tir if hasattr(tvm, "s_tir") else tvm.tir).Schedule(module)
    extractor = (
        own_functions(task, "extractor").get("extractor") or ms.feature_extractor.PerStoreFeature()
    )
    extractor.extract_from(context, [ms.MeasureCandidate(schedule, [])])


def build(task: Any, module: Any, folder: str) -> str:
    own, target = own_functions(task, "builder"), tvm.target.Target(task["target"])
    own.get("initializer", lambda: None)()
    compiler = getattr(tvm, "tirx", tvm).build
    built = (
        own["f_build"](module, target, None)
        if callable(own.get("f_build"))
        else compiler(module, target=target)
    )
    if callable(own.get("f_export")):
        return str(own["f_export"](built))
    built.export_library(f"{folder}/rebuilt.tar")
    return f"{folder}/rebuilt.tar"


def run(task: Any, candidate: Any, artifact: str, options: Any) -> None:
    own_functions(task, "runner").get("initializer", lambda: None)()
    if options.rpc:
        host, _, port = options.rpc.rpartition(":")
        place = importlib.import_module("tvm.rpc").connect(host, int(port), options.key)
        place.upload(artifact)
        module = place.load_module(Path(artifact).name)
    else:
        place, module = tvm.runtime, tvm.runtime.load_module(artifact)
    device = place.device(candidate["device"].get("type", "cpu"), 0)
    tensor = tvm.runtime.tensor if hasattr(tvm.runtime, "tensor") else tvm.nd.array
    module(
        *[tensor(np.ones(each["shape"], each["dtype"]), device) for each in candidate["arguments"]]
    )
    device.sync()


def main() -> None:
    examples = json.loads((HERE / "examples.json").read_bytes())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("number", type=int, nargs="?", default=examples[0], help=f"of {examples}")
    parser.add_argument("--rpc", metavar="HOST:PORT", help="run on this server")
    parser.add_argument("--key", default="", help="the server's key")
    options = parser.parse_args()
    manifest = json.loads((HERE / "manifest.json").read_bytes())
    (candidate,) = (each for each in manifest["candidates"] if each["number"] == options.number)
    (task,) = (each for each in manifest["tasks"] if each["id"] == candidate["task"])
    files = HERE / f"candidates/{options.number}"
    stored = [] if candidate["step"] == "cost-model" else list(files.glob("artifact/*"))
    if not stored and not (files / "ir.json").exists():
        others = [number for number in examples if number != options.number]
        advice = f"try one of {others}" if others else "README.md has its error"
        parser.error(f"the zip has no code for candidate {options.number}; {advice}")
    print(f"Candidate {options.number}, with TVM {tvm.__version__}", flush=True)
    faulthandler.enable()
    limit = (candidate.get("worker") or {}).get("timeout_seconds")
    if limit:
        # A hang would otherwise never end. The extra time is for the steps before it.
        faulthandler.dump_traceback_later(limit + 10, exit=True)
    with tempfile.TemporaryDirectory() as folder:
        module = None if stored else tvm.ir.load_json((files / "ir.json").read_text("utf-8"))
        if candidate["step"] == "cost-model":
            extract_features(task, module)
        else:
            artifact = shutil.copy(stored[0], folder) if stored else build(task, module, folder)
            if candidate["step"] != "build":
                run(task, candidate, str(artifact), options)
    print("It did not fail.")


if __name__ == "__main__":
    main()
