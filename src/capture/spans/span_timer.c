#include "capture/spans/span_timer.h"

#include <errno.h>

#include "base/text.h"
#include "capture/bpf/programs.h"
#include "capture/spans/abi.h"
#include "capture/spans/locate.h"
#include "capture/spans/target_files.h"
#include "kernel/events/event_open.h"
#include "kernel/system/features.h"

// It needs the types of the headers above.
#include "capture/bpf/spans.skel.h"

_Static_assert((int)TIMED_FUNCTIONS == MAX_SPAN_FUNCTIONS, "BPF has room for each function");

enum { SLOWEST_KEPT = 32, EVERY_PROCESS = -1 };
// How long a call must be to be listed though the tracer saw no sample in it: where the tracer sees
// all samples, and where it does not.
enum { ALWAYS_LISTED_NS = 1000000, BLINDLY_LISTED_NS = 20000 };

struct probed_function {
	struct located_function located;
	bool misses_new_processes;
	struct span_function fresh; // What is yet to be written.
	struct span_totals written;
	bool is_due; // Though no call has ended.
	uint64_t slowest_ns[SLOWEST_KEPT]; // From the shortest up.
};

struct span_timer {
	struct dwell_spans *bpf;
	struct ring_buffer *ring;
	VECTOR(struct bpf_link *) links;
	struct probed_function functions[MAX_SPAN_FUNCTIONS];
	size_t function_count;
	struct buffer *out; // During a drain.
};

static bool joins_the_slowest(struct probed_function *function, uint64_t duration_ns)
{
	uint64_t *slowest = function->slowest_ns;
	if (duration_ns <= slowest[0])
		return false;
	size_t place = 0;
	for (; place + 1 < SLOWEST_KEPT && slowest[place + 1] < duration_ns; place++)
		slowest[place] = slowest[place + 1];
	slowest[place] = duration_ns;
	return true;
}

static int take_call(void *context, void *bytes, size_t size)
{
	struct span_timer *timer = context;
	const struct reported_call *call = bytes;
	struct probed_function *function = &timer->functions[call->function];
	function->fresh.totals.max_ns = MAX(function->fresh.totals.max_ns, call->duration_ns);
	if (joins_the_slowest(function, call->duration_ns) || call->may_have_samples)
		span_encode_call(&(struct span_call){ &function->fresh, call->pid, call->tid,
						      call->goroutine, call->start_ns,
						      call->duration_ns },
				 timer->out);
	return 0;
}

static bool sees_all_samples(const struct capture_plan *plan)
{
	return !plan->waits_from_switches && !plan_has_route(plan, ROUTE_RING);
}

static struct error *load(struct span_timer *timer, const struct tracer *tracer, uint64_t listed_ns)
{
	struct dwell_spans *bpf = timer->bpf = dwell_spans__open();
	if (bpf)
		bpf->rodata->always_reported_ns = listed_ns;
	if (bpf && bpf_map__reuse_fd(bpf->maps.threads, tracer_threads_fd(tracer)) == 0 &&
	    dwell_spans__load(bpf) == 0 &&
	    (timer->ring = ring_buffer__new(bpf_map__fd(bpf->maps.reported_calls), take_call, timer,
					    NULL)))
		return NULL;
	return error_hint(
		error_create(errno, "this kernel does not take the BPF program for --span"),
		"it needs Linux 6.0 or later; 'dwell doctor -v' shows libbpf's log");
}

struct error *span_timer_check(const struct tracer *tracer, struct buffer *log)
{
	SCOPED(span_timer_release) struct span_timer *timer = NEW(struct span_timer);
	programs_log_to(log);
	struct error *err = load(timer, tracer, ALWAYS_LISTED_NS);
	programs_log_to(NULL);
	return err;
}

