#include <inttypes.h>

#include "base/output_file.h"
#include "base/text.h"
#include "cmd/shared/input.h"
#include "view/export/sample_json.h"
#include "view/text/put.h"

struct data_args {
	struct input_args input;
	const char *output;
};

#define ARG(field) offsetof(struct data_args, field)
#define NO_CTF "CTF is not written; use --to-json, or 'dwell export'"

static const struct option_spec options[] = {
	{ 0, "to-json", ARG_PATH, ARG(output), "Write this file; - for standard output" },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_file_options },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_filter_options },
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_name_options },
	{ 'v', "verbose", ARG_IGNORED, 0, "Notes are always shown" },
	{ 0, "to-ctf", ARG_REFUSED, 0, NO_CTF },
	{ 0, "all", ARG_REFUSED, 0, NO_CTF },
	{ 0, "tod", ARG_REFUSED, 0, NO_CTF },
	{ 0 },
};

static struct error *run_data(struct invocation *call, void *parsed)
{
	const struct data_args *args = parsed;
	if (call->operands.count != 1 || !text_equal(call->operands.words[0], "convert") ||
	    !args->output)
		return command_usage_error(&data_command, call,
					   error_create(0, "give 'convert --to-json FILE'"));
	SCOPED(input_close) struct input input = { 0 };
	FILE *out = NULL;
	struct error *err = input_open(&input, &args->input, NULL, call);
	if (err || (err = output_stream_create(args->output, NULL, &out)))
		return err;
	struct sample_json json;
	sample_json_init(&json, out, input.recording, input.filter);
	err = input_read(&input, &json.sink);
	sample_json_finish(&json);
	if ((err = error_first(err, output_stream_close(out, args->output))))
		return err;
	SCOPED(buffer_deinit) struct buffer line = { 0 };
	put_printable_line(&line,
			   "[ dwell data convert: Converted '%s' into JSON data '%s' (%" PRIu64
			   " samples) ]",
			   input.path, args->output, json.samples);
	fputs(buffer_text(&line), stderr);
	warn_of_health(input.recording, call->notes);
	return NULL;
}

const struct command_spec data_command = {
	.name = "data",
	.summary = "Convert a recording to JSON",
	.usage = "convert --to-json FILE [OPTIONS]",
	.description =
		"Writes the header and every sample, with its stack and its tracepoint's fields, under perf's "
		"keys. Each sample also has its event and its period, and is on a line of its own. An "
		"earlier file is kept as FILE.old.",
	.options = options,
	.args_size = sizeof(struct data_args),
	.run = run_data,
};
