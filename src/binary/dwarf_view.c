#include "binary/dwarf_view.h"

#include <fcntl.h>

static const struct {
	const char *name;
	bool for_variables;
} dwarf_sections[] = {
	{ ".debug_info" },	     { ".debug_abbrev" },      { ".debug_str" },
	{ ".debug_str_offsets" },    { ".debug_line" },	       { ".debug_line_str" },
	{ ".debug_addr" },	     { ".debug_ranges" },      { ".debug_rnglists" },
	{ ".debug_aranges", true },  { ".debug_frame", true }, { ".debug_loc", true },
	{ ".debug_loclists", true }, { ".debug_types", true },
};

static Elf_Scn *add_section(struct dwarf_view *view, uint32_t type, size_t name, const void *bytes,
			    size_t size)
{
	Elf_Scn *section = elf_newscn(view->elf);
	Elf_Data *data = elf_newdata(section);
	GElf_Shdr header = { .sh_name = name, .sh_type = type, .sh_size = size };
	if (!data || !gelf_update_shdr(section, &header))
		return NULL;
	*data = (Elf_Data){ (void *)bytes, ELF_T_BYTE, EV_CURRENT, size, 0, 1 };
	return section;
}

struct error *dwarf_view_init(struct dwarf_view *view, const struct elf_file *file,
			      bool with_variables)
{
	// Nothing is written. The descriptor only tells libdw in which folder to look for .dwo
	// files.
	SCOPED(fd_release) int fd = open(file->path, O_PATH | O_CLOEXEC);
	if (fd < 0)
		fd = open("/", O_PATH | O_CLOEXEC);
	view->elf = elf_begin(fd, ELF_C_WRITE, NULL);
	GElf_Ehdr header = file->header;
	header.e_phnum = header.e_shnum = 0;
	if (!view->elf || !gelf_newehdr(view->elf, header.e_ident[EI_CLASS]))
		return error_create(0, "%s: %s", file->path, elf_errmsg(-1));
	buffer_put_u8(&view->names, 0);
	for (size_t i = 0; i < ARRAY_SIZE(dwarf_sections); i++) {
		struct elf_section *section = elf_file_section(file, dwarf_sections[i].name);
		if (!section || (dwarf_sections[i].for_variables && !with_variables))
			continue;
		struct cursor contents = elf_file_cursor(file, section);
		add_section(view, SHT_PROGBITS, view->names.size, contents.next, contents.left);
		buffer_put_string(&view->names, dwarf_sections[i].name);
		view->size += contents.left;
	}
	header.e_shstrndx =
		elf_ndxscn(add_section(view, SHT_STRTAB, 0, view->names.bytes, view->names.size));
	if (gelf_update_ehdr(view->elf, &header))
		view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);

	return view->dwarf ? NULL : error_create(0, "%s: %s", file->path, dwarf_errmsg(-1));
}

void dwarf_view_deinit(struct dwarf_view *view)
{
	dwarf_end(view->dwarf);
	elf_end(view->elf);
	buffer_deinit(&view->names);
}
