#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/text.h"
#include "base/units.h"
#include "cmd/shared/input.h"
#include "cmd/shared/recorder.h"
#include "view/page/page.h"
#include "view/summary/summary.h"
#include "view/text/json.h"
#include "view/text/status_line.h"

struct run_args {
	struct recorder_args recorder;
	const char *folder;
	bool json, as_root, no_arguments, no_paths, no_source;
};

#define ARG(field) offsetof(struct run_args, field)

static const struct option_spec options[] = {
	{ 'o', "output", ARG_PATH, ARG(folder),
	  "Write profile.html and perf.data in this folder, which is made if need be", "DIR" },
	{ 0, "duration", ARG_SECONDS, ARG(recorder.capture.duration_ns),
	  "Stop after this long, as in 10s; a command is then ended" },
	{ 0, "json", ARG_FLAG, ARG(json),
	  "Print the summary as JSON, in the last line on standard error" },
	{ 0, "as-root", ARG_FLAG, ARG(as_root),
	  "Under sudo, run the command as root and not as the invoking user" },
	{ 0, "no-argv", ARG_FLAG, ARG(no_arguments),
	  "Leave the arguments of commands out of both files; implies --no-paths" },
	{ 0, "no-paths", ARG_FLAG, ARG(no_paths),
	  "Leave out the paths and network addresses that system calls are on" },
	{ 0, "no-source", ARG_FLAG, ARG(no_source), "Leave source lines out of the page" },
	{ .kind = ARG_TABLE, .offset = ARG(recorder), .table = recorder_target_options },
	{ .kind = ARG_TABLE, .offset = ARG(recorder), .table = recorder_sampling_options },
	{ .kind = ARG_TABLE, .offset = ARG(recorder), .table = recorder_stack_options },
	{ .kind = ARG_TABLE, .offset = ARG(recorder), .table = recorder_span_options },
	{ .kind = ARG_TABLE, .offset = ARG(recorder), .table = recorder_heap_options },
	{ .kind = ARG_TABLE, .offset = ARG(recorder), .table = recorder_queue_options },
	{ 0 },
};

// Where the results go, and whose they are.
struct results {
	char *data, *page;
	int data_fd; // The file that was recorded. Its path may come to name another.
	struct file_owner sudo_user;
	const struct file_owner *owner; // NULL unless under sudo.
};

static void results_deinit(struct results *results)
{
	fd_release(&results->data_fd);
	free(results->data);
	free(results->page);
}

static bool find_sudo_user(struct file_owner *user)
{
	const char *uid = getenv("SUDO_UID"), *gid = getenv("SUDO_GID");
	if (geteuid() != 0 || !uid || !gid)
		return false;
	uint64_t ids[2] = { 0 };
	SCOPED(error_release)
	struct error *err = error_first(parse_u64(uid, &ids[0]), parse_u64(gid, &ids[1]));
	*user = (struct file_owner){ (uid_t)ids[0], (gid_t)ids[1] };
	return !err && user->uid != 0;
}

// With those above it, as far as they are missing.
static struct error *make_folder(const char *folder, const struct file_owner *owner)
{
	SCOPED(memory_release) char *copy = string_copy(folder);
	const char *parent = dirname(copy);
	bool lacks_parent =
		access(parent, F_OK) != 0 && errno == ENOENT && !text_equal(parent, folder);
	struct error *err = lacks_parent ? make_folder(parent, owner) : NULL;
	if (err)
		return err;
	if (mkdir(folder, 0777) != 0)
		return errno == EEXIST ?
			       NULL :
			       error_hint(error_create(errno, "cannot make the folder %s", folder),
					  "choose another place with -o");
	if (owner && lchown(folder, owner->uid, owner->gid) != 0)
		return error_create(errno, "cannot give %s to user %u", folder, owner->uid);
	return NULL;
}

static struct error *prepare_results(const char *folder, struct results *results)
{
	if (find_sudo_user(&results->sudo_user))
		results->owner = &results->sudo_user;
	const char *slash = folder && !text_ends_with(folder, "/") ? "/" : "";
	results->data = string_printf("%s%sperf.data", folder ? folder : "", slash);
	results->page = string_printf("%s%sprofile.html", folder ? folder : "", slash);
	struct error *err = folder ? make_folder(folder, results->owner) : NULL;
	if (err || (err = output_file_check(results->data)) ||
	    (err = output_file_check(results->page)))
		return err;
	struct stat status;
	if (lstat(results->page, &status) == 0 && !page_is_ours(results->page))
		return error_hint(error_create(0, "%s was not written by dwell", results->page),
				  "move it away, or choose another folder with -o");
	return NULL;
}

static struct error *record(struct invocation *call, struct run_args *args, struct results *results)
{
	struct capture_settings *capture = &args->recorder.capture;
	bool has_command = call->operands.count > 0;
	recorder_default_to_wall_time(&args->recorder);
	capture->scheduler_time = capture->slows_when_long = true;
	capture->command_owns_interrupt = has_command;
	capture->target.with_descendants = !capture->no_inherit;
	args->recorder.command_user = args->as_root ? NULL : results->owner;

