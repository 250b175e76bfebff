"""`inspect` on what real compilers and linkers write, with LLVM's tools as the judge."""

import glob
import re
import shutil
import subprocess
import tarfile

import pytest

SOURCE = """
extern float expf(float), my_gelu(float);
extern void maybe(void) __attribute__((weak));
int calls;
__attribute__((visibility("hidden"))) float helper(float x) { ++calls; return expf(x); }
float ENTRY(float x) { if (maybe) maybe(); return my_gelu(helper(x)); }
"""
# Our name for the machine, then llvm-readobj's.
MACHINES = {
    "x86_64-linux-gnu": ("x86-64", "x86_64"),
    "i686-linux-gnu": ("x86", "i386"),
    "aarch64-linux-gnu": ("AArch64", "aarch64"),
    "aarch64_be-linux-gnu": ("AArch64", "aarch64_be"),
    "armv7-linux-gnueabihf": ("32-bit Arm", "arm"),
    "armebv7-linux-gnueabi": ("32-bit Arm", "arm"),
    "riscv64-linux-gnu": ("RISC-V", "riscv64"),
    "riscv32-linux-gnu": ("RISC-V", "riscv32"),
    "hexagon-unknown-elf": ("Hexagon", "hexagon"),
    "arm64-apple-ios14": ("AArch64", "aarch64"),
    "armv7-apple-ios9": ("32-bit Arm", "arm"),
    "x86_64-apple-macos11": ("x86-64", "x86_64"),
}


def tool(name, *words):
    """Debian leaves some of LLVM's tools off the path."""
    program = shutil.which(name) or max(glob.glob(f"/usr/lib/llvm-*/bin/{name}"))
    return subprocess.check_output([program, *map(str, words)], text=True)


def compiled(machine, triple, *flags, entry="__tvm_ffi_main"):
    source, path = machine.folder / "a.c", machine.folder / f"{triple}.o"
    source.write_text(SOURCE.replace("ENTRY", entry))
    relax = ["-mno-relax"] if "riscv" in triple else []
    tool("clang", "-target", triple, "-c", source, "-o", path, *relax, *(flags or ["-fPIC"]))
    return path


def linked(path):
    library = path.with_suffix(".lib")
    if "apple" in path.name:
        arch, system = ("arm64", "ios") if "arm64" in path.name else ("x86_64", "macos")
        options = f"-dylib -arch {arch} -platform_version {system} 14 14 -undefined dynamic_lookup"
        tool("ld64.lld", *options.split(), path, "-o", library)
    else:
        tool("ld.lld", "-shared", path, "-o", library)
    return library


def assert_agrees_with_llvm(machine, path, names, dynamic=()):
    report = machine.json("inspect", path)
    header = tool("llvm-readobj", "--file-headers", path)
    (image,) = report["objects"]
    assert (report["machine"], re.search(r"Arch: (\w+)", header)[1]) == names
    assert f"AddressSize: {image['bits']}bit" in header
    if image["format"] == "ELF":
        assert image["e_machine"] == int(re.search(r"Machine: \w+ \((\w+)\)", header)[1], 16)
        assert f"DataEncoding: {image['byte_order'].title()}Endian" in header
    nm = ["llvm-nm", *dynamic, "--extern-only", "--just-symbol-name", path]
    assert report["undefined"] == sorted(tool(*nm, "--undefined-only").split())
    defined = sorted(tool(*nm, "--defined-only").split())
    assert report["exports"] == [name for name in defined if "helper" not in name]
    assert [each["facts"] for each in report["findings"]] == [{"symbol": "my_gelu"}]


@pytest.mark.parametrize("triple", MACHINES)
def test_machine_and_symbols(machine, triple):
    path = compiled(machine, triple)
    assert_agrees_with_llvm(machine, path, MACHINES[triple])
    if triple not in ("armv7-apple-ios9", "armebv7-linux-gnueabi"):  # LLD 14 links neither.
        dynamic = [] if "apple" in triple else ["--dynamic"]
        assert_agrees_with_llvm(machine, linked(path), MACHINES[triple], dynamic)


@pytest.mark.parametrize(
    "triple",
    [
        "x86_64-linux-gnu",
        "i686-linux-gnu",
        "armv7-linux-gnueabihf",
        "riscv64-linux-gnu",
        "hexagon-unknown-elf",
    ],
)
def test_position_independence(machine, triple):
    for flag, expected in (("-fPIC", True), ("-fno-pic", False)):
        (image,) = machine.json("inspect", compiled(machine, triple, flag))["objects"]
        assert image["position_independent"] is expected


