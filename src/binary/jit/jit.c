#include "binary/jit/jit.h"

#include "base/file.h"
#include "base/mapped_file.h"
#include "base/units.h"
#include "binary/search/process_files.h"

enum { MAX_MAP_SIZE = 1 << 30, MAX_HELD_ROOTS = 128 };
// Samples are older than this by the time they are named, so their code is never missed.
#define REFRESH_NS (2 * NS_PER_MS)

struct followed_file {
	char *path; // NULL if there is none, or it was refused.
	uint64_t position; // What lies before has been read.
};

struct jit {
	struct search_path *search;
	int32_t pid;
	uid_t uid; // Of a running process; otherwise root's.
	bool in_container;
	bool has_recorded; // The recording carries names, so a map that is refused is no loss.
	int root_fd; // A container's, held so that its files outlast the process; or -1.
	struct followed_file map, dump;
	uint64_t read_ns; // 0 before the first reading.
	struct jit_names names;
};

struct jit *jit_create(struct search_path *search, int32_t pid)
{
	struct jit *jit = NEW(struct jit);
	struct process_identity identity = { .inner_pid = pid };
	SCOPED(fd_release) int root_fd = search->settings.live ? process_open_root(pid) : -1;
	if (root_fd >= 0)
		process_identify(pid, &identity);
	*jit = (struct jit){ .search = search,
			     .pid = pid,
			     .uid = identity.uid,
			     .in_container = root_fd >= 0 && !is_own_root(root_fd),
			     .root_fd = -1 };
	if (jit->in_container && search->held_roots < MAX_HELD_ROOTS) {
		jit->root_fd = fd_take(&root_fd);
		search->held_roots++;
	}
	jit->map.path = string_printf("/tmp/perf-%d.map", identity.inner_pid);
	return jit;
}

void jit_destroy(struct jit *jit)
{
	if (!jit)
		return;
	jit->search->held_roots -= jit->root_fd >= 0;
	fd_release(&jit->root_fd);
	jit_names_deinit(&jit->names);
	free(jit->map.path);
	free(jit->dump.path);
	free(jit);
}

void jit_set_dump(struct jit *jit, const char *path)
{
	if (jit->dump.path)
		return;
	jit->dump = (struct followed_file){ string_copy(path) };
	jit->read_ns = 0;
}

void jit_add_recorded(struct jit *jit, const struct symbol *symbol, uint64_t time_ns)
{
	jit_names_add_recorded(&jit->names, symbol, time_ns);
	jit->has_recorded = true;
}

static int open_path(const struct jit *jit, const char *path)
{
	if (jit->in_container) {
		SCOPED(fd_release)
		int root_fd = jit->root_fd < 0 ? process_open_root(jit->pid) : -1;
		int root = MAX(root_fd, jit->root_fd);
		return root < 0 ? -1 : open_if_regular(root, path);
	}
	int fd = search_open(jit->search, path);
	// A map's path is dwell's own making, so it may be read outside --symfs, as perf does.
	bool may_leave = jit->search->settings.symfs && path == jit->map.path;
	return fd < 0 && may_leave ? open_if_regular(-1, path) : fd;
}

static void refuse(struct jit *jit, struct followed_file *file, struct error *err)
{
	notes_add_error(jit->search->notes, error_wrap(err, "%s", file->path));
	free(TAKE(file->path));
}

// -1 unless the file is there, may be trusted, and has something new.
static int open_if_grown(struct jit *jit, struct followed_file *file)
{
	SCOPED(fd_release) int fd = file->path ? open_path(jit, file->path) : -1;
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return -1;
	// A process may say what it likes about its own code.
	if (!file_is_trusted(&status) && status.st_uid != jit->uid &&
	    !jit->search->settings.force) {
		struct error *err =
			jit->has_recorded ?
				NULL :
				error_create(0, "not used, as it belongs to neither you nor root");
		refuse(jit, file, error_hint(err, "report -f reads it all the same"));
		return -1;
	}
	return (uint64_t)status.st_size > file->position ? fd_take(&fd) : -1;
}

static void read_map(struct jit *jit)
{
	SCOPED(fd_release) int fd = open_if_grown(jit, &jit->map);
	if (fd < 0)
		return;
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	off_t size = lseek(fd, 0, SEEK_END);
	lseek(fd, (off_t)jit->map.position, SEEK_SET);
	struct error *err =
		size > MAX_MAP_SIZE ?
			error_create(0, "larger than the limit of %d bytes", MAX_MAP_SIZE) :
			file_read_fd(fd, MAX_MAP_SIZE, &text);
	if (err) {
		refuse(jit, &jit->map, err);
		return;
	}
	// A running process may be in the middle of a line.
	while (jit->search->settings.live && text.size && text.bytes[text.size - 1] != '\n')
		text.size--;
	jit->map.position += text.size;
	jit_names_read_map(&jit->names, &text);
}

static void read_dump(struct jit *jit)
{
	SCOPED(fd_release) int fd = open_if_grown(jit, &jit->dump);
	if (fd < 0)
		return;
	SCOPED(mapped_file_deinit) struct mapped_file file = { 0 };
	struct error *err = mapped_file_init(&file, fd);
	if (!err)
		err = jit_names_read_dump(&jit->names, file.bytes, file.size, &jit->dump.position);
	if (err)
		refuse(jit, &jit->dump, err);
}

const struct jit_names *jit_names(struct jit *jit)
{
	if (!jit->read_ns ||
	    (jit->search->settings.live && monotonic_ns() - jit->read_ns > REFRESH_NS)) {
		jit->read_ns = monotonic_ns();
		read_map(jit);
		read_dump(jit);
	}
	return &jit->names;
}

struct error *jit_read_code(struct jit *jit, uint64_t offset, size_t size, struct buffer *out)
{
	const struct jit_function *function = jit_names_function(jit_names(jit), offset);
	SCOPED(fd_release)
	int fd = function && jit->dump.path ? open_path(jit, jit->dump.path) : -1;
	if (fd < 0)
		return error_hint(error_create(0, "the code that process %d generated was not kept",
					       jit->pid),
				  "have its runtime write a jitdump, as node --perf-prof does");
	uint64_t distance =
		jit_names_address(&jit->names, offset) - jit_names_address(&jit->names, function->symbol->start);
	size = MIN(size, function->symbol->size - distance);
	if (pread(fd, buffer_extend(out, size), size,
		  (off_t)(function->code_position + distance)) == (ssize_t)size)
		return NULL;
	out->size -= size;
	return error_create(0, "%s has changed", jit->dump.path);
}
