// Metrics that need only the kernel's own names for events. Their names, units and groups are those
// that scripts know from perf.
#include "base/text.h"
#include "kernel/metrics/definitions.h"

#define CPU_NS "(cpu\\-clock if #target_cpu else task\\-clock)"
#define FRONT_STALLS "stalled\\-cycles\\-frontend"
#define BACK_STALLS "stalled\\-cycles\\-backend"
#define MISS_RATE(cache) cache "\\-load\\-misses / " cache "\\-loads", 100, "%"

// Intel's cores from Ice Lake and Tremont on count the slots of each class.
#define SLOTS(class) "topdown\\-" class
#define SHARE(slots)                                                               \
	"(" slots ") / (" SLOTS("retiring") " + " SLOTS("bad\\-spec") " + " SLOTS( \
		"fe\\-bound") " + " SLOTS("be\\-bound") ")"
#define REST(whole, part) SHARE("max(" SLOTS(whole) " - " SLOTS(part) ", 0)")

// Earlier ones count operations and cycles, which the kernel's scales turn into slots.
#define SCALED(name) "in_units(topdown\\-" name ")"
#define OF_TOTAL(slots) "(" slots ") / " SCALED("total\\-slots")
#define RECOVERY \
	"(" SCALED("recovery\\-bubbles") " if has_event(topdown\\-recovery\\-bubbles) else 0)"

// Arm's count the slots that stalled. Neoverse N2 before r0p3 adds one to the frontend's in every
// cycle.
#define ERRATUM \
	"(cpu_cycles if strcmp_cpuid_str(0x410fd490) & !strcmp_cpuid_str(0x410fd493) else 0)"
#define STALLED(slots) "(" slots ") / (#slots * cpu_cycles)"
#define ISSUED "(1 - " STALLED("stall_slot - " ERRATUM) ")"

#define LEVEL_1(name, text, now, earlier, arm)                  \
	{ name, "TopdownL1", text, now, 100, "%" },             \
		{ name, "TopdownL1", text, earlier, 100, "%" }, \
	{                                                       \
		name, "TopdownL1", text, arm, 100, "%"          \
	}

