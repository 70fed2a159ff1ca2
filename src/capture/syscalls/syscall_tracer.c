#include "capture/syscalls/syscall_tracer.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/bpf/operand_decoder.h"
#include "capture/bpf/programs.h"
#include "capture/bpf/walkers.h"
#include "capture/syscalls/call_object.h"
#include "capture/syscalls/call_plan.h"

// It needs the types of the headers above.
#include "capture/bpf/calls.skel.h"

#define REFUSED "this kernel does not take the BPF programs for system calls"

struct syscall_tracer {
	const struct syscall_settings *settings;
	struct dwell_calls *bpf;
};

static void configure(struct dwell_calls *bpf, const struct capture_plan *plan)
{
	const struct syscall_settings *settings = plan->settings->syscalls;
	bpf->rodata_calls->calls = (struct call_settings){
		.slower_than_ns = settings->slower_than_ns,
		.only_failures = settings->only_failures,
		.lists = settings->lists,
		.with_stacks = plan_walks_syscalls(plan),
		.adds_up = settings->adds_up,
		.ignores_pids = settings->ignored_pids.count,
		.mode = settings->mode,
	};
	bpf_program__set_autoload(bpf->progs.sweep_calls, settings->lists);
	bpf_map__set_max_entries(bpf->maps.ignored_pids, MAX(settings->ignored_pids.count, 1));
	if (!settings->adds_up)
		bpf_map__set_max_entries(bpf->maps.call_rows, 1);
	if (!settings->adds_up || settings->mode < SUMMARY_FILE)
		bpf_map__set_max_entries(bpf->maps.call_objects, 1);
}

static void learn_numbers(const struct dwell_calls *bpf, struct syscall_catalog *catalog)
{
	SCOPED(string_vector_deinit) string_vector names = { 0 };
	syscall_catalog_list_newer(catalog, &names);
	vector_for_each(name, &names) {
		SCOPED(fd_release) int fd = syscall_catalog_open(catalog, *name);
		struct number_request request = { fd };
		LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &request,
			    .ctx_size_in = sizeof request);
		if (bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.find_number), &run) == 0 &&
		    text_ends_with(request.name, *name))
			syscall_catalog_learn(catalog, *name, request.number);
	}
}

static bool describe_work(struct syscall_tracer *calls, const struct recording *recording)
{
	struct call_shared *shared = &calls->bpf->data_calls->shared;
	learn_numbers(calls->bpf, calls->settings->catalog);
	for (int64_t number = 0; number < CALL_PLANS; number++)
		shared->plans[number] = call_plan_make(calls->settings, number);
	vector_for_each(each, &recording->events) {
		const struct event_desc *event = *each;
		struct call_edge edge = call_edge_of(event);
		if (edge.kind == EDGE_ENTRY) {
			shared->entry_id = *vector_last(&event->ids);
			shared->entry_type = event->attr.config;
		} else if (edge.kind == EDGE_EXIT) {
			shared->exit_id = *vector_last(&event->ids);
			shared->exit_type = event->attr.config;
		}
	}
	const bool is_ignored = true;
	vector_for_each(pid, &calls->settings->ignored_pids)
		if (bpf_map__update_elem(calls->bpf->maps.ignored_pids, pid, sizeof *pid,
					 &is_ignored, sizeof is_ignored, BPF_ANY))
			return false;
	return true;
}

struct error *syscall_tracer_create(const struct capture_plan *plan, struct tracer *tracer,
				    const struct recording *recording, struct syscall_tracer **out)
{
	SCOPED(syscall_tracer_release) struct syscall_tracer *calls = NEW(struct syscall_tracer);
	calls->settings = plan->settings->syscalls;
	struct dwell_calls *bpf = calls->bpf = dwell_calls__open();
	if (bpf)
		configure(bpf, plan);
	if (!bpf || tracer_share_maps(tracer, bpf->obj) || dwell_calls__load(bpf) ||
	    !describe_work(calls, recording) || dwell_calls__attach(bpf))
		return error_hint(
			error_create(errno, REFUSED),
			"with DWELL_NO_BPF=1 they are traced without, and have no paths or peers");
	if (plan_walks_syscalls(plan))
		tracer_walkers(tracer)->call_slots = bpf->maps.call_walkers;
	*out = TAKE(calls);
	return NULL;
}

struct error *syscall_tracer_check(struct tracer *tracer, struct buffer *log)
{
	struct walkers *walkers = tracer_walkers(tracer);
	struct dwell_calls *bpf = dwell_calls__open();
	if (bpf)
		bpf->rodata_calls->calls = (struct call_settings){ .lists = true,
								   .with_stacks = true,
								   .adds_up = true,
								   .ignores_pids = true,
								   .mode = SUMMARY_FILE };
	programs_log_to(log);
	struct error *err = NULL;
	if (!bpf || tracer_share_maps(tracer, bpf->obj) || dwell_calls__load(bpf)) {
		err = error_hint(error_create(errno, REFUSED),
				 "'dwell doctor -v' shows libbpf's log");
	} else {
		walkers->call_slots = bpf->maps.call_walkers;
		err = walkers_check(walkers, log);
		walkers->call_slots = NULL;
	}
	programs_log_to(NULL);
	dwell_calls__destroy(bpf);
	return err;
}

void syscall_tracer_destroy(struct syscall_tracer *calls)
{
	if (calls)
		dwell_calls__destroy(calls->bpf);
	free(calls);
}

