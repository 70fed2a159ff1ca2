#include "kernel/probe/instances.h"

#include <dwarf.h>
#include <fnmatch.h>

#include "base/text.h"

enum { MAX_NESTING = 256 };

struct die_search {
	const struct image *image;
	const char *glob; // Or NULL for all.
	instance_vector *out;
	uintptr_t furthest;
};

bool source_path_matches(const char *path, const char *wanted)
{
	while (text_starts_with(wanted, "./"))
		wanted += strlen("./");
	for (const char *tail = path; tail; tail = strchr(tail, '/'), tail += !!tail)
		if (text_equal(tail, wanted) || fnmatch(wanted, tail, 0) == 0)
			return true;
	// Debug information may have the shorter name.
	size_t extra = strlen(wanted) - (path ? strlen(path) : 0);
	return path && text_ends_with(wanted, path) && wanted[extra - 1] == '/';
}

static bool find_entry(Dwarf_Die *die, uint64_t *vaddr)
{
	Dwarf_Addr entry, base, end;
	// Of a function that was split, the first range is the one that is entered.
	bool found =
		dwarf_entrypc(die, &entry) == 0 || dwarf_ranges(die, 0, &base, &entry, &end) > 0;
	*vaddr = found ? entry : 0;
	return found;
}

static bool is_wanted(const struct die_search *search, Dwarf_Die *die, const char *name)
{
	if (!search->glob || fnmatch(search->glob, name, 0) == 0)
		return true;
	const char *linkage = die_string(die, DW_AT_linkage_name);
	return linkage && fnmatch(search->glob, linkage, 0) == 0;
}

// libdw's dwarf_decl_file takes index 0 for "none", which DWARF 5 made a file like any other.
static const char *file_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	Dwarf_Die unit;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &index) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

static void add_instance(const struct die_search *search, Dwarf_Die *die, const Dwarf_Die *frame)
{
	struct instance instance = { .die = *die, .frame = *frame, .name = dwarf_diename(die) };
	if (!instance.name || !is_wanted(search, die, instance.name) ||
	    !find_entry(die, &instance.entry_vaddr) ||
	    !image_has_code_at(search->image, instance.entry_vaddr))
		return;
	int line = 0;
	dwarf_decl_line(die, &line);
	instance.line = line;
	instance.file = file_attribute(die, DW_AT_decl_file);
	instance.is_inlined = dwarf_tag(die) == DW_TAG_inlined_subroutine;
	vector_push(search->out, instance);
}

// NOLINTNEXTLINE(misc-no-recursion): it is bounded by MAX_NESTING.
static void walk_children(struct die_search *search, Dwarf_Die *parent, const Dwarf_Die *frame,
			  int depth)
{
	Dwarf_Die die;
	if (depth > MAX_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		const Dwarf_Die *own_frame = tag == DW_TAG_subprogram ? &die : frame;
		bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
		if (is_function)
			add_instance(search, &die, own_frame);
		if (is_function || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
		    tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
			walk_children(search, &die, own_frame, depth + 1);
	} while (die_next_sibling(&die, &search->furthest));
}

static bool next_unit(const struct image *image, Dwarf_CU **unit, Dwarf_Die *die)
{
	return image->dwarf &&
	       dwarf_get_units(image->dwarf, *unit, unit, NULL, NULL, die, NULL) == 0;
}

void instances_find(const struct image *image, const char *glob, instance_vector *out)
{
	Dwarf_Die die;
	for (Dwarf_CU *unit = NULL; next_unit(image, &unit, &die);)
		walk_children(&(struct die_search){ image, glob, out }, &die, &die, 0);
}

static bool covers(const struct instance *instance, uint64_t vaddr)
{
	Dwarf_Die die = instance->die;
	return vaddr == instance->entry_vaddr || dwarf_haspc(&die, vaddr) > 0;
}

bool instance_at(const struct image *image, uint64_t vaddr, struct instance *out)
{
	SCOPED(vector_release) instance_vector all = { 0 };
	Dwarf_Die die;
	for (Dwarf_CU *unit = NULL; !all.count && next_unit(image, &unit, &die);)
		if (dwarf_haspc(&die, vaddr) > 0)
			walk_children(&(struct die_search){ image, NULL, &all }, &die, &die, 0);
	bool found = false;
	vector_for_each(instance, &all) {
		if (!covers(instance, vaddr))
			continue;
		*out = *instance;
		found = true;
		if (vaddr == instance->entry_vaddr)
			break;
	}
	return found;
}

// One row of a unit's line table.
struct row {
	const char *file;
	uint32_t line;
	uint64_t vaddr;
};
typedef VECTOR(struct row) row_vector;

// Appends the rows that start statements, by address.
static void read_rows(Dwarf_Die *inside, row_vector *rows)
{
	Dwarf_Die unit;
	Dwarf_Lines *lines;
	size_t count = 0;
	if (!dwarf_diecu(inside, &unit, NULL, NULL) ||
	    dwarf_getsrclines(&unit, &lines, &count) != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		const char *file = dwarf_linesrc(line, NULL, NULL);
		bool is_statement = false, is_end = true;
		int number = 0;
		Dwarf_Addr vaddr = 0;
		dwarf_linebeginstatement(line, &is_statement);
		dwarf_lineendsequence(line, &is_end);
		dwarf_lineno(line, &number);
		dwarf_lineaddr(line, &vaddr);
		if (file && is_statement && !is_end)
			vector_push(rows, (struct row){ file, number, vaddr });
	}
}

uint32_t instance_line_at(const struct instance *instance, uint64_t vaddr, bool *is_start)
{
	SCOPED(vector_release) row_vector rows = { 0 };
	Dwarf_Die die = instance->die;
	read_rows(&die, &rows);
	const struct row *last = NULL;
	vector_for_each(row, &rows)
		if (row->vaddr <= vaddr && row->line >= instance->line && instance->file &&
		    text_equal(row->file, instance->file))
			last = row;
	*is_start = last && last->vaddr == vaddr;
	return last ? last->line : 0;
}

// Unoptimized code gives each parameter one place for the whole function, which its prologue fills.
static bool spills_parameters(Dwarf_Die *function)
{
	Dwarf_Die child;
	if (dwarf_child(function, &child) != 0)
		return false;
	do {
		Dwarf_Attribute location;
		Dwarf_Op *ops;
		size_t count;
		if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
		    dwarf_attr(&child, DW_AT_location, &location) &&
		    dwarf_whatform(&location) == DW_FORM_exprloc &&
		    dwarf_getlocation(&location, &ops, &count) == 0 && count)
			return ops[0].atom == DW_OP_fbreg ||
			       (ops[0].atom >= DW_OP_breg0 && ops[0].atom <= DW_OP_breg31);
	} while (dwarf_siblingof(&child, &child) == 0);
	return false;
}

