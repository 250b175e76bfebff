"""Logs of Triton and of the tuners that are built on it or on TVM, and capture of the latter."""

import json
import subprocess
import sys

import pytest
from harness import SCRIPTS

ILLEGAL_ACCESS = "RuntimeError: CUDA error: an illegal memory access was encountered\n"
TOO_LARGE = "out of resource: shared memory, Required: 139264, Hardware limit: 101376."
CONFIG = "Autotuning kernel scale with config BLOCK: 64, num_warps: 4, num_stages: 3\n"
SUMMARY = (
    "Triton autotuning for function scale finished after 0.52s; "
    "best config selected: BLOCK: 64, num_warps: 4, num_stages: 3;\n"
)
INDUCTOR = "E0105 10:00:00.123000 41 torch/_inductor/select_algorithm.py:2100] [0/0] "


def triage(machine, text):
    return json.loads(machine.run("triage", "--format", "json", "-", input=text).stdout)


def causes(report):
    return [each["cause"] for each in report["findings"]]


def counts(report):
    return [report["candidates"][key] for key in ("total", "failed", "unreported")]


def traceback(*files, error=ILLEGAL_ACCESS):
    frames = "".join(f'  File "/lib/{each}", line 9, in run\n    call()\n' for each in files)
    return f"Traceback (most recent call last):\n{frames}{error}"


