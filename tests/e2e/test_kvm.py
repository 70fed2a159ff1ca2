"""kvm, on recordings from guests and, inside a guest, on a virtual machine of known behaviour."""
import itertools
import platform
import re
import shutil

import pytest

import perf_data as pd
from counting import broadwell_server
from harness import RECORDINGS

BOTH = RECORDINGS / "x86-kvm-both-cpu-clock.perf.data"
KALLSYMS = (RECORDINGS / "guest.kallsyms").read_text()
ON_X86 = platform.machine() == "x86_64"


def exits(sh, *words, file=None):
    """The table of `kvm stat report`: each row's count, and its average time in us."""
    text = sh.dwell("kvm", *(["-i", file] if file else []), "stat", "report", "-f", *words).stdout
    rows = re.findall(r"^ *(\S.*?) +(\d+) +[\d.]+% .* ([\d.]+)us \(", text, re.M)
    assert f"Total Samples:{sum(int(count) for _, count, _ in rows)}," in text
    return {name: (int(count), float(average)) for name, count, average in rows}


def guest_shares(report):
    return {name: float(share)
            for share, name in re.findall(r"^ *([\d.]+)%.* \[g\] (\S+)", report, re.M)}


@pytest.mark.parametrize("machine, words, due", [
    ("x86", [], {"npf": (202, 76.65), "io": (200, 58.23), "interrupt": (3, 14.13)}),
    ("x86", ["--event", "mmio", "--vcpu", "0"], {"0x9000:W": (200, 43.46)}),
    ("x86", ["--event", "ioport", "-p", "107"], {"0x10:POUT": (200, 47.68)}),
    ("x86", ["--vcpu", "1"], {}),
    ("x86", ["-p", "1"], {}),
    ("arm64", [], {"DABT_LOW": (200, 5.71), "IABT_LOW": (1, 39.34), "IRQ": (1, 11.44)}),
])
def test_exits_in_recordings(sh, machine, words, due):
    assert exits(sh, *words, file=RECORDINGS / f"{machine}-kvm-stat.perf.data") == due


def test_intel_exits_on_two_vcpus(sh):
    """No guest has Intel's extensions, so these samples are made for the kernel's own formats."""
    formats = [re.search(rb"name: %s\nID: (\d+)\n.*?print fmt: [^\n]*\n" % name,
                         (RECORDINGS / "x86-kvm-stat.perf.data").read_bytes(), re.S)
               for name in (b"kvm_entry", b"kvm_exit")]
    b = pd.Builder()
    for found in formats:
        b.event(pd.TRACEPOINT, int(found[1]), pd.RAW)
    b.features = {pd.TRACING_DATA: b.tracing_data("kvm", *(f[0].decode() for f in formats))}

    def away(vcpu, reason, start_us, end_us):
        leaving = b.raw(b.pack("8xI12xI28xI", reason, 1, vcpu))
        return (b.sample(1000 * start_us, 10 + vcpu, event=2, more=leaving)
                + b.sample(1000 * end_us, 10 + vcpu, more=b.raw(b.pack("8xI", vcpu))))

    (sh / "perf.data.guest").write_bytes(b.file(
        away(0, 12, 1, 101), away(1, 48, 2, 4), away(1, 48 | 1 << 27, 10, 14),
        away(1, 999, 20, 21)))
    assert exits(sh) == {"EPT_VIOLATION": (2, 3), "HLT": (1, 100), "0x3e7": (1, 1)}
    assert exits(sh, "--vcpu", "0") == {"HLT": (1, 100)}
    assert list(exits(sh, "--key", "time")) == ["HLT", "EPT_VIOLATION", "0x3e7"]


def report_with(sh, kallsyms):
    (sh / "kallsyms").write_bytes(kallsyms.encode())
    return sh.dwell("kvm", "--host", "--guest", "--guestkallsyms=kallsyms",
                    f"--guestmodules={RECORDINGS / 'guest.modules'}", "report", "-i", BOTH,
                    "--force", "--stdio", status=None)


def test_guest_functions_get_their_shares(sh):
    clean = report_with(sh, KALLSYMS).stdout
    shares = guest_shares(clean)
    assert (round(shares["guest_hot"]), round(shares["guest_cold"])) == (73, 24)
    untidy = "\ufeff" + "\r\n\r\n".join(reversed(KALLSYMS.splitlines()))
    assert report_with(sh, untidy).stdout == clean


def test_each_machine_has_its_files_under_the_mount(sh):
    (sh / "guests" / "132" / "proc").mkdir(parents=True)
    (sh / "guests" / "132" / "proc" / "kallsyms").write_text(KALLSYMS)
    report = sh.dwell("kvm", "--guestmount", "guests", "report", "-f", "-i", BOTH).stdout
    assert round(guest_shares(report)["guest_hot"]) == 73


def test_the_guests_image_gives_names(sh):
    (sh / "image.s").write_text(".globl _text\n_text: .fill 256\n" + "".join(
        f".type {name}, %function\n{name}: .fill 256\n.size {name}, 256\n"
        for name in ("guest_hot", "guest_cold")))
    sh.run("cc", "-nostdlib", "-static", "-Wl,-Ttext=0x1000,-e,_text,--build-id=none", "image.s",
           "-o", "vmlinux")
    report = sh.dwell("kvm", "--guestvmlinux", "vmlinux", "report", "-f", "-i", BOTH).stdout
    assert round(guest_shares(report)["guest_hot"]) == 73
    assert "[k]" not in report


