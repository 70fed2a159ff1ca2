#include "view/summary/sentences.h"

#include "base/short_name.h"
#include "base/text.h"
#include "base/units.h"
#include "view/summary/command_text.h"
#include "view/text/put.h"

enum { COMMAND_WIDTH = 48, NAME_WIDTH = 60, MOST_IN_CYCLE = 3 };
// Time that is this much in one place is said to be there, without "most".
static const double NEARLY_ALL_PERCENT = 90;
static const double LEAST_HOLDER_PERCENT = 25; // Of a wait. What explains less goes unnamed.

struct sentence {
	struct buffer text;
	const struct answer *answer;
	const struct profile *profile;
};

#define say(sentence, ...) buffer_printf(&(sentence)->text, __VA_ARGS__)

static void say_function(struct sentence *out, const char *before, uint32_t function)
{
	if (!function)
		return;
	SCOPED(memory_release)
	char *name = short_name(out->profile->functions.items[function].name);
	say(out, "%s%.*s%s", before, whole_characters(name, NAME_WIDTH), name,
	    strlen(name) > NAME_WIDTH ? "..." : "");
}

static void say_location(struct sentence *out, const struct finding *finding)
{
	const struct location *location = &finding->location;
	double percent = percent_of(location->function_ns, finding->time_ns);
	// An address is of use for finding code that runs, and of none for a sleep.
	if (!location->function || (finding->reason == WAIT_SLEEP &&
				    !out->profile->functions.items[location->function].named))
		return;
	if (!is_most(location->function_ns, finding->time_ns)) {
		say_function(out, ", most under ", location->caller);
		say(out, ", spread over %s functions", format_count(location->functions).text);
		say_function(out, " (the largest is ", location->function);
		say(out, ", with %.0f%% of it)", percent);
		return;
	}
	say(out, percent < NEARLY_ALL_PERCENT ? ", most in " : " in ");
	say_function(out, "", location->caller);
	say_function(out, location->caller ? " > " : "", location->function);
	say_function(out, " > ", location->callee);
}

// Threads and processes wake each other through these, as through a futex.
static bool is_doorbell(const struct finding *finding)
{
	return finding->object && finding->waker_kind == WAKER_THREAD &&
	       (text_equal(finding->object, "[eventfd]") ||
		text_equal(finding->object, "[signalfd]"));
}

// A runtime's way to sleep, or a wait for something that did not come.
static bool timed_out(const struct finding *finding)
{
	return finding->waker_kind == WAKER_TIMER && is_most(finding->waker_ns, finding->time_ns);
}

// What a blocked wait was on: " (lock accounts)", " (read on /data/orders)", " (disk)".
static void say_wait_object(struct sentence *out, const struct finding *finding)
{
	const char *reason = wait_reason_name(finding->reason);
	bool is_vague = finding->reason == WAIT_UNKNOWN || finding->reason == WAIT_OTHER;
	bool tells_call =
		finding->syscall && !text_starts_with(finding->syscall, "futex") &&
		(is_vague || finding->reason == WAIT_PIPE || finding->reason == WAIT_DISK);
	if (finding->reason == WAIT_SLEEP || is_doorbell(finding) ||
	    (finding->reason == WAIT_LOCK && !finding->is_mutex && timed_out(finding)))
		return;
	if (finding->reason == WAIT_GIL)
		say(out, " for the GIL");
	else if (finding->awaits_server)
		say(out, " for %s%s", finding->object ? "the server at " : "several servers",
		    finding->object ?: "");
	else if (finding->awaits_client && !finding->is_idle)
		say(out, " for %s%s", finding->object ? "the client at " : "a client",
		    finding->object ?: "");
	else if (tells_call)
		say(out, " (%s%s%s)", finding->syscall, finding->object ? " on " : "",
		    finding->object ?: "");
	else if (finding->object && (finding->reason != WAIT_LOCK || finding->is_mutex ||
				     !text_starts_with(finding->object, "0x")))
		say(out, " (%s%s %s)", reason, finding->reason == WAIT_LOCK ? "" : ":",
		    finding->object);
	else if (!is_vague && !finding->is_idle)
		say(out, " (%s)", reason);
}

