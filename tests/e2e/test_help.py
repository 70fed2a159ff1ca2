"""Help, man pages and completions, all made from the option tables."""
import re

from harness import ROOT
from tmux import open_terminal


def commands(sh):
    listing = sh.dwell("--help").stdout.split("Commands:")[1]
    return re.findall(r"^  (\S+)  ", listing, re.M)


def test_version_and_mistakes(sh):
    assert re.fullmatch(r"dwell version \d+\.\d+\.\d+\n", sh.dwell("--version").stdout)
    assert "did you mean 'report'?" in sh.refused("reprot")
    assert "use perf" in sh.refused("c2c", "record")
    assert "--stdio" in sh.refused("report", "--stdoi")
    assert "dwell diff OLD NEW" in sh.refused("diff")
    assert sh.dwell("report", "--nonsense", status=None).returncode == 129


def test_a_full_disk_is_an_error(sh):
    with open("/dev/full", "w") as full:
        assert "No space left" in sh.refused("--help", stdout=full)


def test_every_command_has_help_and_a_sound_man_page(sh):
    names = commands(sh)
    assert {"run", "record", "report", "stat", "annotate"} <= set(names)
    for name in names:
        usage = sh.dwell(name, "--help").stdout
        assert usage.startswith(f"Usage: dwell {name} ")
        page = sh.dwell("help", "--man", name).stdout
        typeset = sh.run("groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=200n", input=page)
        assert not typeset.stderr
        for option in re.findall(r"^  (?:-\w, |    )(--[\w-]+)", usage, re.M):
            assert option in typeset.stdout


def test_meson_installs_a_man_page_for_every_command(sh):
    listed = re.search(r"commands = \[(.*?)\]", (ROOT / "packaging/meson.build").read_text(), re.S)
    assert re.findall(r"'(\S+)'", listed[1]) == commands(sh)


def test_the_manual_lists_what_is_not_built(sh):
    assert sh.dwell("help", "--not-built").stdout in (ROOT / "docs/coming-from-perf.md").read_text()


def test_bash_completes(sh):
    (sh / "a file.data").touch()
    (sh / "folder").mkdir()
    (sh / "rc").write_text(sh.dwell("help", "--completion", "bash").stdout + "PS1='$ '")
    lines = [("rep", "ort"), ("help buildid-l", "ist"), ("record --off-cpu-thresho", "ld"),
             ("report -i a", r"\ file.data"), ("report --input=a", r"\ file.data"),
             ("report --symfs f", "older/"), ("stat -e task-c", "lock"),
             ("stat -e cs,task-c", "lock"), ("stat -e cs:u repor", "t"), ("kvm buildi", "d-list"),
             ("kvm stat report --vc", "pu"), ("run -- sha256s", "um"),
             ("record -F 99 gzip -9 a", r"\ file.data")]
    if "sched:sched_switch" in sh.dwell("list", "sched:*", status=None).stdout:
        lines.append(("record -e sched:sched_swi", "tch"))
    with open_terminal(sh) as terminal:
        terminal.enter("clear; bash --rcfile rc")
        for typed, added in lines:
            terminal.expect(r"^\$$")
            terminal.type(f"dwell {typed}\t")
            terminal.expect(re.escape(f"dwell {typed}{added}") + "$")
            terminal.press("C-u")


def test_zsh_completes(sh):
    (sh / "_dwell").write_text(sh.dwell("help", "--completion", "zsh").stdout)
    (sh / ".zshrc").write_text("fpath=($HOME $fpath); autoload compinit; compinit -u; PS1='ready>'")
    (sh / "drive").write_text("""
        zmodload zsh/zpty; zpty shell zsh -i; zpty -r shell seen '*ready>*'
        zpty -n -w shell $'dwell repo\\t--percent-li\\t'; zpty -r shell seen '*mit*'; print $seen
    """)
    assert "mit" in sh.run("zsh", "-f", "drive", env={"TERM": "xterm"}, timeout=20).stdout


def test_serves_scripts_that_call_perf(sh):
    (sh / "perf").symlink_to(sh.tool)
    script = f"""perf --version; perf record -q -F 999 -g -- {sh.program('split')} 60 >/dev/null
                 perf --no-pager report --stdio --no-children | grep -m1 '%.*heavy'"""
    lines = sh.run("sh", "-ec", script, env={"PATH": f"{sh.folder}:{sh.env['PATH']}"}).stdout
    assert lines.startswith("perf version ") and "heavy" in lines
