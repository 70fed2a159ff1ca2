"""`stat -M`, `--topdown` and `--metric-only`: formulas on recorded counts, and counting live."""
import json
import os
import re

import pytest

from counting import SOFTWARE, machine, pmu, record_counts, rows, write_tree, writes

FAULTS = "event=2"  # On a PMU of the software type.
LEVEL_1 = ["tma_retiring", "tma_bad_speculation", "tma_frontend_bound", "tma_backend_bound"]


def metrics(text):
    """The value of each metric that -j printed beside the counts, by its name."""
    found = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
    return {row["metric-unit"].split()[-1]: float(row["metric-value"])
            for row in found if row["metric-unit"]}


def reported(sh, *words):
    return metrics(sh.dwell("stat", "report", "-j", *words).stderr)


def only(text):
    """The lines of --metric-only -j, with each heading less its unit."""
    return [{key.split("  ")[-1]: value for key, value in json.loads(line).items()}
            for line in text.splitlines() if line.startswith("{")]


def linux_file(sh, **formulas):
    (sh / "m.json").write_text(json.dumps(
        [{"MetricName": name, "MetricExpr": formula, "MetricGroup": "All"}
         for name, formula in formulas.items()]))
    return ["--metrics-file", "m.json"]


def core_pmu(name, events, **files):
    return pmu(name, SOFTWARE, {"event": "config:0-7"}, events, **files)


def test_generic_metrics(sh):
    record_counts(sh, {
        "task-clock": 500_000_000, "cs": 50, "migrations": 5, "faults": 1000,
        "cycles": 1_500_000_000, "instructions": (1_500_000_000, 0.5), "branches": 400_000_000,
        "branch-misses": 10_000_000, "stalled-cycles-frontend": 150_000_000,
        "stalled-cycles-backend": 600_000_000, "L1-dcache-loads": 1000,
        "L1-dcache-load-misses": 31, "LLC-loads": 20, "LLC-load-misses": 5, "iTLB-loads": 8,
        "iTLB-load-misses": 1, "dTLB-loads": 50, "dTLB-load-misses": 1, "L1-icache-loads": 10,
        "L1-icache-load-misses": 1, "L1-dcache-prefetches": 4, "L1-dcache-prefetch-misses": 3})
    assert reported(sh, "-M", "default,Default2,Default3,Default4") == pytest.approx({
        "CPUs_utilized": 0.25, "cs_per_second": 100, "migrations_per_second": 10,
        "page_faults_per_second": 2000, "cycles_frequency": 3, "insn_per_cycle": 2,
        "stalled_cycles_per_instruction": 0.2, "frontend_cycles_idle": 0.1,
        "backend_cycles_idle": 0.4, "branch_frequency": 800, "branch_miss_rate": 2.5,
        "l1d_miss_rate": 3.1, "llc_miss_rate": 25, "itlb_miss_rate": 12.5, "dtlb_miss_rate": 2,
        "l1i_miss_rate": 10, "l1_prefetch_miss_rate": 75})


def test_topdown_of_intels_cores(sh):
    classes = {"retiring": 400, "bad-spec": 100, "fe-bound": 200, "be-bound": 300, "heavy-ops": 50,
               "br-mispredict": 90, "fetch-lat": 120, "mem-bound": 310}
    record_counts(sh, {f"topdown-{name}:u": count for name, count in classes.items()})
    [line] = only(sh.dwell("stat", "report", "-j", "--topdown", "--td-level", 2).stderr)
    assert {name.removeprefix("tma_"): float(value) for name, value in line.items()} == {
        "retiring": 40, "bad_speculation": 10, "frontend_bound": 20, "backend_bound": 30,
        "heavy_operations": 5, "light_operations": 35, "branch_mispredicts": 9,
        "machine_clears": 1, "fetch_latency": 12, "fetch_bandwidth": 8, "memory_bound": 31,
        "core_bound": 0}
    assert "level 3" in sh.refused("stat", "report", "--topdown", "--td-level", 3)


