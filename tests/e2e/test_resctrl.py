"""intel_cqm's events, on a tree that follows the kernel's Documentation/filesystems/resctrl.rst."""
import contextlib
import signal
import subprocess
from pathlib import Path

import pytest

from counting import ABSENT, attributes, counts, machine, pmu, rows, write_tree

OCCUPANCY, LOCAL, TOTAL = (f"intel_cqm/{name}/"
                           for name in ("llc_occupancy", "local_bytes", "total_bytes"))


@pytest.fixture(scope="module")
def preload(programs):
    library = programs.folder / "fake_resctrl.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library,
                    Path(__file__).with_name("fake_resctrl.c")], check=True)
    return str(library)


@pytest.fixture
def tree(sh, preload):
    """Two sockets. The control group "gold" has the monitoring group "web"."""
    root = sh / "resctrl"
    write_tree(root, {"tasks": "", "gold/tasks": "", "gold/mon_groups/web/tasks": ""})
    (root / "mon_groups").mkdir()
    for folder, occupancy in [("mon_data", 1000), ("gold/mon_data", 200), ("info/group_data", 30)]:
        for cache in (0, 1):
            write_tree(root / folder / f"mon_L3_0{cache}",
                       {"llc_occupancy": occupancy + cache, "mbm_local_bytes": 10**12,
                        "mbm_total_bytes": 10**12})
    sh.env.update(machine(sh, sockets=(0, 1)), DWELL_RESCTRL=str(root), LD_PRELOAD=preload,
                  ASAN_OPTIONS=sh.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0")
    return root


def own_groups(tree):
    return list(tree.glob("**/mon_groups/dwell-*"))


def setting(path, value):
    return f"echo {value} > new && mv new {path}"


@contextlib.contextmanager
def monitored(sh, tree):
    """A task of gold/web, and a dwell that has taken it into its own group."""
    with sh.start("sleep", 600) as target:
        write_tree(tree, {"gold/tasks": target.pid, "gold/mon_groups/web/tasks": target.pid})
        with sh.start(sh.tool, "stat", "-j", "-a", "-e", OCCUPANCY, "-I", 10, "-p",
                      target.pid) as stat:
            assert "overriding SYSTEM" in stat.stderr.readline()
            assert rows(stat.stderr.readline())[0]["count"] == 61
            [group] = own_groups(tree)
            assert group.parent == tree / "gold/mon_groups"
            assert (group / "tasks").read_text() == f"{target.pid}\n"
            (tree / "gold/mon_groups/web/tasks").write_text("")
            yield target, stat
            assert not own_groups(tree)
            assert (tree / "gold/mon_groups/web/tasks").read_text() == f"{target.pid}\n"


def test_occupancy_of_the_machine_is_a_level(sh, tree):
    found = rows(sh.dwell("stat", "-j", "-a", "-e", OCCUPANCY, "-I", 10, "--summary", "sleep",
                          0.05).stderr)
    assert len(found) > 1 and {(row["count"], row["unit"]) for row in found} == {(2402, "Bytes")}
    found = rows(sh.dwell("stat", "-j", "-a", "--per-socket", "-e", OCCUPANCY, "true").stderr)
    assert [(row["socket"], row["count"]) for row in found] == [("S0", 1200), ("S1", 1202)]
    assert OCCUPANCY in sh.dwell("list", "pmu").stdout


@pytest.mark.statistical
def test_bandwidth_is_megabytes_in_each_interval(sh, tree):
    script = "; sleep 0.03; ".join(
        setting(tree / f"mon_data/mon_L3_0{cache}/mbm_total_bytes", 10**12 + 2_500_000)
        for cache in (0, 1))
    found = rows(sh.dwell("stat", "-j", "-e", f"{LOCAL},{TOTAL}", "-a", "-I", 10, "sh", "-c",
                          script).stderr)
    assert {row["unit"] for row in found} == {"MB"}
    for event, megabytes in [(LOCAL, 0), (TOTAL, 5)]:
        assert sum(row["count"] for row in found if row["event"] == event) == megabytes


def test_unavailable_is_not_zero(sh, tree):
    cache = tree / "mon_data/mon_L3_01"
    write_tree(cache, {"llc_occupancy": "Unavailable", "mbm_total_bytes": "Unavailable"})
    found = counts(sh, "-a", "-e", f"{OCCUPANCY},{TOTAL}", "sh", "-c",
                   setting(cache / "mbm_total_bytes", 10**12))
    assert found == {OCCUPANCY: "<not counted>", TOTAL: "<not counted>"}


def test_a_command_gets_a_group(sh, tree):
    done = sh.dwell("stat", "-j", "-e", OCCUPANCY, "sh", "-c",
                    f"grep -x $$ {tree}/mon_groups/dwell-*/tasks")
    assert rows(done.stderr)[0]["count"] == 61 and not own_groups(tree)
    sh.refused("stat", "-e", OCCUPANCY, "no-such-command")
    sh.refused("stat", "-e", OCCUPANCY, "-o", "/dev/full", "true")
    assert not own_groups(tree)


@pytest.mark.parametrize("way_out", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "closed pipe"])
def test_the_earlier_group_is_restored(sh, tree, way_out):
    with monitored(sh, tree) as (_, stat):
        if way_out == "closed pipe":
            stat.stderr.close()
            stat.wait()
        else:
            stat.send_signal(signal.Signals[way_out])
            stat.communicate()


def test_the_next_run_clears_up_after_a_kill(sh, tree):
    with monitored(sh, tree) as (target, stat):
        assert "another dwell" in sh.refused("stat", "-e", OCCUPANCY, "-p", target.pid, "true")
        stat.kill()
        stat.wait()
        assert own_groups(tree)
        sh.dwell("stat", "-n", "true")


def test_without_resctrl_the_mount_line_is_given(sh):
    env = {**machine(sh), "DWELL_RESCTRL": str(sh / "none")}
    line = sh.refused("stat", "-e", OCCUPANCY, "true", env=env)
    assert "mount -t resctrl resctrl /sys/fs/resctrl" in line


def test_the_old_pmu_serves_where_it_exists(sh):
    env = machine(sh, pmu("intel_cqm", ABSENT, {"event": "config:0-7"},
                          {"llc_occupancy": "event=0x01", "llc_occupancy.snapshot": 1}))
    text = sh.dwell("stat", "-vv", "-e", OCCUPANCY, "true", env=env, status=None).stderr
    assert attributes(text) == [{"type": ABSENT, "config": 1, "exclude_guest": 1}]
