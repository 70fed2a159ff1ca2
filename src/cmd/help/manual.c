#include "cmd/help/manual.h"

#include "base/text.h"
#include "cmd/help/usage.h"

// Prints text as whole lines of roff. A blank line starts a paragraph, and an indented one is kept.
static void print_roff(FILE *out, const char *text)
{
	fputs("\\&", out);
	for (; *text; text++) {
		if (text[0] == '\n' && text[1] == '\n')
			fputs("\n.PP", out);
		else if (text[0] == '\n')
			fputs("\n.br\n\\&", out);
		else if (*text == '\\')
			fputs("\\e", out);
		else if (*text == '-')
			fputs("\\-", out);
		else if (*text == '\'')
			fputs("\\(aq", out);
		else
			fputc(*text, out);
	}
	fputc('\n', out);
}

static void print_item(FILE *out, const char *term, const char *text)
{
	fputs(".TP\n.B ", out);
	print_roff(out, term);
	print_roff(out, text);
}

// ARG_FLAG stands for all the kinds that are built.
static void print_options(FILE *out, const option_vector *options, enum arg_kind kind,
			  const char *heading)
{
	vector_for_each(option, options) {
		if (kind == ARG_FLAG ? !option_is_built(option) : option->kind != kind)
			continue;
		if (heading)
			fprintf(out, ".SS %s\n", TAKE(heading));
		SCOPED(buffer_deinit) struct buffer spelt = { 0 };
		usage_spell_option(&spelt, option);
		print_item(out, buffer_text(&spelt), option->help ? option->help : "");
	}
}

static void print_command(FILE *out, const struct command_spec *command)
{
	fprintf(out, ".B dwell %s\n", command->name);
	print_roff(out, command->usage);
	fputs(command_is_nested(command) ? ".PP\n" : ".SH DESCRIPTION\n", out);
	print_roff(out, command->description ? command->description : command->summary);
	SCOPED(vector_release) option_vector options = { 0 };
	options_flatten(command->options, &options);
	print_options(out, &options, ARG_FLAG, "Options");
	print_options(out, &options, ARG_IGNORED, "Accepted from perf, and not needed");
	print_options(out, &options, ARG_REFUSED, "Options of perf that are not built");
	for (const struct command_spec *const *sub = command->subcommands; sub && *sub; sub++) {
		if (!command_is_nested(*sub))
			continue; // It has a page of its own.
		fprintf(out, ".SH dwell %s\n", (*sub)->name);
		print_command(out, *sub);
	}
}

static void print_overview(FILE *out)
{
	fputs(".SH NAME\ndwell \\- show where a program's time goes, running or waiting\n"
	      ".SH SYNOPSIS\n.B dwell\nCOMMAND [OPTIONS]\n.SH DESCRIPTION\n",
	      out);
	print_roff(out, "dwell is a profiler with perf's commands and file format. To begin, run "
			"'dwell run -- PROGRAM'.\n\nEach command has a page of its own, such as "
			"dwell-run(1). The manual is installed in share/doc/dwell.");
	fputs(".SH COMMANDS\n", out);
	for (const struct command_spec *const *command = commands; *command; command++)
		print_item(out, (*command)->name, (*command)->summary);
}

void manual_print(FILE *out, const struct command_spec *command)
{
	fprintf(out, ".TH dwell%s%s 1 \"\" \"dwell " DWELL_VERSION "\"\n.ad l\n.nh\n",
		command ? "-" : "", command ? command->name : "");
	if (!command) {
		print_overview(out);
		return;
	}
	fprintf(out, ".SH NAME\ndwell-%s \\- %s\n.SH SYNOPSIS\n", command->name, command->summary);
	print_command(out, command);
	fputs(".SH SEE ALSO\n.BR dwell (1)\n", out);
}

static void print_row(FILE *out, const char *names, const char *instead)
{
	fprintf(out, "| %s | ", names);
	for (; *instead; instead++) {
		if (strchr("|*<", *instead))
			fputc('\\', out);
		fputc(*instead, out);
	}
	fputs(" |\n", out);
}

// Options that are refused in the same words share a row.
static void print_refused(FILE *out, const struct command_spec *command)
{
	SCOPED(vector_release) option_vector options = { 0 };
	options_flatten(command->options, &options);
	bool first = true;
	vector_for_each(option, &options) {
		if (option->kind != ARG_REFUSED)
			continue;
		if (first)
			fprintf(out, "\n### %s\n\n| Option | Instead |\n|---|---|\n",
				command->name);
		first = false;
		SCOPED(buffer_deinit) struct buffer names = { 0 };
		vector_for_each(other, &options) {
			if (other->kind != ARG_REFUSED || !text_equal(other->help, option->help))
				continue;
			if (other->letter)
				buffer_printf(&names, " `-%c`", other->letter);
			if (other->name)
				buffer_printf(&names, " `--%s`", other->name);
			other->kind = ARG_IGNORED;
		}
		print_row(out, buffer_text(&names) + 1, option->help);
	}
}

void manual_print_not_built(FILE *out)
{
	fputs("### Commands\n\n| Command | Instead |\n|---|---|\n", out);
	for (const struct missing_command *missing = missing_commands; missing->name; missing++) {
		SCOPED(memory_release) char *name = string_printf("`%s`", missing->name);
		print_row(out, name, missing->instead);
	}
	SCOPED(vector_release) command_vector all = { 0 };
	commands_flatten(&all);
	vector_for_each(command, &all)
		print_refused(out, *command);
}