static const struct builtin {
	const char *name, *groups, *description, *formula;
	double scale;
	const char *unit;
} builtins[] = {
	{ "CPUs_utilized", "Default", "CPU time for each second that passed",
	  CPU_NS " / 1e9 / duration_time", 1, "CPUs" },
	{ "cs_per_second", "Default", "Context switches in a second of CPU time",
	  "context\\-switches / " CPU_NS, 1e9, "cs/sec" },
	{ "migrations_per_second", "Default", "Moves to another CPU in a second of CPU time",
	  "cpu\\-migrations / " CPU_NS, 1e9, "migrations/sec" },
	{ "page_faults_per_second", "Default", "Page faults in a second of CPU time",
	  "page\\-faults / " CPU_NS, 1e9, "faults/sec" },
	{ "cycles_frequency", "Default", "The clock rate while running", "cpu\\-cycles / " CPU_NS,
	  1, "GHz" },
	{ "insn_per_cycle", "Default", "Instructions retired in a cycle",
	  "instructions / cpu\\-cycles", 1, "instructions" },
	{ "stalled_cycles_per_instruction", "Default",
	  "Stalled cycles for each instruction, at the end of the pipeline that has more",
	  "(" FRONT_STALLS " if !has_event(" BACK_STALLS ") else " BACK_STALLS
	  " if !has_event(" FRONT_STALLS ") else max(" FRONT_STALLS ", " BACK_STALLS
	  ")) / instructions",
	  1, "" },
	{ "frontend_cycles_idle", "Default",
	  "The part of the cycles spent waiting for instructions", FRONT_STALLS " / cpu\\-cycles",
	  1, "" },
	{ "backend_cycles_idle", "Default",
	  "The part of the cycles spent waiting for data or an execution unit",
	  BACK_STALLS " / cpu\\-cycles", 1, "" },
	{ "branch_frequency", "Default", "Branches in a second of CPU time", "branches / " CPU_NS,
	  1000, "M/sec" },
	{ "branch_miss_rate", "Default", "Branches that were mispredicted",
	  "branch\\-misses / branches", 100, "%" },
	{ "l1d_miss_rate", "Default2", "Loads that missed the level 1 data cache",
	  MISS_RATE("L1\\-dcache") },
	{ "llc_miss_rate", "Default2", "Loads that missed the last-level cache", MISS_RATE("LLC") },
	{ "l1i_miss_rate", "Default3", "Fetches that missed the level 1 instruction cache",
	  MISS_RATE("L1\\-icache") },
	{ "dtlb_miss_rate", "Default3", "Loads that missed the data TLB", MISS_RATE("dTLB") },
	{ "itlb_miss_rate", "Default3", "Fetches that missed the instruction TLB",
	  MISS_RATE("iTLB") },
	{ "l1_prefetch_miss_rate", "Default4", "Prefetches that missed the level 1 data cache",
	  "L1\\-dcache\\-prefetch\\-misses / L1\\-dcache\\-prefetches", 100, "%" },

	LEVEL_1("tma_retiring", "Slots that did useful work", SHARE(SLOTS("retiring")),
		OF_TOTAL(SCALED("slots\\-retired")), "op_retired / op_spec * " ISSUED),
	LEVEL_1("tma_bad_speculation", "Slots whose work was thrown away",
		SHARE(SLOTS("bad\\-spec")),
		OF_TOTAL(SCALED("slots\\-issued") " - " SCALED("slots\\-retired") " + " RECOVERY),
		"(1 - op_retired / op_spec) * " ISSUED),
	LEVEL_1("tma_frontend_bound", "Slots that had no instruction to take",
		SHARE(SLOTS("fe\\-bound")), OF_TOTAL(SCALED("fetch\\-bubbles")),
		STALLED("stall_slot_frontend - " ERRATUM)),
	LEVEL_1("tma_backend_bound", "Slots that waited for data or an execution unit",
		SHARE(SLOTS("be\\-bound")),
		"1 - " OF_TOTAL(
			SCALED("fetch\\-bubbles") " + " SCALED("slots\\-issued") " + " RECOVERY),
		STALLED("stall_slot_backend")),

	{ "tma_heavy_operations", "TopdownL2;tma_retiring_group",
	  "Slots of instructions that take several operations, or microcode",
	  SHARE(SLOTS("heavy\\-ops")), 100, "%" },
	{ "tma_light_operations", "TopdownL2;tma_retiring_group",
	  "Slots of instructions that take one operation", REST("retiring", "heavy\\-ops"), 100,
	  "%" },
	{ "tma_branch_mispredicts", "TopdownL2;tma_bad_speculation_group",
	  "Slots lost to mispredicted branches", SHARE(SLOTS("br\\-mispredict")), 100, "%" },
	{ "tma_machine_clears", "TopdownL2;tma_bad_speculation_group",
	  "Slots lost to other flushes of the pipeline", REST("bad\\-spec", "br\\-mispredict"), 100,
	  "%" },
	{ "tma_fetch_latency", "TopdownL2;tma_frontend_bound_group",
	  "Slots of cycles in which no instruction came", SHARE(SLOTS("fetch\\-lat")), 100, "%" },
	{ "tma_fetch_bandwidth", "TopdownL2;tma_frontend_bound_group",
	  "Slots left over in cycles in which too few came", REST("fe\\-bound", "fetch\\-lat"), 100,
	  "%" },
	{ "tma_memory_bound", "TopdownL2;tma_backend_bound_group",
	  "Slots that waited for loads and stores", SHARE(SLOTS("mem\\-bound")), 100, "%" },
	{ "tma_core_bound", "TopdownL2;tma_backend_bound_group",
	  "Slots that waited for an execution unit or an earlier result",
	  REST("be\\-bound", "mem\\-bound"), 100, "%" },
};

void metric_definitions_add_builtin(metric_definition_vector *out)
{
	for (const struct builtin *row = builtins; row < builtins + ARRAY_SIZE(builtins); row++) {
		vector_push(out, (struct metric_definition){
					 .name = string_copy(row->name),
					 .formula = string_copy(row->formula),
					 .description = string_copy(row->description),
					 .scale = row->scale,
					 .unit = string_copy(row->unit),
					 .is_builtin = true,
				 });
		text_split(row->groups, ';', &vector_last(out)->groups);
	}
}
