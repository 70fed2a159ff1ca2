#include "binary/elf/elf_file.h"

#include "base/text.h"
#include "binary/elf/decompress.h"

enum { MAX_SEGMENTS = 256, MAX_SECTION_NAME = 64 };

static struct cursor cursor_of(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	bool big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
	struct cursor c = cursor_make(file->bytes, file->size, big_endian != TARGET_SWAP);
	cursor_take(&c, offset, 1);
	return cursor_split(&c, size);
}

struct build_id elf_notes_build_id(struct cursor notes, size_t alignment)
{
	struct build_id id = { 0 };
	for (size_t size = notes.left; notes.left && !notes.failed && !id.size;) {
		uint32_t name_size = cursor_u32(&notes), id_size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const char *name = cursor_take(&notes, name_size, 1);
		cursor_take(&notes, (notes.left - size) % alignment, 1);
		const uint8_t *bytes = cursor_take(&notes, id_size, 1);
		if (bytes && type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
		    memcmp(name, ELF_NOTE_GNU, name_size) == 0) {
			id.size = MIN(id_size, BUILD_ID_MAX);
			memcpy(id.bytes, bytes, id.size);
		}
		cursor_take(&notes, (notes.left - size) % alignment, 1);
	}
	return id;
}

static struct build_id take_id(struct cursor *c, uint64_t size)
{
	struct build_id id = { .size = MIN(size, BUILD_ID_MAX) };
	cursor_read(c, id.bytes, id.size);
	return c->failed ? (struct build_id){ 0 } : id;
}

// DWARF 5 ties a file to its supplement by a checksum, which both have in .debug_sup. Returns the
// supplement's name.
static const char *read_supplement_link(const struct elf_file *file, bool *is_supplement,
					struct build_id *checksum)
{
	struct cursor c = elf_file_cursor(file, elf_file_section(file, ".debug_sup"));
	cursor_u16(&c); // The version.
	*is_supplement = cursor_u8(&c);
	const char *name = cursor_string(&c);
	*checksum = take_id(&c, cursor_uleb(&c));
	return c.failed ? NULL : name;
}

const char *elf_file_shared_link(const struct elf_file *file, struct build_id *id)
{
	struct cursor c = elf_file_cursor(file, elf_file_section(file, ".gnu_debugaltlink"));
	const char *name = cursor_string(&c);
	*id = take_id(&c, c.left);
	bool is_supplement = false;
	if (!id->size)
		name = read_supplement_link(file, &is_supplement, id);
	return is_supplement ? NULL : name;
}

static struct build_id read_build_id(const struct elf_file *file)
{
	struct build_id id = { 0 };
	vector_for_each(section, &file->sections) {
		const GElf_Shdr *h = &section->header;
		if (h->sh_type == SHT_NOTE && !id.size)
			id = elf_notes_build_id(cursor_of(file, h->sh_offset, h->sh_size),
						h->sh_addralign == 8 ? 8 : 4);
	}
	vector_for_each(segment, &file->segments)
		if (segment->p_type == PT_NOTE && !id.size)
			id = elf_notes_build_id(
				cursor_of(file, segment->p_offset, segment->p_filesz),
				segment->p_align == 8 ? 8 : 4);
	bool is_supplement;
	struct build_id checksum;
	if (!id.size && read_supplement_link(file, &is_supplement, &checksum) && is_supplement)
		return checksum;
	return id;
}

// objcopy leaves a debug file's segments without their offsets. Linkers pack segments in order,
// each congruent to its address, so the offsets can be worked out again up to the end of the code.
static void restore_offsets(struct elf_file *file)
{
	uint64_t end = 0;
	vector_for_each(segment, &file->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		segment->p_offset =
			end + ((segment->p_vaddr - end) & (MAX(segment->p_align, 1) - 1));
		segment->p_filesz = 0;
		end = segment->p_offset + segment->p_memsz;
	}
}

static void read_segments(struct elf_file *file)
{
	bool lacks_code = false;
	GElf_Phdr segment;
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++) {
		vector_push(&file->segments, segment);
		lacks_code |= segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
			      segment.p_filesz < segment.p_memsz && !(segment.p_flags & PF_W);
	}
	if (lacks_code)
		restore_offsets(file);
}

