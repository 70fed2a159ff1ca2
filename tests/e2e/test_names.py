"""Every way in which a function gets its name.

dwell's own recordings carry their names, so most of these read recordings made by perf.
"""
import functools
import http.server
import lzma
import os
import re
import shutil
import threading
from pathlib import Path

import pytest

from harness import NOBODY, RECORDINGS, share

pytestmark = pytest.mark.perf

SOURCE = """\
#ifdef __cplusplus
namespace space {
#endif
static inline __attribute__((always_inline)) void inner(void)
{
    for (long i = 0; i < 3000000; i++) __asm__ volatile(".rept 8; nop; .endr; isb_or_pause");
}
static inline __attribute__((always_inline)) void middle(void) { inner(); }
__attribute__((noinline)) static void hot(void) { middle(); }
#ifdef __cplusplus
}
using namespace space;
#endif
int main(void) { hot(); return 0; }
""".replace("isb_or_pause", "isb" if os.uname().machine == "aarch64" else "lfence")
RECORD = ("record", "-e", "cpu-clock:u", "-F", "4999")
OTHER_BUILD = "cc -O0 -g -o program program.c"


def shell(sh, script):
    for tool in ("dwz", "clang", "c++", "xz", "zstd"):
        if re.search(rf"(^|[ |]){re.escape(tool)} ", script) and not shutil.which(tool):
            pytest.skip(f"needs {tool}")
    return sh.run("sh", "-ec", script).stdout


def record(sh, build="cc -O2 -g -o program program.c", flags=("-N",)):
    (sh / "program.c").write_text(SOURCE)
    shell(sh, build)
    # Through a pipe, perf does not linger for a second at the end.
    data = sh.run("perf", *RECORD, "--buildid-mmap", "--no-bpf-event", *flags, "-o", "-",
                  "./program", errors=None).stdout
    (sh / "perf.data").write_bytes(data)


def report(sh, *flags, **options):
    """The top row's name, and the notes."""
    done = sh.dwell("report", "--stdio", "--no-children", "--no-inline", "-g", "none",
                    "--sort", "sym", *flags, **options)
    return re.search(r"^ +[\d.]+% +\[.\] (.*?) *$", done.stdout, re.M)[1], done.stderr


def build_id(sh, file="program"):
    return re.search(r"Build ID: (\w+)", sh.run("readelf", "-n", file).stdout)[1]


SPLIT = "objcopy --only-keep-debug program program.dbg && strip program"
LINK = f"{SPLIT} && objcopy --add-gnu-debuglink=program.dbg program"
MINI = f"""{SPLIT} && objcopy -S -K hot program.dbg mini && xz mini
objcopy --add-section .gnu_debugdata=mini.xz program"""


@pytest.mark.statistical
@pytest.mark.parametrize("after", [
    pytest.param("true", id="symtab"),
    pytest.param(LINK, id="debug-link"),
    pytest.param(f"{LINK} && mkdir .debug && mv program.dbg .debug", id="debug-folder"),
    pytest.param(MINI, id="mini-debug-info"),
])
@pytest.mark.libraries
def test_symbols_are_found(sh, after):
    record(sh)
    shell(sh, after)
    assert report(sh) == ("hot", "")


@pytest.mark.statistical
def test_dynamic_symbols_serve_in_a_stripped_file(sh):
    record(sh, "cc -O2 -Dstatic= -Dinline='__attribute__((visibility(\"hidden\")))' -w -s "
               "-rdynamic -o program program.c")
    assert report(sh)[0] == "hot"


@pytest.mark.statistical
def test_stripped_code_is_named_by_its_start_until_a_debug_file_turns_up(sh):
    (sh / "program.c").write_text(SOURCE)
    start = re.search(r"0*(\w+) t hot", shell(sh, "cc -O2 -o program program.c; nm program"))[1]
    shell(sh, f"{LINK} && mv program.dbg away")
    sh.dwell(*RECORD, "./program")
    assert report(sh)[0] == f"program+0x{start}"
    shell(sh, "mv away program.dbg")
    assert report(sh)[0] == "hot"


