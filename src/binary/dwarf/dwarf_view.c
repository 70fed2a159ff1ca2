#include "binary/dwarf/dwarf_view.h"

#include <dwarf.h>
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

static void add_sections_of(struct dwarf_view *view, const struct elf_file *file,
			    const char *const *names)
{
	for (; *names; names++)
		elf_excerpt_add_section(&view->excerpt, file, *names);
}

static struct error *open_dwarf(struct dwarf_view *view, const struct elf_file *file)
{
	struct error *err = elf_excerpt_finish(&view->excerpt, file);
	if (err)
		return err;
	view->size = view->excerpt.content_size;
	view->elf = elf_memory((char *)view->excerpt.bytes, view->excerpt.size);
	view->dwarf = view->elf ? dwarf_begin_elf(view->elf, DWARF_C_READ, NULL) : NULL;
	return view->dwarf ? NULL : error_create(0, "%s: %s", file->path, dwarf_errmsg(-1));
}

struct error *dwarf_view_init(struct dwarf_view *view, const struct elf_file *file,
			      bool with_variables)
{
	add_sections_of(view, file, code_sections);
	if (with_variables)
		add_sections_of(view, file, variable_sections);
	// dwz's file may share nothing but strings, which libdw does not take for DWARF.
	static const uint32_t empty_unit;
	if (!elf_file_section(file, ".debug_info"))
		elf_excerpt_add_bytes(&view->excerpt, ".debug_info", &empty_unit,
				      sizeof empty_unit);
	return open_dwarf(view, file);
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
	SCOPED(elf_excerpt_deinit) struct elf_excerpt copy = { 0 };
	if (!split_unit_init(&unit, dwo, id))
		return -1;
	for (size_t i = 0; i < SPLIT_SECTIONS; i++)
		elf_excerpt_add_bytes(&copy, split_section_names[i], unit.sections[i].next,
				      unit.sections[i].left);
	SCOPED(error_release) struct error *err = elf_excerpt_finish(&copy, dwo);
	SCOPED(fd_release) int fd = err ? -1 : memfd_create("dwarf", MFD_CLOEXEC);
	*size = copy.content_size;
	return fd >= 0 && write(fd, copy.bytes, copy.size) == (ssize_t)copy.size ? fd_take(&fd) :
										   -1;
}

// Adds a unit of DWARF 4 that says what `skeleton` says to its other half, but has that at `path`.
// `out` holds its bytes.
static void add_stand_in(struct dwarf_view *view, const struct elf_file *file, Dwarf_Die *skeleton,
			 const char *path, struct buffer *out)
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
	elf_put_number(&die, file, base, address_size);

	elf_put_number(out, file, HEADER_AFTER_LENGTH + die.size, 4);
	elf_put_number(out, file, VERSION, 2);
	elf_put_number(out, file, 0, 4); // Where its abbreviations start.
	buffer_put_u8(out, address_size);
	buffer_put(out, die.bytes, die.size);
	size_t info_size = out->size;
	for (size_t i = 0; i < ARRAY_SIZE(abbreviation); i++) {
		buffer_put_uleb(out, abbreviation[i][0]);
		buffer_put_uleb(out, abbreviation[i][1]);
		if (i == 0)
			buffer_put_u8(out, DW_CHILDREN_no);
	}
	elf_excerpt_add_bytes(&view->excerpt, ".debug_info", out->bytes, info_size);
	elf_excerpt_add_bytes(&view->excerpt, ".debug_abbrev", out->bytes + info_size,
			      out->size - info_size);
}

// libdw joins two halves only by opening the path in the skeleton. So it gets a stand-in for that,
// whose path leads to a copy of the file that was found by dwell's own rules.
bool dwarf_view_init_split(struct dwarf_view *view, const struct elf_file *file,
			   Dwarf_Die *skeleton, const struct elf_file *dwo, Dwarf_Die *half)
{
	size_t dwo_size = 0;
	SCOPED(fd_release) int copy = write_plain_copy(dwo, unit_id(skeleton), &dwo_size);
	if (copy < 0)
		return false;
	SCOPED(memory_release) char *path = string_printf("/proc/self/fd/%d", copy);
	SCOPED(buffer_deinit) struct buffer stand_in = { 0 };
	add_stand_in(view, file, skeleton, path, &stand_in);
	add_sections_of(view, file, skeleton_sections);
	SCOPED(error_release) struct error *err = open_dwarf(view, file);
	view->size = dwo_size;
	Dwarf_CU *unit;
	return !err && dwarf_get_units(view->dwarf, NULL, &unit, NULL, NULL, NULL, half) == 0 &&
	       half->addr;
}

void dwarf_view_deinit(struct dwarf_view *view)
{
	dwarf_end(view->dwarf);
	elf_end(view->elf);
	elf_excerpt_deinit(&view->excerpt);
	*view = (struct dwarf_view){ 0 };
}

bool die_next_sibling(Dwarf_Die *die, uintptr_t *furthest)
{
	*furthest = MAX(*furthest, (uintptr_t)die->addr);
	return dwarf_siblingof(die, die) == 0 && (uintptr_t)die->addr > *furthest;
}

// libdw looks for the target of DWARF 5's references to a supplement in the wrong file.
Dwarf_Die *die_from_reference(Dwarf_Attribute *reference, Dwarf_Die *out)
{
	unsigned form = reference ? dwarf_whatform(reference) : 0;
	if (form != DW_FORM_ref_sup4 && form != DW_FORM_ref_sup8)
		return dwarf_formref_die(reference, out);
	Dwarf_Attribute as_number = *reference;
	as_number.form = form == DW_FORM_ref_sup4 ? DW_FORM_data4 : DW_FORM_data8;
	Dwarf *supplement = dwarf_getalt(dwarf_cu_getdwarf(reference->cu));
	Dwarf_Word offset;
	if (!supplement || dwarf_formudata(&as_number, &offset) != 0)
		return NULL;
	return dwarf_offdie(supplement, offset, out);
}

Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *out)
{
	enum { MAX_ORIGINS = 16 };
	Dwarf_Die origin;
	for (size_t i = 0; die && i < MAX_ORIGINS; i++) {
		if (dwarf_attr(die, name, out))
			return out;
		if (!dwarf_attr(die, DW_AT_abstract_origin, out) &&
		    !dwarf_attr(die, DW_AT_specification, out))
			return dwarf_attr_integrate(die, name, out); // A split unit's skeleton.
		die = die_from_reference(out, &origin);
	}
	return NULL;
}

const char *die_string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(die_attribute(die, name, &attribute));
}

uint64_t die_number(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	return dwarf_formudata(die_attribute(die, name, &attribute), &number) == 0 ? number : 0;
}

char *unit_source_path(Dwarf_Die *unit, const char *file)
{
	const char *folder = *file == '/' ? NULL : die_string(unit, DW_AT_comp_dir);
	// In DWARF 5, a relative folder has been put in front already.
	if (!folder || (*folder != '/' && text_starts_with(file, folder)))
		return string_copy(file);
	return string_printf("%s/%s", folder, file);
}
