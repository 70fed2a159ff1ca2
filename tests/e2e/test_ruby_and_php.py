"""Ruby's and PHP's own frames, in the versions that the system has."""
import glob
import os
import platform
import re
import shutil
from pathlib import Path

import pytest

import installed
from exported import folded
from harness import TESTS, wait_until
from recording import CLOCK, NO_BPF, health, recording

pytestmark = [pytest.mark.root, pytest.mark.bpf, pytest.mark.libraries, pytest.mark.statistical]
RECORD = (*CLOCK, "-g", "-F", 999)
COMMANDS = {"rb": ("ruby", "--disable-gems"), "php": ("php", "-n")}
BURN = {"rb": "Object#burn", "php": "Trade\\burn"}


def record(sh, language, case, *options, **settings):
    command, flag = COMMANDS[language]
    shutil.copy(TESTS / "programs" / f"mixed.{language}", sh.folder)
    return sh.dwell("record", *RECORD, *options, "--", installed.program(command), flag,
                    f"mixed.{language}", case, **settings)


def callers(sh, function, *options):
    """Each way to a function, root first, but for the program's own warming up."""
    ways = {stack[1:stack.index(function)] for stack in folded(sh, *options) if function in stack}
    return {way for way in ways if not way[-1].startswith(("<main>", "{main"))}


def assert_hot_line(sh, language):
    lines = (sh / f"mixed.{language}").read_text().splitlines()
    hot = 1 + next(at for at, text in enumerate(lines) if "hot line" in text)
    report = sh.dwell("report", "--stdio", "--frames", "own", "--no-children", "-g", "none", "-q",
                      "--sort", "srcline").stdout
    assert re.search(r"mixed\.\w+:(\d+)", report)[1] == str(hot), report


@pytest.mark.guest
def test_ruby_methods_blocks_fibers_and_children(sh):
    record(sh, "rb", "kinds")
    in_parent = {("<main>", "Object#kinds", "Trade::Shop.open", "Trade::Shop#sort",
                  "block in Trade::Shop#sort", "Trade::Shop#größe"),
                 ("block in Object#kinds", "Object#in_fiber")}
    ways = callers(sh, "Object#burn", "--frames", "own")
    assert in_parent < ways
    # The arm64 guest's CPU cuts the stacks of a forked child; see docs/platforms.md.
    if not (os.environ.get("DWELL_GUEST") and platform.machine() == "aarch64"):
        assert ways - in_parent == {("<main>", "Object#kinds", "block in Object#kinds")}
    # sort_by is C code between the method and its block.
    sorting = {";".join(way) for way in callers(sh, "Trade::Shop#größe")}
    assert sorting and all(re.fullmatch(
        "_start;.*;ruby_run_node;.*<main>;.*#sort;Enumerable#sort_by;.*rb_yield;block in [^;]*",
        way) for way in sorting), sorting
    assert_hot_line(sh, "rb")


def test_ruby_wait_for_a_mutex_is_blamed_on_its_holder(sh):
    record(sh, "rb", "waits", "--off-cpu")
    waits = folded(sh, "--event", "offcpu-time", "--wakers").most_common()
    stack, ns = next(wait for wait in waits if "Object#wait_for" in wait[0])
    assert ns > 0.2e9 and "Thread::Mutex#synchronize" in stack[:stack.index("--")]
    assert "Object#hold" in stack[stack.index("--"):]


def test_ruby_method_keeps_its_name_when_its_memory_is_reused(sh):
    record(sh, "rb", "fleeting")
    text = sh.dwell("script", "--frames", "own", "-F", "ip,sym,srcline").stdout
    found = re.findall(r"made_(\d+)\s+made:(\d+)", text)
    assert len(set(found)) > 50 and found == sorted(found)
    assert all(number == line for number, line in found)


@pytest.mark.guest
def test_php_methods_generators_and_fibers(sh):
    record(sh, "php", "kinds")
    main = ("{main:mixed.php}", "Trade\\kinds")
    assert callers(sh, "Trade\\burn", "--frames", "own") == {
        (*main, "Trade\\Shop::open", "Trade\\Shop::größe"), (*main, "Trade\\produce"),
        (*main, "Trade\\in_fiber")}
    called_back = {";".join(way) for way in callers(sh, "Trade\\Shop::größe")}
    assert called_back and all(re.fullmatch(
        "_start;.*;zend_execute;{main.*::open;array_map;zend_call_function", way)
        for way in called_back), called_back
    assert_hot_line(sh, "php")


def test_php_wait_is_in_its_function(sh):
    record(sh, "php", "nap", "--off-cpu")
    waits = folded(sh, "--event", "offcpu-time").items()
    assert sum(ns for stack, ns in waits if {"Trade\\nap", "usleep"} <= set(stack)) > 0.25e9


def test_php_fpm_names_each_request_by_its_own_script(sh):
    """Without the opcache, each request's function takes the place in memory of the one before."""
    server = installed.program(next(iter(glob.glob("/usr/sbin/php-fpm*")), "php-fpm"))
    client = installed.program("cgi-fcgi")
    (sh / "fpm.conf").write_text(f"[global]\nerror_log = {sh / 'log'}\n[www]\nuser = nobody\n"
                                 f"listen = {sh / 'socket'}\npm = static\npm.max_children = 1\n")
    for number in range(10, 20):
        (sh / f"{number}.php").write_text(
            f"<?php function page_{number}() {{ for ($i = 0; $i < 5e6; $i++); }} page_{number}();")

    def request(number):
        sh.run(client, "-bind", "-connect", "socket",
               env={"REQUEST_METHOD": "GET", "SCRIPT_FILENAME": str(sh / f"{number}.php")})

    with sh.start(server, "-n", "-F", "-y", sh / "fpm.conf") as master:
        worker = wait_until(Path(f"/proc/{master.pid}/task/{master.pid}/children").read_text)
        try:
            with recording(sh, *RECORD, "-p", worker.strip()) as recorder:
                for number in [*range(10, 20)] * 2:
                    request(number)
                recorder.tell("stop")
                recorder.finish()
        finally:
            master.terminate()
            master.wait()
    stacks = {stack[1:] for stack in folded(sh, "--frames", "own")}
    assert {stack for stack in stacks if stack[-1].startswith("page_")} == {
        (f"{{main:{number}.php}}", f"page_{number}") for number in range(10, 20)}


@pytest.mark.parametrize("language", COMMANDS)
def test_a_stack_that_is_too_deep_says_so(sh, language):
    record(sh, language, "deep")
    ways = callers(sh, BURN[language])
    assert ways and all(way.count(way[-1]) > 1000 and way[way.index(way[-1]) - 1] == "[unknown]"
                        for way in ways)
    assert health(sh)["language_stacks"]["depth_limit"] > 20


@pytest.mark.parametrize("language", COMMANDS)
def test_without_bpf_there_is_a_note_and_no_guess(sh, language):
    done = record(sh, language, "deep", env=NO_BPF)
    assert "frames takes BPF" in done.stderr and not callers(sh, BURN[language])
