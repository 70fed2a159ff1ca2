#include "kernel/generic_events.h"

#include <strings.h>

#include "base/text.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

const struct generic_event generic_events[] = {
	{ "branch-instructions", "branches", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Branches that were mispredicted" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Cycles of the bus clock" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "Misses, usually of the last-level cache" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
	  "Accesses, usually to the last-level cache" },
	{ "cpu-cycles", "cycles", HARDWARE(CPU_CYCLES), "Core cycles, at the current frequency" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Core cycles, at a fixed frequency" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "Cycles spent waiting for data or an execution unit" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Cycles spent waiting for instructions" },

	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
	  "Unaligned accesses that the kernel completed" },
	{ "bpf-output", NULL, SOFTWARE(BPF_OUTPUT), "Data that a BPF program emits" },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES),
	  "Switches to a task of another cgroup" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times that a task left its CPU" },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "Time, by each CPU's timer" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU" },
	{ "dummy", NULL, SOFTWARE(DUMMY), "Counts nothing, but carries records about tasks" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
	  "Instructions that the kernel emulated" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for I/O" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults of both kinds" },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "Time that a task spent on a CPU" },

	{ "duration_time", NULL, SOFTWARE(DUMMY), "Wall time", ORIGIN_DURATION },
	{ "user_time", NULL, SOFTWARE(DUMMY), "The command's CPU time in user space",
	  ORIGIN_USER_TIME },
	{ "system_time", NULL, SOFTWARE(DUMMY), "The command's CPU time in the kernel",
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