// The name lies in `holder`. Descriptors are named as those of samples and waits are.
static struct object name_operand(const void *operand, struct entry *holder)
{
	struct sample_fields fields = { 0 };
	*holder = (struct entry){ .kind = ENTRY_CALL, .syscall = SYS_read };
	memcpy(&holder->operand, operand, sizeof holder->operand);
	decode_objects(holder, 0, &fields);
	return fields.object;
}

size_t syscall_details_finish(uint8_t *details, size_t size)
{
	struct cursor rest = cursor_make(details, size, false);
	uint8_t *end = details;
	for (struct call_detail detail; call_detail_next(&rest, &detail);) {
		struct detail_header header = detail.header;
		const void *bytes = detail.bytes;
		struct entry holder;
		if (header.kind == DETAIL_OPERAND) {
			struct object object = name_operand(bytes, &holder);
			bytes = object.name ?: UNKNOWN_NAME;
			header.kind = DETAIL_FILE;
			header.object_kind = object.kind;
			header.size = strlen(bytes) + 1;
		}
		memmove(end + sizeof header, bytes, header.size);
		memcpy(end, &header, sizeof header);
		memset(end + sizeof header + header.size, 0,
		       detail_room(header.size) - sizeof header - header.size);
		end += detail_room(header.size);
	}
	return end - details;
}

void syscall_tracer_sweep(struct syscall_tracer *calls, enum call_sweep which, struct buffer *out)
{
	calls->bpf->data_calls->shared.sweeps_held = which == SWEEP_HELD;
	SCOPED(fd_release) int fd = bpf_iter_create(bpf_link__fd(calls->bpf->links.sweep_calls));
	if (fd >= 0)
		error_destroy(file_read_fd(fd, SIZE_MAX, out));
}

struct totals_reader {
	struct syscall_tracer *calls;
	void (*take)(void *context, const struct call_group *group);
	void *context;
	struct buffer object_name;
};

static void pass_group(const struct totals_reader *reader, int64_t number, struct call_group group)
{
	SCOPED(signature_release) struct signature *made_up = NULL;
	group.name = syscall_catalog_name(reader->calls->settings->catalog, number);
	if (!group.name)
		group.name = (made_up = signature_make_up(number))->name;
	reader->take(reader->context, &group);
}

static struct object read_object(struct totals_reader *reader, uint64_t hash)
{
	struct object_detail kept;
	if (bpf_map__lookup_elem(reader->calls->bpf->maps.call_objects, &hash, sizeof hash, &kept,
				 sizeof kept, 0))
		return (struct object){ OBJECT_NONE };
	size_t size = syscall_details_finish((uint8_t *)&kept, detail_room(kept.header.size));
	struct cursor details = cursor_make(&kept, size, false);
	struct call_detail detail = call_detail_of_object(details);
	return call_object(&detail, &reader->object_name);
}

static void read_rows(struct totals_reader *reader)
{
	int fd = bpf_map__fd(reader->calls->bpf->maps.call_rows);
	bool by_object = reader->calls->settings->mode >= SUMMARY_FILE;
	struct call_row_key key;
	struct call_row row;
	for (const void *last = NULL; bpf_map_get_next_key(fd, last, &key) == 0; last = &key) {
		if (bpf_map_lookup_elem(fd, &key, &row))
			continue;
		struct call_group group = {
			.errnum = key.errnum,
			.is_unsorted = by_object && key.group == UNLISTED_OBJECT,
			.key = key.group,
			.tid = key.owner,
			.comm = row.comm,
			.last_ns = row.last_ns,
			.object = by_object ? read_object(reader, key.group) : (struct object){ 0 },
			.totals = row.totals,
		};
		pass_group(reader, key.number, group);
	}
}

static void read_spare_totals(const struct totals_reader *reader)
{
	int fd = bpf_map__fd(reader->calls->bpf->maps.spare_totals);
	int cpus = libbpf_num_possible_cpus();
	SCOPED(memory_release) struct call_totals *each = memory_alloc(cpus, sizeof *each);
	for (uint32_t index = 0; index < 2 * CALL_PLANS; index++) {
		if (bpf_map_lookup_elem(fd, &index, each))
			continue;
		for (int cpu = 0; cpu < cpus; cpu++) {
			struct call_group group = { .name = UNKNOWN_NAME,
						    .errnum = index % 2 ? UNKNOWN_ERRNO : 0,
						    .is_unsorted = true,
						    .totals = each[cpu] };
			if (group.totals.calls && index / 2 < SYSCALL_LIMIT)
				pass_group(reader, index / 2, group);
			else if (group.totals.calls)
				reader->take(reader->context, &group);
		}
	}
}

void syscall_tracer_read_totals(struct syscall_tracer *calls,
				void (*take)(void *context, const struct call_group *group),
				void *context)
{
	struct totals_reader reader = { calls, take, context };
	read_rows(&reader);
	read_spare_totals(&reader);
	buffer_deinit(&reader.object_name);
}

static uint64_t count_skips(const struct bpf_program *program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof info;
	bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
	return info.recursion_misses;
}

uint64_t syscall_tracer_missed(const struct syscall_tracer *calls)
{
	const struct dwell_calls *bpf = calls->bpf;
	return count_skips(bpf->progs.on_call_entry) + count_skips(bpf->progs.on_call_exit) +
	       bpf->data_calls->shared.untracked_calls;
}
