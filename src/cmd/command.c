#include "cmd/command.h"

#include "cmd/usage.h"

struct error *command_usage_error(const struct command_spec *command, struct invocation *call,
				  struct error *err)
{
	call->status = command->failure_status ? command->failure_status : STATUS_USAGE;
	return err->hint ? err : error_hint(err, "see 'dwell %s --help'", command->name);
}

struct error *command_run(const struct command_spec *command, struct invocation *call)
{
	SCOPED(memory_release) void *args = memory_alloc(1, command->args_size);
	if (command->defaults)
		memcpy(args, command->defaults, command->args_size);
	struct error *err =
		options_parse(command->options, args, call->operands.words, call->operands.count,
			      command->runs_command, &call->operands);
	if (!err && command->no_operands && call->operands.count && !call->operands.wants_help)
		err = error_create(0, "unexpected '%s'", call->operands.words[0]);
	if (err)
		err = command_usage_error(command, call, err);
	else if (call->operands.wants_help)
		usage_print(stdout, command);
	else
		err = command->run(call, args);
	if (err && !call->status)
		call->status = command->failure_status ? command->failure_status : STATUS_FAILURE;
	if (command->deinit)
		command->deinit(args);
	options_deinit(command->options, args);
	return err;
}
