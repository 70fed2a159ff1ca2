"""`report`: perf's text from perf's files, and sums that hold on made-up ones."""
import json
import os
import random
import re
import shlex
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pytest

import perf_data
from harness import CFLAGS, RECORDINGS, TESTS, Shell, truth
from tools.made_up_recording import PERIOD_NS, write_recording

PERF_RECORDINGS = {
    "flat": "-e cpu-clock:u --sample-cpu --all-cgroups",
    "fp": "-e cpu-clock:u -g",
    "dwarf": "-e cpu-clock:u --call-graph dwarf,512",
    "group": "-e {cpu-clock:u,page-faults:u}",
    "events": "-e cpu-clock:u,page-faults:u",
}

SAME_AS_PERF = {
    "flat": [
        "", "-n", "--sort comm,dso", "-s pid,cpu", "-s cgroup,sym", "-s srcfile", "-s period,sym",
        "-s +cpu", "-s time", "-F overhead,sample,period,sym", "-F sym,overhead -s comm",
        "-F +period", "--show-cpu-utilization --show-total-period", "-t , -n", "-w 10,4,5,6", "-q",
        "--comms second", "--comms calls,second", "--dsos calls", "--symbols shared,direct",
        "-S shared --percentage relative", "--time 50%/2", "--percent-limit 12", "-U", "recur",
        "--hierarchy", "--hierarchy -n -s comm,sym", "--dsos calls -s sym",
    ],
    "fp": [
        "", "--no-children", "-g none", "-g callee", "-G --no-children", "-g graph,10",
        "-g fractal,0", "-g fractal,0,callee --no-children", "-g folded,count",
        "-g folded --no-children", "-g graph,period -s comm", "-s sym --no-children", "-s dso",
        "--percent-limit 10", "--no-children --ignore-callees ^both$", "-n -t ; -g none",
        "--no-children -g none -s parent -p ^both$", "--no-children --max-stack 2",
    ],
    "dwarf": ["--no-inline --no-children -g none"],
    "group": ["", "--group -n", "-t ,"],
    "events": ["", "--group"],
}


@pytest.fixture(scope="module")
def by_perf(programs):
    """A folder with perf's recordings of the program `calls`."""
    if not shutil.which("perf"):
        pytest.skip("needs stock perf to compare with")
    with tempfile.TemporaryDirectory(prefix="dwell-test-") as folder:
        sh = Shell(Path(folder), programs)
        sh.run("cc", *CFLAGS, "-fno-omit-frame-pointer", "-static", "-nostartfiles", "-Wl,-e,main",
               "-o", "calls", TESTS / "programs" / "calls.c")
        for name, flags in PERF_RECORDINGS.items():
            sh.run("perf", "record", "--no-bpf-event", "-o", name, *flags.split(), "./calls")
        yield sh


def without_ties(text):
    """A report's lines, leaving open only the order of rows and branches of equal weight."""
    lines = [line for line in text.splitlines() if not line.startswith(("# Health:", "# (Tip:"))]
    while lines[-1] in ("", "#"):
        lines.pop()
    blocks, weights = [], []
    for line in lines:
        if row := re.match(r"#.*| {1,10}\d+\.\d\d%(?= )|  \[", line):
            weights.append(row[0])
            blocks.append([line])
        elif line:
            blocks[-1].append(line.replace("|", " "))
    return weights, sorted([block[0], *sorted(block[1:])] for block in blocks)


@pytest.mark.perf("6.1")
@pytest.mark.root
@pytest.mark.parametrize("recording, flags", [
    (recording, flags) for recording, lines in SAME_AS_PERF.items() for flags in lines])
def test_text_is_perfs(by_perf, recording, flags):
    words = ("report", "--stdio", "-i", recording, *shlex.split(flags))
    theirs, ours = by_perf.run("perf", *words).stdout, by_perf.dwell(*words).stdout
    assert "%" in ours
    assert without_ties(ours) == without_ties(theirs), f"{ours}\nperf:\n{theirs}"


