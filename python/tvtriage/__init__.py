"""Finds out why the candidates of a kernel tuning run fail. docs/python.md describes these names.

The other modules are what the adapters of all tuners share; see docs/extending.md. Every Python
process of a captured run imports this file, so it imports nothing new until a name is used.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .client.capturing import Capture, capture
    from .client.commands import candidates, export, reduce, replay, triage, verify
    from .client.emitting import emit
    from .client.program import Error

__all__ = [
    "Capture",
    "Error",
    "candidates",
    "capture",
    "emit",
    "export",
    "reduce",
    "replay",
    "triage",
    "verify",
]

# The folder that holds this package. Capture writes a copy into its spool's `hooks`.
FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# Under capture, the folder that takes events. Otherwise it is empty.
SPOOL = (
    os.path.dirname(FOLDER)
    if os.path.basename(FOLDER) == "hooks"
    else os.environ.get("TVTRIAGE_SPOOL", "")
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .client import capturing, commands, emitting, program

        for module in (capturing, commands, emitting, program):
            globals().update({each: getattr(module, each) for each in module.__all__})
        return globals()[name]

    def __dir__() -> "list[str]":
        return sorted({*globals(), *__all__})
