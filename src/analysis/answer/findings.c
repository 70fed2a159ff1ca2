#include "analysis/answer/findings.h"

// Entering and leaving the kernel takes time outside it, so a system call or a page fault is named
// for less than most.
enum { LEAST_KERNEL_PART = 3 };
enum { NEGLIGIBLE_PART = 20 };

static uint32_t stack_of(const struct evidence *evidence, const struct interval *interval)
{
	return interval_entry(&evidence->timelines, interval)->stack;
}

static const struct stack_owner *owner_of(const struct evidence *evidence, uint32_t stack,
					  enum wait_reason reason)
{
	return reason == WAIT_NONE ? own_code_owner(&evidence->code, stack) :
				     own_code_waiter(&evidence->code, stack);
}

uint64_t wait_site(const struct evidence *evidence, const struct interval *interval)
{
	const struct stack_owner *owner =
		own_code_waiter(&evidence->code, stack_of(evidence, interval));
	// Where it was inlined, one function may hold several waits.
	uint32_t inlined = own_code_callee(&evidence->code, owner->stack, owner, false);
	return hash_mix((uint64_t)owner->function << 32 | inlined, interval->reason);
}

static void tally_stacks(const struct evidence *evidence, const struct interval *intervals,
			 size_t count, struct tally *stacks)
{
	for (size_t i = 0; i < count; i++)
		tally_add(stacks, stack_of(evidence, &intervals[i]), intervals[i].time_ns);
}

void tally_callers(const struct evidence *evidence, const struct interval *intervals, size_t count,
		   struct tally *out)
{
	SCOPED(tally_deinit) struct tally owners = { 0 };
	for (size_t i = 0; i < count; i++)
		tally_add(&owners, evidence->code.owners[stack_of(evidence, &intervals[i])].stack,
			  intervals[i].time_ns);
	SCOPED(memory_release)
	uint32_t *counted_for = memory_alloc(evidence->profile->functions.count, sizeof(uint32_t));
	id_map_for_each(stack, &owners.sums) {
		for (const struct stack_owner *owner = &evidence->code.owners[stack->key];
		     owner && owner->function; owner = own_code_caller(&evidence->code, owner)) {
			if (counted_for[owner->function] != stack->key)
				tally_add(out, owner->function, stack->number);
			counted_for[owner->function] = stack->key;
		}
	}
	out->total_ns = owners.total_ns;
}

// The innermost function under which most of a finding's time was spent, or 0.
static uint32_t common_caller(const struct evidence *evidence, const struct finding *finding)
{
	SCOPED(tally_deinit) struct tally callers = { 0 };
	tally_callers(evidence, finding->intervals, finding->interval_count, &callers);
	SCOPED(tally_deinit) struct tally innermost = { 0 };
	for (size_t i = 0; i < finding->interval_count; i++) {
		const struct interval *interval = &finding->intervals[i];
		const struct stack_owner *owner =
			&evidence->code.owners[stack_of(evidence, interval)];
		while (owner && !is_most(tally_get(&callers, owner->function), finding->time_ns))
			owner = own_code_caller(&evidence->code, owner);
		if (owner)
			tally_add(&innermost, owner->function, interval->time_ns);
	}
	return evidence->profile->functions.items[innermost.leader].named ? innermost.leader : 0;
}

static void locate(const struct evidence *evidence, struct finding *finding)
{
	const struct own_code *code = &evidence->code;
	SCOPED(tally_deinit) struct tally stacks = { 0 };
	tally_stacks(evidence, finding->intervals, finding->interval_count, &stacks);
	SCOPED(tally_deinit) struct tally functions = { 0 };
	id_map_for_each(stack, &stacks.sums)
		tally_add(&functions, owner_of(evidence, stack->key, finding->reason)->function,
			  stack->number);
	struct location *location = &finding->location;
	*location = (struct location){ functions.leader, functions.leader_ns,
				       .functions = functions.sums.count };
	if (!is_most(functions.leader_ns, finding->time_ns)) {
		location->caller = common_caller(evidence, finding);
		return;
	}
	bool libraries = finding->reason == WAIT_NONE ||
			 !evidence->profile->functions.items[location->function].named;
	SCOPED(tally_deinit) struct tally callers = { 0 };
	SCOPED(tally_deinit) struct tally callees = { 0 };
	id_map_for_each(stack, &stacks.sums) {
		const struct stack_owner *owner = owner_of(evidence, stack->key, finding->reason);
		if (owner->function != location->function)
			continue;

		const struct stack_owner *caller = own_code_caller(code, owner);
		bool tells = caller && caller->function != owner->function &&
			     own_code_tells(code, caller);
		tally_add(&callers, tells ? caller->function : 0, stack->number);
		tally_add(&callees, own_code_callee(code, stack->key, owner, libraries),
			  stack->number);
	}
	location->caller = tally_majority(&callers);
	location->callee = tally_majority(&callees);
}

