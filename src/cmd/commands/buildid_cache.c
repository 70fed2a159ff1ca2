#include "base/file.h"
#include "base/text.h"
#include "binary/elf/elf_file.h"
#include "cmd/shared/recorded_files.h"
#include "view/text/put.h"

struct cache_args {
	string_vector add, remove, purge;
	bool list, purge_all;
	struct input_args missing;
};

#define ARG(field) offsetof(struct cache_args, field)

static const struct option_spec options[] = {
	{ 'a', "add", ARG_NAMES, ARG(add), "Copy these ELF files into the cache", "FILES" },
	{ 'u', "update", ARG_NAMES, ARG(add), "The same: an earlier copy is always replaced",
	  "FILES" },
	{ 'r', "remove", ARG_NAMES, ARG(remove), "Remove the builds that these files are",
	  "FILES" },
	{ 'p', "purge", ARG_NAMES, ARG(purge), "Remove every build that had one of these paths",
	  "FILES" },
	{ 'P', "purge-all", ARG_FLAG, ARG(purge_all), "Remove every build" },
	{ 'l', "list", ARG_FLAG, ARG(list), "Print the id and the path of each build" },
	{ 'M', "missing", ARG_PATH, ARG(missing.path),
	  "Print the builds of this recording that the cache lacks" },
	{ 'f', "force", ARG_FLAG, ARG(missing.pipeline.binaries.force),
	  "Read a recording that belongs to another user" },
	{ 'v', "verbose", ARG_IGNORED, 0, "Notes are always shown" },
	{ 'k', "kcore", ARG_REFUSED, 0, "give annotate the kernel's image with --vmlinux" },
	{ 0, "debuginfod", ARG_REFUSED, 0,
	  "reports fetch debug files when DEBUGINFOD_URLS is set" },
	{ 0, "target-ns", ARG_REFUSED, 0, "give /proc/PID/root/PATH" },
	{ 0 },
};

static struct error *open_binary(const char *path, struct elf_file **out)
{
	SCOPED(fd_release) int fd = -1;
	struct error *err = file_open_regular(-1, path, &fd);
	if (err || (err = elf_file_create(fd, path, false, out)))
		return err;
	return (*out)->build_id.size ? NULL :
				       error_hint(error_create(0, "%s has no build id", path),
						  "link it with -Wl,--build-id");
}

// As it is in recordings, also if the file is gone. The caller frees it.
static char *whole_path(const char *path)
{
	char *whole = realpath(path, NULL);
	SCOPED(memory_release) char *here = whole || strchr("/[", *path) ? NULL : getcwd(NULL, 0);
	return whole ?: here ? string_printf("%s/%s", here, path) : string_copy(path);
}

static struct error *add_file(const char *folder, const char *path)
{
	SCOPED(elf_file_release) struct elf_file *elf = NULL;
	struct error *err = open_binary(path, &elf);
	if (err)
		return err;
	SCOPED(memory_release) char *whole = whole_path(path);
	// What objcopy --only-keep-debug leaves has the same id, and must not replace the code.
	bool is_debug_file =
		elf_file_section(elf, ".debug_info") && !elf_file_section(elf, ".text");
	struct cached_file file = { elf->build_id, whole, is_debug_file ? "debug" : "elf" };
	return build_id_cache_store_bytes(folder, &file, elf->bytes, elf->size);
}

// Removes the builds with this id or this path, or all if both are NULL.
static struct error *remove_builds(const char *folder, const struct build_id *id, const char *path,
				   size_t *count)
{
	SCOPED(cache_entries_deinit) cache_entry_vector entries = { 0 };
	build_id_cache_list(folder, &entries);
	struct error *err = NULL;
	vector_for_each(entry, &entries) {
		if ((id && !build_id_equal(id, &entry->id)) ||
		    (path && !text_equal(path, entry->path)))
			continue;
		err = error_first(err, build_id_cache_remove(folder, entry));
		++*count;
	}
	return err;
}

static struct error *remove_file(const char *folder, const char *path, bool by_path,
				 struct notes *notes)
{
	SCOPED(elf_file_release) struct elf_file *elf = NULL;
	SCOPED(memory_release) char *whole = by_path ? whole_path(path) : NULL;
	size_t count = 0;
	struct error *err = by_path ? NULL : open_binary(path, &elf);
	if (!err)
		err = remove_builds(folder, elf ? &elf->build_id : NULL, whole, &count);
	if (!err && !count)
		notes_add(notes, "%s was not in the cache", path);
	return err;
}

static void print_build(const struct build_id *id, const char *path)
{
	SCOPED(buffer_deinit) struct buffer line = { 0 };
	put_printable_line(&line, "%s %s", build_id_format(id).text, path);
	fputs(buffer_text(&line), stdout);
}

static struct error *print_missing(const struct cache_args *args, const cache_entry_vector *entries,
				   struct invocation *call)
{
	SCOPED(input_close) struct input input = { 0 };
	SCOPED(vector_release) binary_vector binaries = { 0 };
	struct error *err = input_open(&input, &args->missing, NULL, call);
	if (!err)
		err = recorded_binaries_read(&input, false, &binaries);
	vector_for_each(binary, &binaries) {
		bool is_cached = false;
		vector_for_each(entry, entries)
			is_cached |= build_id_equal(&entry->id, binary_load_build_id(*binary));
		if (!is_cached)
			print_build(binary_load_build_id(*binary), binary_desc(*binary)->path);
	}
	return err;
}

// A file that fails does not keep the others from their turn.
static struct error *change(const struct cache_args *args, const char *folder, struct notes *notes)
{
	struct error *err =
		args->purge_all ? remove_builds(folder, NULL, NULL, &(size_t){ 0 }) : NULL;
	vector_for_each(path, &args->purge)
		err = error_first(err, remove_file(folder, *path, true, notes));
	vector_for_each(path, &args->remove)
		err = error_first(err, remove_file(folder, *path, false, notes));
	vector_for_each(path, &args->add)
		err = error_first(err, add_file(folder, *path));
	return err;
}

static struct error *run_buildid_cache(struct invocation *call, void *parsed)
{
	const struct cache_args *args = parsed;
	if (!args->add.count && !args->remove.count && !args->purge.count && !args->purge_all &&
	    !args->list && !args->missing.path)
		return command_usage_error(
			&buildid_cache_command, call,
			error_create(0, "give one of -a, -r, -p, -P, -l and -M"));
	SCOPED(memory_release) char *folder = NULL;
	struct error *err = build_id_cache_find(&folder);
	if (err || (err = change(args, folder, call->notes)))
		return err;
	SCOPED(cache_entries_deinit) cache_entry_vector entries = { 0 };
	build_id_cache_list(folder, &entries);
	vector_for_each(entry, &entries)
		if (args->list)
			print_build(&entry->id, entry->path);
	return args->missing.path ? print_missing(args, &entries, call) : NULL;
}

const struct command_spec buildid_cache_command = {
	.name = "buildid-cache",
	.summary = "Keep copies of binaries by their build ids",
	.usage = "[OPTIONS]",
	.description =
		"Changes perf's build-id cache: ~/.debug, or the folder of 'dwell --buildid-dir'. Both tools "
		"look there for a binary that has since been rebuilt or deleted. Several files are "
		"separated by commas.",
	.options = options,
	.args_size = sizeof(struct cache_args),
	.no_operands = true,
	.run = run_buildid_cache,
};