def printed_by_triton(machine, *scenario):
    variables = {"TRITON_PRINT_AUTOTUNING": "1", "TRITON_CACHE_DIR": str(machine.tmp)}
    return subprocess.run(
        [sys.executable, "-u", SCRIPTS / "triton_runs.py", *scenario],
        env={**machine.env, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    ).stdout


def test_each_config_that_triton_drops_is_counted_with_its_cause(machine):
    report = triage(machine, printed_by_triton(machine, "swallowed"))
    assert counts(report) == [6, 4, 0]
    assert [each["name"] for each in report["tasks"]] == ["matmul", "copy"]
    assert {each["cause"]: each["candidates"] for each in report["findings"]} == {
        "memory-limit-overflow": [1],
        "thread-limit-exceeded": [3],
        "kernel-language-error": [4],
        "device-compile-error": [5],
    }


def test_a_failed_pass_is_named_by_what_the_compiler_printed(machine):
    log = printed_by_triton(machine, "ends", "cast")
    assert causes(triage(machine, log))[0] == "codegen-unsupported"


@pytest.mark.parametrize(
    ("fault", "status", "cause", "words"),
    [
        ("odd_clusters", 1, "compiler-internal-error", "isPowerOf2"),
        ("assembly", -6, "codegen-unsupported", "LLVM ERROR"),
    ],
)
def test_a_bundle_has_the_compilers_reason_as_its_evidence(machine, fault, status, cause, words):
    run = machine.capture("ends", fault, script="triton_runs.py", status=status)
    (finding,) = run.triage()["findings"]
    assert finding["cause"] == cause
    assert words in finding["evidence"][0]["text"]


@pytest.mark.parametrize(
    ("log", "status", "expected"),
    [
        (CONFIG * 2 + SUMMARY, "healthy", [2, 0, 0]),
        (CONFIG * 2, "inconclusive", [2, 0, 1]),
        (SUMMARY, "inconclusive", [1, 0, 1]),
        (CONFIG + "Autotuning failed with at 3:4:\n" + CONFIG + SUMMARY, "failures", [2, 1, 0]),
        (CONFIG + SUMMARY + traceback("triton/runtime/jit.py"), "failures", [1, 0, 0]),
        ("Autotuning kernel sizes: " + ILLEGAL_ACCESS, "failures", [1, 1, 0]),
    ],
)
def test_a_config_passes_only_if_triton_went_on(machine, log, status, expected):
    report = triage(machine, log)
    assert (report["status"], counts(report)) == (status, expected)


@pytest.mark.parametrize(
    ("log", "title", "words"),
    [
        (traceback("triton/runtime/autotuner.py"), "Triton", "restore_value"),
        (CONFIG + ILLEGAL_ACCESS, "Triton", "restore_value"),
        (
            traceback("torch/_inductor/runtime/triton_heuristics.py", "triton/runtime/jit.py"),
            "PyTorch Inductor",
            "TORCHINDUCTOR_",
        ),
        (INDUCTOR + ILLEGAL_ACCESS, "PyTorch Inductor", "TORCHINDUCTOR_"),
        (
            traceback("helion/runtime/kernel.py", "triton/runtime/jit.py", error=TOO_LARGE),
            "Helion",
            "block_sizes",
        ),
        (
            traceback(
                "tilelang/jit/kernel.py",
                error="InternalError: Failed to set the allowed dynamic shared memory size to 99",
            ),
            "TileLang",
            "T.alloc_shared",
        ),
    ],
)
def test_a_log_gets_the_advice_and_the_name_of_its_own_tuner(machine, log, title, words):
    assert words in triage(machine, log)["findings"][0]["advice"]
    page = machine.run("triage", "--format", "markdown", "-", input=log).stdout
    assert f"versions of {title}," in page
    assert "TVM" not in page


def ignored_by_inductor(error):
    lines = ["Runtime error during autotuning: ", error.strip(), "Ignoring this choice."]
    return "".join(f"[rank0]:{INDUCTOR}{line}\n" for line in lines)


def test_a_choice_that_is_too_large_is_expected_but_a_fault_is_not(machine):
    report = triage(machine, ignored_by_inductor(TOO_LARGE) + ignored_by_inductor(ILLEGAL_ACCESS))
    assert [(each["cause"], each["scope"]) for each in report["findings"]] == [
        ("illegal-memory-access", "candidate"),
        ("memory-limit-overflow", "expected"),
    ]


def test_skipped_configs_hide_no_other_error_and_give_no_all_clear(machine):
    skipped = "[61s] Timeout after 60s compiling Config(block_sizes=[4096], num_warps=1)\n" * 2
    report = triage(machine, skipped)
    assert (report["status"], report["findings"][0]["count"]) == ("inconclusive", 2)
    for error in ("[62s] RuntimeError: no luck\n", "RuntimeError: no luck\n"):
        assert triage(machine, skipped + error)["status"] == "failures"


TUNER = "import os\nclass {}:\n    def {}(self, crashes):\n        crashes and os.abort()\n"
STAND_INS = {
    "TileLang": ("tilelang.autotuner.tuner", "AutoTuner", "run"),
    "Helion": ("helion.autotuner.base_search", "BaseSearch", "autotune"),
    "Inductor": ("torch._inductor.select_algorithm", "AlgorithmSelectorCache", "lookup"),
}


def capture_stand_in(machine, title, call, status=0):
    module, owner, method = STAND_INS[title]
    files = {
        module.replace(".", "/") + ".py": TUNER.format(owner, method),
        module.split(".")[0] + "/__init__.py": "",
        "tilelang/__init__.py": "from . import env\nimport tvm\n",
        "tilelang/env.py": "",
    }
    for name, text in files.items():
        (machine.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.folder / name).write_text(text)
    script = f"import {module} as tuner\nsearch = tuner.{owner}().{method}\n{call}"
    done = machine.run("capture", "--", "python", "-c", script, status=status)
    return " ".join(done.stderr.split())


@pytest.mark.parametrize("title", STAND_INS)
def test_capture_names_a_tuner_that_it_does_not_record(machine, title):
    said = capture_stand_in(machine, title, "search(False)")
    assert f"{title}'s tuning" in said
    assert "TVM" not in said


def test_tilelangs_own_tvm_is_not_taken_for_the_tuner(machine):
    said = capture_stand_in(machine, "TileLang", "")
    assert "TileLang's kernels are not recorded yet" in said
    assert "TVM" not in said


def test_a_crash_under_tilelang_is_not_blamed_on_the_setup(machine):
    capture_stand_in(machine, "TileLang", "search(True)", status=-6)
    (finding,) = machine.json("triage", "run.tvt")["findings"]
    assert (finding["cause"], finding["scope"]) == ("worker-crash", "candidate")
    assert "TileLang" in finding["advice"]
