#include "kernel/events/generic_events.h"

#include <strings.h>

#include "base/text.h"

#define HARDWARE(name) PERF_COUNT_HW_##name, PERF_TYPE_HARDWARE
#define SOFTWARE(name) PERF_COUNT_SW_##name, PERF_TYPE_SOFTWARE

const struct generic_event generic_events[] = {
	{ "branch-instructions", "branches", "Branches retired", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, "Branches that were mispredicted", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", NULL, "Cycles of the bus clock", HARDWARE(BUS_CYCLES) },
	{ "cache-misses", NULL, "Misses, usually of the last-level cache", HARDWARE(CACHE_MISSES) },
	{ "cache-references", NULL, "Accesses, usually to the last-level cache",
	  HARDWARE(CACHE_REFERENCES) },
	{ "cpu-cycles", "cycles", "Core cycles, at the current frequency", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, "Instructions retired", HARDWARE(INSTRUCTIONS) },
	{ "ref-cycles", NULL, "Core cycles, at a fixed frequency", HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-backend", "idle-cycles-backend",
	  "Cycles spent waiting for data or an execution unit", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend",
	  "Cycles spent waiting for instructions", HARDWARE(STALLED_CYCLES_FRONTEND) },

	{ "alignment-faults", NULL, "Unaligned accesses that the kernel completed",
	  SOFTWARE(ALIGNMENT_FAULTS) },
	{ "bpf-output", NULL, "Data that a BPF program emits", SOFTWARE(BPF_OUTPUT) },
	{ "cgroup-switches", NULL, "Switches to a task of another cgroup",
	  SOFTWARE(CGROUP_SWITCHES) },
	{ "context-switches", "cs", "Times that a task left its CPU", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-clock", NULL, "Time, by each CPU's timer", SOFTWARE(CPU_CLOCK) },
	{ "cpu-migrations", "migrations", "Moves to another CPU", SOFTWARE(CPU_MIGRATIONS) },
	{ "dummy", NULL, "Counts nothing, but carries records about tasks", SOFTWARE(DUMMY) },
	{ "emulation-faults", NULL, "Instructions that the kernel emulated",
	  SOFTWARE(EMULATION_FAULTS) },
	{ "major-faults", NULL, "Page faults that waited for I/O", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "minor-faults", NULL, "Page faults served from memory", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "page-faults", "faults", "Page faults of both kinds", SOFTWARE(PAGE_FAULTS) },
	{ "task-clock", NULL, "Time that a task spent on a CPU", SOFTWARE(TASK_CLOCK) },

	{ "duration_time", NULL, "Wall time", SOFTWARE(DUMMY), ORIGIN_DURATION },
	{ "user_time", NULL, "The command's CPU time in user space", SOFTWARE(DUMMY),
	  ORIGIN_USER_TIME },
	{ "system_time", NULL, "The command's CPU time in the kernel", SOFTWARE(DUMMY),
	  ORIGIN_SYSTEM_TIME },
	{ 0 },
};

// Each row has the spellings of one value, the usual one first.
enum { MAX_SPELLINGS = 6 };
typedef const char *const spellings[MAX_SPELLINGS];

static spellings caches[PERF_COUNT_HW_CACHE_MAX] = {
	{ "L1-dcache", "l1-d", "l1d", "L1-data" },
	{ "L1-icache", "l1-i", "l1i", "L1-instruction" },
	{ "LLC", "L2" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "bpu", "btb", "bpc" },
	{ "node" },
};
static spellings operations[PERF_COUNT_HW_CACHE_OP_MAX] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};
static spellings results[PERF_COUNT_HW_CACHE_RESULT_MAX] = {
	{ "refs", "Reference", "ops", "access" },
	{ "misses", "miss" },
};

static bool cache_has_operation(int cache, int operation)
{
	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return operation == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

// Steps over one of the table's words and its dash, and returns its row; or -1.
static int take_word(const char **text, spellings *table, int rows)
{
	for (int row = 0; row < rows; row++) {
		for (const char *const *word = table[row]; *word; word++) {
			size_t length = strlen(*word);
			if (strncasecmp(*text, *word, length) != 0)
				continue;
			const char *after = *text + length;
			if (!*after || (after[0] == '-' && after[1])) {
				*text = after + (*after == '-');
				return row;
			}
		}
	}
	return -1;
}

static bool parse_cache_event(const char *name, uint64_t *config)
{
	int cache = take_word(&name, caches, ARRAY_SIZE(caches));
	int operation = take_word(&name, operations, ARRAY_SIZE(operations));
	int result = take_word(&name, results, ARRAY_SIZE(results));
	if (operation < 0)
		operation = take_word(&name, operations, ARRAY_SIZE(operations));
	operation = MAX(operation, PERF_COUNT_HW_CACHE_OP_READ);
	result = MAX(result, PERF_COUNT_HW_CACHE_RESULT_ACCESS);
	*config = cache | operation << 8 | result << 16;
	return cache >= 0 && !*name && cache_has_operation(cache, operation);
}

static bool parse_raw_event(const char *name, uint64_t *config)
{
	if (name[0] != 'r')
		return false;
	const char *digits = name + (text_starts_with(name, "r0x") ? 3 : 1);
	size_t count = strspn(digits, "0123456789abcdefABCDEF");
	*config = strtoull(digits, NULL, 16);
	return count && count <= 16 && !digits[count];
}

bool generic_event_find(const char *name, struct generic_event *out)
{
	for (const struct generic_event *event = generic_events; event->name; event++) {
		if (text_equal(event->name, name) ||
		    (event->alias && text_equal(event->alias, name))) {
			*out = *event;
			return true;
		}
	}
	*out = (struct generic_event){ .type = PERF_TYPE_HW_CACHE };
	if (parse_cache_event(name, &out->config))
		return true;
	out->type = PERF_TYPE_RAW;
	return parse_raw_event(name, &out->config);
}

void cache_events_list(string_vector *names)
{
	for (int cache = 0; cache < PERF_COUNT_HW_CACHE_MAX; cache++) {
		for (int operation = 0; operation < PERF_COUNT_HW_CACHE_OP_MAX; operation++) {
			if (!cache_has_operation(cache, operation))
				continue;
			const char *const *verb = operations[operation];
			vector_push(names, string_printf("%s-%s", caches[cache][0], verb[1]));
			vector_push(names,
				    string_printf("%s-%s-misses", caches[cache][0], verb[0]));
		}
	}
}
