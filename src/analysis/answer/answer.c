#include "analysis/answer/answer.h"

#include "analysis/answer/wait_chains.h"
#include "base/text.h"
#include "base/units.h"

enum { MAX_SHARES = 3 };
// A finding after the first must have this much of the time to be told.
static const double LEAST_PERCENT = 8;
static const double SLOWEST_PERCENT = 15; // Of wall time: a process that took less is one of many.
// A thread that runs for less of its time than the first is idle, unless it takes part in a
// finding of the second's size.
static const double IDLE_PERCENT = 0.5, BUSY_PERCENT = 5;
// In a command that ends by itself, threads are taken for a server's if they wait this much for
// work.
static const double SERVER_IDLE_PERCENT = 20;
static const double SLOWEST_RATIO = 1.5; // To the mean of its namesakes.
static const double COLLECTION_PERCENT = 20; // Of CPU time, for garbage collection to be told.

static void move_to_front(struct finding *findings, size_t position)
{
	struct finding moved = findings[position];
	memmove(&findings[1], &findings[0], position * sizeof *findings);
	findings[0] = moved;
}

static bool is_worth_telling(const struct answer *answer, const struct finding *finding)
{
	return percent_of(finding->time_ns, answer->total_ns) >= LEAST_PERCENT;
}

// Whether a smaller finding says more than the largest.
static bool outranks(const struct answer *answer, const struct finding *finding,
		     const struct finding *largest)
{
	if (answer->subject.all_blocked)
		return finding->is_mutex && !largest->is_mutex;
	if (largest->is_idle)
		return !finding->is_idle && is_worth_telling(answer, finding);
	// A sleep is what the program asked for. A wait for another thread that is half as long is
	// news.
	return largest->reason == WAIT_SLEEP && finding->waker_kind == WAKER_THREAD &&
	       !finding->is_idle && finding->time_ns >= largest->time_ns / 2;
}

static void rank_findings(struct answer *answer, const struct pools *pools)
{
	struct finding *findings = answer->findings.items;
	vector_for_each(finding, &answer->findings) {
		const struct pool *pool =
			pools_looping(pools, &answer->evidence.timelines, finding->intervals);
		finding->is_idle = answer->subject.is_server && pool && pool->loop_is_idle &&
				   !finding->awaits_server;
	}
	for (size_t i = 1, front = 0; i < answer->findings.count; i++) {
		if (outranks(answer, &findings[i], &findings[front])) {
			move_to_front(&findings[front], i - front);
			front++;
		}
	}
}

static void find_slowest_process(struct answer *answer, const struct finding *first)
{
	const struct profile *profile = answer->evidence.profile;
	const struct timelines *timelines = &answer->evidence.timelines;
	uint64_t longest_ns = 0, total_ns = 0;
	for (uint32_t id = 1; id < profile->processes.count; id++) {
		const struct profile_process *process = &profile->processes.items[id];
		if (!text_equal(process->comm ?: "", first->name))
			continue;
		answer->namesakes++;
		total_ns += process->end_ns - process->start_ns;
		if (process->end_ns - process->start_ns >= longest_ns) {
			longest_ns = process->end_ns - process->start_ns;
			answer->slowest_process = id;
		}
	}
	// It is to blame only if the subject waited for it, for long, and for longer than for
	// the others.
	bool is_on_path = false;
	for (size_t i = 0; i < first->interval_count; i++)
		is_on_path |=
			timelines->all.items[interval_timeline(timelines, &first->intervals[i])]
				.thread->process == answer->slowest_process;
	bool stands_out = (double)longest_ns * (double)(answer->namesakes - 1) >=
			  SLOWEST_RATIO * (double)(total_ns - longest_ns);
	if (!is_on_path || !stands_out ||
	    percent_of(longest_ns, timelines->wall_ns) < SLOWEST_PERCENT)
		answer->namesakes = 0;
}

// Threads lose the CPU most often in system calls, so where they did says little about their work.
// A wait for a CPU keeps its function only if that is where the threads ran, too.
static void check_cpu_locations(finding_vector *findings)
{
	vector_for_each(wait, findings) {
		if (wait->reason != WAIT_CPU)
			continue;
		struct location agreed = { 0 };
		vector_for_each(running, findings)
			if (running->reason == WAIT_NONE && running->name == wait->name &&
			    running->location.function == wait->location.function)
				agreed = wait->location;
		wait->location = agreed;
	}
}

