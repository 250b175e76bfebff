"""Build functions in a module of the user's own, which a machine that replays does not have."""

import tempfile

import tvm
from tvm.support import ndk, nvcc

OPT_LEVEL = 2
SECRET = "not for the bug report"


def quick_build(module, target, _params):
    """TVM's default first imports every tensor intrinsic, which takes far longer than the build."""
    return tvm.tirx.build(module, target=target)


def build_with_nvcc(module, target, params):
    built = quick_build(module, target, params)
    source = built.imports[0].inspect_source()
    with target:
        nvcc.compile_cuda(source, target_format="cubin", compiler="nvcc")
    return built


def export_library(module, compiler=None):
    path = f"{tempfile.mkdtemp()}/kernel.so"
    module.export_library(path, fcompile=compiler)
    return path


def export_with_ndk(module):
    return export_library(module, ndk.create_shared)
