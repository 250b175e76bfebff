"""Finds out which instructions a CPU has, by running one of each kind on it."""

from __future__ import annotations

import os
from typing import Any

import tvm

from . import programs
from .tvm_api import tvm_module

# By LLVM's names for the features. They are machine code, so that any release of LLVM takes them.
_SAMPLES = {
    "aarch64": {
        "crc": ".inst 0x1ac04000",  # crc32b
        "lse": ".inst 0xb83f03e0",  # ldadd
        "rdm": ".inst 0x6e808400",  # sqrdmlah
        "fullfp16": ".inst 0x1ee02800",  # fadd h0
        "dotprod": ".inst 0x4e809400",  # sdot
        "fp16fml": ".inst 0x0e20ec00",  # fmlal
        "rcpc": ".inst 0xb8bfc3e0",  # ldapr
        "complxnum": ".inst 0x6e80e400",  # fcadd
        "sha3": ".inst 0xce000000",  # eor3
        "i8mm": ".inst 0x4e80a400",  # smmla
        "bf16": ".inst 0x6e40fc00",  # bfdot
        "sve": ".inst 0x2518e3e0",  # ptrue
        "sve2": ".inst 0x04206000",  # mul z0.b
        "sme": ".inst 0x04bf5820",  # rdsvl
    },
    "x86_64": {
        "ssse3": ".byte 0x66,0x0f,0x38,0x00,0xc0",  # pshufb
        "sse4.2": ".byte 0x66,0x0f,0x38,0x37,0xc0",  # pcmpgtq
        "sse4a": ".byte 0x66,0x0f,0x79,0xc0",  # extrq
        "avx": ".byte 0xc5,0xfc,0x57,0xc0",  # vxorps ymm
        "f16c": ".byte 0xc4,0xe2,0x79,0x13,0xc0",  # vcvtph2ps
        "fma": ".byte 0xc4,0xe2,0x79,0x98,0xc0",  # vfmadd132ps
        "fma4": ".byte 0xc4,0xe3,0xf9,0x68,0xc0,0x00",  # vfmaddps
        "bmi": ".byte 0xc4,0xe2,0x78,0xf2,0xc0",  # andn
        "bmi2": ".byte 0xc4,0xe2,0x79,0xf7,0xc0",  # shlx
        "avx2": ".byte 0xc5,0xfd,0xfe,0xc0",  # vpaddd ymm
        "avxvnni": ".byte 0xc4,0xe2,0x79,0x50,0xc0",  # {vex} vpdpbusd
        "avx512f": ".byte 0x62,0xf1,0x7d,0x48,0xfe,0xc0",  # vpaddd zmm
        "avx512bw": ".byte 0x62,0xf1,0x7d,0x48,0xfc,0xc0",  # vpaddb zmm
        "avx512dq": ".byte 0x62,0xf2,0xfd,0x48,0x40,0xc0",  # vpmullq zmm
        "avx512vl": ".byte 0x62,0xf2,0xfd,0x08,0x1f,0xc0",  # vpabsq xmm
        "avx512vbmi": ".byte 0x62,0xf2,0x7d,0x48,0x8d,0xc0",  # vpermb zmm
        "avx512vnni": ".byte 0x62,0xf2,0x7d,0x48,0x50,0xc0",  # vpdpbusd zmm
        "avx512bf16": ".byte 0x62,0xf2,0x7e,0x48,0x52,0xc0",  # vdpbf16ps zmm
        "avx512fp16": ".byte 0x62,0xf5,0x7c,0x48,0x58,0xc0",  # vaddph zmm
    },
}

# An illegal instruction would end the server, so each one runs in a child process. SIGILL is
# signal 4, and its handler makes that the child's exit status, which leaves no core file.
_ILLEGAL = 4 << 8
_TRY_ONE = """
declare i32 @fork()
declare i32 @waitpid(i32, i32*, i32)
declare void @_exit(i32)
declare i8* @signal(i32, void (i32)*)

define i32 @tvtriage_try(i32 %which) {{
  %status = alloca i32
  store i32 -1, i32* %status
  %child = call i32 @fork()
  switch i32 %child, label %wait [i32 0, label %try  i32 -1, label %done]
wait:
  call i32 @waitpid(i32 %child, i32* %status, i32 0)
  br label %done
done:
  %result = load i32, i32* %status
  ret i32 %result
try:
  call i8* @signal(i32 4, void (i32)* @_exit)
  switch i32 %which, label %ran [{choices}]
{samples}
ran:
  call void @_exit(i32 0)
  unreachable
}}
"""


class UntestedError(Exception):
    """The device's instructions cannot be tried, for this reason."""


def _build(samples: list[str], target: Any) -> Any:
    code = _TRY_ONE.format(
        choices="  ".join(f"i32 {index}, label %s{index}" for index in range(len(samples))),
        samples="\n".join(
            f's{index}:\n  call void asm sideeffect "{sample}", ""()\n  br label %ran'
            for index, sample in enumerate(samples)
        ),
    )
    te, tir = tvm_module("te"), tvm_module("tirx", "tir")
    ends = te.compute(
        (len(samples),), lambda i: tir.call_extern("int32", "tvtriage_try", i), "ends"
    )
    schedule = tvm_module("s_tir.schedule", "tir.schedule").Schedule(te.create_prim_func([ends]))
    find = getattr(schedule, "get_sblock", None) or schedule.get_block
    schedule.annotate(schedule.get_loops(find("ends"))[0], "pragma_import_llvm", code)
    return getattr(tvm, "tirx", tvm).build(schedule.mod, target=target)


def try_instructions(session: Any, triple: str) -> dict[str, bool]:
    """Whether the CPU has each feature that is tried."""
    architecture = triple.split("-")[0].replace("arm64", "aarch64")
    if architecture not in _SAMPLES:
        raise UntestedError(f"tvtriage has no test for the instructions of {architecture}")
    samples = _SAMPLES[architecture]
    target = tvm.target.Target({"kind": "llvm", "mtriple": triple})
    module = _build(list(samples.values()), target)
    path = programs.export_for(module, target)
    session.upload(path)
    loaded = session.load_module(os.path.basename(path))
    empty = getattr(tvm.runtime, "empty", None) or tvm.nd.empty
    ends = empty([len(samples)], "int32", session.cpu())
    loaded.get_function(module.entry_name, True)(ends)
    statuses = [int(each) for each in ends.numpy()]
    if set(statuses) - {0, _ILLEGAL}:
        raise UntestedError("the device does not let its server start a process")
    return {name: status == 0 for name, status in zip(samples, statuses)}