// "running in parse", "waiting in fetch (read on db.sock)".
static void say_activity(struct sentence *out, const struct finding *finding)
{
	say(out, finding->reason == WAIT_NONE  ? "running" :
		 finding->reason == WAIT_CPU   ? "waiting for a CPU" :
		 finding->reason == WAIT_SLEEP ? "asleep" :
		 finding->is_idle	       ? "idle" :
						 "waiting");
	if (finding->reason != WAIT_CPU || is_most(finding->location.function_ns, finding->time_ns))
		say_location(out, finding);
	if (reason_is_blocked(finding->reason))
		say_wait_object(out, finding);
	else if (finding->page_fault_ns > (finding->syscall ? finding->syscall_ns : 0))
		say(out, ", %.0f%% of it in page faults",
		    percent_of(finding->page_fault_ns, finding->time_ns));
	else if (finding->syscall)
		say(out, ", %.0f%% of it in the system call %s%s%s",
		    percent_of(finding->syscall_ns, finding->time_ns), finding->syscall,
		    finding->object ? " on " : "", finding->object ?: "");
}

// "worker", or "worker (8 threads)".
static void say_threads(struct sentence *out, const char *name, size_t threads, size_t processes)
{
	say(out, "%s", name);
	if (threads > 1)
		say(out, " (%s %s)", format_count(threads).text,
		    processes == threads ? "processes" : "threads");
}

// Names the threads at the other end of a finding's wait.
static void say_other(struct sentence *out, const struct finding *finding, const char *name,
		      uint32_t process)
{
	if (!text_equal(name, finding->name))
		say(out, "%s", name);
	else
		say(out,
		    process == finding->process && finding->processes == 1 ? "another thread" :
									     "another %s process",
		    name);
}

static void say_waker(struct sentence *out, const struct finding *finding)
{
	if (finding->reason == WAIT_SLEEP || finding->reason == WAIT_DISK || finding->is_idle ||
	    !is_most(finding->waker_ns, finding->time_ns))
		return;
	if (timed_out(finding)) {
		say(out, ", ended by a timeout");
	} else if (finding->waker_name && !finding->awaits_server && !finding->awaits_client) {
		say(out, ", ended by ");
		say_other(out, finding, finding->waker_name, finding->waker_process);
		say_function(out, " in ", finding->waker_function);
	}
}

static bool is_own_process(const struct sentence *out, const struct finding *finding)
{
	SCOPED(memory_release)
	char *pid = string_printf(" (pid %d)", out->profile->processes.items[finding->process].pid);
	return text_ends_with(finding->object, pid);
}

static void say_cpu_rivals(struct sentence *out, const struct finding *finding)
{
	const struct answer *answer = out->answer;
	const struct parallelism *parallelism = &answer->parallelism;
	if (finding->is_quota)
		say(out, ", because the %s was used up", finding->object);
	else if (finding->has_many_rivals)
		say(out, ", while other programs had it, above all %.*s",
		    (int)finding->program_length, finding->object);
	else if (finding->program_length)
		say(out, ", while %.*s processes had it", (int)finding->program_length,
		    finding->object);
	else if (finding->object && !is_own_process(out, finding))
		say(out, ", while %s had it", finding->object);
	else if (!finding->object && answer->busiest_percent > 50 &&
		 answer->busiest_name != finding->name)
		say(out, ", while %s used %.0f%% of the CPU time", answer->busiest_name,
		    answer->busiest_percent);
	if (parallelism->runnable_threads > 0 && !finding->is_quota)
		say(out, "; on average %.1f threads were runnable, and got %.1f CPUs",
		    parallelism->runnable_threads, parallelism->running_threads);
}

