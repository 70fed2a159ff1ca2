#include "binary/search/search.h"

#include <sys/auxv.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <zlib.h>

#include "base/file.h"
#include "base/text.h"
#include "binary/search/debuginfod.h"
#include "binary/search/process_files.h"

#define DEBUG_FOLDER "/usr/lib/debug"

// Each open file is a mapping, of which a process may have 65,530.
enum { MAX_OPEN_FILES = 30000 };
// A mapping changes with its file, so while recording, small files that changed lately are copied.
enum { MAX_COPIED_FILE = 4 << 20, MAX_COPIED_BYTES = 32 << 20 };
enum { MAX_DESCRIPTORS_TRIED = 4096 };

// One search for one file. Each try_ function does nothing once that has been found.
struct hunt {
	struct search_path *search;
	const struct binary_desc *desc;
	struct build_id id; // Of the file that is wanted, if known.
	bool wants_debug; // It is to have symbols or debug information, rather than code.
	bool has_checksum; // Stands in for the build id.
	uint32_t checksum;
	int process_root; // Tried before all else, or -1.
	struct elf_file *found;
	struct error *complaint; // About the first file that was turned down.
};

static void complain(struct hunt *hunt, struct error *err)
{
	hunt->complaint = error_first(hunt->complaint, err);
}

static bool is_other_inode(const struct hunt *hunt, const struct stat *status)
{
	const struct binary_desc *desc = hunt->desc;
	// overlayfs may keep a number of its own in the upper half.
	if (hunt->wants_debug || hunt->id.size || !desc->inode ||
	    (uint32_t)status->st_ino == (uint32_t)desc->inode)
		return false;
	if (hunt->search->settings.live)
		return true;
	// On another machine or file system, the number says nothing.
	const char *recorded_on = hunt->search->recording->host.hostname;
	struct utsname here;
	return status->st_dev == makedev(desc->major, desc->minor) &&
	       !hunt->search->settings.symfs &&
	       (!recorded_on || (uname(&here) == 0 && text_equal(here.nodename, recorded_on)));
}

static bool has_debug_sections(const struct elf_file *file)
{
	return elf_file_section_of_type(file, SHT_SYMTAB) ||
	       elf_file_section(file, ".debug_info") || elf_file_section(file, ".debug_info.dwo") ||
	       elf_file_section(file, ".debug_str") || elf_file_section(file, ".debug_frame");
}

static void offer(struct hunt *hunt, struct elf_file *candidate)
{
	SCOPED(elf_file_release) struct elf_file *file = candidate;
	if (hunt->id.size && !build_id_equal(&hunt->id, &file->build_id)) {
		complain(hunt,
			 error_create(0, "%s is not used: its build id is %s, not %s", file->path,
				      file->build_id.size ? build_id_format(&file->build_id).text :
							    "missing",
				      build_id_format(&hunt->id).text));
	} else if (!hunt->id.size && hunt->has_checksum &&
		   crc32_z(0, file->bytes, file->size) != hunt->checksum) {
		complain(hunt, error_create(0, "%s is not used: it is for another build of %s",
					    file->path, hunt->desc->path));
	} else if (!hunt->wants_debug || has_debug_sections(file)) {
		file->notes = hunt->search->notes;
		hunt->search->open_files++;
		hunt->search->copied_bytes += file->copy.size;
		hunt->found = TAKE(file);
	}
}

// Closes the descriptor, which may be -1.
static void try_descriptor(struct hunt *hunt, int descriptor, const char *path)
{
	SCOPED(fd_release) int fd = descriptor;
	struct search_path *search = hunt->search;
	struct stat status;
	if (fd < 0 || hunt->found || fstat(fd, &status) != 0)
		return;
	if (search->open_files >= MAX_OPEN_FILES) {
		notes_add(search->notes, "only %d binaries can be open at one time",
			  MAX_OPEN_FILES);
		return;
	}
	if (is_other_inode(hunt, &status)) {
		complain(hunt, error_create(0, "%s is not used: it has been replaced", path));
		return;
	}
	bool copy = search->settings.live && status.st_size <= MAX_COPIED_FILE &&
		    changed_lately(status.st_mtime) &&
		    search->copied_bytes + status.st_size <= MAX_COPIED_BYTES;
	struct elf_file *file;
	struct error *err = elf_file_create(fd, path, copy, &file);
	if (!err)
		offer(hunt, file);
	else if (hunt->id.size) // Otherwise it may never have been an ELF file.
		complain(hunt, err);
	else
		error_destroy(err);
}

PRINTF_LIKE(2, 3) static void try_path(struct hunt *hunt, const char *fmt, ...)
{
	if (hunt->found)
		return;
	va_list args;
	va_start(args, fmt);
	SCOPED(memory_release) char *path = string_vprintf(fmt, args);
	va_end(args);
	if (hunt->process_root >= 0)
		try_descriptor(hunt, open_if_regular(hunt->process_root, path), path);
	if (hunt->desc->in_guest)
		try_descriptor(hunt, search_open_in_guest(hunt->search, hunt->desc->pid, path),
			       path);
	if (!hunt->found && (!hunt->desc->in_guest || hunt->id.size))
		try_descriptor(hunt, search_open(hunt->search, path), path);
}