uint64_t instance_body_vaddr(const struct instance *instance)
{
	SCOPED(vector_release) row_vector rows = { 0 };
	Dwarf_Die die = instance->die;
	if (!instance->is_inlined && spills_parameters(&die))
		read_rows(&die, &rows);
	vector_for_each(row, &rows)
		if (row->vaddr > instance->entry_vaddr && covers(instance, row->vaddr))
			return row->vaddr;
	return instance->entry_vaddr;
}

static bool unit_has_file(Dwarf_Die *unit, const char *file)
{
	Dwarf_Files *files;
	size_t count = 0;
	if (dwarf_getsrcfiles(unit, &files, &count) != 0)
		return false;
	for (size_t i = 0; i < count; i++)
		if (source_path_matches(dwarf_filesrc(files, i, NULL, NULL), file))
			return true;
	return false;
}

// A line that only calls an inlined function may have no row of its own.
static void add_call_rows(const instance_vector *instances, row_vector *rows)
{
	vector_for_each(instance, instances) {
		uint32_t line = die_number(&instance->die, DW_AT_call_line);
		const char *file = file_attribute(&instance->die, DW_AT_call_file);
		if (file && line)
			vector_push(rows, (struct row){ file, line, instance->entry_vaddr });
	}
}

// Of the instances around an address, a line belongs to the one that is defined last before it.
static const struct instance *find_owner(const instance_vector *instances, const struct row *row)
{
	const struct instance *owner = NULL;
	vector_for_each(instance, instances)
		if (instance->line <= row->line && (!owner || instance->line >= owner->line) &&
		    instance->file && text_equal(instance->file, row->file) &&
		    covers(instance, row->vaddr))
			owner = instance;
	return owner;
}

static int compare_line_sites(const void *left, const void *right)
{
	const struct line_site *a = left, *b = right;
	if (a->line != b->line)
		return COMPARE(a->line, b->line);
	if (a->instance.die.addr != b->instance.die.addr)
		return COMPARE((uintptr_t)a->instance.die.addr, (uintptr_t)b->instance.die.addr);
	// A function's cold part may lie before its entry.
	return COMPARE(a->vaddr - a->instance.entry_vaddr, b->vaddr - b->instance.entry_vaddr);
}

void line_sites_find(const struct image *image, const char *file, uint32_t first, uint32_t last,
		     line_site_vector *out)
{
	SCOPED(vector_release) line_site_vector all = { 0 };
	Dwarf_Die die;
	for (Dwarf_CU *unit = NULL; next_unit(image, &unit, &die);) {
		if (!unit_has_file(&die, file))
			continue;
		SCOPED(vector_release) instance_vector instances = { 0 };
		SCOPED(vector_release) row_vector rows = { 0 };
		walk_children(&(struct die_search){ image, NULL, &instances }, &die, &die, 0);
		read_rows(&die, &rows);
		add_call_rows(&instances, &rows);
		vector_for_each(row, &rows) {
			bool in_range = row->line >= first && row->line <= last &&
					source_path_matches(row->file, file);
			const struct instance *owner =
				in_range ? find_owner(&instances, row) : NULL;
			if (owner)
				vector_push(&all,
					    (struct line_site){ *owner, row->line, row->vaddr });
		}
	}
	vector_sort(&all, compare_line_sites);
	vector_for_each(site, &all)
		if (site == all.items || site[-1].line != site->line ||
		    site[-1].instance.die.addr != site->instance.die.addr)
			vector_push(out, *site);
}

char *instance_source_path(const struct instance *instance)
{
	Dwarf_Die die = instance->die, unit;
	return dwarf_diecu(&die, &unit, NULL, NULL) ? unit_source_path(&unit, instance->file) :
						      string_copy(instance->file);
}