static struct error *attach(struct span_timer *timer, size_t index, int32_t pid)
{
	const struct located_function *function = &timer->functions[index].located;
	struct error *err = event_reserve_descriptors(2 * function->bounds.count);
	if (err)
		return err;
	// The entries go last, so that no call begins whose end would be missed.
	for (unsigned entries = 0; entries <= BOUND_ENTRY; entries += BOUND_ENTRY) {
		vector_for_each(bound, &function->bounds) {
			if ((bound->roles & BOUND_ENTRY) != entries)
				continue;
			union span_probe probe = { .file_offset = bound->file_offset,
						   .function = index };
			const bool is_site = true;
			if (bound->roles & BOUND_RETURN_SITE)
				bpf_map__update_elem(timer->bpf->maps.return_sites, &probe,
						     sizeof probe, &is_site, sizeof is_site,
						     BPF_ANY);
			probe.roles = bound->roles;
			probe.frame_words = bound->frame_words;
			probe.condition = bound->condition;
			probe.is_go = function->is_go;
			LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = probe.cookie);
			struct bpf_link *link = bpf_program__attach_uprobe_opts(
				timer->bpf->progs.on_call_bound, pid, function->path,
				bound->file_offset, &options);
			if (link)
				vector_push(&timer->links, link);
			else if (errno != ESRCH)
				return error_hint(
					error_create(errno, "cannot probe %s at offset %#x",
						     function->path, bound->file_offset),
					"probes take root, and an instruction that the kernel can step over");
		}
	}
	return NULL;
}

// A probe for one process is not inherited by its children, and a probe for every process slows
// all who run that code. So the second kind is used where nobody else runs it.
static struct error *probe_function(struct span_timer *timer, size_t index,
				    const struct span_request *request)
{
	struct probed_function *function = &timer->functions[index];
	SCOPED(vector_release) u32_vector users = { 0 };
	SCOPED(id_map_deinit) struct id_map is_target = { 0 };
	vector_for_each(pid, &request->pids)
		id_map_put(&is_target, *pid);
	processes_using_file(function->located.path, &users);
	vector_for_each(pid, &users)
		function->misses_new_processes |= !id_map_find(&is_target, *pid);
	if (!function->misses_new_processes)
		return attach(timer, index, EVERY_PROCESS);
	struct error *err = NULL;
	id_map_for_each(entry, &is_target)
		err = err ?: attach(timer, index, (int32_t)entry->key);
	return err;
}

static struct error *check(const struct span_request *request)
{
	const struct capture_settings *settings = request->plan->settings;
	if (target_is_cpu_wide(&settings->target) || settings->target.cpus.count)
		return error_hint(error_create(0, "--span cannot be combined with -a, -C or -G"),
				  "give a command, or a process with -p");
	if (settings->spans.count > MAX_SPAN_FUNCTIONS)
		return error_hint(
			error_create(0, "--span was given more than %d times", MAX_SPAN_FUNCTIONS),
			"time fewer functions at once");
	vector_for_each(text, &settings->spans)
		if (strlen(*text) > MAX_SPAN_NAME)
			return error_hint(error_create(0, "--span: the name is too long"),
					  "leave out its template arguments");
	if (!request->plan->host->cpu_wide)
		return error_hint(error_create(0, "--span needs root, for its probes"),
				  "run dwell with sudo");
	if (!request->tracer)
		return error_hint(
			error_create(0, "--span needs BPF"),
			"'dwell doctor' says what is in the way; -k and DWELL_NO_BPF rule it out");
	// libbpf would fall back to tracefs, whose probes outlive a process that is killed.
	if (!kernel_has(FEATURE_UPROBES))
		return error_hint(error_create(0, "--span needs uprobes"),
				  "use a kernel built with CONFIG_UPROBE_EVENTS");
	return NULL;
}

static struct error *add_function(struct span_timer *timer, const char *text,
				  const struct target *target, char *const *command)
{
	struct probed_function *function = &timer->functions[timer->function_count++];
	struct error *err = span_locate(text, target, command, &function->located);
	function->fresh.name = function->located.name;
	function->fresh.gaps = function->located.has_inlined_copies ? SPAN_GAP_INLINED : 0;
	function->is_due = true;
	for (const struct probed_function *other = timer->functions; !err && other < function;
	     other++)
		if (text_equal(other->fresh.name, function->fresh.name))
			err = error_hint(
				error_create(0, "--span names %s twice", other->fresh.name),
				"give it once");
	return err;
}

