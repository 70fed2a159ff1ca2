"""Makes a .deb from a build folder that was set up with --prefix=/usr, and prints its path."""
import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# dwell loads these only when it needs them, so the program itself does not name them.
LOADED_ON_DEMAND = ("capstone", "pfm", "json-c", "debuginfod", "traceevent", "archive")
CONTROL = """\
Package: dwell
Version: {version}
Architecture: {architecture}
Maintainer: The dwell project
Section: devel
Priority: optional
Depends: {depends}
Description: profiler that shows where a program's time goes, running or waiting
 dwell has perf's commands and file format. It unwinds whole stacks while it
 records, explains waits and who ended them, and writes a self-contained page.
"""


def output(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, check=True, text=True,
                          stdout=subprocess.PIPE).stdout.strip()


def owner(library: str) -> str:
    """The package that holds the run-time part of a library."""
    path = Path(output("cc", f"-print-file-name=lib{library}.so")).resolve()
    return output("dpkg-query", "-S", f"*/{path.name}").split(":")[0]


def dependencies(program: Path, scratch: Path) -> str:
    (scratch / "debian").mkdir()
    (scratch / "debian/control").write_text("Source: dwell\n")  # dpkg-shlibdeps insists on it.
    linked = output("dpkg-shlibdeps", "-O", "--warnings=0", program, cwd=scratch)
    return ", ".join([linked.removeprefix("shlibs:Depends="), *map(owner, LOADED_ON_DEMAND)])


def make_package(build: Path, scratch: Path) -> Path:
    tree = scratch / "tree"
    output("meson", "install", "-C", build, "--no-rebuild", "--strip", "--destdir", tree)
    for page in list(tree.glob("usr/share/man/man1/*.1")):
        page.with_suffix(".1.gz").write_bytes(gzip.compress(page.read_bytes(), mtime=0))
        page.unlink()
    version = json.loads(output("meson", "introspect", "--projectinfo", build))["version"]
    architecture = output("dpkg", "--print-architecture")
    (tree / "DEBIAN").mkdir()
    (tree / "DEBIAN/control").write_text(CONTROL.format(
        version=version, architecture=architecture,
        depends=dependencies(tree / "usr/bin/dwell", scratch)))
    package = build / f"dwell_{version}_{architecture}.deb"
    output("dpkg-deb", "--root-owner-group", "--build", tree, package)
    return package


if __name__ == "__main__":
    os.umask(0o022)  # The modes in the package are not the builder's to choose.
    with tempfile.TemporaryDirectory() as folder:
        print(make_package(Path(sys.argv[1]).resolve(), Path(folder)))
