"""What waits and system calls were on: locks, files, peers, children and CPUs."""
import contextlib
import json
import os
import re
from pathlib import Path

import pytest

from harness import wait_until
from recording import CLOCK, NO_BPF, thread_states

pytestmark = [pytest.mark.bpf, pytest.mark.root]
RECORD = ("record", "-g", "--off-cpu", *CLOCK)


def rows(sh, keys, *words, file="perf.data"):
    """The values of the sort keys in each row of the table of wall time, heaviest first."""
    text = sh.dwell("report", "-i", file, "--stdio", "--wall", "--no-children", "-g", "none",
                    "-t", ";", "--sort", keys, *words).stdout
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    return [tuple(cell.strip() for cell in line.split(";")[4:]) for line in lines]


def told(done):
    return dict(line.split(" ", 1) for line in done.stdout.splitlines())


@pytest.mark.statistical
@pytest.mark.guest
def test_each_wait_has_its_call_and_object(sh):
    real = told(sh.dwell(*RECORD, sh.program("objects"), "waits"))
    found = rows(sh, "syscall,object")
    assert {("futex", "ledger_lock"), ("futex", real["stripe"]), ("futex", real["heap"]),
            ("read", real["tcp"]), ("read", real["unix"]), ("wait4", real["child"])} <= set(found)
    # Each of these watches four descriptors. The second ppoll ends with none of them ready.
    watching = {"ppoll": {real["tcp"], "[none]"}, "pselect6": {real["pipe"]},
                "epoll_pwait": {"[eventfd]"}}
    blocked = rows(sh, "syscall,object", "--label", "reason=pipe or socket")
    for call, objects in watching.items():
        assert {name for which, name in blocked if which == call} == objects


def test_the_answer_tells_a_server_from_a_client(sh):
    done = sh.dwell("run", "--json", sh.program("objects"), "ends")
    findings = json.loads(done.stderr.splitlines()[-1])["findings"]
    assert {(finding["function"], finding["awaits_server"], finding["awaits_client"])
            for finding in findings if finding["state"] == "pipe or socket"} == {
        ("await_server", True, False), ("await_client", False, True)}


@pytest.mark.statistical
@pytest.mark.slow
def test_objects_that_proc_tells_without_bpf(sh):
    # The first waits may pass while the recorder reads symbols, and polls no thread.
    thrice = f"for i in 1 2 3; do {sh.program('objects')} waits; rm prices.sock; done"
    sh.dwell(*RECORD, "sh", "-c", thrice, env=NO_BPF)
    found = rows(sh, "syscall,object")
    assert ("futex", "ledger_lock") in found and ("epoll_pwait", "[unknown]") in found
    assert any(call == "read" and name.startswith("socket:[") for call, name in found)


@pytest.mark.statistical
@pytest.mark.guest
@pytest.mark.parametrize("folder", ["data", "/".join(["f" * 50] * 6)], ids=["short", "long"])
def test_sample_in_a_call_has_its_path(sh, folder):
    path = sh / folder / "orders.dat"
    path.parent.mkdir(parents=True)
    sh.dwell(*RECORD, sh.program("objects"), "file", path)
    found = rows(sh, "reason,syscall,object")
    # The dynamic loader reads the C library with the same call.
    name, = (name for reason, call, name in found
             if (reason, call) == ("running", "pread64") and ".so" not in name)
    if len(str(path)) < 250:
        assert name == str(path)
    else:
        assert name.startswith(".../") and str(path).endswith(name[3:]) and len(name) > 200


@pytest.mark.statistical
@pytest.mark.guest
def test_reused_descriptor_is_not_taken_for_the_new_file(sh):
    sh.dwell(*RECORD, sh.program("objects"), "reuse")
    assert rows(sh, "syscall,object", "--label", "reason=pipe or socket") == [("read", "[unknown]")]


@pytest.mark.parametrize("method", [{}, NO_BPF], ids=["bpf", "no-bpf"])
@pytest.mark.parametrize("prefix", [(), ("unshare", "--pid", "--fork")], ids=["host", "container"])
def test_mutex_held_since_before_the_recording_has_its_owner(sh, method, prefix):
    with sh.start(*prefix, sh.program("objects"), "stuck") as started:
        started.stdout.readline()
        children = Path(f"/proc/{started.pid}/task/{started.pid}/children")
        pid = int(children.read_text()) if prefix else started.pid
        owner, = set(os.listdir(f"/proc/{pid}/task")) - {str(pid)}
        wait_until(lambda: thread_states(pid) == ["S", "S"])
        sh.dwell(*RECORD, "-p", pid, "sleep", 0.05, env=method)
    assert ("ledger_lock", owner) in rows(sh, "object,owner")


@pytest.mark.statistical
@pytest.mark.guest
def test_wait_for_a_cpu_names_who_had_it(sh):
    on_one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
    spin = "printf hog >/proc/self/comm; while :; do :; done"
    with sh.start(*on_one_cpu, "sh", "-c", spin) as hog:
        sh.dwell(*RECORD, *on_one_cpu, sh.program("objects"), "file", "a.dat")
    assert (f"hog (pid {hog.pid})",) in rows(sh, "object", "--label", "reason=waiting for a CPU")


@contextlib.contextmanager
def cgroup_with_quota(name):
    """A tenth of a CPU, in periods of 20 ms."""
    root = Path("/sys/fs/cgroup")
    is_v1 = (root / "cpu/cpu.cfs_quota_us").exists()
    group = root / ("cpu" if is_v1 else "") / name
    limits = ({"cpu.cfs_period_us": "20000", "cpu.cfs_quota_us": "2000"} if is_v1
              else {"cpu.max": "2000 20000"})
    try:
        try:
            group.mkdir()
            for file, value in limits.items():
                (group / file).write_text(value)
        except OSError as error:
            pytest.skip(f"needs the cpu controller of cgroups: {error}")
        yield group
    finally:
        if group.exists():
            group.rmdir()


@pytest.mark.statistical
def test_wait_for_a_cpu_names_the_quota(sh):
    with cgroup_with_quota(f"dwell-test-{os.getpid()}") as group:
        sh.dwell(*RECORD, "sh", "-c",
                 f"echo $$ >{group}/cgroup.procs; exec {sh.program('objects')} file a.dat")
    assert rows(sh, "object")[0] == (f"CPU quota of cgroup {group.name}",)


@pytest.mark.statistical
@pytest.mark.parametrize("flag", ["--no-paths", "--no-argv"])
def test_paths_and_addresses_can_be_left_out(sh, flag):
    done = sh.dwell("run", flag, "--no-source", "--json", "-o", "out",
                    sh.program("objects"), "waits")
    assert json.loads(done.stderr.splitlines()[-1])
    for text in (sh / "out/perf.data").read_bytes(), done.stderr.encode():
        assert not re.search(rb"prices\.sock|127\.0\.0\.1", text)
    assert {("read", "[socket]"), ("futex", "ledger_lock")} <= set(
        rows(sh, "syscall,object", file="out/perf.data"))
