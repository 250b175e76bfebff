"""All that tvtriage needs to capture and replay toytune."""

import tempfile
from pathlib import Path

import toytune

from tvtriage import environment, errors
from tvtriage.adapter import Runner
from tvtriage.events import emit
from tvtriage.patching import observe


def _watch_tune(_):
    environment.report("toy")
    emit("task", task_key="t", name="double", tuner="toy", settings=environment.settings("toy"))
    yield


def _watch_step(step, arguments):
    tile = arguments["tile"]
    if step == "build":
        files = {"tile.txt": f"tile = {tile}\n", "kernel.py": toytune.source_for(tile)}
        tensors = [{"dtype": "float32", "shape": [toytune.SIZE]}] * 2
        emit("candidate", files, candidate=tile, task_key="t", arguments=tensors)
    emit("step", candidate=tile, step=step)
    outcome = yield
    if outcome.error is not None:
        emit("result", {"error.txt": errors.traceback_of(outcome.error)}, candidate=tile, step=step)
    elif step == "build":
        emit("detail", {"artifact/kernel.toy": outcome.value}, candidate=tile)
    else:
        emit("result", candidate=tile, run_seconds=[outcome.value])


def attach(module):
    observe(module, "tune", _watch_tune)
    observe(module, "build", lambda arguments: _watch_step("build", arguments))
    observe(module, "measure", lambda arguments: _watch_step("run", arguments))


def build(case):
    source = case.text("candidate/kernel.py")

    def compile_it():
        artifact = Path(tempfile.mkdtemp(), "kernel.toy")
        artifact.write_bytes(toytune.compile_source(source))
        return case.built(artifact)

    case.form = "kernel.py"
    return compile_it


class ToyRunner(Runner):
    def load(self):
        self.kernel = toytune.load(Path(self.program.artifact).read_bytes())

    def launch(self):
        self.kernel(*self.arrays)


run = ToyRunner


def reference(_case, _arguments, inputs):
    return [inputs[0], 2 * inputs[0]]