static void say_other_end(struct sentence *out, const struct conclusion *conclusion)
{
	const struct finding *finding = conclusion->finding, *holder = &conclusion->holder;
	double held_percent = percent_of(holder->time_ns, finding->time_ns);
	if (held_percent >= LEAST_HOLDER_PERCENT) {
		say(out, ", held up ");
		if (!is_most(holder->time_ns, finding->time_ns))
			say(out, "for %.0f%% of that ", held_percent);
		say(out, "by ");
		say_other(out, finding, holder->name, holder->processes > 1 ? 0 : holder->process);
		say(out, " ");
		say_activity(out, holder);
		if (holder->reason != WAIT_SLEEP && timed_out(holder))
			say(out, " until a timeout");
	} else if (finding->reason == WAIT_CPU) {
		say_cpu_rivals(out, finding);
	} else if (finding->reason != WAIT_NONE) {
		say_waker(out, finding);
	}
	const struct finding *queue = &conclusion->queue;
	if (!queue->time_ns)
		return;
	say(out, ", while ");
	if (queue->threads > 1)
		say(out, "%zu %s", queue->threads,
		    queue->processes == queue->threads ? "processes" : "threads");
	else
		say_other(out, finding, queue->name, queue->process);
	say(out, queue->threads > 1 ? " wait for it" : " waits for it");
	if (!out->profile->functions.items[queue->location.function].named)
		return;
	say_function(out, " in ", queue->location.caller);
	say_function(out, queue->location.caller ? " > " : " in ", queue->location.function);
}

// `processes` is how many had the time, one after another, on the way of a subject of another name.
static void say_share_of_time(struct sentence *out, const char *name, size_t processes,
			      uint64_t time_ns)
{
	const struct subject *subject = &out->answer->subject;
	bool own = name == subject->name;
	if (own)
		say_threads(out, name, subject->threads, subject->processes);
	else
		say_threads(out, name, processes, processes);
	say(out, ": %.0f%% of %s%s %s ", percent_of(time_ns, out->answer->total_ns),
	    !own		 ? subject->name :
	    subject->threads > 1 ? "their" :
				   "its",
	    own ? "" : "'s", profile_waiting_event(out->profile) ? "time" : "recorded time");
}

static void say_share(struct sentence *out, const struct conclusion *conclusion)
{
	const struct finding *finding = conclusion->finding;
	say_share_of_time(out, finding->name, finding->processes, finding->time_ns);
	say_activity(out, finding);
	// One slow answer and a thousand quick ones call for different cures.
	if (finding->waits > 1 && (finding->awaits_server || finding->reason == WAIT_DISK))
		say(out, ", %s times for %s on average", format_count(finding->waits).text,
		    format_time(finding->time_ns / finding->waits).text);
	say_other_end(out, conclusion);
	const struct requests *requests = &out->answer->requests;
	if (finding->is_idle && requests->count && !requests->are_merged && !requests->slow_count)
		say(out, ", between %s requests of usually %s and at most %s",
		    format_count(requests->count).text, format_time(requests->usual_ns).text,
		    format_time(requests->longest_ns).text);
}

static void say_unsampled(struct sentence *out, const struct conclusion *conclusion)
{
	say_share_of_time(out, out->answer->subject.name, 1, out->answer->subject.unsampled_ns);
	say(out, "running; to see where, add -e cpu-clock");
}

static void say_stuck(struct sentence *out, const struct conclusion *conclusion)
{
	const struct finding *finding = conclusion->finding;
	say_threads(out, finding->name, finding->threads, finding->processes);
	say(out, ": blocked throughout");
	say_location(out, finding);
	if (finding->reason == WAIT_SLEEP)
		say(out, " (%s)", wait_reason_name(finding->reason));
	say_wait_object(out, finding);
	say_other_end(out, conclusion);
}

static void say_deadlock(struct sentence *out, const struct conclusion *conclusion)
{
	const finding_vector *cycle = &out->answer->deadlock;
	say(out, "%s: deadlock", cycle->items[0].name);
	if (cycle->count > 1)
		say(out, " of %zu threads", cycle->count);
	for (size_t i = 0; i < MIN(cycle->count, MOST_IN_CYCLE); i++) {
		const struct finding *wait = &cycle->items[i];
		bool is_namesake = wait->name == cycle->items[0].name;
		say(out, "%s%s", i ? ", held by " : ": ",
		    !is_namesake ? wait->name :
		    i		 ? "another" :
				   "one");
		say(out, i ? " that waits" : " waits");
		say_location(out, wait);
		say(out, " for %s", wait->object ?: "a lock");
	}
	say(out, cycle->count == 1	      ? ", which it holds itself" :
		 cycle->count > MOST_IN_CYCLE ? ", and so on round to the first" :
						", held by the first");
}