static void name_object(const struct evidence *evidence, const struct tally *entries,
			struct finding *finding)
{
	const struct profile *profile = evidence->profile;
	SCOPED(tally_deinit) struct tally syscalls = { 0 };
	SCOPED(tally_deinit) struct tally objects = { 0 };
	struct entry_object leader = { 0 };
	uint64_t mutex_ns = 0, fault_ns = 0, client_ns = 0, server_ns = 0;
	id_map_for_each(id, &entries->sums) {
		const struct profile_entry *entry = &profile->entries.items[id->key];
		struct entry_object object = entry_object(profile, entry);
		// The runnable end of a wait may be counted as running, but was not in the call.
		if (entry->reason != finding->reason)
			continue;
		enum futex_use use = entry_futex_use(profile, entry);
		mutex_ns += use != FUTEX_USE_OTHER ? id->number : 0;
		client_ns += object.is_client ? id->number : 0;
		server_ns += object.is_server ? id->number : 0;
		if (evidence->timelines.overheads[entry->stack] == OVERHEAD_PAGE_FAULT)
			fault_ns += id->number;
		// Where a runtime parks a thread, the futex is not what the program waits for.
		if (use == FUTEX_USE_PARKED ||
		    (entry->reason == WAIT_LOCK && use == FUTEX_USE_OTHER &&
		     evidence->code.tasks_move))
			object.name = NULL;
		if (object.syscall && tally_add(&syscalls, (uintptr_t)object.syscall, id->number))
			finding->syscall = object.syscall;
		if (object.name && tally_add(&objects, (uintptr_t)object.name, id->number))
			leader = object;
	}
	finding->is_mutex = is_most(mutex_ns, finding->time_ns);
	finding->awaits_client =
		reason_is_blocked(finding->reason) && is_most(client_ns, finding->time_ns);
	finding->awaits_server =
		reason_is_blocked(finding->reason) && is_most(server_ns, finding->time_ns);
	finding->syscall_ns = syscalls.leader_ns;
	bool running = finding->reason == WAIT_NONE;
	if (running && fault_ns > finding->time_ns / LEAST_KERNEL_PART)
		finding->page_fault_ns = fault_ns;
	if (!(running ? syscalls.leader_ns > finding->time_ns / LEAST_KERNEL_PART :
			is_most(syscalls.leader_ns, finding->time_ns)))
		finding->syscall = NULL;
	if (running ? finding->syscall && finding->syscall == leader.syscall &&
			      is_most(objects.leader_ns, syscalls.leader_ns) :
		      is_most(objects.leader_ns, finding->time_ns))
		finding->object = leader.name;
}

static void name_cpu_holder(const struct evidence *evidence, const struct tally *entries,
			    struct finding *finding)
{
	const struct profile *profile = evidence->profile;
	SCOPED(tally_deinit) struct tally processes = { 0 };
	SCOPED(tally_deinit) struct tally programs = { 0 };
	SCOPED(tally_deinit) struct tally outsiders = { 0 };
	struct cpu_holder process = { 0 }, program = { 0 }, outsider = { 0 };
	id_map_for_each(id, &entries->sums) {
		struct cpu_holder holder =
			entry_cpu_holder(profile, &profile->entries.items[id->key]);
		if (!holder.name)
			continue;
		uint64_t key = hash_bytes(holder.name, holder.program_length);
		if (tally_add(&processes, (uintptr_t)holder.name, id->number))
			process = holder;
		if (tally_add(&programs, key, id->number))
			program = holder;
		if (!holder.is_quota &&
		    !id_map_find(&evidence->timelines.of_tid, (uint32_t)holder.pid) &&
		    tally_add(&outsiders, key, id->number))
			outsider = holder;
	}
	if (is_most(processes.leader_ns, finding->time_ns)) {
		finding->object = process.name;
		finding->is_quota = process.is_quota;
	} else if (is_most(programs.leader_ns, finding->time_ns)) {
		finding->object = program.name;
		finding->program_length = program.program_length;
	} else if (is_most(outsiders.total_ns, finding->time_ns)) {
		finding->object = outsider.name;
		finding->program_length = outsider.program_length;
		finding->has_many_rivals = true;
	}
}

static void name_waker(const struct evidence *evidence, const struct tally *entries,
		       struct finding *finding)
{
	const struct profile *profile = evidence->profile;
	const struct timelines *timelines = &evidence->timelines;
	SCOPED(tally_deinit) struct tally wakers = { 0 };
	id_map_for_each(id, &entries->sums) {
		const struct profile_entry *entry = &profile->entries.items[id->key];
		const struct profile_thread *waker = &profile->threads.items[entry->waker_thread];
		const char *name =
			timelines->all.items[timelines->of_thread[entry->waker_thread]].name;
		name = name ? name : waker->comm;
		uint32_t function = own_code_waiter(&evidence->code, entry->waker_stack)->function;
		uint64_t key =
			hash_mix((uintptr_t)name, (uint64_t)entry->waker_kind << 32 | function);
		if (!tally_add(&wakers, key, id->number))
			continue;
		finding->waker_kind = entry->waker_kind;
		finding->waker_name = name;
		finding->waker_function = function;
		finding->waker_process = waker->process;
	}
	finding->waker_ns = wakers.leader_ns;
}

