"""`dwell run`: the main job, from a command to a summary and a page."""
import json
import os
import pty
import re
import select
import shutil
import signal

import pytest

from harness import NOBODY, wait_until

SUDO = {"SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY), "SUDO_USER": "nobody"}


def summary(sh, *words, **options):
    return json.loads(sh.dwell("run", "--json", *words, **options).stderr.splitlines()[-1])


class Terminal:
    """dwell on a terminal of its own."""

    def __init__(self, sh, *words):
        self.seen = ""
        self.pid, self.fd = pty.fork()
        if not self.pid:
            os.chdir(sh.folder)
            os.execve(sh.tool, ["dwell", *map(str, words)], sh.env)

    def expect(self, text):
        def arrived():
            if text not in self.seen and select.select([self.fd], [], [], 0.1)[0]:
                self.seen += os.read(self.fd, 65536).decode(errors="replace")
            return text in self.seen
        wait_until(arrived)
        self.seen = self.seen.split(text, 1)[1]

    def type(self, keys):
        os.write(self.fd, keys.encode())

    def status(self):
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        self.pid = None
        return status

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        if self.pid:
            os.killpg(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
        os.close(self.fd)


@pytest.mark.statistical
@pytest.mark.guest
def test_names_the_hot_function_and_leaves_output_and_status_alone(sh):
    done = sh.dwell("run", "--", "sh", "-c", f"{sh.program('split')} 60; exit 3", status=3)
    assert all(line.startswith("truth ") for line in done.stdout.splitlines())
    assert "main > heavy" in done.stderr and "Health:" in done.stderr
    assert len(done.stderr.splitlines()) <= 24
    assert "heavy" in {frame for sample in sh.samples() for frame in sample.frames}


@pytest.mark.statistical
def test_works_without_privileges(sh):
    found = summary(sh, sh.program("split"), 100, unprivileged=True)
    assert found["functions"][0]["name"] == "heavy"
    assert found["health"]["method"] == "unprivileged"


def test_passes_standard_input_through(sh):
    assert sh.dwell("run", "--", "tr", "a-z", "A-Z", input="abc").stdout == "ABC"


def test_both_files_rotate_and_are_private(sh):
    for _ in range(2):
        sh.dwell("run", "-o", "out", "true")
    files = {path.name: path.stat().st_mode & 0o777 for path in (sh / "out").iterdir()}
    assert files == dict.fromkeys(
        ["perf.data", "perf.data.old", "profile.html", "profile.html.old"], 0o600)


def test_bad_input_leaves_earlier_files_alone(sh):
    sh.dwell("run", "true")
    before = {path.name: path.read_bytes() for path in sh.folder.iterdir() if path.is_file()}
    assert "nothing to profile" in sh.refused("run")
    assert "./absent" in sh.refused("run", "./absent")
    assert "4194303" in sh.refused("run", "-p", "4194303")
    assert "-o" in sh.refused("run", "-o", "perf.data/below", "true")
    assert "/proc/perf.data" in sh.refused("run", "-o", "/proc", "true")
    assert "10x" in sh.refused("run", "--duration", "10x", "true")
    assert before == {path.name: path.read_bytes()
                      for path in sh.folder.iterdir() if path.is_file()}


def test_refuses_a_page_that_is_not_its_own(sh):
    (sh / "profile.html").write_text("<p>my profile</p>")
    assert "not written by dwell" in sh.refused("run", "touch", "ran")
    assert (sh / "profile.html").read_text() == "<p>my profile</p>"
    assert not (sh / "ran").exists()


@pytest.mark.root
def test_under_sudo_the_command_and_the_files_are_the_users(sh):
    assert sh.dwell("run", "-o", "out", "id", "-u", env=SUDO).stdout == f"{NOBODY}\n"
    assert sh.dwell("run", "-o", "out", "--as-root", "id", "-u", env=SUDO).stdout == "0\n"
    assert {path.stat().st_uid for path in [sh / "out", *(sh / "out").iterdir()]} == {NOBODY}


def test_no_argv_keeps_arguments_out_of_both_files(sh):
    command = ("sh", "-c", f"{sh.program('split')} 30 hunter2; true")
    sh.dwell("run", *command)
    assert b"hunter2" in (sh / "perf.data").read_bytes()
    assert "hunter2" not in sh.dwell("run", "--no-argv", *command).stderr
    assert all(b"hunter2" not in (sh / name).read_bytes() for name in ("perf.data", "profile.html"))


@pytest.mark.statistical
def test_a_repl_keeps_its_terminal_and_its_ctrl_c(sh):
    with Terminal(sh, "run", "--", "/usr/bin/python3", "-q") as terminal:
        terminal.expect(">>> ")
        terminal.type("import time; print(6 * 7); time.sleep(99)\n")
        terminal.expect("42")
        terminal.type("\x03")
        terminal.expect("KeyboardInterrupt")
        terminal.type("exit(5)\n")
        terminal.expect("profile.html")
        assert terminal.status() == 5


@pytest.mark.statistical
def test_attaching_shows_a_status_line_until_ctrl_c(sh):
    with sh.start(sh.program("split"), 100000) as target:
        with Terminal(sh, "run", "-p", target.pid) as terminal:
            for _ in range(5):
                terminal.expect("Recording for ")
                terminal.expect("samples, 0 lost")
            terminal.type("\x03")
            terminal.expect("heavy")
            terminal.expect("profile.html")
            assert terminal.status() == 0
        assert target.poll() is None


@pytest.mark.statistical
@pytest.mark.root
def test_a_status_line_changes_no_stack_of_a_language(sh):
    def hottest():
        stacks = sh.dwell("export", "--format", "folded").stdout.splitlines()
        return max(stacks, key=lambda line: int(line.split()[-1])).rpartition(" ")[0]

    (sh / "spin.py").write_text("def turn():\n print(flush=True)\n while True: pass\nturn()\n")
    with sh.start("/usr/bin/python3", "spin.py") as target:
        target.stdout.readline()
        words = ("run", "-p", target.pid, "--duration", "0.5s")
        sh.dwell(*words)
        without = hottest()
        with Terminal(sh, *words) as terminal:
            terminal.expect("profile.html")
            assert terminal.status() == 0
    assert "spin.turn" in without and hottest() == without


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.alone
def test_names_a_lock_and_who_held_it(sh):
    lines = sh.dwell("run", sh.program("waits"), 8).stderr.splitlines()
    assert any(line.startswith("waiter: ") and
               re.search(r"waiting in wait_lock \(lock.*, held up by holder .* in hold_lock", line)
               for line in lines[:3]), lines


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.alone
def test_a_wait_is_followed_through_other_processes(sh):
    script = "flock lock sh -c '>held; sleep 1' & until [ -e held ]; do :; done; flock lock true"
    answer = summary(sh, "sh", "-c", script)["answer"]
    assert any("/lock), held up by sleep asleep" in sentence for sentence in answer), answer


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.alone
def test_follows_a_pipeline_to_the_process_that_runs(sh):
    found = summary(sh, "sh", "-c", "seq 999999 | gzip -9 | wc")
    assert found["answer"][0].startswith("gzip: ")
    assert {"seq 999999", "gzip -9", "wc"} <= {process["command"] for process in found["processes"]}


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.alone
def test_a_wait_for_a_cpu_names_who_had_it(sh):
    shutil.copy(sh / sh.program("split"), sh / "hog")
    script = 'for i in 1 2 3; do ./hog 9999 & hogs="$hogs $!"; done; ./split 30; kill $hogs'
    lead = summary(sh, "taskset", 1, "sh", "-c", script)["answer"][0]
    assert lead.startswith("split: ") and re.search("waiting for a CPU.*, while hog", lead)


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.alone
def test_follows_a_build_to_its_slowest_step(sh):
    split = sh.program("split")
    (sh / "Makefile").write_text(f"all: 20 150 30 10\n%:\n\t@{split} $@ >/dev/null\nMakefile: ;\n")
    assert summary(sh, "make", "-j2")["answer"][0].startswith("split 150: ")


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.alone
def test_an_idle_pool_does_not_bury_the_thread_that_works(sh):
    found = summary(sh, sh.program("stuck_pool"), "work")
    assert found["findings"][0]["thread"] == "cruncher"
    assert found["idle_threads"] >= 36


@pytest.mark.statistical
@pytest.mark.root
def test_a_deadlock_shows_where_each_thread_is_stuck(sh):
    with sh.start(sh.program("stuck_pool"), "deadlock") as target:
        assert target.stdout.readline() == "stuck\n"
        answer = summary(sh, "-p", target.pid, "--duration", "300ms")["answer"]
    sentence, = answer
    assert "deadlock of 2 threads" in sentence and sentence.count("waits in take_both") == 2
    assert all(word in sentence for word in ("left", "right", "for locks,", "for locks+0x"))


@pytest.mark.statistical
@pytest.mark.root
@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_names_a_function_that_was_inlined_into_the_wrapper_of_its_thread(sh):
    (sh / "nap.cc").write_text("#include <thread>\n#include <unistd.h>\n"
                               "static void nap() { usleep(300000); usleep(1); }\n"
                               "int main() { std::thread([] { nap(); }).join(); }\n")
    sh.run("c++", "-O2", "-g", "-pthread", "-o", "app", "nap.cc")
    assert "nap" in [finding["function"] for finding in summary(sh, "./app")["findings"]]


@pytest.mark.statistical
def test_says_how_to_get_missing_names(sh):
    sh.run("strip", sh.program("split"))
    assert "DEBUGINFOD_URLS" in sh.dwell("run", "./split", 100).stderr


@pytest.mark.statistical
@pytest.mark.parametrize("start", ["", "x"])
def test_a_long_command_is_cut_between_characters(sh, start):
    said = sh.dwell("run", "sh", "-c", "/bin/true; true", start + "é" * 99).stderr
    assert "éé..." in said


@pytest.mark.statistical
def test_a_hostile_name_stays_text(sh):
    name = "\x1b[2J\nx"
    (sh / sh.program("split")).rename(sh / name)
    said = sh.dwell("run", f"./{name}", 40).stderr
    assert "\x1b" not in said and "\\x1b[2J\\x0ax" in said


@pytest.mark.statistical
@pytest.mark.root
def test_a_thread_that_waits_before_it_first_runs_has_a_whole_stack(sh):
    sh.dwell("run", "--off-cpu-threshold", "1us", sh.program("overcommit"), 64, 2)
    newborn = [s.frames for s in sh.samples() if "ret_from_fork" in s.frames]
    assert newborn and not any("[truncated]" in frames for frames in newborn)
