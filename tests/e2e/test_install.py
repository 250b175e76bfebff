"""The wheel, the .deb, the man page and the completions."""

import os
import re
import shutil
import subprocess
import sys

import harness
import pytest
from harness import ROOT, TOOL


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_installed_by_pip_from_a_git_url_it_does_the_whole_job(machine, tmp_path, monkeypatch):
    """ccache makes this a copy of the checkout's own build."""
    monkeypatch.setenv("CXX", os.environ.get("CXX", "c++"))  # CMake's default, unlike Python's
    source, prefix = tmp_path / "source", tmp_path / "venv"
    output_of("git", "init", "-q", source)
    git = ["git", "--git-dir", source / ".git", "-c", "user.name=test", "-c", "user.email=test"]
    output_of(*git, "--work-tree", ROOT, "add", "-A", cwd=ROOT)
    output_of(*git, "commit", "-qm", "The work tree")
    output_of(sys.executable, "-m", "venv", "--without-pip", prefix)
    pip = [sys.executable, "-m", "pip"]
    output_of(
        *pip, "wheel", "--no-build-isolation", "--no-index", "-w", tmp_path, f"git+file://{source}"
    )
    (wheel,) = tmp_path.glob("tvtriage-*-py3-none-linux_*.whl")
    output_of(*pip, "--python", prefix / "bin/python", "install", "--no-index", wheel)

    tool = prefix / "bin/tvtriage"
    from_the_system = re.findall(r"(\S+)\.so\S* => /(?:usr/)?lib", output_of("ldd", tool))
    assert set(from_the_system) <= {"libc", "libm", "libgcc_s", "libstdc++"}
    assert (prefix / "share/man/man1/tvtriage.1").exists()
    monkeypatch.setattr(harness, "TOOL", str(tool))
    run = machine.capture("segfault")
    assert run.triage()["findings"][0]["cause"] == "worker-crash"
    machine.run("export", run.bundle)
    assert machine.json("replay", "bug.zip", 1, status=1)["verdict"] == "reproduced"
    code = "import tvtriage; print(tvtriage.triage('bug.zip').findings[0].cause)"
    said = output_of(prefix / "bin/python", "-c", code, cwd=machine.folder, env={})
    assert said == "worker-crash\n"


@pytest.mark.parametrize(
    ("installer", "command"),
    [
        ("apt-get", "sudo apt-get install libsimdjson-dev libsqlite3-dev"),
        ("dnf", "sudo dnf install simdjson-devel sqlite-devel"),
    ],
)
def test_a_missing_library_is_named_with_its_command(tmp_path, installer, command):
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("as", "c++", "cmake", "ld", "make", "pkg-config", "uname"):
        (tools / name).symlink_to(shutil.which(name))
    (tools / installer).symlink_to(shutil.which("false"))
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("SQLite3", "simdjson")]
    done = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path / "build", *hidden],
        env={"PATH": str(tools)},
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert command in done.stderr


def test_cmake_install_and_the_deb(tmp_path):
    build = os.path.dirname(TOOL)
    output_of("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    assert output_of(tmp_path / "prefix/bin/tvtriage", "--version") == output_of(TOOL, "--version")
    output_of("cpack", "--config", f"{build}/CPackConfig.cmake", "-B", tmp_path)
    (deb,) = tmp_path.glob("tvtriage_*.deb")
    assert "libsqlite3-0" in output_of("dpkg-deb", "--field", deb, "Depends")
    contents = output_of("dpkg-deb", "--contents", deb)
    for path in (
        "bin/tvtriage",
        "share/man/man1/tvtriage.1",
        "share/zsh/vendor-completions/_tvtriage",
    ):
        assert f"./usr/{path}" in contents


def test_every_command_has_an_example_in_its_help_and_a_place_in_the_man_page(machine):
    commands = re.findall(r"(?m)^  ([a-z]+)  ", machine.run("--help").stdout)
    assert {"capture", "triage", "replay", "doctor", "export"} < set(commands)
    page = machine.run("generate", "man").stdout
    shown = subprocess.run(
        ["man", "--warnings", "-l", "-"], input=page, capture_output=True, text=True
    )
    assert shown.stderr == ""
    for command in commands:
        text = machine.run(command, "--help").stdout
        assert f"Example: tvtriage {command}" in text
        assert all(option in shown.stdout for option in re.findall(r"(?m)^ +(--[a-z-]+)", text))


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("rep", "replay"),
        ("replay run.tvt --reb", "--rebuild"),
        ("triage x --format ht", "html"),
        ("list x --cause wrong", "wrong-result"),
        ("explain wrong", "wrong-result"),
    ],
)
def test_completion(machine, typed, offered):
    bash = f'source <("$0" generate bash); COMP_WORDS=(tvtriage {typed})'
    bash += "; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _tvtriage; echo ${COMPREPLY[@]}"
    assert output_of("bash", "-c", bash, TOOL) == f"{offered}\n"

    (machine.folder / "_tvtriage").write_text(machine.run("generate", "zsh").stdout)
    zsh = """zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D'
        zpty -w shell 'tvtriage() { echo got:${@[-1]}:end }'
        zpty -w shell "tvtriage $1"$'\\t'; zpty -r shell said '*got:[a-z-]*:end*'; echo $said"""
    assert f"got:{offered}:end" in output_of(
        "zsh", "-fc", zsh, "-", typed, cwd=machine.folder, timeout=30
    )
