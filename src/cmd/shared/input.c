#include "cmd/shared/input.h"

#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "cmd/shared/guest_options.h"
#include "format/file/reader.h"
#include "format/spans.h"
#include "view/health_text.h"
#include "view/records/records.h"

#define ARG(field) offsetof(struct input_args, field)

const struct option_spec input_file_options[] = {
	{ 'i', "input", ARG_PATH, ARG(path),
	  "The recording to read, or - for standard input (default: perf.data)" },
	{ 'f', "force", ARG_FLAG, ARG(pipeline.binaries.force),
	  "Read recordings and perf maps that belong to another user" },
	{ 0 },
};

#define BINARIES(field) offsetof(struct binary_settings, field)

const struct option_spec symbol_options[] = {
	{ 0, "kallsyms", ARG_PATH, BINARIES(kallsyms), "Read this in place of /proc/kallsyms" },
	{ 'k', "vmlinux", ARG_PATH, BINARIES(vmlinux), "The profiled kernel's image" },
	{ 0, "no-demangle", ARG_FLAG, BINARIES(no_demangle),
	  "Show C++ and Rust names as the linker has them" },
	{ 0, "demangle-kernel", ARG_IGNORED, 0, "The kernel's names are demangled like any other" },
	{ 0, "ignore-vmlinux", ARG_IGNORED, 0, "An image is used only if it is of the same build" },
	{ 0 },
};

static struct error *parse_frames(void *field, const char *value)
{
	static const char *const names[] = {
		[FRAMES_ALL] = "all", [FRAMES_NATIVE] = "native", [FRAMES_OWN] = "own"
	};
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (text_equal(value, names[i])) {
			*(enum frame_choice *)field = i;
			return NULL;
		}
	}
	return error_hint(error_create(0, "'%s' is not a choice of frames", value),
			  "use all, native or own");
}

const struct option_spec frame_options[] = {
	{ 0, "frames", ARG_CUSTOM, 0,
	  "Show a language's frames among the native ones (all, the default), only the native ones "
	  "(native), or only the program's own functions (own)",
	  "WHICH", .parse = parse_frames },
	{ 0 },
};

const struct option_spec input_name_options[] = {
	{ .kind = ARG_TABLE, .offset = ARG(pipeline.frames), .table = frame_options },
	{ 0, "symfs", ARG_PATH, ARG(pipeline.binaries.symfs), "Look for binaries under this folder",
	  "DIR" },
	{ .kind = ARG_TABLE, .offset = ARG(pipeline.binaries), .table = symbol_options },
	{ 0 },
};

struct error *parse_slower_than(void *field, const char *value)
{
	uint64_t *time_ns = field;
	struct error *err = parse_time(value, 1, time_ns);
	if (!err && *time_ns && !value[strspn(value, "0123456789.")])
		return error_hint(error_create(0, "%s has no unit", value), "write it as in %sms",
				  value);
	*time_ns = MAX(*time_ns, (uint64_t)1);
	return err;
}

const struct option_spec input_filter_options[] = {
	{ 'c', "comms", ARG_NAMES, ARG(filter.comms), "Only threads with these names" },
	{ 'd', "dsos", ARG_NAMES, ARG(filter.dsos), "Only samples in these binaries" },
	{ 'S', "symbols", ARG_NAMES, ARG(filter.symbols), "Only samples in these functions" },
	{ 0, "pid", ARG_NUMBERS, ARG(filter.pids), "Only these processes" },
	{ 0, "tid", ARG_NUMBERS, ARG(filter.tids), "Only these threads" },
	{ 'C', "cpu", ARG_NUMBERS, ARG(filter.cpus), "Only samples on these CPUs" },
	{ 0, "label", ARG_WORDS, ARG(filter.labels),
	  "Only samples with this label, as in cgroup=/system.slice or reason=lock; may be repeated",
	  "LABEL=VALUE" },
	{ 0, "time", ARG_STRING, ARG(filter.time),
	  "Only samples in START,STOP (seconds), or in slices such as 10%/2 or 0%-10%", "RANGE" },
	{ 0, "slower-than", ARG_CUSTOM, ARG(filter.slower_than_ns),
	  "Only what happened inside calls of --span that took longer, as in 20ms", "TIME",
	  .parse = parse_slower_than },
	{ 0 },
};

#define HEADER(field) offsetof(struct header_args, field)