static void read_sections(struct elf_file *file)
{
	size_t count, names;
	if (elf_getshdrnum(file->elf, &count) != 0 || elf_getshdrstrndx(file->elf, &names) != 0)
		return;
	for (size_t i = 0; i < count; i++)
		gelf_getshdr(elf_getscn(file->elf, i), &vector_add(&file->sections)->header);
	const GElf_Shdr *table = names < count ? &file->sections.items[names].header : NULL;
	vector_for_each(section, &file->sections) {
		struct cursor c = table ? cursor_of(file, table->sh_offset, table->sh_size) :
					  (struct cursor){ 0 };
		cursor_take(&c, section->header.sh_name, 1);
		const char *name = c.failed || !c.left ? "" : (const char *)c.next;
		section->name = arena_string(&file->names, name,
					     strnlen(name, MIN(c.left, MAX_SECTION_NAME)));
	}
}

static uint64_t dynamic_value(const struct elf_file *file, int64_t tag)
{
	const GElf_Phdr *segment = elf_file_segment_of_type(file, PT_DYNAMIC);
	struct cursor c =
		cursor_of(file, segment ? segment->p_offset : 0, segment ? segment->p_filesz : 0);
	for (int64_t found; (found = (int64_t)cursor_u64(&c)) != DT_NULL; cursor_u64(&c))
		if (found == tag)
			return cursor_u64(&c);
	return 0;
}

static struct cursor dynamic_table(const struct elf_file *file, int64_t tag)
{
	uint64_t elf_vaddr = dynamic_value(file, tag), offset = 0;
	bool found = elf_vaddr && elf_file_offset(file, elf_vaddr, &offset);
	return cursor_of(file, offset, found ? file->size - MIN(offset, file->size) : 0);
}

// Only the hash tables tell. GNU's lists the exported symbols, which come last, in chains whose
// final words are odd; a file may have none.
static uint64_t count_dynamic_symbols(const struct elf_file *file)
{
	struct cursor c = dynamic_table(file, DT_HASH);
	if (cursor_u32(&c))
		return cursor_u32(&c);
	c = dynamic_table(file, DT_GNU_HASH);
	uint32_t buckets = cursor_u32(&c), first = cursor_u32(&c), filter_words = cursor_u32(&c);
	cursor_take(&c, 1 + UINT64_C(2) * filter_words, 4);
	uint64_t last = 0;
	while (buckets-- && !c.failed) {
		uint32_t chain = cursor_u32(&c);
		last = MAX(last, chain);
	}
	uint64_t symbols = dynamic_value(file, DT_SYMTAB), names = dynamic_value(file, DT_STRTAB);
	if (last < first) // Linkers put the names after the symbols, if not always next to them.
		return names > symbols ? (names - symbols) / sizeof(Elf64_Sym) : first;
	cursor_take(&c, last - first, 4);
	while (!(cursor_u32(&c) & 1) && !c.failed)
		last++;
	return last + 1;
}

static void infer_section(struct elf_file *file, const char *name, GElf_Shdr header)
{
	if (!header.sh_addr || !elf_file_offset(file, header.sh_addr, &header.sh_offset))
		header.sh_size = 0;
	vector_push(&file->sections, (struct elf_section){ name, header });
}

// Some tools strip the section headers. The loader's own tables still lead to the exported names.
static void infer_sections(struct elf_file *file)
{
	enum { STRINGS = 1 };
	file->sections_are_inferred = true;
	infer_section(file, "", (GElf_Shdr){ 0 });
	infer_section(file, ".dynstr",
		      (GElf_Shdr){ .sh_type = SHT_STRTAB,
				   .sh_addr = dynamic_value(file, DT_STRTAB),
				   .sh_size = dynamic_value(file, DT_STRSZ) });
	infer_section(file, ".dynsym",
		      (GElf_Shdr){ .sh_type = SHT_DYNSYM,
				   .sh_addr = dynamic_value(file, DT_SYMTAB),
				   .sh_size = count_dynamic_symbols(file) * sizeof(Elf64_Sym),
				   .sh_link = STRINGS });
	infer_section(file, ".rela.plt",
		      (GElf_Shdr){ .sh_type = SHT_RELA,
				   .sh_addr = dynamic_value(file, DT_JMPREL),
				   .sh_size = dynamic_value(file, DT_PLTRELSZ) });
	vector_for_each(segment, &file->segments) {
		GElf_Shdr header = { .sh_addr = segment->p_vaddr,
				     .sh_offset = segment->p_offset,
				     .sh_size = segment->p_filesz };
		bool is_code = segment->p_type == PT_LOAD && segment->p_flags & PF_X;
		header.sh_type = is_code ? SHT_PROGBITS : SHT_DYNAMIC;
		header.sh_flags = is_code ? SHF_EXECINSTR : 0;
		if (is_code || segment->p_type == PT_DYNAMIC)
			vector_push(&file->sections,
				    (struct elf_section){ is_code ? ".text" : ".dynamic", header });
	}
}

