"""Each kernel's verifier has limits of its own, and dwell goes on without what it refuses.

So these cases make sure that every BPF program is taken, also where others would skip or fall back.
"""
import json

import pytest

from recording import CLOCK, health

pytestmark = [pytest.mark.guest_only, pytest.mark.bpf, pytest.mark.verifier]


def test_stacks_waits_and_every_walker(sh):
    found = json.loads(sh.dwell("doctor", "-v", "--json").stdout)["bpf"]
    assert not found["cause"], found


@pytest.mark.parametrize("words", [(), ("--heap",), ("-g", "--span", "main")],
                         ids=["filter", "heap", "spans"])
def test_other_recordings(sh, words):
    said = sh.dwell("record", *CLOCK, *words, sh.program("split"), 1).stderr
    assert "BPF" not in said and health(sh)["method"] == "per-cpu"
