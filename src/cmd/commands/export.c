#include <sys/stat.h>

#include "base/output_file.h"
#include "base/text.h"
#include "base/units.h"
#include "cmd/shared/input.h"
#include "view/export/firefox.h"
#include "view/export/folded.h"
#include "view/export/gzip.h"
#include "view/export/pprof.h"
#include "view/page/page.h"
#include "view/summary/summary.h"

enum format { FORMAT_FOLDED, FORMAT_PPROF, FORMAT_FIREFOX, FORMAT_HTML, FORMAT_COUNT };

static const struct {
	const char *name, *output;
	const char *endings[3]; // Of file names that imply it.
} formats[FORMAT_COUNT] = {
	[FORMAT_FOLDED] = { "folded", "-", { ".folded", ".folded.gz", ".txt" } },
	[FORMAT_PPROF] = { "pprof", "profile.pb.gz", { ".pb.gz", ".pprof" } },
	[FORMAT_FIREFOX] = { "firefox", "profile.json", { ".json", ".json.gz" } },
	[FORMAT_HTML] = { "html", "profile.html", { ".html", ".html.gz" } },
};

struct export_args {
	struct input_args input;
	string_vector inputs;
	const char *format, *output, *event;
	struct folded_settings folded;
	bool no_source, no_inline;
};

struct export_job {
	struct invocation *call;
	const struct export_args *args;
	enum format format;
	const char *output;
	struct export_data data;
	struct page_content page;
	struct string_table event_names; // Of all recordings.
};

static void job_deinit(struct export_job *job)
{
	export_data_deinit(&job->data);
	page_content_deinit(&job->page);
	string_table_deinit(&job->event_names);
}

static bool means_format(const struct export_args *args, enum format format)
{
	if (args->format)
		return text_equal(args->format, formats[format].name);
	for (size_t i = 0; args->output && i < ARRAY_SIZE(formats[format].endings); i++)
		if (formats[format].endings[i] &&
		    text_ends_with(args->output, formats[format].endings[i]))
			return true;
	return false;
}

static struct error *choose_format(struct export_job *job)
{
	const struct export_args *args = job->args;
	while (job->format < FORMAT_COUNT && !means_format(args, job->format))
		job->format++;
	if (job->format == FORMAT_COUNT)
		return error_hint(args->format ?
					  error_create(0, "unknown format '%s'", args->format) :
					  error_create(0, "no format is given"),
				  "use --format folded, pprof, firefox or html");
	job->output = args->output ? args->output : formats[job->format].output;
	if (job->format != FORMAT_FOLDED && (args->folded.wakers || args->folded.wall))
		return error_hint(error_create(0, "--%s is only for --format folded",
					       args->folded.wakers ? "wakers" : "wall"),
				  "leave it out: the other formats have waits anyway");
	if (args->event && args->folded.wall)
		return error_create(0, "--wall and --event exclude each other");
	if (args->event && args->folded.wakers && !text_starts_with(args->event, WAIT_EVENT_NAME))
		return error_hint(error_create(0, "only waits have wakers"),
				  "use --event " WAIT_EVENT_NAME ", or leave --event out");
	return NULL;
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;
	return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static struct error *check_output(const struct export_job *job)
{
	vector_for_each(path, &job->args->inputs)
		if (is_same_file(*path, job->output))
			return error_hint(
				error_create(0, "%s is the recording itself", job->output),
				"choose another name with -o");
	if (job->format == FORMAT_PPROF && text_equal(job->output, "-") && isatty(STDOUT_FILENO))
		return error_hint(error_create(0, "pprof's format is not text"),
				  "name a file with -o");
	if (job->format == FORMAT_HTML && !job->args->output && access(job->output, F_OK) == 0 &&
	    !page_is_ours(job->output))
		return error_hint(
			error_create(0, "%s exists, and dwell did not write it", job->output),
			"move it, or choose another name with -o");
	return output_file_check(job->output);
}

// Without the recorder's clock data, all that is known is that the file was last written at the
// end.
static uint64_t start_date_ns(const struct input *input)
{
	const struct profile *profile = input->profile;
	uint64_t began_ns = recording_wall_ns(input->recording, profile->start_ns);
	struct stat status;
	if (began_ns || stat(input->path, &status) != 0 || status.st_mtim.tv_sec < 0)
		return began_ns;
	uint64_t ended_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
	return ended_ns - MIN(profile->end_ns - profile->start_ns, ended_ns);
}

static struct error *add_recording(struct export_job *job, const char *path)
{
	const struct export_args *args = job->args;
	bool html = job->format == FORMAT_HTML;
	struct profile_settings settings = {
		.stacks = true,
		.wakers = job->format != FORMAT_FOLDED || args->folded.wakers,
		.labels.kept = html || job->format == FORMAT_PPROF ? EXPORTED_LABELS : 0,
		.timeline = html || job->format == FORMAT_FIREFOX,
	};
	struct naming naming = { .inlines = !args->no_inline,
				 .lines = job->format != FORMAT_FOLDED };
	SCOPED(input_close) struct input input = { 0 };
	struct error *err = input_open(&input, &args->input, path, job->call);
	if (err || (err = input_read_profile(&input, &settings, &naming)))
		return err;
	warn_of_health(input.recording, job->call->notes);
	export_data_add(&job->data, input.profile, path);
	uint64_t began_ns = start_date_ns(&input);
	if (began_ns)
		job->data.began_ns = MIN(job->data.began_ns ?: UINT64_MAX, began_ns);
	vector_for_each(event, &input.recording->events)
		string_table_id(&job->event_names, (*event)->name);
	if (html) {
		SCOPED(summary_deinit) struct summary summary = { 0 };
		// Without waits, or with only a part of them, the answer would be wrong about the
		// time.
		if (profile_waiting_event(input.profile))
			summary_init(&summary, input.profile);
		else
			summary_init_without_answer(&summary, input.profile);
		page_content_add(&job->page, &summary, args->inputs.count == 1 && !args->event);
	}
	return NULL;
}

static struct error *check_event(const struct export_job *job, const char *wanted)
{
	SCOPED(buffer_deinit) struct buffer names = { 0 };
	vector_for_each(name, &job->event_names.strings) {
		if (event_name_matches(*name, wanted))
			return NULL;
		buffer_printf(&names, "%s%s", names.size ? ", " : "", *name);
	}
	if (text_equal(wanted, WAIT_EVENT_NAME))
		return error_hint(error_create(0, "no waits were recorded"),
				  "record with --off-cpu");
	return error_hint(error_create(0, "no event '%s' was recorded", wanted), "choose from: %s",
			  buffer_text(&names));
}

static bool is_included(const struct export_job *job, const struct profile_event *event)
{
	if (job->format == FORMAT_FOLDED)
		return folded_includes(job->data.profile, &job->args->folded, event);
	return job->format != FORMAT_FIREFOX || firefox_includes(job->data.profile, event);
}

static void note_omissions(const struct export_job *job)
{
	vector_for_each(part, &job->data.parts)
		if (part->why_empty)
			notes_add(job->call->notes, "%s gives an empty profile: %s", part->name,
				  part->why_empty);
	vector_for_each(event, &job->data.profile->events)
		if (!is_included(job, event))
			notes_add(job->call->notes, "%s is left out; to get it, use --event %s",
				  event->desc->name, event->desc->name);
}

static struct error *write_output(const struct export_job *job)
{
	FILE *file;
	struct error *err = output_stream_create(job->output, NULL, &file);
	if (err)
		return err;
	bool compress = job->format == FORMAT_PPROF || text_ends_with(job->output, ".gz");
	FILE *out = compress ? gzip_open(file) : file;
	if (job->format == FORMAT_FOLDED)
		folded_write(out, job->data.profile, &job->args->folded);
	else if (job->format == FORMAT_PPROF)
		pprof_write(out, &job->data);
	else if (job->format == FORMAT_FIREFOX)
		firefox_write(out, &job->data);
	else
		page_content_write(out, &job->page);
	if (compress)
		fclose(out);
	err = output_stream_close(file, job->output);
	if (!err && !job->args->output && job->format != FORMAT_FOLDED)
		notes_add(job->call->notes, "wrote %s", job->output);
	return err;
}

static struct error *run_export(struct invocation *call, void *parsed)
{
	struct export_args *args = parsed;
	for (int i = 0; i < call->operands.count; i++)
		vector_push(&args->inputs, string_copy(call->operands.words[i]));
	if (!args->inputs.count)
		vector_push(&args->inputs, string_copy(input_path(&args->input, call)));