static enum arch arch_of_machine(unsigned machine)
{
	switch (machine) {
	case EM_X86_64:
		return ARCH_X86_64;
	case EM_AARCH64:
		return ARCH_ARM64;
	case EM_386:
		return ARCH_X86;
	case EM_ARM:
		return ARCH_ARM;
	default:
		return ARCH_OTHER;
	}
}

static struct error *read_headers(struct elf_file *file)
{
	file->bytes = file->copy.bytes ? file->copy.bytes : file->mapping.bytes;
	file->size = file->copy.bytes ? file->copy.size : file->mapping.size;
	elf_version(EV_CURRENT);
	if (file->size >= SELFMAG && memcmp(file->bytes, ELFMAG, SELFMAG) == 0)
		file->elf = elf_memory((char *)file->bytes, file->size);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return error_create(0, "%s is not an ELF file", file->path);
	file->arch = arch_of_machine(file->header.e_machine);
	read_segments(file);
	read_sections(file);
	if (file->sections.count <= 1 && file->header.e_type != ET_REL &&
	    file->header.e_ident[EI_CLASS] == ELFCLASS64) {
		file->sections.count = 0;
		infer_sections(file);
	}
	file->build_id = read_build_id(file);
	return NULL;
}

struct error *elf_file_create(int fd, const char *path, bool copy, struct elf_file **out)
{
	SCOPED(elf_file_release) struct elf_file *file = NEW(struct elf_file);
	file->path = string_copy(path);
	struct mapped_file *mapping = &file->mapping;
	struct error *err = mapped_file_init(mapping, fd);
	if (!err && is_compressed_file(mapping->bytes, mapping->size))
		err = decompress(mapping->bytes, mapping->size, 0, &file->copy);
	else if (!err && copy)
		buffer_put(&file->copy, mapping->bytes, mapping->size);
	if (err)
		return error_wrap(err, "%s", path);
	if (file->copy.bytes)
		mapped_file_deinit(mapping);
	if (!(err = read_headers(file)))
		*out = TAKE(file);
	return err;
}

struct error *elf_file_from_buffer(struct buffer *bytes, const char *path, struct elf_file **out)
{
	SCOPED(elf_file_release) struct elf_file *file = NEW(struct elf_file);
	file->path = string_copy(path);
	file->copy = *bytes;
	*bytes = (struct buffer){ 0 };
	struct error *err = read_headers(file);
	if (!err)
		*out = TAKE(file);
	return err;
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	vector_for_each(section, &file->sections)
		buffer_deinit(&section->plain);
	vector_deinit(&file->sections);
	vector_deinit(&file->segments);
	mapped_file_deinit(&file->mapping);
	buffer_deinit(&file->copy);
	arena_deinit(&file->names);
	free(file->path);
	free(file);
}

bool elf_file_is_intact(const struct elf_file *file)
{
	struct build_id id = read_build_id(file);
	// Reading a page that is gone marks the mapping.
	volatile uint8_t last = file->bytes[file->size - 1];
	(void)last;
	return build_id_equal(&id, &file->build_id) && !mapped_file_shrank(&file->mapping);
}

struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	if (!file)
		return NULL;
	vector_for_each(section, &file->sections) {
		size_t prefix = text_starts_with(section->name, ".zdebug") ? 2 : 1;
		if (section->header.sh_type != SHT_NOBITS && *section->name &&
		    text_equal(section->name + prefix, name + 1))
			return section;
	}
	return NULL;
}

struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
	if (!file)
		return NULL;
	vector_for_each(section, &file->sections)
		if (section->header.sh_type == type)
			return section;
	return NULL;
}

