#include "binary/dwarf/dwarf_view.h"

#include <dwarf.h>
#include <errno.h>
#include <sys/mman.h>

#include "base/text.h"
#include "binary/dwarf/split_unit.h"

static const char *const code_sections[] = {
	".debug_info",	   ".debug_abbrev", ".debug_str",    ".debug_str_offsets", ".debug_line",
	".debug_line_str", ".debug_addr",   ".debug_ranges", ".debug_rnglists",	   NULL,
};
static const char *const variable_sections[] = {
	".debug_aranges", ".debug_frame", ".debug_loc", ".debug_loclists", ".debug_types", NULL,
};
// Those that stay with the skeleton, though a .dwo file refers to them.
static const char *const skeleton_sections[] = { ".debug_addr", ".debug_ranges", NULL };

// Starts an ELF file of the same class and byte order as `like`. libelf wants a descriptor even if
// nothing is written: this returns it, or -1.
static int begin_elf(struct dwarf_view *view, const struct elf_file *like)
{
	SCOPED(fd_release) int fd = memfd_create("dwarf", MFD_CLOEXEC);
	view->elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_WRITE, NULL);
	buffer_put_u8(&view->names, 0);
	return gelf_newehdr(view->elf, like->header.e_ident[EI_CLASS]) ? fd_take(&fd) : -1;
}

static Elf_Scn *new_section(Elf *elf, GElf_Shdr header, const void *bytes)
{
	Elf_Scn *section = elf_newscn(elf);
	Elf_Data *data = elf_newdata(section);
	if (!data || !gelf_update_shdr(section, &header))
		return NULL;
	data->d_buf = (void *)bytes;
	data->d_size = header.sh_size;
	data->d_align = 1;
	return section;
}

static void add_section(struct dwarf_view *view, const char *name, const void *bytes, size_t size)
{
	GElf_Shdr header = { .sh_name = view->names.size,
			     .sh_type = SHT_PROGBITS,
			     .sh_size = size };
	new_section(view->elf, header, bytes);
	buffer_put_string(&view->names, name);
	view->size += size;
}

static void add_sections_of(struct dwarf_view *view, const struct elf_file *file,
			    const char *const *names)
{
	for (; *names; names++) {
		struct cursor contents = elf_file_cursor(file, elf_file_section(file, *names));
		if (contents.left)
			add_section(view, *names, contents.next, contents.left);
	}
}

static bool finish_elf(struct dwarf_view *view, const struct elf_file *like)
{
	GElf_Shdr names = { .sh_type = SHT_STRTAB, .sh_size = view->names.size };
	GElf_Ehdr header = like->header;
	header.e_phnum = header.e_shnum = 0;
	header.e_shstrndx = elf_ndxscn(new_section(view->elf, names, view->names.bytes));
	return gelf_update_ehdr(view->elf, &header);
}

static bool open_dwarf(struct dwarf_view *view, const struct elf_file *like)
{
	if (finish_elf(view, like))
		view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
	return view->dwarf;
}

struct error *dwarf_view_init(struct dwarf_view *view, const struct elf_file *file,
			      bool with_variables)
{
	SCOPED(fd_release) int fd = begin_elf(view, file);
	if (fd < 0)
		return error_create(errno, "cannot read the debug information of %s", file->path);
	add_sections_of(view, file, code_sections);
	if (with_variables)
		add_sections_of(view, file, variable_sections);
	return open_dwarf(view, file) ? NULL :
					error_create(0, "%s: %s", file->path, dwarf_errmsg(-1));
}