@pytest.mark.statistical
def test_a_recording_keeps_its_names_when_the_file_is_rebuilt(sh):
    (sh / "program.c").write_text(SOURCE)
    shell(sh, "cc -O2 -o program program.c")
    sh.dwell(*RECORD, "./program")
    shell(sh, f"{OTHER_BUILD} -Dhot=other")
    assert report(sh)[0] == "hot"


@pytest.mark.statistical
def test_another_build_is_never_used(sh):
    record(sh)
    recorded = build_id(sh)
    shell(sh, OTHER_BUILD)
    name, notes = report(sh)
    assert name.startswith("0x")
    assert f"program is not used: its build id is {build_id(sh)}, not {recorded}" in notes


@pytest.mark.statistical
def test_without_build_ids_a_debug_link_goes_by_its_checksum(sh):
    record(sh, f"cc -O2 -Wl,--build-id=none -o program program.c && {LINK}")
    assert report(sh)[0] == "hot"
    shell(sh, "echo >> program.dbg")
    name, notes = report(sh)
    assert name.startswith("program+0x")
    assert "program.dbg is not used" in notes


@pytest.mark.statistical
@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_symfs_with_only_a_debug_file_by_build_id(sh, linker):
    if not shutil.which(f"ld.{linker}"):
        pytest.skip(f"needs {linker}")
    record(sh, f"cc -O2 -fuse-ld={linker} -Wl,--build-id=sha1 -o program program.c")
    folder = f"root/usr/lib/debug/.build-id/{build_id(sh)[:2]}"
    shell(sh, f"{SPLIT} && mkdir -p {folder} && mv program.dbg {folder}/{build_id(sh)[2:]}.debug")
    assert report(sh, "--symfs", "root")[0] == "hot"


@pytest.mark.statistical
def test_symfs_is_not_left_through_a_link(sh):
    record(sh)
    inside = sh / f"root{sh.folder}"
    inside.mkdir(parents=True)
    (inside / "program").symlink_to(sh / "program")
    assert report(sh, "--symfs", "root")[0].startswith("0x")
    (inside / "program").unlink()
    shutil.copy(sh / "program", inside)
    assert report(sh, "--symfs", "root")[0] == "hot"


@pytest.mark.statistical
def test_symfs_is_not_left_through_its_build_id_cache(sh):
    record(sh)
    shell(sh, "perf buildid-cache -a program && mkdir root && ln -s $PWD/.debug root")
    assert report(sh, "--symfs", "root")[0].startswith("0x")
    shell(sh, "rm root/.debug && mv .debug root")
    assert report(sh, "--symfs", "root")[0] == "hot"


@pytest.mark.statistical
def test_perfs_build_id_cache_serves_after_a_rebuild(sh):
    record(sh)
    shell(sh, f"perf buildid-cache -a program && rm program && {OTHER_BUILD} -Dhot=other")
    assert report(sh) == ("hot", "")


@pytest.mark.statistical
@pytest.mark.parametrize("damage", ["rm program && mkfifo program", "truncate -s 3000 program",
                                    "ln -sf /dev/zero program", ": > program"])
def test_a_damaged_or_special_file_leaves_its_samples_unnamed(sh, damage):
    record(sh)
    shell(sh, damage)
    assert report(sh, timeout=20)[0].startswith("0x")


@pytest.mark.statistical
def test_a_library_that_is_truncated_during_the_recording_does_no_harm(sh):
    (sh / "program.c").write_text(SOURCE)
    # An old file is mapped rather than copied.
    shell(sh, "cc -O2 -shared -fPIC -Dmain=entry -o old.so program.c\n"
              "touch -d 2020-01-01 old.so\n"
              "echo 'int entry(void); int main(void) { return entry(); }' >main.c\n"
              "cc -o program main.c ./old.so")
    sh.dwell(*RECORD, "-g", "sh", "-c", "./program; sleep 0.2; ./program; : >old.so")
    assert sum(s.comm == "program" for s in sh.samples()) > 20


@pytest.mark.statistical
@pytest.mark.libraries
def test_debuginfod_is_asked_only_when_named(sh):
    record(sh)
    folder = f"served/buildid/{build_id(sh)}"
    shell(sh, f"{SPLIT} && mkdir -p {folder} && mv program.dbg {folder}/debuginfo")
    assert report(sh)[0].startswith("program+0x")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=sh / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*"}
        try:
            assert report(sh, env=env)[0] == "hot"
        finally:
            server.shutdown()


