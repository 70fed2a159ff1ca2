#include "binary/elf/elf_imports.h"

static const char *const stub_sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

struct address_range elf_stub_range(const struct elf_file *file)
{
	uint64_t start = UINT64_MAX, end = 0;
	for (size_t i = 0; i < ARRAY_SIZE(stub_sections); i++) {
		const struct elf_section *section = elf_file_section(file, stub_sections[i]);
		if (section) {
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

// The slot that the stub at the cursor jumps through, or 0 if no stub starts there.
static uint64_t read_stub(struct cursor c, enum arch arch, uint64_t elf_vaddr)
{
	size_t size = c.left;
	if (arch == ARCH_X86_64) { // jmp *slot(%rip), perhaps after endbr64 or mov $n, %r11d.
		const uint8_t *jump = memmem(c.next, MIN(c.left, 12), "\xff\x25", 2);
		cursor_take(&c, jump ? (size_t)(jump - c.next) + 2 : SIZE_MAX, 1);
		int32_t distance = (int32_t)cursor_u32(&c);
		return c.failed ? 0 : elf_vaddr + (size - c.left) + distance;
	}
	// adrp x16, slot; ldr x17, [x16, #slot], perhaps after bti c.
	uint32_t page = cursor_u32(&c);
	if (page == 0xd503245f)
		page = cursor_u32(&c);
	uint32_t load = cursor_u32(&c);
	if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return 0;
	int64_t pages = (int32_t)(page << 8) >> 13;
	uint64_t here = elf_vaddr + (size - c.left) - 8;
	return (here & ~0xfffULL) + (pages * 4 + (page >> 29 & 3)) * 4096 +
	       (load >> 10 & 0xfff) * 8ULL;
}

static void add_stubs(struct imports *imports, const struct elf_file *file,
		      struct elf_section *section)
{
	enum { MAX_STUB_NAME = 4096 };
	struct cursor c = elf_file_cursor(file, section);
	// Stubs take 16 bytes, or on arm64 up to 24. x86-64 also has one of 8: a jump and a no-op.
	bool short_stubs =
		c.left >= 8 && c.next[0] == 0xff && c.next[1] == 0x25 && c.next[6] == 0x66;
	size_t step = file->arch == ARCH_ARM64 || short_stubs ? 8 : 16;
	for (uint64_t vaddr = section->header.sh_addr; c.left && !c.failed; vaddr += step) {
		const char *name = id_map_get(&imports->slots, read_stub(c, file->arch, vaddr));
		struct symbol stub = { .size = MIN(c.left, file->arch == ARCH_ARM64 ? 24 : step) };
		if (name && elf_file_offset(file, vaddr, &stub.start)) {
			size_t length = strnlen(name, MAX_STUB_NAME);
			char *text = arena_alloc(&imports->stubs.names, length + sizeof "@plt");
			memcpy(mempcpy(text, name, length), "@plt", sizeof "@plt");
			stub.name = text;
			symbol_table_add(&imports->stubs, stub, BINDING_GLOBAL, true);
		}
		cursor_take(&c, step, 1);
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
	for (size_t i = 0; i < ARRAY_SIZE(stub_sections); i++) {
		struct elf_section *section = elf_file_section(file, stub_sections[i]);
		if (section)
			add_stubs(imports, file, section);
	}
	symbol_table_finish(&imports->stubs, false);
}

void imports_deinit(struct imports *imports)
{
	id_map_deinit(&imports->slots);
	symbol_table_deinit(&imports->stubs);
}