def rows(sh, *flags):
    """The first table, as lists of cells."""
    text = sh.dwell("report", "-q", "-t", "\t", *flags).stdout.split("\n\n\n")[0]
    return [[cell.strip() for cell in line.split("\t")] for line in text.splitlines()]


@pytest.mark.perf("6.1")
@pytest.mark.root
def test_inlined_code_counts_for_its_host_and_gets_a_row(by_perf):
    def shares(*flags):
        table = rows(by_perf, "-g", "none", "-s", "sym", *flags)
        return {name: (float(children[:-1]), float(own[:-1])) for children, own, name in table}

    found = shares("-i", "dwarf")
    assert found["[.] spin (inlined)"][0] > 95 and found["[.] spin (inlined)"][1] == 0
    assert found["[.] shared"][1] > 50
    assert "[.] spin (inlined)" in shares("-i", "fp", "--inline")
    assert "[.] spin (inlined)" not in shares("-i", "dwarf", "--no-inline")
    assert rows(by_perf, "-i", "flat", "-s", "srcline")[0][1].startswith("workload.h:")
    lines = by_perf.dwell("report", "-i", "dwarf", "-g", "srcline").stdout
    assert re.search(r"--both calls\.c:\d+$", lines, re.M)


def made_up(sh, *stacks, threads=((10, 10, "app"),)):
    """Writes perf.data from lines such as "3 main parse", or "3 1 main" for the second thread."""
    samples, names = [], {}
    for line in stacks:
        count, *words = line.split(" ")
        thread = int(words.pop(0)) if words[0].isdigit() else 0
        samples += [(thread, [names.setdefault(word, len(names)) for word in words])] * int(count)
    write_recording(sh / "perf.data", list(names), threads, samples)


def graph_of(sh, function, *flags):
    text = sh.dwell("report", "-q", "-s", "comm,sym", "-S", function, *flags).stdout
    return "\n".join(line.rstrip() for line in text.splitlines()[1:]).strip("\n")


@pytest.mark.statistical
def test_each_style_of_call_graph(sh):
    made_up(sh, "5 main run parse lex", "3 main run parse", "1 main run emit", "1 main")
    assert graph_of(sh, "run") == """\
            |
            ---run
               |
               |--80.00%--parse
               |          |
               |           --50.00%--lex
               |
                --10.00%--emit"""
    assert graph_of(sh, "run", "-g", "fractal,20") == """\
            |
            ---run
               |
               |--88.89%--parse
               |          |
               |           --100.00%--lex
                --11.11%--[...]"""
    assert graph_of(sh, "run", "-g", "flat,20,count") == """\
           5
                run
                parse
                lex

           3
                run
                parse"""
    assert graph_of(sh, "run", "-g", "folded,0,2") == "50.00% run;parse;lex\n30.00% run;parse"
    assert graph_of(sh, "parse", "-g", "folded,callee,period") == f"{8 * PERIOD_NS} parse;run;main"


@pytest.mark.statistical
def test_binaries_and_functions_choose_rows_where_callees_count(sh):
    made_up(sh, "5 main run lex", "3 main run", "2 main")
    flags = ("-g", "none", "-s", "comm,sym", "-S", "run")
    assert rows(sh, *flags) == [["80.00%", "30.00%", "app"]]
    assert rows(sh, *flags, "--percentage", "relative") == [["100.00%", "37.50%", "app"]]
    assert rows(sh, *flags, "--no-children") == [["30.00%", "app"]]


@pytest.mark.statistical
def test_verbose_tells_apart_binaries_of_one_name(sh):
    program = sh.program("split")
    sh.run("sh", "-c", f"mkdir a b && cp {program} a/twin && cp {program} b/twin")
    sh.dwell("record", "-e", "cpu-clock:u", "sh", "-c", "a/twin 20; b/twin 20")
    assert [row[1] for row in rows(sh, "-s", "dso")].count("twin") == 1
    paths = {row[1] for row in rows(sh, "-v", "-s", "dso")}
    assert {f"{sh.folder}/a/twin", f"{sh.folder}/b/twin"} <= paths


