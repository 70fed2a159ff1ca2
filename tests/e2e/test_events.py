"""The event language, `list` and `doctor`."""
import json
import os

import pytest

from counting import (ABSENT, INTEL_FORMAT, SOFTWARE, attributes, broadwell_server, counts, machine,
                      pmu, rows, writes)

IDENTITY = {"type", "config", "config1", "config2", "bp_type", "pinned", "exclusive", "precise_ip",
            "exclude_user", "exclude_kernel", "exclude_hv", "exclude_idle", "exclude_host",
            "exclude_guest"}
needs_x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="libpfm4 knows one ISA")


def encode(sh, events, *words, env=None):
    text = sh.dwell("stat", "-vv", "-e", events, *words, "true", env=env, status=None).stderr
    assert attributes(text), text
    return attributes(text)


def configs(sh, events, *words, env=None):
    return [(one.get("type", 0), one.get("config", 0), one.get("config1", 0))
            for one in encode(sh, events, *words, env=env)]


@pytest.mark.root
@pytest.mark.perf("6.1")
@pytest.mark.parametrize("event", """
    cycles instructions:u branches:k branch-misses ref-cycles:pp idle-cycles-backend cs:uk cs:h
    cs:G cs:H cs:uG cs:GH cs:I cs:D cs:e faults task-clock {cs:k,faults}:u {cs,faults}:D
    L1-dcache-load-misses l1d-write-miss LLC-prefetches dTLB-stores branch-loads iTLB node-misses
    r1a8 r1a8:u software/config=3,config1=5,config2=0x6/u cs/period=10,name=x/
    mem:0x1000 mem:0x1000/8:w mem:0x1000:rw:u syscalls:sys_enter_write syscalls:sys_enter_writ?:u
""".split())
def test_attribute_is_perfs(sh, event):
    theirs = attributes(sh.run("perf", "stat", "-vv", "-e", event, "true").stderr)[0]
    assert encode(sh, event)[0] == {key: theirs[key] for key in IDENTITY & theirs.keys()}


@pytest.mark.parametrize("event, config, config1", [
    ("cpu/event=0x2e,umask=0x41/", 0x412e, 0),
    ("cpu/event=0x3c,edge,inv,cmask=2/u", 0x284003c, 0),
    ("cpu/event=0xb7, umask=1, offcore_rsp=0x3fbfc00091/", 0x1b7, 0x3fbfc00091),
    ("mem-loads", 0x1cd, 3),
    ("cpu/MEM-LOADS,ldlat=30/", 0x1cd, 30),
    ("cpu/r1a8/", 0x1a8, 0),
    pytest.param("sq_misc.split_lock", 0x10f4, 0, marks=needs_x86),
    pytest.param("SQ_MISC:SPLIT_LOCK", 0x10f4, 0, marks=needs_x86),
    pytest.param("cpu/sq_misc.split_lock,cmask=1/", 0x10010f4, 0, marks=needs_x86),
    pytest.param("offcore_response.all_data_rd.llc_miss.remote_dram", 0x1b7, 0x638000091,
                 marks=needs_x86),
])
@pytest.mark.libraries
def test_encodings_on_a_broadwell_server(sh, event, config, config1):
    assert configs(sh, event, env=broadwell_server(sh)) == [(4, config, config1)]


def test_a_field_may_be_split_and_lie_in_config2(sh):
    env = machine(sh, pmu("cpu", 4, {"event": "config:0-7,32-35", "mode": "config2:4-5,60"}))
    [event] = encode(sh, "cpu/event=0x28f,mode=6/", env=env)
    assert (event["config"], event["config2"]) == (0x20000008f, 1 << 60 | 2 << 4)


@pytest.mark.root
@pytest.mark.parametrize("event", ["uncore_imc/cas_count_read/", "imc/cas_count_read/",
                                   "cas_count_read", "uncore_imc_*/event=4,umask=3/"])
def test_an_uncore_event_is_opened_on_every_instance_and_shown_once(sh, event):
    env = broadwell_server(sh)
    assert configs(sh, event, env=env) == [(ABSENT + n, 0x304, 0) for n in (1, 2, 11)]
    assert counts(sh, "-e", event, "true", env=env) == {event: "<not supported>"}
    assert len(counts(sh, "--no-merge", "-e", event, "true", env=env)) == 3


def test_instances_add_up_and_are_scaled(sh):
    aliases = {"pages": "event=2", "pages.scale": "0.5", "pages.unit": "pairs"}
    env = machine(sh, *(pmu(f"toy_{n}", SOFTWARE, {"event": "config:0-7"}, aliases)
                        for n in range(4)))
    text = sh.dwell("stat", "-j", "-e", "{toy/pages/u,toy/event=2/u},faults:u", "true", env=env)
    scaled, plain, faults = rows(text.stderr)
    assert faults["count"] > 0
    assert (scaled["count"], scaled["unit"]) == (2 * faults["count"], "pairs")
    assert plain["count"] == 4 * faults["count"]


