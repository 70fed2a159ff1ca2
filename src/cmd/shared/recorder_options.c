#include "base/text.h"
#include "base/units.h"
#include "cmd/shared/recorder.h"

enum { MAX_KERNEL_COPY = 65528, LEAST_QUEUE_BYTES = 64 << 10 };
#define MAX_RING_BYTES (UINT64_C(1) << 32)

static struct error *parse_positive(void *field, const char *value)
{
	uint64_t *number = field;
	struct error *err = parse_u64(value, number);
	if (!err && (!*number || *number > INT64_MAX))
		err = error_hint(error_create(0, "%s is out of range", value),
				 "give a positive number, such as 999");
	return err;
}

static struct error *parse_rate(void *field, const char *value)
{
	if (!text_equal(value, "max"))
		return parse_positive(field, value);
	*(uint64_t *)field = RATE_MAX;
	return NULL;
}

// perf's second number is for hardware traces.
static struct error *parse_ring_size(void *field, const char *value)
{
	SCOPED(memory_release) char *text = string_copy_n(value, strcspn(value, ","));
	uint64_t page = getpagesize(), bytes;
	struct error *err = parse_size(text, &bytes);
	if (err)
		return err;
	if (!text[strspn(text, "0123456789")])
		bytes = MIN(bytes, MAX_RING_BYTES) * page;
	if (!bytes || bytes > MAX_RING_BYTES)
		return error_hint(error_create(0, "%s is out of range", value),
				  "give a number of pages, or a size up to 4G, such as 16M");
	uint64_t *rounded = field;
	for (*rounded = page; *rounded < bytes;)
		*rounded *= 2;
	return NULL;
}

static struct error *parse_queue_size(void *field, const char *value)
{
	uint64_t *bytes = field;
	struct error *err = parse_size(value, bytes);
	if (!err && (*bytes < LEAST_QUEUE_BYTES || *bytes > UINT64_C(1) << 40))
		err = error_hint(error_create(0, "%s is out of range", value),
				 "give a size from 64K to 1024G, such as 64M");
	return err;
}

static struct error *ask_for_stacks(void *field, const char *value)
{
	struct stack_settings *stacks = field;
	if (stacks->method == STACKS_NONE)
		stacks->method = STACKS_WHOLE;
	return NULL;
}

static struct error *parse_call_graph(void *field, const char *value)
{
	struct stack_settings *stacks = field;
	SCOPED(memory_release) char *method = string_copy_n(value, strcspn(value, ","));
	const char *comma = strchr(value, ',');
	uint64_t size = 0;
	struct error *err = comma ? parse_size(comma + 1, &size) : NULL;
	if (err)
		return err;
	if (text_equal(method, "dwarf"))
		*stacks = (struct stack_settings){ STACKS_WHOLE,
						   .copy_bytes =
							   MIN(size, (uint64_t)MAX_KERNEL_COPY) };
	else if (text_equal(method, "fp"))
		*stacks = (struct stack_settings){ STACKS_FRAME_POINTER,
						   .max_frames = MIN(size, (uint64_t)UINT16_MAX) };
	else if (text_equal(value, "lbr"))
		*stacks = (struct stack_settings){ STACKS_LBR };
	else if (text_equal(value, "no") || text_equal(value, "none"))
		*stacks = (struct stack_settings){ STACKS_NONE };
	else
		return error_hint(error_create(0, "'%s' is not a way to get stacks", value),
				  "choose dwarf[,BYTES], fp[,FRAMES] or lbr");
	return NULL;
}

static struct error *parse_threshold(struct capture_settings *settings, const char *value,
				     uint64_t bare_ns)
{
	struct error *err = parse_time(value, bare_ns, &settings->wait_threshold_ns);
	settings->wait_threshold_ns = MAX(settings->wait_threshold_ns, (uint64_t)1);
	CONTAINER_OF(settings, struct recorder_args, capture)->threshold_lacks_unit =
		!value[strspn(value, "0123456789.")];
	return err;
}

static struct error *parse_threshold_ns(void *field, const char *value)
{
	return parse_threshold(field, value, 1);
}

static struct error *parse_threshold_ms(void *field, const char *value)
{
	return parse_threshold(field, value, NS_PER_MS);
}

static struct error *parse_heap(void *field, const char *value)
{
	struct heap_settings *heap = field;
	*heap = (struct heap_settings){ .wanted = true };
	// A language's runtime is found at a sample with a stack, and the first block must not be
	// it.
	ask_for_stacks(&CONTAINER_OF(heap, struct capture_settings, heap)->stacks, NULL);
	if (text_equal(value, "auto"))
		return NULL;
	struct error *err = parse_size(value, &heap->interval);
	if (!err && (!heap->interval || heap->interval > UINT64_C(1) << 40))
		err = error_hint(error_create(0, "%s is out of range", value),
				 "give a size from 1 to 1024G, such as 512K");
	return err;
}

static struct error *parse_overhead(void *field, const char *value)
{
	SCOPED(memory_release)
	char *number = string_copy_n(value, strlen(value) - text_ends_with(value, "%"));
	double percent = 0;
	SCOPED(error_release) struct error *err = parse_double(number, &percent);
	if (err || !(percent >= 0.01 && percent <= 100))
		return error_hint(
			error_create(0, "'%s' is not a share from 0.01%% to 100%%", value),
			"write it as in 2%%");
	*(double *)field = percent / 100;
	return NULL;
}

#define AT(member) offsetof(struct recorder_args, capture.member)

