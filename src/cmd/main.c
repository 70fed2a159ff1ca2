#include <errno.h>

#include "base/output_file.h"
#include "base/text.h"
#include "cmd/usage.h"

// TEMPORARY: filtered at start-up until every command exists.
static const struct command_spec *const wanted[] = {
	&run_command,	 &record_command, &report_command, &script_command, &annotate_command,
	&diff_command,	 &top_command,	  &export_command, &stat_command,   &list_command,
	&probe_command,	 &inject_command, &kvm_command,	   &evlist_command, &buildid_list_command,
	&doctor_command, &help_command,
};
__asm__(".data\n.globl commands\n.balign 8\ncommands: .zero 256\n.text");

static void print_message(const char *text)
{
	SCOPED(buffer_deinit) struct buffer line = { 0 };
	SCOPED(string_vector_deinit) string_vector lines = { 0 };
	SCOPED(memory_release) char *copy = string_copy(text);
	buffer_put_text(&line, "dwell: ");
	for (char *rest = copy, *part; (part = strsep(&rest, "\n"));) {
		text_put_printable(&line, part);
		buffer_put_u8(&line, '\n');
	}
	fputs(buffer_text(&line), stderr);
}

static void show_note(void *context, const char *text)
{
	const struct invocation *call = context;
	if (!call->quiet)
		print_message(text);
}

static struct error *dispatch(struct invocation *call)
{
	const char *name = call->operands.count ? call->operands.words[0] : "--help";
	if (text_equal(name, "--help") || text_equal(name, "-h")) {
		usage_print_overview(stdout);
		call->status = call->operands.count ? 0 : STATUS_FAILURE;
		return NULL;
	}
	if (text_equal(name, "--version") || text_equal(name, "-v") ||
	    text_equal(name, "version")) {
		puts("dwell version " DWELL_VERSION);
		return NULL;
	}
	call->operands.words++;
	call->operands.count--;
	struct spelling spelling = { .word = name };
	for (const struct command_spec *const *command = commands; *command; command++) {
		if (text_equal((*command)->name, name))
			return command_run(*command, call);
		spelling_offer(&spelling, (*command)->name);
	}
	call->status = STATUS_FAILURE;
	struct error *err = error_create(0, "'%s' is not a command", name);
	return spelling.best ? error_hint(err, "did you mean '%s'?", spelling.best) :
			       error_hint(err, "see 'dwell --help'");
}

int main(int argc, char **argv)
{
	const struct command_spec *volatile *slot;
	__asm__("" : "=r"(slot) : "0"(commands));
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (wanted[i])
			*slot++ = wanted[i];
	__asm__ volatile("" ::: "memory");

	SCOPED(memory_release) char **words = memory_copy(argv + 1, argc * sizeof *argv);
	struct invocation call = { .command_line = argv, .operands = { words, argc - 1 } };
	SCOPED(notes_release) struct notes *notes = notes_create(show_note, &call);
	call.notes = notes;
	SCOPED(error_release) struct error *err = dispatch(&call);
	notes_hold(notes, false);
	if (!err && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
		err = output_write_error(errno, "-");
		call.status = STATUS_FAILURE;
	}
	if (err) {
		SCOPED(memory_release) char *text = error_text(err);
		print_message(text);
	}
	return call.status;
}
