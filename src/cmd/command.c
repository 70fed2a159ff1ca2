#include "cmd/command.h"

#include "base/text.h"
#include "cmd/help/usage.h"

bool word_abbreviates(const char *word, const char *name)
{
	return strlen(word) >= strlen("rec") && text_starts_with(name, word);
}

struct error *command_usage_error(const struct command_spec *command, struct invocation *call,
				  struct error *err)
{
	call->status = command->failure_status ? command->failure_status : STATUS_USAGE;
	return err->hint ? err : error_hint(err, "see 'dwell %s --help'", command->name);
}

struct error *command_run_with(const struct command_spec *command, struct invocation *call,
			       void *args)
{
	struct operands *operands = &call->operands;
	struct error *err = options_parse(command->options, args, operands->words, operands->count,
					  command->runs_command, operands);
	if (!err && operands->wants_help) {
		usage_print(stdout, command);
		return NULL;
	}
	if (!err && command->no_operands && operands->count)
		err = error_create(0, "unexpected '%s'", operands->words[0]);
	return err ? command_usage_error(command, call, err) : command->run(call, args);
}

struct error *command_run(const struct command_spec *command, struct invocation *call)
{
	SCOPED(memory_release) void *args = memory_alloc(1, command->args_size);
	if (command->defaults)
		memcpy(args, command->defaults, command->args_size);
	struct error *err = command_run_with(command, call, args);
	if (err && !call->status)
		call->status = command->failure_status ? command->failure_status : STATUS_FAILURE;
	if (command->deinit)
		command->deinit(args);
	options_deinit(command->options, args);
	return err;
}
