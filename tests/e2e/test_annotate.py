"""`dwell annotate` as text."""
import os
import re
import shutil
import struct

import pytest

from harness import TESTS

INSTRUCTION = re.compile(r"^\s*([\d.]+)\s+:\s+([0-9a-f]+):\s+(.*)$", re.M)
KERNEL, USER = 1, 2
x86_only = pytest.mark.skipif(os.uname().machine != "x86_64", reason="runs x86-64 code")


def instructions(text):
    return [(float(figure), int(address, 16), " ".join(code.split()))
            for figure, address, code in INSTRUCTION.findall(text)]


def total(text):
    return sum(figure for figure, _, _ in instructions(text))


def functions(text):
    return re.findall(r"[0-9a-f]{16} <(.*)>:$", text, re.M)


def address_of(sh, program, name):
    return int(re.search(rf"^(\w+) \w {name}$", sh.run("nm", program).stdout, re.M)[1], 16)


def write_recording(path, mapping, addresses, mode=USER):
    """A pipe-mode recording with one mapping (start, size, offset, name) and a sample for each."""
    def record(kind, misc, body):
        body += bytes(-len(body) % 8)
        return struct.pack("<IHH", kind, misc, 8 + len(body)) + body
    *extent, name = mapping
    ip_and_tid, pid = 3, 1 if mode == USER else 0xffffffff
    attr = struct.pack("<IIQQQ", 1, 64, 0, 1000, ip_and_tid).ljust(64, b"\0")
    path.write_bytes(
        b"PERFILE2" + struct.pack("<Q", 16) + record(64, 0, attr + struct.pack("<Q", 1))
        + record(1, mode, struct.pack("<IIQQQ", pid, pid, *extent) + f"{name}\0".encode())
        + b"".join(record(9, mode, struct.pack("<QII", ip, 1, 1)) for ip in addresses))


@pytest.fixture
def split(sh):
    sh.dwell("record", sh.program("split"), 30)
    return sh


@pytest.mark.statistical
@pytest.mark.libraries
def test_source_stands_beside_instructions_and_shares_add_up(split):
    text = split.dwell("annotate", "--stdio").stdout
    assert functions(text)[:2] == ["heavy", "light"]
    text = split.dwell("annotate", "-s", "heavy").stdout
    assert functions(text) == ["heavy"] and total(text) == pytest.approx(100, abs=0.1)
    source = (TESTS / "workloads" / "workload.h").read_text().splitlines()
    number = int(re.search(r": (\d+) +x = x \* 6364136223846793005UL", text)[1])
    assert "6364136223846793005UL" in source[number - 1]
    assert "spin():" in text and re.search(r" [0-9a-f]+ <heavy\+0x[0-9a-f]+>$", text, re.M)
    assert split.dwell("annotate", "heavy").stdout == text
    assert functions(split.dwell("annotate", "spin").stdout) == ["heavy", "light"]


@pytest.mark.statistical
@pytest.mark.perf
def test_counts_agree_with_perf(split):
    ours, theirs = (split.run(tool, "annotate", "--stdio", "-n", "-i", "perf.data", "-s", "heavy")
                    .stdout for tool in (split.tool, "perf"))
    assert [row[:2] for row in instructions(ours)] == [row[:2] for row in instructions(theirs)]
    assert total(ours) > 0 and ours.splitlines()[:2] == theirs.splitlines()[:2]


@pytest.mark.statistical
def test_styles(split):
    def annotate(*flags):
        return split.dwell("annotate", "-s", "heavy", *flags).stdout
    lines = re.findall(r"^ +([\d.]+) workload.h:\d+$", annotate("-l"), re.M)
    assert sum(map(float, lines)) == pytest.approx(100, abs=2)
    assert f"({total(annotate('-n')):.0f} samples" in annotate()
    assert total(annotate("--show-total-period")) > 1000 * total(annotate("-n"))
    assert 40 < total(annotate("--percent-type", "global-period")) < 90
    assert "6364136223846793005UL" not in annotate("--no-source")
    assert " 0.00 " not in annotate("--stdio2") and "<heavy+" not in annotate("--stdio2")
    assert "\033[31m" in annotate("--stdio-color", "always") and "\033" not in annotate()
    assert re.search(r":   ([0-9a-f]{2} ){2}", annotate("--asm-raw"))
    assert functions(split.dwell("annotate", "--percent-limit", 50).stdout) == ["heavy"]


@pytest.mark.statistical
def test_groups_stand_side_by_side(sh):
    sh.dwell("record", "-e", "{cpu-clock,task-clock}", sh.program("split"), 10)
    assert functions(sh.dwell("annotate", "heavy").stdout) == ["heavy"] * 2
    text = sh.dwell("annotate", "--group", "heavy").stdout
    rows = re.findall(r"^ +([\d.]+) +([\d.]+) :", text, re.M)
    assert [round(sum(map(float, column))) for column in zip(*rows)] == [100, 100]


@x86_only
@pytest.mark.libraries
def test_step_is_kept_past_data_and_unknown_instructions(sh):
    start = address_of(sh, sh.program("odd_code"), "tricky")
    hit = [start + 9, start + 9, start + 17 + 2, address_of(sh, "odd_code", "caller")]
    write_recording(sh / "perf.data", (0, 1 << 20, 0, sh / "odd_code"), hit)
    rows = instructions(sh.dwell("annotate", "-n", "tricky").stdout)
    assert [(count, code.split()[0]) for count, _, code in rows if count] == [
        (2, "imul"), (1, ".byte")]
    assert [code for _, _, code in rows[-2:]] == ["kmovd %k0,%eax", "ud2"]
    text = sh.dwell("annotate", "-M", "intel", "caller").stdout
    assert re.search(r"call +\w+ <tricky>", text) and re.search(r"call +\w+ <usleep@plt>", text)
    assert "%r" not in text


