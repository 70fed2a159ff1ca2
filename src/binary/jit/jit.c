#include "binary/jit/jit.h"

#include "base/file.h"
#include "base/mapped_file.h"
#include "base/units.h"
#include "binary/jit/jit_names.h"
#include "binary/kind.h"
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

static void init(struct binary *binary)
{
	struct search_path *search = binary->files.search;
	int32_t pid = binary->desc.pid;
	struct jit *jit = binary->state = NEW(struct jit);
	binary->name = string_printf("[JIT] tid %d", pid);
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
}

static void drop_root(struct jit *jit)
{
	jit->search->held_roots -= jit->root_fd >= 0;
	fd_release(&jit->root_fd);
	jit->root_fd = -1;
}

static void deinit(struct binary *binary)
{
	struct jit *jit = binary->state;
	drop_root(jit);
	jit_names_deinit(&jit->names);
	free(jit->map.path);
	free(jit->dump.path);
	free(jit);
}

void jit_set_dump(struct binary *binary, const char *path)
{
	struct jit *jit = binary->state;
	if (jit->dump.path)
		return;
	jit->dump = (struct followed_file){ string_copy(path) };
	jit->read_ns = 0;
}

static void add_recorded(struct binary *binary, const struct symbol *symbol, uint64_t time_ns)
{
	struct jit *jit = binary->state;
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

// For a running process, the names are at most a few milliseconds old.
static const struct jit_names *jit_names(struct jit *jit)
{
	if (!jit->read_ns ||
	    (jit->search->settings.live && monotonic_ns() - jit->read_ns > REFRESH_NS)) {
		jit->read_ns = monotonic_ns();
		read_map(jit);
		read_dump(jit);
	}
	return &jit->names;
}

static void close_files(struct binary *binary)
{
	struct jit *jit = binary->state;
	if (jit->root_fd >= 0)
		jit_names(jit);
	drop_root(jit);
}

static const struct symbol *find_symbol(struct binary *binary, uint64_t offset)
{
	return jit_names_symbol(jit_names(binary->state), offset);
}

static size_t find_places(struct binary *binary, uint64_t offset, bool with_lines,
			  struct source_place *out)
{
	const struct jit_names *names = jit_names(binary->state);
	const struct jit_line *line = jit_names_line(names, offset);
	if (line)
		*out = (struct source_place){ jit_names_symbol(names, offset)->name, line->file,
					      line->line };
	return line != NULL;
}

static uint64_t address_of(struct binary *binary, uint64_t offset)
{
	return jit_names_address(&((struct jit *)binary->state)->names, offset);
}

static uint64_t offset_at(struct binary *binary, uint64_t address, uint64_t time_ns)
{
	return jit_names_offset(jit_names(binary->state), address, time_ns);
}

static struct error *read_code(struct binary *binary, uint64_t offset, size_t size,
			       struct buffer *out)
{
	struct jit *jit = binary->state;
	const struct jit_function *function = jit_names_function(jit_names(jit), offset);
	SCOPED(fd_release)
	int fd = function && jit->dump.path ? open_path(jit, jit->dump.path) : -1;
	if (fd < 0)
		return error_hint(error_create(0, "the code that process %d generated was not kept",
					       jit->pid),
				  "have its runtime write a jitdump, as node --perf-prof does");
	uint64_t distance =
		address_of(binary, offset) - address_of(binary, function->symbol->start);
	size = MIN(size, function->symbol->size - distance);
	if (pread(fd, buffer_extend(out, size), size,
		  (off_t)(function->code_position + distance)) == (ssize_t)size)
		return NULL;
	out->size -= size;
	return error_create(0, "%s has changed", jit->dump.path);
}

const struct binary_ops jit_binary_ops = {
	.init = init,
	.deinit = deinit,
	.close = close_files,
	.add_recorded = add_recorded,
	.find_symbol = find_symbol,
	.find_places = find_places,
	.elf_vaddr = address_of,
	.offset_at = offset_at,
	.read_code = read_code,
};
