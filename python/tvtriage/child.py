"""The user's TVM, as a child of `tvtriage replay` or `tvtriage doctor`.

Usage: python local_tvm.py FOLDER

FOLDER holds request.json and the bundle's files. Descriptor 3 is a socket to tvtriage, on which go
lines of JSON: `trying` before each stored form is loaded; `ready` or `not_ready`; then the outcome
of the stage. In the mode `serve` the RPC session takes the outcome's place.
"""

from __future__ import annotations

import importlib
import logging
import os
import sys
import traceback
from pathlib import Path

from tvtriage_helper import doctor, stages
from tvtriage_helper.request import CHANNEL, NotReadyError, Request, Stage, send


def prepare_serve(request: Request) -> Stage:
    server = importlib.import_module("tvm.rpc.server")
    try:
        request.custom_parts("runner").get("initializer", lambda: None)()
    except Exception as error:
        request.notes.append(f"The runner's initializer did not run: {error}")
    server.logger.setLevel(logging.ERROR)
    work = server._server_env([])

    def serve() -> None:
        server._ffi_api.ServerLoop(CHANNEL)
        work.remove()

    return serve


PREPARATIONS = {
    "serve": prepare_serve,
    "build": stages.prepare_build,
    "cost-model": stages.prepare_cost_model,
    "reference": stages.prepare_reference,
}


def main() -> None:
    os.set_inheritable(CHANNEL, False)  # Or a linker that outlived us would hide our death.
    request = Request(Path(sys.argv[1]))
    if request.mode == "doctor":
        return doctor.examine(request)
    try:
        facts = request.describe_tvm()
        stage = PREPARATIONS[request.mode](request)
    except NotReadyError as error:
        return send(not_ready=str(error))
    except Exception as error:
        return send(not_ready=f"{sys.executable}: {type(error).__name__}: {error}")
    send(ready=True, form=request.form, notes=request.notes, target=request.chosen_target, **facts)
    try:
        program = stage()
    except Exception:
        return send(error=traceback.format_exc())
    return None if request.mode == "serve" else send(program=program)


if __name__ == "__main__":
    main()
