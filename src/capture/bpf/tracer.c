#include "capture/bpf/tracer.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "capture/bpf/decoder.h"
#include "capture/bpf/programs.h"
#include "capture/bpf/rings.h"
#include "capture/bpf/walkers.h"

// A process that starts threads without pause always has new ones, but by then they inherit.
enum { MAX_MARK_PASSES = 8 };

struct tracer {
	bool counts_cpu_time, has_waits;
	struct dwell_tracer *bpf;
	const struct bpf_program *sample_program;
	struct rings rings;
	struct decoder decoder;
	struct walkers walkers;
	VECTOR(int) event_links;
	int sweep_fd; // An iterator that stopped for lack of room, or -1.
	unsigned sweep_phase; // The index of a walker, whose sweeps come first; or MAX_WALKERS.
};

// Runs an iterator, which prints nothing. Returns 0 at its end, or an errno value.
static int run_iterator(int fd)
{
	char nothing;
	return read(fd, &nothing, sizeof nothing) < 0 ? errno : 0;
}

static struct error *visit_tasks(struct tracer *tracer, enum visit visit, int32_t id)
{
	struct control *control = &tracer->bpf->bss->control;
	control->visit = visit;
	control->visit_id = id;
	control->visit_found = control->visit_added = control->visit_failed = 0;
	SCOPED(fd_release) int fd = bpf_iter_create(bpf_link__fd(tracer->bpf->links.visit_task));
	int errnum = fd < 0 ? -fd : EAGAIN;
	while (errnum == EAGAIN)
		errnum = run_iterator(fd);
	return errnum ? error_create(errnum, "cannot walk the tasks with BPF") : NULL;
}

// A thread that is not marked yet can start another, which the iterator has already passed.
static struct error *mark_tasks(struct tracer *tracer, enum visit visit, int32_t id)
{
	const struct control *control = &tracer->bpf->bss->control;
	for (int pass = 0; pass < MAX_MARK_PASSES; pass++) {
		struct error *err = visit_tasks(tracer, visit, id);
		if (err)
			return err;
		if (pass == 0 && !control->visit_found)
			return error_create(ESRCH, "cannot follow %d", id);
		if (!control->visit_added && !control->visit_failed)
			break;
	}
	return control->visit_failed ? error_create(ENOMEM, "cannot mark the target's threads") :
				       NULL;
}

static void name_kernel_code(void *context, struct name_request *request)
{
	const struct dwell_tracer *bpf = context;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = request, .ctx_size_in = sizeof *request);
	bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.name_kernel_code), &run);
}

struct error *tracer_create(const struct tracer_settings *settings, struct tracer **out)
{
	SCOPED(tracer_release) struct tracer *tracer = NEW(struct tracer);
	tracer->sweep_fd = -1;
	tracer->counts_cpu_time = counts_cpu_time(settings);
	tracer->has_waits = settings->wait_threshold_ns;

	struct error *err = ring_layout_plan(settings, &tracer->rings.layout);
	if (!err)
		err = programs_load(settings, &tracer->rings.layout, &tracer->bpf);
	if (err)
		return err;
	struct dwell_tracer *bpf = tracer->walkers.tracer = tracer->bpf;
	tracer->sample_program =
		settings->stacks ? bpf->progs.take_sample : bpf->progs.filter_sample;
	tracer->decoder.name_kernel_code = name_kernel_code;
	tracer->decoder.context = bpf;
	tracer->decoder.kernel_stacks = settings->kernel_stacks;

	const struct ring_maps maps = {
		.arena_fd = bpf_map__fd(bpf->maps.arena),
		.rings_fd = bpf_map__fd(bpf->maps.rings),
		.doorbells_fd = bpf_map__fd(bpf->maps.doorbells),
	};
	err = rings_open(&tracer->rings, settings, maps);
	if (!err)
		err = programs_attach(bpf, settings);
	if (!err && settings->scope != TRACE_MARKED)
		err = mark_tasks(tracer, VISIT_ALL, 0);
	if (!err)
		*out = TAKE(tracer);
	return err;
}

void tracer_destroy(struct tracer *tracer)
{
	if (!tracer)
		return;
	vector_for_each(fd, &tracer->event_links)
		close(*fd);
	vector_deinit(&tracer->event_links);
	fd_release(&tracer->sweep_fd);
	decoder_deinit(&tracer->decoder);
	walkers_deinit(&tracer->walkers);
	dwell_tracer__destroy(tracer->bpf);
	rings_deinit(&tracer->rings);
	free(tracer);
}

static struct error *attach(struct tracer *tracer, const struct bpf_program *program, int event_fd,
			    uint64_t cookie)
{
	// bpf_program__attach_perf_event would enable the event, and take over its descriptor.
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	int fd = bpf_link_create(bpf_program__fd(program), event_fd, BPF_PERF_EVENT, &options);
	if (fd < 0)
		return error_create(-fd, "cannot attach a BPF program to the event");
	vector_push(&tracer->event_links, fd);
	return NULL;
}

struct error *tracer_attach(struct tracer *tracer, int event_fd, uint64_t id, bool is_counter)
{
	return attach(tracer, tracer->sample_program, event_fd,
		      id | (is_counter ? COOKIE_IS_COUNTER : 0));
}

struct error *tracer_attach_heap(struct tracer *tracer, int event_fd, uint64_t cookie)
{
	return attach(tracer, tracer->bpf->progs.take_heap_fault, event_fd, cookie);
}

