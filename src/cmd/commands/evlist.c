#include "cmd/shared/input.h"
#include "format/file/reader.h"
#include "view/records/event_text.h"

struct evlist_args {
	struct input_args input;
	struct event_list_settings list;
};

#define ARG(field) offsetof(struct evlist_args, field)

static const struct option_spec evlist_options[] = {
	{ .kind = ARG_TABLE, .offset = ARG(input), .table = input_file_options },
	{ 'F', "freq", ARG_FLAG, ARG(list.frequency), "Add each event's rate or period" },
	{ 'v', "verbose", ARG_FLAG, ARG(list.attributes), "Add all of each event's attributes" },
	{ 'g', "group", ARG_FLAG, ARG(list.groups), "Put the members of a group on one line" },
	{ 0, "trace-fields", ARG_FLAG, ARG(list.trace_fields),
	  "Add the fields of each tracepoint" },
	{ 0 },
};

static struct error *run_evlist(struct invocation *call, void *parsed)
{
	const struct evlist_args *args = parsed;
	const struct event_list_settings *list = &args->list;
	if (list->groups && (list->attributes || list->frequency || list->trace_fields))
		return command_usage_error(
			&evlist_command, call,
			error_create(0, "--group shows names only, and takes no other detail"));
	SCOPED(source_release) struct source *source = NULL;
	struct error *err = reader_open(input_path(&args->input, call),
					args->input.pipeline.binaries.force, call->notes, &source);
	// A pipe may name its events at any point, and its writer must not be cut off.
	for (struct record record = { .type = RECORD_UNKNOWN };
	     !err && source->recording->layout.pipe && record.type != RECORD_END;)
		err = source->next(source, &record);
	if (!err)
		event_list_print(stdout, source->recording, list);
	return err;
}

const struct command_spec evlist_command = {
	.name = "evlist",
	.summary = "List the events in a recording",
	.usage = "[OPTIONS]",
	.description = "Prints the name of each event that was recorded, one to a line.",
	.options = evlist_options,
	.args_size = sizeof(struct evlist_args),
	.no_operands = true,
	.run = run_evlist,
};
