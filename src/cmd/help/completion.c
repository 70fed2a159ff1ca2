#include "cmd/help/completion.h"

#include "base/text.h"
#include "cmd/help/usage.h"

// Lists event names: the first word of each indented line.
#define LIST_EVENTS "dwell list 2>/dev/null | awk '/^  [^ ]/ { print $1 }'"

enum value_kind { VALUE_NONE, VALUE_OTHER, VALUE_FILE, VALUE_FOLDER, VALUE_EVENT, VALUE_PID };

static enum value_kind value_kind(const struct option_spec *option)
{
	const char *placeholder = option_placeholder(option);
	if (!placeholder || option->implied)
		return VALUE_NONE;
	if (option->kind == ARG_PATH)
		return text_equal(placeholder, "DIR") ? VALUE_FOLDER : VALUE_FILE;
	if (option->letter == 'e')
		return VALUE_EVENT;
	return option->name && text_equal(option->name, "pid") ? VALUE_PID : VALUE_OTHER;
}

static void built_options(const struct command_spec *command, option_vector *out)
{
	SCOPED(vector_release) option_vector all = { 0 };
	options_flatten(command->options, &all);
	vector_for_each(option, &all)
		if (option_is_built(option))
			vector_push(out, *option);
}

static const char *last_word(const char *name)
{
	const char *space = strrchr(name, ' ');
	return space ? space + 1 : name;
}

// Sets a variable to the options that take this kind of value; for VALUE_NONE, to all of them.
static void print_bash_list(FILE *out, const char *variable, const option_vector *options,
			    enum value_kind kind)
{
	fprintf(out, "\t\t%s='", variable);
	vector_for_each(option, options) {
		if (kind != VALUE_NONE && value_kind(option) != kind)
			continue;
		if (option->letter)
			fprintf(out, " -%c", option->letter);
		if (option->name)
			fprintf(out, " --%s", option->name);
	}
	fputs(" '\n", out);
}

static void print_bash_case(FILE *out, const struct command_spec *command)
{
	SCOPED(vector_release) option_vector options = { 0 };
	built_options(command, &options);
	fprintf(out, "\t'%s')\n\t\tsubcommands='", command->name);
	for (const struct command_spec *const *sub = command->subcommands; sub && *sub; sub++)
		fprintf(out, " %s", last_word((*sub)->name));
	fprintf(out, " ' runs=%s\n", command->runs_command ? "yes" : "");
	print_bash_list(out, "options", &options, VALUE_NONE);
	print_bash_list(out, "others", &options, VALUE_OTHER);
	print_bash_list(out, "files", &options, VALUE_FILE);
	print_bash_list(out, "folders", &options, VALUE_FOLDER);
	print_bash_list(out, "events", &options, VALUE_EVENT);
	print_bash_list(out, "pids", &options, VALUE_PID);
	fputs("\t\t;;\n", out);
}

static const char bash_completer[] =
	"_dwell_split()\n"
	"{\n"
	"\t# bash also ends a word at : and =, as in sched:sched_switch and --input=FILE.\n"
	"\tlocal word joins\n"
	"\tfor word in \"${COMP_WORDS[@]:0:COMP_CWORD+1}\"; do\n"
	"\t\tif [[ $word == = && ${words[-1]} == --* ]]; then words+=('') joins=yes\n"
	"\t\telif [[ $word == [:=] ]]; then words[-1]+=$word joins=yes\n"
	"\t\telif [[ $joins && $word ]]; then words[-1]+=$word joins=''\n"
	"\t\telse words+=(\"$word\") joins=''\n"
	"\t\tfi\n"
	"\tdone\n"
	"}\n"
	"\n"
	"_dwell()\n"
	"{\n"
	"\tlocal words=() command subcommands runs options others files folders events pids\n"
	"\t_dwell_split\n"
	"\tlocal now=${words[-1]} before=${words[-2]} how=() i\n"
	"\t_dwell_describe ''\n"
	"\tfor ((i = 1; i < ${#words[@]} - 1 && !${#how[@]}; i++)); do\n"
	"\t\tif [[ $others$files$folders$events$pids == *\" ${words[i]} \"* ]]; then\n"
	"\t\t\t((++i))\n"
	"\t\telif [[ $subcommands == *\" ${words[i]} \"* ]]; then\n"
	"\t\t\tcommand=${command:+$command }${words[i]}\n"
	"\t\t\t_dwell_describe \"$command\" || _dwell_describe \"${words[i]}\"\n"
	"\t\telif [[ $runs && ${words[i]} != -* ]]; then\n"
	"\t\t\thow=(-f)\n"
	"\t\tfi\n"
	"\tdone\n"
	"\tif [[ $how ]]; then : # The words are those of the command to profile.\n"
	"\telif [[ $files == *\" $before \"* ]]; then how=(-f)\n"
	"\telif [[ $folders == *\" $before \"* ]]; then how=(-d)\n"
	"\telif [[ $events == *\" $before \"* ]]; then how=(-W \"$(" LIST_EVENTS ")\")\n"
	"\telif [[ $pids == *\" $before \"* ]]; then how=(-W \"$(cd /proc && echo [0-9]*)\")\n"
	"\telif [[ $others == *\" $before \"* ]]; then how=(-W '')\n"
	"\telif [[ $now == -* ]]; then how=(-W \"$options --help\")\n"
	"\telif [[ $runs ]]; then how=(-c -W \"$subcommands\")\n"
	"\telif [[ ${subcommands// /} ]]; then how=(-W \"$subcommands\")\n"
	"\telse how=(-f)\n"
	"\tfi\n"
	"\tlocal listed=''\n"
	"\tif [[ $how == -W ]]; then listed=${now%\"${now##*,}\"}\n"
	"\telse compopt -o filenames 2>/dev/null\n"
	"\tfi\n"
	"\tmapfile -t COMPREPLY < <(compgen -P \"$listed\" \"${how[@]}\" -- \"${now#\"$listed\"}\")\n"
	"\tCOMPREPLY=(\"${COMPREPLY[@]#\"${now%\"${now##*[:=]}\"}\"}\")\n"
	"}\n"
	"complete -F _dwell dwell\n";

