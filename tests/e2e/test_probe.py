"""`probe`, in programs and in the kernel."""
import os
import re
import shutil
import socket
import sys
from pathlib import Path

import pytest

from counting import counts
from harness import TESTS

pytestmark = pytest.mark.root
GROUP = f"test{os.getpid()}"  # Probes belong to the machine, and other tests may run on it.
SOURCE = TESTS / "programs/probed.c"
MARKED_LINE = 1 + SOURCE.read_text().split("the marked line")[0].count("\n")
on_x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="it names x86's instructions")


@pytest.fixture
def probed(sh):
    """The program to probe. The test's probes are removed afterwards."""
    yield sh.program("probed")
    sh.dwell("probe", "-d", f"{GROUP}:*", status=None)


def add(sh, program, *specs, **options):
    words = [word for spec in specs for word in ("--add", f"{GROUP}:{spec}")]
    return sh.dwell("probe", "-x", program, *words, **options)


def listing(sh, tool=None):
    return sh.run(tool or sh.tool, "probe", "-l", f"{GROUP}:*").stdout


def hits(sh, program, event, condition=None):
    """How often the probe fires in five rounds, with these values."""
    words = ["--filter", condition] if condition else []
    return counts(sh, "-e", f"{GROUP}:{event}", *words, program, 5)[f"{GROUP}:{event}"]


def test_add_count_list_and_remove(sh, probed):
    assert f"{GROUP}:sale" in add(sh, probed, "sale=sell count").stderr
    assert hits(sh, probed, "sale") == 5
    assert f"(on sell@probed.c in {sh / 'probed'} with count)" in listing(sh)
    assert f"Removed event: {GROUP}:sale" in sh.dwell("probe", "-d", f"{GROUP}:sale").stderr
    assert listing(sh) == ""
    assert "no probe matches" in sh.refused("probe", "-d", f"{GROUP}:sale")


@pytest.mark.guest
@pytest.mark.libraries
def test_places_and_values(sh, probed):
    cases = {
        "members=sell item->id item->kind item->name:string other=item->next->id "
        "price=item->prices[1] count opening_hour":
            'id == 7 && kind == 17 && name == "tea" && other == 8 && price == 20 && count == 3 '
            "&& opening_hour == 9",
        "result__return=sell%return price=$retval": "price == 60",
        "unoptimized=count_change $params": "paid == 100 && due == 60",
        f"line=probed.c:{MARKED_LINE} $vars": "change == 40 && paid == 100",
        "marker=sdt_shop:sale": "arg1 == 3 && arg2 == 60",
    }
    add(sh, probed, *cases)
    words = [word for spec, condition in cases.items()
             for word in ("-e", f"{GROUP}:{spec.split('=')[0]}", "--filter", condition)]
    assert list(counts(sh, *words, probed, 5).values()) == [5] * len(cases)


@pytest.mark.libraries
def test_every_inlined_copy_is_probed(sh, probed):
    add(sh, probed, "ring=ring_up")
    assert hits(sh, probed, "ring") == 10


def test_a_line_by_number_offset_and_pattern(sh, probed):
    shown = sh.dwell("probe", "-x", probed, "-L", "count_change").stdout
    offset = re.search(r"^ +(\d+) .*the marked line$", shown, re.M)[1]
    places = [f"probed.c:{MARKED_LINE}", f"programs/probed.c:{MARKED_LINE}",
              f"count_change:{offset}", f"count_change@probed.c:{offset}", "count_change;till-=*"]
    found = {sh.dwell("probe", "-x", probed, "-D", f"a={place}").stdout for place in places}
    assert len(found) == 1 and found.pop().count("\n") == 1
    shown = sh.dwell("probe", "-x", probed, "-L", f"probed.c:{MARKED_LINE}+2").stdout
    assert [line.split()[0] for line in shown.splitlines()[1:]] == [str(MARKED_LINE),
                                                                    str(MARKED_LINE + 1)]


def test_functions_and_variables_are_listed(sh, probed):
    names = sh.dwell("probe", "-x", probed, "-F").stdout.split()
    assert {"sell", "main", "sdt_shop:sale"} <= set(names) and "_start" not in names
    assert sh.dwell("probe", "-x", probed, "-F", "s* & !sdt*").stdout == "sell\n"
    assert sh.dwell("probe", "-x", probed, "-V", "sell").stdout == (
        "Available variables at sell\n\t@<sell+0>\n\t\tint\tcount\n\t\tstruct item*\titem\n")
    assert "opening_hour" in sh.dwell("probe", "-x", probed, "-V", "sell", "--externs").stdout


@pytest.mark.parametrize("compiler", ["cc -O2 -gdwarf-4 -no-pie", "clang -O2 -g", "clang -O0 -g"])
@pytest.mark.libraries
def test_other_builds(sh, probed, compiler):
    if not shutil.which(compiler.split()[0]):
        pytest.skip("needs that compiler")
    sh.run(*compiler.split(), "-w", "-o", "other", SOURCE)
    add(sh, "other", "a=sell item->kind count opening_hour", "b=ring_up")
    assert hits(sh, "./other", "a", "kind == 17 && count == 3 && opening_hour == 9") == 5
    assert hits(sh, "./other", "b") == 10


def test_a_stripped_program_in_an_awkward_place(sh, probed):
    sh.run("strip", "-g", "-o", "my program", probed)
    add(sh, "my program", "a=sell")
    assert hits(sh, "./my program", "a") == 5
    assert "no debug information" in sh.refused("probe", "-x", "my program", "-D", "sell count")


