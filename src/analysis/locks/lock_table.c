#include "analysis/locks/lock_table.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "analysis/answer/objects.h"
#include "base/short_name.h"
#include "base/text.h"
#include "binary/kernel/variables.h"
#include "profile/own_function.h"

static const struct profile_function *function_at(const struct profile *profile, uint32_t stack)
{
	return &profile->functions.items[profile_stack_function(profile, stack)];
}

// Whether a kernel function is part of taking a lock, or of telling of that.
static bool is_locking(const struct profile_function *function)
{
	static const char *const patterns[] = {
		"*_lock_slowpath*",
		"_raw_*",
		"raw_spin_*",
		"*mutex_lock*",
		"rwsem_*",
		"down",
		"down_*",
		"__down*",
		"*percpu_down_*",
		"percpu_rwsem_wait*",
		"*rt_mutex_*",
		"rt_*_lock*",
		"rtlock_*",
		"*rwbase_*",
		"lock_acquire*",
		"lock_contended",
		"perf_trace_*",
		"__traceiter_*",
		"trace_contention_*",
	};
	for (size_t i = 0; function_in_kernel(function) && i < ARRAY_SIZE(patterns); i++)
		if (fnmatch(patterns[i], function->name, 0) == 0)
			return true;
	return false;
}

// Steps over the scheduler, if the thread slept, and then over the lock's own functions.
static uint32_t kernel_caller(const struct profile *profile, const struct profile_entry *entry,
			      uint64_t skipped)
{
	const struct profile_stack *stacks = profile->stacks.items;
	uint32_t stack = entry->stack;
	for (uint32_t each = stack; entry->reason && each; each = stacks[each].caller) {
		if (is_locking(function_at(profile, each))) {
			stack = each;
			break;
		}
	}
	for (uint64_t depth = 0;
	     stacks[stack].caller && (depth < skipped || is_locking(function_at(profile, stack)));
	     depth++)
		stack = stacks[stack].caller;
	return stack;
}