@pytest.mark.root
def test_each_kind_of_core_gets_its_own_event(sh):
    env = machine(sh,
                  pmu("cpu_core", ABSENT, INTEL_FORMAT, {"instructions": "event=0xc0"}, cpus=0),
                  pmu("cpu_atom", ABSENT + 1, INTEL_FORMAT, cpus=1), sockets=(0, 0))
    core, atom = ABSENT << 32, ABSENT + 1 << 32
    assert configs(sh, "{cycles,instructions}", env=env) == [
        (0, core, 0), (0, core | 1, 0), (0, atom, 0), (0, atom | 1, 0)]
    assert configs(sh, "cpu_atom/LLC-loads/,r3c", env=env) == [
        (3, atom | 2, 0), (ABSENT, 0x3c, 0), (ABSENT + 1, 0x3c, 0)]

    def names(*words):
        return list(counts(sh, "-e", "cycles:u,cs", *words, "true", env=env))

    assert names() == ["cpu_core/cycles/u", "cpu_atom/cycles/u", "cs"]
    assert names("--cputype", "atom") == ["cpu_atom/cycles/u", "cs"]
    assert names("--hybrid-merge") == ["cycles:u", "cs"]


def test_an_alias_may_leave_a_term_to_the_user(sh):
    env = machine(sh, pmu("hv", ABSENT, {"event": "config:0-7", "core": "config:8-15"},
                          {"busy": "event=1,core=?"}))
    assert configs(sh, "hv/busy,core=2/", env=env) == [(ABSENT, 0x201, 0)]
    assert "term 'core' is required" in sh.refused("stat", "-e", "hv/busy/", "true", env=env)


VENDOR_FILE = json.dumps({"Header": {}, "Events": [
    {"EventName": "OFFCORE_RESPONSE.ALL_DATA_RD.LLC_MISS.REMOTE_DRAM", "EventCode": "0xB7, 0xBB",
     "UMask": "0x01", "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x063BC00091"},
    {"EventName": "NEW.STALLS", "EventCode": "0XA3", "UMask": "0x0C", "CounterMask": "12",
     "Invert": "1", "MSRIndex": "0", "BriefDescription": "Stalls of a new kind"},
    {"EventName": "INST_RETIRED.ANY", "EventCode": "0x00", "UMask": "0x01"},
    {"EventName": "UNC_M_NEW", "EventCode": "0x5", "Unit": "iMC", "Filter": "na"},
    {"MetricName": "IPC"},
]}, indent=1)


@pytest.mark.parametrize("saved", [
    VENDOR_FILE.encode(), VENDOR_FILE.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    VENDOR_FILE.encode("utf-16"), json.dumps(json.loads(VENDOR_FILE)["Events"]).encode(),
    VENDOR_FILE.replace(': "', ': " ').replace('",', ' ",').encode(),
], ids=["clean", "windows", "utf-16", "bare-array", "padded"])
def test_a_vendors_file_gives_names(sh, saved):
    (sh / "events.json").write_bytes(saved)
    names = ("offcore_response.all_data_rd.llc_miss.remote_dram,New.Stalls,inst_retired.any,"
             "unc_m_new")
    env = broadwell_server(sh)
    assert configs(sh, names, "--events-file", "events.json", env=env) == [
        (4, 0x1b7, 0x63bc00091), (4, 0xc800ca3, 0), (4, 0xc0, 0),
        *((ABSENT + n, 5, 0) for n in (1, 2, 11))]
    listed = sh.dwell("list", "--events-file", "events.json", "--details", "new.", env=env).stdout
    assert "Stalls of a new kind" in listed and "cpu/event=0xa3,umask=0xc," in listed


@pytest.mark.parametrize("text, words", [
    ("", "not JSON"), (VENDOR_FILE[:200], "not JSON"), ("[1, null]", "lists no events"),
    ('[{"EventName": "A", "EventCode": "soon"}]', "EventCode of A"),
])
def test_a_bad_vendor_file_is_refused(sh, text, words):
    (sh / "events.json").write_text(text)
    assert words in sh.refused("stat", "--events-file", "events.json", "true")


