#include "view/summary/answer_json.h"

#include "base/units.h"
#include "view/summary/sentences.h"
#include "view/text/json.h"

static void put_function(struct buffer *out, const char *key, const struct answer *answer,
			 uint32_t id)
{
	json_string(out, key, id ? answer->evidence.profile->functions.items[id].name : NULL);
}

// Leaves the object open.
static void open_finding(struct buffer *out, const char *key, const struct answer *answer,
			 const struct finding *finding)
{
	static const char *const wakers[WAKER_KIND_COUNT] = {
		[WAKER_THREAD] = "thread",
		[WAKER_OUTSIDE] = "outside",
		[WAKER_TIMER] = "timer",
		[WAKER_INTERRUPT] = "interrupt",
	};
	json_open(out, key, '{');
	json_string(out, "thread", finding->name);
	json_u64(out, "threads", finding->threads);
	json_string(out, "state", wait_reason_name(finding->reason));
	json_bool(out, "idle", finding->is_idle);
	put_function(out, "function", answer, finding->location.function);
	json_u64(out, "function_ns", finding->location.function_ns);
	put_function(out, "caller", answer, finding->location.caller);
	put_function(out, "callee", answer, finding->location.callee);
	json_string(out, "syscall", finding->syscall);
	SCOPED(memory_release)
	char *program = finding->program_length ?
				string_copy_n(finding->object, finding->program_length) :
				NULL;
	json_string(out, "object", program ?: finding->object);
	json_bool(out, "awaits_server", finding->awaits_server);
	json_bool(out, "awaits_client", finding->awaits_client);
	json_u64(out, "time_ns", finding->time_ns);
	json_u64(out, "page_fault_ns", finding->page_fault_ns);
	json_string(out, "waker", wakers[finding->waker_kind]);
	json_string(out, "waker_thread", finding->waker_name);
	put_function(out, "waker_function", answer, finding->waker_function);
}

// Nothing, if there is no such finding.
static void put_finding(struct buffer *out, const char *key, const struct answer *answer,
			const struct finding *finding)
{
	if (!finding || !finding->time_ns)
		return;
	open_finding(out, key, answer, finding);
	json_close(out, '}');
}

static void put_requests(struct buffer *out, const struct requests *requests)
{
	if (!requests->are_merged) {
		json_u64(out, "requests", requests->count);
		json_u64(out, "usual_ns", requests->usual_ns);
	}
	json_u64(out, "slow_requests", requests->slow_count);
	json_u64(out, "slow_usual_ns", requests->slow_usual_ns);
	json_u64(out, "slowest_ns", requests->slow_longest_ns);
}

// The figures that only some kinds of conclusion have.
static void put_figures(struct buffer *out, const struct answer *answer,
			const struct conclusion *conclusion)
{
	const struct parallelism *parallelism = &answer->parallelism;
	switch (conclusion->kind) {
	case CONCLUSION_DEADLOCK:
		json_open(out, "cycle", '[');
		vector_for_each(wait, &answer->deadlock)
			put_finding(out, NULL, answer, wait);
		json_close(out, ']');
		break;
	case CONCLUSION_SLOWEST_PROCESS:
		json_i64(out, "pid",
			 answer->evidence.profile->processes.items[answer->slowest_process].pid);
		break;
	case CONCLUSION_SLOW_REQUESTS:
		put_requests(out, &answer->requests);
		break;
	case CONCLUSION_UNSAMPLED:
		json_u64(out, "time_ns", answer->subject.unsampled_ns);
		break;
	case CONCLUSION_IMBALANCE:
		json_u64(out, "threads", parallelism->team_threads);
		json_u64(out, "loaded_threads", parallelism->loaded_threads);
		json_double(out, "loaded_percent", parallelism->loaded_percent);
		break;
	case CONCLUSION_SERIAL_PHASE:
		json_double(out, "parallel_threads", parallelism->parallel_threads);
		break;
	case CONCLUSION_GARBAGE_COLLECTION:
		json_double(out, "cpu_percent", answer->collection_percent);
		break;
	default:
		if (conclusion->finding->reason == WAIT_CPU && parallelism->runnable_threads > 0) {
			json_double(out, "runnable_threads", parallelism->runnable_threads);
			json_double(out, "running_threads", parallelism->running_threads);
		}
	}
}

void answer_put_json(struct buffer *out, const struct answer *answer,
		     const string_vector *sentences, const char *page)
{
	static const char *const kinds[CONCLUSION_KIND_COUNT] = {
		[CONCLUSION_DEADLOCK] = "deadlock",
		[CONCLUSION_STUCK] = "stuck",
		[CONCLUSION_SLOWEST_PROCESS] = "slowest process",
		[CONCLUSION_SLOW_REQUESTS] = "slow requests",
		[CONCLUSION_UNSAMPLED] = "unsampled",
		[CONCLUSION_SHARE] = "share",
		[CONCLUSION_IMBALANCE] = "imbalance",
		[CONCLUSION_SERIAL_PHASE] = "serial phase",
		[CONCLUSION_GARBAGE_COLLECTION] = "garbage collection",
	};
	json_open(out, "findings", '[');
	vector_for_each(finding, &answer->findings) {
		open_finding(out, NULL, answer, finding);
		json_double(out, "percent", percent_of(finding->time_ns, answer->total_ns));
		json_close(out, '}');
	}
	json_close(out, ']');
	json_open(out, "conclusions", '[');
	for (size_t i = 0; i < answer->conclusion_count; i++) {
		const struct conclusion *conclusion = &answer->conclusions[i];
		SCOPED(memory_release) char *next = conclusion_address(page, i);
		json_open(out, NULL, '{');
		json_string(out, "kind", kinds[conclusion->kind]);
		json_string(out, "text", sentences->items[i]);
		json_string(out, "next", next);
		put_finding(out, "finding", answer, conclusion->finding);
		put_finding(out, "holder", answer, &conclusion->holder);
		put_finding(out, "queue", answer, &conclusion->queue);
		put_figures(out, answer, conclusion);
		json_close(out, '}');
	}
	json_close(out, ']');
}
