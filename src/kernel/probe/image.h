// What a probe is put in: the running kernel, or one ELF file.
//
// Addresses are those of its debug information: the file's own, and for the kernel vmlinux's, or
// the running ones where there is no vmlinux.
#pragma once

#include "base/containers/arena.h"
#include "binary/binary_set.h"
#include "binary/dwarf/dwarf_view.h"
#include "binary/dwarf/source_files.h"

// Strings may be NULL, and must outlive the image.
struct image_settings {
	const char *path; // NULL for the kernel.
	const char *module; // Only this one of the kernel's.
	const char *vmlinux, *symfs, *source_folder;
};

struct image_symbol {
	const char *name;
	const char *module; // Or NULL.
	uint64_t vaddr, size; // The size is 0 if unknown.
	bool is_function;
	bool is_indirect; // It only chooses the function that does the work.
};

struct image {
	char *path; // Whole; NULL for the kernel.
	const char *module;
	enum arch arch;
	const struct elf_file *file; // NULL for a kernel without vmlinux.
	Dwarf *dwarf; // Or NULL.
	VECTOR(struct image_symbol) symbols; // By address.
	struct binary *binary;
	struct source_files *sources;
	struct notes *notes;

	uint64_t text_start, text_end; // The kernel's, without modules.
	int alias_fd; // Stands in for a path that the kernel could not parse; or -1.
	struct arena names;
	struct binary_settings binary_settings;
	struct source_settings source_settings;
	struct recording *machine;
	struct binary_set *binaries;
};

struct error *image_create(const struct image_settings *settings, struct notes *notes,
			   struct image **out);
void image_destroy(struct image *image);
DEFINE_RELEASE(image)

const char *image_name(const struct image *image); // For messages.
const struct image_symbol *image_find_symbol(const struct image *image, const char *name);
const struct image_symbol *image_function_at(const struct image *image, uint64_t vaddr); // Or NULL.
// Whether it is a function, and in the module if one was chosen.
bool image_offers(const struct image *image, const struct image_symbol *symbol);
// The symbol's name as the source has it: demangled, and without a version. The caller frees it.
char *image_symbol_name(const struct image_symbol *symbol);

// False outside code, as for a function that the linker left out.
bool image_has_code_at(const struct image *image, uint64_t vaddr);
// False unless the file has bytes for the address. Not for the kernel.
bool image_file_offset(const struct image *image, uint64_t vaddr, uint64_t *file_offset);

// Between addresses and the locations of tracefs. The caller frees the text.
char *image_location(const struct image *image, uint64_t vaddr);
bool image_locate(const struct image *image, const char *location, uint64_t *vaddr);