struct error *tracer_mark(struct tracer *tracer, enum tracer_mark what, int32_t id)
{
	static const enum visit visits[] = {
		[MARK_THREAD] = VISIT_THREAD,
		[MARK_PROCESS] = VISIT_PROCESS,
		[MARK_FROM_EXEC] = VISIT_FROM_EXEC,
	};
	return mark_tasks(tracer, visits[what], id);
}

// After a failure, the time is counted by the next pass or when its thread exits.
static void settle_cpu_time(struct tracer *tracer, enum visit visit)
{
	if (tracer->counts_cpu_time)
		error_destroy(visit_tasks(tracer, visit, 0));
}

void tracer_set_pace(struct tracer *tracer, struct tracer_pace pace)
{
	volatile struct control *control = &tracer->bpf->bss->control;
	control->clock_period_ns = pace.clock_period_ns;
	control->threshold_factor = pace.threshold_factor;
	control->slowdown = pace.slowdown;
}

void tracer_resume(struct tracer *tracer, uint64_t now_ns)
{
	settle_cpu_time(tracer, VISIT_SETTLE);
	__atomic_store_n(&tracer->bpf->bss->control.enabled_ns, now_ns, __ATOMIC_RELEASE);
}

void tracer_pause(struct tracer *tracer)
{
	settle_cpu_time(tracer, VISIT_CLOSE);
	__atomic_store_n(&tracer->bpf->bss->control.enabled_ns, 0, __ATOMIC_RELEASE);
}

// Returns false if it stopped for lack of room.
static bool run_sweep(struct tracer *tracer, const struct bpf_link *link)
{
	if (tracer->sweep_fd < 0)
		tracer->sweep_fd = bpf_iter_create(bpf_link__fd(link));
	if (tracer->sweep_fd < 0) {
		__atomic_fetch_add(&tracer->bpf->bss->control.lost_samples, 1, __ATOMIC_RELAXED);
		return true;
	}
	if (run_iterator(tracer->sweep_fd) == EAGAIN)
		return false;
	close(fd_take(&tracer->sweep_fd));
	return true;
}

bool tracer_sweep(struct tracer *tracer)
{
	if (tracer->has_waits && tracer->sweep_fd < 0 && tracer->bpf->bss->control.has_walkers)
		error_destroy(visit_tasks(tracer, VISIT_WALKERS, 0));
	for (; tracer->has_waits && tracer->sweep_phase <= MAX_WALKERS; tracer->sweep_phase++) {
		unsigned phase = tracer->sweep_phase;
		const struct bpf_link *link = phase < MAX_WALKERS ?
						      tracer->walkers.each[phase].sweep :
						      tracer->bpf->links.sweep;
		if (link && !run_sweep(tracer, link))
			return false;
	}
	tracer->sweep_phase = 0;
	return true;
}

struct walkers *tracer_walkers(struct tracer *tracer)
{
	return &tracer->walkers;
}

struct shared_rules *tracer_shared_rules(struct tracer *tracer)
{
	return &tracer->bpf->bss->control.rules;
}

struct tracer_counts tracer_count(struct tracer *tracer)
{
	const struct control *control = &tracer->bpf->bss->control;
	settle_cpu_time(tracer, VISIT_SETTLE);
	struct meter meter = rings_read_meters(&tracer->rings);
	return (struct tracer_counts){
		.lost_samples = __atomic_load_n(&control->lost_samples, __ATOMIC_RELAXED),
		.lost_side_records =
			__atomic_load_n(&control->lost_command_lines, __ATOMIC_RELAXED),
		.thinned_samples = meter.thinned,
		.cpu_ns = __atomic_load_n(&control->cpu_ns, __ATOMIC_RELAXED),
		.waits = meter.waits,
		.interrupts = meter.interrupts,
		.clock_ns = meter.clock_ns,
		.struck_ns = tracer->bpf->rodata->settings.scheduler_time ? meter.clock_ns : 0,
		.hooks_ns = meter.hooks_ns,
		.entries_ns = meter.entries_ns,
		.highest_threshold_ns = meter.highest_threshold_ns,
	};
}

int tracer_threads_fd(const struct tracer *tracer)
{
	return bpf_map__fd(tracer->bpf->maps.threads);
}

int tracer_share_maps(const struct tracer *tracer, struct bpf_object *object)
{
	return programs_share_maps(tracer->bpf, object);
}

int tracer_poll_fd(const struct tracer *tracer, int cpu)
{
	return tracer->rings.doorbells[cpu].fd;
}

void tracer_drain(struct tracer *tracer, tracer_room_fn *room, void *context)
{
	rings_drain(&tracer->rings, room, context);
}

void tracer_parse(const void *bytes, struct chunk *chunk, struct record *out)
{
	const struct entry *entry = bytes;
	*out = (struct record){ .type = RECORD_TRACER,
				.size = entry->size,
				.body = bytes,
				.chunk = chunk,
				.time_ns = entry->time_ns };
}

void tracer_begin_batch(struct tracer *tracer)
{
	rings_begin_batch(&tracer->rings);
}

bool tracer_borrow(struct tracer *tracer, struct record *out)
{
	struct chunk *chunk;
	const struct entry *entry = rings_borrow(&tracer->rings, &chunk);
	if (entry)
		tracer_parse(entry, chunk, out);
	return entry;
}

void tracer_decode(struct tracer *tracer, const struct record *record, struct traced *out)
{
	decoder_decode(&tracer->decoder, record, out);
}
