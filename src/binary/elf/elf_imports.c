#include "binary/elf/elf_imports.h"

#include "base/text.h"

// Without section headers stubs may lie anywhere in the code. Only the PLT's own slots are known
// then, so no other jump is taken for one.
static bool may_have_stubs(const struct elf_file *file, const struct elf_section *section)
{
	return section->header.sh_flags & SHF_EXECINSTR &&
	       (file->sections_are_inferred || text_starts_with(section->name, ".plt") ||
		text_equal(section->name, ".iplt"));
}

struct address_range elf_stub_range(const struct elf_file *file)
{
	uint64_t start = UINT64_MAX, end = 0;
	for (size_t i = 0; file && i < file->sections.count; i++) {
		const struct elf_section *section = &file->sections.items[i];
		if (may_have_stubs(file, section)) {
			start = MIN(start, section->header.sh_offset);
			end = MAX(end, section->header.sh_offset + section->header.sh_size);
		}
	}
	return start < end ? (struct address_range){ start, end - start } :
			     (struct address_range){ 0 };
}

static const char *name_slot(const struct elf_file *file, const struct symbol_section *dynamic,
			     const struct symbol_table *functions, const GElf_Rela *relocation)
{
	GElf_Sym symbol;
	uint64_t offset;
	switch (GELF_R_TYPE(relocation->r_info)) {
	case R_X86_64_JUMP_SLOT:
	case R_X86_64_GLOB_DAT:
	case R_AARCH64_JUMP_SLOT:
	case R_AARCH64_GLOB_DAT:
		return gelf_getsym(dynamic->data, (int)GELF_R_SYM(relocation->r_info), &symbol) ?
			       symbol_section_name(dynamic, &symbol) :
			       "";
	case R_X86_64_IRELATIVE:
	case R_AARCH64_IRELATIVE:
		if (!elf_file_offset(file, relocation->r_addend, &offset))
			return "";
		const struct symbol *resolver = symbol_table_find(functions, offset);
		return resolver && resolver->start == offset ? resolver->name : "";
	default:
		return "";
	}
}

static bool take_prefix(struct cursor *c, const char *bytes, size_t size)
{
	return c->left >= size && memcmp(c->next, bytes, size) == 0 && cursor_take(c, size, 1);
}

// These move the cursor past the instruction that reads a stub's slot, and return the slot's
// address; or 0 if no stub starts there. `end` is the address at which the cursor ends.
static uint64_t take_x86_stub(struct cursor *c, uint64_t end)
{
	take_prefix(c, "\xf3\x0f\x1e\xfa", 4); // endbr64
	if (take_prefix(c, "\x41\xbb", 2)) // mold's: mov $index, %r11d
		cursor_u32(c);
	take_prefix(c, "\xf2", 1); // bnd
	// jmp *slot(%rip), or before a retpoline: mov slot(%rip), %r11
	if (!take_prefix(c, "\xff\x25", 2) && !take_prefix(c, "\x4c\x8b\x1d", 3))
		return 0;
	int32_t distance = (int32_t)cursor_u32(c);
	return c->failed ? 0 : end - c->left + distance;
}

static uint64_t take_arm64_stub(struct cursor *c, uint64_t end)
{
	take_prefix(c, "\x5f\x24\x03\xd5", 4); // bti c
	uint64_t here = end - c->left;
	uint32_t page = cursor_u32(c),
		 load = cursor_u32(c); // adrp x16, slot; ldr x17, [x16, #slot]
	if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return 0;
	int64_t pages = (int32_t)(page << 8) >> 13;
	return (here & ~0xfffULL) + (pages * 4 + (page >> 29 & 3)) * 4096 +
	       (load >> 10 & 0xfff) * 8ULL;
}

static const char *stub_name(struct imports *imports, const char *target)
{
	enum { MAX_STUB_NAME = 4096 };
	size_t length = strnlen(target, MAX_STUB_NAME);
	char *name = arena_alloc(&imports->stubs.names, length + sizeof "@plt");
	memcpy(mempcpy(name, target, length), "@plt", sizeof "@plt");
	return name;
}

// Linkers differ in the size of a stub, so each reaches up to the next.
static void add_stubs(struct imports *imports, const struct elf_file *file,
		      struct elf_section *section)
{
	enum { USUAL_SIZE = 16, LARGEST_SIZE = 32 };
	size_t step = file->arch == ARCH_ARM64 ? 4 : 8;
	size_t most = file->sections_are_inferred ? USUAL_SIZE : LARGEST_SIZE;
	struct cursor rest = elf_file_cursor(file, section);
	uint64_t end = section->header.sh_addr + rest.left;
	uint64_t end_offset = section->header.sh_offset + rest.left;
	// What precedes the first stub calls the dynamic linker, or holds a retpoline.
	if (!file->sections_are_inferred)
		symbol_table_add(&imports->stubs,
				 (struct symbol){ section->header.sh_offset, rest.left, ".plt" },
				 BINDING_WEAK, true);
	while (rest.left && !rest.failed) {
		struct cursor c = rest;
		uint64_t slot = file->arch == ARCH_ARM64 ? take_arm64_stub(&c, end) :
							   take_x86_stub(&c, end);
		const char *target = slot ? id_map_get(&imports->slots, slot) : NULL;
		if (target)
			symbol_table_add(&imports->stubs,
					 (struct symbol){ end_offset - rest.left,
							  MIN(rest.left, most),
							  stub_name(imports, target) },
					 BINDING_GLOBAL, true);
		cursor_take(&rest, target ? (rest.left - c.left + step - 1) / step : 1, step);
	}
}

void imports_init(struct imports *imports, const struct elf_file *file,
		  const struct symbol_table *functions)
{
	*imports = (struct imports){ 0 };
	if (!file || (file->arch != ARCH_X86_64 && file->arch != ARCH_ARM64))
		return;
	struct symbol_section dynamic = symbol_section_open(file, SHT_DYNSYM);
	symbol_section_copy_names(&dynamic, &imports->stubs.names);
	static const char *const relocations[] = { ".rela.dyn", ".rela.plt", ".rela.iplt" };
	for (size_t i = 0; i < ARRAY_SIZE(relocations); i++) {
		Elf_Data *data = elf_file_data(file, elf_file_section(file, relocations[i]));
		GElf_Rela relocation;
		for (int n = 0; gelf_getrela(data, n, &relocation); n++) {
			const char *name = name_slot(file, &dynamic, functions, &relocation);
			if (*name)
				id_map_put(&imports->slots, relocation.r_offset)->pointer =
					(void *)name;
		}
	}
	vector_for_each(section, &file->sections)
		if (may_have_stubs(file, section))
			add_stubs(imports, file, section);
	symbol_table_finish(&imports->stubs, false);
}

void imports_deinit(struct imports *imports)
{
	id_map_deinit(&imports->slots);
	symbol_table_deinit(&imports->stubs);
}
