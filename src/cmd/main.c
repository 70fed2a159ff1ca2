#include <errno.h>
#include <fcntl.h>

#include "base/output_file.h"
#include "base/text.h"
#include "cmd/commands.h"
#include "cmd/help/usage.h"

struct global_args {
	int version; // Twice adds the build options.
	bool no_pager;
	const char *build_id_folder;
};

#define COMPLETION "'dwell help --completion bash' prints the completion script"

static const struct option_spec global_options[] = {
	{ 'v', "version", ARG_COUNT, offsetof(struct global_args, version) },
	{ 0, "no-pager", ARG_FLAG, offsetof(struct global_args, no_pager) },
	{ 0, "buildid-dir", ARG_PATH, offsetof(struct global_args, build_id_folder) },
	{ 'p', "paginate", ARG_IGNORED },
	{ 0, "debug", ARG_IGNORED, .placeholder = "NAME" },
	{ 0, "debug-file", ARG_IGNORED, .placeholder = "FILE" },
	{ 0, "debugfs-dir", ARG_REFUSED, 0, "dwell finds tracefs wherever it is mounted" },
	{ 0, "exec-path", ARG_REFUSED, 0, "dwell is one program, and runs no scripts" },
	{ 0, "html-path", ARG_REFUSED, 0, "see 'dwell help --man'" },
	{ 0, "list-cmds", ARG_REFUSED, 0, COMPLETION },
	{ 0, "list-opts", ARG_REFUSED, 0, COMPLETION },
	{ 0 },
};

static void print_message(const char *text)
{
	SCOPED(buffer_deinit) struct buffer line = { 0 };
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
	struct global_args args = { 0 };
	struct operands *operands = &call->operands;
	struct error *err = options_parse(global_options, &args, operands->words, operands->count,
					  true, operands);
	if (err) {
		call->status = STATUS_USAGE;
		return err->hint ? err : error_hint(err, "see 'dwell --help'");
	}
	if (args.version)
		return version_command.run(call, &(bool){ args.version > 1 });
	if (!operands->count) {
		usage_print_overview(stdout, commands);
		call->status = operands->wants_help ? 0 : STATUS_FAILURE;
		return NULL;
	}
	// As in perf, these two are other ways to set its variables.
	if (args.no_pager)
		setenv("PERF_PAGER", "cat", true);
	if (args.build_id_folder)
		setenv("PERF_BUILDID_DIR", args.build_id_folder, true);

	const struct command_spec *command = NULL;
	if ((err = command_find(operands->words[0], &command)))
		return err;
	operands_drop_first(operands);
	return command_run(command, call);
}

// If one were closed, the next file opened would take its place and receive what is printed.
static void fill_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			abort();
}

static void report_exhaustion(void)
{
	fprintf(stderr, "dwell: out of memory; %s\n", memory_advice());
}

int main(int argc, char **argv)
{
	fill_standard_descriptors();
	at_quick_exit(report_exhaustion);
	SCOPED(memory_release) char **words = memory_copy(argv + 1, argc * sizeof *argv);
	struct invocation call = { .command_line = argv, .operands = { words, argc - 1 } };
	SCOPED(notes_release) struct notes *notes = notes_create(show_note, &call);
	call.notes = notes;
	SCOPED(error_release) struct error *err = dispatch(&call);
	notes_hold(notes, false);
	if (!err && (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
		err = output_write_error(errno, "-");
	if (!err)
		return call.status;
	SCOPED(memory_release) char *text = error_text(err);
	print_message(text);
	return call.status ? call.status : STATUS_FAILURE;
}