@pytest.mark.statistical
def test_stripped_function(sh):
    start = address_of(sh, sh.program("split"), "heavy")
    sh.run("strip", "split")
    sh.dwell("record", "./split", 10)
    text = sh.dwell("annotate", f"split+{start:#x}").stdout
    assert instructions(text)[0][1] == start and total(text) == pytest.approx(100, abs=0.1)


@pytest.mark.statistical
@x86_only
def test_generated_code_comes_from_its_jitdump(sh):
    sh.dwell("record", sh.program("generate"), "dump")
    for name in ("first", "second"):
        rows = instructions(sh.dwell("annotate", name).stdout)
        assert [code for _, _, code in rows[:3]] == [
            "imul %rax,%rax", "dec %rdi", f"jne {rows[0][1]:x} <{name}>"]
        assert sum(figure for figure, _, _ in rows) == pytest.approx(100, abs=0.1)


def link_freestanding(sh, target, base):
    if not (shutil.which("clang") and shutil.which("ld.lld")):
        pytest.skip("needs clang and lld")
    (sh / "code.c").write_text("__attribute__((noinline)) long leaf(long n) { return n * n; }\n"
                               "long _text(long n) { return leaf(n) + 1; }\n")
    sh.run("clang", f"--target={target}-linux-gnu", "-O1", "-g", "-nostdlib", "-static",
           "-fuse-ld=lld", f"-Wl,-e,_text,--image-base={base:#x},--no-rosegment", "-o", "code",
           "code.c")
    return address_of(sh, "code", "leaf"), address_of(sh, "code", "_text")


@pytest.mark.libraries
def test_arm64_on_any_machine(sh):
    leaf, root = link_freestanding(sh, "aarch64", 0x400000)
    write_recording(sh / "perf.data", (0x400000, 0x10000, 0, sh / "code"), [leaf] * 3 + [root])
    text = sh.dwell("annotate").stdout
    assert instructions(text)[0] == (100, leaf, "mul x0, x0, x0")
    assert "return n * n" in text and re.search(rf"bl +{leaf:x} <leaf>", text)


def test_kernel_with_its_image_at_another_address(sh):
    leaf, text_start = link_freestanding(sh, "x86_64", 0xffffffff81000000)
    slide = 0x200000
    mapping = (0xffffffff81000000 + slide, 0x10000, text_start + slide, "[kernel.kallsyms]_text")
    write_recording(sh / "perf.data", mapping, [leaf + slide, text_start + slide], KERNEL)
    text = sh.dwell("annotate", "--vmlinux", "code").stdout
    assert sorted(functions(text)) == ["_text", "leaf"] and total(text) == 200
    assert "return n * n" in text and re.search(r"call +\w+ <leaf>", text)


@pytest.mark.statistical
def test_moved_changed_and_private_sources(sh):
    (sh / "old").mkdir()
    shutil.copy(TESTS / "workloads" / "workload.h", sh / "old")
    shutil.copy(TESTS / "workloads" / "split.c", sh / "old")
    sh.run("cc", "-O2", "-g", "-o", "split", sh / "old" / "split.c")
    sh.dwell("record", "./split", 10)
    (sh / "old").rename(sh / "new")
    assert re.search(r"/old/workload.h:\d+$", sh.dwell("annotate", "heavy").stdout, re.M)
    moved = ["annotate", "heavy", "--prefix", "new", "--prefix-strip", len(sh.folder.parts)]
    assert "newer" not in (done := sh.dwell(*moved)).stderr and "x = x *" in done.stdout

    os.utime(sh / "new" / "workload.h", (2 ** 32, 2 ** 32))
    assert "workload.h is newer than split" in sh.dwell(*moved).stderr
    if os.geteuid() == 0:
        os.chown(sh / "split", 1, 1)
        assert "x = x *" in sh.dwell(*moved).stdout
        os.chmod(sh / "new", 0o700)
        assert "x = x *" not in sh.dwell(*moved).stdout
    (sh / "new" / "workload.h").unlink()
    os.mkfifo(sh / "new" / "workload.h")
    assert total(sh.dwell(*moved).stdout) == pytest.approx(100, abs=0.1)


@pytest.mark.statistical
def test_hostile_names_stay_text(sh):
    sh.dwell("record", sh.program("wide_names"))
    text = sh.dwell("annotate", "-l").stdout
    assert r"<esc\x1b[2J" in text and not re.search("[\x00-\x08\x0b-\x1f\x80-\x9f\ufffd]", text)


def test_bad_input_gets_one_line(split):
    assert "did you mean 'heavy'" in split.refused("annotate", "-s", "haevy")
    assert "filters" in split.refused("annotate", "-d", "nothing.so")
    assert "att or intel" in split.refused("annotate", "-M", "arm")
    assert "one function" in split.refused("annotate", "heavy", "light")
    assert "--symbol" in split.dwell("annotate", "--help").stdout
    (split / "split").unlink()
    assert "cannot annotate heavy" in split.refused("annotate", "-q", "heavy")
    write_recording(split / "empty.data", (0, 1, 0, "nothing"), [])
    assert "no samples" in split.refused("annotate", "-i", "empty.data")
