"""Lines that perf's users type to record the whole machine, word for word but for their length."""
import shlex

import pytest

pytestmark = pytest.mark.guest_only

SCHEDULER = ",".join(f"sched:sched_{name}" for name in (
    "switch", "migrate_task", "process_exec", "process_fork", "process_exit", "stat_runtime",
    "stat_wait", "stat_sleep", "stat_blocked", "stat_iowait"))


@pytest.mark.statistical
@pytest.mark.parametrize("line, event", [
    ("-a -g -- sleep 0.2", "c"),  # cycles, or cpu-clock
    ("-e sched:sched_switch -a sleep 0.1", "sched:sched_switch"),
    ("-F 4999 -a --off-cpu --off-cpu-threshold 100 sleep 0.05", "offcpu-time"),
    (f"-e '{{{SCHEDULER}}}' -a sleep 0.001", "sched:sched_process_exec"),
], ids=["stacks", "switches", "waits", "scheduler"])
def test_record(sh, line, event):
    sh.dwell("record", *shlex.split(line))
    events = sh.dwell("script", "-G", "-F", "event").stdout.split()
    assert any(name.startswith(event) for name in events)


def test_lbr_is_named_as_missing(sh):
    assert "LBR" in sh.refused("record", *"-a -s -F 49 --call-graph lbr -- sleep 0.1".split())
