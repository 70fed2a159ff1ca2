#include "base/text.h"
#include "cmd/help/completion.h"
#include "cmd/help/manual.h"
#include "cmd/help/usage.h"

struct help_args {
	bool man, not_built;
	const char *shell;
};

static const struct option_spec options[] = {
	{ 'm', "man", ARG_FLAG, offsetof(struct help_args, man), "Print it as a man page" },
	{ 0, "completion", ARG_STRING, offsetof(struct help_args, shell),
	  "Print the completion script for a shell", "bash|zsh" },
	{ 0, "not-built", ARG_FLAG, offsetof(struct help_args, not_built),
	  "List perf's commands and options that dwell lacks, and what serves instead" },
	{ 0 },
};

static struct error *print_completion(const char *shell)
{
	if (text_equal(shell, "bash"))
		completion_print_bash(stdout);
	else if (text_equal(shell, "zsh"))
		completion_print_zsh(stdout);
	else
		return error_hint(error_create(0, "there are no completions for '%s'", shell),
				  "choose bash or zsh");
	return NULL;
}

static struct error *run(struct invocation *call, void *parsed)
{
	const struct help_args *args = parsed;
	if (args->shell)
		return print_completion(args->shell);
	const struct command_spec *command = NULL;
	struct error *err =
		call->operands.count ? command_find(call->operands.words[0], &command) : NULL;
	if (err)
		return err;
	if (args->not_built)
		manual_print_not_built(stdout);
	else if (args->man)
		manual_print(stdout, command);
	else if (command)
		usage_print(stdout, command);
	else
		usage_print_overview(stdout, commands);
	return NULL;
}

const struct command_spec help_command = {
	.name = "help",
	.summary = "Describe a command, or print man pages and shell completions",
	.usage = "[OPTIONS] [COMMAND]",
	.options = options,
	.args_size = sizeof(struct help_args),
	.run = run,
	.subcommands = commands,
};
