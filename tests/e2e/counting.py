"""Parses what `stat` prints, and builds the sysfs trees of machines that no emulator offers.

The trees follow the kernel's Documentation/ABI/testing/sysfs-bus-event_source-devices-*.
"""
import json
import re
import struct

INTEL_FORMAT = {
    "event": "config:0-7", "umask": "config:8-15", "edge": "config:18", "any": "config:21",
    "inv": "config:23", "cmask": "config:24-31", "offcore_rsp": "config1:0-63",
    "ldlat": "config1:0-15",
}
IMC_EVENTS = {
    "cas_count_read": "event=0x04,umask=0x03", "cas_count_read.scale": "6.103515625e-5",
    "cas_count_read.unit": "MiB",
}
SOFTWARE = 1  # A PMU of this type really counts, and its "event" 2 is page faults.
ABSENT = 4000  # No kernel has a PMU of this type or above.


def write_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


def pmu(name, kind, formats, events=None, **files):
    files = {"type": kind, **files, **{f"format/{key}": text for key, text in formats.items()},
             **{f"events/{key}": text for key, text in (events or {}).items()}}
    return {f"bus/event_source/devices/{name}/{key}": text for key, text in files.items()}


def machine(sh, *pmus, sockets=(0,)):
    """The environment for a machine with these PMUs, and a CPU in each of these sockets."""
    files = {"devices/system/cpu/online": f"0-{len(sockets) - 1}"}
    for cpu, socket in enumerate(sockets):
        files[f"devices/system/cpu/cpu{cpu}/topology/physical_package_id"] = socket
    for one in pmus:
        files.update(one)
    write_tree(sh / "sys", files)
    return {"DWELL_SYSFS": str(sh / "sys")}


def broadwell_server(sh):
    small = {"event": "config:0-7", "umask": "config:8-15"}
    return {"LIBPFM_FORCE_PMU": "bdw_ep", **machine(
        sh,
        pmu("cpu", 4, INTEL_FORMAT, {"mem-loads": "event=0xcd,umask=0x1,ldlat=3"}),
        pmu("power", ABSENT, {"event": "config:0-7"},
            {"energy-pkg": "event=0x02", "energy-pkg.unit": "Joules",
             "energy-pkg.scale": "2.3283064365386962890625e-10"}, cpumask=0),
        *(pmu(f"uncore_imc_{n}", ABSENT + 1 + n, small, IMC_EVENTS, cpumask=0) for n in (0, 1, 10)),
    )}


def attributes(text):
    """The fields of each attribute that -vv printed."""
    found = []
    for line in text.splitlines():
        if line.startswith("perf_event_attr:"):
            found.append({})
        elif found and (field := re.fullmatch(r"  (\w+|\{.*\}) {2,}(0x[0-9a-f]+|\d+)", line)):
            found[-1][field[1].strip("{ }").split()[-1]] = int(field[2], 0)
    return found


def rows(text):
    """The objects that -j printed. "count" is a number, or "<not counted>" and the like."""
    found = [json.loads(line) for line in text.splitlines() if '"counter-value"' in line]
    for row in found:
        value = row["counter-value"]
        row["count"] = value if value.startswith("<") else float(value)
    return found


def counts(sh, *words, **options):
    """Runs `dwell stat -j`; returns the count of each event."""
    text = sh.dwell("stat", "-j", *words, **options).stderr
    return {row["event"]: row["count"] for row in rows(text)}


def columns(text):
    """The count of each event in the layout for people."""
    lines = re.findall(r"^ +(<[a-z ]+>|[\d.]+) (?:\S{2,6} +| {5})(\S+)(?: |$)", text, re.M)
    return {name: value for value, name in lines if name != "time"}


def writes(count):
    """A command that calls write() exactly this often."""
    return ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={count}", "status=none"]


def record_counts(sh, counted, seconds=2, **options):
    """Writes a perf.data in which events of these names have these counts.

    A count is a number, or that and the part of the time for which it ran. Lists of counts, one
    for each CPU, make it a recording of the whole machine.
    """
    thread_map, stat, stat_round = 73, 76, 77
    events = [word for name in counted for word in ("-e", f"dummy/name='{name}'/")]
    data = sh.dwell("stat", "record", "-o", "-", *events, "true", errors=None, **options).stdout
    by_cpu = isinstance(next(iter(counted.values())), list)
    time_ns, values = int(seconds * 1e9), iter(counted.values())
    out, at = bytearray(data[:16]), 16
    while at < len(data):
        kind, _, size = struct.unpack_from("IHH", data, at)
        record = bytearray(data[at:at + size])
        at += size
        if kind == thread_map and by_cpu:
            struct.pack_into("q", record, 16, -1)
        elif kind == stat_round:
            struct.pack_into("Q", record, 16, time_ns)
        if kind != stat:
            out += record
            continue
        for cpu, count in enumerate(next(values)) if by_cpu else [(-1, next(values))]:
            value, share = count if isinstance(count, tuple) else (count, 1)
            struct.pack_into("iIQQQ", record, 16, cpu, 0, value, time_ns, int(time_ns * share))
            out += record
    (sh / "perf.data").write_bytes(out)
