"""Gathers what a guest runs: dwell, the test programs and the tests."""
import os
import platform
import shutil
import sys
from pathlib import Path

from .catalogue import RELEASE, Architecture, Guest
from .shell import ROOT, Failure, run

NO_TESTS = 5  # pytest's exit status.


def _is_like_this_machine(architecture: Architecture) -> bool:
    return (platform.machine() == architecture.gnu
            and platform.freedesktop_os_release().get("VERSION_CODENAME") == RELEASE)


def _compiler(architecture: Architecture, tree: Path) -> list[str]:
    return [f"{architecture.triplet}-gcc", f"--sysroot={tree}"]


def _cross_file(architecture: Architecture, tree: Path) -> str:
    libraries = tree / "usr/lib" / architecture.triplet
    return f"""\
[binaries]
c = {_compiler(architecture, tree)}
ar = '{architecture.triplet}-ar'
strip = '{architecture.triplet}-strip'
pkgconfig = 'pkg-config'

[built-in options]
c_link_args = ['-L{libraries}', '-Wl,-rpath-link={libraries}']

[properties]
sys_root = '{tree}'
pkg_config_libdir = ['{libraries}/pkgconfig', '{tree}/usr/share/pkgconfig']

[host_machine]
system = 'linux'
cpu_family = '{architecture.gnu}'
cpu = '{architecture.gnu}'
endian = 'little'
"""


def build_dwell(architecture: Architecture, tree: Path) -> Path:
    if _is_like_this_machine(architecture):
        dwell = Path(os.environ.get("DWELL", ROOT / "build/dwell"))
        if not dwell.exists():
            raise Failure(f"{dwell} is not built; run './dev build'")
        return dwell
    folder = ROOT / f"build-{architecture.debian}"
    cross_file, wanted = folder / "cross.ini", _cross_file(architecture, tree)
    if not (folder / "build.ninja").exists() or cross_file.read_text() != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        cross_file.write_text(wanted)
        # Little optimization and no debug information halve the time that this takes.
        run("meson", "setup", f"--cross-file={cross_file}", "-Dtests=disabled", "-Doptimization=1",
            "-Ddebug=false", folder, ROOT)
    # Another guest may be running, whose tests hold profiles against the clock.
    run("nice", "ninja", "-C", folder, "dwell")
    return folder / "dwell"


def build_programs(architecture: Architecture, tree: Path) -> Path:
    """A program that does not compile for the architecture is left out, and fails who needs it."""
    folder = ROOT / "build" / f"programs-{architecture.debian}"
    folder.mkdir(parents=True, exist_ok=True)
    workloads = ROOT / "tests/workloads"
    for source in [*workloads.glob("*.c"), *(ROOT / "tests/programs").glob("*.c")]:
        program = folder / source.stem
        if program.exists() and program.stat().st_mtime > source.stat().st_mtime:
            continue
        program.unlink(missing_ok=True)
        try:
            run(*_compiler(architecture, tree), "-O2", "-g", "-fomit-frame-pointer", "-pthread",
                f"-I{workloads}", "-o", program, source)
        except Failure:
            print(f"{source.name} does not compile for {architecture.debian}", file=sys.stderr)
    try:
        run("env", "-C", ROOT / "tests/programs/go", f"GOARCH={architecture.debian}",
            "CGO_ENABLED=1", f"CC={' '.join(_compiler(architecture, tree))}",
            "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", folder / "go_stacks")
    except Failure:
        print(f"the Go program does not compile for {architecture.debian}", file=sys.stderr)
    return folder


def copy_tests(project: Path) -> None:
    for name in ("docs", "examples", "tests", "tools"):
        if (ROOT / name).exists():
            shutil.copytree(ROOT / name, project / name,
                            ignore=shutil.ignore_patterns("__pycache__"))
    for path in [*ROOT.glob("*.md"), ROOT / "setup.cfg"]:
        shutil.copy(path, project)


def choose_cases(project: Path, guest: Guest, pytest_words: list[str]) -> list[str]:
    """The ids of the guest's cases.

    Collecting them here also leaves their files compiled, which the guest would be slow to do.
    """
    listing = run(sys.executable, "-m", "pytest", "--collect-only", "-q", "-m", guest.cases,
                  *pytest_words, cwd=project, statuses=(0, NO_TESTS))
    return [line for line in listing.decode().splitlines()
            if line.startswith("tests/") and "::" in line]
