"""Puts the user's own headers into a kernel's source, so that it compiles on any machine."""

from __future__ import annotations

import hashlib
import re
import shlex
from pathlib import Path

from tvtriage.patching import report_gap

_INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<([^>]+)>)')
_ONCE = re.compile(r"(?m)^[ \t]*#[ \t]*pragma[ \t]+once\b.*$")
_INSTALLED = ("/usr/", "/opt/")
_MOST_BYTES = 1 << 20


def values_of(flag: str, options: list[str]) -> list[str]:
    """Those given as `-Ia`, `-I a`, or in two options."""
    text = " ".join(options)
    try:
        words = shlex.split(text)
    except ValueError:
        words = text.split()
    pairs = zip(words, [*words[1:], ""])
    return [word[len(flag) :] or after for word, after in pairs if word.startswith(flag)]


class _Inliner:
    def __init__(self, options: list[str]) -> None:
        folders = values_of("-I", options)
        self._folders = [Path(each) for each in folders if not each.startswith(_INSTALLED)]
        self._room = _MOST_BYTES

    def _header(self, line: str, beside: Path) -> Path | None:
        found = _INCLUDE.match(line)
        if found is None:
            return None
        folders = [beside, *self._folders] if found[1] else self._folders
        paths = (folder / (found[1] or found[2]) for folder in folders)
        path = next((each.resolve() for each in paths if each.is_file()), None)
        self._room -= path.stat().st_size if path else 0
        if path and self._room < 0:
            report_gap("the headers of a kernel, past their first MiB")
            return None
        return path

    def _text_of(self, header: Path, parents: tuple[Path, ...]) -> str:
        text = header.read_text(encoding="utf-8", errors="replace")
        guard = f"INCLUDED_{hashlib.sha256(text.encode()).hexdigest()[:8]}"
        text, is_once = _ONCE.subn("", text)
        text = "#line 1\n" + self.inlined(text, (*parents, header))
        return f"#ifndef {guard}\n#define {guard}\n{text}\n#endif" if is_once else text

    def inlined(self, source: str, parents: tuple[Path, ...] = ()) -> str:
        lines, number = [], 0
        for line in source.split("\n"):
            number = 0 if line == "#line 1" else number + 1
            header = self._header(line, parents[-1].parent if parents else Path())
            if header is None:
                lines.append(line)
            else:
                text = "" if header in parents else self._text_of(header, parents)
                lines.append(f"// {header.name}\n{text}\n#line {number + 1}")
        return "\n".join(lines)


def with_headers(source: str, options: list[str]) -> str:
    return _Inliner(options).inlined(source) if "include" in source else source