static void find_busiest_name(struct answer *answer)
{
	SCOPED(tally_deinit) struct tally names = { 0 };
	vector_for_each(timeline, &answer->evidence.timelines.all)
		if (tally_add(&names, (uintptr_t)timeline->name, timeline->running_ns))
			answer->busiest_name = timeline->name;
	answer->busiest_percent = percent_of(names.leader_ns, names.total_ns);
}

static void find_collection(struct answer *answer)
{
	const struct evidence *evidence = &answer->evidence;
	const struct timelines *timelines = &evidence->timelines;
	SCOPED(vector_release) interval_vector in_own_code = { 0 };
	SCOPED(vector_release) interval_vector elsewhere = { 0 };
	uint64_t running_ns = 0, collecting_ns = 0;
	vector_for_each(timeline, &timelines->all) {
		running_ns += timeline->running_ns;
		vector_for_each(interval, &timeline->intervals) {
			if (interval->reason != WAIT_NONE ||
			    interval_overhead(timelines, interval) != OVERHEAD_GARBAGE_COLLECTION)
				continue;
			uint32_t stack = interval_entry(timelines, interval)->stack;
			interval_vector *part = own_code_owner(&evidence->code, stack)->has_own ?
							&in_own_code :
							&elsewhere;
			vector_push(part, *interval);
			collecting_ns += interval->time_ns;
		}
	}
	if (percent_of(collecting_ns, running_ns) < COLLECTION_PERCENT ||
	    percent_of(collecting_ns, timelines->wall_ns) < LEAST_PERCENT)
		return;
	answer->collection_percent = percent_of(collecting_ns, running_ns);
	answer->collection = findings_largest(evidence, &in_own_code);
	if (percent_of(answer->collection.time_ns, collecting_ns) >= LEAST_PERCENT)
		return;
	answer->collection = findings_largest(evidence, &elsewhere);
	answer->collection.location = (struct location){ 0 };
}

static void mark_idle_threads(struct answer *answer)
{
	const struct timelines *timelines = &answer->evidence.timelines;
	SCOPED(memory_release) bool *matters = memory_alloc(timelines->all.count, sizeof *matters);
	vector_for_each(finding, &answer->findings) {
		if (percent_of(finding->time_ns, answer->total_ns) < BUSY_PERCENT)
			continue;
		for (size_t i = 0; i < finding->interval_count; i++) {
			matters[interval_timeline(timelines, &finding->intervals[i])] = true;
			matters[interval_waker(timelines, &finding->intervals[i])] = true;
		}
	}
	// In a server of many processes, a main thread may be just another helper.
	bool main_matters = !answer->subject.is_server || answer->subject.processes < 2;
	for (uint32_t id = 0; id < timelines->all.count; id++) {
		const struct timeline *timeline = &timelines->all.items[id];
		matters[id] |= answer->subject.all_blocked || !timeline->intervals.count ||
			       (main_matters && timeline->thread->tid == timeline->thread->pid) ||
			       percent_of(timeline->running_ns, timeline->time_ns) >= IDLE_PERCENT;
		answer->idle_threads += !matters[id];
	}
	answer->idle = memory_alloc(timelines->profile->threads.count, sizeof *answer->idle);
	for (size_t id = 0; id < timelines->profile->threads.count; id++)
		answer->idle[id] = !matters[timelines->of_thread[id]];
}

static void conclude(struct answer *answer, enum conclusion_kind kind,
		     const struct finding *finding)
{
	if (answer->conclusion_count == MAX_CONCLUSIONS)
		return;
	struct conclusion *conclusion = &answer->conclusions[answer->conclusion_count++];
	*conclusion = (struct conclusion){ kind, finding };
	if (kind == CONCLUSION_SLOW_REQUESTS)
		conclusion->holder = answer->requests.holder;
	if (kind != CONCLUSION_SHARE && kind != CONCLUSION_STUCK)
		return;
	if (reason_is_blocked(finding->reason) && !finding->is_idle)
		conclusion->holder = wait_chains_find_holder(&answer->evidence, finding->intervals,
							     finding->interval_count);
	if (conclusion->holder.time_ns || finding->is_idle || finding->reason == WAIT_CPU)
		return;
	if (answer->subject.root)
		conclusion->queue =
			wait_chains_find_asker(&answer->evidence, answer->subject.root, finding);
	if (!conclusion->queue.time_ns && !answer->parallelism.team_threads)
		conclusion->queue = wait_chains_find_queue(&answer->evidence, finding);
}

static bool is_in_deadlock(const struct answer *answer, const struct finding *finding)
{
	vector_for_each(member, &answer->deadlock)
		if (member->location.function == finding->location.function &&
		    member->name == finding->name && finding->threads <= answer->deadlock.count)
			return true;
	return false;
}

