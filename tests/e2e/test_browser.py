"""The browser of `report` and `annotate`, driven in tmux."""
import os
import re
import signal
import unicodedata

import pytest

from harness import wait_until
from tmux import open_terminal
from tools.made_up_recording import write_recording

COLOUR = re.compile(r"\x1b\[(\d+;)*3[1-7]m")


@pytest.fixture
def terminal(sh):
    with open_terminal(sh) as opened:
        yield opened


@pytest.fixture
def report(sh, terminal):
    sh.dwell("record", "--all-user", "-g", sh.program("split"), 20)
    terminal.dwell("report")
    terminal.expect(r"Children +Self", r"\] heavy$", r"samples, none lost")
    return terminal


def select(terminal, function):
    terminal.type(f"/{function}\r")
    terminal.expect(f"search {function}")
    terminal.press("Escape")
    terminal.expect(without="search " + function)
    terminal.expect_selected(rf"\] {function}")


@pytest.mark.statistical
def test_sort_group_and_limit(report):
    report.press("o", "Down", "Enter")
    report.expect_selected(r"\] heavy")
    report.press("c")
    report.expect("Overhead", without=r"\] main")
    report.type("L50\r")
    report.expect(r"\] heavy", without=r"\] light")
    report.type("Lmuch\r")
    report.expect("from 0 to 100")
    report.press("g", "Down", "Down", "Down", "Down", "Enter")
    report.expect(r"Overhead +Shared Object$", r"% +split$")
    report.press("P", "P")
    report.expect("Wrote perf.hist.1")
    assert re.search(r"% +split", (report.sh / "perf.hist.0").read_text())
    report.press("?")
    report.expect("Annotate", "Zoom out", "Go back, or quit")
    report.press("x", "i")
    report.expect("Health")
    report.press("x", "q")
    report.expect_restored(0)


@pytest.mark.statistical
def test_search_unfold_and_zoom(report):
    report.type("/ligh")
    report.expect(r"\] light", without=r"\] heavy")
    report.type("x")
    report.expect("Nothing matches")
    report.press("Escape")
    report.expect(r"\] heavy")

    select(report, "heavy")
    report.press("Enter")
    report.expect(r"- callers\n +\+ +[\d.]+% main")
    report.press("e")
    report.expect(r"% main\n(.*\n)+ +_start$")
    report.press("C", "d")
    report.expect("binary split", r"\] main", without="libc|callers")
    report.press("t")
    report.expect(r"thread split \(\d+\)")
    report.press("Escape")
    report.expect("binary split", without="thread split")
    report.press("d", "Home", "E")
    report.expect("libc", r"- callees\n(.*\n)* +[-+ ] +[\d.]+% heavy")


@pytest.mark.statistical
@pytest.mark.libraries
def test_drill_down_to_source_and_follow_jumps(report):
    report.type("/heavy\r\r")
    report.press("End", "a")
    report.expect(r"main in split: .* with callees")
    report.expect_selected(r"\d% .*(call|bl) +heavy")
    report.press("Tab")
    report.expect_selected(r"\d% .*(call|bl) +light")
    report.press("Enter")
    report.expect("light in split", r"x = x \* 6364136223846793005UL", "spin, inlined at split.c:4")
    report.type("/ne \r")
    report.expect("┌→", "└─")
    report.press("Enter")
    report.expect_selected(r"[0-9a-f]+: ")
    report.press("Escape")
    report.expect_selected("↑")
    report.press("S")
    report.expect(r"100.00%.* +4 FRAME static void light", r"\d% │ +\d+ +x = x \*", without="mul ")
    report.press("P")
    report.expect("Wrote light.annotation")
    assert "<light>:" in (report.sh / "light.annotation").read_text()
    report.press("q")
    report.expect("main in split")
    report.press("q", "q")
    report.expect_restored(0)


def test_template_arguments_are_folded_until_asked_for(sh, terminal):
    write_recording(sh / "perf.data", ["Stage<Row<int>, long>::sort_rows"], [(7, 7, "app")],
                    [(0, [0])])
    terminal.dwell("report")
    terminal.expect(r"\] Stage<>::sort_rows")
    terminal.press("T")
    terminal.expect(r"\] Stage<Row<int>, long>")