const struct option_spec recorder_target_options[] = {
	{ 'p', "pid", ARG_NUMBERS, AT(target.pids), "Running processes, with all their threads",
	  "PIDS" },
	{ 't', "tid", ARG_NUMBERS, AT(target.tids), "Running threads", "TIDS" },
	{ 'u', "uid", ARG_STRING, AT(target.user), "The processes that this user has now", "USER" },
	{ 'a', "all-cpus", ARG_FLAG, AT(target.all_cpus), "Everything that runs on the machine" },
	{ 'C', "cpu", ARG_NUMBERS, AT(target.cpus), "Only these CPUs, as in 0,2-5", "CPUS" },
	{ 'G', "cgroup", ARG_NAMES, AT(target.cgroups), "The tasks in these cgroups" },
	{ 'i', "no-inherit", ARG_FLAG, AT(no_inherit), "Leave out new threads and children" },
	{ 0 },
};

const struct option_spec recorder_ring_options[] = {
	{ 'm', "mmap-pages", ARG_CUSTOM, AT(ring_bytes),
	  "The kernel's ring on each CPU, in pages or as a size", "SIZE",
	  .parse = parse_ring_size },
	{ 0 },
};

const struct option_spec recorder_sampling_options[] = {
	{ .kind = ARG_TABLE,
	  .offset = offsetof(struct recorder_args, events),
	  .table = event_options },
	{ 'F', "freq", ARG_CUSTOM, AT(rate_hz), "Samples a second on each busy CPU, or 'max'", "HZ",
	  .parse = parse_rate },
	{ 0, "strict-freq", ARG_FLAG, AT(strict_rate), "Fail if the kernel allows less than -F" },
	{ 'c', "count", ARG_CUSTOM, AT(period), "Sample each thread once in exactly N events", "N",
	  .parse = parse_positive },
	{ 0, "max-overhead", ARG_CUSTOM, AT(max_overhead),
	  "Sample less often, to cost at most this share of the target's CPU time, as in 2%; implies -g and cpu-clock",
	  "PERCENT", .parse = parse_overhead },
	{ 0, "all-user", ARG_FLAG, AT(only_user), "Sample in user space only" },
	{ 0, "all-kernel", ARG_FLAG, AT(only_kernel), "Sample in the kernel only" },
	{ .kind = ARG_TABLE, .table = recorder_ring_options },
	{ 0 },
};

const struct option_spec recorder_call_graph_options[] = {
	{ 'g', NULL, ARG_CUSTOM, AT(stacks), "Record whole stacks; no frame pointers are needed",
	  .parse = ask_for_stacks },
	{ 0, "call-graph", ARG_CUSTOM, AT(stacks),
	  "How to get stacks: dwarf[,BYTES] (as -g; BYTES caps the copy where BPF is not at hand), fp[,FRAMES] or lbr",
	  "METHOD", .parse = parse_call_graph },
	{ 0 },
};

const struct option_spec recorder_stack_options[] = {
	{ .kind = ARG_TABLE, .table = recorder_call_graph_options },
	{ 0, "user-callchains", ARG_FLAG, AT(only_user_stacks), "Leave out the kernel's frames" },
	{ 0, "kernel-callchains", ARG_FLAG, AT(only_kernel_stacks), "Leave out the user's frames" },
	{ 0, "off-cpu", ARG_FLAG, AT(waits), "Record waits too, as the event offcpu-time" },
	{ 0, "off-cpu-threshold", ARG_CUSTOM, offsetof(struct recorder_args, capture),
	  "Longer waits are a sample each, shorter ones are sampled by time (default: 1ms; a bare number is ns)",
	  "TIME", .parse = parse_threshold_ns },
	{ 0, "off-cpu-thresh", ARG_CUSTOM, offsetof(struct recorder_args, capture),
	  "The same, with a bare number in ms", "MS", .parse = parse_threshold_ms },
	{ 0 },
};

const struct option_spec recorder_span_options[] = {
	{ 0, "span", ARG_WORDS, AT(spans),
	  "Time every call of a native function, which may be written FILE:FUNCTION; may be repeated",
	  "FUNCTION" },
	{ 0 },
};

const struct option_spec recorder_heap_options[] = {
	{ 0, "heap", ARG_CUSTOM, AT(heap),
	  "Sample allocations too, once in SIZE bytes on average, as the events heap-alloc and heap-live; implies -g (default: 64K, and less often where that would slow the program)",
	  "SIZE", "auto", .parse = parse_heap },
	{ 0 },
};

const struct option_spec recorder_queue_options[] = {
	{ 0, "lossless", ARG_FLAG, AT(lossless),
	  "Hold the target rather than cut or drop a sample" },
	{ 0, "queue-size", ARG_CUSTOM, AT(queue_bytes),
	  "Memory for samples that wait to be unwound (default: 64M, or 2M for each CPU)", "SIZE",
	  .parse = parse_queue_size },
	{ 0 },
};

void recorder_default_to_wall_time(struct recorder_args *args)
{
	args->capture.default_rate_hz = 999; // 1000 would keep step with timers in the target.
	// A clock's periods are time, as those of waits are, so the two add up exactly.
	if (!args->events.requests.count)
		vector_push(&args->events.requests,
			    (struct event_request){ string_copy("cpu-clock") });
}

void recorder_args_deinit(struct recorder_args *args)
{
	event_args_deinit(&args->events);
	free(args->capture.heap.library);
	vector_deinit(&args->capture.schedule.toggles_ns);
}