static void try_build_id_folder(struct hunt *hunt, const char *suffix)
{
	if (!hunt->id.size)
		return;
	SCOPED(memory_release) char *path = build_id_path(DEBUG_FOLDER, &hunt->id, suffix);
	try_path(hunt, "%s", path);
}

static void try_cache(struct hunt *hunt, const char *name)
{
	if (!hunt->found)
		try_descriptor(hunt, search_open_cached(hunt->search, &hunt->id, name),
			       hunt->desc->path);
}

// Never while recording: samples would be lost during a download.
static void try_server(struct hunt *hunt)
{
	struct search_path *search = hunt->search;
	if (hunt->found || !hunt->id.size || search->settings.live || search->server_failed)
		return;
	SCOPED(memory_release) char *path = NULL;
	struct error *err = debuginfod_fetch(&hunt->id, hunt->wants_debug, search->notes, &path);
	if (err) // Each further try might take a whole timeout.
		search->server_failed = true;
	notes_add_error(search->notes, err);
	if (path)
		try_descriptor(hunt, open_if_regular(-1, path), path);
}

static struct hunt hunt_start(struct search_path *search, const struct binary_desc *desc)
{
	bool running = search->settings.live && desc->kind == BINARY_ELF && !desc->in_guest;
	return (struct hunt){ .search = search,
			      .desc = desc,
			      .id = desc->build_id,
			      .process_root = running ? process_open_root(desc->pid) : -1 };
}

static struct elf_file *hunt_end(struct hunt *hunt)
{
	fd_release(&hunt->process_root);
	notes_add_error(hunt->found ? NULL : hunt->search->notes, hunt->complaint);
	return hunt->found;
}

static bool is_wanted_link(const struct hunt *hunt, int folder, const char *name)
{
	struct stat status;
	return fstatat(folder, name, &status, 0) == 0 && S_ISREG(status.st_mode) &&
	       (hunt->id.size || (hunt->desc->inode && !is_other_inode(hunt, &status)));
}

// The kernel's links to what a process has mapped or open lead to files that have no name any more.
static void try_links(struct hunt *hunt)
{
	const struct binary_desc *desc = hunt->desc;
	SCOPED(fd_release) int folder = hunt->found ? -1 : process_open_folder(desc->pid);
	if (folder < 0)
		return;
	SCOPED(string_vector_deinit) string_vector links = { 0 }, descriptors = { 0 };
	vector_push(&links, string_printf("map_files/%jx-%jx", (uintmax_t)desc->start,
					  (uintmax_t)(desc->start + desc->size)));
	vector_push(&links, string_copy("exe")); // This and the rest need no privileges.
	SCOPED(memory_release) char *fd_folder = string_printf("/proc/self/fd/%d/fd", folder);
	if (text_starts_with(desc->path, "/memfd:"))
		error_destroy(file_list_folder(fd_folder, &descriptors));
	for (size_t i = 0; i < MIN(descriptors.count, MAX_DESCRIPTORS_TRIED); i++)
		vector_push(&links, string_printf("fd/%s", descriptors.items[i]));

	struct error *about_path = TAKE(hunt->complaint);
	vector_for_each(link, &links) {
		SCOPED(memory_release)
		char *path = string_printf("/proc/self/fd/%d/%s", folder, *link);
		if (!hunt->found && is_wanted_link(hunt, folder, *link))
			try_descriptor(hunt, open_if_regular(-1, path), desc->path);
	}
	error_destroy(hunt->complaint);
	hunt->complaint = about_path;
}

static int path_length(const char *path)
{
	static const char deleted[] = " (deleted)";
	return (int)(strlen(path) - (text_ends_with(path, deleted) ? strlen(deleted) : 0));
}

static void try_own_path(struct hunt *hunt)
{
	const char *path = hunt->desc->path;
	// Whatever has a deleted file's name now is another file, unless its build id says
	// otherwise.
	if (*path == '/')
		try_path(hunt, "%.*s", hunt->id.size ? path_length(path) : (int)strlen(path), path);
	if (hunt->process_root >= 0)
		try_links(hunt);
}

static void try_own_vdso(struct hunt *hunt)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes the address as a number.
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	bool is_32_bit = hunt->desc->start <= UINT32_MAX;
	if (!header || hunt->desc->in_guest ||
	    (!hunt->id.size && (is_32_bit || !search_is_same_release(hunt->search))))
		return;
	SCOPED(buffer_deinit) struct buffer bytes = { 0 };
	buffer_put(&bytes, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	struct elf_file *file;
	SCOPED(error_release) struct error *err = elf_file_from_buffer(&bytes, "[vdso]", &file);
	if (!err)
		offer(hunt, file);
}

