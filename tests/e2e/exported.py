"""Recordings for the tests of exports and of the page, and readers for what dwell makes of them."""
import json
import re
import shutil
from collections import Counter

import pytest

needs_go = pytest.mark.skipif(not shutil.which("go"), reason="needs 'go tool pprof'")

HOSTILE = b"</script><img src=x onerror=alert(1)>\"';\n\x1b[31m\xff<!--"
HOSTILE_SHOWN = "</script><img src=x onerror=alert(1)>\"';\\x0a\\x1b[31m\\xff<!--"
HOSTILE_THREAD_SHOWN = "</script>;\\x0a\\x1b\"\\xff"


def record(sh, *command, name="perf.data", waits=False):
    options = ["--off-cpu"] if waits else []
    return sh.dwell("record", "-e", "cpu-clock", "-g", *options, "-o", name, "--", *command)


def record_hostile_names(sh):
    """A thread, a function, a source file, a binary and an argument with hostile names."""
    code = (sh / sh.program("hostile_names")).read_bytes()
    code, count = re.subn(rb"PLACEHOLDER_[A-Z]+_+", lambda old: HOSTILE.ljust(len(old[0]), b"_"),
                          code)
    assert count >= 2
    program = sh / "<b>;\"\n\x1b"
    program.write_bytes(code)
    program.chmod(0o755)
    record(sh, program, "</script><!--")


def folded(sh, *words):
    """The weight of each stack, which is a tuple of names from the root."""
    stacks = Counter()
    for line in sh.dwell("export", "--format", "folded", *words).stdout.splitlines():
        names, weight = line.rsplit(" ", 1)
        assert tuple(names.split(";")) not in stacks, f"{names} has two lines"
        stacks[tuple(names.split(";"))] = int(weight)
    return stacks


def pprof(sh, *words, file="profile.pb.gz"):
    return sh.run("go", "tool", "pprof", "-symbolize=none", *words, file).stdout


def firefox(sh, *words):
    return json.loads(sh.dwell("export", "--format", "firefox", "-o", "-", *words).stdout)


def firefox_stacks(profile):
    """The same as folded() gives, in the profile's own unit."""
    stacks = Counter()
    for thread in profile["threads"]:
        table, paths = thread["stackTable"], []
        for prefix, frame in zip(table["prefix"], table["frame"]):
            name = thread["funcTable"]["name"][thread["frameTable"]["func"][frame]]
            callers = (thread["name"],) if prefix is None else paths[prefix]
            paths.append((*callers, thread["stringArray"][name]))
        for stack, weight in zip(thread["samples"]["stack"], thread["samples"]["weight"]):
            stacks[paths[stack]] += weight
    return stacks
