"""Writes recordings of tracepoints that never fired: a whole machine's schedule, or lock waits.

They are laid out as perf's own, so that perf reads them too.
"""
import random
import struct
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tools.made_up_recording import (ATTR_BYTES, CODE_START, CONTEXT_KERNEL, FUNCTION_BYTES,
                                     HEADER_BYTES, RECORD_COMM, RECORD_FINISHED_ROUND,
                                     RECORD_KSYMBOL, RECORD_SAMPLE, padded, record)

RECORD_MMAP, RECORD_EXIT, RECORD_FORK = 1, 4, 7
SAMPLE_TYPE = 0x10587  # IDENTIFIER, IP, TID, TIME, CPU, PERIOD and RAW.
CALLCHAIN, SAMPLE_ID_ALL, TRACEPOINT = 0x20, 1 << 18, 2
TRACING_DATA, CPU_COUNTS = 1, 7
STATES = "SDTtXZPI"
ROUND_RECORDS = 8000

COMMON = ("H unsigned short common_type", "B unsigned char common_flags",
          "B unsigned char common_preempt_count", "i int common_pid")
TASK = ("16s char comm[16]", "i pid_t pid")
WAKEUP = (*TASK, "i int prio", "i int target_cpu")
FIELDS = {  # Each is its code for the struct module, and its declaration.
    "sched:sched_switch": ("16s char prev_comm[16]", "i pid_t prev_pid", "i int prev_prio",
                           "q long prev_state", "16s char next_comm[16]", "i pid_t next_pid",
                           "i int next_prio"),
    "sched:sched_waking": WAKEUP,
    "sched:sched_wakeup": WAKEUP,
    "sched:sched_wakeup_new": WAKEUP,
    "sched:sched_migrate_task": (*TASK, "i int prio", "i int orig_cpu", "i int dest_cpu"),
    "sched:sched_stat_runtime": (*TASK, "Q u64 runtime"),
    "lock:contention_begin": ("Q void * lock_addr", "I unsigned int flags"),
    "lock:contention_end": ("Q void * lock_addr", "i int ret"),
    "lock:lock_acquire": ("I unsigned int flags", "16s char name[16]", "Q void * lockdep_addr"),
    "lock:lock_contended": ("16s char name[16]", "Q void * lockdep_addr"),
    "lock:lock_acquired": ("16s char name[16]", "Q void * lockdep_addr"),
}
SCHEDULER = ("sched:sched_switch", "sched:sched_waking", "sched:sched_wakeup_new",
             "sched:sched_migrate_task", "sched:sched_stat_runtime")


@dataclass
class Task:
    tid: int
    comm: bytes
    pid: int = 0  # Or 0 for a main thread.
    prio: int = 120
    cpu: int = 0


IDLE = Task(0, b"swapper")


def format_text(event: str, number: int) -> bytes:
    lines, offset = [f"name: {event.split(':')[1]}\nID: {number}\nformat:"], 0
    for position, each in enumerate((*COMMON, *FIELDS[event])):
        code, declaration = each.split(" ", 1)
        size = struct.calcsize(code)
        lines += [""] * (position == len(COMMON))
        lines.append(f"\tfield:{declaration};\toffset:{offset};\tsize:{size};"
                     f"\tsigned:{int(code in 'iq')};")
        offset += size
    flags = ", ".join(f'{{ {1 << bit:#x}, "{letter}" }}' for bit, letter in enumerate(STATES))
    shown = (f'"%s", REC->prev_state ? __print_flags(REC->prev_state, "|", {flags}) : "R"'
             if event == "sched:sched_switch" else '""')
    return "\n".join([*lines, "", f"print fmt: {shown}", ""]).encode()


def tracing_data(events: Sequence[str]) -> bytes:
    def sized(text: bytes) -> bytes:
        return struct.pack("<Q", len(text)) + text

    page = (b"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
            b"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
            b"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
            b"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n")
    systems = [event.split(":")[0].encode() + b"\0" + struct.pack("<I", 1)
               + sized(format_text(event, number)) for number, event in enumerate(events, 1)]
    return (b"\x17\x08Dtracing0.6\0\0\x08" + struct.pack("<I", 4096)
            + b"header_page\0" + sized(page) + b"header_event\0" + sized(b"\n")
            + struct.pack("<II", 0, len(events)) + b"".join(systems) + bytes(16))