const struct option_spec header_options[] = {
	{ 0, "header", ARG_FLAG, HEADER(shown),
	  "Begin with the description of the machine and the events" },
	{ 0, "header-only", ARG_FLAG, HEADER(alone), "Print only that description" },
	{ 'I', "show-info", ARG_FLAG, HEADER(extended),
	  "Add the machine's topology to that description" },
	{ 0 },
};

void input_print_header(const struct input *input, const struct header_args *args)
{
	if (args->shown || args->alone)
		header_print(stdout, input->recording, args->extended);
}

const char *default_recording(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) ? "-" : "perf.data";
}

const char *input_path(const struct input_args *args, const struct invocation *call)
{
	if (args->path)
		return args->path;
	if (call->guest && call->guest->file)
		return call->guest->file;
	return default_recording(STDIN_FILENO);
}

// Without this, every sample would fail the filter and the report be empty for no visible reason.
static struct error *check_cpus_recorded(const struct input *input)
{
	bool recorded = !input->recording->events.count;
	vector_for_each(event, &input->recording->events)
		recorded |= ((*event)->attr.sample_type & PERF_SAMPLE_CPU) != 0;
	if (recorded)
		return NULL;
	return error_hint(
		error_create(0, "-C: the samples in %s do not name their CPU", input->path),
		"record with --sample-cpu");
}

struct error *input_require_spans(const struct input *input, const char *flag)
{
	if (input->spans)
		return NULL;
	if (input->recording->health.capture.has_spans)
		return error_hint(error_create(0, "%s cannot read from a pipe", flag),
				  "save the recording to a file first");
	return error_hint(error_create(0, "%s: %s has no timed calls", flag, input->path),
			  "record with --span FUNCTION");
}

static struct error *read_spans_ahead(struct input *input, bool force)
{
	struct stat status;
	if (!input->recording->health.capture.has_spans || text_equal(input->path, "-") ||
	    stat(input->path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	SCOPED(source_release) struct source *source = NULL;
	struct error *err = reader_open(input->path, force, NULL, &source);
	if (!err)
		input->recording->spans = input->spans = span_set_read(source);
	return err;
}

struct error *input_open(struct input *input, const struct input_args *args, const char *path,
			 struct invocation *call)
{
	*input = (struct input){ .path = path ? path : input_path(args, call) };
	struct pipeline_settings settings = args->pipeline;
	settings.progress = progress_bar_update;
	settings.progress_context = &input->progress;
	if (call->guest)
		guest_name_files(call->guest, &settings.binaries);
	struct source *source = NULL;
	struct error *err = reader_open(input->path, settings.binaries.force, call->notes, &source);
	if (err)
		return err;
	input->pipeline = pipeline_create(source, &settings, call->notes);
	input->recording = pipeline_recording(input->pipeline);
	if ((err = read_spans_ahead(input, settings.binaries.force)) ||
	    (args->filter.slower_than_ns && (err = input_require_spans(input, "--slower-than"))))
		return err;
	if (args->filter.cpus.count && (err = check_cpus_recorded(input)))
		return err;
	return filter_create(&args->filter, input->recording, &input->filter);
}

void input_close(struct input *input)
{
	profile_destroy(input->profile);
	filter_destroy(input->filter);
	pipeline_destroy(input->pipeline);
	span_set_destroy(input->spans);
	*input = (struct input){ 0 };
}

struct error *input_read(struct input *input, struct sink *sink)
{
	// A bar would be torn apart by what the sink prints to the same terminal.
	struct stat output;
	if (fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode))
		progress_bar_start(&input->progress, "Reading");
	struct error *err = pipeline_run(input->pipeline, sink);
	progress_bar_end(&input->progress);
	return err;
}

struct error *input_read_profile(struct input *input, const struct profile_settings *settings,
				 const struct naming *naming)
{
	struct profile_settings filtered = *settings;
	filtered.filter = input->filter;
	memory_put_heap_on_huge_pages();
	input->profile = profile_create(input->recording, &filtered);
	progress_bar_start(&input->progress, "Reading");
	struct error *err = pipeline_run(input->pipeline, profile_as_sink(input->profile));
	if (!err)
		profile_name(input->profile, naming);
	progress_bar_end(&input->progress);
	return err;
}

void warn_of_health(const struct recording *recording, struct notes *notes)
{
	SCOPED(string_vector_deinit) string_vector warnings = { 0 };
	health_warnings(recording, &warnings);
	vector_for_each(warning, &warnings)
		notes_add(notes, "%s", *warning);
}
