"""All that describes one variant of a candidate."""

from __future__ import annotations

from typing import Any, Dict

# `workload`: one function as TVMScript.
# `steps`: see steps.py.
# `lines`: the steps as Python.
# `target`: as a dictionary.
# `test`: what the script does: "cost-model", "build", "run", or "compare" with the workload.
# `positive`: whether all inputs are.
# `runs_here`: false if its kernel is tried on a server or a driver.
# `seconds`: the limit on a run, if the candidate is one that hangs.
# `flaw`: what is wrong with the original workload, if anything; see workload_reductions.py.
State = Dict[str, Any]
