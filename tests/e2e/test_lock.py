"""`lock`: the kernel's locks on made-up recordings, and the program's own on real ones."""
import re
import sys

import pytest

from harness import RECORDINGS
from tools.made_up_trace import IDLE, Task, Trace

SPIN, READ, WRITE, MUTEX = 1, 2, 4, 32
CONTENTION = ("lock:contention_begin", "lock:contention_end")
FUNCTIONS = ("queued_spin_lock_slowpath", "_raw_spin_lock", "__mutex_lock.isra.0", "down_write",
             "rwsem_down_write_slowpath", "wake_up", "pipe_write", "do_mmap", "do_syscall")
SPINNING = ("queued_spin_lock_slowpath", "_raw_spin_lock", "wake_up", "do_syscall")
QUEUE, PIPE, MAPS = 0xffff_8880_0000_1000, 0xffff_8880_0000_2000, 0xffff_8880_0000_3000


def write_waits(sh, name=b"writer"):
    """In us: a spinlock is waited for 10, 30 and twice 1; a mutex 500; a semaphore 2000."""
    trace = Trace(CONTENTION, 2, FUNCTIONS)
    writer, mapper = Task(10, name), Task(20, b"mapper")
    trace.begin(writer)
    trace.begin(mapper)

    def begin(us, cpu, task, lock, flags, stack):
        trace.now_ns = 2 * 10**9 + us * 1000
        trace.fire(CONTENTION[0], cpu, task, lock, flags, stack=stack)

    def end(us, cpu, task, lock):
        trace.now_ns = 2 * 10**9 + us * 1000
        trace.fire(CONTENTION[1], cpu, task, lock, 0)

    end(0, 0, writer, PIPE)  # It began before the recording.
    for start, length in ((10, 10), (100, 30)):
        begin(start, 0, writer, QUEUE, SPIN, SPINNING)
        end(start + length, 0, writer, QUEUE)
    for cpu in (0, 1):  # Two idle tasks at once.
        begin(200, cpu, IDLE, QUEUE, SPIN, SPINNING)
    for cpu in (0, 1):
        end(201, cpu, IDLE, QUEUE)
    for us, flags in ((300, MUTEX | SPIN), (310, MUTEX)):  # It spins, and then sleeps.
        begin(us, 0, writer, PIPE, flags, ("__mutex_lock.isra.0", "pipe_write", "do_syscall"))
    end(800, 0, writer, PIPE)
    begin(1000, 1, mapper, MAPS, WRITE, ("rwsem_down_write_slowpath", "down_write", "do_mmap"))
    end(3000, 0, mapper, MAPS)
    begin(4000, 1, mapper, MAPS, READ, ("do_mmap",))  # It never ends.
    trace.write(sh / "perf.data")


def table(sh, *words):
    done = sh.dwell("lock", *words)
    assert not done.stdout
    return [" ".join(line.split()) for line in done.stderr.splitlines() if line]


def test_contention_by_caller_thread_and_lock(sh):
    write_waits(sh)
    assert table(sh, "contention") == [
        "contended total wait max wait avg wait type caller",
        "1 2.00 ms 2.00 ms 2.00 ms rwsem:W do_mmap+0x8",
        "1 500.00 us 500.00 us 500.00 us mutex pipe_write+0x8",
        "4 42.00 us 30.00 us 10.50 us spinlock wake_up+0x8"]
    assert table(sh, "con", "-tq", "-k", "contended", "-F", "wait_min") == [
        "10.00 us 3 10 writer", "1.00 us 2 0 swapper", "2.00 ms 1 20 mapper"]
    assert table(sh, "-q", "con", "-l", "-E", "1") == [
        f"1 2.00 ms 2.00 ms 2.00 ms {MAPS:x} (rwsem)"]
    assert table(sh, "report", "-E", "1")[1] == (
        f"{QUEUE:#x} 4 4 10.50 us 42.00 us 30.00 us 1.00 us spinlock wake_up+0x8")


@pytest.mark.parametrize("flags, caller", [
    (("-Y", "rwsem,semaphore"), "do_mmap+0x8"), (("-L", f"{PIPE:x}"), "pipe_write+0x8"),
    (("-S", "pipe_"), "pipe_write+0x8"), (("--tid", "20"), "do_mmap+0x8"),
    (("-Y", "spinlock", "--stack-skip", "3"), "do_syscall+0x8")])
def test_filters(sh, flags, caller):
    write_waits(sh)
    assert [row.split()[-1] for row in table(sh, "contention", "-q", *flags)] == [caller]


def test_separated_values_and_stacks(sh):
    write_waits(sh, name=b"a,b\x1b[2J")
    assert not table(sh, "contention", "-t", "-Y", "mutex", "-x,", "--output", "out")
    assert (sh / "out").read_text().splitlines() == [
        "# output: contended, total wait, max wait, avg wait, pid, comm",
        r"1, 500000, 500000, 500000, 10, a.b\x1b[2J"]
    assert table(sh, "contention", "-qv", "-Y", "spinlock")[1:] == [
        "waiter 100.0% wake_up <- do_syscall"]