@pytest.mark.statistical
@pytest.mark.libraries
def test_cxx_names_are_demangled_unless_told_not_to(sh):
    record(sh, "c++ -O2 -x c++ -o program program.c")
    assert report(sh)[0] == "space::hot"
    assert report(sh, "--no-demangle")[0] == "_ZN5spaceL3hotEv"


COMPILE = "cc -O2 -g -o program program.c"
DWZ = f"""{COMPILE} && cp program twin && dwz -m shared.debug -r program twin
readelf -S program | grep -q gnu_debugaltlink"""


def packaged(compiler, packer):
    """Builds the program as the second unit of a .dwp package."""
    return f"""echo 'int first(int some) {{ return some * some; }}' > first.c
{compiler} -O2 -g -gsplit-dwarf -c first.c program.c && cc -o program first.o program.o
{packer} -o program.dwp first.dwo program.dwo && rm *.dwo"""


PACKAGE = packaged("cc -gdwarf-4", "dwp")


@pytest.mark.statistical
@pytest.mark.parametrize("build", [
    pytest.param(COMPILE, id="dwarf5"),
    pytest.param(f"{COMPILE} -gdwarf-4", id="dwarf4"),
    pytest.param("clang -O2 -g -o program program.c", id="clang"),
    pytest.param(f"{COMPILE} -gz=zlib && {LINK}", id="zlib"),
    pytest.param(f"{COMPILE} && objcopy --compress-debug-sections=zlib-gnu program", id="zdebug"),
    pytest.param(f"{COMPILE} && objcopy --compress-debug-sections=zstd program", id="zstd"),
    pytest.param(f"{COMPILE} && cp program twin && dwz --dwarf-5 -m shared.debug -r program twin",
                 id="dwz5"),
    pytest.param(f"{COMPILE} -gsplit-dwarf", id="split"),
    pytest.param(f"{COMPILE} -gsplit-dwarf -gdwarf-4", id="split4"),
    pytest.param(f"{COMPILE} -gsplit-dwarf && objcopy --compress-debug-sections=zstd *.dwo",
                 id="split-zstd"),
    pytest.param(PACKAGE, id="package4"),
    pytest.param(packaged("clang -gdwarf-5", "llvm-dwp"), id="package5"),
    pytest.param(f"{COMPILE} -flto", id="lto"),
    pytest.param(DWZ, id="dwz"),
])
@pytest.mark.libraries
def test_inlined_functions_and_their_lines(sh, build):
    if "zstd" in build and "zstd" not in sh.run("objcopy", "--help").stdout:
        pytest.skip("this objcopy cannot compress with zstd")
    record(sh, build, ("-N", "--call-graph", "dwarf,1024"))
    text = sh.dwell("script", "--inline", "-F", "ip,sym,srcline").stdout
    due = r"inner.*\n +program.c:6.*\n.* middle.*\n +program.c:8.*\n.* hot\n +program.c:9\n"
    assert re.search(due, text), text[-600:]


def has_inlined_frames(sh, *flags):
    return "middle" in sh.dwell("script", "--inline", "-F", "ip,sym", *flags, timeout=20).stdout


@pytest.mark.statistical
@pytest.mark.parametrize("build, side_file", [(f"{COMPILE} -gsplit-dwarf", "*.dwo"),
                                              (PACKAGE, "program.dwp"), (DWZ, "shared.debug")],
                         ids=["split", "package", "dwz"])
def test_files_that_dwarf_names_stay_in_symfs_and_cannot_block(sh, build, side_file):
    record(sh, build, ("-N", "--call-graph", "dwarf,1024"))
    inside = f"root{sh.folder}"
    shell(sh, f"mkdir -p {inside} && cp program {inside} && ln -s $PWD/{side_file} {inside}")
    assert not has_inlined_frames(sh, "--symfs", "root")
    shell(sh, f"for file in {side_file}; do mv $file {inside}; mkfifo $file; done")
    assert has_inlined_frames(sh, "--symfs", "root")
    assert not has_inlined_frames(sh)