@pytest.mark.parametrize("event, words", [
    ("cylces", "did you mean 'cycles'?"),
    ("cs,L1-dcache-lods", "did you mean 'L1-dcache-loads'?"),
    pytest.param("sq_misc.splitlock", "did you mean 'sq_misc.split_lock'?", marks=needs_x86),
    ("cpu/evnt=1/", "unknown term 'evnt'; did you mean 'event'?"),
    ("uncore_imc/cas_count_red/", "did you mean 'cas_count_read'?"),
    ("uncore_imx/event=1/", "no PMU 'uncore_imx'; did you mean 'uncore_imc'?"),
    ("cpu/umask=0x100/", "term 'umask': 0x100 does not fit its 8 bits"),
    ("cpu/event=soon/", "'soon' is not a whole number"),
    ("cs/call-graph=magic/", "'magic' is not a method"),
    ("cs:x", "unknown modifier 'x'"),
    ("cs:pppp", "the most precise is :ppp"),
    ("mem:0x10:wx", "not a kind of access"),
    ("cpu/event=1", "expected a closing '/'"),
    ("{cs,faults", "expected '}'"),
    ("cs,,faults", "expected an event at ',faults'"),
    pytest.param("sched_switch", "did you mean 'sched:sched_switch'?", marks=pytest.mark.root),
    pytest.param("sched:sched_swich", "did you mean 'sched:sched_switch'?", marks=pytest.mark.root),
])
def test_a_mistake_is_pointed_at(sh, event, words):
    assert words in sh.refused("stat", "-e", event, "touch", "ran", env=broadwell_server(sh))
    assert not (sh / "ran").exists()


def test_a_missing_pmu_is_named(sh):
    line = sh.refused("stat", "-e", "cpu/event=0x2e,umask=0x41/", "true", env=machine(sh))
    assert "no PMU 'cpu'" in line


@pytest.mark.root
def test_filters_apply_to_the_event_before_them(sh):
    write = "syscalls:sys_enter_write"
    text = sh.dwell("stat", "-j", "-e", write, "--filter", "count == 1", "--filter", "fd == 1",
                    "-e", write, "--filter", "count > 1", *writes(7)).stderr
    assert [row["count"] for row in rows(text)] == [7, 0]
    assert "filter 'nope == 1'" in sh.refused("stat", "-e", write, "--filter", "nope == 1", "true")
    assert "takes no filter" in sh.refused("stat", "-e", "cs", "--filter", "fd == 1", "true")


def listed(sh, *words, env=None):
    return {one["EventName"]: one
            for one in json.loads(sh.dwell("list", "--json", *words, env=env).stdout)}


@pytest.mark.root
@pytest.mark.alone  # The probes of other tests would come and go in the list.
def test_list_by_category_glob_and_substring(sh):
    everything = listed(sh)
    for words, kinds in [("hw hardware", {"Hardware event"}),
                         ("sw software", {"Software event", "Tool event"}),
                         ("cache hwcache", {"Hardware cache event"}),
                         ("tracepoint", {"Tracepoint event"}),
                         ("pmu", {"Kernel PMU event", "Vendor event"})]:
        for word in words.split():
            assert list(listed(sh, word)) == [name for name, one in everything.items()
                                              if one["EventType"] in kinds]
    assert list(listed(sh, "sched:*")) == [name for name in everything if name.startswith("sched:")]
    assert {"sched:sched_switch", "context-switches"} <= listed(sh, "SWITCH").keys()
    assert "  context-switches OR cs" + " " * 29 + "[Software event]\n" in sh.dwell("list").stdout
    assert "pid_t prev_pid" in sh.dwell("list", "--details", "sched:sched_switch").stdout
    assert "no event matches" in sh.dwell("list", "no-such-thing").stderr


@needs_x86
def test_list_shows_aliases_once_and_the_vendors_names(sh):
    found = listed(sh, "pmu", env=broadwell_server(sh))
    assert [name for name in found if "cas_count" in name] == ["uncore_imc/cas_count_read/"]
    assert "split lock" in found["sq_misc.split_lock"]["BriefDescription"].lower()


def test_list_goes_on_without_tracefs(sh):
    done = sh.dwell("list", env={"DWELL_TRACEFS": str(sh / "none")})
    assert "task-clock" in done.stdout and "left out" in done.stderr


@pytest.mark.guest_only
def test_tracefs_is_mounted_privately(sh):
    script = (f"umount -a -t tracefs; {sh.tool} stat -x, -e syscalls:sys_enter_exit_group true"
              " && ! grep tracefs /proc/self/mounts")
    assert sh.run("unshare", "-m", "sh", "-c", script).stderr.startswith("1,,syscalls:")


@pytest.mark.parametrize("unprivileged", [False, True])
def test_doctor_agrees_with_what_works(sh, unprivileged):
    findings = json.loads(sh.dwell("doctor", "--json", unprivileged=unprivileged).stdout)
    for finding in findings.values():
        assert finding["available"] or (finding["cause"] and finding["remedy"])
    for key, event in [("own_processes", "cs:u"), ("kernel_side", "cs:k"),
                       ("hardware_counters", "cycles:u"), ("tracepoints", "sched:sched_switch")]:
        done = sh.dwell("stat", "-e", event, "true", status=None, unprivileged=unprivileged)
        works = done.returncode == 0 and "<not supported>" not in done.stderr
        assert findings[key]["available"] == works, key
    text = sh.dwell("doctor", unprivileged=unprivileged).stdout
    assert text.count("  fix: ") == sum(not one["available"] for one in findings.values())