def test_threads_and_processes(sh):
    made_up(sh, "5 0 f", "3 1 f", "2 2 f", threads=[(10, 10, "a"), (10, 11, "b"), (12, 12, "c")])
    flags = ("-g", "none", "--no-children", "-s")
    assert rows(sh, *flags, "tid") == [["50.00%", "10:a"], ["30.00%", "11:b"], ["20.00%", "12:c"]]
    assert rows(sh, *flags, "tgid") == [["80.00%", "10:a"], ["20.00%", "12:c"]]
    assert rows(sh, *flags, "comm", "--pid", "10") == [["50.00%", "a"], ["30.00%", "b"]]
    assert rows(sh, *flags, "comm", "--tid", "11,12") == [["30.00%", "b"], ["20.00%", "c"]]


@pytest.mark.parametrize("seed", range(3))
def test_every_view_adds_up_to_the_same_total(sh, seed):
    dice = random.Random(seed)
    samples = [(dice.randrange(3), [dice.randrange(6) for _ in range(dice.randint(1, 9))])
               for _ in range(700)]
    write_recording(sh / "perf.data", [f"f{i}" for i in range(6)],
                    [(10, 10 + i, f"t{i}") for i in range(3)], samples)
    total = len(samples) * PERIOD_NS
    for keys in ("comm", "sym", "tid,dso,sym", "srcline", "time,cpu", "parent"):
        for children in ("--children", "--no-children"):
            table = rows(sh, "-g", "none", children, "-F", "period", "-s", keys)
            assert sum(int(row[0]) for row in table) == total
    for order, step in (("caller", 1), ("callee", -1)):
        text = sh.dwell("report", "-s", "comm", "-g", f"folded,0,count,{order}").stdout
        seen = Counter()
        for count, stack in re.findall(r"^(\d+) (\S+)$", text, re.M):
            seen[stack] += int(count)
        assert seen == Counter(";".join(f"f{i}" for i in stack[::step]) for _, stack in samples)
    for children, _, name in rows(sh, "-g", "none", "-s", "sym"):
        inside = sum(int(name[-1]) in stack for _, stack in samples)
        assert children == f"{100 * inside / len(samples):.2f}%"
    nested = sh.dwell("report", "-g", "none", "--hierarchy", "-n", "-s", "comm,sym").stdout
    assert sum(map(int, re.findall(r"% +(\d+)", nested))) == 2 * len(samples)
    folded = sh.dwell("export", "--format", "folded").stdout
    assert sum(int(line.split()[-1]) for line in folded.splitlines()) == total
    assert sum(sample.period for sample in sh.samples()) == total
    compared = sh.dwell("diff", "-q", "-p", "-t", ",", "perf.data", "perf.data").stdout
    assert sum(int(line.split(",")[1]) for line in compared.splitlines()) == total


def test_deep_stacks(sh):
    made_up(sh, f"3 main {'down ' * 7998}bottom", f"1 main {'down ' * 4000}aside")
    text = sh.dwell("report", "-s", "comm").stdout
    assert text.count("down\n") == 7998 and "--25.00%--aside" in text
    assert ["100.00%", "0.00%", "[k] down"] in rows(sh, "-g", "none", "-s", "sym")


@pytest.mark.parametrize("flags", [
    "", "-g folded", "-g flat", "--hierarchy", "-t ;", "-w 9,9,3,3,9", "-s pid,srcline"])
def test_hostile_names_stay_text(sh, flags):
    made_up(sh, "1 main é\033[2J;\nx", threads=[(10, 10, "a\r\033]0;\a")])
    text = sh.dwell("report", *flags.split(), errors=None).stdout.decode()
    assert not re.search(r"[\0-\t\v-\x1f]|^x", text, re.M)
    assert r"é\x1b" in text
    if flags == "-t ;":
        assert {line.count(";") for line in text.splitlines() if "[k]" in line} == {4}
    if flags == "-g folded":
        assert r"100.00% main;é\x1b[2J:\x0ax" in text


