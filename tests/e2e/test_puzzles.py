"""Programs that are slow for one planted reason, which the answer of `run` must give."""
import contextlib
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import TESTS, wait_until

PUZZLES = TESTS / "puzzles"
SOURCES = sorted(path for path in PUZZLES.glob("[!.]*") if path.suffix not in (".h", ".md"))


def environment(source):
    flags = f"-O2 -g -pthread -I{PUZZLES}"
    return {
        "SOURCE": str(source),
        "CC": f"cc {flags}",
        "CXX": f"c++ -std=c++17 {flags}",
        "POSTGRES": str(max(Path("/usr/lib/postgresql").glob("*/bin"), default="/absent")),
        "AS_POSTGRES": "setpriv --reuid=postgres --regid=postgres --clear-groups",
        "RUSTUP_HOME": str(Path.home() / ".rustup"),
    }


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.alone
@pytest.mark.slow
@pytest.mark.parametrize("source", SOURCES, ids=lambda source: source.stem)
def test_the_answer_gives_the_planted_cause(sh, source):
    header = re.findall(r"^ \* (\w+): (.*?)(?: \*/)?$", source.read_text(), re.M)
    env = environment(source)

    def said(wanted):
        return [text for key, text in header if key == wanted]

    def expand(text):
        return re.sub(r"\$(\w+)", lambda name: env[name[1]], text)

    for program in map(expand, said("needs")):
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
    sh.run("sh", "-ec", "\n".join(said("build")) or "$CC -o puzzle $SOURCE", env=env)
    with contextlib.ExitStack() as background:
        for key, text in header:
            if key == "start":
                started = background.enter_context(sh.start("sh", "-c", f"exec {text}", env=env))
                env.setdefault("PID", str(started.pid))
            elif key == "until":
                wait_until(lambda: not sh.run("sh", "-c", text, env=env, status=None).returncode)
        done = sh.dwell("run", *shlex.split(expand("".join(said("run")) or "-- ./puzzle")))

    summary = done.stderr.strip().split("\n\n")[0]
    lines = [line for line in summary.splitlines() if not line.startswith("dwell:")]
    answer, facts = "\n".join(lines), dict(re.findall(r"^truth (\S+) (\S+)$", done.stdout, re.M))
    assert len(lines) <= 4, answer
    for rule in said("first"):
        assert re.search(rule, lines[0]), answer
    for rule in said("answer"):
        assert re.search(re.sub(r"{(\w+)}", lambda name: facts[name[1]], rule), answer), answer
    for rule in said("forbid"):
        assert not re.search(rule, answer), answer
