#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/part_hook.h"
#include "cmd/commands/record/record_args.h"
#include "cmd/shared/recorded_files.h"
#include "view/health_text.h"

#define DEFAULT_KEEP_NS (30 * NS_PER_S)
enum { DEFAULT_KEEP_BYTES = 256 << 20 };

static bool has_parts(const struct record_args *args)
{
	const struct switching *switching = &args->switching;
	return switching->bytes || switching->time_ns || switching->on_signal || args->stamp_name ||
	       args->recorder.trigger_events.count || args->recorder.capture.slow_span_ns;
}

static struct error *settle_flight_recorder(struct record_args *args)
{
	struct window_limits *keep = &args->file.keep;
	struct capture_settings *capture = &args->recorder.capture;
	const char *flag = keep->time_ns	 ? "--keep" :
			   keep->bytes		 ? "--keep-size" :
			   capture->slow_span_ns ? "--slower-than" :
						   NULL;
	if (!args->overwrite)
		return flag ? error_hint(error_create(0, "%s is for the flight recorder", flag),
					 "add --overwrite") :
			      NULL;
	if (capture->slow_span_ns && !capture->spans.count)
		return error_hint(error_create(0, "--slower-than has no calls to judge"),
				  "name a function with --span");
	if (args->switching.bytes)
		return error_hint(
			error_create(0, "with --overwrite no part grows to a size"),
			"limit the memory with --keep-size, and give --switch-output a time or 'signal'");
	if (keep->time_ns && !args->recorder.events.requests.count && !capture->stacks.method &&
	    !capture->waits) {
		capture->stacks.method = STACKS_WHOLE;
		capture->waits = true;
		recorder_default_to_wall_time(&args->recorder);
	}
	keep->time_ns = keep->time_ns ?: DEFAULT_KEEP_NS;
	keep->bytes = keep->bytes ?: DEFAULT_KEEP_BYTES;
	return NULL;
}

static bool writes_plain_file(const struct record_args *args)
{
	struct stat status;
	return !args->recorder.data_on_stdout &&
	       (stat(args->file.path, &status) != 0 || S_ISREG(status.st_mode));
}

static struct error *choose_output(struct record_args *args, const struct invocation *call)
{
	struct file_sink_settings *file = &args->file;
	if (!file->path)
		file->path = call->guest ? call->guest->file : "perf.data";
	args->recorder.data_on_stdout =
		text_equal(file->path, "-") || text_equal(file->path, "/dev/stdout");
	if (args->recorder.data_on_stdout && isatty(STDOUT_FILENO))
		return error_hint(error_create(0, "a recording cannot be written to a terminal"),
				  "pipe it into 'dwell report -i -', or name a file with -o");
	if (has_parts(args) && !writes_plain_file(args))
		return error_hint(error_create(0, "only a plain file can be written in parts"),
				  "name one with -o");
	if (!has_parts(args) && (args->max_files || args->part_command))
		return error_hint(error_create(0, "%s needs parts",
					       args->max_files ? "--switch-max-files" :
								 "--switch-output-exec"),
				  "add --switch-output");
	if (args->max_files < 0)
		return error_hint(error_create(0, "--switch-max-files cannot be negative"),
				  "give the number of parts to keep");
	return output_file_check(file->path);
}

struct part_handler {
	struct part_hook hook;
	bool quiet;
};

static void handle_part(void *context, const char *path)
{
	struct part_handler *handler = context;
	if (!handler->quiet)
		fprintf(stderr, "[ dwell record: Dump %s ]\n", path);
	if (handler->hook.command)
		part_hook_run(&handler->hook, path);
}

static void print_summary(const struct record_args *args, const struct recorder *recorder)
{
	const struct recording *recording = recorder->recording;
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	buffer_printf(&text, "[ dwell record: Captured and wrote %.3f MB ",
		      (double)recorder->written.bytes / (1 << 20));
	text_put_printable(&text, args->file.path);
	buffer_printf(&text, "%s (%ju samples) ]\n[ ", has_parts(args) ? ".<timestamp>" : "",
		      (uintmax_t)recorder->written.samples);
	health_put_line(&text, recording);
	fprintf(stderr, "%s ]\n", buffer_text(&text));
	if (args->verbosity)
		health_print(stderr, recording);
	else
		warn_of_health(recording, recorder->call->notes);
}

static struct error *record(struct record_args *args, struct invocation *call,
			    struct part_handler *parts)
{
	volatile sig_atomic_t part_requested = false;
	struct capture_settings *capture = &args->recorder.capture;
	if (has_parts(args) || (args->overwrite && writes_plain_file(args)))
		capture->part_requested = &part_requested;
	args->file.rotation = (struct rotation){
		.triggers = { .bytes = args->switching.bytes,
			      .time_ns = args->switching.time_ns,
			      .requested = capture->part_requested,
			      .slower_than_ns = capture->slow_span_ns },
		.stamps_last = has_parts(args),
		.max_files = args->max_files,
		.finished = handle_part,
		.context = parts,
	};
	SCOPED(recorder_close) struct recorder recorder = { 0 };
	struct error *err = recorder_open(&recorder, &args->recorder, call);
	if (err || (err = recorder_write(&recorder, &args->file, NULL)))
		return err;
	if (args->file.max_bytes && recorder.written.bytes >= args->file.max_bytes)
		notes_add(call->notes, "the recording ended at its size limit of %s",
			  format_size(args->file.max_bytes).text);
	recorder_settle_command(&recorder);
	if (!args->quiet)
		print_summary(args, &recorder);
	return NULL;
}

static struct error *fill_cache(const struct record_args *args, struct invocation *call)
{
	struct error *err = has_parts(args) || args->recorder.data_on_stdout ?
				    error_create(0, "the recording is not one file") :
				    recorded_files_cache(args->file.path, call);
	return error_wrap(err, "the build-id cache was not filled");
}

static struct error *run_record(struct invocation *call, void *parsed)
{
	struct record_args *args = parsed;
	call->quiet = args->quiet;
	struct error *err = settle_flight_recorder(args) ?: choose_output(args, call);
	if (err)
		return err;
	if (args->dry_run) {
		SCOPED(events_deinit) event_vector events = { 0 };
		return recorder_parse_events(&args->recorder, &events);
	}
	struct part_handler parts = { .quiet = args->quiet };
	part_hook_init(&parts.hook, args->part_command, call->notes);
	err = record(args, call, &parts);
	part_hook_deinit(&parts.hook);
	if (!err && args->fill_cache && !args->no_cache && getenv("PERF_BUILDID_DIR"))
		notes_add_error(call->notes, fill_cache(args, call));
	return err;
}

static void deinit_args(void *parsed)
{
	recorder_args_deinit(&((struct record_args *)parsed)->recorder);
}

const struct command_spec record_command = {
	.name = "record",
	.summary = "Sample a command, a process or the machine into perf.data",
	.usage = "[OPTIONS] [--] [COMMAND...]",
	.description =
		"Records COMMAND with its threads and children, and exits with its status. Beside -p, "
		"-t, -a, -C or -G, the command only sets how long to record; without one, Ctrl-C or "
		"the target's exit ends the recording. With neither, the whole machine is recorded.\n\n"
		"The default event is cycles, or cpu-clock where there are no hardware counters, 4000 "
		"times a second; 999 times where the kernel has to copy stacks because BPF is not at "
		"hand. Stacks are unwound while recording, so the file is small and holds none of the "
		"target's memory. An earlier file is kept as perf.data.old.",
	.options = record_options,
	.args_size = sizeof(struct record_args),
	.runs_command = true,
	.run = run_record,
	.deinit = deinit_args,
};
