"""`dwell top`, as text and in the browser."""
import os
import re
import signal
import subprocess

import pytest

from tmux import open_terminal

FOREVER = 10 ** 6


@pytest.fixture
def target(sh):
    with sh.start(sh.program("split"), FOREVER) as child:
        yield child


def refreshes(child):
    """Yields the text of each refresh."""
    text = ""
    for line in child.stdout:
        if "dwell top of" in line and text.strip():
            yield text
            text = ""
        text += line
    raise AssertionError(f"top has ended: {child.stderr.read()}")


def first_refresh(child, pattern):
    for count, text in enumerate(refreshes(child)):
        if re.search(pattern, text):
            return text
        assert count < 200, text


@pytest.mark.statistical
@pytest.mark.parametrize("flag", ["-p", "-t"])
def test_text_shows_the_heaviest_functions_until_q(sh, target, flag):
    with sh.start(sh.tool, "top", flag, target.pid, "-d", 0.1, "-F", 2000, "-e", "cpu-clock", "-n",
                  stdin=subprocess.PIPE) as top:
        text = first_refresh(top, r"% +\d{3,} +split +\[\.\] light")
        assert 50 < float(re.search(r"([\d.]+)% .* heavy", text)[1]) < 85
        assert "none lost" in text and "\033" not in text
        top.communicate("q\n", timeout=30)
        assert top.returncode == 0 and target.poll() is None


@pytest.mark.statistical
def test_stacks_and_the_end_of_the_target(sh, target):
    with sh.start(sh.tool, "top", "-p", target.pid, "-d", 0.1, "-g") as top:
        first_refresh(top, r"\] main\n(.*\n)*.*%--heavy\n")
        target.kill()
        top.communicate(timeout=30)
        assert top.returncode == 0


@pytest.mark.statistical
def test_samples_fade_or_start_from_zero(sh, target):
    def samples(text):
        return int(re.search(r"(\d+) +split +\[\.\] heavy", text)[1])
    watch = [sh.tool, "top", "-p", target.pid, "-d", 0.1, "-n"]
    with sh.start(*watch) as fading, sh.start(*watch, "-z") as zeroing:
        first_refresh(fading, r"\d{3} +split +\[\.\] heavy")
        first_refresh(zeroing, "heavy")
        target.send_signal(signal.SIGSTOP)
        first_refresh(zeroing, "No samples lately")
        before = samples(first_refresh(fading, ": 0 samples/s"))
        later = (samples(text) for text in refreshes(fading))
        assert any(next(later) < 0.9 * before for _ in range(200))


@pytest.mark.statistical
@pytest.mark.root
def test_waits_that_have_not_ended(sh):
    with (sh.start("sleep", 600) as sleeper,
          sh.start(sh.tool, "top", "-p", sleeper.pid, "-d", 0.4, "--off-cpu") as top):
        first_refresh(top, r"offcpu-time\n(.*\n)*.*100.00% +100.00% .*nanosleep.* sleep")


@pytest.mark.statistical
def test_without_a_terminal_tui_gives_text_as_in_perf(sh, target):
    with sh.start(sh.tool, "top", "--tui", "-p", target.pid, "-d", 0.1) as top:
        first_refresh(top, "heavy")


@pytest.mark.statistical
def test_a_closed_pipe_or_a_signal_ends_it(sh, target):
    for end in (lambda top: top.stdout.close(), lambda top: top.terminate()):
        with sh.start(sh.tool, "top", "-p", target.pid, "-d", 0.1) as top:
            first_refresh(top, "heavy")
            end(top)
            assert top.wait(30) == 0


@pytest.mark.statistical
def test_browser_is_live_and_annotates(sh, target):
    with open_terminal(sh) as terminal:
        terminal.dwell("top", "-p", target.pid, "-g", "-d", 0.1)
        terminal.expect(f"top of process {target.pid}", "samples/s", "none lost", r"\] heavy")
        terminal.type("/heavy\r\r")
        unfolded = terminal.expect(r"- callers\n.* main")
        health = re.search(r"^.*none lost", unfolded, re.M)[0]
        terminal.expect(r"- callers\n.* main", without=re.escape(health))
        terminal.press("a", "t", "t")
        count = re.search(r"[\d,]+ │", terminal.expect("heavy in split", "Samples"))[0]
        terminal.expect("mul ", without=" " + count)
        terminal.press("f")
        terminal.expect(r"\[frozen\]")
        terminal.press("f", "z")
        terminal.expect(r"\[zeroing\]")
        terminal.press("C-z")
        terminal.expect_restored(128 + signal.SIGTSTP)
        terminal.enter("fg")
        terminal.expect("heavy in split")
        terminal.press("q", "q")
        terminal.expect_restored(0)


@pytest.mark.statistical
def test_browser_leaves_its_last_table_when_the_target_exits(sh, target):
    with open_terminal(sh) as terminal:
        terminal.dwell("top", "-p", target.pid)
        terminal.expect(r"\] heavy")
        terminal.press("?")
        terminal.expect("Freeze")
        target.kill()
        terminal.expect_restored(0)
        terminal.expect(r"^   dwell top of", r"% +split +\[\.\] heavy")


@pytest.mark.statistical
@pytest.mark.guest_only
@pytest.mark.parametrize("flags", [[], ["-g", "-C", "0"]])
def test_whole_machine(sh, target, flags):
    os.sched_setaffinity(target.pid, {0})
    with sh.start(sh.tool, "top", "-d", 0.5, "-F", 99, "--sort", "comm,sym", *flags) as top:
        assert "all processes" in first_refresh(top, r"split +\[\.\] heavy")


def test_bad_input_gets_one_line(sh, target):
    watch = ["top", "-p", target.pid]
    assert "0.1 s" in sh.refused(*watch, "-d", 0)
    assert "nonsense" in sh.refused(*watch, "--sort", "nonsense")
    assert "nonsense" in sh.refused(*watch, "-e", "nonsense")
    assert "-p PID" in sh.refused(*watch, "true")
    assert "4194305" in sh.refused("top", "-p", 4194305)
