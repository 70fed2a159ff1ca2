"""A real terminal for the tests: tmux, on a server of its own, with a shell in it."""
import contextlib
import re
import shlex
import shutil
import time
from pathlib import Path

import pytest

from harness import SANITIZER_REPORT, Hang, wait_until

PROMPT = "ready>"


class Terminal:
    def __init__(self, sh):
        self.sh = sh

    def tmux(self, *words):
        return self.sh.run("tmux", "-u", "-S", self.sh / "tmux.socket", *words).stdout

    def ask(self, what):
        return self.tmux("display-message", "-p", what).strip()

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", text)

    def enter(self, line):
        self.type(line + "\r")

    def dwell(self, *words, before=""):
        self.enter(f"clear; {before} dwell {shlex.join(map(str, words))}")

    def wait(self, condition, what):
        deadline = time.monotonic() + 30
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise Hang(f"no {what}:\n{self.screen()}")
            time.sleep(0.05)
        return result

    def expect(self, *patterns, without=None):
        """Waits until every pattern is on the screen, and returns that."""
        def matching():
            screen = self.screen()
            assert not SANITIZER_REPORT.search(screen), screen
            return (all(re.search(pattern, screen, re.M) for pattern in patterns)
                    and not (without and re.search(without, screen, re.M)) and screen)
        return self.wait(matching, f"{patterns} without {without}")

    def expect_selected(self, pattern):
        """Waits until the cursor's line, which is in reverse video, matches."""
        def selected():
            lines = self.screen("-e").splitlines()[1:-1]
            line = next((line for line in lines if re.search(r"\x1b\[(\d+;)*7m", line)), "")
            return re.search(pattern, re.sub(r"\x1b\[[\d;]*m", "", line))
        self.wait(selected, f"{pattern} under the cursor")

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def child_pid(self):
        shell = self.ask("#{pane_pid}")
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())

    def modes(self):
        return (self.sh.run("stty", "-g", "-F", self.ask("#{pane_tty}")).stdout,
                self.ask("#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"))

    def expect_restored(self, status):
        """The command has ended or stopped, and left the terminal as it found it."""
        self.expect(rf"{PROMPT}{status}>$")
        assert self.modes() == self.first_modes


@contextlib.contextmanager
def open_terminal(sh):
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    terminal = Terminal(sh)
    # dash has job control, and unlike bash leaves the terminal's modes as a command left them.
    shell = ["env", f"PS1={PROMPT}$?>", "LC_ALL=C.UTF-8", "TERM=screen-256color",
             f"PATH={sh.tool.parent}:{sh.env['PATH']}", "dash", "-i"]
    with sh.start("tmux", "-u", "-f", "/dev/null", "-S", sh / "tmux.socket", "-D"):
        wait_until((sh / "tmux.socket").exists)
        terminal.tmux("new-session", "-d", "-x", 80, "-y", 24, *shell)
        try:
            terminal.expect(PROMPT)
            terminal.first_modes = terminal.modes()
            yield terminal
        finally:
            terminal.tmux("kill-server")