// Concludes the findings from `first` up to `end` that are worth a line.
static void conclude_findings(struct answer *answer, size_t first, size_t end)
{
	bool stuck = answer->subject.all_blocked;
	for (size_t i = first; i < MIN(end, answer->findings.count); i++) {
		const struct finding *finding = &answer->findings.items[i];
		bool tells = stuck ? finding->is_mutex || !answer->deadlock.count :
				     !answer->conclusion_count || is_worth_telling(answer, finding);
		if (tells && !is_in_deadlock(answer, finding))
			conclude(answer, stuck ? CONCLUSION_STUCK : CONCLUSION_SHARE, finding);
	}
}

static void draw_conclusions(struct answer *answer)
{
	if (answer->deadlock.count)
		conclude(answer, CONCLUSION_DEADLOCK, answer->deadlock.items);
	if (answer->subject.all_blocked) {
		conclude_findings(answer, 0, MAX_FINDINGS);
		return;
	}
	const struct finding *first = answer->findings.count ? answer->findings.items : NULL;
	// A thread that waits for a CPU has work, and the user will want to see what that is.
	if (answer->subject.unsampled_ns >
	    (first && first->reason != WAIT_CPU ? first->time_ns : 0))
		conclude(answer, CONCLUSION_UNSAMPLED, NULL);
	if (!first)
		return;
	if (answer->namesakes > 1 && first->name != answer->subject.name)
		conclude(answer, CONCLUSION_SLOWEST_PROCESS, first);
	// Slow requests lead, unless all requests queue. If the slow ones only queue longer, that
	// is no news.
	const struct finding *cause = answer->requests.slow_count ? &answer->requests.cause : NULL;
	bool all_queue =
		answer->subject.is_server && !first->is_idle && first->waker_kind == WAKER_THREAD;
	if (cause && all_queue && cause->reason == first->reason &&
	    cause->location.function == first->location.function)
		cause = NULL;
	bool cause_leads = cause && cause->reason != WAIT_CPU && !all_queue;
	if (cause_leads)
		conclude(answer, CONCLUSION_SLOW_REQUESTS, cause);
	conclude_findings(answer, 0, 1);
	if (answer->collection.time_ns)
		conclude(answer, CONCLUSION_GARBAGE_COLLECTION, &answer->collection);
	if (answer->parallelism.team_threads)
		conclude(answer, CONCLUSION_IMBALANCE, &answer->parallelism.loaded);
	if (answer->parallelism.serial.time_ns)
		conclude(answer, CONCLUSION_SERIAL_PHASE, &answer->parallelism.serial);
	conclude_findings(answer, 1, MAX_SHARES);
	if (cause && !cause_leads)
		conclude(answer, CONCLUSION_SLOW_REQUESTS, cause);
}

void answer_find(const struct profile *profile, struct answer *out)
{
	*out = (struct answer){ .evidence.profile = profile };
	const struct evidence *evidence = &out->evidence;
	timelines_init(&out->evidence.timelines, profile);
	own_code_init(&out->evidence.code, profile);
	SCOPED(pools_deinit) struct pools pools = { 0 };
	pools_init(&pools, evidence);

	out->subject = subject_choose(evidence, &pools);
	out->total_ns =
		out->subject.unsampled_ns +
		findings_group(evidence, &out->subject.intervals, MAX_FINDINGS, &out->findings);
	rank_findings(out, &pools);
	check_cpu_locations(&out->findings);
	if (out->findings.count && !out->subject.is_server)
		find_slowest_process(out, out->findings.items);
	wait_chains_find_deadlock(evidence, &out->deadlock);
	const struct pool *pool = pools_busiest(&pools);
	if (pool && (out->subject.is_server ||
		     (pool->loop_is_idle && !evidence->code.tasks_move &&
		      percent_of(pool->loop_ns, pool->time_ns) >= SERVER_IDLE_PERCENT)))
		out->requests = requests_compare(evidence, &pools, pool, out->subject.is_server);
	out->parallelism = parallelism_find(evidence);
	find_collection(out);
	find_busiest_name(out);
	mark_idle_threads(out);
	draw_conclusions(out);
}

void answer_deinit(struct answer *answer)
{
	timelines_deinit(&answer->evidence.timelines);
	own_code_deinit(&answer->evidence.code);
	vector_deinit(&answer->subject.intervals);
	vector_deinit(&answer->findings);
	vector_deinit(&answer->requests.all);
	vector_deinit(&answer->deadlock);
	free(answer->idle);
}
