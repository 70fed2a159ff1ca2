"""Kernels, counters and programs on which a recording could go wrong unnoticed."""
import json

import pytest


@pytest.fixture
def with_bpf(sh):
    if cause := json.loads(sh.dwell("doctor", "--json").stdout)["bpf"]["cause"]:
        pytest.skip(f"needs BPF: {cause}")


def test_doctor_shows_why_bpf_was_refused(sh, with_bpf):
    (sh / "no-types").write_text("not BTF\n" * 8)
    script = 'mount --bind no-types /sys/kernel/btf/vmlinux && exec "$@"'

    def doctor(*flags):
        return sh.run("unshare", "-m", "sh", "-c", script, "-", sh.tool, "doctor", *flags).stdout

    assert "dwell doctor -v" in doctor() and "log:" not in doctor()
    assert "log: libbpf: " in doctor("-v")
    assert "BTF" in json.loads(doctor("-v", "--json"))["bpf"]["log"]