// A method of a program's own class of locks, such as Mutex::lock or Handler.acquire.
static bool wraps_lock(const struct profile_function *function)
{
	static const char *const patterns[] = { "*[.:][Ll]ock", "*[.:][Uu]nlock", "*[.:]acquire",
						"*[.:]release", "*Mutex*::*" };
	SCOPED(memory_release) char *name = short_name(function->name);
	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

// A stack from its innermost frame of a language on, or 0.
static uint32_t find_language(const struct profile *profile, uint32_t stack)
{
	while (stack && function_kind(function_at(profile, stack)) != FRAME_LANGUAGE)
		stack = profile->stacks.items[stack].caller;
	return stack;
}

// Among a language's frames, the innermost that is neither a wrapper nor the runtime's; failing
// that, the innermost that is no wrapper. 0 if there is none.
static uint32_t language_caller(const struct profile *profile, uint32_t stack)
{
	uint32_t innermost = 0;
	for (; (stack = find_language(profile, stack));
	     stack = profile->stacks.items[stack].caller) {
		const struct profile_function *function = function_at(profile, stack);
		if (wraps_lock(function))
			innermost = 0;
		else if (function_origin(function, NULL) > ORIGIN_RUNTIME)
			return stack;
		else
			innermost = innermost ?: stack;
	}
	return innermost;
}

static uint32_t skip_wrappers(const struct profile *profile, uint32_t stack)
{
	const struct profile_stack *stacks = profile->stacks.items;
	for (uint32_t each = stack; each && stacks[each].caller; each = stacks[each].caller) {
		const struct profile_function *function = function_at(profile, each);
		if (wraps_lock(function))
			stack = stacks[each].caller;
		else if (function_origin(function, NULL) > ORIGIN_RUNTIME)
			break;
	}
	return stack;
}

// A stack from the program's own code on; failing that, from where it left the kernel.
static uint32_t own_caller(const struct profile *profile, uint32_t stack)
{
	uint32_t language = language_caller(profile, stack);
	if (language)
		return language;
	stack = skip_wrappers(profile, stack);
	uint32_t function = profile_own_function(profile, stack);
	for (uint32_t each = stack; function && each; each = profile->stacks.items[each].caller) {
		const struct profile_frame *frame =
			&profile->frames.items[profile->stacks.items[each].frame];
		for (uint32_t i = 0; i < frame->site_count; i++)
			if (profile->sites.items[frame->first_site + i].function == function)
				return each;
	}
	return profile_user_stack(profile, stack);
}

// The innermost part of a stack whose function has `part` in its name, or 0.
static uint32_t find_function(const struct profile *profile, uint32_t stack, const char *part)
{
	while (stack && !strstr(function_at(profile, stack)->name, part))
		stack = profile->stacks.items[stack].caller;
	return stack;
}

// Python builds conditions, queues and joins from the locks that a program takes itself.
static bool awaits_python_lock(const struct profile *profile, uint32_t stack)
{
	static const char *const builders[] = { "threading.", "queue.", "concurrent.",
						"multiprocessing." };
	uint32_t lock = find_function(profile, stack, "PyThread_acquire_lock") ?:
				find_function(profile, stack, "_PyParkingLot_Park");
	uint32_t caller = find_language(profile, lock);
	for (size_t i = 0; caller && i < ARRAY_SIZE(builders); i++)
		if (text_starts_with(function_at(profile, caller)->name, builders[i]))
			return false;
	return caller && !find_function(profile, lock, "SimpleQueue");
}

static enum lock_type find_type(const struct lock_waits *waits, const struct lock_site *site)
{
	const struct profile *profile = waits->profile;
	const struct profile_entry *entry = &profile->entries.items[site->entry];
	if (!entry->reason)
		return waits->has_contention ? lock_type_from_flags(site->flags) : LOCK_TYPE_KERNEL;
	if (entry->reason == WAIT_GIL)
		return LOCK_TYPE_GIL;
	const char *syscall = entry_object(profile, entry).syscall;
	// Older recordings do not tell the system call.
	if (syscall ? text_starts_with(syscall, "futex") :
		      find_function(profile, entry->stack, "futex") != 0)
		return entry_awaits_mutex(profile, entry) ||
				       awaits_python_lock(profile, entry->stack) ?
			       LOCK_TYPE_FUTEX_MUTEX :
			       LOCK_TYPE_FUTEX_OTHER;
	if (syscall && (text_equal(syscall, "flock") || text_starts_with(syscall, "fcntl")))
		return LOCK_TYPE_FILE;
	return syscall && text_starts_with(syscall, "sem") ? LOCK_TYPE_SYSV : LOCK_TYPE_KERNEL;
}

static const char *name_lock(struct lock_table *table, const struct lock_site *site,
			     enum lock_type type)
{
	if (type == LOCK_TYPE_GIL)
		return "GIL";
	// A wait in the kernel has the object of its system call, which is not the lock.
	if (lock_type_is_own(type) || table->waits->has_lockdep)
		return site->name;
	const struct symbol *variable = symbol_table_find(&table->kernel_variables, site->address);
	if (!variable || variable->start == site->address)
		return variable ? variable->name : NULL;
	SCOPED(memory_release)
	char *name = string_printf("%s+%#" PRIx64, variable->name, site->address - variable->start);
	return string_table_intern(&table->texts, name);
}

static const char *name_caller(struct lock_table *table, const struct lock_use *use)
{
	const struct profile *profile = table->waits->profile;
	if (lock_type_is_own(use->type)) {
		bool is_language = use->stack && find_language(profile, use->stack) == use->stack;
		uint32_t function = is_language ? profile_stack_function(profile, use->stack) :
						  profile_own_function(profile, use->stack);
		SCOPED(memory_release)
		char *name = short_name(function ? profile->functions.items[function].name :
						   UNKNOWN_NAME);
		return string_table_intern(&table->texts, name);
	}
	const struct profile_function *function = function_at(profile, use->stack);
	const struct profile_frame *frame =
		&profile->frames.items[profile->stacks.items[use->stack].frame];
	if (!function->symbol)
		return function->name;
	SCOPED(memory_release)
	char *name = string_printf("%s+%#" PRIx64, function->name,
				   frame->offset + frame->is_return - function->symbol->start);
	return string_table_intern(&table->texts, name);
}

static struct lock_use describe(struct lock_table *table, const struct lock_site *site)
{
	const struct profile *profile = table->waits->profile;
	const struct profile_entry *entry = &profile->entries.items[site->entry];
	struct lock_use use = { site, find_type(table->waits, site) };
	use.name = name_lock(table, site, use.type);
	use.stack = lock_type_is_own(use.type) ?
			    own_caller(profile, entry->stack) :
			    kernel_caller(profile, entry, table->settings->skipped_frames);
	use.caller = name_caller(table, &use);
	return use;
}

static bool is_chosen_lock(const string_vector *locks, const struct lock_use *use)
{
	vector_for_each(word, locks) {
		char *rest = *word;
		uint64_t address = 0;
		if ((use->name && text_equal(*word, use->name)) ||
		    (text_take_hex(&rest, &address) && !*rest && address == use->site->address))
			return true;
	}
	return !locks->count;
}

static bool has_chosen_function(const struct profile *profile, const string_vector *parts,
				uint32_t stack)
{
	if (!parts->count)
		return true;
	SCOPED(vector_release) u32_vector sites = { 0 };
	profile_stack_sites(profile, stack, &sites);
	vector_for_each(site, &sites)
		vector_for_each(part, parts)
			if (strstr(profile_site_function(profile, *site)->name, *part))
				return true;
	return false;
}

struct lock_holder lock_use_holder(const struct lock_table *table, const struct lock_use *use)
{
	const struct profile *profile = table->waits->profile;
	const struct profile_entry *entry = lock_use_entry(table, use);
	int32_t owner = entry_object(profile, entry).owner_tid;
	const struct profile_thread *waker = &profile->threads.items[entry->waker_thread];
	if (!owner && !entry->waker_thread)
		return (struct lock_holder){ -1 };
	if (!owner || owner == waker->tid) {
		uint32_t stack = lock_type_is_own(use->type) ?
					 own_caller(profile, entry->waker_stack) :
					 entry->waker_stack;
		return (struct lock_holder){ waker->tid, waker->comm, stack };
	}
	vector_for_each(track, &profile->tracks)
		if (track->tid == owner)
			return (struct lock_holder){ owner, track->comm };
	return (struct lock_holder){ owner };
}

struct row_key {
	const char *text, *lock;
	uint64_t number;
	uint32_t process, type;
};

static struct row_key key_of(const struct lock_table *table, const struct lock_use *use)
{
	const struct profile *profile = table->waits->profile;
	const struct profile_entry *entry = lock_use_entry(table, use);
	const struct profile_thread *thread = &profile->threads.items[entry->thread];
	bool own = lock_type_is_own(use->type);
	switch (table->settings->grouping) {
	case GROUP_BY_CALLER:
		return (struct row_key){ use->caller, own ? use->name : NULL, .type = use->type };
	case GROUP_BY_NAME:
		return use->name ? (struct row_key){ .lock = use->name } :
				   (struct row_key){ use->caller, .type = use->type };
	case GROUP_BY_LOCK:
		if (use->type == LOCK_TYPE_GIL) // Its waiters sleep on more than one futex.
			return (struct row_key){ .process = thread->process, .type = use->type };
		if (!use->name && !use->site->address)
			return (struct row_key){ use->caller, .type = use->type };
		// The futexes of one named lock belong together, and a file is the same for all.
		if (own && use->name)
			return (struct row_key){ .lock = use->name,
						 .process =
							 use->site->address ? thread->process : 0,
						 .type = use->type };
		return (struct row_key){ .number = use->site->address,
					 .process = own ? thread->process : 0,
					 .type = own ? use->type : 0 };
	case GROUP_BY_WAITER:
		return (struct row_key){ .number = thread->track };
	case GROUP_BY_HOLDER:
		return (struct row_key){ .number = lock_use_holder(table, use).tid };
	default: {
		const struct label_value *cgroup = profile_label(profile, entry, LABEL_CGROUP);
		return (struct row_key){ cgroup ? cgroup->text : NULL };
	}
	}
}

static void choose_uses(struct lock_table *table)
{
	const struct lock_table_settings *settings = table->settings;
	const struct lock_waits *waits = table->waits;
	INTERNED(struct row_key) keys = { 0 };
	uint64_t most_left_out_ns = 0;
	vector_for_each(site, &waits->sites) {
		if (!site->sums.count && !site->sums.acquired) // Its wait never ended.
			continue;
		struct lock_use use = describe(table, site);
		const struct profile_entry *entry = lock_use_entry(table, &use);
		bool is_told_twice = entry->reason && !lock_type_is_own(use.type) &&
				     (waits->has_contention || waits->has_lockdep);
		if (is_told_twice || (settings->types && !(settings->types >> use.type & 1)) ||
		    !is_chosen_lock(&settings->locks, &use) ||
		    !has_chosen_function(waits->profile, &settings->functions, entry->stack))
			continue;
		if (use.type == LOCK_TYPE_FUTEX_OTHER && !settings->types &&
		    !settings->locks.count) {
			table->left_out_ns += site->sums.total_ns;
			if (site->sums.total_ns > most_left_out_ns)
				table->left_out_caller = use.caller;
			most_left_out_ns = MAX(most_left_out_ns, site->sums.total_ns);
			continue;
		}
		struct row_key key = key_of(table, &use);
		use.row = intern(&keys, key);
		vector_push(&table->uses, use);
	}
	interned_deinit(&keys);
}

static int compare_uses(const void *left, const void *right)
{
	const struct lock_use *a = left, *b = right;
	return COMPARE(a->row, b->row)					       ?:
		       COMPARE(b->site->sums.total_ns, a->site->sums.total_ns) ?:
		       COMPARE(a->site, b->site);
}

static const char *main_caller(const struct lock_row *row)
{
	SCOPED(id_map_deinit) struct id_map times = { 0 };
	const char *best = row->uses->caller;
	uint64_t best_ns = 0;
	for (const struct lock_use *use = row->uses; use < row->uses + row->use_count; use++) {
		uint64_t time_ns = id_map_put(&times, (uintptr_t)use->caller)->number +=
			use->site->sums.total_ns;
		best = time_ns > best_ns ? use->caller : best;
		best_ns = MAX(best_ns, time_ns);
	}
	return best;
}

uint64_t lock_row_value(const struct lock_row *row, enum lock_measure measure)
{
	const struct lock_sums *sums = &row->sums;
	const uint64_t values[LOCK_MEASURE_COUNT] = {
		// As in perf, where only waits were recorded.
		[LOCK_ACQUIRED] = MAX(sums->acquired, sums->count),
		[LOCK_CONTENDED] = sums->count,
		[LOCK_AVERAGE_WAIT] = sums->count ? sums->total_ns / sums->count : 0,
		[LOCK_TOTAL_WAIT] = sums->total_ns,
		[LOCK_LONGEST_WAIT] = sums->longest_ns,
		[LOCK_SHORTEST_WAIT] = sums->shortest_ns,
	};
	return values[measure];
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct lock_row *a = left, *b = right;
	enum lock_measure order = *(const enum lock_measure *)context;
	return COMPARE(lock_row_value(b, order), lock_row_value(a, order)) ?:
		       COMPARE(b->sums.total_ns, a->sums.total_ns)	   ?:
		       COMPARE(a->uses, b->uses);
}

void lock_table_init(struct lock_table *table, const struct lock_waits *waits,
		     const struct lock_table_settings *settings)
{
	*table = (struct lock_table){ waits, settings };
	bool needs_names = settings->locks.count || settings->grouping == GROUP_BY_LOCK ||
			   settings->grouping == GROUP_BY_NAME;
	if (needs_names && waits->kernel && waits->has_contention)
		kernel_list_variables(waits->kernel, &table->kernel_variables);
	choose_uses(table);
	vector_sort(&table->uses, compare_uses);
	vector_for_each(use, &table->uses) {
		if (use->row == table->rows.count)
			vector_add(&table->rows)->uses = use;
		vector_last(&table->rows)->use_count++;
		lock_sums_add(&vector_last(&table->rows)->sums, &use->site->sums);
	}
	vector_for_each(row, &table->rows)
		row->caller = main_caller(row);
	enum lock_measure order = settings->order;
	if (table->rows.count)
		qsort_r(table->rows.items, table->rows.count, sizeof *table->rows.items,
			compare_rows, &order);
}

void lock_table_deinit(struct lock_table *table)
{
	vector_deinit(&table->rows);
	vector_deinit(&table->uses);
	string_table_deinit(&table->texts);
	symbol_table_deinit(&table->kernel_variables);
}