@pytest.mark.parametrize(
    ("triple", "flag", "abi", "float_abi"),
    [
        ("armv7-linux-gnueabihf", "-fPIC", "EABI5", "hard"),
        ("armv7-linux-gnueabi", "-fPIC", "EABI5", "soft"),
        ("riscv64-linux-gnu", "-mabi=lp64d", "System V", "double"),
        ("riscv64-linux-gnu", "-mabi=lp64", "System V", "soft"),
        ("arm64-apple-ios14", "-fPIC", "iOS", None),
    ],
)
def test_abi(machine, triple, flag, abi, float_abi):
    path = compiled(machine, triple, flag, "-fPIC")
    for file in (path, linked(path)):
        (image,) = machine.json("inspect", file)["objects"]
        assert (image["abi"], image["float_abi"]) == (abi, float_abi)


def test_a_library_that_it_needs_may_define_anything(machine):
    path = compiled(machine, "x86_64-linux-gnu")
    tool("ld.lld", "-shared", path, "-L/usr/lib/x86_64-linux-gnu", "-lzstd", "-o", f"{path}.so")
    report = machine.json("inspect", f"{path}.so")
    assert (report["objects"][0]["needed"], report["findings"]) == (["libzstd.so.1"], [])


def test_a_dylib_with_no_entry_symbol(machine):
    path = compiled(machine, "arm64-apple-ios14", "-Dmy_gelu=sinf", entry="other")
    (finding,) = machine.json("inspect", linked(path))["findings"]
    assert (finding["cause"], finding["facts"]) == ("missing-symbol", {"symbol": "__tvm_ffi_main"})


def test_a_fat_file_suits_a_device_if_one_slice_does(machine):
    arm, intel = (
        linked(compiled(machine, each, "-Dmy_gelu=sinf"))
        for each in ("arm64-apple-ios14", "x86_64-apple-macos11")
    )
    tool("llvm-lipo", "-create", intel, arm, "-output", machine.folder / "fat")
    report = machine.json("inspect", "fat", "--device", "apple-a14")
    assert (report["machine"], report["findings"]) == ("x86-64, AArch64", [])
    (finding,) = machine.json("inspect", intel, "--device", "apple-a14")["findings"]
    assert finding["cause"] == "relocation-format"


def test_the_right_machine_in_the_wrong_format(machine):
    path = compiled(machine, "aarch64-linux-gnu", "-Dmy_gelu=sinf")
    (finding,) = machine.json("inspect", path, "--device", "apple-a14")["findings"]
    assert "it is ELF; the device loads Mach-O" in finding["evidence"][0]["text"]


def test_apples_c_library_has_more_than_this_machines(machine):
    path = compiled(machine, "arm64-apple-ios14", "-Dmy_gelu=memset_pattern16")
    assert machine.json("inspect", path)["findings"] == []


def test_an_archive_of_objects_for_two_machines(machine):
    with tarfile.open(machine.folder / "m.tar", "w:gz") as archive:
        for triple in ("aarch64-linux-gnu", "x86_64-linux-gnu"):
            archive.add(compiled(machine, triple), f"{triple}.o")
    assert machine.json("inspect", "m.tar")["findings"][0]["cause"] == "relocation-format"


@pytest.mark.parametrize("triple", ["aarch64-linux-gnu", "arm64-apple-ios14"])
def test_a_cut_off_object_is_refused(machine, triple):
    whole = compiled(machine, triple).read_bytes()
    for size in range(8, len(whole), 61):
        (machine.folder / "cut.o").write_bytes(whole[:size])
        assert "cut.o: cut off or damaged" in machine.refuses("inspect", "cut.o")


def test_other_files_are_refused(machine):
    huge = tarfile.TarInfo("lib0.o")
    huge.size = 2**31
    files = {
        "empty": (b"", "empty"),
        "prose": (b"a kernel panic\n", "source with a kernel"),
        "junk": (bytes(range(256)), "binary"),
        "huge.tar": (huge.tobuf() + bytes(8192), "limit of 512 MiB"),
    }
    for name, (content, reason) in files.items():
        (machine.folder / name).write_bytes(content)
        assert reason in machine.refuses("inspect", name)
    assert "No such file" in machine.refuses("inspect", "absent")
