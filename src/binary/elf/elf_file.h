// An ELF file in memory, with its headers read. It holds no descriptor, so it can still be read
// when the file is deleted. One thread at a time may use it.
#pragma once

#include <gelf.h>

#include "base/buffer.h"
#include "base/containers/arena.h"
#include "base/mapped_file.h"
#include "base/notes.h"
#include "format/recording.h"
#include "unwind/cfi.h"

struct elf_section {
	const char *name;
	GElf_Shdr header;
	struct buffer plain; // The contents of a compressed one, once they were asked for.
};

struct elf_file {
	char *path; // Where it was found, for messages.
	Elf *elf;
	GElf_Ehdr header;
	enum arch arch;
	struct build_id build_id;
	VECTOR(GElf_Phdr) segments;
	VECTOR(struct elf_section) sections; // By index.
	// It has no section headers. `sections` has what the segments give, under other indexes.
	bool sections_are_inferred;
	const uint8_t *bytes;
	size_t size;
	struct notes *notes; // Hears of damaged sections. May be NULL.

	struct mapped_file mapping;
	struct buffer copy; // Holds the bytes, if the mapping does not.
	struct arena names;
};

// The file may be compressed as a whole, as modules are. With `copy` its bytes are read at once,
// and survive its being overwritten too. The caller keeps fd.
struct error *elf_file_create(int fd, const char *path, bool copy, struct elf_file **out);
// Takes over the buffer's bytes.
struct error *elf_file_from_buffer(struct buffer *bytes, const char *path, struct elf_file **out);
void elf_file_destroy(struct elf_file *file);
DEFINE_RELEASE(elf_file)

// False if the file was truncated, or overwritten by another build, since it was opened.
bool elf_file_is_intact(const struct elf_file *file);

// NULL unless the section has contents. ".debug_x" also finds ".zdebug_x". Accept a NULL file.
struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
// Decompressed, and as lasting as the file. Empty if `section` is NULL or damaged.
struct unwind_bytes elf_file_contents(const struct elf_file *file, struct elf_section *section);
struct cursor elf_file_cursor(const struct elf_file *file, struct elf_section *section);
// A section as it lies in the file, less the header of a compressed one.
struct stored_section {
	struct cursor bytes;
	uint64_t plain_size;
	bool is_compressed;
};
struct stored_section elf_file_stored(const struct elf_file *file,
				      const struct elf_section *section);
// A section as libelf gives it, for gelf_getsym and its kin; or NULL.
Elf_Data *elf_file_data(const struct elf_file *file, const struct elf_section *section);

// The first segment of a type, and the loaded one around an address; or NULL.
const GElf_Phdr *elf_file_segment_of_type(const struct elf_file *file, uint32_t type);
const GElf_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t elf_vaddr);
// What the file has for an address, up to the end of its segment. Empty if nothing.
struct unwind_bytes elf_file_loaded_bytes(const struct elf_file *file, uint64_t elf_vaddr);
// Between file offsets and addresses, in loaded segments. For a separate debug file, the offsets
// are those of the file that it belongs to.
bool elf_file_vaddr(const struct elf_file *file, uint64_t file_offset, uint64_t *elf_vaddr);
bool elf_file_offset(const struct elf_file *file, uint64_t elf_vaddr, uint64_t *file_offset);

// The name of the file to which dwz has moved the debug information that this one shares with
// others, and the build id that it has; or NULL.
const char *elf_file_shared_link(const struct elf_file *file, struct build_id *id);

// Looks through ELF notes, as in /sys/kernel/notes. The size is 0 if there is none.
struct build_id elf_notes_build_id(struct cursor notes, size_t alignment);
