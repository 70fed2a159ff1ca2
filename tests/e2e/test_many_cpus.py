"""Recording and counting on more CPUs than a small machine has."""
import os
import re
from collections import Counter

import pytest

from recording import CLOCK, every_method, health, script, setting

pytestmark = [pytest.mark.guest_only, pytest.mark.many_cpus]
CPUS = range(os.cpu_count())


def on_each(sh, cpus):
    """A command that runs the workload on each CPU, two at a time.

    All at once would starve the emulated CPUs of a small host, and stall the guest's kernel.
    """
    jobs = [f"taskset -c {cpu} {sh.program('split')} 4 &" for cpu in cpus]
    return ("sh", "-c", "".join(f"{a} {b} wait; " for a, b in zip(jobs[::2], jobs[1::2])))


def sampled_cpus(sh):
    return {int(cpu) for cpu in re.findall(r"split +\[(\d+)\]", script(sh, "-F", "comm,cpu"))}


@pytest.mark.statistical
@every_method
def test_every_cpu_gives_whole_stacks(sh, method):
    sh.dwell("record", *CLOCK, "-g", "-F", 499, "--sample-cpu", *on_each(sh, CPUS), **method)
    assert sampled_cpus(sh) == set(CPUS)
    busy = [sample for sample in sh.samples() if {"heavy", "light"} & set(sample.frames)]
    assert len({sample.tid for sample in busy}) == len(CPUS)
    assert all("main" in sample.frames for sample in busy)
    assert health(sh)["lost_samples"] == 0


@pytest.mark.statistical
def test_chosen_cpus_around_one_that_is_offline(sh):
    with setting("/sys/devices/system/cpu/cpu9/online", 0):
        sh.dwell("record", *CLOCK, "-g", "-F", 499, "-C", "8,10,14-15", "--",
                 *on_each(sh, [1, 8, 10, 15]))
        counts = sh.dwell("stat", "-a", "-A", "-x,", *CLOCK, "true").stderr
    assert sampled_cpus(sh) == {8, 10, 15}
    assert Counter(re.findall(r"^CPU(\d+),", counts, re.M)) == {
        str(cpu): 1 for cpu in CPUS if cpu != 9}