// In a build, the one process that took longest says more than the hottest function of them all.
static void say_slowest_process(struct sentence *out, const struct conclusion *conclusion)
{
	const struct profile_process *process =
		&out->profile->processes.items[out->answer->slowest_process];
	command_text_put(&out->text, process, COMMAND_WIDTH);
	say(out, ": %s, the slowest of %s %s processes",
	    format_time(process->end_ns - process->start_ns).text,
	    format_count(out->answer->namesakes).text, conclusion->finding->name);
}

static void say_slow_requests(struct sentence *out, const struct conclusion *conclusion)
{
	const struct requests *requests = &out->answer->requests;
	say(out, "%s: ", requests->cause.name);
	if (requests->are_merged)
		say(out, "%s stall%s of ", format_count(requests->slow_count).text,
		    requests->slow_count == 1 ? "" : "s");
	else
		say(out, "a request usually takes %s, but %s of %s took ",
		    format_time(requests->usual_ns).text, format_count(requests->slow_count).text,
		    format_count(requests->count).text);
	say(out, "%s", format_time(requests->slow_usual_ns).text);
	if (percent_of(requests->slow_usual_ns, requests->slow_longest_ns) < NEARLY_ALL_PERCENT)
		say(out, " (at most %s)", format_time(requests->slow_longest_ns).text);
	say(out, ", ");
	say_activity(out, &requests->cause);
	say_other_end(out, conclusion);
}

static void say_imbalance(struct sentence *out, const struct conclusion *conclusion)
{
	const struct parallelism *parallelism = &out->answer->parallelism;
	say(out, "%s: the work is uneven: %zu of %zu threads had %.0f%% of their CPU time, ",
	    parallelism->loaded.name, parallelism->loaded_threads, parallelism->team_threads,
	    parallelism->loaded_percent);
	say_activity(out, &parallelism->loaded);
}

static void say_serial_phase(struct sentence *out, const struct conclusion *conclusion)
{
	const struct parallelism *parallelism = &out->answer->parallelism;
	const struct finding *serial = &parallelism->serial;
	say(out, "%s: for %s, %.0f%% of the time, one thread ran alone", serial->name,
	    format_time(serial->time_ns).text,
	    MIN(percent_of(serial->time_ns, out->answer->evidence.timelines.wall_ns), 100));
	say_location(out, serial);
	say(out, "; the parallel part had %.0f at work", parallelism->parallel_threads);
}

static void say_garbage_collection(struct sentence *out, const struct conclusion *conclusion)
{
	const struct finding *finding = conclusion->finding;
	say(out, "%s: %.0f%% of the CPU time went to garbage collection",
	    out->profile->processes.items[finding->process].comm ?: finding->name,
	    out->answer->collection_percent);
	if (is_most(finding->location.function_ns, finding->time_ns))
		say_function(out, ", set off mostly by ", finding->location.function);
}

char *conclusion_sentence(const struct answer *answer, const struct conclusion *conclusion)
{
	static void (*const writers[CONCLUSION_KIND_COUNT])(struct sentence *,
							    const struct conclusion *) = {
		[CONCLUSION_DEADLOCK] = say_deadlock,
		[CONCLUSION_STUCK] = say_stuck,
		[CONCLUSION_SLOWEST_PROCESS] = say_slowest_process,
		[CONCLUSION_SLOW_REQUESTS] = say_slow_requests,
		[CONCLUSION_UNSAMPLED] = say_unsampled,
		[CONCLUSION_SHARE] = say_share,
		[CONCLUSION_IMBALANCE] = say_imbalance,
		[CONCLUSION_SERIAL_PHASE] = say_serial_phase,
		[CONCLUSION_GARBAGE_COLLECTION] = say_garbage_collection,
	};
	struct sentence sentence = { .answer = answer, .profile = answer->evidence.profile };
	writers[conclusion->kind](&sentence, conclusion);
	return buffer_text(&sentence.text);
}

char *conclusion_address(const char *page, size_t position)
{
	return string_printf("%s#answer=%zu", page, position + 1);
}
