#include "cmd/help/usage.h"

enum { PAGE_WIDTH = 80, HELP_COLUMN = 30 };

// Prints words from `column` on, breaking lines back to it. Newlines in the text are kept.
static void print_wrapped(FILE *out, const char *text, int column)
{
	for (int at = column; *text;) {
		int gap = (int)strspn(text, " ");
		int length = (int)strcspn(text + gap, " \n");
		if (*text == '\n' || (at > column && at + gap + length > PAGE_WIDTH)) {
			fprintf(out, "\n%*s", column, "");
			at = column;
			text += *text == '\n' ? 1 : gap;
			continue;
		}
		at += fprintf(out, "%.*s", gap + length, text);
		text += gap + length;
	}
	fputc('\n', out);
}

void usage_spell_option(struct buffer *out, const struct option_spec *option)
{
	if (option->letter)
		buffer_printf(out, "-%c%s", option->letter, option->name ? ", " : "");
	if (option->name)
		buffer_printf(out, "--%s", option->name);
	const char *placeholder = option_placeholder(option);
	if (!placeholder)
		return;
	if (!option->implied)
		buffer_printf(out, " %s", placeholder);
	else if (option->detached)
		buffer_printf(out, " [%s]", placeholder);
	else
		buffer_printf(out, "[%s%s]", option->name ? "=" : "", placeholder);
}

static void print_option(FILE *out, const struct option_spec *option)
{
	SCOPED(buffer_deinit) struct buffer spelt = { 0 };
	usage_spell_option(&spelt, option);
	int width = fprintf(out, "%*s%s", option->letter ? 2 : 6, "", buffer_text(&spelt));
	if (width > HELP_COLUMN - 2) {
		fputc('\n', out);
		width = 0;
	}
	fprintf(out, "%*s", HELP_COLUMN - width, "");
	print_wrapped(out, option->help, HELP_COLUMN);
}

static void print_names(FILE *out, const option_vector *options, enum arg_kind kind,
			const char *heading)
{
	SCOPED(buffer_deinit) struct buffer names = { 0 };
	vector_for_each(option, options) {
		if (option->kind != kind)
			continue;
		if (option->name)
			buffer_printf(&names, " --%s", option->name);
		else
			buffer_printf(&names, " -%c", option->letter);
	}
	if (!names.size)
		return;
	fprintf(out, "\n%s:\n  ", heading);
	print_wrapped(out, buffer_text(&names) + 1, 2);
}

static void print_commands(FILE *out, const struct command_spec *const *list, int width)
{
	for (; *list; list++)
		fprintf(out, "  %-*s%s\n", width, (*list)->name, (*list)->summary);
}

void usage_print(FILE *out, const struct command_spec *command)
{
	fprintf(out, "Usage: dwell %s %s\n\n", command->name, command->usage);
	print_wrapped(out, command->description ? command->description : command->summary, 0);
	if (command->subcommands) {
		fputs("\nCommands:\n", out);
		print_commands(out, command->subcommands, 18);
	}
	SCOPED(vector_release) option_vector options = { 0 };
	options_flatten(command->options, &options);
	if (options.count)
		fputs("\nOptions:\n", out);
	vector_for_each(option, &options)
		if (option_is_built(option))
			print_option(out, option);
	print_names(out, &options, ARG_IGNORED, "Accepted from perf, and not needed");
	print_names(out, &options, ARG_REFUSED, "perf's options that are not built");
}

void usage_print_overview(FILE *out, const struct command_spec *const *commands)
{
	fputs("Usage: dwell COMMAND [OPTIONS]\n\n"
	      "Shows where a program's time goes, running or waiting. To begin:\n\n"
	      "  dwell run -- PROGRAM\n\n"
	      "Commands:\n",
	      out);
	print_commands(out, commands, 15);
	fputs("\n'dwell COMMAND --help' describes each.\n", out);
}