def test_a_list_without_addresses_must_be_copied_as_root(sh):
    assert "as root" in report_with(sh, re.sub(r"(?m)^\w+", "0" * 16, KALLSYMS)).stderr


def test_without_symbols_guest_samples_still_count(sh):
    report = sh.dwell("kvm", "--host", "--guest", "report", "-f", "-i", BOTH, "--stdio").stdout
    assert sum(guest_shares(report).values()) > 96


@pytest.mark.parametrize("sides, name", [
    ([], "perf.data.guest"), (["--guest"], "perf.data.guest"), (["--host"], "perf.data.kvm"),
    (["--host", "--guest"], "perf.data.kvm"), (["--host", "--no-guest"], "perf.data.host"),
])
def test_default_file_names(sh, sides, name):
    shutil.copy(BOTH, sh / name)
    assert "[kernel.kallsyms]" in sh.dwell("kvm", *sides, "buildid-list").stdout


def test_three_letters_name_a_command_as_in_perf(sh):
    assert guest_shares(sh.dwell("kvm", "rep", "-f", "-i", BOTH).stdout)
    assert "npf" in sh.dwell("kvm", "stat", "rep", "-f", "-i",
                             RECORDINGS / "x86-kvm-stat.perf.data").stdout


def test_diff_names_guest_functions(sh):
    assert "guest_hot" in sh.dwell("kvm", "--guestkallsyms", RECORDINGS / "guest.kallsyms",
                                   "diff", "-f", BOTH, BOTH).stdout


@pytest.mark.parametrize("words, advice", [
    ([], "record, report"),
    (["annotate"], "record, report"),
    (["stat", "live"], "kvm stat record"),
    (["stat", "report", "-f", "-i", BOTH], "kvm stat record"),
    (["stat", "report", "--event", "msr"], "vmexit, mmio or ioport"),
    (["stat", "report", "-f", "-i", RECORDINGS / "arm64-kvm-stat.perf.data", "--event", "ioport"],
     "only x86"),
])
def test_mistakes_get_advice(sh, words, advice):
    assert advice in sh.refused("kvm", *words)


@pytest.mark.statistical
@pytest.mark.guest_only
def test_exits_of_a_running_machine(sh):
    def counts(*words):
        return {name: count for name, (count, _) in exits(sh, *words).items()}

    sh.dwell("kvm", "stat", "record", sh.program("small_vm"), 50, 100)
    assert counts("--event", "mmio") == {"0x9000:W": 50, "0x9008:R": 50}
    if ON_X86:
        assert counts("--event", "ioport") == {"0x10:POUT": 50}
        assert counts()["io"] == 50
    else:
        assert counts()["DABT_LOW"] == 100


@pytest.mark.guest_only
def test_kvm_stat_counts(sh):
    done = sh.dwell("kvm", "stat", "-x,", "-e", "kvm:kvm_userspace_exit", sh.program("small_vm"),
                    50, 100)
    assert int(done.stderr.split(",")[0]) >= 100


@pytest.mark.statistical
@pytest.mark.guest_only
@pytest.mark.skipif(not ON_X86, reason="on arm64, only the PMU's interrupt can land in a guest")
def test_profile_of_a_running_machine(sh):
    (sh / "guest-kallsyms").write_text(KALLSYMS)
    (sh / "guest-modules").touch()
    kvm = ("kvm", "--host", "--guest", "--guestkallsyms=guest-kallsyms",
           "--guestmodules=guest-modules")
    sh.dwell(*kvm, "record", "-a", "-F", "999", "-o", "perf.data.kvm", sh.program("small_vm"),
             40, 3000000)
    shares = guest_shares(sh.dwell(*kvm, "report", "-i", "perf.data.kvm", "--force").stdout)
    assert 0.6 <= shares["guest_hot"] / (shares["guest_hot"] + shares["guest_cold"]) <= 0.9


@pytest.mark.statistical
@pytest.mark.guest_only
@pytest.mark.skipif(not ON_X86, reason="on arm64, only the PMU's interrupt can land in a guest")
def test_top_of_a_running_machine(sh):
    (sh / "kallsyms").write_text(KALLSYMS)
    with (sh.start(sh.program("small_vm"), 1000000, 3000000),
          sh.start(sh.tool, "kvm", "--guestkallsyms=kallsyms", "top", "--stdio", "-d", "0.5", "-F",
                   "99") as top):
        assert any("[g] guest_hot" in line for line in itertools.islice(top.stdout, 500))


@pytest.mark.skipif(not ON_X86, reason="libpfm4 knows one ISA")
def test_stat_counts_a_vendors_event_for_a_process(sh):
    with sh.start(sh.program("split"), 100000) as target:
        said = sh.dwell("kvm", "stat", "-e", "sq_misc.split_lock", "-p", target.pid, "-a", "-I",
                        100, "--interval-count", 2, env=broadwell_server(sh)).stderr
    assert len(re.findall(r"^ +\d+\.\d+ .*sq_misc\.split_lock", said, re.M)) == 2