@pytest.mark.statistical
def test_annotate_opens_at_the_hottest_code_even_from_a_pipe(sh, terminal):
    sh.dwell("record", sh.program("split"), 20)
    terminal.dwell("annotate", "-i", "-", before="cat perf.data | LC_ALL=C NO_COLOR=1")
    screen = terminal.expect("heavy in split", "mul ")
    terminal.expect_selected(r"\d%")
    assert screen.isascii() and not COLOUR.search(terminal.screen("-e"))
    (sh / "split").unlink()
    terminal.press("q")
    terminal.expect("Overhead", r"\] light")
    terminal.press("q")
    terminal.expect_restored(0)


@pytest.mark.statistical
@pytest.mark.root
def test_waits_have_reasons_and_wakers(sh, terminal):
    sh.dwell("record", "-g", "--off-cpu", sh.program("waits"), 3)
    terminal.dwell("report")
    terminal.expect("offcpu-time +wall time")
    terminal.press("Tab")
    terminal.type("/wait_lock\r")
    terminal.expect("offcpu-time: ", r"% +lock .*wait_lock")
    terminal.press("w")
    terminal.expect(r"lock, woken by holder", "hold_lock")
    terminal.press("q", "Tab")
    terminal.type("/compute\r")
    terminal.expect("wall time: ", r"% +running .*compute")


@pytest.mark.statistical
def test_any_size_and_any_key(report):
    assert COLOUR.search(report.screen("-e"))
    select(report, "heavy")
    for keys in ("e", "?", "q/", "\ra", "S?"):
        report.type(keys)
        for size in ((1, 1), (7, 3), (30, 5), (200, 60)):
            report.resize(*size)
            report.press("Right", "NPage", "Left", "PPage") if "?" in keys else report.press("C-l")
        report.expect(r"^ dwell ")
    report.resize(80, 24)
    report.press("x")
    keys = "".join(key + "\r" * (key in "?hi/Lgo") for key in map(chr, range(ord("!"), ord("~")))
                   if key not in "qam;")
    for page in ("heavy in split", "thread split"):
        report.type(keys + "~")
        report.expect("does nothing", page)
        report.press("q")
    report.expect_restored(0)


@pytest.mark.statistical
def test_hostile_and_wide_names_keep_to_their_columns(sh, terminal):
    sh.dwell("record", sh.program("wide_names"))
    terminal.dwell("report")
    screen = terminal.expect(r"esc\\x1b\[2J\\x1b\]0;owned", r"broken\\xff", "漢字.*…$", "q quit")
    assert "owned" not in terminal.ask("#{pane_title}") and "\u202e" not in screen
    starts = {sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line.split("[.]")[0])
              for line in screen.splitlines() if "[.]" in line}
    assert len(starts) == 1
    terminal.press("a")
    terminal.expect(r"^ esc\\x1b.* in wide_names")


@pytest.mark.statistical
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGABRT])
def test_signals_give_the_terminal_back(report, number):
    report.press("?")
    report.expect("Keys")
    os.kill(report.child_pid(), number)
    report.expect_restored(128 + number)


@pytest.mark.statistical
def test_suspend_and_resume(report):
    report.press("C-z")
    report.expect_restored(128 + signal.SIGTSTP)
    report.enter("bg; false")
    report.expect_restored(1)
    report.resize(100, 30)
    report.enter("fg")
    assert len(report.expect(r"\] heavy", "q quit").rstrip().splitlines()) == 30
    report.press("C-z")
    report.expect(without="q quit")
    report.enter(f"kill {report.child_pid()}; bg; wait %1")
    report.expect_restored(128 + signal.SIGTERM)


@pytest.mark.statistical
def test_ends_when_its_terminal_is_gone(sh, terminal):
    sh.dwell("record", sh.program("split"), 5)
    terminal.tmux("new-window", f"trap '' HUP; {sh.tool} report; touch ended")
    terminal.expect(r"\] heavy")
    terminal.tmux("kill-window")
    wait_until((sh / "ended").exists)


@pytest.mark.statistical
def test_text_where_the_terminal_cannot_draw(sh, terminal):
    sh.dwell("record", sh.program("split"), 5)
    for name in ("dumb", "no-such-terminal"):
        terminal.dwell("annotate", "heavy", before=f"touch {name}; TERM={name} PAGER=cat")
        wait_until((sh / name).exists)
        terminal.expect(r"<heavy\+0x", r"ready>0>$")