static size_t count_waits(const struct finding *finding)
{
	size_t count = 0;
	uint64_t summed_ns = 0;
	for (size_t i = 0; i < finding->interval_count; i++) {
		const struct interval *wait = &finding->intervals[i];
		count += !interval_is_summed(wait);
		summed_ns += interval_is_summed(wait) ? wait->time_ns : 0;
	}
	return summed_ns < finding->time_ns / NEGLIGIBLE_PART ? count : 0;
}

static void describe(const struct evidence *evidence, struct finding *finding)
{
	const struct timelines *timelines = &evidence->timelines;
	SCOPED(tally_deinit) struct tally entries = { 0 };
	for (size_t i = 0; i < finding->interval_count; i++)
		tally_add(&entries, finding->intervals[i].entry, finding->intervals[i].time_ns);
	SCOPED(tally_deinit) struct tally threads = { 0 };
	SCOPED(tally_deinit) struct tally processes = { 0 };
	id_map_for_each(entry, &entries.sums) {
		uint32_t thread = evidence->profile->entries.items[entry->key].thread;
		tally_add(&threads, timelines->of_thread[thread], entry->number);
		tally_add(&processes, evidence->profile->threads.items[thread].process,
			  entry->number);
	}
	finding->name = timelines->all.items[threads.leader].name;
	finding->threads = threads.sums.count;
	finding->processes = processes.sums.count;
	finding->process = processes.leader;
	locate(evidence, finding);
	(finding->reason == WAIT_CPU ? name_cpu_holder : name_object)(evidence, &entries, finding);
	if (!reason_is_blocked(finding->reason))
		return;
	name_waker(evidence, &entries, finding);
	finding->waits = count_waits(finding);
}

static int compare_findings(const void *a, const void *b)
{
	const struct finding *left = a, *right = b;
	int order = COMPARE(right->time_ns, left->time_ns);
	return order ? order : COMPARE(left->intervals, right->intervals);
}

// An event loop waits for its clients and for its back ends in one place, but those are two
// findings.
static uint64_t group_key(const struct evidence *evidence, const struct interval *interval)
{
	const struct timelines *timelines = &evidence->timelines;
	const char *name = timelines->all.items[interval_timeline(timelines, interval)].name;
	if (!reason_is_blocked(interval->reason))
		return hash_mix((uintptr_t)name, interval->reason);
	bool is_server =
		entry_object(evidence->profile, interval_entry(timelines, interval)).is_server;
	return hash_mix((uintptr_t)name, wait_site(evidence, interval) + is_server);
}

// Gives each interval the position of its finding, which is added to `groups` if it is new.
static void assign_groups(const struct evidence *evidence, const interval_vector *intervals,
			  finding_vector *groups, uint32_t *positions)
{
	SCOPED(id_map_deinit) struct id_map by_key = { 0 }; // Positions plus one.
	SCOPED(id_map_deinit) struct id_map by_entry = { 0 };
	vector_for_each(interval, intervals) {
		struct id_entry *known =
			id_map_put(&by_entry, (uint64_t)interval->entry << 8 | interval->reason);
		if (!known->number) {
			struct id_entry *group = id_map_put(&by_key, group_key(evidence, interval));
			if (!group->number) {
				vector_add(groups)->reason = interval->reason;
				group->number = groups->count;
			}
			known->number = group->number;
		}
		*positions++ = known->number - 1;
		groups->items[known->number - 1].time_ns += interval->time_ns;
		groups->items[known->number - 1].interval_count++;
	}
}

uint64_t findings_group(const struct evidence *evidence, interval_vector *intervals, size_t most,
			finding_vector *out)
{
	if (!intervals->count)
		return 0;
	SCOPED(vector_release) finding_vector groups = { 0 };
	SCOPED(memory_release)
	uint32_t *positions = memory_alloc(intervals->count, sizeof *positions);
	assign_groups(evidence, intervals, &groups, positions);
	SCOPED(memory_release)
	struct interval *unsorted =
		memory_copy(intervals->items, intervals->count * sizeof *unsorted);
	const struct interval *next = intervals->items;
	uint64_t total_ns = 0;
	vector_for_each(group, &groups) {
		group->intervals = next;
		next += group->interval_count;
		group->interval_count = 0;
		total_ns += group->time_ns;
	}
	for (size_t i = 0; i < intervals->count; i++) {
		struct finding *group = &groups.items[positions[i]];
		intervals->items[group->intervals - intervals->items + group->interval_count++] =
			unsorted[i];
	}
	vector_sort(&groups, compare_findings);
	for (size_t i = 0; i < MIN(groups.count, most); i++) {
		describe(evidence, &groups.items[i]);
		vector_push(out, groups.items[i]);
	}
	return total_ns;
}

struct finding findings_largest(const struct evidence *evidence, interval_vector *intervals)
{
	SCOPED(vector_release) finding_vector findings = { 0 };
	findings_group(evidence, intervals, 1, &findings);
	struct finding largest = findings.count ? findings.items[0] : (struct finding){ 0 };
	largest.intervals = NULL;
	largest.interval_count = 0;
	return largest;
}
