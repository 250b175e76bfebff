"""Which artifacts this TVM can call. It does not check, and a mismatch crashes.

rpc/compatibility.cpp asks the same of a server, for a machine that has no Python.
"""

from __future__ import annotations

import contextlib
import re
import sys
import tarfile
from pathlib import Path

from tvtriage.adapter import NotRunError, Program

from .tvm_api import global_function

_PACKED_FUNC, _EARLY_FFI, _FFI = "0.8 to 0.20", "0.21", "0.22 or later"


def _own_convention() -> str:
    if global_function("ffi.ModuleGetKind"):
        return _FFI
    return _EARLY_FFI if "tvm.ffi" in sys.modules else _PACKED_FUNC


def _objects_in(artifact: str) -> bytes:
    with contextlib.suppress(tarfile.TarError, OSError, EOFError), tarfile.open(
        artifact
    ) as archive:
        files = [archive.extractfile(member) for member in archive if member.isfile()]
        return b"".join(file.read() for file in files if file)
    return Path(artifact).read_bytes()


def _convention_of(program: Program) -> str | None:
    """By the names of its symbols, or else by the TVM that built it."""
    code = _objects_in(program.artifact)
    if re.search(b"__tvm_main__|__tvm_module_ctx|__tvm_ffi_library_ctx", code):
        if re.search(b"TVMFFI|__tvm_ffi_library", code):
            return _EARLY_FFI
        if re.search(b"TVMAPISetLastError|__tvm_module_ctx", code):
            return _PACKED_FUNC
    elif b"__tvm_ffi_" in code:
        return _FFI
    release = re.match(r"0\.(\d+)\.\d", program.version)
    if release is None:
        return None
    return _PACKED_FUNC if int(release[1]) < 21 else _EARLY_FFI if release[1] == "21" else _FFI


def require_callable(program: Program) -> None:
    built_for, own = _convention_of(program), _own_convention()
    if built_for not in (None, own):
        raise NotRunError(
            f"it was built for the calling convention of TVM {built_for}, and this is TVM {own}; "
            "pass --rebuild to `tvtriage replay`, or use a TVM like the run's",
            proof="other-release",
        )