def test_wide_columns_keep_their_figures(sh):
    made_up(sh, "1 main")
    done = sh.dwell("report", "-q", "-g", "none", "-F", "overhead,symbol_size", "-w", "90,90")
    assert done.stdout.split() == ["100.00%", "256"]


def test_code_in_no_binary_can_be_chosen(sh):
    made = perf_data.Builder()
    made.event()
    (sh / "perf.data").write_bytes(made.file(
        made.mmap(10, 0x1000, 0x1000, b"/none/app"), made.sample(1, ip=0x1010),
        made.sample(2, ip=0x9000)))
    assert rows(sh, "--dsos", "[unknown]", "-s", "sym") == [["50.00%", "[.] 0x0000000000009000"]]


def test_branches(sh):
    def branch(source, target, mispredicted, cycles):
        return made.pack("QQ", source, target) + made.bit_fields(
            (mispredicted, 1), (not mispredicted, 1), (0, 2), (cycles, 16))

    made = perf_data.Builder()
    made.event(fields=perf_data.BRANCH_STACK)
    branches = made.pack("Q", 4) + branch(0x1010, 0x5020, 0, 7) * 3 + branch(0x5030, 0x1040, 1, 0)
    (sh / "perf.data").write_bytes(made.file(
        made.comm(10, b"app"), made.mmap(10, 0x1000, 0x1000, b"/none/app"),
        made.mmap(10, 0x5000, 0x1000, b"/none/lib"), made.sample(1, period=99, more=branches)))
    assert rows(sh) == [
        ["75.00%", "app", "app", "[.] 0x0000000000000010", "[.] 0x0000000000000020", "7"],
        ["25.00%", "app", "lib", "[.] 0x0000000000000030", "[.] 0x0000000000000040", "-"]]
    assert rows(sh, "-s", "dso_to,mispredict,in_tx") == [["75.00%", "lib", "N", "."],
                                                         ["25.00%", "app", "Y", "."]]
    assert rows(sh, "--no-branch-stack", "-F", "period,dso") == [["99", "app"]]


def test_tracepoint_fields_are_a_key(sh):
    table = rows(sh, "-f", "-i", RECORDINGS / "kprobe.perf.data", "-g", "none", "-s", "trace")
    assert table[0][-1].endswith("ret=0x6")


def test_kvm_shows_the_sides_that_it_is_asked_for(sh):
    def report(*sides):
        return sh.dwell("kvm", *sides, "--guestkallsyms", RECORDINGS / "guest.kallsyms", "report",
                        "-f", "-i", RECORDINGS / "x86-kvm-both-cpu-clock.perf.data",
                        "--show-cpu-utilization").stdout

    both = report("--host", "--guest")
    assert "usr  guest sys  guest usr  Command" in both and "[k] " in both
    assert re.search(r"72.95% +0.00% +0.00% +72.95% +0.00% .*\[g\] guest_hot$", both, re.M)
    assert "[k] " not in report("--guest") and "[g] " not in report("--host", "--no-guest")


@pytest.mark.statistical
@pytest.mark.root
def test_waits_by_wall_time_reason_and_waker(sh):
    real = truth(sh.dwell("record", "-g", "--off-cpu", sh.program("waits")).stdout)
    flags = ("-g", "none", "--comms", "waiter")
    times = {row[-1]: [float(cell) for cell in row[2:5]]
             for row in rows(sh, *flags, "--wall", "-s", "sym")}
    assert sum(times["[.] main"]) == pytest.approx(1000 * real["wall_s"], rel=0.25)
    running, blocked, _ = times["[.] long_sleep"]
    assert blocked > 10 * running
    running, blocked, _ = times["[.] compute"]
    assert running > 10 * blocked

    table = rows(sh, *flags, "--no-children", "-s", "reason,waker")
    waits = {(row[3], row[4]): (float(row[1]), float(row[2])) for row in table}
    assert waits["lock", "holder in hold_lock"][0] > 0 and waits["sleep", "[timer]"][0] > 0
    assert waits.get(("waiting for a CPU", "[none]"), (0, 0))[0] == 0
    total = sum(s.period for s in sh.samples() if s.comm == "waiter" and s.event == "offcpu-time")
    assert sum(map(sum, waits.values())) == pytest.approx(total / 1e6, abs=0.1 * len(waits))