def test_each_kind_of_core_has_its_own_metrics(sh):
    record_counts(sh, {"cpu_core/instructions/": 300, "cpu_core/cycles/": 100,
                       "cpu_atom/instructions/": 50, "cpu_atom/cycles/": 100})
    assert only(sh.dwell("stat", "report", "-j", "--metric-only").stderr) == [
        {"insn_per_cycle cpu_core": "3.00", "insn_per_cycle cpu_atom": "0.500"}]
    (sh / "m.json").write_text(json.dumps([
        {"MetricName": "width", "MetricExpr": "6", "Unit": "cpu_core"},
        {"MetricName": "width", "MetricExpr": "5", "Unit": "cpu_atom"},
        *({"MetricName": "used", "MetricExpr": "instructions / cycles / width", "Unit": unit}
          for unit in ("cpu_core", "cpu_atom"))]))
    assert only(sh.dwell("stat", "report", "-j", "--metric-only", "-M", "used", "--metrics-file",
                         "m.json").stderr) == [{"used cpu_core": "0.500", "used cpu_atom": "0.100"}]


def test_privilege_levels_are_not_mixed(sh):
    record_counts(sh, {"instructions:k": 10, "instructions:u": 30, "cycles": 100})
    assert "was not counted" in sh.refused("stat", "report", "-M", "branch_miss_rate")
    text = sh.dwell("stat", "report", "-j", "-M", "insn_per_cycle").stderr
    assert "insn_per_cycle is left out" in text and "instructions  insn_per_cycle" not in text
    file = linux_file(sh, ratio="instructions:k / instructions:u")
    assert reported(sh, "-M", "ratio", *file) == pytest.approx({"ratio": 1 / 3}, abs=1e-6)


def test_the_language_of_formulas(sh):
    record_counts(sh, {"A.B": 12, "c-d": 3, "cpu/E,cmask=1/k": 5, "zero": 0, "never": (0, 0)})
    cases = {
        "a.b - c\\-d * 2 - 1": 5, "A.B / c\\-d / 2": 2, "-(A.B + 1e1) % 7": -1,
        "cpu@E\\,cmask\\=1@k / duration_time": 2.5, "min(A.B, 2) + max(A.B, .5)": 14,
        "d_ratio(A.B, zero)": 0, "1 if A.B > 20 else 2 if A.B >= 12 else 3": 2,
        "A.B < 1 | 1 ^ 1 & 0": 1, "missing if has_event(missing) else A.B": 12,
        "#unheard_of if #target_cpu else 4": 4, "m0 * m1": 10, "source_count(A.B)": 1,
        "A.B / zero": None, "max(never, 0)": None, "7 if A.B > 1 else never": 7,
    }
    file = linux_file(sh, **{f"m{n}": formula for n, formula in enumerate(cases)})
    [line] = only(sh.dwell("stat", "report", "-j", "--metric-only", "-M", "All", *file).stderr)
    assert [None if value == "none" else float(value) for value in line.values()] == list(
        cases.values())


@pytest.mark.parametrize("formula, problem", [
    ("cs +", "ends without a name"), ("(cs", "')'"), ("cs cs", "an operator at 'cs'"),
    ("1 if cs", "'else'"), ("m + 1", "defined by itself"), ("#nonsense", "#nonsense is not known"),
    ("sqrt(cs)", "sqrt(cs) is not known"), ("(" * 9999, "too deeply"), ("-" * 9999, "too deeply"),
    ("cs\\,faults", "not one event"), ("context\\-swtches", "'context-switches'?"),
])
def test_a_bad_formula_is_refused(sh, formula, problem):
    assert problem in sh.refused("stat", "-M", "m", *linux_file(sh, m=formula), "true")


def test_bad_requests_are_refused(sh):
    env = machine(sh)
    for words, problem in [
            ("-M cs_per_secnod", "did you mean 'cs_per_second'?"), ("-M xyzzy", "list metric"),
            ("--topdown", "no events for level 1"), ("--td-level 2", "needs --topdown"),
            ("--topdown --td-level 9", "1 to 6"), ("-n -M cs_per_second", "counts nothing"),
            ("-M m --metrics-file absent.json", "absent.json"),
            ("-M m --metrics-file /etc/passwd", "not JSON")]:
        assert problem in sh.refused("stat", *words.split(), "touch", "ran", env=env)
    assert not (sh / "ran").exists()


