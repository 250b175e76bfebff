"""One function for each command. Any further keyword is the option of that name."""

from __future__ import annotations

import functools
import json
import os
from typing import Any, Iterable, Sequence, TypeVar, Union

from . import program
from .reports import Export, Finding, Record, Reduction, Replay, Report, Triage, Verification

__all__ = ["candidates", "export", "reduce", "replay", "triage", "verify"]

Path = Union[str, "os.PathLike[str]"]
Kind = TypeVar("Kind", bound=Report)


def _words(command: str, form: str, operands: Sequence[Any], options: dict[str, Any]) -> list[str]:
    if "format" in options:
        raise program.Error("a result is always JSON; that of triage has html() and markdown() too")
    texts = [os.fspath(each) if isinstance(each, os.PathLike) else str(each) for each in operands]
    # The program would take such a name for an option, or for its standard input.
    texts = [os.path.join(".", each) if each.startswith("-") else each for each in texts]
    return [command, *texts, f"--format={form}", *program.as_flags(options)]


def _ask(kind: type[Kind], command: str, operands: Sequence[Any], options: dict[str, Any]) -> Kind:
    text, status = program.run(_words(command, "json", operands, options))
    report = kind(json.loads(text, object_hook=Record))
    report.exit_status = status
    if "findings" in report:
        report["findings"] = [Finding(each) for each in report["findings"]]
    return report


def _render(inputs: Sequence[Path], options: dict[str, Any], folder: str, form: str) -> str:
    return program.run(_words("triage", form, inputs, options), folder)[0]


def triage(*inputs: Path, **options: Any) -> Triage:
    """Names the cause of each failure in bundles, logs or work folders."""
    report = _ask(Triage, "triage", inputs, options)
    report._render = functools.partial(_render, inputs, options, os.getcwd())
    return report


def candidates(bundle: Path, **options: Any) -> list[dict[str, Any]]:
    """One flat row for each candidate, as `pandas.DataFrame` takes them."""
    rows = []
    for each in _ask(Report, "list", [bundle], {"decisions": True, **options})["candidates"]:
        times, steps, decisions = (
            each.pop("run_seconds"),
            each.pop("step_seconds"),
            each.pop("decisions"),
        )
        row = {**each, "seconds": sum(times) / len(times) if times else None}
        row.update({f"{step}_step_seconds": seconds for step, seconds in steps.items()})
        row.update(
            {f"decision_{name}" if name in row else name: v for name, v in decisions.items()}
        )
        rows.append(row)
    return rows


def replay(bundle: Path, *numbers: int, **options: Any) -> Replay:
    """Runs candidates again: those with these numbers, or as `failed`, `cause` or `fix` says."""
    return _ask(Replay, "replay", [bundle, *numbers], options)


def verify(source: Path, output: Path | None = None, **options: Any) -> Verification:
    """Checks each task's winner, in a bundle or a work folder. `output` gets a cleaned database."""
    return _ask(Verification, "verify", [source], {"output": output, **options})


def reduce(bundle: Path, number: int, output: Path | None = None, **options: Any) -> Reduction:
    """Shrinks a failing candidate to a small script."""
    return _ask(Reduction, "reduce", [bundle, number], {"output": output, **options})


def export(
    source: Path, output: Path | None = None, *, numbers: int | Iterable[int] = (), **options: Any
) -> Export:
    """Writes a redacted zip for a bug report. `numbers` chooses its examples."""
    chosen = numbers if isinstance(numbers, Iterable) else [numbers]
    return _ask(Export, "export", [source, *chosen], {"output": output, **options})