class Trace:
    """Set `now_ns`, add what happened then, and so on. Events that it was not given are dropped."""

    def __init__(self, events: Sequence[str], cpus: int, functions: Sequence[str] = ()) -> None:
        self.now_ns = 10**9
        self.events = {event: number for number, event in enumerate(events, 1)}
        self.layouts = {event: struct.Struct("<" + "".join(
            each.split()[0] for each in (*COMMON, *FIELDS[event]))) for event in events}
        self.starts = {name: CODE_START + i * FUNCTION_BYTES for i, name in enumerate(functions)}
        self.rings: list[list[bytes]] = [[] for _ in range(cpus)]
        self.data = bytearray()
        for name, start in self.starts.items():
            self.side(RECORD_KSYMBOL, IDLE,
                      struct.pack("<QIHH", start, FUNCTION_BYTES, 1, 0) + padded(name))

    def add(self, cpu: int, data: bytes) -> None:
        self.rings[cpu].append(data)
        if len(self.rings[cpu]) >= ROUND_RECORDS:
            self.end_round()

    def end_round(self) -> None:
        for ring in self.rings:
            self.data += b"".join(ring)
            ring.clear()
        self.data += record(RECORD_FINISHED_ROUND, b"")

    def side(self, kind: int, task: Task, body: bytes) -> None:
        stamp = struct.pack("<iiQQQ", task.pid or task.tid, task.tid, self.now_ns, task.cpu, 1)
        self.add(task.cpu, record(kind, body + stamp))

    def map_kernel(self, start: int) -> None:
        self.side(RECORD_MMAP, IDLE, struct.pack("<iiQQQ", -1, 0, start, 16 << 20, start)
                  + padded("[kernel.kallsyms]_text"))

    def life(self, kind: int, task: Task) -> None:
        self.side(kind, task, struct.pack("<iiiiQ", task.pid or task.tid, task.pid or 1, task.tid,
                                          task.pid or 1, self.now_ns))

    def begin(self, task: Task) -> None:
        self.life(RECORD_FORK, task)
        self.side(RECORD_COMM, task, struct.pack("<ii", task.pid or task.tid, task.tid)
                  + task.comm + bytes(8 - len(task.comm) % 8))

    def fire(self, event: str, cpu: int, current: Task, *values: int | bytes,
             stack: Sequence[str] = ()) -> None:
        """`stack` is leaf first."""
        if not (number := self.events.get(event)):
            return
        raw = self.layouts[event].pack(number, 0, 0, current.tid, *values)
        raw += bytes(-(4 + len(raw)) % 8)
        body = struct.pack("<QQiiQQQ", number, CODE_START, current.pid or current.tid, current.tid,
                           self.now_ns, cpu, 1)
        if self.starts:
            body += struct.pack(f"<{len(stack) + 2}Q", len(stack) + 1, CONTEXT_KERNEL,
                                *(self.starts[name] + 8 for name in stack))
        self.add(cpu, record(RECORD_SAMPLE, body + struct.pack("<I", len(raw)) + raw))

    def switch(self, cpu: int, old: Task, state: str, new: Task, stack: Sequence[str] = ()) -> None:
        bit = 0 if state == "R" else 1 << STATES.index(state)
        self.fire("sched:sched_switch", cpu, old, old.comm, old.tid, old.prio, bit, new.comm,
                  new.tid, new.prio, stack=stack)

    def wake(self, cpu: int, waker: Task, task: Task, event: str = "sched:sched_waking") -> None:
        self.fire(event, cpu, waker, task.comm, task.tid, task.prio, task.cpu)

    def move(self, cpu: int, mover: Task, task: Task, to: int) -> None:
        self.fire("sched:sched_migrate_task", cpu, mover, task.comm, task.tid, task.prio, task.cpu,
                  to)
        task.cpu = to

    def write(self, path: Path) -> None:
        self.end_round()
        count = len(self.events)
        sample_type = SAMPLE_TYPE | (CALLCHAIN if self.starts else 0)
        ids = struct.pack(f"<{count}Q", *self.events.values())
        attrs = b"".join(
            struct.pack("<IIQQQQQ", TRACEPOINT, ATTR_BYTES, number, 1, sample_type, 0,
                        SAMPLE_ID_ALL).ljust(ATTR_BYTES, b"\0")
            + struct.pack("<QQ", HEADER_BYTES + 8 * (number - 1), 8)
            for number in self.events.values())
        start = HEADER_BYTES + len(ids) + len(attrs)
        formats = tracing_data(list(self.events))
        cpus = struct.pack("<II", len(self.rings), len(self.rings))
        first = start + len(self.data) + 32
        with path.open("wb") as out:
            out.write(struct.pack("<8s12Q", b"PERFILE2", HEADER_BYTES, ATTR_BYTES + 16,
                                  HEADER_BYTES + len(ids), len(attrs), start, len(self.data), 0, 0,
                                  1 << TRACING_DATA | 1 << CPU_COUNTS, 0, 0, 0) + ids + attrs)
            out.write(self.data)
            out.write(struct.pack("<4Q", first, len(formats), first + len(formats), len(cpus))
                      + formats + cpus)


@dataclass
class Cpu:
    task: Task = field(default_factory=lambda: IDLE)
    since_ns: int = 0
    queue: deque[Task] = field(default_factory=deque)


def write_schedule(path: Path, switches: int, cpus: int, threads: int,
                   events: Sequence[str] = SCHEDULER) -> None:
    """A machine whose threads sleep, wake each other, move and are preempted, at random."""
    dice = random.Random(1)
    trace = Trace(events, cpus)
    asleep = [Task(100 + i, f"pool{i // 4 % 16}".encode(), 100 + i // 4 * 4, 118 + i % 3, i % cpus)
              for i in range(threads)]
    for task in asleep:
        trace.begin(task)
        trace.now_ns += 1
    machine = [Cpu() for _ in range(cpus)]
    while switches:
        number = dice.randrange(cpus)
        cpu = machine[number]
        trace.now_ns += dice.randrange(1000, 20000)
        if asleep and dice.random() < 0.6:
            woken = asleep.pop(dice.randrange(len(asleep)))
            trace.wake(number, cpu.task, woken)
            trace.wake(number, cpu.task, woken, "sched:sched_wakeup")
            trace.now_ns += 1000
            if dice.random() < 0.1:
                trace.move(number, cpu.task, woken, (woken.cpu + 1) % cpus)
            machine[woken.cpu].queue.append(woken)
            trace.now_ns += 1000
        old = cpu.task
        if old is IDLE and not cpu.queue:
            continue
        state = "R" if old is IDLE else dice.choice("SSSDR" if cpu.queue else "SD")
        if old is not IDLE:
            trace.fire("sched:sched_stat_runtime", number, old, old.comm, old.tid,
                       trace.now_ns - cpu.since_ns)
            (cpu.queue if state == "R" else asleep).append(old)
        cpu.task, cpu.since_ns = cpu.queue.popleft() if cpu.queue else IDLE, trace.now_ns
        trace.switch(number, old, state, cpu.task)
        switches -= 1
    trace.write(path)