	SCOPED(recorder_close) struct recorder recorder = { 0 };
	struct error *err = recorder_open(&recorder, &args->recorder, call);
	if (err)
		return err;
	SCOPED(status_line_deinit) struct status_line status = { 0 };
	bool shows_status = !has_command && !args->json && isatty(STDERR_FILENO);
	if (shows_status)
		status_line_init(&status, recorder.recording);
	struct file_sink_settings file = { .path = results->data,
					   .owner = results->owner,
					   .kept_fd = &results->data_fd,
					   .no_arguments = args->no_arguments,
					   .no_paths = args->no_paths };
	if ((err = recorder_write(&recorder, &file, shows_status ? &status.sink : NULL)))
		return err;
	recorder_settle_command(&recorder);
	return NULL;
}

static struct error *write_page(const struct summary *summary, const struct run_args *args,
				const struct results *results)
{
	FILE *out = NULL;
	struct error *err = output_stream_create(results->page, results->owner, &out);
	if (err)
		return err;
	struct page_settings settings = { .no_source = args->no_source, .summary = summary };
	page_write(out, summary->profile, &settings);
	return output_stream_close(out, results->page);
}

static void print_json(const struct summary *summary, const struct results *results, int status)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	json_open(&text, NULL, '{');
	summary_put_json(&text, summary, results->page);
	json_i64(&text, "status", status);
	json_string(&text, "page", results->page);
	json_string(&text, "recording", results->data);
	json_close(&text, '}');
	fprintf(stderr, "%s\n", buffer_text(&text));
}

static bool names_the_file(const char *path, int fd)
{
	struct stat named, opened;
	return stat(path, &named) == 0 && fstat(fd, &opened) == 0 &&
	       named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

static struct error *present(struct invocation *call, const struct run_args *args,
			     const struct results *results)
{
	// Under sudo, the file that was just written belongs to another user.
	struct input_args input_args = { .pipeline.binaries.force = results->owner != NULL };
	SCOPED(input_close) struct input input = { 0 };
	SCOPED(memory_release) char *recorded = string_printf("/proc/self/fd/%d", results->data_fd);
	bool in_place = names_the_file(results->data, results->data_fd);
	struct error *err = input_open(&input, &input_args, recorded, call);
	if (err || (err = input_read_profile(&input, &page_profile_settings, &page_naming)))
		return err;
	SCOPED(summary_deinit) struct summary summary = { 0 };
	summary_init(&summary, input.profile);
	if (!in_place)
		vector_push(
			&summary.advice,
			string_printf(
				"%s was moved or replaced during the run; give each run its own folder with -o",
				results->data));
	if (!args->json)
		summary_print(stderr, &summary, results->page);
	if ((err = write_page(&summary, args, results)))
		return err;
	if (args->json)
		print_json(&summary, results, call->status);
	else if (!in_place)
		fprintf(stderr, "Open %s in a browser.\n", results->page);
	else
		fprintf(stderr, "Open %s in a browser, or explore %s with 'dwell report'.\n",
			results->page, results->data);
	return NULL;
}

static struct error *run(struct invocation *call, void *parsed)
{
	struct run_args *args = parsed;
	const struct target *target = &args->recorder.capture.target;
	if (!call->operands.count && target_is_command(target))
		return command_usage_error(&run_command, call,
					   error_hint(error_create(0, "nothing to profile"),
						      "give a command, as in 'dwell run -- make', "
						      "or a process with -p PID"));
	call->quiet = args->json; // All that matters is in the summary.
	SCOPED(results_deinit) struct results results = { .data_fd = -1 };
	struct error *err = prepare_results(args->folder, &results);
	if (err || (err = record(call, args, &results)))
		return err;
	return present(call, args, &results);
}

static void deinit(void *args)
{
	recorder_args_deinit(&((struct run_args *)args)->recorder);
}

const struct command_spec run_command = {
	.name = "run",
	.summary = "Profile a program, running and waiting, and say where its time went",
	.usage = "[OPTIONS] [-p PID] [-- COMMAND]",
	.description =
		"Records a command or a running process with whole stacks and waits. Then it prints "
		"a summary to standard error, and writes profile.html and perf.data; earlier ones "
		"are kept as .old.\n\n"
		"The command keeps standard input, standard output and the terminal, and its exit "
		"status is passed on. Under sudo it runs as the invoking user, who also owns the "
		"files.",
	.options = options,
	.args_size = sizeof(struct run_args),
	.defaults = &(const struct run_args){ .recorder.capture = { .stacks.method = STACKS_WHOLE,
								    .waits = true } },
	.runs_command = true,
	.run = run,
	.deinit = deinit,
};