@pytest.mark.statistical
@pytest.mark.libraries
def test_split_dwarf_of_another_build_is_not_used(sh):
    record(sh, f"{COMPILE} -gsplit-dwarf", ("-N", "--call-graph", "dwarf,1024"))
    shell(sh, f"mv program kept && {COMPILE} -gsplit-dwarf -Dhot=other && mv kept program")
    assert not has_inlined_frames(sh)
    assert "program.c:6" in sh.dwell("report", "--stdio", "--sort", "srcline").stdout


@pytest.mark.statistical
def test_damaged_package_costs_only_inlined_functions(sh):
    record(sh, PACKAGE, ("-N", "--call-graph", "dwarf,1024"))
    shell(sh, "objcopy --dump-section .debug_cu_index=index program.dwp /dev/null")
    whole, index = ((sh.folder / name).read_bytes() for name in ("program.dwp", "index"))
    start, outcomes = whole.index(index), set()
    for at in range(start, start + len(index), 4):
        if any(whole[at:at + 4]):
            (sh.folder / "program.dwp").write_bytes(whole[:at] + b"\xff" * 4 + whole[at + 4:])
            text = sh.dwell("script", "--inline", "-F", "ip,sym").stdout
            assert " hot\n" in text
            outcomes.add("middle" in text)
    assert outcomes == {True, False}  # Some of the index is about the other unit.


# One unit for all addresses, with namespaces whose first child is also their next sibling.
TANGLED_DWARF = """
.section .debug_abbrev
.byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x06, 0, 0, 2, 0x39, 1, 0x01, 0x13, 0, 0, 0
.section .debug_info
unit: .4byte end - unit - 4; .2byte 4; .4byte 0; .byte 8
.byte 1; .8byte 2; .4byte 0x7fffffff
.rept 100; .byte 2; .4byte . + 4 - unit; .endr
.skip 101
end:
"""


@pytest.mark.statistical
def test_dwarf_that_overlaps_itself_takes_bounded_time(sh):
    (sh / "tangled.s").write_text(TANGLED_DWARF)
    record(sh, "cc -O2 -Wa,--noexecstack -o program program.c tangled.s")
    assert "hot" in sh.dwell("report", "--stdio", "--sort", "sym,srcline", timeout=20).stdout
    assert "hot" in sh.dwell("probe", "-x", "program", "--definition", "hot", timeout=20).stdout


@pytest.fixture
def generated(sh):
    """Records generated code that announces itself in one way; gives the perf map's path."""
    maps = []

    def run(way, recorder=("perf", *RECORD, "-N", "--no-bpf-event", "-k1", "-operf.data")):
        if os.uname().machine != "x86_64":
            pytest.skip("generates x86-64 code")
        pid = sh.run(*recorder, sh.program("generate"), way).stdout.strip()
        maps.append(Path(f"/tmp/perf-{pid}.map"))
        return maps[0]

    yield run
    for path in maps:
        path.unlink(missing_ok=True)


@pytest.mark.statistical
@pytest.mark.root
def test_a_strangers_perf_map_is_read_only_by_force(sh, generated):
    os.chown(generated("map"), NOBODY, NOBODY)
    name, notes = report(sh)
    assert name.startswith("0x") and "-f" in notes
    assert report(sh, "-f")[0] == "second"


@pytest.mark.statistical
@pytest.mark.parametrize("by_dwell", [False, True])
def test_a_jitdump_names_each_function_that_had_an_address(sh, generated, by_dwell):
    if by_dwell:
        generated("dump", (sh.tool, *RECORD))
    else:
        generated("dump")
    samples = sh.samples()
    for name in ("first", "second"):
        assert share(samples, lambda s: s.frames == [name]) > 15
    (sh / "empty").mkdir()
    assert ("second" in sh.dwell("script", "--symfs", "empty").stdout) == by_dwell
    shell(sh, "rm jit-*.dump")
    assert any(s.frames == ["second"] for s in sh.samples()) == by_dwell


@pytest.mark.statistical
@pytest.mark.root
def test_a_container_has_its_own_files_and_pids(sh, generated):
    sh.program("generate")
    inside = "mount -t tmpfs none /tmp && cp generate /tmp/inside && exec /tmp/inside map 300"
    sh.dwell(*RECORD, "-g", "unshare", "--mount", "--pid", "--fork", "sh", "-c", inside)
    samples = [s for s in sh.samples() if s.comm == "inside"]
    assert share(samples, lambda s: s.frames[0] in ("first", "second") and "main" in s.frames) > 80


