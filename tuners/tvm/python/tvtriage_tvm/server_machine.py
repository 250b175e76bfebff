"""Tells a server's machine from the header of its own program."""

from __future__ import annotations

from typing import Any

_HARD_FLOAT = 0x400  # in the flags of a 32-bit Arm program
_ARCHITECTURES = {3: "i686", 40: "armv7l", 62: "x86_64", 183: "aarch64", 243: "riscv64"}


def _cpu_target(architecture: str, program: bytes) -> dict[str, Any]:
    start = program[:4096]  # It has the path of the loader.
    system = (
        "android" if b"/system/bin/linker" in start else "musl" if b"ld-musl" in start else "gnu"
    )
    if architecture == "armv7l" and system == "android":
        return {"mtriple": "armv7a-linux-androideabi", "mfloat-abi": "soft"}
    if architecture == "armv7l":
        is_hard = bool(int.from_bytes(program[36:40], "little") & _HARD_FLOAT)
        triple = f"armv7l-linux-{system}eabi{'hf' if is_hard else ''}"
        return {"mtriple": triple, "mfloat-abi": "hard" if is_hard else "soft"}
    target: dict[str, Any] = {"mtriple": f"{architecture}-linux-{system}"}
    if architecture == "riscv64":  # What Linux distributions require.
        target.update(mcpu="generic-rv64", mabi="lp64d", mattr=["+m", "+a", "+f", "+d", "+c"])
    return target


def machine_of(session: Any) -> dict[str, Any]:
    """Its `machine`, and as `cpu_target` the keys of a target for it. Empty if it is not ELF."""
    program = bytes(session.download("/proc/self/exe"))
    architecture = _ARCHITECTURES.get(int.from_bytes(program[18:20], "little"))
    if not program.startswith(b"\x7fELF") or architecture is None:
        return {}
    return {"machine": architecture, "cpu_target": _cpu_target(architecture, program)}