def test_intels_own_layout(sh):
    record_counts(sh, {"topdown-retiring": 30, "slots": 120, "cpu/UOPS.MS,cmask=1,edge=1/k": 8})
    (sh / "m.json").write_text("\ufeff" + json.dumps({"Header": {}, "Metrics": [{
        "MetricName": "Mixed", "UnitOfMeasure": "things", "MetricGroup": "TmaL1;Other",
        "Events": [{"Name": "PERF_METRICS.RETIRING", "Alias": "a"},
                   {"Name": "TOPDOWN.SLOTS:perf_metrics", "Alias": "a_a"},
                   {"Name": "UOPS.MS:c1:e1:SUP", "Alias": "e"}],
        "Constants": [{"Name": "20", "Alias": "b"}],
        "Formula": "1e2 * a / a_a + max( e , b ) / DURATIONTIMEINSECONDS + e"}]},
        indent=1).replace("\n", "\r\n"))
    text = sh.dwell("stat", "report", "-x,", "--topdown", "--metrics-file", "m.json").stderr
    assert text == "things  Mixed,\n43.0,\n"


def test_arms_layout_brings_its_events(sh):
    (sh / "arm.json").write_text(json.dumps({
        "events": {"FAULT": {"code": "0x0002"}, "MINOR": {"code": "0x0005"}},
        "metrics": {"both": {"formula": "FAULT + 2 * MINOR", "units": "faults"}},
        "groups": {"metrics": {"Paging": {"metrics": ["both"]}}}}))
    text = sh.dwell("stat", "-j", "--all-user", "--events-file", "arm.json", "-M", "paging", "true",
                    env=machine(sh, core_pmu("armv8_pmuv3_0", {}, cpus=0))).stderr
    fault, minor = (row["count"] for row in rows(text))
    assert metrics(text) == {"both": fault + 2 * minor} and fault > 0


def test_a_folder_of_files_and_strings_that_stay_text(sh):
    write_tree(sh / "zen", {
        "events.json": json.dumps([{"EventName": "paging.all", "EventCode": "0x2"}]),
        "pipeline.json": json.dumps([{"MetricName": "evil\x1b[2J", "MetricGroup": "PipelineL1",
                                      "MetricExpr": "paging.all / paging.all",
                                      "ScaleUnit": '50"%'}]),
        "README": "Not JSON."})
    env = machine(sh, core_pmu("cpu", {}))
    for layout in (["--topdown"], ["-M", "PipelineL1"], ["-M", "PipelineL1", "-x,"]):
        text = sh.dwell("stat", "--events-file", "zen", *layout, "true", env=env).stderr
        assert "50.0" in text and "evil\\x1b[2J" in text and "\x1b" not in text
    text = sh.dwell("stat", "-j", "--events-file", "zen", "-M", "PipelineL1", "true",
                    env=env).stderr
    assert metrics(text) == {"evil\x1b[2J": 50}


def groups(sh, env, *words):
    """The groups in which `stat record` counted."""
    sh.dwell("stat", "record", "-o", "perf.data", "--all-user", *words, "true", env=env)
    return sh.dwell("evlist", "-g").stdout.split()


def test_slots_leads_the_classes_of_topdown(sh):
    names = "slots topdown-retiring topdown-bad-spec topdown-fe-bound topdown-be-bound".split()
    env = machine(sh, core_pmu("cpu", dict.fromkeys(names, FAULTS)))
    assert groups(sh, env, "--topdown") == ["{" + ",".join(names) + "}"]
    assert reported(sh, "-M", "TopdownL1") == dict.fromkeys(LEVEL_1, 25)


def test_a_metrics_events_are_grouped_where_they_are_sure_to_fit(sh):
    env = machine(sh, core_pmu("cpu", dict.fromkeys("abcde", FAULTS)))
    words = ["-M", "All", *linux_file(sh, one="a / b / c + cs", two="b / a", three="a / d",
                                      large="a + b + c + d + e")]
    assert groups(sh, env, *words) == ["{a,b,c}", "{a,d}", "cs", "e"]
    assert groups(sh, env, *words, "--metric-no-group") == ["a", "b", "c", "cs", "d", "e"]


