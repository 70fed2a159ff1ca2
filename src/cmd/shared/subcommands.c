#include "cmd/shared/subcommands.h"

#include "base/text.h"

static const char *last_word(const char *name)
{
	const char *space = strrchr(name, ' ');
	return space ? space + 1 : name;
}

struct error *subcommand_take(const struct command_spec *parent,
			      const struct missing_command *missing, struct invocation *call,
			      const struct command_spec **out)
{
	const char *word = operands_first(&call->operands);
	struct spelling spelling = { .word = word };
	SCOPED(buffer_deinit) struct buffer names = { 0 };
	for (const struct command_spec *const *sub = parent->subcommands; *sub; sub++) {
		const char *name = last_word((*sub)->name);
		if (word_abbreviates(word, name)) {
			operands_drop_first(&call->operands);
			*out = *sub;
			return NULL;
		}
		spelling_offer(&spelling, name);
		buffer_printf(&names, "%s%s", !names.size ? "" : sub[1] ? ", " : " or ", name);
	}
	for (; missing->name; missing++)
		if (word_abbreviates(word, missing->name))
			return error_hint(error_create(0, "perf's command '%s %s' is not built",
						       parent->name, missing->name),
					  "%s", missing->instead);
	struct error *err = *word ? error_create(0, "%s has no command '%s'", parent->name, word) :
				    error_create(0, "%s needs a command", parent->name);
	err = *word && spelling.best ? error_hint(err, "did you mean '%s'?", spelling.best) :
				       error_hint(err, "use %s", buffer_text(&names));
	return command_usage_error(parent, call, err);
}

struct error *subcommand_run(const struct command_spec *command, struct invocation *call,
			     void *args)
{
	struct error *err = command_run_with(command, call, args);
	options_deinit(command->options, args);
	return err;
}

struct error *subcommand_run_script(const struct input_args *input, struct invocation *call)
{
	SCOPED(memory_release) char *path = string_printf("--input=%s", input_path(input, call));
	char force[] = "--force";
	SCOPED(vector_release) VECTOR(char *) words = { 0 };
	vector_push(&words, path);
	if (input->pipeline.binaries.force)
		vector_push(&words, force);
	for (int i = 0; i <= call->operands.count; i++)
		vector_push(&words, call->operands.words[i]);
	call->operands = (struct operands){ words.items, (int)words.count - 1 };
	return command_run(&script_command, call);
}

struct error *subcommand_run_record(struct error *(*run)(struct invocation *call, void *args),
				    struct invocation *call)
{
	struct command_spec record = record_command;
	record.run = run;
	return command_run(&record, call);
}

void subcommand_add_event(struct event_args *events, const char *name, const char *call_graph)
{
	// perf finds the events of a file by their names.
	char *text = call_graph ?
			     string_printf("%s/name='%s',call-graph=%s/", name, name, call_graph) :
			     string_copy(name);
	vector_push(&events->requests, (struct event_request){ .text = text });
}