def test_a_debug_file_gives_a_stripped_program_its_functions_and_their_bounds(sh, probed):
    sh.run("objcopy", "--only-keep-debug", probed, "bare.debug")
    sh.run("objcopy", "--strip-all", "--add-gnu-debuglink=bare.debug", probed, "bare")
    assert "count_change" in sh.dwell("probe", "-x", "bare", "-F").stdout.split()
    assert "inside an instruction" in sh.refused("probe", "-x", "bare", "-D", "count_change+2")
    assert "ends before" in sh.refused("probe", "-x", "bare", "-D", "refund+64")


def test_source_is_found_from_a_relative_build_folder(sh, probed):
    (sh / "built").mkdir()
    shutil.copy(SOURCE, sh / "built")
    sh.run("sh", "-c", "cd built && cc -g -fdebug-prefix-map=$PWD=./built -o ../other probed.c")
    assert "the marked line" in sh.dwell("probe", "-x", "other", "-L", "count_change").stdout


@pytest.mark.perf
def test_probes_are_interchangeable_with_perfs(sh, probed):
    for spec in ["sell count item->name:string item->prices[1]", "sell%return $retval", "ring_up",
                 "count_change:3 change", f"probed.c:{MARKED_LINE}", "sel*"]:
        ours, theirs = (sorted(sh.run(tool, "probe", "-x", probed, "-D", spec).stdout.splitlines())
                        for tool in (sh.tool, "perf"))
        assert ours == theirs
    for maker, taker in [("perf", sh.tool), (sh.tool, "perf")]:
        sh.run(maker, "probe", "-x", probed, "--add", f"{GROUP}:a=sell count")
        assert re.search(r"\(on sell@.*probed.c in .* with count\)", listing(sh, taker))
        assert sh.run(taker, "stat", "-x,", "-e", f"{GROUP}:a", probed, 5).stderr.startswith("5,")
        sh.run(taker, "probe", "-d", f"{GROUP}:a")
        assert listing(sh) == ""


@pytest.mark.parametrize("spec, words", [
    ("b=sel", "no function 'sel'; did you mean 'sell'?"),
    ("b=sell cont", "did you mean 'count'?"),
    ("b=sell item->nme", "no member 'nme'; did you mean 'name'?"),
    ("b=sell item.id", "write ->id"),
    ("b=sell item->prices", "too large"),
    ("b=sell count:string", "is a string"),
    ("b=sell%return count", "gone when"),
    ("b=sell%retrun", "did you mean '%return'?"),
    ("b=ring_up%return", "always inlined"),
    ("b=sell+9999", "ends before"),
    ("b=count_change+2", "inside an instruction"),
    ("b=probed.c:2", "no code for"),
    ("b=sdt_shop:theft", "no marker"),
    ("b=sell %nosuch", "the kernel refuses"),
    ("a=sell", "already exists"),
    ("b-c=sell", "cannot be a name"),
])
def test_a_bad_probe_is_refused_and_leaves_nothing(sh, probed, spec, words):
    done = add(sh, probed, "a=refund", spec, status=1)
    assert words in done.stderr and done.stderr.count("\n") == 1
    assert listing(sh) == ""


def test_duplicates_dry_runs_and_probes_in_use(sh, probed):
    assert "Would add" in sh.dwell("probe", "-n", "-x", probed, f"{GROUP}:a=sell").stderr
    assert listing(sh) == ""
    add(sh, probed, "a=sell")
    assert f"{GROUP}:a already exists" in add(sh, probed, "b=refund", "a=sell", status=1).stderr
    sh.dwell("probe", "-f", "-x", probed, f"{GROUP}:a=refund")
    assert re.findall(rf"{GROUP}:(\w+)", listing(sh)) == ["a", "a_1"]
    busy = sh.dwell("stat", "-e", f"{GROUP}:a", sh.tool, "probe", "-d", f"{GROUP}:a", status=1)
    assert "stop what counts" in busy.stderr


@on_x86
def test_kernel_arguments_come_from_btf(sh):
    if not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("needs BTF")
    line = sh.dwell("probe", "-D", "vfs_read count offset=pos[0]").stdout
    assert line == "p:probe/vfs_read vfs_read+0 count=%dx:u64 offset=+0(%cx):s64\n"


SEND = """
import socket, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as client:
    for _ in range(20):
        client.send(bytes(33))
"""


@pytest.mark.statistical
@pytest.mark.guest_only
def test_a_kernel_function(sh):
    sh.dwell("probe", "--add", "tcp_sendmsg", "--add", "sent=tcp_sendmsg size sk->sk_protocol",
             "--add", "tcp_sendmsg%return bytes=$retval")
    try:
        with socket.create_server(("127.0.0.1", 0)) as server:
            client = [sys.executable, "-S", "-c", SEND, server.getsockname()[1]]
            found = counts(sh, "-e", "probe:tcp_sendmsg", "-e", "probe:sent", "--filter",
                           "size == 33 && sk_protocol == 6", "-e", "probe:tcp_sendmsg__return",
                           "--filter", "bytes == 33", "-a", *client)
            assert list(found.values()) == [20, 20, 20]
            sh.dwell("record", "-e", "probe:tcp_sendmsg", "-aR", *client)
        assert sh.dwell("script", "-F", "event").stdout.split() == ["probe:tcp_sendmsg:"] * 20
        assert "  probe:tcp_sendmsg    (on tcp_sendmsg)\n" in sh.dwell("probe", "-l").stdout
        sh.dwell("probe", "-d", "tcp_sendmsg")
        assert "probe/tcp_sendmsg " not in Path("/sys/kernel/tracing/kprobe_events").read_text()
    finally:
        sh.dwell("probe", "-d", "*")
