#include <errno.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/file.h"
#include "base/output_file.h"
#include "base/text.h"
#include "binary/search/cache_archive.h"
#include "cmd/shared/recorded_files.h"
#include "view/text/put.h"

struct archive_args {
	struct input_args input;
	bool with_recording, unpack;
	const char *excluded; // A file of build ids, or NULL.
};

#define ARG(field) offsetof(struct archive_args, field)

static const struct option_spec options[] = {
	{ 0, "all", ARG_FLAG, ARG(with_recording), "Pack the recording too" },
	{ 0, "unpack", ARG_FLAG, ARG(unpack),
	  "Put the files of an archive into the build-id cache" },
	{ 0, "exclude-buildids", ARG_PATH, ARG(excluded),
	  "Leave out the builds whose ids start the lines of this file" },
	{ 'f', "force", ARG_FLAG, ARG(input.pipeline.binaries.force),
	  "Read a recording that belongs to another user" },
	{ 0 },
};

static struct error *drop_excluded(const char *path, binary_vector *binaries)
{
	enum { MAX_LIST_SIZE = 64 << 20 };
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	struct error *err = file_read(path, MAX_LIST_SIZE, &text);
	if (err)
		return err;
	struct lines lines = lines_make(&text);
	for (char *line; (line = lines_next(&lines));) {
		struct build_id id;
		if (!build_id_parse(text_take_word(&line) ?: "", &id))
			return error_hint(
				error_create(0, "%s: line %zu has no build id", path, lines.number),
				"'dwell buildid-list' prints such lines");
		size_t kept = 0;
		vector_for_each(binary, binaries)
			if (!build_id_equal(binary_load_build_id(*binary), &id))
				binaries->items[kept++] = *binary;
		binaries->count = kept;
	}
	return NULL;
}

static struct error *add_file(void *writer, const struct cached_file *file, const void *bytes,
			      size_t size)
{
	return archive_add_cached(writer, file, bytes, size);
}

static struct error *pack_binaries(int fd, const char *path, const binary_vector *binaries,
				   struct notes *notes)
{
	SCOPED(archive_writer_release) struct archive_writer *writer = NULL;
	struct error *err = archive_writer_create(fd, path, &writer);
	vector_for_each(binary, binaries)
		err = err ? err : recorded_files_visit(*binary, notes, add_file, writer);
	return err ? err : archive_writer_finish(writer);
}

// The archive of the binaries lies inside, as perf has it.
static struct error *pack_all(int fd, const char *path, const char *recording,
			      const binary_vector *binaries, struct notes *notes)
{
	SCOPED(fd_release) int inner_fd = memfd_create(INNER_ARCHIVE, MFD_CLOEXEC);
	if (inner_fd < 0)
		return error_create(errno, "cannot create " INNER_ARCHIVE);
	SCOPED(fd_release) int recording_fd = -1;
	SCOPED(archive_writer_release) struct archive_writer *writer = NULL;
	struct error *err = file_open_regular(-1, recording, &recording_fd);
	if (err || (err = pack_binaries(inner_fd, INNER_ARCHIVE, binaries, notes)) ||
	    (err = archive_writer_create(fd, path, &writer)) ||
	    (err = archive_add_plain(writer, text_basename(recording), recording_fd)) ||
	    (err = archive_add_plain(writer, INNER_ARCHIVE, inner_fd)))
		return err;
	return archive_writer_finish(writer);
}

static char *name_with_host_and_time(void)
{
	struct utsname host = { 0 };
	uname(&host);
	char now[32];
	strftime(now, sizeof now, "%Y%m%d-%H%M%S",
		 localtime_r(&(time_t){ time(NULL) }, &(struct tm){ 0 }));
	return string_printf("perf.all-%s-%s.tar.bz2", host.nodename, now);
}

static struct error *pack(struct invocation *call, const struct archive_args *args,
			  const char *recording)
{
	SCOPED(input_close) struct input input = { 0 };
	SCOPED(vector_release) binary_vector binaries = { 0 };
	struct error *err = input_open(&input, &args->input, recording, call);
	if (err || (err = recorded_binaries_read(&input, false, &binaries)) ||
	    (args->excluded && (err = drop_excluded(args->excluded, &binaries))))
		return err;
	if (!binaries.count)
		return error_hint(error_create(0, "%s: there is no binary with a build id to pack",
					       recording),
				  "'dwell buildid-list' shows those that it names");
	SCOPED(memory_release)
	char *path = args->with_recording ? name_with_host_and_time() :
					    string_printf("%s.tar.bz2", recording);
	SCOPED(fd_release) int fd = -1;
	if ((err = output_file_create(path, NULL, &fd)))
		return err;
	err = args->with_recording ? pack_all(fd, path, recording, &binaries, call->notes) :
				     pack_binaries(fd, path, &binaries, call->notes);
	if (err) {
		unlink(path);
		return err;
	}
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	put_printable_line(&text, "Wrote %s. On the machine that reads the recording, run:", path);
	put_printable_line(&text, "  dwell archive --unpack %s", text_basename(path));
	fputs(buffer_text(&text), stdout);
	return NULL;
}

static struct error *find_only_archive(char **path)
{
	glob_t found = { 0 };
	size_t count = glob("perf*.tar.bz2", 0, NULL, &found) == 0 ? found.gl_pathc : 0;
	if (count == 1)
		*path = string_copy(found.gl_pathv[0]);
	globfree(&found);
	return count == 1 ? NULL :
			    error_hint(error_create(0, "%zu files here match perf*.tar.bz2", count),
				       "name the archive to unpack");
}

static struct error *unpack(struct invocation *call, const char *given)
{
	SCOPED(memory_release) char *found = NULL;
	SCOPED(memory_release) char *folder = NULL;
	size_t count = 0;
	struct error *err = given ? NULL : find_only_archive(&found);
	if (err || (err = build_id_cache_find(&folder)) ||
	    (err = archive_unpack(given ?: found, folder, call->notes, &count)))
		return err;
	if (!count)
		return error_create(0, "%s holds no files of a build-id cache", given ?: found);
	notes_add(call->notes, "%zu files are now in %s", count, folder);
	return NULL;
}

static struct error *run_archive(struct invocation *call, void *parsed)
{
	const struct archive_args *args = parsed;
	const char *file = call->operands.count ? call->operands.words[0] : NULL;
	if (call->operands.count > 1 || text_equal(file ?: "", "-"))
		return command_usage_error(&archive_command, call,
					   error_create(0, "name one file"));
	return args->unpack ? unpack(call, file) : pack(call, args, file ?: "perf.data");
}

const struct command_spec archive_command = {
	.name = "archive",
	.summary = "Pack the binaries of a recording for another machine",
	.usage = "[OPTIONS] [FILE]",
	.description =
		"Writes FILE.tar.bz2, with every binary that is in a stack of the recording FILE (default: "
		"perf.data), its debug file, and the kernel's symbols. dwell's own recordings carry their "
		"names, so they need this only for source lines, inlined functions and annotate.\n\n"
		"With --unpack, FILE is such an archive, from dwell or from perf.",
	.options = options,
	.args_size = sizeof(struct archive_args),
	.run = run_archive,
};
