#include "binary/elf/elf_excerpt.h"

#include <errno.h>
#include <sys/mman.h>

#include "binary/elf/decompress.h"

enum { HEADERS_ROOM = 4096, SMALLEST_ALIAS = 64 << 10 };

struct excerpt_section {
	const char *name;
	struct cursor stored;
	uint64_t size, offset; // In the excerpt.
	enum { SECTION_COPIED, SECTION_ALIASED, SECTION_EXPANDED } method;
};

void elf_excerpt_add_bytes(struct elf_excerpt *excerpt, const char *name, const void *bytes,
			   size_t size)
{
	if (size)
		vector_push(
			&excerpt->sections,
			(struct excerpt_section){ name, cursor_make(bytes, size, false), size });
}

void elf_excerpt_add_section(struct elf_excerpt *excerpt, const struct elf_file *file,
			     const char *name)
{
	struct stored_section stored = elf_file_stored(file, elf_file_section(file, name));
	struct excerpt_section section = { name, stored.bytes, stored.plain_size };
	if (stored.is_compressed) {
		// Expanding then fails with the reason, before it needs the room.
		section.size = MIN(section.size, decompress_limit(stored.bytes.left) + 1);
		section.method = SECTION_EXPANDED;
	} else if (file->mapping.bytes && section.size >= SMALLEST_ALIAS) {
		section.method = SECTION_ALIASED;
	}
	if (section.size)
		vector_push(&excerpt->sections, section);
}

void elf_put_number(struct buffer *out, const struct elf_file *file, uint64_t value, size_t size)
{
	bool big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
	for (size_t i = 0; i < size; i++)
		buffer_put_u8(out, value >> 8 * (big_endian ? size - 1 - i : i));
}

struct field {
	uint64_t value;
	size_t size;
};

static void put_fields(struct buffer *out, const struct elf_file *file, const struct field *fields)
{
	for (; fields->size; fields++)
		elf_put_number(out, file, fields->value, fields->size);
}

static size_t word_size(const struct elf_file *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

static void put_section_header(struct buffer *out, const struct elf_file *file, GElf_Shdr header)
{
	size_t word = word_size(file);
	const struct field fields[] = {
		{ header.sh_name, 4 },
		{ header.sh_type, 4 },
		{ header.sh_flags, word },
		{ header.sh_addr, word },
		{ header.sh_offset, word },
		{ header.sh_size, word },
		{ header.sh_link, 4 },
		{ header.sh_info, 4 },
		{ header.sh_addralign, word },
		{ header.sh_entsize, word },
		{ 0 },
	};
	put_fields(out, file, fields);
}

// The file header, the section headers, and the names of the sections.
static void put_headers(struct buffer *out, const struct elf_excerpt *excerpt,
			const struct elf_file *file)
{
	size_t word = word_size(file), count = excerpt->sections.count + 2;
	size_t header_size = gelf_fsize(file->elf, ELF_T_EHDR, 1, EV_CURRENT);
	size_t entry_size = gelf_fsize(file->elf, ELF_T_SHDR, 1, EV_CURRENT);
	const struct field fields[] = {
		{ file->header.e_type, 2 },
		{ file->header.e_machine, 2 },
		{ EV_CURRENT, 4 },
		{ 0, word }, // No entry point.
		{ 0, word }, // No segments.
		{ header_size, word }, // Where the section headers start.
		{ file->header.e_flags, 4 },
		{ header_size, 2 },
		{ 0, 4 }, // The size and the count of segment headers.
		{ entry_size, 2 },
		{ count, 2 },
		{ count - 1, 2 }, // The section with the names.
		{ 0 },
	};
	buffer_put(out, file->header.e_ident, EI_NIDENT);
	put_fields(out, file, fields);
	put_section_header(out, file, (GElf_Shdr){ 0 });
	SCOPED(buffer_deinit) struct buffer names = { 0 };
	buffer_put_u8(&names, 0);
	vector_for_each(section, &excerpt->sections) {
		put_section_header(out, file,
				   (GElf_Shdr){ names.size, SHT_PROGBITS,
						.sh_offset = section->offset,
						.sh_size = section->size });
		buffer_put_string(&names, section->name);
	}
	put_section_header(out, file,
			   (GElf_Shdr){ 0, SHT_STRTAB, .sh_offset = out->size + entry_size,
					.sh_size = names.size });
	buffer_put(out, names.bytes, names.size);
}

// An aliased section has its pages to itself, and lies in them as it does in its file.
static size_t lay_out(struct elf_excerpt *excerpt)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), end = HEADERS_ROOM;
	vector_for_each(section, &excerpt->sections) {
		size_t unit = section->method == SECTION_ALIASED ? page : 1;
		section->offset =
			(end + unit - 1) / unit * unit + (uintptr_t)section->stored.next % unit;
		end = (section->offset + section->size + 1 + unit - 1) / unit * unit;
	}
	return end;
}

static void fill(struct elf_excerpt *excerpt, const struct elf_file *file,
		 struct excerpt_section *section)
{
	uint8_t *place = excerpt->bytes + section->offset;
	const struct cursor *stored = &section->stored;
	if (section->method == SECTION_EXPANDED) {
		struct error *err =
			decompress_into(stored->next, stored->left, place, section->size);
		section->size = err ? 0 : section->size;
		notes_add_error(file->notes, error_wrap(err, "%s: %s", file->path, section->name));
	} else if (section->method == SECTION_COPIED ||
		   !mapped_file_init_alias(vector_add(&excerpt->aliases), stored->next,
					   stored->left, place)) {
		memcpy(place, stored->next, stored->left);
	}
	excerpt->content_size += section->size;
}

struct error *elf_excerpt_finish(struct elf_excerpt *excerpt, const struct elf_file *file)
{
	size_t size = lay_out(excerpt);
	uint8_t *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (bytes == MAP_FAILED)
		return error_create(errno, "cannot make room for the sections of %s", file->path);
	excerpt->bytes = bytes;
	excerpt->size = size;
	vector_for_each(section, &excerpt->sections)
		fill(excerpt, file, section);
	SCOPED(buffer_deinit) struct buffer headers = { 0 };
	put_headers(&headers, excerpt, file);
	memcpy(bytes, headers.bytes, MIN(headers.size, HEADERS_ROOM));
	return NULL;
}

void elf_excerpt_deinit(struct elf_excerpt *excerpt)
{
	vector_for_each(alias, &excerpt->aliases)
		mapped_file_deinit(alias);
	if (excerpt->bytes)
		munmap(excerpt->bytes, excerpt->size);
	vector_deinit(&excerpt->aliases);
	vector_deinit(&excerpt->sections);
	*excerpt = (struct elf_excerpt){ 0 };
}