	SCOPED(job_deinit) struct export_job job = { call, args };
	struct error *err = choose_format(&job);
	if (err)
		return command_usage_error(&export_command, call, err);
	if ((err = check_output(&job)))
		return err;
	const char *event =
		args->folded.wakers && !args->folded.wall ? WAIT_EVENT_NAME : args->event;
	job.data.settings.event = event;
	job.page = (struct page_content){ &job.data, args->no_source,
					  args->input.pipeline.binaries.symfs };
	vector_for_each(path, &args->inputs)
		if ((err = add_recording(&job, *path)))
			return err;
	if (args->folded.wall)
		event = WAIT_EVENT_NAME;
	if (event && (err = check_event(&job, event)))
		return err;
	note_omissions(&job);
	return write_output(&job);
}

#define ARG(field) offsetof(struct export_args, field)

static const struct option_spec export_options[] = {
	{ 0, "format", ARG_STRING, ARG(format),
	  "folded, pprof, firefox or html (default: by the ending of the output's name)",
	  "FORMAT" },
	{ 'i', "input", ARG_WORDS, ARG(inputs),
	  "A recording to read, or - for standard input; may be repeated (default: perf.data)",
	  "FILE" },
	{ 'o', "output", ARG_PATH, ARG(output),
	  "The file to write, or - for standard output. A name that ends in .gz is compressed" },
	{ 'e', "event", ARG_STRING, ARG(event), "Only this event, such as offcpu-time", "EVENT" },
	{ 0, "wakers", ARG_FLAG, ARG(folded.wakers),
	  "folded: the waits, each followed by ;--; and the stack of its waker" },
	{ 0, "wall", ARG_FLAG, ARG(folded.wall),
	  "folded: running and waiting together, in nanoseconds" },
	{ 0, "no-source", ARG_FLAG, ARG(no_source), "html: leave out the text of source files" },
	{ 0, "no-inline", ARG_FLAG, ARG(no_inline),
	  "Count inlined code under the function that it is in" },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_file_options },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_filter_options },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_name_options },
	{ 0 },
};

const struct command_spec export_command = {
	.name = "export",
	.summary = "Turn recordings into a web page, or into another viewer's format",
	.usage = "--format FORMAT [OPTIONS] [RECORDING...]",
	.description =
		"Reads dwell's or perf's recordings, and merges them if there are several.\n\n"
		"html is one page that needs nothing else: flame graphs, a table of functions, a "
		"timeline, waits and source lines. It goes to profile.html.\n\n"
		"folded is one line for each stack with its weight, for flame graph tools. It goes to "
		"standard output, and holds one event: by default the one that tells where CPU time "
		"went.\n\n"
		"pprof is for 'go tool pprof', Pyroscope and Parca. It goes to profile.pb.gz.\n\n"
		"firefox is for profiler.firefox.com. It goes to profile.json.",
	.options = export_options,
	.args_size = sizeof(struct export_args),
	.run = run_export,
};