static void try_vmlinux(struct hunt *hunt)
{
	const struct binary_settings *settings = &hunt->search->settings;
	const char *given = hunt->desc->in_guest ? settings->guest_vmlinux : settings->vmlinux;
	if (given) {
		int fd = -1;
		struct elf_file *file;
		struct error *err = file_open_regular(-1, given, &fd);
		if (!err && !(err = elf_file_create(fd, given, false, &file)))
			offer(hunt, file);
		fd_release(&fd);
		notes_add_error(hunt->search->notes, error_first(err, TAKE(hunt->complaint)));
	}
	const char *release = hunt->search->recording->host.os_release;
	if (!hunt->id.size || !release)
		return;
	try_path(hunt, "/boot/vmlinux-%s", release);
	try_path(hunt, DEBUG_FOLDER "/boot/vmlinux-%s", release);
	try_path(hunt, DEBUG_FOLDER "/lib/modules/%s/vmlinux", release);
	try_path(hunt, "/lib/modules/%s/build/vmlinux", release);
}

struct elf_file *search_running_image(struct search_path *search, const struct binary_desc *desc)
{
	struct hunt hunt = hunt_start(search, desc);
	try_own_path(&hunt);
	// It matters only if the binary turns out to be sampled.
	error_destroy(TAKE(hunt.complaint));
	return hunt_end(&hunt);
}

struct elf_file *search_image(struct search_path *search, const struct binary_desc *desc)
{
	struct hunt hunt = hunt_start(search, desc);
	if (desc->kind == BINARY_KERNEL)
		try_vmlinux(&hunt);
	else if (desc->kind == BINARY_VDSO)
		try_own_vdso(&hunt);
	else
		try_own_path(&hunt);
	if (search->settings.symfs && desc->kind == BINARY_ELF && hunt.id.size)
		try_path(&hunt, "/%s", text_basename(desc->path));
	try_cache(&hunt, desc->kind == BINARY_VDSO ? "vdso" : "elf");
	try_build_id_folder(&hunt, "");
	if (desc->kind == BINARY_KERNEL) { // Its debug file is a whole vmlinux.
		hunt.wants_debug = true;
		try_build_id_folder(&hunt, ".debug");
	}
	try_server(&hunt);
	return hunt_end(&hunt);
}

static int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? (int)(slash - path) : 0;
}

static void try_debug_link(struct hunt *hunt, const struct elf_file *image)
{
	struct cursor c = elf_file_cursor(image, elf_file_section(image, ".gnu_debuglink"));
	const char *name = cursor_string(&c), *path = hunt->desc->path;
	cursor_take(&c, 3 - strlen(name) % 4, 1);
	hunt->checksum = cursor_u32(&c);
	hunt->has_checksum = !c.failed;
	if (c.failed || strchr(name, '/'))
		return;
	try_path(hunt, "%.*s/%s", folder_length(path), path, name);
	try_path(hunt, "%.*s/.debug/%s", folder_length(path), path, name);
	try_path(hunt, DEBUG_FOLDER "%.*s/%s", folder_length(path), path, name);
}

struct elf_file *search_debug_file(struct search_path *search, const struct binary_desc *desc,
				   const struct elf_file *image)
{
	struct hunt hunt = hunt_start(search, desc);
	hunt.wants_debug = true;
	if (image)
		hunt.id = image->build_id;
	try_build_id_folder(&hunt, ".debug");
	try_debug_link(&hunt, image);
	if (hunt.id.size && *desc->path == '/') {
		try_path(&hunt, DEBUG_FOLDER "%.*s.debug", path_length(desc->path), desc->path);
		try_path(&hunt, DEBUG_FOLDER "%.*s", path_length(desc->path), desc->path);
		try_path(&hunt, "%.*s.debug", path_length(desc->path), desc->path);
	}
	try_cache(&hunt, "debug");
	if (!elf_file_section_of_type(image, SHT_SYMTAB)) // It may have been stripped since.
		try_cache(&hunt, "elf");
	try_server(&hunt);
	return hunt_end(&hunt);
}

struct elf_file *search_shared_debug_file(struct search_path *search,
					  const struct binary_desc *desc,
					  const struct elf_file *file)
{
	struct build_id id;
	const char *name = elf_file_shared_link(file, &id);
	if (!name)
		return NULL;
	struct hunt hunt = hunt_start(search, desc);
	hunt.wants_debug = true;
	hunt.id = id;
	SCOPED(memory_release) char *path = path_from(file->path, name);
	try_path(&hunt, "%s", path);
	try_build_id_folder(&hunt, ".debug");
	// A relative name counts from where the file lies, not from the link by which it was found.
	const char *in_debug_folder = strstr(name, "/.dwz/");
	if (in_debug_folder)
		try_path(&hunt, DEBUG_FOLDER "%s", in_debug_folder);
	try_server(&hunt);
	return hunt_end(&hunt);
}

struct elf_file *search_split_debug_file(struct search_path *search, const struct binary_desc *desc,
					 const char *path)
{
	struct hunt hunt = hunt_start(search, desc);
	hunt.wants_debug = true;
	hunt.id = (struct build_id){ 0 };
	try_path(&hunt, "%s", path);
	return hunt_end(&hunt);
}

void search_close(struct search_path *search, struct elf_file *file)
{
	if (!file)
		return;
	search->open_files--;
	search->copied_bytes -= file->copy.size;
	elf_file_destroy(file);
}