struct error *span_timer_create(const struct span_request *request, struct span_timer **out)
{
	const struct capture_settings *settings = request->plan->settings;
	SCOPED(span_timer_release) struct span_timer *timer = NEW(struct span_timer);
	struct error *err = check(request);
	vector_for_each(text, &settings->spans)
		err = err ?: add_function(timer, *text, &settings->target, request->command);
	uint64_t listed_ns = sees_all_samples(request->plan) ? ALWAYS_LISTED_NS : BLINDLY_LISTED_NS;
	if (!err)
		err = load(timer, request->tracer,
			   MIN(listed_ns, settings->slow_span_ns ?: listed_ns));
	for (size_t i = 0; !err && i < timer->function_count; i++)
		err = error_wrap(probe_function(timer, i, request), "--span %s",
				 settings->spans.items[i]);
	if (!err)
		*out = TAKE(timer);
	return err;
}

void span_timer_destroy(struct span_timer *timer)
{
	if (!timer)
		return;
	while (timer->links.count)
		bpf_link__destroy(timer->links.items[--timer->links.count]);
	vector_deinit(&timer->links);
	ring_buffer__free(timer->ring);
	dwell_spans__destroy(timer->bpf);
	for (size_t i = 0; i < timer->function_count; i++)
		located_function_deinit(&timer->functions[i].located);
	free(timer);
}

void span_timer_enable(struct span_timer *timer, bool enabled)
{
	if (timer)
		__atomic_store_n(&timer->bpf->bss->timing, enabled, __ATOMIC_RELAXED);
}

bool span_timer_has_go(const struct span_timer *timer)
{
	for (size_t i = 0; i < timer->function_count; i++)
		if (timer->functions[i].located.is_go)
			return true;
	return false;
}

void span_timer_note_new_process(struct span_timer *timer)
{
	for (size_t i = 0; i < timer->function_count; i++) {
		struct probed_function *function = &timer->functions[i];
		if (function->misses_new_processes && !(function->fresh.gaps & SPAN_GAP_CHILDREN)) {
			function->fresh.gaps |= SPAN_GAP_CHILDREN;
			function->is_due = true;
		}
	}
}

static uint64_t take_growth(const uint64_t *counter, uint64_t *written)
{
	uint64_t growth = __atomic_load_n(counter, __ATOMIC_RELAXED) - *written;
	*written += growth;
	return growth;
}

static void put_totals(struct probed_function *function, const struct span_totals *counted,
		       struct buffer *out)
{
	struct span_totals *fresh = &function->fresh.totals, *written = &function->written;
	for (size_t i = 0; i < SPAN_BUCKETS; i++)
		function->is_due |= (fresh->buckets[i] = take_growth(&counted->buckets[i],
								     &written->buckets[i])) != 0;
	fresh->calls = take_growth(&counted->calls, &written->calls);
	fresh->cut_calls = take_growth(&counted->cut_calls, &written->cut_calls);
	fresh->unlisted_calls = take_growth(&counted->unlisted_calls, &written->unlisted_calls);
	fresh->total_ns = take_growth(&counted->total_ns, &written->total_ns);
	// BPF keeps the longest of only those calls that found the ring full.
	if (take_growth(&counted->max_ns, &written->max_ns))
		fresh->max_ns = MAX(fresh->max_ns, written->max_ns);
	if (function->is_due || fresh->calls || fresh->total_ns || fresh->max_ns ||
	    fresh->cut_calls || fresh->unlisted_calls)
		span_encode_totals(&function->fresh, out);
	function->is_due = false;
	fresh->max_ns = 0;
}

void span_timer_drain(struct span_timer *timer, struct buffer *out)
{
	timer->out = out;
	ring_buffer__consume(timer->ring);
	for (size_t i = 0; i < timer->function_count; i++) {
		struct timed_function *counted = &timer->bpf->bss->functions[i];
		__atomic_store_n(&counted->slow_ns, timer->functions[i].slowest_ns[0],
				 __ATOMIC_RELAXED);
		put_totals(&timer->functions[i], &counted->totals, out);
	}
}
