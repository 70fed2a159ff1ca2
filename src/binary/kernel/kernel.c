#include "binary/kernel/kernel.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "binary/elf/elf_file.h"
#include "binary/kernel/kallsyms_cache.h"

enum { MAX_NOTES_SIZE = 1 << 20 };

struct build_id kernel_running_build_id(const char *module)
{
	if (module && strchr(module, '/'))
		return (struct build_id){ 0 };
	SCOPED(memory_release)
	char *path = module ? string_printf("/sys/module/%.*s/notes/.note.gnu.build-id",
					    (int)strlen(module) - 2, module + 1) :
			      string_copy("/sys/kernel/notes");
	SCOPED(buffer_deinit) struct buffer notes = { 0 };
	error_destroy(file_read(path, MAX_NOTES_SIZE, &notes));
	return elf_notes_build_id(cursor_make(notes.bytes, notes.size, false), 4);
}

static const char *given_kallsyms(const struct search_path *search, const struct binary_desc *desc)
{
	return desc->in_guest ? search->settings.guest_kallsyms : search->settings.kallsyms;
}

bool kernel_has_given_kallsyms(const struct search_path *search, const struct binary_desc *desc)
{
	return given_kallsyms(search, desc);
}

static bool is_running(const struct search_path *search, const struct binary_desc *desc)
{
	if (search->settings.live)
		return true;
	struct build_id running = kernel_running_build_id(NULL);
	if (running.size && desc->build_id.size)
		return build_id_equal(&running, &desc->build_id);
	return search_is_same_release(search);
}

bool kernel_has_own_kallsyms(const struct search_path *search, const struct binary_desc *desc)
{
	return !given_kallsyms(search, desc) && !desc->in_guest && is_running(search, desc);
}

struct error *kernel_read_kallsyms(struct search_path *search, const struct binary_desc *desc,
				   struct buffer *text)
{
	const char *given = given_kallsyms(search, desc);
	if (given || kernel_has_own_kallsyms(search, desc))
		return file_read(given ?: "/proc/kallsyms", MAX_KALLSYMS_SIZE, text);

	SCOPED(fd_release)
	int fd = desc->in_guest ? search_open_in_guest(search, desc->pid, "/proc/kallsyms") :
				  search_open_cached(search, &desc->build_id, "kallsyms");
	if (fd >= 0)
		return file_read_fd(fd, MAX_KALLSYMS_SIZE, text);
	if (desc->in_guest)
		return error_hint(error_create(0, "the guest's kernel has no names"),
				  "pass a copy of its /proc/kallsyms with --guestkallsyms");
	return error_hint(
		error_create(0,
			     "the recorded kernel has no names: it is not the one that is running"),
		"pass a copy of its /proc/kallsyms with --kallsyms, or its image with --vmlinux");
}

struct error *kernel_load_kallsyms(struct search_path *search, const struct binary_desc *desc,
				   struct kallsyms *out)
{
	SCOPED(buffer_deinit) struct buffer text = { 0 };
	struct error *err = NULL;
	if (kernel_has_own_kallsyms(search, desc))
		err = kallsyms_load_cached(out);
	else if (!(err = kernel_read_kallsyms(search, desc, &text)))
		kallsyms_init(out, &text, desc->in_guest);
	if (err)
		return err;
	kallsyms_anchor(out, desc->anchor_name, desc->anchor_address);
	if (out->entries.count)
		return NULL;
	const char *given = given_kallsyms(search, desc);
	const char *path = given ? given : "/proc/kallsyms";
	if (!out->hidden)
		return error_hint(error_create(0, "%s lists no functions", path),
				  "it should be a copy of /proc/kallsyms, made with cat");
	err = error_create(0, "the kernel has no names: all addresses in %s are zero", path);
	if (given || desc->in_guest)
		return error_hint(err, "copy it as root: sudo cat /proc/kallsyms");
	return error_hint(err, "run as root, and with kernel.kptr_restrict below 2");
}

struct error *kernel_read_memory(uint64_t address, size_t size, struct buffer *out)
{
	SCOPED(fd_release) int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_create(errno, "cannot open /proc/kcore");
	Elf64_Ehdr header = { 0 };
	Elf64_Phdr segment;
	bool readable = pread(fd, &header, sizeof header, 0) == sizeof header;
	for (size_t i = 0; readable && i < header.e_phnum; i++) {
		off_t position = (off_t)(header.e_phoff + i * sizeof segment);
		if (pread(fd, &segment, sizeof segment, position) != sizeof segment ||
		    segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz)
			continue;
		position = (off_t)(segment.p_offset + (address - segment.p_vaddr));
		if (pread(fd, buffer_extend(out, size), size, position) == (ssize_t)size)
			return NULL;
		out->size -= size;
	}
	return error_create(0, "/proc/kcore has no code at %#jx", (uintmax_t)address);
}
