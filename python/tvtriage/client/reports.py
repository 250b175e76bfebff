"""The program's JSON, as dictionaries whose keys are also attributes."""

from __future__ import annotations

import html
from typing import Any, Callable, Dict


class Record(Dict[str, Any]):
    """A key that a subclass declares, and that the JSON leaves out, is None as an attribute."""

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        if any(name in vars(each).get("__annotations__", ()) for each in type(self).__mro__):
            return None
        raise AttributeError(f"this {type(self).__name__} has no {name!r}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Finding(Record):
    cause: str
    title: str
    scope: str
    confidence: str
    symptom: str | None
    count: int
    candidates: list[int]
    tasks: list[str]
    facts: Record
    evidence: list[Record]
    attribution: list[Record]
    advice: str
    fix: Record | None
    fix_lines: list[str] | None
    fix_verified: bool | None


class Report(Record):
    """`exit_status` is that of the command."""

    exit_status: int
    findings: list[Finding]


class Triage(Report):
    """It prints as the text report, and a notebook shows it as the HTML one."""

    status: str
    reason: str | None
    candidates: Record
    tasks: list[Record]
    notes: list[str]
    incomplete: bool

    _render: Callable[[str], str]  # from a format's name

    def __str__(self) -> str:
        return self._render("text")

    def __repr__(self) -> str:
        causes = ", ".join(each.cause for each in self.findings)
        return f"<tvtriage {self.status}{': ' * bool(causes)}{causes}>"

    def html(self) -> str:
        return self._render("html")

    def markdown(self) -> str:
        """The redacted bug report."""
        return self._render("markdown")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        page = html.escape(self.html())
        return (
            f'<iframe title="tvtriage report" sandbox="allow-scripts" srcdoc="{page}"'
            ' style="width: 100%; height: 42em; border: 0"></iframe>'
        )


class Replay(Report):
    verdict: str
    attempts: list[Record]


class Verification(Report):
    tasks: list[Record]
    database: str | None


class Reduction(Report):
    cause: str | None
    steps: list[str] | None
    culprit: Record | None
    file: str | None
    reason: str | None


class Export(Report):
    path: str
    kept: list[int]
    left_out: list[str]
