"""What TVM's advice names exists in the releases that it is given for."""

import functools
import json
import re
import subprocess
import sys

import pytest
import tomllib
from harness import OLD_PYTHON, ROOT

OLDER_TUNERS = {"AutoTVM", "auto_scheduler"}
AUTOTVM_MESSAGE = "measure_methods|error_no|xgboost_cost_model"
OF_OTHER_PROGRAMS = {
    *("ptxas", "tvm_rpc"),
    *("--sysroot", "--target", "LIBRARY_PATH", "LD_LIBRARY_PATH", "OpenMP", "NumPy", "codesign"),
    *("_shared.so", "ld.lld", "libOpenCL.so", "libcuda.so.1", "libm.so.6", "nvidia-smi"),
    *("np.float", "np.float_", "np.int", "rocminfo", "sm_86", "--tolerance", "--source"),
}
# The advice says which releases have these, or is for a message that only those print.
OF_ONE_RELEASE = {
    "new": {"tvm.s_tir.meta_schedule", "USE_HIPBLAS"},
    "old": {"__tvm_main__", "auto_scheduler", "define_split"},
}
# The new wheel records only the build options of the parts that it has.
OF_ONE_RELEASE["old"] |= {"USE_DNNL", "USE_SORT", "USE_THRUST"}
INSPECT = """
import importlib, inspect, json, sys, tvm
found = {"folder": tvm.__path__[0]}
for tuner, modules in {
    "MetaSchedule": [f"{root}meta_schedule.{each}" for root in ("", "s_tir.")
                     for each in ("builder", "runner", "schedule_rule")],
    "AutoTVM": ["autotvm"],
    "auto_scheduler": ["auto_scheduler"],
}.items():
    for name in modules:
        try:
            module = importlib.import_module("tvm." + name)
        except ModuleNotFoundError:
            continue
        for name, value in vars(module).items():
            if inspect.isclass(value):
                closure = getattr(value.__init__, "__closure__", None) or []
                inner = filter(inspect.isclass, [each.cell_contents for each in closure])
                names = set(dir(value))
                for each in [value, getattr(value, "_cls", value), *inner]:
                    if inspect.isfunction(each.__init__):
                        names.update(inspect.signature(each.__init__).parameters)
                found.setdefault(tuner, {})[name] = sorted(names)
kinds = map(tvm.target.Target, ["llvm", "cuda", "opencl", "metal", "vulkan", "webgpu", "hexagon"])
found["target"] = ["host", *(str(key) for each in kinds for key in each.kind.options)]
print(json.dumps(found))
"""


@functools.cache
def release(name):
    python = sys.executable if name == "new" else OLD_PYTHON
    return json.loads(subprocess.check_output([python, "-c", INSPECT]).splitlines()[-1])


def texts_in(value):
    """Each piece of advice, with the tuners that it is for."""
    if isinstance(value, list):
        for each in value:
            yield from texts_in(each)
    elif isinstance(value, dict):
        for key, each in value.items():
            if key in ("advice", "text"):
                matched = value.get("regex", "") + value.get("context", "")
                implied = ["AutoTVM"] if re.search(AUTOTVM_MESSAGE, matched) else []
                yield " ".join(each.split()), set(value.get("tuners", implied))
            elif key == "lookup":
                for table in each.values():
                    yield " ".join(re.findall(r"USE_\w+", str(table["values"]))), set()
            elif key != "examples":
                yield from texts_in(each)


def advice_for(name):
    for path in (ROOT / "tuners/tvm/signatures").rglob("*.toml"):
        for text, tuners in texts_in(tomllib.loads(path.read_text())):
            if name == "old" or not tuners or tuners - OLDER_TUNERS:
                yield re.sub(r"\{@?\w+\|?", "", text), tuners


@pytest.mark.parametrize("name", ["new", "old"])
def test_each_option_belongs_to_its_class_or_to_targets(name):
    checked, wrong = 0, []
    for text, tuners in advice_for(name):
        for owner, options in re.findall(r"(\w+)'s ((?:`[\w-]+`(?:, | and | or )?)+)", text):
            options = re.findall(r"`([\w-]+)`", options)
            if owner == "target":
                havers = {"target": release(name)["target"]}
            else:
                havers = {
                    tuner: release(name)[tuner].get("RPCRunner" if owner == "runner" else owner, [])
                    for tuner in tuners or {"MetaSchedule"}
                    if tuner in release(name) and (owner[0].isupper() or owner == "runner")
                }
            checked += len(havers) * len(options)
            wrong += [
                (tuner, owner, each)
                for tuner, has in havers.items()
                for each in options
                if each not in has
            ]
    assert checked > 20
    assert wrong == []


@pytest.mark.parametrize("name", ["new", "old"])
def test_each_name_is_in_the_release(name):
    shapes = r"`([\w.-]+)`|(--[a-z-]+|\b[A-Z]\w*[a-z][A-Z]\w+|\b[\w.]*\w_\w+|\btvm\.[\w.]*\w)"
    named = {
        quoted or bare
        for text, _ in advice_for(name)
        for quoted, bare in re.findall(shapes, re.sub(r"`[^`]*`", drop_foreign_command, text))
    }
    named -= OF_OTHER_PROGRAMS | OF_ONE_RELEASE["old" if name == "new" else "new"]
    words = {word for each in named for word in each.split(".")}
    search = ["grep", "-RohawF", "--exclude=*.pyc", "-f", "-", release(name)["folder"]]
    found = subprocess.run(search, input="\n".join(words), capture_output=True, text=True).stdout
    assert len(words) > 80
    assert " ".join(words - set(found.split())) == ""


def drop_foreign_command(quoted):
    return "" if " " in quoted[0] and "tvm." not in quoted[0] else quoted[0]