def test_a_static_lock_of_the_kernels_has_its_name(sh):
    trace = Trace(CONTENTION, 1, FUNCTIONS)
    trace.map_kernel(0xffff_ffff_8100_0000)
    for address in (0xffff_ffff_8300_0040, 0xffff_ffff_8300_0088, 0xffff_ffff_8300_0100):
        trace.fire(CONTENTION[0], 0, Task(1, b"init"), address, SPIN, stack=SPINNING)
        trace.now_ns += 1
        trace.fire(CONTENTION[1], 0, Task(1, b"init"), address, 0)
    trace.write(sh / "perf.data")
    (sh / "kallsyms").write_text(  # Of another boot.
        "ffffffff91000000 T _text\nffffffff93000040 D tasklist_lock\nffffffff93000080 b table\n"
        "ffffffff930000c0 B __bss_start\n")
    rows = table(sh, "--kallsyms", "kallsyms", "report", "-q")
    assert [row.split()[0] for row in rows] == ["tasklist_lock", "table+0x8", "0xffffffff83000100"]
    assert len(table(sh, "con", "--kallsyms", "kallsyms", "-qL", "tasklist_lock")) == 1


def test_lockdeps_events(sh):
    trace = Trace(("lock:lock_acquire", "lock:lock_contended", "lock:lock_acquired"), 1)
    for wait_ns in (0, 700, 0):
        trace.fire("lock:lock_acquire", 0, Task(1, b"init"), 0, b"&rq->lock", QUEUE)
        if wait_ns:
            trace.fire("lock:lock_contended", 0, Task(1, b"init"), b"&rq->lock", QUEUE)
        trace.now_ns += wait_ns
        trace.fire("lock:lock_acquired", 0, Task(1, b"init"), b"&rq->lock", QUEUE)
    trace.write(sh / "perf.data")
    assert table(sh, "report", "-q")[0].startswith("&rq->lock 3 1 700 ns 700 ns ")


def test_mistakes(sh):
    assert "'dwell lock record" in sh.refused("lock", "report", "-f", "-i",
                                              RECORDINGS / "sched-stat.perf.data")
    write_waits(sh)
    assert "did you mean 'spinlock'?" in sh.refused("lock", "contention", "-Y", "spinlok")
    assert "wait_total" in sh.refused("lock", "report", "-k", "time")
    assert "needs -b" in sh.refused("lock", "contention", "sleep", "1")
    assert "--all-cgroups" in sh.refused("lock", "contention", "--lock-cgroup")
    assert "exclude each other" in sh.refused("lock", "contention", "-lt")
    assert "passes the filters" in table(sh, "contention", "-L", "nothing")[-1]


@pytest.mark.root
@pytest.mark.bpf
@pytest.mark.parametrize("recorder", [("run",), ("lock", "record")], ids=" ".join)
def test_the_programs_own_locks(sh, recorder):
    sh.dwell(*recorder, "--", sh.program("locked"))
    text = "\n".join(table(sh, "report"))
    assert re.search(r"^ledger_lock - 4 .* futex:lock post_entry\nwaiter 100.0% post_entry\n"
                     r"holder 100.0% audit <- main$", text, re.M), text
    assert re.search(r"^0x\w+ - 1 .* futex:lock post_entry$", text, re.M)
    assert re.search(r"/journal - 1 .* file append_to_file\n.*\nholder 100.0% rotate_file", text)
    assert "never" not in text and "left out, the longest in await_work" in text
    assert table(sh, "report", "-q", "-Y", "futex:wait")[0].startswith("never ")

    row = table(sh, "report", "-q", "-x,", "-L", "ledger_lock")[0].split(", ")
    total, longest, shortest = (int(value) / 1e6 for value in row[4:7])
    assert 300 <= total and 120 <= longest <= total - 180 and 30 <= shortest <= total / 4
    assert table(sh, "contention", "-qo", "-Y", "futex:lock")[0].endswith(" locked")


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.bpf
def test_short_waits_give_bounds(sh):
    sh.dwell("record", "-g", "--off-cpu", "--off-cpu-threshold", "3ms", sh.program("locked"), 200)
    rows = table(sh, "report", "-L", "ledger_lock")
    assert re.match(r"ledger_lock - >=\d+ <", rows[1]) and "added up" in "".join(rows), rows


@pytest.mark.root
@pytest.mark.bpf
def test_watching_writes_no_file(sh):
    rows = table(sh, "contention", "-b", "-Y", "futex:lock", "--", sh.program("locked"))
    assert any(re.match(r"4 .* futex:lock post_entry \(ledger_lock\)$", row) for row in rows), rows
    assert not (sh / "perf.data").exists()


@pytest.mark.statistical
def test_an_ordinary_user_gets_the_programs_locks(sh):
    said = sh.dwell("lock", "record", sh.program("locked"), unprivileged=True).stderr
    assert "spinlocks are left out" in said
    rows = table(sh, "report", "-f", "-Y", "futex")
    assert any(row.startswith("ledger_lock ") for row in rows) and "without BPF" in "".join(rows)


@pytest.mark.guest_only
@pytest.mark.statistical
def test_watching_the_machine_by_cgroup(sh):
    rows = table(sh, "contention", "-ab", "--lock-cgroup", "-qE", "1", "-Y", "futex", "--",
                 sh.program("locked"))
    assert len(rows) == 1 and rows[0].split()[-1].startswith("/")


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.bpf
def test_a_lock_of_pythons_is_told_from_a_join(sh):
    (sh / "job.py").write_text("""import threading, time
lock = threading.Lock()
def post_entry():
    with lock: time.sleep(0.05)
def audit():
    with lock:
        thread.start()
        time.sleep(0.3)
thread = threading.Thread(target=post_entry)
audit()
thread.join()
""")
    sh.dwell("lock", "record", sys.executable, "job.py")
    rows = table(sh, "report", "-Y", "futex:lock")
    assert rows[1].endswith(" job.post_entry"), rows
    assert rows[3] == "holder 100.0% job.audit <- job.<module>"
    assert not any("join" in row for row in rows)