def test_topdown_of_older_intel_cores_goes_by_the_kernels_scales(sh):
    scales = {"total-slots": 20, "slots-issued": 9, "slots-retired": 8, "fetch-bubbles": 5,
              "recovery-bubbles": 2}
    events = {f"topdown-{name}{suffix}": text for name, scale in scales.items()
              for suffix, text in (("", FAULTS), (".scale", scale))}
    text = sh.dwell("stat", "-j", "-M", "TopdownL1", "true",
                    env=machine(sh, core_pmu("cpu", events))).stderr
    assert metrics(text) == pytest.approx(dict(zip(LEVEL_1, [40, 15, 25, 20])))


@pytest.mark.parametrize("midr, expected", [
    ("0x410fd493", [80, 0, 20, 20]), ("0x410fd401", [80, 0, 20, 20]),
    ("0x410fd492", [100, 0, 0, 20])])
def test_topdown_of_arms_cores_and_the_erratum_of_n2(sh, midr, expected):
    names = "cpu_cycles op_retired op_spec stall_slot stall_slot_frontend stall_slot_backend"
    env = machine(sh, core_pmu("armv8_pmuv3_0", dict.fromkeys(names.split(), FAULTS), cpus=0,
                               **{"caps/slots": "0x00000005"}),
                  {"devices/system/cpu/cpu0/regs/identification/midr_el1": midr})
    text = sh.dwell("stat", "-j", "-M", "TopdownL1", "true", env=env).stderr
    assert metrics(text) == pytest.approx(dict(zip(LEVEL_1, expected)))


def test_live_metrics_follow_from_the_counts_beside_them(sh):
    text = sh.dwell("stat", "-j", "-e", "cs", "-M", "page_faults_per_second", *writes(100),
                    unprivileged=True).stderr
    _, faults, clock = (row["count"] for row in rows(text))
    assert metrics(text) == pytest.approx({"page_faults_per_second": 1000 * faults / clock}, 1e-3)


@pytest.mark.skipif(os.cpu_count() < 2, reason="a file describes only the CPUs that there are")
def test_metric_only_in_each_layout(sh):
    record_counts(sh, {"cpu-clock": [2 * 10**9, 10**9], "cs": [40, (0, 0)]},
                  env=machine(sh, sockets=(0, 1)))

    def printed(*words):
        return sh.dwell("stat", "report", "--metric-only", *words).stderr

    assert reported(sh, "-M", "n", *linux_file(sh, n="aggr_nr(cs)")) == {"n": 2}
    assert printed("-x,", "--per-socket") == (
        "socket,cpus,CPUs  CPUs_utilized,cs/sec  cs_per_second,\nS0,1,1.00,20.0,\nS1,1,0.500,,\n")
    assert only(printed("-j", "-A")) == [
        {"cpu": "0", "CPUs_utilized": "1.00", "cs_per_second": "20.0"},
        {"cpu": "1", "CPUs_utilized": "0.500", "cs_per_second": "none"}]
    assert ("cpu          CPUs  CPUs_utilized  cs/sec  cs_per_second \n"
            "CPU0                        1.00                   20.0 \n"
            "CPU1                       0.500                    nan \n") in printed("-A")


def test_metric_only_at_intervals(sh):
    text = sh.dwell("stat", "--metric-only", "-M", "CPUs_utilized", "-x,", "-I", 10,
                    "--interval-count", 2, "-p", os.getpid()).stderr
    assert re.fullmatch(r"time,CPUs  CPUs_utilized,\n(\d+\.\d{9},[\d.]*,\n){2}", text)
    assert "no metric follows" in sh.dwell("stat", "--metric-only", "-e", "cs", "true").stderr


def test_list_shows_the_metrics_that_can_be_had(sh):
    file, env = linux_file(sh, mine="cs", lacking="no_such_event"), machine(sh)
    names = sh.dwell("list", "--raw-dump", "metric", *file, env=env).stdout.split()
    assert {"mine", "cs_per_second"} <= set(names) and not {"lacking", *LEVEL_1} & set(names)
    assert {"All", "Default"} <= set(
        sh.dwell("list", "--raw-dump", "metricgroup", *file).stdout.split())
    sh.dwell("list", "-j", "-o", "listed.json", "metric", "min", *file)
    [listed] = json.loads((sh / "listed.json").read_text())
    assert (listed["MetricName"], listed["MetricExpr"]) == ("mine", "cs")
