"""./dev, the package, and the check of the folder order."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT


def test_an_include_against_the_order_is_caught(sh):
    for folder in ("low", "high"):
        (sh / "src" / folder).mkdir(parents=True)
    (sh / "src/meson.build").write_text("subdir('low')\nsubdir('high')\n")
    (sh / "src/high/a.c").write_text('#include "low/b.h"\n')
    check = ("/usr/bin/python3", ROOT / "tools/include_order.py", "src")
    sh.run(*check)
    (sh / "src/low/b.h").write_text('\n#include "high/a.h"\n')
    assert "b.h:2: low may not include from high" in sh.run(*check, status=1).stdout


def test_a_circle_of_files_is_caught(sh):
    (sh / "src/one").mkdir(parents=True)
    (sh / "src/meson.build").write_text("subdir('one')\n")
    for name, included in (("a.c", "b"), ("a.h", "a"), ("b.h", "c"), ("c.h", "c")):
        (sh / "src/one" / name).write_text(f'#include "one/{included}.h"\n')
    check = ("/usr/bin/python3", ROOT / "tools/include_order.py", "src")
    sh.run(*check)
    (sh / "src/one/c.c").write_text('#include "one/a.h"\n')
    assert "one/a -> one/b -> one/c -> one/a" in sh.run(*check, status=1).stdout


@pytest.mark.statistical
@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="needs a Debian system")
def test_without_root_dev_prints_the_line_to_run(sh):
    (sh / "tools/packages").mkdir(parents=True)
    (sh / "tools/packages/build").write_text(
        "bash\ndwell-absent  # a comment\ndwell-other|dash\ndwell-optional?\n")
    shutil.copy(ROOT / "dev", sh / "dev")
    said = sh.run("./dev", "run", status=1, unprivileged=True).stderr
    assert said.endswith("sudo apt-get install -y dwell-absent\n")


def test_without_dpkg_dev_prints_the_lines_for_fedora_and_arch(sh):
    shutil.copytree(ROOT / "tools/packages", sh / "tools/packages")
    shutil.copy(ROOT / "dev", sh / "dev")
    (sh / "bin").mkdir()
    for command in ("bash", "cut", "dirname", "echo", "grep", "sed", "sort", "tr", "xargs"):
        (sh / "bin" / command).symlink_to(shutil.which(command))
    said = sh.run("./dev", "build", status=1, env={"PATH": str(sh / "bin")}).stderr
    assert re.search(r"Fedora: sudo dnf install .* elfutils-devel .* zlib-devel$", said, re.M)
    assert re.search(r"Arch: +sudo pacman -S --needed .* libelf .* zstd$", said, re.M)
    assert not re.search(r"-dev\b|#", said)


def test_under_usr_local_the_completions_go_where_zsh_looks(sh):
    sh.run("meson", "setup", "--prefix=/usr/local", "build", ROOT, timeout=300)
    installed = json.loads(sh.run("meson", "introspect", "--installed", "build").stdout)
    [script] = (Path(path) for path in installed.values() if path.endswith("/_dwell"))
    assert str(script.parent) in sh.run("zsh", "-fc", "print -l $fpath").stdout.splitlines()


@pytest.mark.statistical
@pytest.mark.slow
def test_dev_run_profiles_the_demo_or_a_command(sh):
    assert "served" in sh.run(ROOT / "dev", "run", "-o", "new/demo").stdout
    assert "rank_items" in {frame for s in sh.samples("new/demo/perf.data") for frame in s.frames}
    assert sh.run(ROOT / "dev", "run", "--", "cat", input="through").stdout == "through"


@pytest.mark.statistical
@pytest.mark.slow
@pytest.mark.libraries
def test_dev_run_gives_source_lines_and_inlined_functions(sh):
    sh.run(ROOT / "dev", "run", "--", sh.program("program"))
    lines = sh.dwell("report", "--stdio", "--no-children", "-g", "none", "-s", "srcline").stdout
    assert re.search(r"% +workload\.h:\d+", lines)
    assert "spin (inlined)" in sh.dwell("report", "--stdio").stdout


@pytest.mark.statistical
@pytest.mark.slow
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_package_of_a_clone_works_with_the_clone_gone(sh):
    sh.run("git", "-c", "safe.directory=*", "clone", "-q", f"file://{ROOT}", "clone")
    # Unoptimised, as only the way from a clone to an installed program is in question.
    sh.run("meson", "setup", "--prefix=/usr", "-Doptimization=0", "-Ddebug=false",
           "clone/build-package", "clone", timeout=300)
    package = sh.run("clone/dev", "package", timeout=900, umask=0o077).stdout.strip()
    assert "------" not in sh.run("dpkg-deb", "--contents", package).stdout
    depends = sh.run("dpkg-deb", "--field", package, "Depends").stdout
    sources = "".join(path.read_text() for path in (sh / "clone/src").rglob("*.c"))
    loaded = re.findall(r'library_load\("[^"]+", "([^"]+)"', sources)
    assert loaded and [name for name in [*loaded, "libcapstone"] if name not in depends] == []
    sh.run("dpkg-deb", "--extract", package, "root")
    shutil.rmtree(sh / "clone")

    for path in ("man/man1/dwell-run.1.gz", "bash-completion/completions/dwell",
                 "zsh/vendor-completions/_dwell", "doc/dwell/docs/recipes.md"):
        assert os.path.getsize(sh / "root/usr/share" / path)
    assert "heavy" in sh.run("root/usr/bin/dwell", "run", sh.program("program")).stderr
    assert os.path.getsize(sh / "profile.html") > 10000