// Steps over the header of a compressed section, and returns the size that it promises.
static uint64_t take_compression_header(const struct elf_file *file,
					const struct elf_section *section, struct cursor *c)
{
	if (!(section->header.sh_flags & SHF_COMPRESSED)) { // GNU's: "ZLIB", and a big-endian size.
		cursor_take(c, 4, 1);
		c->swap = !TARGET_SWAP;
		return cursor_u64(c);
	}
	bool wide = file->header.e_ident[EI_CLASS] == ELFCLASS64;
	cursor_take(c, 1, wide ? 8 : 4); // The method, which the data shows too.
	uint64_t size = wide ? cursor_u64(c) : cursor_u32(c);
	cursor_take(c, 1, wide ? 8 : 4);
	return size;
}

struct stored_section elf_file_stored(const struct elf_file *file,
				      const struct elf_section *section)
{
	if (!section || section->header.sh_type == SHT_NOBITS)
		return (struct stored_section){ 0 };
	struct cursor c = cursor_of(file, section->header.sh_offset, section->header.sh_size);
	if (!(section->header.sh_flags & SHF_COMPRESSED) &&
	    !text_starts_with(section->name, ".zdebug"))
		return (struct stored_section){ c, c.left };
	bool swap = c.swap;
	uint64_t plain_size = take_compression_header(file, section, &c);
	c.swap = swap;
	return (struct stored_section){ c, plain_size, .is_compressed = true };
}

struct cursor elf_file_cursor(const struct elf_file *file, struct elf_section *section)
{
	struct stored_section stored = elf_file_stored(file, section);
	struct cursor c = stored.bytes;
	if (!stored.is_compressed)
		return c;
	if (!section->plain.bytes) {
		struct error *err = decompress(c.next, c.left, stored.plain_size, &section->plain);
		notes_add_error(file->notes, error_wrap(err, "%s: %s", file->path, section->name));
	}
	return cursor_make(section->plain.bytes, section->plain.size, c.swap);
}

struct unwind_bytes elf_file_contents(const struct elf_file *file, struct elf_section *section)
{
	struct cursor c = elf_file_cursor(file, section);
	return (struct unwind_bytes){ c.next, c.left, section ? section->header.sh_addr : 0 };
}

Elf_Data *elf_file_data(const struct elf_file *file, const struct elf_section *section)
{
	if (!section)
		return NULL;
	if (!file->sections_are_inferred)
		return elf_getdata(elf_getscn(file->elf, section - file->sections.items), NULL);
	const GElf_Shdr *header = &section->header;
	Elf_Type type = header->sh_type == SHT_DYNSYM ? ELF_T_SYM :
			header->sh_type == SHT_RELA   ? ELF_T_RELA :
							ELF_T_DYN;
	return elf_getdata_rawchunk(file->elf, (int64_t)header->sh_offset, header->sh_size, type);
}

const GElf_Phdr *elf_file_segment_of_type(const struct elf_file *file, uint32_t type)
{
	vector_for_each(segment, &file->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

const GElf_Phdr *elf_file_segment_at(const struct elf_file *file, uint64_t elf_vaddr)
{
	vector_for_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD && elf_vaddr - segment->p_vaddr < segment->p_memsz)
			return segment;
	return NULL;
}

struct unwind_bytes elf_file_loaded_bytes(const struct elf_file *file, uint64_t elf_vaddr)
{
	const GElf_Phdr *segment = elf_file_segment_at(file, elf_vaddr);
	if (!segment)
		return (struct unwind_bytes){ 0 };
	struct cursor c = cursor_of(file, segment->p_offset, segment->p_filesz);
	cursor_take(&c, elf_vaddr - segment->p_vaddr, 1);
	return c.failed ? (struct unwind_bytes){ 0 } :
			  (struct unwind_bytes){ c.next, c.left, elf_vaddr };
}

bool elf_file_vaddr(const struct elf_file *file, uint64_t file_offset, uint64_t *elf_vaddr)
{
	vector_for_each(segment, &file->segments) {
		uint64_t size = segment->p_filesz ? segment->p_filesz : segment->p_memsz;
		if (segment->p_type == PT_LOAD && file_offset - segment->p_offset < size) {
			*elf_vaddr = segment->p_vaddr + (file_offset - segment->p_offset);
			return true;
		}
	}
	return false;
}

bool elf_file_offset(const struct elf_file *file, uint64_t elf_vaddr, uint64_t *file_offset)
{
	const GElf_Phdr *segment = elf_file_segment_at(file, elf_vaddr);
	if (segment)
		*file_offset = segment->p_offset + (elf_vaddr - segment->p_vaddr);
	return segment;
}
