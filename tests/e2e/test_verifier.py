"""Each kernel's verifier has limits of its own, and dwell goes on without what it refuses.

So these cases make sure that every BPF program is taken, also where others would skip or fall back.
"""
import json

import pytest

from recording import CLOCK, health

pytestmark = [pytest.mark.guest_only, pytest.mark.bpf, pytest.mark.verifier]


def test_all_that_doctor_loads(sh):
    found = json.loads(sh.dwell("doctor", "-v", "--json").stdout)["bpf"]
    assert not found["cause"], found


def test_the_filter_for_samples_without_stacks(sh):
    sh.dwell("record", *CLOCK, sh.program("split"), 1)
    assert health(sh)["method"] == "per-cpu"