def test_health_is_in_every_report(sh):
    made_up(sh, "1234 main")
    assert re.search(r"^# Health: 1,234 samples", sh.dwell("report").stdout, re.M)
    assert json.loads(sh.dwell("report", "--health", "--json").stdout)["lost_samples"] == 0
    assert "1,234" in sh.dwell("report", "--health").stdout


def test_an_empty_report_says_why(sh):
    made_up(sh)
    assert "too soon to be sampled" in sh.dwell("report").stderr
    made_up(sh, "2 main")
    assert "none of the 2 samples" in sh.dwell("report", "--comms", "other").stderr


def test_periods_that_overflow_are_refused(sh):
    made = perf_data.Builder()
    made.event()
    (sh / "perf.data").write_bytes(made.file(*(made.sample(t, period=2**63) for t in (1, 2))))
    assert "more than 64 bits" in sh.refused("report")


@pytest.mark.parametrize("flags, said", [
    ("-s symbl", "did you mean 'symbol'"),
    ("-F overhead,zzzzzz", "the keys are comm"),
    ("-F ,", "names no column"),
    ("-g sideways", "graph|fractal"),
    ("-g graph", "record -g"),
    ("--wall", "record --off-cpu"),
    ("-s reason", "record --off-cpu"),
    ("-s mispredict", "record -b"),
    ("--ignore-callees (", "not a regular expression"),
    ("--percent-limit -1", "not a percentage"),
    ("--percentage half", "relative or absolute"),
    ("-t .", "cannot separate"),
    ("--json", "--health"),
    ("-S main,file://names", "one name on each line"),
    ("-S file:///dev/null", "holds no names"),
    ("--mem-mode", "dwell script"),
    ("one two", "unexpected 'two'"),
])
def test_mistakes_get_one_line(sh, flags, said):
    made = perf_data.Builder()
    made.event()
    (sh / "perf.data").write_bytes(made.file(made.sample(1)))
    assert said in sh.refused("report", *flags.split())


def test_a_filter_takes_names_from_a_file(sh):
    def shown(names):
        return sh.dwell("report", "-f", "-i", RECORDINGS / "dwell-v1.perf.data", "-q", "-g", "none",
                        "-s", "sym", "-S", names).stdout

    (sh / "names").write_bytes(b"\xef\xbb\xbfmain\r\n\r\n_start\r\n")
    assert shown("file://names") == shown("main,_start") != shown("main")


def on_terminal(sh, *flags, **env):
    """What `report --stdio` sends to a terminal."""
    ours, theirs = os.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as keep_open:
        sh.dwell("report", "--stdio", *flags, stdout=keep_open, env={"TERM": "xterm", **env})
        os.write(theirs, b"END")
        text = b""
        while not text.endswith(b"END"):
            text += screen.read(65536)
    return text.decode()


def test_a_terminal_gets_colours_and_a_pager(sh):
    made_up(sh, "2 main")
    text = on_terminal(sh, PAGER="sed s/^/paged:/")
    assert "paged:# Samples: 2" in text and "\033[31m 100.00%\033[m" in text
    assert "paged:" not in on_terminal(sh, PAGER="sed s/^/paged:/", PERF_PAGER="cat")
    assert "\033" not in on_terminal(sh, PAGER="cat", NO_COLOR="1")
    assert "100.00%" in on_terminal(sh, PAGER="no-such-pager")
    assert "\033" not in sh.dwell("report", env={"TERM": "xterm", "PAGER": "false"}).stdout
    assert "\033[31m" in sh.dwell("report", "--stdio-color").stdout


def test_leaving_the_pager_early_is_no_failure(sh):
    made_up(sh, f"1 {' '.join(f'f{i}' for i in range(500))}")
    assert "To display" in on_terminal(sh, PAGER="head -1")