void completion_print_bash(FILE *out)
{
	SCOPED(vector_release) command_vector all = { 0 };
	commands_flatten(&all);
	fputs("# Made by 'dwell help --completion bash'.\n_dwell_describe()\n{\n\tcase $1 in\n",
	      out);
	static const struct option_spec own_options[] = { { 0, "version" }, { 0 } };
	print_bash_case(
		out, &(struct command_spec){ "", .options = own_options, .subcommands = commands });
	vector_for_each(command, &all)
		print_bash_case(out, *command);
	fprintf(out, "\t*) return 1 ;;\n\tesac\n}\n\n%s", bash_completer);
}

// Inside single quotes, and inside the brackets of an _arguments word.
static void print_zsh_text(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\'", out);
		else if (strchr("[]:\\", *text))
			fputc('\\', out);
		fputc(*text == '\n' ? ' ' : *text, out);
	}
}

static void print_zsh_option(FILE *out, const struct option_spec *option, bool by_letter)
{
	static const char *const actions[] = {
		[VALUE_OTHER] = " ",	      [VALUE_FILE] = "_files",
		[VALUE_FOLDER] = "_files -/", [VALUE_EVENT] = "_dwell_events",
		[VALUE_PID] = "_pids",
	};
	enum value_kind kind = value_kind(option);
	if (by_letter)
		fprintf(out, "\t\t\t'*-%c%s[", option->letter, kind ? "+" : "");
	else
		fprintf(out, "\t\t\t'*--%s%s[", option->name, kind ? "=" : "");
	print_zsh_text(out, option->help);
	fputc(']', out);
	if (kind) {
		fputc(':', out);
		print_zsh_text(out, option_placeholder(option));
		fprintf(out, ":%s", actions[kind]);
	}
	fputs("' \\\n", out);
}

static void print_zsh_case(FILE *out, const struct command_spec *command)
{
	SCOPED(vector_release) option_vector options = { 0 };
	built_options(command, &options);
	fprintf(out, "\t%s)\n\t\t_arguments -s -S \\\n", command->name);
	vector_for_each(option, &options) {
		if (option->letter)
			print_zsh_option(out, option, true);
		if (option->name)
			print_zsh_option(out, option, false);
	}
	fprintf(out, "\t\t\t'%s'\n\t\t;;\n",
		command->runs_command ? "(-)*::command:_normal" : "*:file:_files");
}

void completion_print_zsh(FILE *out)
{
	fputs("#compdef dwell\n# Made by 'dwell help --completion zsh'.\n\n"
	      "_dwell_events() {\n\tcompadd -- $(" LIST_EVENTS ")\n}\n\n"
	      "if (( CURRENT == 2 )); then\n\tlocal -a names=(\n",
	      out);
	for (const struct command_spec *const *command = commands; *command; command++) {
		fprintf(out, "\t\t'%s:", (*command)->name);
		print_zsh_text(out, (*command)->summary);
		fputs("'\n", out);
	}
	fputs("\t)\n\t_describe command names\n\treturn\nfi\n\n"
	      "shift words\n(( CURRENT-- ))\ncase $words[1] in\n",
	      out);
	for (const struct command_spec *const *command = commands; *command; command++)
		print_zsh_case(out, *command);
	fputs("esac\n", out);
}