def kernel_names(sh, *flags):
    done = sh.dwell("script", "-f", "-i", RECORDINGS / "sched-stat.perf.data", "-F", "ip,sym",
                    *flags)
    return done.stdout, done.stderr


@functools.cache
def recorded_kallsyms():
    return lzma.decompress((RECORDINGS / "sched-stat.kallsyms.xz").read_bytes()).decode()


def test_another_kernel_is_named_by_its_list_from_any_boot(sh):
    names, notes = kernel_names(sh)
    if os.environ.get("DWELL_GUEST") is None:
        assert "__schedule" not in names and "--kallsyms" in notes
    (sh / "same").write_text(recorded_kallsyms())
    (sh / "moved").write_text(re.sub(r"^ffffffff", "FFFFFFF0", recorded_kallsyms(), flags=re.M),
                              newline="\r\n", encoding="utf-8-sig")
    names, _ = kernel_names(sh, "--kallsyms", "same")
    assert "__schedule" in names
    in_modules = re.compile(r"^\tffffffffc.*\n", re.M)  # Those lie elsewhere in each boot.
    moved, _ = kernel_names(sh, "--kallsyms", "moved")
    assert in_modules.sub("", moved).splitlines() == in_modules.sub("", names).splitlines()


@pytest.mark.libraries
def test_a_module_is_named_from_its_compressed_file(sh):
    path = "/lib/modules/6.1.0-59-amd64/virtio_ring.ko"
    (sh / "module.s").write_text("from_the_module: .skip 65536\n")
    shell(sh, f"cc -c module.s && mkdir -p root{Path(path).parent} && xz <module.o >root{path}")
    assert "from_the_module" in kernel_names(sh, "--symfs", "root")[0]


def test_a_list_of_zeroes_says_to_copy_it_as_root(sh):
    (sh / "zeroes").write_text("0000000000000000 T _text\n0000000000000000 T schedule\n")
    assert "copy it as root" in kernel_names(sh, "--kallsyms", "zeroes")[1]


def test_a_vmlinux_is_moved_to_where_the_kernel_lay_and_must_be_its_build(sh):
    where = {name: int(address, 16) for address, name in
             re.findall(r"^(\w+) . (_text|__schedule)$", recorded_kallsyms(), re.M)}
    (sh / "kernel.s").write_text(
        f"_text: .skip {where['__schedule'] - where['_text']}\nfrom_the_image: .skip 4096\n")
    listed = sh.run("perf", "buildid-list", "-f", "-i", RECORDINGS / "sched-stat.perf.data").stdout
    recorded = re.search(r"(\w+) \[kernel", listed)[1]
    link = "cc -nostdlib -static -Wl,-Ttext=0xffffffff81000000,-e,0 -o vmlinux kernel.s"
    shell(sh, f"{link} -Wl,--build-id=0x{recorded}")
    assert "from_the_image" in kernel_names(sh, "--vmlinux", "vmlinux")[0]
    shell(sh, f"{link} -Wl,--build-id=0x1234")
    names, notes = kernel_names(sh, "--vmlinux", "vmlinux")
    assert "from_the_image" not in names and "vmlinux is not used" in notes


@pytest.mark.statistical
@pytest.mark.root
def test_the_copy_of_kallsyms_is_private_and_never_outlives_its_boot(sh):
    data = sh.run("perf", "record", "-e", "cpu-clock:k", "--no-bpf-event", "-o", "-", "dd",
                  "if=/dev/zero", "of=/dev/null", "bs=1", "count=50000", errors=None).stdout
    (sh / "perf.data").write_bytes(data)
    name, _ = report(sh)
    copy = sh / ".cache/dwell/kallsyms"
    assert not name.startswith("0x") and copy.stat().st_mode & 0o777 == 0o600
    key, index = copy.read_bytes().split(b"\n", 1)
    altered = index.replace(name.encode(), name.upper().encode())
    copy.write_bytes(key + b"\n" + altered)
    assert report(sh)[0] == name.upper()
    copy.write_bytes(key[::-1] + b"\n" + altered)
    assert report(sh)[0] == name