static uint64_t unit_id(Dwarf_Die *skeleton)
{
	uint64_t id = 0;
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

// A descriptor of a .dwo file with only the plain sections of one unit of `dwo`, or -1.
static int write_plain_copy(const struct elf_file *dwo, uint64_t id, size_t *size)
{
	SCOPED(split_unit_deinit) struct split_unit unit = { 0 };
	SCOPED(dwarf_view_deinit) struct dwarf_view copy = { 0 };
	SCOPED(fd_release) int fd = begin_elf(&copy, dwo);
	if (fd < 0 || !split_unit_init(&unit, dwo, id))
		return -1;
	for (size_t i = 0; i < SPLIT_SECTIONS; i++)
		if (unit.sections[i].left)
			add_section(&copy, split_section_names[i], unit.sections[i].next,
				    unit.sections[i].left);
	*size = copy.size;
	return finish_elf(&copy, dwo) && elf_update(copy.elf, ELF_C_WRITE) > 0 ? fd_take(&fd) : -1;
}

static void put_number(struct buffer *out, const struct elf_file *file, uint64_t value, size_t size)
{
	bool big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
	for (size_t i = 0; i < size; i++)
		buffer_put_u8(out, value >> 8 * (big_endian ? size - 1 - i : i));
}

// Adds a unit of DWARF 4 that says what `skeleton` says to its other half, but has that at `path`.
static void add_stand_in(struct dwarf_view *view, const struct elf_file *file, Dwarf_Die *skeleton,
			 const char *path)
{
	enum { VERSION = 4, HEADER_AFTER_LENGTH = 7, CODE = 1 };
	static const unsigned abbreviation[][2] = {
		{ CODE, DW_TAG_compile_unit },
		{ DW_AT_GNU_dwo_name, DW_FORM_string },
		{ DW_AT_GNU_dwo_id, DW_FORM_udata },
		{ DW_AT_GNU_addr_base, DW_FORM_udata },
		{ DW_AT_GNU_ranges_base, DW_FORM_udata },
		{ DW_AT_low_pc, DW_FORM_addr },
		{ 0, 0 },
	};
	uint8_t address_size = 0;
	Dwarf_Addr base = 0;
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, NULL, &address_size, NULL);
	dwarf_lowpc(skeleton, &base);
	SCOPED(buffer_deinit) struct buffer die = { 0 };
	buffer_put_uleb(&die, CODE);
	buffer_put_string(&die, path);
	buffer_put_uleb(&die, unit_id(skeleton));
	buffer_put_uleb(&die, die_number(skeleton, DW_AT_addr_base) |
				      die_number(skeleton, DW_AT_GNU_addr_base));
	buffer_put_uleb(&die, die_number(skeleton, DW_AT_GNU_ranges_base));
	put_number(&die, file, base, address_size);

	struct buffer *out = &view->stand_in;
	put_number(out, file, HEADER_AFTER_LENGTH + die.size, 4);
	put_number(out, file, VERSION, 2);
	put_number(out, file, 0, 4); // Where its abbreviations start.
	buffer_put_u8(out, address_size);
	buffer_put(out, die.bytes, die.size);
	size_t info_size = out->size;
	for (size_t i = 0; i < ARRAY_SIZE(abbreviation); i++) {
		buffer_put_uleb(out, abbreviation[i][0]);
		buffer_put_uleb(out, abbreviation[i][1]);
		if (i == 0)
			buffer_put_u8(out, DW_CHILDREN_no);
	}
	add_section(view, ".debug_info", out->bytes, info_size);
	add_section(view, ".debug_abbrev", out->bytes + info_size, out->size - info_size);
}

// libdw joins two halves only by opening the path in the skeleton. So it gets a stand-in for that,
// whose path leads to a copy of the file that was found by dwell's own rules.
bool dwarf_view_init_split(struct dwarf_view *view, const struct elf_file *file,
			   Dwarf_Die *skeleton, const struct elf_file *dwo, Dwarf_Die *half)
{
	size_t dwo_size = 0;
	SCOPED(fd_release) int copy = write_plain_copy(dwo, unit_id(skeleton), &dwo_size);
	SCOPED(fd_release) int fd = begin_elf(view, file);
	if (copy < 0 || fd < 0)
		return false;
	SCOPED(memory_release) char *path = string_printf("/proc/self/fd/%d", copy);
	add_stand_in(view, file, skeleton, path);
	add_sections_of(view, file, skeleton_sections);
	view->size = dwo_size;
	Dwarf_CU *unit;
	return open_dwarf(view, file) &&
	       dwarf_get_units(view->dwarf, NULL, &unit, NULL, NULL, NULL, half) == 0 && half->addr;
}

void dwarf_view_deinit(struct dwarf_view *view)
{
	dwarf_end(view->dwarf);
	elf_end(view->elf);
	buffer_deinit(&view->names);
	buffer_deinit(&view->stand_in);
	*view = (struct dwarf_view){ 0 };
}

bool die_next_sibling(Dwarf_Die *die, uintptr_t *furthest)
{
	*furthest = MAX(*furthest, (uintptr_t)die->addr);
	return dwarf_siblingof(die, die) == 0 && (uintptr_t)die->addr > *furthest;
}

const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

uint64_t die_number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number :
											    0;
}

char *unit_source_path(Dwarf_Die *unit, const char *file)
{
	const char *folder = *file == '/' ? NULL : die_string(unit, DW_AT_comp_dir);
	// In DWARF 5, a relative folder has been put in front already.
	if (!folder || (*folder != '/' && text_starts_with(file, folder)))
		return string_copy(file);
	return string_printf("%s/%s", folder, file);
}
