#include "cmd/input.h"

#include <sys/stat.h>

#include "base/text.h"
#include "format/reader.h"
#include "view/health_text.h"

#define ARG(field) offsetof(struct input_args, field)

const struct option_spec input_file_options[] = {
	{ 'i', "input", ARG_PATH, ARG(path),
	  "The recording to read, or - for standard input (default: perf.data)" },
	{ 'f', "force", ARG_FLAG, ARG(pipeline.binaries.force),
	  "Read recordings and perf maps that belong to another user" },
	{ 0 },
};

const struct option_spec input_name_options[] = {
	{ 0, "symfs", ARG_PATH, ARG(pipeline.binaries.symfs), "Look for binaries under this folder",
	  "DIR" },
	{ 0, "kallsyms", ARG_PATH, ARG(pipeline.binaries.kallsyms),
	  "A copy of the recorded machine's /proc/kallsyms" },
	{ 'k', "vmlinux", ARG_PATH, ARG(pipeline.binaries.vmlinux), "The recorded kernel's image" },
	{ 0, "no-demangle", ARG_FLAG, ARG(pipeline.binaries.no_demangle),
	  "Show C++ and Rust names as the linker has them" },
	{ 0 },
};

const struct option_spec input_filter_options[] = {
	{ 'c', "comms", ARG_NAMES, ARG(filter.comms), "Only threads with these names" },
	{ 0, "dsos", ARG_NAMES, ARG(filter.dsos), "Only samples in these binaries" },
	{ 'S', "symbols", ARG_NAMES, ARG(filter.symbols), "Only samples in these functions" },
	{ 0, "pid", ARG_NUMBERS, ARG(filter.pids), "Only these processes" },
	{ 0, "tid", ARG_NUMBERS, ARG(filter.tids), "Only these threads" },
	{ 'C', "cpu", ARG_NUMBERS, ARG(filter.cpus), "Only samples on these CPUs" },
	{ 0, "time", ARG_STRING, ARG(filter.time),
	  "Only samples in START,STOP (seconds), or in slices such as 10%/2 or 0%-10%", "RANGE" },
	{ 0 },
};

const char *input_path(const struct input_args *args, const struct invocation *call)
{
	if (args->path)
		return args->path;
	if (call->guest && call->guest->file)
		return call->guest->file;
	struct stat status;
	return fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) ? "-" : "perf.data";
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

struct error *input_open(struct input *input, const struct input_args *args, const char *path,
			 struct invocation *call)
{
	*input = (struct input){ .path = path ? path : input_path(args, call) };
	struct pipeline_settings settings = args->pipeline;
	settings.progress = progress_bar_update;
	settings.progress_context = &input->progress;
	if (call->guest) {
		settings.binaries.guest_kallsyms = call->guest->kallsyms;
		settings.binaries.guest_modules = call->guest->modules;
		settings.binaries.guest_vmlinux = call->guest->vmlinux;
		settings.binaries.guest_mount = call->guest->mount;
	}
	struct source *source = NULL;
	struct error *err = reader_open(input->path, settings.binaries.force, call->notes, &source);
	if (err)
		return err;
	input->pipeline = pipeline_create(source, &settings, call->notes);
	input->recording = pipeline_recording(input->pipeline);
	if (args->filter.cpus.count && (err = check_cpus_recorded(input)))
		return err;
	return filter_create(&args->filter, input->recording, &input->filter);
}

void input_close(struct input *input)
{
	profile_destroy(input->profile);
	filter_destroy(input->filter);
	pipeline_destroy(input->pipeline);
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
	input->profile = profile_create(input->recording, &filtered);
	progress_bar_start(&input->progress, "Reading");
	struct error *err = pipeline_run(input->pipeline, profile_as_sink(input->profile));
	if (!err)
		profile_name(input->profile, naming);
	progress_bar_end(&input->progress);
	return err;
}

void input_warn(const struct input *input, struct notes *notes)
{
	SCOPED(string_vector_deinit) string_vector warnings = { 0 };
	health_warnings(input->recording, &warnings);
	vector_for_each(warning, &warnings)
		notes_add(notes, "%s", *warning);
}
